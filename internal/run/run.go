// Package run holds what the components of one Pulumi program share: live clients, policy, known
// secrets and the line to the driver.
package run

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/note"
)

// DriverVariable carries a Driver, as JSON, to a program that the engine starts.
const DriverVariable = "TRUCE_DRIVER"

// Driver is what the driver tells the program.
type Driver struct {
	// Replace lists the URNs of components whose replacement was reviewed.
	Replace []string `json:"replace,omitempty"`
	// Unapplied lists those whose differences the engine had no step for, as when a transform hides them.
	Unapplied []string `json:"unapplied,omitempty"`

	// The rest reaches only an inline program.

	// Interrupt ends when watching should stop.
	Interrupt context.Context `json:"-"`
	Secrets   *mask.Secrets   `json:"-"`
	// Skipped holds the URNs of components whose compared child the engine passes over. See note.Plan.Vouched.
	Skipped map[string]bool `json:"-"`
	// Fingerprints stand for the components' declarations, by place. An update records them in state.
	Fingerprints map[string]string `json:"-"`
	// Memory outlasts one attempt, and keeps live values across a replacement that failed halfway.
	Memory *sync.Map `json:"-"`
}

// Run is one execution of a program.
type Run struct {
	// Driver is nil under plain Pulumi.
	Driver  *Driver
	Secrets *mask.Secrets
	// Owned returns the paths that policy gives to other owners.
	Owned func(resourceType, name string) []note.Owned

	ctx     *pulumi.Context
	shared  sync.Map
	claimed sync.Map
}

// runs is keyed by a context's logger, the one exported thing that its copies share.
var runs sync.Map

// Of returns the run that ctx belongs to.
func Of(ctx *pulumi.Context) *Run {
	if existing, ok := runs.Load(ctx.Log); ok {
		return existing.(*Run)
	}
	r := &Run{ctx: ctx, Secrets: &mask.Secrets{}, Owned: func(string, string) []note.Owned { return nil }}
	if driver := (&Driver{}); json.Unmarshal([]byte(os.Getenv(DriverVariable)), driver) == nil {
		r.Driver = driver
	}
	actual, loaded := runs.LoadOrStore(ctx.Log, r)
	if !loaded {
		context.AfterFunc(ctx.Context(), func() { runs.Delete(ctx.Log) })
	}
	return actual.(*Run)
}

// Attach connects an inline program to its driver.
func Attach(ctx *pulumi.Context, driver *Driver) {
	r := Of(ctx)
	r.Driver, r.Secrets = driver, driver.Secrets
}

// Shared builds a value once for each key in a run.
func Shared[T any](r *Run, key string, build func() (T, error)) (T, error) {
	once, _ := r.shared.LoadOrStore(key, sync.OnceValues(build))
	return once.(func() (T, error))()
}

// Claimed reports a resource whose component applies policy to it itself, with live values.
func (r *Run) Claimed(resourceType, name string) bool {
	_, ok := r.claimed.Load([2]string{resourceType, name})
	return ok
}

// Tell sends a note about a resource, which may be nil, to the driver or to Pulumi's display.
func (r *Run) Tell(about pulumi.Resource, n note.Note) {
	r.Secrets.Struct(&n)
	args := &pulumi.LogArgs{Resource: about}
	write := func(log func(string, *pulumi.LogArgs) error, lines ...string) {
		for i, line := range lines {
			lines[i] = mask.Line(line)
		}
		if len(lines) > 0 {
			// A log call fails only once the engine is gone, and then the program fails too.
			_ = log(strings.Join(lines, "\n"), args)
		}
	}
	switch {
	case r.Driver != nil:
		args.Ephemeral = true
		write(r.ctx.Log.Info, n.Encode())
	case n.Progress != "":
		args.Ephemeral = true
		write(r.ctx.Log.Info, n.Progress)
	case n.Warning != "":
		write(r.ctx.Log.Warn, n.Warning)
	case n.Rollout != nil && n.Rollout.Failed():
		write(r.ctx.Log.Error, n.Rollout.Lines()...)
	case n.Plan != nil:
		write(r.ctx.Log.Info, planLines(n.Plan)...)
	}
}

func planLines(plan *note.Plan) []string {
	var lines []string
	if plan.Exists {
		for _, change := range plan.Changes {
			lines = append(lines, change.String())
		}
	}
	for _, kept := range plan.Kept {
		lines = append(lines, kept.String())
	}
	for _, text := range []string{plan.Restart, plan.Action} {
		if text != "" {
			lines = append(lines, text)
		}
	}
	return lines
}
