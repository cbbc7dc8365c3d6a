package forgetest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

type gitLabUser struct {
	ID Author `json:"id"`
}

type gitLabNote struct {
	ID     int64      `json:"id"`
	Body   string     `json:"body"`
	Author gitLabUser `json:"author"`
	System bool       `json:"system"`
}

func (c Comment) onGitLab() gitLabNote {
	return gitLabNote{c.ID, c.Body, gitLabUser{c.Author}, c.System}
}

// GitLab starts a GitLab server with merge request 12 of project 77. The job is a merged results pipeline in a fork.
func GitLab(t testing.TB) *Server {
	const request = "/projects/77/merge_requests/12"
	s, mux := &Server{}, http.NewServeMux()
	handle := func(method, path string, handler http.HandlerFunc) {
		mux.HandleFunc(method+" /api/v4"+path, func(w http.ResponseWriter, r *http.Request) {
			switch token := r.Header.Get("Private-Token"); {
			case token != Token && token != ReadOnlyToken:
				refuse(w, http.StatusUnauthorized, "401 Unauthorized")
			case token == ReadOnlyToken && method != http.MethodGet:
				reply(w, http.StatusForbidden, map[string]string{"error": "insufficient_scope"})
			default:
				handler(w, r)
			}
		})
	}
	handle(http.MethodGet, "/user", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, gitLabUser{Us}) })
	handle(http.MethodGet, request, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]string{"sha": s.head})
	})
	handle(http.MethodGet, request+"/notes", func(w http.ResponseWriter, r *http.Request) {
		all := slices.Clone(s.comments)
		if r.FormValue("sort") != "asc" {
			slices.Reverse(all)
		}
		notes, next := page(r, all, 20)
		if next > 0 {
			w.Header().Set("X-Next-Page", strconv.Itoa(next))
		}
		shown := []gitLabNote{}
		for _, note := range notes {
			shown = append(shown, note.onGitLab())
		}
		reply(w, http.StatusOK, shown)
	})
	handle(http.MethodPost, request+"/notes", func(w http.ResponseWriter, r *http.Request) {
		if body, ok := gitLabBody(w, r); ok {
			s.writes++
			reply(w, http.StatusCreated, s.add(Comment{Author: Us, Body: body}).onGitLab())
		}
	})
	handle(http.MethodPut, request+"/notes/{id}", func(w http.ResponseWriter, r *http.Request) {
		if note := s.find(r); note == nil {
			refuse(w, http.StatusNotFound, "404 Not found")
		} else if note.Author != Us || note.System {
			refuse(w, http.StatusForbidden, "403 Forbidden")
		} else if body, ok := gitLabBody(w, r); ok {
			note.Body, s.writes = body, s.writes+1
			reply(w, http.StatusOK, note.onGitLab())
		}
	})

	address := s.start(t, mux)
	s.Env = map[string]string{
		"GITLAB_CI": "true", "CI_API_V4_URL": address + "/api/v4", "CI_PROJECT_ID": "78", "CI_MERGE_REQUEST_PROJECT_ID": "77", "CI_MERGE_REQUEST_IID": "12",
		"CI_COMMIT_SHA": strings.Repeat("e", 40), "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": Commit, "CI_JOB_URL": address + "/acme/shop/-/jobs/900",
		"CI_JOB_TOKEN": "forge-job-3e6f82c7", "GITLAB_TOKEN": Token, "CI_PROJECT_DIR": t.TempDir(),
	}
	return s
}

func gitLabBody(w http.ResponseWriter, r *http.Request) (string, bool) {
	body := bodyOf(r)
	if utf8.RuneCountInString(body) > 1_000_000 {
		refuse(w, http.StatusBadRequest, "Note is too long (maximum is 1000000 characters)")
		return "", false
	}
	return strings.TrimRight(strings.ReplaceAll(body, "\r", ""), " \t\n"), true
}
