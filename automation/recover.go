package automation

import (
	"cmp"
	"context"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/mark"
	"github.com/truce-iac/truce/internal/platform"
	liveecs "github.com/truce-iac/truce/internal/platform/ecs"
	livefleet "github.com/truce-iac/truce/internal/platform/fleet"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/units"
	"github.com/truce-iac/truce/internal/update"
)

// RecoverOptions adjusts Recover.
type RecoverOptions struct {
	// Confirm is shown what will be done. Nil means yes.
	Confirm func(*Result) bool
	// IDs says, by resource name or URN, what a pending create made: its import ID, or "none". It is
	// needed only for types that Truce cannot look up.
	IDs map[string]string
}

// Recover settles the operations that a killed run left pending. Whatever was created but not recorded
// is taken into the stack; everything else is read again. Nothing live is changed.
func (d *Driver) Recover(ctx context.Context, stack string, options RecoverOptions) (*Result, error) {
	return d.withBackend(ctx, stack, func(b *backend) error {
		if err := b.connect(ctx); err != nil {
			return err
		}
		// A running update has pending operations too.
		if err := b.stack.ProbeLock(ctx); err != nil {
			return err
		}
		state, err := b.stack.State(ctx)
		if err != nil {
			return err
		}
		if len(state.PendingOperations) == 0 {
			b.notef("no operation is pending")
			return nil
		}
		if err := b.site.CheckRecorded(ctx, state); err != nil {
			return err
		}
		created := map[resource.URN]engine.Created{}
		for i, op := range state.PendingOperations {
			made, err := b.createdBy(ctx, op, state, options.IDs)
			if err != nil {
				return err
			}
			action := "read it again"
			if op.Type == apitype.OperationTypeCreating {
				action = "forget it; the next up makes it"
			}
			if made.ID != "" {
				action, created[op.Resource.URN] = "take over "+made.ID, made
			}
			b.notef("%s: %s", update.Pending(state)[i], action)
		}
		if err := b.ask(options.Confirm); err != nil {
			return err
		}
		b.Tell("", "settling "+units.Count(len(state.PendingOperations), "operation"))
		if err := b.settle(ctx, state, created); err != nil {
			return err
		}
		b.notef("settled; finish the update with: truce up -s %s", b.name)
		return nil
	})
}

// settle records what was made, and has the providers read all that was under way.
func (b *backend) settle(ctx context.Context, state engine.State, created map[resource.URN]engine.Created) error {
	if err := b.stack.ClearPending(ctx, created); err != nil {
		return err
	}
	if _, err := b.site.RenewAccess(ctx, state); err != nil {
		return err
	}
	settled, err := b.stack.State(ctx)
	if err != nil {
		return err
	}
	var targets []resource.URN
	for _, r := range settled.Resources {
		wasPending := slices.ContainsFunc(state.PendingOperations, func(op apitype.OperationV2) bool { return op.Resource.URN == r.URN })
		// pulumi-docker drops an object that it cannot read, which only an update checks for.
		mayBeDropped := engine.OfPulumiDocker(r.Type) && r.Type != property.DockerService
		if wasPending && !mayBeDropped && !engine.IsProvider(r.URN) {
			targets = append(targets, r.URN)
		}
	}
	return b.stack.Refresh(ctx, slices.Compact(targets), b.Tell)
}

// createdBy returns what a pending create may have made. Its ID is empty if there is nothing to take over.
func (b *backend) createdBy(ctx context.Context, op apitype.OperationV2, state engine.State, given map[string]string) (made engine.Created, err error) {
	urn := op.Resource.URN
	if op.Type != apitype.OperationTypeCreating || !op.Resource.Custom || engine.IsProvider(urn) {
		return made, nil
	}
	made.ID = cmp.Or(given[string(urn)], given[urn.Name()])
	made.Import = made.ID != ""
	if !made.Import {
		made.ID, err = b.lookUp(ctx, op.Resource, state)
	}
	recorded := slices.ContainsFunc(state.Resources, func(r apitype.ResourceV3) bool {
		return r.URN == urn && string(r.ID) == made.ID && !r.PendingReplacement
	})
	if made.ID == "none" || recorded {
		made.ID = ""
	}
	return made, err
}

// lookUp returns the ID of what a pending create has made, or "". What has the name but not the create's mark is
// someone else's.
func (b *backend) lookUp(ctx context.Context, pending apitype.ResourceV3, state engine.State) (string, error) {
	token, inputs := string(pending.Type), property.FromState(pending.Inputs)
	var kind *platform.Kind
	switch property.Spellings(token)[0] {
	case property.SwarmService, property.SwarmSecret, property.SwarmConfig, property.SwarmNetwork:
		kind = liveswarm.Kind
	case property.ECSService, property.Cluster, property.LogGroup, property.Role, property.ScalingTarget:
		kind = liveecs.Kind
	case property.ScalingGroup, property.LaunchTemplate, property.CapacityProvider:
		kind = livefleet.Kind
	case property.ScalingPolicy, property.InstanceProfile:
		// The refresh drops it if it was not made.
		return property.Text(inputs, "name"), nil
	case property.TaskDefinition, property.RolePolicy, property.RoleAttachment, property.ClusterCapacity:
		// Doing these again overwrites the first try, or adds a revision that costs nothing.
		return "", nil
	case property.ListenerRule:
		if mark.In(inputs) != "" {
			kind = liveecs.Kind
		}
	}
	if kind == nil {
		return "", problem.Errorf("cannot tell whether %s %s was made; look, then pass --id %[2]s=IMPORT_ID, or --id %[2]s=none", engine.Noun(pending.URN), pending.URN.Name())
	}
	l := locate(b.journal, b)
	l.state = state
	client, err := l.clientFor(ctx, located{kind: kind, provider: pending.Provider})
	if err != nil {
		return "", err
	}
	found, err := client.Find(ctx, token, inputs)
	// Truce's provider adds the mark itself, and a secret among the labels hides it.
	if found == nil || found.Mark != mark.In(inputs) && found.Mark != mark.Of(pending.URN) {
		return "", err
	}
	return found.ID, nil
}
