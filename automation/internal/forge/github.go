package forge

import (
	"context"
	"errors"
	"net/http"

	"github.com/google/go-github/v93/github"
)

type gitHub struct {
	client      *github.Client
	owner, repo string
	number      int
}

func newGitHub(api, token, owner, repo string, number int) (thread, error) {
	client, err := github.NewClient(github.WithHTTPClient(newHTTPClient()), github.WithURLs(&api, &api), github.WithAuthToken(token), github.WithDisableRateLimitCheck())
	return &gitHub{client, owner, repo, number}, err
}

func (g *gitHub) own(ctx context.Context) ([]posted, error) {
	// A token with write access can edit anyone's comment, so the author decides. An app's token, such as
	// the job's own, may not ask who it is: it writes as a bot.
	me, _, err := g.client.Users.Get(ctx, "")
	isApp := refusedWith(fromGitHub(err), http.StatusForbidden)
	if err != nil && !isApp {
		return nil, fromGitHub(err)
	}
	var own []posted
	options := &github.IssueListCommentsOptions{ListOptions: github.ListOptions{PerPage: pageSize}}
	for comment, err := range g.client.Issues.ListCommentsIter(ctx, g.owner, g.repo, g.number, options) {
		if err != nil {
			return nil, fromGitHub(err)
		}
		if author := comment.GetUser(); isApp && author.GetType() == "Bot" || !isApp && author.GetID() == me.GetID() {
			own = append(own, posted{comment.GetID(), comment.GetBody()})
		}
	}
	return own, nil
}

func (g *gitHub) head(ctx context.Context) (string, error) {
	pull, _, err := g.client.PullRequests.Get(ctx, g.owner, g.repo, g.number)
	return pull.GetHead().GetSHA(), fromGitHub(err)
}

func (g *gitHub) create(ctx context.Context, body string) error {
	_, _, err := g.client.Issues.CreateComment(ctx, g.owner, g.repo, g.number, github.IssueCommentRequest{Body: body})
	return fromGitHub(err)
}

func (g *gitHub) edit(ctx context.Context, id int64, body string) error {
	_, _, err := g.client.Issues.UpdateComment(ctx, g.owner, g.repo, id, github.IssueCommentRequest{Body: body})
	return fromGitHub(err)
}

func fromGitHub(err error) error {
	if e, ok := errors.AsType[*github.RateLimitError](err); ok {
		return &refusal{http.StatusTooManyRequests, e.Response.Header, e.Message}
	}
	if e, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		return &refusal{http.StatusTooManyRequests, e.Response.Header, e.Message}
	}
	if e, ok := errors.AsType[*github.ErrorResponse](err); ok {
		message := e.Message
		for _, detail := range e.Errors {
			message += ": " + detail.Message
		}
		return &refusal{e.Response.StatusCode, e.Response.Header, message}
	}
	return err
}
