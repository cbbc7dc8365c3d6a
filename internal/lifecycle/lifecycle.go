// Package lifecycle takes a service from its declaration to a verdict, in the same steps on every platform:
// read, wait for an owner's release, keep what is owned, compare, hold, write, verify and watch.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/exit"
	"github.com/truce-iac/truce/internal/history"
	"github.com/truce-iac/truce/internal/operate"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/protocol"
	"github.com/truce-iac/truce/internal/resolve"
	"github.com/truce-iac/truce/internal/rollout"
)

// Deployment is the part of the lifecycle that knows one platform's arguments and provider.
type Deployment interface {
	// Open is given the live service before its first reading.
	Open(platform.Service)
	// Releaser names the owner whose release the last reading shows unfinished, or returns "".
	// serving means that tasks from before that release still run.
	Releaser() (owner string, serving bool, err error)
	// Compare keeps what is owned, declares what the service needs, and fills in the plan. It returns the
	// main child's paths that must not be written.
	Compare() (unsent []string, err error)
	// Declare declares the main child with the given option, and what depends on it.
	Declare(pulumi.ResourceOption) error
	// Act does what the plan holds besides the engine's steps, and reports whether that starts tasks.
	Act() (bool, error)
	// Target is what a report calls the deployed version, and the place of its fields in the stack file.
	Target() (version, place string)
	// Conclude follows the verdict, which is nil if nothing was watched. own means that Truce began that rollout.
	Conclude(ctx context.Context, report *rollout.Report, own bool) error
}

// WritePreparer is a Deployment that has something to do after the last check, just before the provider writes.
type WritePreparer interface {
	// PrepareWrite is given the main child's new inputs, and the paths in which they differ from its old ones.
	PrepareWrite(inputs resource.PropertyValue, edited []string) error
}

// Deploy takes a component as far as the declaration of its main child. Converge takes it from there.
func (c *Component) Deploy(d Deployment) error {
	c.deployment = d
	err := c.deploy()
	if err != nil && !c.leftOut() {
		c.checkDespite(err)
	}
	if err != nil {
		c.enrol(nil, err)
	}
	return c.Refuse(err)
}

// Refuse tells the driver what kind of error has stopped a component, and returns it with the component's name.
func (c *Component) Refuse(err error) error {
	if problems, ok := errors.AsType[problem.List](err); ok {
		c.Note(protocol.Note{Problems: problems.Under(c.Place())})
		return problems.Under(c.Place())
	}
	if refusal, ok := errors.AsType[*exit.Error](err); ok && refusal.Code == exit.Violation {
		c.Note(protocol.Note{Misplaced: refusal.Message})
	}
	return c.named(err)
}

func (c *Component) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", c.Key, err)
}

func (c *Component) deploy() error {
	if err := c.open(); err != nil {
		return err
	}
	if err := c.awaitRelease(); err != nil {
		return err
	}
	if err := c.recall(); err != nil {
		return err
	}
	c.recalled = true
	unsent, err := c.deployment.Compare()
	if err != nil {
		return err
	}
	if err := c.planJobs(); err != nil {
		return err
	}
	c.prepareChecks()
	if err := c.hold(); err != nil {
		return err
	}
	if recorder := c.recorder(); c.ships && c.Live != nil && recorder.Live != nil && !c.Pulumi.DryRun() {
		recorder.Review(c.Context, c.Service, c.Live)
	}
	if err := c.offerTask(); err != nil {
		return err
	}
	guard, err := c.BeforeWriting("before-write", c.beforeWrite)
	if err != nil {
		return err
	}
	for _, owned := range c.Ignored {
		unsent = append(unsent, owned.Path)
	}
	if c.Kind.KeepsOwned || c.Live == nil && c.Kept != nil {
		// The engine would fill these from state, which is older than what is kept.
		unsent = nil
	}
	return c.deployment.Declare(pulumi.Composite(guard, c.Child(c.Key), pulumi.IgnoreChanges(unsent), c.turn()))
}

// open checks the arguments and takes the first reading. Only "not found" leaves Live nil.
func (c *Component) open() error {
	if err := c.Args.Validate(); err != nil {
		return err
	}
	arguments := resolve.Resolver{Context: c.Context, OnSecret: c.Secrets.Add}
	c.Plan.Declared = property.Of(arguments.Value(c.Args))
	c.noteNeeds(arguments.Dependencies)
	c.Address.Name = c.Name
	cluster, clusterKnown := arguments.String(c.Cluster)
	c.Address.Cluster = cluster
	provider := c.ProviderURN()
	if err := errors.Join(arguments.Err, c.Resolver.Err); err != nil {
		return err
	}
	client, err := c.Client(c.Kind, provider)
	if err != nil {
		return err
	}
	if err := c.requireHome(client); err != nil {
		return err
	}
	c.Secrets.Spare(c.Key, c.Name, c.Address.ClusterName())
	c.Service = client.NewService()
	c.deployment.Open(c.Service)
	c.findFormerAddress()
	// A cluster that is yet to be made holds no service.
	if clusterKnown || c.Former.Cluster != "" || !c.Kind.RunsContainers {
		c.Live, err = c.Service.Read(c.Context, c.Former)
	}
	return err
}

func (c *Component) noteNeeds(fromArguments []pulumi.Resource) {
	urns := resolve.Resolver{Context: c.Context}
	for _, needed := range slices.Concat(fromArguments, c.dependsOn) {
		if urn, _ := urns.String(needed.URN().ToStringOutput()); urn != "" && !slices.Contains(c.Plan.Needs, resource.URN(urn)) {
			c.Plan.Needs = append(c.Plan.Needs, resource.URN(urn))
		}
	}
}

// Converge runs after the engine's step on the main child, changed or not. It returns nil only if the service runs.
func (c *Component) Converge() error {
	if c.Pulumi.DryRun() || c.leftOut() {
		return nil
	}
	return c.named(c.converge())
}

func (c *Component) converge() error {
	check := c.verify
	if !c.Wrote() {
		check = c.checkUnwritten
	}
	if err := check(); err != nil {
		return err
	}
	acted, err := c.deployment.Act()
	if err != nil {
		return err
	}
	ctx, cancel := c.interruptible()
	defer cancel()
	recorder := c.noteRollout(ctx, acted)
	if c.Spec.Converge.Detach {
		recorder.Store(ctx, nil)
		return errors.Join(c.deployment.Conclude(ctx, nil, false), c.moveSchedules(ctx))
	}
	own := c.Wrote() || acted
	var report rollout.Report
	if c.failed != nil && c.failed.report != nil && !own {
		report = *c.failed.report
	} else {
		timeout, longest := rollout.Limits(c.Spec.Converge.Timeout, c.Kind.Timeout)
		watched, err := c.watch(ctx, own, timeout, longest)
		if err != nil {
			recorder.Store(ctx, nil)
			return err
		}
		report = watched.report
		for _, warning := range watched.Warnings {
			c.warn(warning)
		}
	}
	if c.metRelease(ctx, report) {
		recorder.Store(ctx, &report)
		return c.Moved("a release took over")
	}
	err = c.deployment.Conclude(ctx, &report, own && c.failed == nil)
	recorder.Store(ctx, &report)
	if !report.Failed() {
		err = errors.Join(err, c.moveSchedules(ctx))
	}
	return errors.Join(err, c.announce(report))
}

// noteRollout prepares the history's entry, if this update has started tasks.
func (c *Component) noteRollout(ctx context.Context, acted bool) *operate.Recorder {
	recorder := c.recorder()
	if started := acted || c.Wrote() && (c.Live == nil || change.Has(c.Plan.Actions, change.Restart)); started && recorder.Live != nil {
		recorder.Note(ctx, history.Up, nil)
	}
	return recorder
}

// recorder has no Live if nothing is recorded.
func (c *Component) recorder() *operate.Recorder {
	historian, remembers := c.Service.(platform.Historian)
	if !remembers || c.Driver == nil || c.Driver.Author == nil {
		return &operate.Recorder{}
	}
	return &operate.Recorder{Live: historian, Author: *c.Driver.Author, Secrets: c.Secrets, Owners: c.Owners, Warn: c.warn}
}

// watchResult is the last verdict of a watch, and the report made of it.
type watchResult struct {
	rollout.Verdict
	report rollout.Report
}

// watch follows the service to a verdict, shows its progress, and explains a failure.
func (c *Component) watch(ctx context.Context, written bool, timeout, longest time.Duration) (watchResult, error) {
	watch, began := c.Service.Watch(written), time.Now()
	watch.Timeout, watch.Longest = timeout, longest
	watch.Show = c.tell
	if c.Driver != nil && c.Driver.CountsTasks && (written || c.Live != nil && c.Live.Rolling) {
		watch.ShowTasks = func(tasks rollout.Tasks) { c.Note(protocol.Note{Tasks: &tasks}) }
	}
	if written {
		watch.Delay = c.Spec.Converge.Delay
	}
	verdict, err := watch.Run(ctx)
	if err != nil {
		return watchResult{}, fmt.Errorf("the rollout goes on unwatched: %w", err)
	}
	elapsed := time.Since(began)
	if verdict.Outcome != rollout.Healthy && verdict.Outcome != rollout.Removed {
		c.Service.Explain(ctx, &verdict, c.Secrets)
	}
	version, place := c.deployment.Target()
	return watchResult{verdict, verdict.Report(c.Key, place, version, elapsed)}, nil
}

// announce reports a verdict, and returns an error unless the service is running.
func (c *Component) announce(report rollout.Report) error {
	if report.Failed() && report.Cause != nil && c.Driver != nil {
		report.Cause.Next += ", then: truce up -s " + c.Pulumi.Stack()
	}
	c.Note(protocol.Note{Rollout: &report})
	if report.Failed() {
		return errors.New(protocol.FailedText)
	}
	return nil
}

// interruptible returns a context that also ends when the driver is interrupted.
func (c *Component) interruptible() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(c.Context)
	if c.Driver == nil {
		return ctx, cancel
	}
	stop := context.AfterFunc(c.Driver.Interrupt, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
