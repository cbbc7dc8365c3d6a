package forge

import (
	"context"
	"errors"
	"log/slog"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/time/rate"
)

type gitLab struct {
	client  *gitlab.Client
	project string
	number  int64
}

func newGitLab(api, token, project string, number int64) (thread, error) {
	// The library's own waits are silent, and it would repeat a create.
	client, err := gitlab.NewClient(token, gitlab.WithURLWarningLogger(slog.New(slog.DiscardHandler)), gitlab.WithBaseURL(api),
		gitlab.WithHTTPClient(newHTTPClient()), gitlab.WithoutRetries(), gitlab.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)))
	return &gitLab{client, project, number}, err
}

func (g *gitLab) own(ctx context.Context) ([]posted, error) {
	me, _, err := g.client.Users.CurrentUser(gitlab.WithContext(ctx))
	if err != nil {
		return nil, fromGitLab(err)
	}
	// Oldest first, so that a note added meanwhile does not shift the pages.
	options := &gitlab.ListMergeRequestNotesOptions{ListOptions: gitlab.ListOptions{PerPage: pageSize}, OrderBy: new("created_at"), Sort: new("asc")}
	notes, err := gitlab.ScanAndCollect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Note, *gitlab.Response, error) {
		return g.client.Notes.ListMergeRequestNotes(g.project, g.number, options, page, gitlab.WithContext(ctx))
	})
	var own []posted
	for _, note := range notes {
		if !note.System && note.Author.ID == me.ID {
			own = append(own, posted{note.ID, note.Body})
		}
	}
	return own, fromGitLab(err)
}

func (g *gitLab) head(ctx context.Context) (string, error) {
	request, _, err := g.client.MergeRequests.GetMergeRequest(g.project, g.number, nil, gitlab.WithContext(ctx))
	if err != nil {
		return "", fromGitLab(err)
	}
	return request.SHA, nil
}

func (g *gitLab) create(ctx context.Context, body string) error {
	_, _, err := g.client.Notes.CreateMergeRequestNote(g.project, g.number, &gitlab.CreateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	return fromGitLab(err)
}

func (g *gitLab) edit(ctx context.Context, id int64, body string) error {
	_, _, err := g.client.Notes.UpdateMergeRequestNote(g.project, g.number, id, &gitlab.UpdateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	return fromGitLab(err)
}

func fromGitLab(err error) error {
	e, ok := errors.AsType[*gitlab.ErrorResponse](err)
	if !ok {
		return err
	}
	r := &refusal{status: e.StatusCode, message: e.Message}
	if e.Response != nil {
		r.header = e.Response.Header
	}
	return r
}
