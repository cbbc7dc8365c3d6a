package ecs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/rollout"
)

// A failure is reported without waiting out a long rollback.
const rollbackGlance = 3 * time.Second

// Rollback implements platform.Reverser.
func (s *Service) Rollback(ctx context.Context, to string) (_ *platform.Rollback, err error) {
	if to == "" {
		if to, err = s.previousGood(ctx); err != nil || to == "" {
			return nil, cmp.Or(err, fmt.Errorf("ECS knows no earlier good revision of %s; name one from truce history with --to", s.at.Name))
		}
	}
	if _, err := strconv.Atoi(to); err == nil {
		family, _, _ := strings.Cut(RevisionName(aws.ToString(s.Before.TaskDefinition)), ":")
		to = family + ":" + to
	}
	definition, err := s.Client.Definition(ctx, to)
	if errors.Is(err, ErrNoDefinition) {
		return nil, problem.Errorf("there is no revision %s; give --to an ID or an image that truce history lists", to)
	}
	if err != nil {
		return nil, err
	}
	from, target := aws.ToString(s.Before.TaskDefinition), aws.ToString(definition.TaskDefinitionArn)
	abandon := canAbandon(s.Before) && GoodRevision(s.Before) == target
	way := &platform.Rollback{From: RevisionName(from), To: RevisionName(target), Start: func(ctx context.Context) error { return s.goBack(ctx, from, target, abandon) }}
	way.Containers = containersOf(definition)
	if abandon {
		return way, nil
	}
	if expectsVolume(definition) && AttachmentsOf(s.Before).Volume == nil {
		return nil, problem.Errorf("%s mounts an EBS volume, which the service no longer has; put ebsVolume back in the stack and run truce up, or choose another revision with --to", way.To)
	}
	running, err := s.Client.Definition(ctx, from)
	if err != nil {
		return nil, err
	}
	if others := list.Filter(portsOf(definition), func(port int32) bool { return !slices.Contains(portsOf(running), port) }); len(others) > 0 {
		way.Caution = fmt.Sprintf("%s listens on port %d and %s does not; a rollback changes no security group, so check that the port is open", way.To, others[0], way.From)
	}
	return way, nil
}

func expectsVolume(d *Definition) bool {
	return slices.ContainsFunc(d.Volumes, func(v types.Volume) bool { return aws.ToBool(v.ConfiguredAtLaunch) })
}

func portsOf(d *Definition) (ports []int32) {
	for _, c := range d.ContainerDefinitions {
		for _, mapping := range c.PortMappings {
			ports = append(ports, aws.ToInt32(mapping.ContainerPort))
		}
	}
	return ports
}

// canAbandon reports a rollout in progress, beside a deployment that ECS can go back to.
func canAbandon(service *types.Service) bool {
	return Primary(service).RolloutState == types.DeploymentRolloutStateInProgress && GoodRevision(service) != ""
}

// goBack has ECS abandon the rollout if it can, because that keeps the old tasks and restores every setting. Otherwise
// it deploys the earlier revision.
func (s *Service) goBack(ctx context.Context, from, to string, abandon bool) error {
	if err := s.requireRevision(ctx, from); err != nil {
		return err
	}
	if abandon && Primary(s.Before).RolloutState == types.DeploymentRolloutStateInProgress {
		err := s.abandon(ctx, from)
		switch {
		case err == nil:
			s.Revision = to
			return nil
		case from == to, !isRefusal(err) && !errors.Is(err, errUnlisted):
			return fmt.Errorf("stopping the deployment of %s (ecs:StopServiceDeployment): %w", s.at.Name, err)
		}
		platform.Progress(ctx, fmt.Sprintf("ECS did not stop the deployment of %s (%s), so the earlier revision is deployed again", s.at.Name, brief(err)))
		if err := s.requireRevision(ctx, from); err != nil {
			return err
		}
	}
	change := ecs.UpdateServiceInput{TaskDefinition: &to}
	if AttachmentsOf(s.Before).Volume != nil {
		earlier, err := s.Client.Definition(ctx, to)
		if err != nil {
			return err
		}
		if !expectsVolume(earlier) {
			change.VolumeConfigurations = []types.ServiceVolumeConfiguration{}
		}
	}
	s.Revision = to
	return s.deploy(ctx, change)
}

var errUnlisted = errors.New("it is not listed as in progress")

func (s *Service) abandon(ctx context.Context, revision string) error {
	arn := aws.ToString(s.Before.CurrentServiceDeployment)
	if arn == "" {
		unfinished := []types.ServiceDeploymentStatus{types.ServiceDeploymentStatusPending, types.ServiceDeploymentStatusInProgress}
		err := s.pastDeployments(ctx, ecs.ListServiceDeploymentsInput{Status: unfinished}, func(d pastDeployment) (more bool) {
			if d.revision == revision {
				arn = d.arn
			}
			return false
		})
		if arn == "" {
			return cmp.Or(err, errUnlisted)
		}
	}
	_, err := s.Client.API.StopServiceDeployment(ctx, &ecs.StopServiceDeploymentInput{ServiceDeploymentArn: &arn, StopType: types.StopServiceDeploymentStopTypeRollback})
	if err == nil {
		s.abandoned = aws.ToString(Primary(s.Before).Id)
	}
	return err
}

func (s *Service) requireRevision(ctx context.Context, from string) error {
	now, err := s.Read(ctx, s.at)
	if err != nil {
		return err
	}
	if now == nil || now.Version != from {
		return fmt.Errorf("%s %w", s.at.Name, platform.ErrMoved)
	}
	return nil
}

// Write makes a change that the provider cannot. The caller sets what changes.
func (s *Service) Write(ctx context.Context, change ecs.UpdateServiceInput) error {
	if err := s.update(ctx, change); err != nil {
		return err
	}
	s.writesBeforeProvider++
	_, err := s.Current(ctx)
	return err
}

// Recover follows a watch that failed, and adds to the report what runs afterwards. A service that was
// parked before the write is parked again.
func (s *Service) Recover(ctx context.Context, report *rollout.Report, choice platform.OnFailure) {
	outcome, err := s.recover(ctx, report, choice)
	if overwritten, ok := errors.AsType[*platform.Overwritten](err); ok {
		outcome = overwritten.Error()
	} else if err != nil {
		outcome = "converge.onFailure could not be applied: " + err.Error()
	}
	report.Details = append(report.Details, outcome)
}

func (s *Service) recover(ctx context.Context, report *rollout.Report, choice platform.OnFailure) (string, error) {
	failed, good := s.Revision, cmp.Or(s.knownGood, GoodRevision(s.Before))
	_, wasParked := ParkedCount(tagsOf(s.Before))
	wasParked = wasParked && s.Before.DesiredCount == 0
	now, err := s.Read(ctx, s.at)
	switch {
	case err != nil || now == nil:
		return "the service no longer exists", err
	case report.Outcome == rollout.RolledBack, now.Version == good && s.judge.started() && hasDeployment(s.judge.Before, aws.ToString(Primary(s.Before).Id)),
		now.Version != failed && now.Version == good:
		return s.glanceAtRollback(ctx, report), nil
	case now.Version != failed:
		return "someone has since deployed " + RevisionName(now.Version) + ", which is left as it is", nil
	case report.Cause.Kind == rollout.Slow && Primary(s.Before).RunningCount >= s.Before.DesiredCount:
		return "every new task is running and ECS has yet to let go of the old ones, so the service is left as it is", nil
	case choice == platform.Leave || !s.judge.started() && !s.isOwn && !wasParked:
		return "the service is left as it is", nil
	case choice == platform.ScaleToZero || wasParked:
		if _, err := s.Park(ctx, report.Cause.Summary); err != nil {
			return "", err
		}
		report.Running = ""
		return "the service is parked at 0 tasks; the next successful up restores its count", nil
	case good == "" || good == failed && !rolling(s.Before):
		return "there is no earlier good revision to go back to; the service is left as it is", nil
	}
	if err := s.goBack(ctx, failed, good, !s.isOwn || GoodRevision(s.Before) == good); err != nil {
		return "", err
	}
	if err := s.Verify(ctx); err != nil && !errors.Is(err, platform.ErrUnverified) {
		return "", err
	}
	return s.glanceAtRollback(ctx, report), nil
}

// hasRun reports a revision that Truce deployed, or that the service had before that.
func (s *Service) hasRun(revision string) bool {
	before := cmp.Or(s.judge.Before, &types.Service{})
	return revision == s.Revision || slices.ContainsFunc(before.Deployments, func(d types.Deployment) bool { return aws.ToString(d.TaskDefinition) == revision })
}

func (s *Service) glanceAtRollback(ctx context.Context, report *rollout.Report) string {
	ctx, cancel := context.WithTimeout(ctx, rollbackGlance)
	defer cancel()
	outcome := "ECS is rolling back"
	for pause := time.Duration(0); rollout.Sleep(ctx, pause); pause = pollInterval / 2 {
		service, err := s.Current(ctx)
		if err != nil || service == nil {
			break
		}
		primary := Primary(service)
		target := RevisionName(aws.ToString(primary.TaskDefinition))
		report.Running = serving(service)
		switch {
		case aws.ToString(primary.Id) == s.abandoned:
			continue
		case !s.hasRun(aws.ToString(primary.TaskDefinition)):
			return "someone has since deployed " + target + ", which is left as it is"
		case Settled(service):
			return "ECS is back on " + target
		case primary.RolloutState == types.DeploymentRolloutStateFailed:
			report.Outcome = rollout.RollbackPaused
			return "the rollback to " + target + " failed too"
		}
		outcome = "ECS is rolling back to " + target + " and has not finished; follow it with: truce status"
	}
	return outcome
}
