package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/rollout"
)

// Messages that the driver recognises in the engine's errors, having had the details in a note.
const (
	FailedText = "did not reach a running state"
	MovedText  = "changed outside while it was being updated"
)

// FingerprintOutput is the component output that holds its fingerprint. It is stored in users' state.
const FingerprintOutput = "fingerprint"

// Spec describes a component to register.
type Spec struct {
	Type, Key string
	// Section is the part of a stack file that holds components of this type.
	Section string
	// ChildType is the type of the main child, which is named Key too.
	ChildType string
	// Identity holds what the live resource is found by, and anything else that the next update must know.
	Identity pulumi.StringMap
}

// Component is the plumbing under each of Truce's components.
type Component struct {
	*Run
	Spec
	Context  context.Context
	Resolver *props.Resolver
	// Ignored lists the main child's paths that policy or the IgnoreChanges option gives away.
	Ignored []note.Owned
	// Formerly is the identity in the last update, if it has changed since. Owned values are found there.
	Formerly map[string]string
	// Fingerprint, once recorded, lets a preview skip the child that the component compares by itself.
	Fingerprint string

	state *pulumi.ResourceState
	self  pulumi.Resource
	urn   string
	wrote atomic.Bool
}

// Register registers self, which embeds state.
func Register(ctx *pulumi.Context, spec Spec, self pulumi.ComponentResource, state *pulumi.ResourceState, opts []pulumi.ResourceOption) (*Component, error) {
	r := Of(ctx)
	c := &Component{Run: r, Spec: spec, Context: ctx.Context(), state: state, self: self, Ignored: r.Owned(spec.ChildType, spec.Key)}
	r.claimed.Store([2]string{spec.ChildType, spec.Key}, true)
	c.Resolver = &props.Resolver{Context: c.Context}
	if r.Driver != nil {
		c.Fingerprint = r.Driver.Fingerprints[c.Place()]
	}
	given, err := pulumi.NewResourceOptions(opts...)
	if err != nil {
		return nil, err
	}
	// Pulumi does not pass this option on to children.
	for _, path := range given.IgnoreChanges {
		if err := props.CheckPath(spec.ChildType, path); err != nil {
			return nil, problem.List{{Field: c.Place(), Message: "IgnoreChanges: " + err.Error()}}
		}
		c.Ignored = append(c.Ignored, note.Owned{Path: props.CanonicalPath(path), Owner: "ignoreChanges"})
	}
	// A hook is the only place where a program can see its own earlier inputs.
	name := fmt.Sprintf("truce:identity:%s:%s", spec.Type, spec.Key)
	if given.Parent != nil {
		parent, _ := c.Resolver.String(given.Parent.URN().ToStringOutput())
		name += ":" + parent
	}
	hook, err := ctx.RegisterResourceHook(name, c.learnFormerIdentity, &pulumi.ResourceHookOptions{OnDryRun: true})
	if err != nil {
		return nil, err
	}
	opts = append(slices.Clone(opts), pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeUpdate: []*pulumi.ResourceHook{hook}}))
	if err := ctx.RegisterComponentResourceV2(spec.Type, spec.Key, spec.Identity, self, opts...); err != nil {
		return nil, err
	}
	c.urn, _ = c.Resolver.String(state.URN().ToStringOutput())
	c.Resolver.Dependencies = nil
	return c, c.Resolver.Err
}

func (c *Component) learnFormerIdentity(args *pulumi.ResourceHookArgs) error {
	c.Formerly = map[string]string{}
	for key, value := range args.OldInputs {
		if value = props.Reveal(value); value.IsString() {
			c.Formerly[string(key)] = value.StringValue()
		}
	}
	return nil
}

// Finish registers the component's outputs.
func (c *Component) Finish(outputs pulumi.Map) error {
	if c.Fingerprint != "" {
		outputs[FingerprintOutput] = pulumi.String(c.Fingerprint)
	}
	return c.ctx.RegisterResourceOutputs(c.self, outputs)
}

// InQuickPreview reports a preview that the driver makes again in full if it fails.
func (c *Component) InQuickPreview() bool { return c.Driver != nil && c.Driver.Skipped != nil }

// Skipped reports that the engine passes over the child that the component compares by itself.
func (c *Component) Skipped() bool { return c.InQuickPreview() && c.Driver.Skipped[c.urn] }

// Place is the component's path in a stack file.
func (c *Component) Place() string { return c.Section + "." + c.Key }

// Pulumi returns the program's context.
func (c *Component) Pulumi() *pulumi.Context { return c.ctx }

// Parent is the option for the component's children.
func (c *Component) Parent() pulumi.ResourceOption { return pulumi.Parent(c.self) }

// Await waits for every output in args and learns their secrets.
func (c *Component) Await(args any) error {
	resolver := props.Resolver{Context: c.Context, OnSecret: c.Secrets.Add}
	resolver.Value(args)
	return resolver.Err
}

// Note sends a note about the component.
func (c *Component) Note(n note.Note) { c.Tell(c.self, n) }

// Fail prepares an error for the caller of a constructor, and tells the driver if the input was at fault.
func (c *Component) Fail(err error) error {
	if problems, ok := errors.AsType[problem.List](err); ok {
		c.Note(note.Note{Problems: problems.Under(c.Place())})
		return problems.Under(c.Place())
	}
	return fmt.Errorf("%s: %w", c.Key, err)
}

// OwnerOf returns who owns a path of the main child, or "".
func (c *Component) OwnerOf(path string) string {
	for _, owned := range c.Ignored {
		if props.Below(path, owned.Path) {
			return owned.Owner
		}
	}
	return ""
}

// IgnoreChanges is the option that ignores the owned paths and some more.
func (c *Component) IgnoreChanges(more ...string) pulumi.ResourceOption {
	for _, owned := range c.Ignored {
		more = append(more, owned.Path)
	}
	return pulumi.IgnoreChanges(more)
}

// BeforeWrite returns the option that runs check just before the main child is created or updated.
// check returns what has moved since it was read, or "".
func (c *Component) BeforeWrite(check func(creating bool) (moved string, err error)) (pulumi.ResourceOption, error) {
	hook, err := c.ctx.RegisterResourceHook("truce:before-write:"+c.urn, func(args *pulumi.ResourceHookArgs) error {
		moved, err := check(args.OldInputs == nil)
		if err == nil && moved != "" {
			err = c.Moved(moved)
		}
		c.wrote.Store(err == nil)
		return err
	}, nil)
	hooks := []*pulumi.ResourceHook{hook}
	return pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeCreate: hooks, BeforeUpdate: hooks}), err
}

// OnPlannedCreate returns the option that calls notify when a child is to be created, in previews too.
func (c *Component) OnPlannedCreate(notify func()) (pulumi.ResourceOption, error) {
	hook, err := c.ctx.RegisterResourceHook("truce:planned-create:"+c.urn, func(*pulumi.ResourceHookArgs) error {
		notify()
		return nil
	}, &pulumi.ResourceHookOptions{OnDryRun: true})
	return pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeCreate: []*pulumi.ResourceHook{hook}}), err
}

// Wrote reports whether the engine created or updated the main child in this run.
func (c *Component) Wrote() bool { return c.wrote.Load() }

// Moved is the error for a live value that changed under the update. The driver starts over on it.
func (c *Component) Moved(what string) error {
	c.Note(note.Note{Moved: what})
	return fmt.Errorf("%s %s (%s); nothing of that change was undone, so run the update again", c.Key, MovedText, what)
}

// Unapplied is the error for changes that the engine did not make because its state is behind.
func (c *Component) Unapplied(changes []props.Change) error {
	var names []string
	for _, change := range changes {
		names = append(names, change.Field)
	}
	if c.Driver != nil && !slices.Contains(c.Driver.Unapplied, c.urn) {
		return c.Moved(strings.Join(names, ", "))
	}
	// Pulumi may have been asked to leave this resource alone, so this is no failure.
	c.Note(note.Note{Warning: "the live service differs from the program (" + strings.Join(names, ", ") + ") but was not updated; refresh, and check that nothing ignores those fields"})
	return nil
}

// CheckReplacement stops a replacement that the driver's preview did not show.
func (c *Component) CheckReplacement(reason string) error {
	if reason == "" || c.Driver == nil || c.ctx.DryRun() || slices.Contains(c.Driver.Replace, c.urn) {
		return nil
	}
	return c.Moved(reason)
}

// Remember returns live, or if that is nil, what an earlier attempt of the same update saw before
// it began to replace the service.
func Remember[T any](c *Component, live *T) *T {
	if c.Driver == nil || c.Driver.Memory == nil {
		return live
	}
	if live != nil {
		c.Driver.Memory.Store(c.urn, live)
	} else if earlier, ok := c.Driver.Memory.Load(c.urn); ok {
		return earlier.(*T)
	}
	return live
}

// Watch runs a watch until its verdict or the driver's interrupt, showing its progress.
func (c *Component) Watch(watch rollout.Watch) (rollout.Verdict, time.Duration, error) {
	ctx, cancel := c.Interruptible()
	defer cancel()
	watch.Show = func(line string) { c.Note(note.Note{Progress: line}) }
	began := time.Now()
	verdict, err := watch.Run(ctx)
	if err != nil {
		err = fmt.Errorf("%s: the rollout goes on unwatched: %w", c.Key, err)
	}
	return verdict, time.Since(began), err
}

// Interruptible returns a context that also ends when the driver is interrupted.
func (c *Component) Interruptible() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(c.Context)
	if c.Driver == nil || c.Driver.Interrupt == nil {
		return ctx, cancel
	}
	stop := context.AfterFunc(c.Driver.Interrupt, cancel)
	return ctx, func() { stop(); cancel() }
}

// Conclude reports the end of a watch, and returns an error unless the service is running.
func (c *Component) Conclude(report rollout.Report) error {
	if report.Failed() && report.Cause != nil && c.Driver != nil {
		report.Cause.Next += ", then: truce up -s " + c.ctx.Stack()
	}
	c.Note(note.Note{Rollout: &report})
	if report.Failed() {
		return fmt.Errorf("%s %s", c.Key, FailedText)
	}
	return nil
}

// After returns value once gate has resolved. In a preview an unknown gate would make value unknown
// too, and the resources that use it would seem to need replacing.
func (c *Component) After(gate pulumi.Output, value pulumi.StringOutput) pulumi.StringOutput {
	if c.ctx.DryRun() {
		return value
	}
	return pulumi.All(gate, value).ApplyT(func(both []any) string { return both[1].(string) }).(pulumi.StringOutput)
}

// DefaultName is the live name of something that declares none. A stack's name may hold dots; these may not.
func DefaultName(stack, key string) string { return strings.ReplaceAll(stack, ".", "-") + "-" + key }
