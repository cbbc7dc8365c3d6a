package forge

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/forgetest"
)

var start = time.Unix(1_800_000_000, 0)

// fixture is a forge, and jobs whose waits take no time.
type fixture struct {
	*forgetest.Server
	t           *testing.T
	waits       []time.Duration
	told        []string
	whileAsleep func()
}

func onGitHub(t *testing.T) *fixture { return &fixture{Server: forgetest.GitHub(t), t: t} }
func onGitLab(t *testing.T) *fixture { return &fixture{Server: forgetest.GitLab(t), t: t} }

func onBoth(t *testing.T, test func(*testing.T, *fixture)) {
	t.Run("GitHub", func(t *testing.T) { test(t, onGitHub(t)) })
	t.Run("GitLab", func(t *testing.T) { test(t, onGitLab(t)) })
}

func (f *fixture) useToken(token string) { f.Env["GITHUB_TOKEN"], f.Env["GITLAB_TOKEN"] = token, token }

// instantTimer reports each wait, and ends it at once.
type instantTimer func(time.Duration)

func (t instantTimer) Start(d time.Duration) { t(d) }
func (instantTimer) Stop()                   {}
func (instantTimer) C() <-chan time.Time     { return time.After(0) }

func (f *fixture) try(c Comment) (Outcome, error) {
	job, now := Detect(f.Getenv), start
	job.now = func() time.Time { return now }
	job.timer = instantTimer(func(d time.Duration) {
		f.waits, now = append(f.waits, d), now.Add(d)
		if f.whileAsleep != nil {
			f.whileAsleep()
		}
	})
	return job.Comment(f.t.Context(), c, func(text string) { f.told = append(f.told, text) })
}

func (f *fixture) expect(want Outcome, c Comment) {
	f.t.Helper()
	outcome, err := f.try(c)
	require.NoError(f.t, err)
	require.Equal(f.t, want, outcome)
}

func (f *fixture) expectError(c Comment, fragment string) error {
	f.t.Helper()
	outcome, err := f.try(c)
	require.ErrorContains(f.t, err, fragment)
	require.Equal(f.t, Failed, outcome)
	return err
}

// texts returns an account's comments without their first line, the marker.
func (f *fixture) texts(author forgetest.Author) []string {
	texts := f.Bodies(author)
	for i, body := range texts {
		_, texts[i], _ = strings.Cut(body, "\n")
	}
	return texts
}

func saying(text string) Comment {
	return Comment{Subject: "prod", Body: func(int) string { return text + "\n" }}
}

func noNews() Comment {
	c := saying("no changes")
	c.EditOnly = true
	return c
}

func TestOneCommentForEachSubjectOnAnyPage(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		chatter := slices.Repeat([]forgetest.Comment{{Author: forgetest.Person, Body: "looks fine"}}, 230)
		f.Add(chatter...)
		f.expect(Created, saying("first"))
		f.Add(chatter...)
		other := saying("other")
		other.Subject = "staging"
		f.expect(Created, other)
		f.expect(Updated, saying("second"))
		f.expect(Unchanged, saying("second"))
		assert.Equal(t, []string{"second", "other"}, f.texts(forgetest.Us))
		assert.Equal(t, 3, f.Writes())
	})
}

func TestNoChangesCorrectsButDoesNotCreate(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.expect(Unneeded, noNews())
		assert.Zero(t, f.Writes())
		f.expect(Created, saying("1 change"))
		f.expect(Updated, noNews())
		assert.Equal(t, []string{"no changes"}, f.texts(forgetest.Us))
	})
}

func TestCopiesOfTheMarkerAreNotOurs(t *testing.T) {
	elsewhere := onGitHub(t)
	elsewhere.expect(Created, saying("copy"))
	copied := elsewhere.Bodies(forgetest.Us)[0]
	onBoth(t, func(t *testing.T, f *fixture) {
		f.Add(forgetest.Comment{Author: forgetest.Person, Body: copied}, forgetest.Comment{Author: forgetest.OtherApp, Body: copied},
			forgetest.Comment{Author: forgetest.Us, Body: "quoting\n" + copied})
		f.expect(Created, saying("first"))
		f.expect(Updated, saying("second"))
		assert.Equal(t, []string{copied, "second"}, f.texts(forgetest.Us))
		assert.Equal(t, []string{copied}, f.Bodies(forgetest.Person))
		assert.Equal(t, []string{copied}, f.Bodies(forgetest.OtherApp))
	})
}

func TestPersonalTokenKeepsToItsOwnComments(t *testing.T) {
	f := onGitHub(t)
	f.expect(Created, saying("the job's"))
	f.useToken(forgetest.PersonalToken)
	f.expect(Created, saying("first"))
	f.expect(Updated, saying("second"))
	assert.Equal(t, []string{"second"}, f.texts(forgetest.Person))
	assert.Equal(t, []string{"the job's"}, f.texts(forgetest.Us))
}

func TestOlderCommitWritesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.Push("newer")
		f.expect(Outdated, saying("stale"))
		assert.Zero(t, f.Writes())

		f.Push(forgetest.Commit)
		f.expect(Created, saying("current"))
		f.Fail(forgetest.Fault{Method: http.MethodGet, Status: 429})
		f.whileAsleep = func() { f.Push("newer") }
		f.expect(Outdated, saying("stale"))
		assert.Equal(t, []string{"current"}, f.texts(forgetest.Us))
	})
}

func TestBudgetIsTheServersLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.expect(Created, Comment{Body: func(budget int) string { return strings.Repeat("x", budget) }})
		_ = f.expectError(Comment{Body: func(budget int) string { return strings.Repeat("y", budget+1) }}, "is too long")
		assert.Empty(t, f.waits)
	})
}

func TestRefusedTokens(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.useToken(forgetest.ReadOnlyToken)
		_ = f.expectError(saying("new"), "the token may not comment (HTTP 403")
		f.useToken(forgetest.Token)
		f.expect(Created, saying("first"))
		f.useToken(forgetest.ReadOnlyToken)
		_ = f.expectError(noNews(), "the token may not comment (HTTP 403")
		f.useToken("expired-token")
		_ = f.expectError(saying("new"), "the token may not comment (HTTP 401")
		f.useToken("")
		_ = f.expectError(saying("new"), "_TOKEN")
		assert.Equal(t, []string{"first"}, f.texts(forgetest.Us))
		assert.Empty(t, f.waits)
	})
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	reset := strconv.FormatInt(start.Add(40*time.Second).Unix(), 10)
	for name, c := range map[string]struct {
		on      func(*testing.T) *fixture
		status  int
		header  map[string]string
		message string
		wait    time.Duration
	}{
		"GitHub primary":        {onGitHub, 403, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}, "API rate limit exceeded", 41 * time.Second},
		"GitHub retry-after":    {onGitHub, 403, map[string]string{"Retry-After": "7", "X-RateLimit-Remaining": "9", "X-RateLimit-Reset": reset}, "slow down", 8 * time.Second},
		"GitHub bare secondary": {onGitHub, 403, nil, "You have exceeded a secondary rate limit", time.Minute},
		"GitHub 429":            {onGitHub, 429, map[string]string{"Retry-After": "3"}, "", 4 * time.Second},
		"GitLab retry-after":    {onGitLab, 429, map[string]string{"Retry-After": "7"}, "Retry later", 8 * time.Second},
		"GitLab reset":          {onGitLab, 429, map[string]string{"RateLimit-Reset": reset}, "Retry later", 41 * time.Second},
		"GitLab bare":           {onGitLab, 429, nil, "Retry later", time.Minute},
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			t.Run(name+" "+method, func(t *testing.T) {
				f := c.on(t)
				f.Fail(forgetest.Fault{Method: method, Status: c.status, Header: c.header, Message: c.message})
				f.expect(Created, saying("first"))
				assert.Equal(t, []time.Duration{c.wait}, f.waits)
				require.Len(t, f.told, 1)
				assert.Contains(t, f.told[0], "trying again in "+c.wait.String())
			})
		}
	}
}

func TestWaitsAreBounded(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.Fail(forgetest.Fault{Method: http.MethodGet, Status: 429, Header: map[string]string{"Retry-After": "3000"}})
		_ = f.expectError(saying("first"), "would pass the limit of 5m0s")
		assert.Empty(t, f.waits)

		f.Fail(slices.Repeat([]forgetest.Fault{{Method: http.MethodGet, Status: 429}}, 3)...)
		_ = f.expectError(saying("first"), "would pass the limit")
		assert.Equal(t, []time.Duration{time.Minute, 2 * time.Minute}, f.waits)

		f.Fail(slices.Repeat([]forgetest.Fault{{Method: http.MethodGet, Status: 503, Message: "no upstream for " + forgetest.Token}}, mostTries)...)
		err := f.expectError(saying("first"), "gave up after 5 tries")
		assert.NotContains(t, err.Error()+strings.Join(f.told, ""), forgetest.Token)
	})
}

func TestCreateThatLandedIsNotRepeated(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.Fail(forgetest.Fault{Method: http.MethodPost, Status: 502, Lands: true})
		f.expect(Unchanged, saying("first"))
		assert.Equal(t, []string{"first"}, f.texts(forgetest.Us))
	})
}

func TestTokenDoesNotFollowARedirect(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		var reached atomic.Bool
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
		defer other.Close()
		f.Fail(forgetest.Fault{Method: http.MethodGet, Status: 302, Header: map[string]string{"Location": other.URL}})
		_ = f.expectError(saying("first"), "redirects elsewhere")
		assert.False(t, reached.Load())
	})
}

func TestJobsThatCannotComment(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		if path := f.Env["GITHUB_EVENT_PATH"]; path != "" {
			require.NoError(t, os.WriteFile(path, []byte(`{"ref": "refs/heads/main"}`), 0o644))
		}
		delete(f.Env, "CI_MERGE_REQUEST_IID")
		_ = f.expectError(saying("first"), "this job is not for a")
		clear(f.Env)
		_ = f.expectError(saying("first"), "--format markdown")
	})
}
