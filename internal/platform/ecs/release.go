package ecs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go"

	"github.com/truce-iac/truce/internal/image"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/rollout"
)

var _ platform.Operator = (*Service)(nil)

// runningDefinition returns the revision that the last reading shows.
func (s *Service) runningDefinition(ctx context.Context) (*Definition, error) {
	if s.Before.TaskDefinition == nil {
		return nil, problem.Errorf("%s uses an external deployment controller, which Truce does not drive", s.at.Name)
	}
	return s.definition(ctx, *s.Before.TaskDefinition)
}

// definition reads each revision once, since none of what is used here can change.
func (s *Service) definition(ctx context.Context, arn string) (_ *Definition, err error) {
	if s.definitions == nil {
		s.definitions = map[string]*Definition{}
	}
	if s.definitions[arn] == nil {
		s.definitions[arn], err = s.Client.Definition(ctx, arn)
	}
	return s.definitions[arn], err
}

// Containers implements platform.Operator.
func (s *Service) Containers(ctx context.Context) ([]platform.Container, error) {
	definition, err := s.runningDefinition(ctx)
	if err != nil {
		return nil, err
	}
	return containersOf(definition), nil
}

func containersOf(definition *Definition) []platform.Container {
	return list.Map[[]platform.Container](definition.ContainerDefinitions, func(c types.ContainerDefinition) platform.Container {
		container := platform.Container{Name: aws.ToString(c.Name), Image: aws.ToString(c.Image), Env: map[string]string{}}
		for _, variable := range c.Environment {
			container.Env[aws.ToString(variable.Name)] = aws.ToString(variable.Value)
		}
		return container
	})
}

// Pinned implements platform.Operator. Only the tasks know which build a tag stood for.
func (s *Service) Pinned(ctx context.Context) (map[string]string, error) {
	containers, err := s.Containers(ctx)
	if err != nil {
		return nil, err
	}
	tasks, err := s.runningTasks(ctx)
	if err != nil {
		return nil, err
	}
	images := map[string]string{}
	for _, c := range containers {
		digests := map[string]bool{}
		for _, task := range list.Filter(tasks, func(t types.Task) bool { return aws.ToString(t.TaskDefinitionArn) == *s.Before.TaskDefinition }) {
			if digest := aws.ToString(containerNamed(task, c.Name).ImageDigest); digest != "" {
				digests[digest] = true
			}
		}
		switch builds := slices.Collect(maps.Keys(digests)); {
		case len(builds) == 0 || image.Digest(c.Image) != "":
			images[c.Name] = c.Image
		case len(builds) == 1:
			images[c.Name] = c.Image + "@" + builds[0]
		default:
			return nil, fmt.Errorf("the tasks of %s run %d different builds of %s; restart it, so that they run one", s.at.Name, len(builds), c.Image)
		}
	}
	return images, nil
}

// Release implements platform.Operator. It registers a copy of the running revision, and unparks a parked service.
func (s *Service) Release(ctx context.Context, edit platform.Edit) (wrote bool, err error) {
	running, err := s.runningDefinition(ctx)
	if err != nil {
		return false, err
	}
	if controller := s.Before.DeploymentController; controller != nil && controller.Type != types.DeploymentControllerTypeEcs {
		return false, problem.Errorf("%s uses the deployment controller %s, which Truce does not drive", s.at.Name, controller.Type)
	}
	containers, err := editedContainers(running, edit)
	if err != nil {
		return false, err
	}
	from := aws.ToString(running.TaskDefinitionArn)
	s.Revision, s.abandoned = from, ""
	if !reflect.DeepEqual(containers, running.ContainerDefinitions) {
		next := registration(running)
		next.ContainerDefinitions = containers
		if s.Revision, err = s.Client.register(ctx, next); err != nil {
			return false, err
		}
	}
	if err := s.requireRevision(ctx, from); err != nil {
		return false, err
	}
	var change ecs.UpdateServiceInput
	if s.Revision != from {
		change.TaskDefinition = &s.Revision
	}
	if count, parked := ParkedCount(tagsOf(s.Before)); parked && s.Before.DesiredCount == 0 {
		change.DesiredCount = new(int32(count))
	}
	// ECS launches nothing more of a failed deployment.
	change.ForceNewDeployment = s.Revision == from && (Primary(s.Before).RolloutState == types.DeploymentRolloutStateFailed || change.DesiredCount != nil)
	if change.TaskDefinition == nil && !change.ForceNewDeployment {
		return false, nil
	}
	return true, s.deploy(ctx, change)
}

// Changes implements platform.Operator.
func (s *Service) Changes(ctx context.Context, edit platform.Edit) (bool, error) {
	running, err := s.runningDefinition(ctx)
	if err != nil {
		return false, err
	}
	containers, err := editedContainers(running, edit)
	return !reflect.DeepEqual(containers, running.ContainerDefinitions), err
}

func editedContainers(d *Definition, edit platform.Edit) ([]types.ContainerDefinition, error) {
	containers := slices.Clone(d.ContainerDefinitions)
	for i := range containers {
		if err := applyEdit(&containers[i], edit); err != nil {
			return nil, err
		}
	}
	return containers, nil
}

func applyEdit(c *types.ContainerDefinition, edit platform.Edit) error {
	name := aws.ToString(c.Name)
	if wanted := edit.Images[name]; wanted != "" && !image.Satisfies(aws.ToString(c.Image), wanted) {
		// ECS documents a tag or a digest, and not both.
		if digest := image.Digest(wanted); digest != "" {
			wanted = image.Repository(wanted) + "@" + digest
		}
		c.Image = &wanted
	}
	for _, variable := range slices.Sorted(maps.Keys(edit.Env[name])) {
		if slices.ContainsFunc(c.Secrets, func(secret types.Secret) bool { return aws.ToString(secret.Name) == variable }) {
			return problem.Errorf("--env %s: container %s takes that from a secret; change the secret, then restart the service", variable, name)
		}
		pair := types.KeyValuePair{Name: &variable, Value: new(edit.Env[name][variable])}
		c.Environment = slices.Clone(c.Environment)
		if at := slices.IndexFunc(c.Environment, func(p types.KeyValuePair) bool { return aws.ToString(p.Name) == variable }); at >= 0 {
			c.Environment[at] = pair
		} else {
			c.Environment = append(c.Environment, pair)
		}
	}
	return nil
}

// registration is what would register a copy of a revision.
func registration(d *Definition) *ecs.RegisterTaskDefinitionInput {
	input := &ecs.RegisterTaskDefinitionInput{}
	copyFields(input, &d.TaskDefinition)
	// ECS refuses an empty list of tags, and its own.
	input.Tags = append([]types.Tag(nil), list.Filter(d.Tags, func(tag types.Tag) bool { return !strings.HasPrefix(aws.ToString(tag.Key), "aws:") })...)
	return input
}

// copyFields goes by name, so that a field which a later SDK adds is not lost.
func copyFields[To, From any](to *To, from *From) {
	for field, value := range reflect.ValueOf(to).Elem().Fields() {
		if source := reflect.ValueOf(from).Elem().FieldByName(field.Name); field.IsExported() && source.IsValid() {
			value.Set(source)
		}
	}
}

// register returns the new revision's ARN.
func (c *Client) register(ctx context.Context, input *ecs.RegisterTaskDefinitionInput) (string, error) {
	out, err := c.API.RegisterTaskDefinition(ctx, input)
	if err != nil {
		return "", fmt.Errorf("registering a revision of %s: %w", aws.ToString(input.Family), err)
	}
	return aws.ToString(out.TaskDefinition.TaskDefinitionArn), nil
}

// deploy starts a deployment of Revision. If the answer is lost, it looks whether the write was made.
func (s *Service) deploy(ctx context.Context, change ecs.UpdateServiceInput) error {
	err := s.update(ctx, change)
	if err == nil || isRefusal(err) || ctx.Err() != nil {
		return err
	}
	s.ExpectWrite(s.Revision)
	now, readErr := s.Current(ctx)
	if readErr == nil && now != nil && slices.ContainsFunc(now.Deployments, func(d types.Deployment) bool {
		return aws.ToString(d.TaskDefinition) == s.Revision && !hasDeployment(s.Before, aws.ToString(d.Id))
	}) {
		return nil
	}
	return err
}

// Restart implements platform.Operator. It names no revision, and so can undo no release.
func (s *Service) Restart(ctx context.Context) error {
	s.Revision = aws.ToString(s.Before.TaskDefinition)
	if good := GoodRevision(s.Before); Primary(s.Before).RolloutState == types.DeploymentRolloutStateFailed && good != "" && good != s.Revision {
		return platform.ErrWouldSpread
	}
	return s.deploy(ctx, ecs.UpdateServiceInput{ForceNewDeployment: true})
}

// Scale implements platform.Operator.
func (s *Service) Scale(ctx context.Context, count int) error {
	if s.Before.SchedulingStrategy == types.SchedulingStrategyDaemon {
		return problem.Errorf("%s is a daemon service, which has no count to set", s.at.Name)
	}
	s.Revision = aws.ToString(s.Before.TaskDefinition)
	return s.update(ctx, ecs.UpdateServiceInput{DesiredCount: new(int32(count))})
}

// Autoscaler implements platform.Operator.
func (s *Service) Autoscaler(ctx context.Context) (*platform.Bounds, error) {
	target, err := s.Client.ScalingTarget(ctx, s.at)
	if err != nil || activeScaling(target) == noScaling {
		return nil, err
	}
	return &platform.Bounds{Min: int(aws.ToInt32(target.MinCapacity)), Max: int(aws.ToInt32(target.MaxCapacity))}, nil
}

// Conclude implements platform.Operator.
func (s *Service) Conclude(ctx context.Context, report *rollout.Report, choice platform.OnFailure) error {
	if report.Failed() {
		// After one rollout on top of another, no deployment shows any more which revision was good.
		s.isOwn, s.knownGood = true, GoodRevision(s.Before)
		if s.knownGood == "" {
			s.knownGood, _ = s.lastHealthy(ctx, s.Revision)
		}
		s.Recover(ctx, report, choice)
		return nil
	}
	if _, parked := ParkedCount(tagsOf(s.Before)); !parked {
		return nil
	}
	now, err := s.Current(ctx)
	if err != nil || now == nil || now.DesiredCount == 0 {
		return err
	}
	return s.EndParking(ctx)
}

// isRefusal reports an answer which says that nothing was done.
func isRefusal(err error) bool {
	refusal, answered := errors.AsType[smithy.APIError](err)
	return answered && refusal.ErrorFault() != smithy.FaultServer
}
