package automation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/automation/internal/engine"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/run"
	"github.com/truce-iac/truce/stacks"
)

const lockPollInterval = 2 * time.Second

// fromStackFile reports that the stack file can be run inline. The variables of a Pulumi ESC
// environment reach only a program that the engine starts, and the live clients need them.
func (s *session) fromStackFile() bool {
	return s.options.Program == nil && s.project.RunsTruce() && !s.config.Imports
}

// operate runs one engine operation with the program attached to this session.
func (s *session) operate(ctx context.Context, stack *engine.Stack, request engine.Request, driver run.Driver) (*engine.Transcript, error) {
	driver.Interrupt, driver.Secrets, driver.Memory = ctx, &s.secrets, &s.memory
	encoded, _ := json.Marshal(driver)
	request.Env = map[string]string{run.DriverVariable: string(encoded)}
	request.Parallel, request.Progress, request.Stall = s.options.Parallel, s.tell, s.stallTimeout(request.Kind)
	if s.options.Program != nil || s.fromStackFile() {
		request.Program = func(program *pulumi.Context) error { return s.inline(program, &driver) }
	}
	transcript, err := stack.Run(ctx, request)
	for _, warning := range transcript.Warnings {
		s.warn(about(warning.URN) + warning.Text)
	}
	for _, noted := range transcript.Notes {
		if noted.Warning != "" {
			s.warn(about(noted.URN) + noted.Warning)
		}
	}
	if errors.Is(err, engine.ErrFailed) {
		err = s.failure(transcript)
	}
	return transcript, err
}

func (s *session) inline(ctx *pulumi.Context, driver *run.Driver) error {
	run.Attach(ctx, driver)
	for key := range s.config.Values {
		if value, _ := ctx.GetConfig(key); ctx.IsConfigSecret(key) {
			s.secrets.Add(value)
		}
	}
	if err := s.policy.Apply(ctx); err != nil {
		return err
	}
	if s.transformation != nil {
		if err := ctx.RegisterStackTransformation(s.transformation); err != nil {
			return err
		}
	}
	if s.options.Program != nil {
		return s.options.Program(ctx)
	}
	return stacks.Declare(ctx, s.project)
}

func (s *session) stallTimeout(kind engine.Kind) time.Duration {
	reading, writing := 20*time.Minute, 2*time.Hour
	if s.fromStackFile() {
		// The AWS provider takes a minute or two to accept that a service is gone.
		reading, writing = 5*time.Minute, 30*time.Minute
	}
	if kind == engine.Preview || kind == engine.PreviewDestroy {
		return cmp.Or(s.options.StallTimeout, reading)
	}
	return cmp.Or(s.options.StallTimeout, writing)
}

func about(urn resource.URN) string {
	if !urn.IsValid() || urn.QualifiedType() == resource.RootStackType {
		return ""
	}
	return urn.Name() + ": "
}

// failure turns a failed operation's events into one error.
func (s *session) failure(t *engine.Transcript) error {
	var problems problem.List
	for _, noted := range t.Notes {
		problems = append(problems, noted.Problems...)
	}
	if len(problems) > 0 {
		if s.file != nil {
			problems = s.file.Locate(problems)
		}
		return problems.Err()
	}
	var messages []string
	for _, failed := range t.Errors {
		if text := about(failed.URN) + tidy(failed.Text); !slices.Contains(messages, text) && !repeats(text, messages) {
			messages = append(messages, text)
		}
	}
	return errors.New(strings.Join(messages, "\n"))
}

var wrappers = strings.NewReplacer(
	"an unhandled error occurred: ", "", "program failed: ", "", "waiting for RPCs: ", "", "marshaling properties: ", "", "1 error occurred:", "", "\t* ", "",
)

// tidy removes the layers that the engine and the SDK wrap a message in.
func tidy(message string) string {
	lines := strings.Split(wrappers.Replace(message), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" }), "\n")
}

// repeats recognises the program's report of a step whose own error is already known.
func repeats(text string, known []string) bool {
	return len(known) > 0 && strings.Contains(text, "resource monitor shut down")
}

// waitForLock calls attempt again while it finds the stack locked, up to the lock timeout.
func (s *session) waitForLock(ctx context.Context, attempt func() error) error {
	deadline := time.Now().Add(s.options.LockTimeout)
	for {
		err := attempt()
		for locked, ok := errors.AsType[*engine.LockedError](err); ok; locked, ok = errors.AsType[*engine.LockedError](err) {
			if !time.Now().Before(deadline) {
				return err
			}
			s.tell("", fmt.Sprintf("waiting up to %s for the lock of %v", time.Until(deadline).Round(time.Second), locked.Locks))
			// Two waiters that try at the same moment both back off, so each keeps its own time.
			if !rollout.Sleep(ctx, lockPollInterval+time.Duration(time.Now().UnixNano())%lockPollInterval) {
				return ctx.Err()
			}
			if err = s.stack.ProbeLock(ctx); err == nil {
				err = errLockFreed
			}
		}
		if !errors.Is(err, errLockFreed) {
			return err
		}
	}
}

var errLockFreed = errors.New("the lock is free")
