package provider

import (
	"context"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/mark"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/swarmspec"
)

// objects is what networks, secrets and configs have in common. None can go while it is in use, and nothing
// but a secret's or a config's labels can change in place.
type objects struct {
	*configuredSwarm
	kind liveswarm.ObjectKind
}

// find asks twice before it believes that an object is gone: a manager that loses its leader during the call lists
// no networks, and no error.
func (o objects) find(ctx context.Context, id string) (*liveswarm.Object, error) {
	live, err := o.client.Object(ctx, o.kind, id)
	if live == nil && err == nil {
		return o.client.Object(ctx, o.kind, id)
	}
	return live, err
}

// refresh is find for a Read.
func (o objects) refresh(ctx context.Context, id string) (*liveswarm.Object, error) {
	live, err := o.find(ctx, id)
	if live != nil {
		o.server.refreshed.Store(live.ID, live)
	}
	return live, err
}

// findToCompare spares the daemon where a Read has just asked. The engine makes one Diff at a time, so these calls
// cannot be batched. Only an object's labels can change under its ID.
func (o objects) findToCompare(ctx context.Context, id string) (*liveswarm.Object, error) {
	if live, ok := o.server.refreshed.Load(id); ok {
		return live.(*liveswarm.Object), nil
	}
	return o.find(ctx, id)
}

func (o objects) remove(ctx context.Context, r request) error {
	return o.client.RemoveObject(ctx, o.kind, r.id)
}

// declared gives the inputs that describe an object. Those that came over from pulumi-docker hold the mark.
func (r request) declared() resource.PropertyValue {
	return mark.Without(without(r.inputs, mayStopInput))
}

// unignored drops the fields that the ignoreChanges option covers.
func (r request) unignored(fields []change.Field) []change.Field {
	return list.Filter(fields, func(f change.Field) bool { return !property.BelowAny(f.Path, r.ignored) })
}

// checkShape reports inputs that do not fit a type. Unknowns are checked in the update, when they are known.
func checkShape[T any](inputs resource.PropertyValue) error {
	if inputs.ContainsUnknowns() {
		return nil
	}
	return swarmspec.Decode(inputs, new(T))
}
