package forgetest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

const notForApps = "Resource not accessible by integration"

type gitHubUser struct {
	ID   Author `json:"id"`
	Type string `json:"type"`
}

type gitHubComment struct {
	ID   int64      `json:"id"`
	Body string     `json:"body"`
	User gitHubUser `json:"user"`
}

func (c Comment) onGitHub() gitHubComment {
	if c.Author == Person {
		return gitHubComment{c.ID, c.Body, gitHubUser{c.Author, "User"}}
	}
	return gitHubComment{c.ID, c.Body, gitHubUser{c.Author, "Bot"}}
}

// GitHub starts a GitHub Enterprise server with pull request 12 of acme/shop.
func GitHub(t testing.TB) *Server {
	s, mux := &Server{}, http.NewServeMux()
	handle := func(method, path string, handler func(http.ResponseWriter, *http.Request, Author)) {
		mux.HandleFunc(method+" /api/v3"+path, func(w http.ResponseWriter, r *http.Request) {
			token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			author, known := map[string]Author{Token: Us, ReadOnlyToken: Us, PersonalToken: Person}[token]
			switch {
			case !known:
				refuse(w, http.StatusUnauthorized, "Bad credentials")
			case token == ReadOnlyToken && method != http.MethodGet:
				refuse(w, http.StatusForbidden, notForApps)
			default:
				handler(w, r, author)
			}
		})
	}
	handle(http.MethodGet, "/user", func(w http.ResponseWriter, _ *http.Request, author Author) {
		if author != Person {
			refuse(w, http.StatusForbidden, notForApps)
			return
		}
		reply(w, http.StatusOK, gitHubUser{Person, "User"})
	})
	handle(http.MethodGet, "/repos/acme/shop/pulls/12", func(w http.ResponseWriter, _ *http.Request, _ Author) {
		reply(w, http.StatusOK, map[string]map[string]string{"head": {"sha": s.head}})
	})
	list := func(w http.ResponseWriter, r *http.Request, _ Author) {
		comments, next := page(r, s.comments, 30)
		if next > 0 {
			w.Header().Set("Link", fmt.Sprintf(`<http://%s/api/v3/repositories/77/issues/12/comments?per_page=%d&page=%d>; rel="next"`, r.Host, len(comments), next))
		}
		shown := []gitHubComment{}
		for _, comment := range comments {
			shown = append(shown, comment.onGitHub())
		}
		reply(w, http.StatusOK, shown)
	}
	handle(http.MethodGet, "/repos/acme/shop/issues/12/comments", list)
	handle(http.MethodGet, "/repositories/77/issues/12/comments", list)
	handle(http.MethodPost, "/repos/acme/shop/issues/12/comments", func(w http.ResponseWriter, r *http.Request, author Author) {
		if body, ok := gitHubBody(w, r); ok {
			s.writes++
			reply(w, http.StatusCreated, s.add(Comment{Author: author, Body: body}).onGitHub())
		}
	})
	// Write access lets a token edit a person's comment too.
	handle(http.MethodPatch, "/repos/acme/shop/issues/comments/{id}", func(w http.ResponseWriter, r *http.Request, _ Author) {
		if comment := s.find(r); comment == nil {
			refuse(w, http.StatusNotFound, "Not Found")
		} else if comment.Author == OtherApp {
			refuse(w, http.StatusForbidden, notForApps)
		} else if body, ok := gitHubBody(w, r); ok {
			comment.Body, s.writes = body, s.writes+1
			reply(w, http.StatusOK, comment.onGitHub())
		}
	})

	address, dir := s.start(t, mux), t.TempDir()
	s.Env = map[string]string{
		"GITHUB_ACTIONS": "true", "GITHUB_API_URL": address + "/api/v3", "GITHUB_SERVER_URL": address, "GITHUB_REPOSITORY": "acme/shop",
		"GITHUB_RUN_ID": "900", "GITHUB_SHA": strings.Repeat("e", 40), "GITHUB_TOKEN": Token, "GITHUB_WORKSPACE": dir,
		"GITHUB_EVENT_PATH": filepath.Join(dir, "event.json"), "GITHUB_STEP_SUMMARY": filepath.Join(dir, "summary"), "GITHUB_OUTPUT": filepath.Join(dir, "output"),
	}
	if err := os.WriteFile(s.Env["GITHUB_EVENT_PATH"], []byte(`{"pull_request": {"number": 12, "head": {"sha": "`+Commit+`"}}}`), 0o644); err != nil {
		t.Fatal(err)
	}
	return s
}

func gitHubBody(w http.ResponseWriter, r *http.Request) (string, bool) {
	body := bodyOf(r)
	if utf8.RuneCountInString(body) > 65536 {
		refuse(w, http.StatusUnprocessableEntity, "Body is too long (maximum is 65536 characters)")
		return "", false
	}
	return body, true
}
