package automation

import (
	"cmp"
	"context"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/units"
)

// Unstick diagnoses ECS services, records each one's count on it, suspends its autoscaling and sets the
// count to 0, which lets a hanging deployment finish. Of a CloudFormation stack it takes only the services
// that are failing, and leaves those that are merely slow. confirm is shown the diagnosis first; nil means yes.
func (d *Driver) Unstick(ctx context.Context, target Target, confirm func(*Result) bool) (*Result, error) {
	return d.withTarget(ctx, target, func(l *locator, services []located) error {
		readings, err := l.diagnose(ctx, services)
		if err != nil {
			return err
		}
		var stuck []int
		var set change.Set
		for i, r := range readings {
			_, parks := r.live.(platform.Parker)
			switch {
			case !parks:
				return errCannotPark
			case r.Verdict.Outcome == rollout.Removed && target.CloudFormation == "":
				return problem.Errorf("there is no service %s; check the names and the region", r.where())
			case r.Stuck || target.CloudFormation == "":
				stuck, set = append(stuck, i), append(set, r.action(change.Park, "the service is parked at 0 tasks"))
				l.Warn(r.key + ": unstick stops every task, and leaves the service out of sync with what declares it")
			case r.Verdict.Outcome == rollout.Waiting:
				l.notef("%s: left alone, because nothing shows that it is failing; to park it anyway, name it with --cluster and --service", r.key)
			}
		}
		if len(stuck) == 0 {
			l.notef("no service is stuck")
			return nil
		}
		if err := l.approve(set, confirm); err != nil {
			return err
		}
		for n, i := range stuck {
			cause := cmp.Or(l.result.Rollouts[i].Cause, &rollout.Cause{}).Summary
			had, err := readings[i].live.(platform.Parker).Park(ctx, l.secrets.Text(cause))
			if err != nil {
				return asRefusal(err)
			}
			l.result.Resources[n].Done = true
			l.notef("%s: parked at 0 tasks; it had %d. Mend the cause, then run truce up, or deploy your own way and run truce unstick --undo", readings[i].key, had)
		}
		return nil
	})
}

var errCannotPark = problem.Errorf("unstick is for ECS; for a Swarm service use truce rollback")

// Restore undoes Unstick: it gives parked services their count and their autoscaling back.
func (d *Driver) Restore(ctx context.Context, target Target) (*Result, error) {
	return d.withTarget(ctx, target, func(l *locator, services []located) error {
		readings, err := l.read(ctx, services)
		if err != nil {
			return err
		}
		for _, r := range readings {
			parker, parks := r.live.(platform.Parker)
			if !parks {
				return errCannotPark
			}
			if err := l.approve(change.Set{r.action(change.Unpark, "")}, nil); err != nil {
				return err
			}
			l.result.Resources = nil
			switch count, err := parker.Unpark(ctx); {
			case err != nil:
				return err
			case count == nil:
				l.notef("%s: not parked", r.key)
			default:
				l.notef("%s: restored to %s, and any autoscaling resumed", r.key, units.Count(*count, "task"))
			}
		}
		return nil
	})
}
