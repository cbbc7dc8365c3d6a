package engine

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	// ErrFailed means that an operation failed for the reasons in its transcript.
	ErrFailed = errors.New("the operation failed")
	// ErrNoStack means that the backend has no such stack.
	ErrNoStack = errors.New("the stack does not exist yet; truce up creates it")

	errNoPassphrase = errors.New("this stack's secrets are encrypted with a passphrase; set PULUMI_CONFIG_PASSPHRASE or PULUMI_CONFIG_PASSPHRASE_FILE")
)

// Lock is a claim on a stack. Since is zero if the backend does not name the holder.
type Lock struct {
	Holder string    `json:"holder"`
	Since  time.Time `json:"since,omitzero"`
}

func (l Lock) String() string {
	if l.Since.IsZero() {
		return l.Holder
	}
	return fmt.Sprintf("%s, for %s", l.Holder, time.Since(l.Since).Round(time.Second))
}

// LockedError means that another operation holds the stack.
type LockedError struct{ Locks []Lock }

func (e *LockedError) Error() string {
	var holders []string
	for _, lock := range e.Locks {
		holders = append(holders, lock.String())
	}
	return "the stack is locked by " + strings.Join(holders, " and ") + "; wait with --lock-timeout, or if that job is dead, run: truce unlock"
}

var (
	lockLine   = regexp.MustCompile(`created by (.+ \(pid \d+\)) at (\S+)`)
	noStack    = regexp.MustCompile(`no stack named '.*' found`)
	keyService = regexp.MustCompile(`secrets \(code=|operation error KMS`)
	// A lock that is released while it is being read fails that read.
	vanishedLock = regexp.MustCompile(`\.pulumi/locks/.*(NotFound|NoSuchKey)`)
)

// explain reads standard error, the only place for failures that come before the first event.
func explain(stderr string, exit error) error {
	switch {
	case strings.Contains(stderr, "the stack is currently locked"):
		locked := &LockedError{}
		for _, match := range lockLine.FindAllStringSubmatch(stderr, -1) {
			since, _ := time.Parse(time.RFC3339, match[2])
			locked.Locks = append(locked.Locks, Lock{Holder: match[1], Since: since})
		}
		return locked
	case strings.Contains(stderr, "[409] Conflict"), vanishedLock.MatchString(stderr):
		return &LockedError{Locks: []Lock{{Holder: "another update"}}}
	case noStack.MatchString(stderr):
		return ErrNoStack
	case strings.Contains(stderr, "passphrase must be set"):
		return errNoPassphrase
	case strings.Contains(stderr, "incorrect passphrase"):
		return errors.New("incorrect passphrase for this stack's secrets; check PULUMI_CONFIG_PASSPHRASE or PULUMI_CONFIG_PASSPHRASE_FILE")
	case keyService.MatchString(stderr):
		return errors.New("the key under secretsprovider cannot be used; check that it exists, and that these credentials may encrypt and decrypt with it: " + strings.Join(strings.Fields(stderr), " "))
	case strings.Contains(stderr, "failed to load checkpoint: EOF"):
		return errors.New("the state cannot be read, as when a run was killed while it saved; mend that with: truce unlock")
	case strings.TrimSpace(stderr) == "":
		return fmt.Errorf("pulumi ended without saying why: %w", exit)
	}
	return errors.New("pulumi: " + strings.TrimPrefix(strings.TrimSpace(stderr), "error: "))
}
