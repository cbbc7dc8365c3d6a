package ecs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/fargate"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/mark"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/problem"
)

// versionTag holds a job's version on its revisions, which ECS gives back in another spelling.
const versionTag = TagPrefix + "job-version"

// A job has two families of its own. Their tasks can be listed, and the service's family keeps its latest revision.
func runFamily(job platform.Job) string { return job.Name + "-job" }

// StandingFamily is the family whose latest revision a job's schedule runs. A job that stands alone is declared there.
func StandingFamily(name string) string { return name + "-job-current" }

// JobSource is a revision, and where its tasks run. It is stored in users' state.
type JobSource struct {
	Client          *Client                              `json:"-"`
	Revision        string                               `json:"revision"`
	Cluster         string                               `json:"cluster"`
	LaunchType      types.LaunchType                     `json:"launchType,omitempty"`
	Strategy        []types.CapacityProviderStrategyItem `json:"strategy,omitempty"`
	PlatformVersion string                               `json:"platformVersion,omitempty"`
	Network         *types.NetworkConfiguration          `json:"network,omitempty"`
	Constraints     []types.PlacementConstraint          `json:"constraints,omitempty"`
}

// StoredSource implements platform.JobHost.
func (c *Client) StoredSource(text string) (platform.JobSource, error) {
	source := &JobSource{Client: c}
	return source, json.Unmarshal([]byte(text), source)
}

// JobSource implements platform.Operator.
func (s *Service) JobSource(connect.Account) (platform.JobSource, error) {
	service := s.Before
	if service.TaskDefinition == nil {
		return nil, problem.Errorf("%s uses an external deployment controller, which Truce does not drive", s.at.Name)
	}
	return &JobSource{
		Client: s.Client, Revision: servingRevision(service), Cluster: s.at.Cluster, LaunchType: service.LaunchType, Strategy: service.CapacityProviderStrategy,
		PlatformVersion: aws.ToString(service.PlatformVersion), Network: service.NetworkConfiguration, Constraints: service.PlacementConstraints,
	}, nil
}

// servingRevision passes over a rollout that has failed, or has yet to prove itself.
func servingRevision(service *types.Service) string {
	if Settled(service) {
		return aws.ToString(service.TaskDefinition)
	}
	return cmp.Or(GoodRevision(service), aws.ToString(service.TaskDefinition))
}

// jobTask is a job's revision, before it is registered.
type jobTask struct {
	*JobSource
	job        platform.Job
	definition Definition
	version    string
}

// Prepare implements platform.JobSource.
func (s *JobSource) Prepare(ctx context.Context, job platform.Job, shipment platform.Shipment) (platform.JobTask, error) {
	return s.prepare(ctx, job, shipment)
}

func (s *JobSource) prepare(ctx context.Context, job platform.Job, shipment platform.Shipment) (*jobTask, error) {
	source, err := s.Client.Definition(ctx, s.Revision)
	if err != nil {
		return nil, err
	}
	d := types.TaskDefinition{}
	copyFields(&d, registration(source))
	d.Family = nil
	if d.ContainerDefinitions, err = editedContainers(source, shipment.Edit); err != nil {
		return nil, err
	}
	if err := keepToJob(&d, job); err != nil {
		return nil, err
	}
	main := &d.ContainerDefinitions[0]
	main.Secrets = list.Filter(main.Secrets, func(secret types.Secret) bool {
		_, overridden := job.Env[aws.ToString(secret.Name)]
		return !overridden
	})
	edit := platform.Edit{Images: map[string]string{*main.Name: shipment.ImageFor(job, aws.ToString(main.Image))}, Env: map[string]map[string]string{*main.Name: job.Env}}
	if err := errors.Join(applyEdit(main, edit), resize(&d, job)); err != nil {
		return nil, err
	}
	if len(job.Command) > 0 {
		main.Command = job.Command
	}
	for i := range d.ContainerDefinitions {
		// ECS keeps variables in no particular order.
		variables := &d.ContainerDefinitions[i].Environment
		*variables = slices.SortedFunc(slices.Values(*variables), func(a, b types.KeyValuePair) int { return cmp.Compare(aws.ToString(a.Name), aws.ToString(b.Name)) })
	}
	tags := list.Filter(source.Tags, func(tag types.Tag) bool { return *tag.Key != versionTag && *tag.Key != mark.Tag })
	return &jobTask{JobSource: s, job: job, definition: Definition{d, tags}, version: platform.VersionOf(d)}, nil
}

// keepToJob puts the job's container first, and makes it the only essential one: a sidecar that dies would otherwise
// have ECS signal it, and it might then exit with 0. It drops what only a service can have.
func keepToJob(d *types.TaskDefinition, job platform.Job) error {
	at := slices.IndexFunc(d.ContainerDefinitions, func(c types.ContainerDefinition) bool {
		return aws.ToString(c.Name) == job.Container || job.Container == "" && mayBeMain(c)
	})
	if at < 0 {
		names := list.Map[[]string](d.ContainerDefinitions, func(c types.ContainerDefinition) string { return aws.ToString(c.Name) })
		return problem.Errorf("the task has no container %q for job %s; %s", job.Container, job.Key, problem.Hint(job.Container, names))
	}
	main, others := d.ContainerDefinitions[at], slices.Concat(d.ContainerDefinitions[:at], d.ContainerDefinitions[at+1:])
	main.HealthCheck, main.RestartPolicy = nil, nil
	// A container that waits for the job's is there to serve it, as a proxy is.
	for gone := []string{*main.Name}; len(gone) > 0; gone = gone[1:] {
		others = slices.DeleteFunc(others, func(c types.ContainerDefinition) bool {
			waits := slices.ContainsFunc(c.DependsOn, func(on types.ContainerDependency) bool { return aws.ToString(on.ContainerName) == gone[0] })
			if waits {
				gone = append(gone, *c.Name)
			}
			return waits
		})
	}
	d.ContainerDefinitions = append([]types.ContainerDefinition{main}, others...)
	d.Volumes = list.Filter(d.Volumes, func(v types.Volume) bool { return !aws.ToBool(v.ConfiguredAtLaunch) })
	for i := range d.ContainerDefinitions {
		c := &d.ContainerDefinitions[i]
		// The service's tasks may hold the host's ports.
		c.Essential, c.PortMappings = new(i == 0), nil
		c.MountPoints = list.Filter(c.MountPoints, func(m types.MountPoint) bool {
			return slices.ContainsFunc(d.Volumes, func(v types.Volume) bool { return aws.ToString(v.Name) == aws.ToString(m.SourceVolume) })
		})
	}
	return nil
}

// resize gives the job's container all of a size that the job declares. On Fargate the other half follows from it.
func resize(d *types.TaskDefinition, job platform.Job) error {
	cpu, memory, main := job.CPU, job.Memory, &d.ContainerDefinitions[0]
	if cpu > 0 {
		main.Cpu = 0
	}
	if memory > 0 {
		main.Memory, main.MemoryReservation = nil, nil
	}
	if cpu+memory > 0 && slices.Contains(d.RequiresCompatibilities, types.CompatibilityFargate) {
		hadCPU, _ := strconv.Atoi(aws.ToString(d.Cpu))
		hadMemory, _ := strconv.Atoi(aws.ToString(d.Memory))
		size, exists := fargate.Nearest(fargate.Size{CPU: cpu, Memory: memory}, fargate.Size{CPU: hadCPU, Memory: hadMemory})
		if !exists {
			return problem.Errorf("Fargate has no size with the cpu and memory of job %s; correct them", job.Key)
		}
		cpu, memory = size.CPU, size.Memory
	}
	if cpu > 0 {
		d.Cpu = new(strconv.Itoa(cpu))
	}
	if memory > 0 {
		d.Memory = new(strconv.Itoa(memory))
	}
	return nil
}

func (t *jobTask) Version() string { return t.version }

func (t *jobTask) Image() string { return aws.ToString(t.definition.ContainerDefinitions[0].Image) }

// latestIn returns nil for a family with no revision.
func (t *jobTask) latestIn(ctx context.Context, family string) (*Definition, error) {
	latest, err := t.Client.Definition(ctx, family)
	if errors.Is(err, ErrNoDefinition) {
		return nil, nil
	}
	return latest, err
}

func (t *jobTask) is(d *Definition) bool {
	return d != nil && tagsOf(&types.Service{Tags: d.Tags})[versionTag] == t.version
}

// registerIn makes the task a family's latest revision, unless it is that already.
func (t *jobTask) registerIn(ctx context.Context, family string) (arn string, wrote bool, err error) {
	latest, err := t.latestIn(ctx, family)
	if err != nil {
		return "", false, err
	}
	if maker := MarkOf(optional.Or(latest, Definition{}).Tags); maker != "" && t.job.Mark != "" && maker != t.job.Mark {
		return "", false, problem.Errorf("the task family %s belongs to stack %s; give job %s another name, or if that stack is gone, deregister the family's revisions", family, maker, t.job.Key)
	}
	if t.is(latest) {
		return aws.ToString(latest.TaskDefinitionArn), false, nil
	}
	d := t.definition
	d.Family, d.Tags = &family, append(slices.Clone(d.Tags), types.Tag{Key: new(versionTag), Value: &t.version})
	if t.job.Mark != "" {
		d.Tags = append(d.Tags, types.Tag{Key: new(mark.Tag), Value: &t.job.Mark})
	}
	arn, err = t.Client.register(ctx, registration(&d))
	return arn, true, err
}
