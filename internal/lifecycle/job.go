package lifecycle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/job"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/protocol"
	"github.com/truce-iac/truce/internal/resolve"
	"github.com/truce-iac/truce/internal/terms"
)

// JobArgs is a platform's arguments for a job.
type JobArgs interface {
	Validate() error
}

// Job is a job's component. The services that it comes before are what start it.
type Job struct {
	*Component
	Client platform.Client
	// Own is the task of a job that stands alone, and Needs what that is made of. Own is nil in a preview.
	Own   platform.JobSource
	Needs []pulumi.Resource
	// DeclareSchedule is set for a job that takes its task from a service. That calls it with its own Deployment, and
	// with an option that waits for its verdict.
	DeclareSchedule func(service Deployment, healthy pulumi.ResourceOption) error

	terms    platform.Job
	declared property.Value
	// run gives every service that waits for the job the outcome of one run.
	run func() error
}

// RegisterJob registers self, which embeds state. kind is that of the platform's services.
func RegisterJob(ctx *pulumi.Context, kind *platform.Kind, key string, args JobArgs, self pulumi.ComponentResource, state *pulumi.ResourceState, opts []pulumi.ResourceOption) (*Job, error) {
	if err := args.Validate(); err != nil {
		return nil, problem.From(err).Under(platform.JobsSection + "." + key)
	}
	arguments := resolve.Resolver{Context: ctx.Context()}
	declared := arguments.Value(args)
	// The engine records new outputs for a component only if it does not pass over it.
	identity := pulumi.StringMap{"declaration": pulumi.String(fmt.Sprintf("%.8x", sha256.Sum256([]byte(display.Show(declared)))))}
	c, err := Register(ctx, Spec{Kind: kind.ForJobs(), Key: key, Identity: identity}, self, state, opts)
	if err != nil {
		return nil, err
	}
	arguments.OnSecret = c.Secrets.Add
	j := &Job{Component: c, terms: terms.OfJob(args, &arguments), declared: property.Of(declared)}
	j.terms.Key, j.terms.Mark, j.terms.Name = key, c.Mark(), cmp.Or(j.terms.Name, DefaultName(ctx.Stack(), key))
	j.Name, j.run = j.terms.Name, sync.OnceValue(j.runIfShipping)
	c.Secrets.Spare(key, j.Name)
	j.Client, err = c.Client(kind, c.ProviderURN())
	return j, errors.Join(arguments.Err, err)
}

// Enlist lets services find the job, and records it for the commands that run no program.
func (j *Job) Enlist() error {
	if err := cmp.Or(j.Resolver.Err, rosterOf(j.Run).add(j)); err != nil {
		return err
	}
	j.noteNeeds(j.Needs)
	stored := func(part any) pulumi.Input {
		encoded, _ := json.Marshal(part)
		if j.declared.ContainsSecrets() {
			return resolve.Secret(pulumi.String(encoded))
		}
		return pulumi.String(encoded)
	}
	outputs := pulumi.Map{protocol.JobOutput: stored(j.terms)}
	if j.Own != nil {
		outputs[protocol.JobSourceOutput] = stored(j.Own)
	}
	j.requireNames(slices.Concat([]string{j.terms.From}, j.terms.Before, j.terms.DependsOn))
	return j.registerOutputs(outputs)
}

// runIfShipping starts once all the services that wait for it have been compared, so that it knows what they ship.
func (j *Job) runIfShipping() error {
	ctx, cancel := j.interruptible()
	defer cancel()
	ctx = platform.WithProgress(ctx, j.tell)
	var shipment platform.Shipment
	var ships bool
	for _, reference := range j.terms.Before {
		service, err := j.member(ctx, reference)
		if err != nil {
			return err
		}
		ships, shipment.Images = ships || service.ships, append(shipment.Images, service.newImages...)
	}
	if !ships {
		return nil
	}
	source := j.Own
	if j.terms.From != "" {
		from, err := j.member(ctx, j.terms.From)
		if err != nil {
			return err
		}
		if source = from.jobSource; len(from.newImages) > 0 {
			shipment.Images = nil
		}
	}
	if source == nil {
		return fmt.Errorf("job %s takes its task from %s, which does not exist and is left out", j.Key, j.terms.From)
	}
	if err := j.awaitHealthy(ctx, j.terms.DependsOn); err != nil {
		return err
	}
	return j.launch(ctx, source, shipment)
}

func (j *Job) launch(ctx context.Context, source platform.JobSource, shipment platform.Shipment) error {
	task, err := source.Prepare(ctx, j.terms, shipment)
	if err != nil {
		return j.named(err)
	}
	if j.Driver != nil && j.Driver.JobsDone[j.urn] == task.Version() {
		return nil
	}
	report, err := job.Runner{Job: j.terms, Secrets: j.Secrets, Tell: j.tell, Warn: j.warn}.Run(ctx, task)
	if err != nil {
		return j.named(err)
	}
	if j.announce(report) != nil {
		return &heldBack{"job " + j.Key + " has failed"}
	}
	j.Note(protocol.Note{JobDone: task.Version()})
	return nil
}

// describe is for a preview, which shows no secret.
func (j *Job) describe() string {
	if command := property.At(j.declared.PropertyValue, resource.PropertyPath{"command"}); !command.IsNull() {
		return "job " + j.Key + " " + display.Show(command)
	}
	return "job " + j.Key
}
