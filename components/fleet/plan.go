package fleet

import (
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/lifecycle"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/platform"
	livefleet "github.com/truce-iac/truce/internal/platform/fleet"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/protocol"
)

// planSize sets the desired size. It returns the size after the update, and the paths that must not be written.
func (d *deployment) planSize() (desired int, unsent []string) {
	size, owner := d.args.Size, d.Owners["size.desired"]
	declared := optional.Or(size.Desired, size.Min)
	leftAlone := owner != "" || size.Desired == nil
	keeper := lifecycle.Keeper{Resolver: d.Resolver}
	desired = declared
	if leftAlone && d.Kept != nil {
		had := *d.Kept.Count
		// Auto Scaling itself moves the size inside new bounds.
		desired = min(max(had, size.Min), *size.Max)
		if desired != had {
			d.Plan.Indirect = []change.Field{{Label: "size.desired", Path: "desiredCapacity", From: property.Of(d.Resolver.Value(had)), To: property.Of(d.Resolver.Value(desired))}}
		} else if owner != "" {
			keeper.Keep("size.desired", owner, desired, declared)
		}
	}
	if leftAlone && !d.Drained() {
		unsent = []string{"desiredCapacity"}
	}
	if owner != "" {
		d.Plan.Owned = append(d.Plan.Owned, platform.Owned{Path: "desiredCapacity", Owner: owner})
	}
	if live := d.live.Before; live != nil {
		d.CountMatters = unsent == nil || live.Min != size.Min || live.Max != *size.Max
		d.Plan.Settings = live.Settings
		if !leftAlone {
			d.Plan.Settings += fmt.Sprint(live.Desired)
		}
	}
	d.inputs.DesiredCapacity, d.Plan.Kept = pulumi.Int(desired), keeper.Kept
	return desired, unsent
}

func (d *deployment) planRollout(version pulumi.StringOutput, desired int) {
	launches := desired > 0
	if live := d.live.Before; live != nil {
		next, _ := d.Resolver.String(version)
		newVersion := next != live.Version && live.Version != ""
		rolls := live.Name == d.args.Name && (newVersion && len(live.Members) > 0 || live.Outdated() > 0)
		if rolls && newVersion {
			d.Plan.Act(change.InstanceRefresh, "instances are replaced by an instance refresh")
		} else if rolls {
			d.Plan.Act(change.InstanceRefresh, "an instance refresh replaces the instances that are still on an older template version")
		}
		d.stays = !rolls && live.Name == d.args.Name && desired == live.Desired && live.Complete()
		launches = launches && (rolls || live.Name != d.args.Name || desired > len(live.Serving()) ||
			slices.ContainsFunc(live.Serving(), func(i livefleet.Instance) bool { return !i.Provisioned() }))
	}
	switch playbook, ok := d.Playbooks.Load(d.Key); {
	case !ok || !launches:
	case d.Driver == nil:
		d.Note(protocol.Note{Warning: fmt.Sprintf("only truce up runs %s; afterwards, run: truce provision --fleet %s", playbook, d.Key)})
	default:
		d.Plan.Act(change.Provision, fmt.Sprint(playbook, " runs on the instances that are not yet provisioned"))
	}
}
