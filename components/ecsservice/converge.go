package ecsservice

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/liveecs"
	"github.com/truce-iac/truce/internal/rollout"
)

// A failure is reported without waiting out a long rollback.
const rollbackGlance = 3 * time.Second

// converge runs after the engine's step, changed or not. recorded is the revision in Pulumi's state.
func (d *deployment) converge(revision, recorded string) error {
	if d.Pulumi().DryRun() {
		return nil
	}
	wrote, err := d.finishWrite(revision, recorded)
	if err != nil {
		return err
	}
	if d.args.Converge.Detach {
		return d.unpark()
	}

	judge := rollout.ECSJudge{Before: d.before}
	var last rollout.ECSObservation
	watch := d.client.Watch(d.ref, &judge, d.args.Converge.Timeout, &last)
	if wrote {
		judge.Revision, watch.Delay = revision, d.args.Converge.Delay
	} else if d.before != nil && rollout.Primary(d.before).RolloutState == types.DeploymentRolloutStateInProgress {
		// An earlier run may have begun it, and its rollback must not pass for health.
		judge.Revision = aws.ToString(d.before.TaskDefinition)
	}
	verdict, elapsed, err := d.Watch(watch)
	if err != nil {
		return err
	}
	report := verdict.Report(d.Key, d.Place(), rollout.RevisionName(revision), elapsed)
	if !report.Failed() {
		return cmp.Or(d.unpark(), d.Conclude(report))
	}
	d.client.AddEvidence(d.Context, &report, last, d.Secrets)
	if wrote && report.Outcome != rollout.Superseded && report.Outcome != rollout.Removed {
		d.recoverFrom(&report, revision, judge.Started())
	}
	return d.Conclude(report)
}

// finishWrite does what the engine could not see the need for, and reports whether anything was written.
func (d *deployment) finishWrite(revision, recorded string) (bool, error) {
	var change ecs.UpdateServiceInput
	if d.wasParked() {
		// A policy may have made the engine ignore the count.
		change.DesiredCount = aws.Int32(int32(d.count))
	}
	change.ForceNewDeployment = d.retry
	if !d.Wrote() && !d.stays && d.before != nil {
		if d.Driver == nil && recorded == revision && revision != aws.ToString(d.before.TaskDefinition) && d.isWanted(revision) {
			return false, fmt.Errorf("%s: state says that %s is deployed, but ECS runs %s, as after a rollback; run again with --refresh",
				d.Key, rollout.RevisionName(revision), d.running.name())
		}
		if err := d.Unapplied(d.plan.Changes); err != nil {
			return false, err
		}
	}
	if change.DesiredCount == nil && !change.ForceNewDeployment {
		return d.Wrote(), nil
	}
	return true, d.client.Update(d.Context, d.ref, change)
}

// isWanted tells a stale state from a service that the update was told to leave out.
func (d *deployment) isWanted(arn string) bool {
	recorded, err := d.readRevision(arn)
	return d.args.TaskDefinition != nil || err == nil && recorded.task.sameAs(d.wanted, d.Resolver)
}

// wasParked is false for a service that someone has scaled up again, whatever its tags say.
func (d *deployment) wasParked() bool {
	_, recorded := liveecs.ParkedCount(d.before)
	return recorded && d.before.DesiredCount == 0
}

// fallback is the revision to go back to. An owner's release that was going well counts, finished or not.
func (d *deployment) fallback() string {
	if d.before != nil && d.releasedByOthers() {
		if primary := rollout.Primary(d.before); primary.RolloutState == types.DeploymentRolloutStateInProgress && primary.RunningCount > 0 && primary.FailedTasks == 0 {
			return aws.ToString(primary.TaskDefinition)
		}
	}
	return rollout.GoodRevision(d.before)
}

func (d *deployment) unpark() error {
	if _, parked := liveecs.ParkedCount(d.before); !parked {
		return nil
	}
	return d.client.Unpark(d.Context, d.ref, d.before)
}

// recoverFrom applies converge.onFailure, and adds to the report what runs afterwards.
func (d *deployment) recoverFrom(report *rollout.Report, revision string, started bool) {
	ctx, cancel := d.Interruptible()
	defer cancel()
	service, err := d.client.Service(ctx, d.ref)
	if err != nil || service == nil {
		report.Details = append(report.Details, fmt.Sprint("converge.onFailure was not applied: the service could not be read: ", err))
		return
	}
	good, choice := d.fallback(), cmp.Or(d.args.Converge.OnFailure, "rollback")
	var outcome string
	switch {
	case report.Outcome == rollout.RolledBack, aws.ToString(service.TaskDefinition) != revision:
		outcome = d.glanceAtRollback(ctx, report)
	case report.Cause.Kind == rollout.Slow && rollout.Primary(service).RunningCount >= service.DesiredCount:
		outcome = "every new task is running and the old ones are still draining, so the service is left as it is"
	case choice == "leave" || !started && !d.wasParked():
		outcome = "the service is left as it is"
	case choice == "scale-to-zero" || d.wasParked():
		err = d.client.Park(ctx, d.ref, service, report.Cause.Summary)
		outcome, report.Running = "the service is parked at 0 tasks; the next successful up restores its count", ""
	case good == "" || good == revision:
		outcome = "there is no earlier good revision to go back to; the service is left as it is"
	default:
		if err = d.client.Update(ctx, d.ref, ecs.UpdateServiceInput{TaskDefinition: &good}); err == nil {
			outcome = d.glanceAtRollback(ctx, report)
		}
	}
	if err != nil {
		outcome = "converge.onFailure could not be applied: " + err.Error()
	}
	report.Details = append(report.Details, outcome)
}

func (d *deployment) glanceAtRollback(ctx context.Context, report *rollout.Report) string {
	ctx, cancel := context.WithTimeout(ctx, rollbackGlance)
	defer cancel()
	outcome := "ECS is rolling back"
	for pause := time.Duration(0); rollout.Sleep(ctx, pause); pause = liveecs.PollInterval / 2 {
		service, err := d.client.Service(ctx, d.ref)
		if err != nil || service == nil {
			break
		}
		primary := rollout.Primary(service)
		target := rollout.RevisionName(aws.ToString(primary.TaskDefinition))
		report.Running = rollout.ECSServing(service)
		switch {
		case rollout.Settled(service):
			return "ECS is back on " + target
		case primary.RolloutState == types.DeploymentRolloutStateFailed:
			report.Outcome = rollout.RollbackPaused
			return "the rollback to " + target + " failed too"
		}
		outcome = "ECS is rolling back to " + target + " and has not finished; follow it with: truce status"
	}
	return outcome
}
