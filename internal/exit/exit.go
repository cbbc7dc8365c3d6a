// Package exit gives an error the exit code of the truce command.
package exit

import "fmt"

// The codes that errors carry.
const (
	Failure   = 1
	Violation = 4
	Rollout   = 5
)

// Error is an error with its code.
type Error struct {
	Code    int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf formats an Error.
func Errorf(code int, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
