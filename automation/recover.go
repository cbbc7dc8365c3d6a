package automation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/automation/internal/engine"
	"github.com/truce-iac/truce/internal/liveswarm"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/units"
)

// Unlock removes a stack's locks. It cannot tell a dead holder from a live one, so confirm is shown
// them first; nil means yes.
func (d *Driver) Unlock(ctx context.Context, stack string, confirm func(*Result) bool) (*Result, error) {
	return d.with(ctx, stack, func(s *session) error {
		if err := s.openState(ctx); err != nil {
			return err
		}
		if err := s.stack.MendSidecars(); err != nil {
			return err
		}
		err := s.stack.ProbeLock(ctx)
		if err == nil {
			s.result.Notes = append(s.result.Notes, "the stack is not locked")
			return s.listPending(ctx)
		}
		locked, ok := errors.AsType[*engine.LockedError](err)
		if !ok {
			return err
		}
		if s.result.Locks = locked.Locks; !s.confirmed(confirm) {
			return errDeclined
		}
		if _, err := s.stack.Command(ctx, nil, "cancel", "--yes"); err != nil {
			return err
		}
		s.result.Notes = append(s.result.Notes, "removed "+units.Count(len(locked.Locks), "lock"))
		return s.listPending(ctx)
	})
}

// readState also lists the pending operations in the result.
func (s *session) readState(ctx context.Context) (apitype.DeploymentV3, error) {
	state, err := s.stack.State(ctx)
	s.result.Pending = props.Each[[]string](state.PendingOperations, describePending)
	return state, err
}

func (s *session) listPending(ctx context.Context) error {
	_, err := s.readState(ctx)
	return err
}

func describePending(op apitype.OperationV2) string {
	return fmt.Sprintf("%s %s %s", op.Type, engine.Noun(op.Resource.URN), op.Resource.URN.Name())
}

// refuseUnsettled tells an update that is still running from one that died.
func (s *session) refuseUnsettled(ctx context.Context) error {
	if err := s.stack.ProbeLock(ctx); err != nil {
		return err
	}
	if err := s.listPending(ctx); err != nil {
		return err
	}
	if len(s.result.Pending) == 0 {
		return errStartOver
	}
	return failf(ExitFailure, "an earlier run was killed with %s under way; settle that with: truce recover -s %s", units.Count(len(s.result.Pending), "operation"), s.name)
}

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
	return d.with(ctx, stack, func(s *session) error {
		if err := s.openState(ctx); err != nil {
			return err
		}
		if err := s.unseal(ctx, "docker:"); err != nil {
			return err
		}
		// A running update has pending operations too.
		if err := s.stack.ProbeLock(ctx); err != nil {
			return err
		}
		state, err := s.stack.State(ctx)
		if err != nil {
			return err
		}
		if len(state.PendingOperations) == 0 {
			s.result.Notes = append(s.result.Notes, "no operation is pending")
			return nil
		}
		created := map[resource.URN]engine.Created{}
		for _, op := range state.PendingOperations {
			made, err := s.createdBy(ctx, op, state, options.IDs)
			if err != nil {
				return err
			}
			action := "read it again"
			if op.Type == apitype.OperationTypeCreating {
				action = "forget it; the next up makes it"
			}
			if made.ID != "" {
				action, created[op.Resource.URN] = "take over "+made.ID+", if it exists", made
			}
			s.result.Notes = append(s.result.Notes, describePending(op)+": "+action)
		}
		if !s.confirmed(options.Confirm) {
			return errDeclined
		}
		s.tell("", "settling "+units.Count(len(state.PendingOperations), "operation"))
		if err := s.stack.Settle(ctx, created); err != nil {
			return err
		}
		if _, err := s.stack.Command(ctx, nil, "refresh", "--yes", "--skip-preview", "--parallel", fmt.Sprint(s.options.Parallel)); err != nil {
			return err
		}
		s.result.Notes = append(s.result.Notes, "settled; finish the update with: truce up -s "+s.name)
		return nil
	})
}

// createdBy returns what a pending create may have made. Its ID is empty if there is nothing to take over.
func (s *session) createdBy(ctx context.Context, op apitype.OperationV2, state apitype.DeploymentV3, given map[string]string) (made engine.Created, err error) {
	urn := op.Resource.URN
	if op.Type != apitype.OperationTypeCreating || !op.Resource.Custom || engine.IsProvider(urn) {
		return made, nil
	}
	made.ID = cmp.Or(given[string(urn)], given[urn.Name()])
	if made.Import = made.ID != ""; !made.Import {
		made.ID, err = s.lookUp(ctx, urn, props.FromEvent(op.Resource.Inputs))
	}
	recorded := slices.ContainsFunc(state.Resources, func(r apitype.ResourceV3) bool {
		return r.URN == urn && string(r.ID) == made.ID && !r.PendingReplacement
	})
	if made.ID == "none" || recorded {
		made.ID = ""
	}
	return made, err
}

func (s *session) lookUp(ctx context.Context, urn resource.URN, inputs resource.PropertyValue) (string, error) {
	input := func(key string) string {
		text, _ := props.At(inputs, resource.PropertyPath{key}).V.(string)
		return text
	}
	name := input("name")
	switch urn.Type() {
	case props.SwarmService, "docker:index/secret:Secret", "docker:index/serviceConfig:ServiceConfig", "docker:index/network:Network":
		return s.findOnSwarm(ctx, engine.Noun(urn), name)
	case props.ECSService, "aws:appautoscaling/policy:Policy", "aws:ecs/cluster:Cluster", "aws:ecs/capacityProvider:CapacityProvider", "aws:cloudwatch/logGroup:LogGroup", "aws:iam/role:Role", "aws:iam/instanceProfile:InstanceProfile", props.ScalingGroup:
		return name, nil
	case "aws:ec2/launchTemplate:LaunchTemplate":
		return s.findTemplate(ctx, name)
	case "aws:appautoscaling/target:Target":
		return input("resourceId"), nil
	case props.TaskDefinition, rolePolicyType, "aws:iam/rolePolicyAttachment:RolePolicyAttachment", "aws:ecs/clusterCapacityProviders:ClusterCapacityProviders":
		// Doing these again overwrites the first try, or adds a revision that costs nothing.
		return "", nil
	}
	return "", problem.Errorf("cannot tell whether %s %s was made; look, then pass --id %[2]s=IMPORT_ID, or --id %[2]s=none", engine.Noun(urn), urn.Name())
}

func (s *session) findOnSwarm(ctx context.Context, kind, name string) (string, error) {
	client, err := liveswarm.New(s.config.Settings("docker"))
	if err != nil {
		return "", err
	}
	if kind == "service" {
		observed, err := client.Observe(ctx, name)
		if err != nil || observed.Service == nil {
			return "", err
		}
		return observed.Service.ID, nil
	}
	objects, err := client.Objects(ctx, liveswarm.Kind(kind))
	if at := slices.IndexFunc(objects, func(o liveswarm.Object) bool { return o.Name == name }); at >= 0 {
		return objects[at].ID, nil
	}
	return "", err
}
