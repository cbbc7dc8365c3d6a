package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optdestroy"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/program"
	"github.com/truce-iac/truce/internal/protocol"
)

const heartbeat = 15 * time.Second

// ErrStalled means that the engine said nothing for too long.
var ErrStalled = errors.New("the engine has made no progress")

// errOperationRan ends the SDK's part once the CLI has run. On success it would wait for ever for events that
// a broken CLI never sent, and launch it three more times for outputs and history, with secrets shown.
var errOperationRan = errors.New("the operation has run")

type operationKey struct{}

// operation records how the one CLI launch of a preview or an update went.
type operation struct {
	readOnly, ran bool
	err           error
	stderr        string
}

// Kind is an engine operation.
type Kind int

// The operations. Each refreshes first, unless its request is Fresh.
const (
	Preview Kind = iota
	Up
	PreviewDestroy
	Destroy
)

// Request describes an operation.
type Request struct {
	Kind Kind
	// Program runs inline. If it is nil, the engine starts the project's own.
	Program pulumi.RunFunc
	// Link joins the program to the driver.
	Link *protocol.Link
	// Scratch previews a stack that does not exist yet, on a temporary backend.
	Scratch bool
	// Abridged lets a preview do without a part of state.
	Abridged *Abridgement
	// Targets and Excludes narrow an operation, and its refresh, by URN.
	Targets, Excludes []string
	// Overlap refreshes each resource as the program declares it, with the providers' new settings.
	Overlap bool
	// Fresh skips the refresh, as of an update whose preview has just found state to be true.
	Fresh    bool
	Parallel int
	// Stall is how long the engine may be silent.
	Stall time.Duration
	// Progress is told what is happening to which resource.
	Progress func(subject, text string)
}

// Run performs an operation. The transcript holds what happened even if there is an error.
func (s *Stack) Run(ctx context.Context, request Request) (*Transcript, error) {
	transcript, env := newTranscript(request), maps.Clone(s.Env)
	request.Link.OwnProvider = s.Project.ListsProvider()
	served, stopServing, err := s.serveProvider(request.Progress, request.Link.Records)
	if err != nil {
		return transcript, err
	}
	defer stopServing()
	if request.Scratch {
		scratch, remove, err := s.scratch(ctx)
		defer remove()
		if err != nil {
			return transcript, err
		}
		s, env = scratch, scratch.Env
	}
	// Pulumi Cloud holds the key to a stack's secrets, and may have policies of its own.
	if request.Abridged != nil && !s.onCloud() {
		backend, remove, err := request.Abridged.store(s.Project.Name, s.Name)
		defer remove()
		if err != nil {
			return transcript, err
		}
		env["PULUMI_BACKEND_URL"], transcript.Vanished = backend, request.Abridged.vanished()
		request.Excludes = list.Filter(request.Excludes, func(urn string) bool { return !request.Abridged.Undeclared[resource.URN(urn)] })
	}
	maps.Copy(env, served)
	args, removeConfig, err := s.configArgs(ctx)
	defer removeConfig()
	if err != nil {
		return transcript, err
	}
	if request.Kind == Up || request.Fresh {
		// The SDK's option cannot say false, which a project's "refresh: always" makes necessary.
		args = append(args, fmt.Sprintf("--refresh=%t", !request.Fresh))
	}
	// A note is a sign of life, like an event.
	link, noted := *request.Link, make(chan struct{}, 1)
	link.Send = func(note protocol.Note) error {
		select {
		case noted <- struct{}{}:
		default:
		}
		return request.Link.Send(note)
	}
	inline := request.Program
	if inline != nil {
		inline = func(ctx *pulumi.Context) error {
			program.Attach(ctx, &link)
			return request.Program(ctx)
		}
	} else {
		invitation, stop, err := link.Serve()
		if err != nil {
			return transcript, err
		}
		defer stop()
		env[protocol.Variable] = invitation
	}
	op := &operation{readOnly: request.Kind == Preview || request.Kind == PreviewDestroy}
	if op.readOnly {
		// A preview would serialise the whole state after each step, only to discard it.
		env["PULUMI_SKIP_CHECKPOINTS"] = "true"
	}
	local, err := auto.NewLocalWorkspace(ctx, auto.WorkDir(s.Dir), auto.Pulumi(s.CLI), auto.EnvVars(env), auto.Program(inline))
	if err != nil {
		return transcript, err
	}
	stack, err := auto.SelectStack(ctx, s.Name, unselected{local, args})
	if err != nil {
		return transcript, err
	}

	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, operationKey{}, op))
	defer cancel(nil)
	// The SDK closes the channel only if the CLI connected, so the end of the call is what ends the reading.
	stream, finished := make(chan events.EngineEvent), make(chan error, 1)
	go func() { finished <- perform(ctx, &stack, request, stream) }()
	err = transcript.follow(stream, noted, finished, cancel)
	return transcript, conclude(ctx, op, transcript, err)
}

// follow folds events into the transcript until the operation has finished, and stops one that has gone silent.
func (t *Transcript) follow(stream <-chan events.EngineEvent, noted <-chan struct{}, finished <-chan error, cancel context.CancelCauseFunc) error {
	request := t.request
	ticks, lastEvent := time.NewTicker(min(heartbeat, max(request.Stall/2, time.Millisecond))), time.Now()
	defer ticks.Stop()
	for incoming := stream; ; {
		select {
		case event, open := <-incoming:
			lastEvent = time.Now()
			if open {
				t.add(event)
			} else {
				incoming = nil
			}
		case <-noted:
			lastEvent = time.Now()
		case <-ticks.C:
			silence := time.Since(lastEvent)
			if silence >= request.Stall {
				cancel(fmt.Errorf("%w for %s%s; check that Docker and AWS answer, or raise --stall-timeout", ErrStalled, request.Stall, t.waitingFor()))
			} else if silence >= heartbeat {
				request.Progress("", fmt.Sprintf("still working after %s%s", silence.Round(time.Second), t.waitingFor()))
			}
		case err := <-finished:
			t.Complete = t.lostNoEvent()
			return err
		}
	}
}

func perform(ctx context.Context, stack *auto.Stack, r Request, stream chan events.EngineEvent) (err error) {
	switch r.Kind {
	case Preview:
		options := []optpreview.Option{
			optpreview.Parallel(r.Parallel), optpreview.EventStreams(stream), optpreview.SuppressProgress(), optpreview.Exclude(r.Excludes), optpreview.RunProgram(r.Overlap),
		}
		if !r.Fresh {
			options = append(options, optpreview.Refresh())
		}
		_, err = stack.Preview(ctx, options...)
	case Up:
		_, err = stack.Up(ctx, optup.Parallel(r.Parallel), optup.EventStreams(stream), optup.SuppressProgress(),
			optup.Target(r.Targets), optup.Exclude(r.Excludes), optup.ShowSecrets(false), optup.RunProgram(r.Overlap && !r.Fresh))
	case PreviewDestroy:
		_, err = stack.PreviewDestroy(ctx, optdestroy.Refresh(), optdestroy.Parallel(r.Parallel), optdestroy.EventStreams(stream))
	case Destroy:
		_, err = stack.Destroy(ctx, optdestroy.Refresh(), optdestroy.Parallel(r.Parallel), optdestroy.EventStreams(stream), optdestroy.ShowSecrets(false))
	}
	return err
}

func conclude(ctx context.Context, op *operation, transcript *Transcript, sdkErr error) error {
	switch {
	case op.ran && op.err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !op.ran:
		return sdkErr
	case len(transcript.Errors) > 0:
		return ErrFailed
	}
	return explain(op.stderr, op.err)
}

// unselected names the stack on each command. Selecting it would write to files that other jobs share.
type unselected struct {
	auto.Workspace
	args []string
}

func (unselected) SelectStack(context.Context, string) error { return nil }

func (u unselected) SerializeArgsForOp(context.Context, string) ([]string, error) {
	return u.args, nil
}
