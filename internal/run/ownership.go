package run

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/rollout"
)

// Keep records in a plan that a live value stays, if it differs from the declared one.
func (c *Component) Keep(plan *note.Plan, field, owner string, live, declared any) {
	have, want := c.Resolver.Value(live), c.Resolver.Value(declared)
	if !props.Equal(have, want) {
		plan.Kept = append(plan.Kept, note.Kept{Field: field, Owner: owner, Live: rollout.ShortImage(props.Show(have)), Declared: props.Show(want)})
	}
}

// KeepVariables returns the declared variables with the owned ones as they are live. A variable that
// its owner has removed stays removed.
func (c *Component) KeepVariables(plan *note.Plan, label string, owners map[string]string, live, declared pulumi.StringMap) pulumi.StringMap {
	merged := pulumi.StringMap{}
	maps.Copy(merged, declared)
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		delete(merged, name)
		value, present := live[name]
		if present {
			// Only a plain declared value says that this variable is safe to print.
			if declared[name] == nil || c.Resolver.Value(declared[name]).IsSecret() {
				value = Secret(value)
			}
			merged[name] = value
		}
		c.Keep(plan, label+name, owners[name], value, declared[name])
	}
	return merged
}

// GuardVariables marks live variables that look like credentials as secret.
func GuardVariables(live pulumi.StringMap) {
	for name, value := range live {
		if text, _ := fields.Literal(value); mask.LooksSecret(name, text) {
			live[name] = Secret(value)
		}
	}
}

// Secret marks an input as secret.
func Secret(input pulumi.StringInput) pulumi.StringOutput {
	return pulumi.ToSecret(input).(pulumi.StringOutput)
}

// Diff compares what runs with what is wanted. A difference in an ignored path is recorded as kept.
func (c *Component) Diff(plan *note.Plan, live, wanted resource.PropertyValue) []props.Change {
	var changes []props.Change
	for _, change := range props.Diff(live, wanted, nil) {
		change.From, change.To = rollout.ShortImage(change.From), rollout.ShortImage(change.To)
		if owner := c.OwnerOf(change.Path); owner != "" {
			plan.Kept = append(plan.Kept, note.Kept{Field: change.Field, Live: change.From, Declared: change.To, Owner: owner})
		} else {
			changes = append(changes, change)
		}
	}
	return changes
}
