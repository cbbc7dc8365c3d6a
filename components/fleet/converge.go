package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	livefleet "github.com/truce-iac/truce/internal/platform/fleet"
	"github.com/truce-iac/truce/internal/protocol"
	"github.com/truce-iac/truce/internal/rollout"
)

const defaultWarmup = time.Minute

func (r Refresh) roll() livefleet.Roll {
	least := optional.Or(r.MinHealthyPercent, 100)
	return livefleet.Roll{
		MinHealthy: int32(least), MaxHealthy: int32(optional.Or(r.MaxHealthyPercent, max(least+50, 100))),
		WarmupSeconds: int32(optional.Or(r.Warmup, defaultWarmup).Seconds()),
	}
}

// Act arranges the instance refresh. The provider could start it, but would never try a failed one again.
func (d *deployment) Act() (bool, error) {
	reviewed := change.Has(d.Plan.Actions, change.InstanceRefresh)
	if reviewed {
		d.live.Refresh = new(d.args.Refresh.roll())
	}
	if !d.Wrote() && !reviewed {
		return false, nil
	}
	now, err := d.live.Client.Fleet(d.Context, d.args.Name)
	if err != nil || now == nil {
		return false, err
	}
	d.serving = now.Serving()
	if err := d.retag(now); err != nil {
		return false, err
	}
	switch {
	case now.Outdated() == 0:
	case !reviewed:
		return false, d.Moved("instances were launched from an older template version")
	case d.args.Converge.Detach:
		started, err := d.live.Client.StartRefresh(d.Context, d.args.Name, *d.live.Refresh)
		if err == nil && started == "" {
			d.Note(protocol.Note{Warning: "an earlier instance refresh is under way; when it has ended, run up again to replace what it left"})
		}
		return true, err
	}
	return false, nil
}

func (d *deployment) Target() (version, place string) { return d.args.Name, d.Place() }

func (d *deployment) Conclude(_ context.Context, report *rollout.Report, _ bool) error {
	if report != nil && !report.Failed() {
		d.serving = d.live.Judge.Last.Fleet.Serving()
	}
	return nil
}

// retag passes a change of the group's tags on to running instances; Auto Scaling tags only at launch.
func (d *deployment) retag(now *livefleet.Fleet) error {
	if d.live.Before == nil || !d.Wrote() {
		return nil
	}
	set := maps.Clone(now.Tags)
	maps.DeleteFunc(set, func(key, value string) bool { old, had := d.live.Before.Tags[key]; return had && old == value })
	gone := slices.DeleteFunc(slices.Sorted(maps.Keys(d.live.Before.Tags)), func(key string) bool { _, kept := now.Tags[key]; return kept })
	listed := list.Filter(now.Members, func(i livefleet.Instance) bool { return i.State != "" && i.State != "terminated" })
	if err := d.live.Client.Retag(d.Context, livefleet.IDs(listed), set, gone); err != nil {
		return fmt.Errorf("the group has its new tags, but running instances keep the old ones: %w", err)
	}
	return nil
}
