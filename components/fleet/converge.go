package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/truce-iac/truce/internal/livefleet"
	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/props"
)

const (
	defaultTimeout = 10 * time.Minute
	defaultWarmup  = time.Minute
)

func (r Refresh) roll() livefleet.Roll {
	least := props.Or(r.MinHealthyPercent, 100)
	return livefleet.Roll{
		MinHealthy: int32(least), MaxHealthy: int32(props.Or(r.MaxHealthyPercent, max(least+50, 100))),
		WarmupSeconds: int32(props.Or(r.Warmup, defaultWarmup).Seconds()),
	}
}

// converge runs after the engine's step, changed or not, and returns the instances that serve. The refresh
// starts here and not in the provider, which would never try a failed one again.
func (d *deployment) converge() ([]livefleet.Instance, error) {
	if d.Pulumi().DryRun() {
		return cmp.Or(d.before, &livefleet.Fleet{}).Serving(), nil
	}
	if err := d.retag(); err != nil {
		return nil, d.Fail(err)
	}
	if d.args.Converge.Detach {
		return d.detach()
	}
	var judge livefleet.Judge
	cluster, _ := d.Resolver.String(d.args.Cluster)
	watch := d.client.Watch(d.args.Name, cluster, d.args.Refresh.roll(), &judge, cmp.Or(d.args.Converge.Timeout, defaultTimeout))
	if d.Wrote() {
		watch.Delay = d.args.Converge.Delay
	}
	verdict, elapsed, err := d.Watch(watch)
	if err != nil {
		return nil, err
	}
	report := verdict.Report(d.Key, d.Place(), d.args.Name, elapsed)
	if report.Failed() {
		judge.Explain(&report, d.Place())
		return nil, d.Conclude(report)
	}
	return judge.Last.Fleet.Serving(), d.Conclude(report)
}

func (d *deployment) detach() ([]livefleet.Instance, error) {
	now, err := d.client.Fleet(d.Context, d.args.Name)
	if err != nil {
		return nil, d.Fail(err)
	} else if now == nil {
		return nil, nil
	}
	if now.Outdated() > 0 {
		started, err := d.client.StartRefresh(d.Context, d.args.Name, d.args.Refresh.roll())
		if err != nil {
			return nil, d.Fail(err)
		}
		if started == "" {
			d.Note(note.Note{Warning: "an earlier instance refresh is under way; when it has ended, run up again to replace what it left"})
		}
	}
	return now.Serving(), nil
}

// retag passes a change of the group's tags on to running instances; Auto Scaling tags only at launch.
func (d *deployment) retag() error {
	if d.before == nil || !d.Wrote() {
		return nil
	}
	now, err := d.client.Fleet(d.Context, d.args.Name)
	if err != nil || now == nil {
		return err
	}
	set := maps.Clone(now.Tags)
	maps.DeleteFunc(set, func(key, value string) bool { old, had := d.before.Tags[key]; return had && old == value })
	gone := slices.DeleteFunc(slices.Sorted(maps.Keys(d.before.Tags)), func(key string) bool { _, kept := now.Tags[key]; return kept })
	listed := slices.DeleteFunc(now.Members, func(i livefleet.Instance) bool { return i.State == "" || i.State == "terminated" })
	if err := d.client.Retag(d.Context, livefleet.IDs(listed), set, gone); err != nil {
		return fmt.Errorf("the group has its new tags, but running instances keep the old ones: %w", err)
	}
	return nil
}
