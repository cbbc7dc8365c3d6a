package automation

import (
	"context"
	"errors"

	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/exit"
	"github.com/truce-iac/truce/internal/problem"
)

// Exit codes of the truce command.
const (
	ExitFailure     = exit.Failure
	ExitChanges     = 2
	ExitInvalid     = 3
	ExitViolation   = exit.Violation
	ExitRollout     = exit.Rollout
	ExitLocked      = 6
	ExitInterrupted = 130
)

// Error is every error that a Driver's methods return.
type Error struct {
	// Code is the exit code. With ExitInvalid and ExitLocked nothing was touched, and with ExitViolation
	// nothing that was not reviewed.
	Code     int       `json:"code"`
	Message  string    `json:"message"`
	Problems []Problem `json:"problems,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// AsError gives any error its exit code. It returns nil for nil.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	classified := &Error{Code: ExitFailure, Message: err.Error()}
	if coded, ok := errors.AsType[*exit.Error](err); ok {
		classified.Code, classified.Message = coded.Code, coded.Message
	} else if problems, ok := errors.AsType[problem.List](err); ok {
		classified.Code, classified.Problems = ExitInvalid, problems
	} else if _, ok := errors.AsType[*engine.LockedError](err); ok {
		classified.Code = ExitLocked
	} else if errors.Is(err, context.Canceled) {
		classified.Code, classified.Message = ExitInterrupted, "interrupted"
	}
	return classified
}
