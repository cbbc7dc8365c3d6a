package forge

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	requestTimeout = 30 * time.Second
	// tryTimeout covers all the pages of a long discussion.
	tryTimeout = 2 * time.Minute
	// patience bounds the time from the first try to the start of the last.
	patience  = 5 * time.Minute
	mostTries = 5
	pageSize  = 100
)

// refusal is an error status from either forge.
type refusal struct {
	status  int
	header  http.Header
	message string
}

func (r *refusal) Error() string {
	// A proxy may answer with a whole page.
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %.200s", r.status, strings.Join(strings.Fields(r.message), " ")))
}

// throttled also knows GitHub's rate limits, which may come as a 403.
func (r *refusal) throttled() bool {
	return r.status == http.StatusTooManyRequests || r.status == http.StatusForbidden &&
		(r.header.Get("Retry-After") != "" || r.header.Get("X-RateLimit-Remaining") == "0" || strings.Contains(r.message, "rate limit"))
}

// asked returns how long the server asks us to wait, if it says.
func (r *refusal) asked(now time.Time) (time.Duration, bool) {
	if seconds, err := strconv.ParseInt(r.header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	reset := r.header.Get("RateLimit-Reset")
	if r.header.Get("X-RateLimit-Remaining") == "0" {
		reset = r.header.Get("X-RateLimit-Reset")
	}
	epoch, err := strconv.ParseInt(reset, 10, 64)
	return time.Unix(epoch, 0).Sub(now), err == nil
}

func refusedWith(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status && !r.throttled()
}

// denied includes 404, which both forges answer for what a token may not see.
func denied(err error) bool {
	return refusedWith(err, http.StatusForbidden) || refusedWith(err, http.StatusNotFound)
}

// retry waits out rate limits, server errors and lost connections.
func (j *Job) retry(ctx context.Context, tell func(string), try func(context.Context) error) error {
	deadline := j.now().Add(patience)
	pace, tries := &backoff.ConstantBackOff{}, 0
	return backoff.RetryNotifyWithTimer(func() error {
		tryCtx, cancel := context.WithTimeout(ctx, tryTimeout)
		defer cancel()
		err := try(tryCtx)
		tries++
		wait, again := waitAfter(err, tries, j.now())
		switch {
		case !again:
			return backoff.Permanent(err)
		case tries == mostTries:
			return backoff.Permanent(fmt.Errorf("%w; gave up after %d tries, so run the job again later", err, tries))
		case wait > deadline.Sub(j.now()):
			return backoff.Permanent(fmt.Errorf("%w; waiting %s more would pass the limit of %s, so run the job again later", err, wait, patience))
		}
		pace.Interval = wait
		return err
	}, backoff.WithContext(pace, ctx), func(err error, wait time.Duration) {
		tell(fmt.Sprintf("%v; trying again in %s", err, wait))
	}, j.timer)
}

// waitAfter returns the wait that a forge asks for or documents, and whether the error can pass at all.
func waitAfter(err error, tries int, now time.Time) (wait time.Duration, again bool) {
	r, refused := errors.AsType[*refusal](err)
	if refused && r.throttled() {
		if wait, ok := r.asked(now); ok {
			return max(wait, 0).Round(time.Second) + time.Second, true
		}
		return time.Minute << (tries - 1), true
	}
	_, lost := errors.AsType[net.Error](err)
	return time.Second << (tries - 1), lost && !errors.Is(err, errRedirect) || refused && r.status >= http.StatusInternalServerError
}

var errRedirect = errors.New("the server redirects elsewhere; check the API's address")

// newHTTPClient follows no redirect that would hand the token to another host, or turn a write into a read.
func newHTTPClient() *http.Client {
	return &http.Client{Timeout: requestTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		first := via[0]
		if len(via) > 5 || next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme || next.Method != first.Method {
			return errRedirect
		}
		return nil
	}}
}
