package automation

import (
	"context"
	"slices"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/liveecs"
	"github.com/truce-iac/truce/internal/liveswarm"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/stacks"
)

// Target names running services in one of four ways. Only the first needs a project.
type Target struct {
	Stack, Key       string
	Cluster, Service string
	SwarmService     string
	// CloudFormation stands for the ECS services of that stack, nested stacks included.
	CloudFormation string
}

// live is a session's way to the platforms, with no provider started.
type live struct {
	*session
	ecs   func() (*liveecs.Client, error)
	swarm func() (*liveswarm.Client, error)
}

func (s *session) live(ctx context.Context) *live {
	return &live{
		session: s,
		ecs:     sync.OnceValues(func() (*liveecs.Client, error) { return liveecs.New(ctx, s.config.Settings("aws")) }),
		swarm:   sync.OnceValues(func() (*liveswarm.Client, error) { return liveswarm.New(s.config.Settings("docker")) }),
	}
}

// services lists a stack's services from its file or, for another kind of program, from its state.
// sealed are the prefixes of the config keys that the command needs decrypted.
func (l *live) services(ctx context.Context, sealed ...string) ([]stacks.Service, error) {
	if err := l.loadConfig(); err != nil {
		return nil, err
	}
	if err := l.unseal(ctx, sealed...); err != nil {
		return nil, err
	}
	if err := l.loadStackFile(); err != nil {
		return nil, err
	}
	if l.file != nil {
		return l.file.Services(), nil
	}
	if err := l.connect(ctx); err != nil {
		return nil, err
	}
	state, err := l.stack.State(ctx)
	var services []stacks.Service
	for _, r := range state.Resources {
		if platform := map[string]string{props.ECSService: "ecs", props.SwarmService: "swarm"}[string(r.Type)]; platform != "" && !r.Delete {
			outputs := props.FromEvent(r.Outputs)
			name, _ := props.At(outputs, resource.PropertyPath{"name"}).V.(string)
			cluster, _ := props.At(outputs, resource.PropertyPath{"cluster"}).V.(string)
			services = append(services, stacks.Service{Platform: platform, Key: r.URN.Name(), Name: name, Cluster: cluster})
		}
	}
	return services, err
}

func (l *live) resolve(ctx context.Context, t Target) ([]stacks.Service, error) {
	switch ways := len(slices.DeleteFunc([]string{t.Key, t.Service, t.SwarmService, t.CloudFormation}, func(s string) bool { return s == "" })); {
	case ways != 1, t.Service != "" && t.Cluster == "":
		return nil, problem.Errorf("name one target: KEY, --cluster C --service S, --swarm-service S or --cloudformation STACK")
	case t.Service != "":
		return []stacks.Service{{Platform: "ecs", Key: t.Service, Name: t.Service, Cluster: t.Cluster}}, nil
	case t.SwarmService != "":
		return []stacks.Service{{Platform: "swarm", Key: t.SwarmService, Name: t.SwarmService}}, nil
	case t.CloudFormation != "":
		client, err := l.ecs()
		if err != nil {
			return nil, err
		}
		refs, err := client.InCloudFormation(ctx, t.CloudFormation, t.Cluster)
		return props.Each[[]stacks.Service](refs, func(ref liveecs.Ref) stacks.Service {
			return stacks.Service{Platform: "ecs", Key: ref.Name, Name: ref.Name, Cluster: ref.Cluster}
		}), err
	}
	// A log line may quote any of the stack's secrets.
	all, err := l.services(ctx, "")
	if err != nil {
		return nil, err
	}
	named := slices.DeleteFunc(slices.Clone(all), func(s stacks.Service) bool { return t.Key != s.Key && t.Key != s.Platform+"."+s.Key })
	switch len(named) {
	case 0:
		return nil, problem.Errorf("stack %s has no service %q; %s", l.name, t.Key, problem.Hint(t.Key, props.Each[[]string](all, func(s stacks.Service) string { return s.Key })))
	case 1:
		return named, nil
	}
	return nil, problem.Errorf("%q is on both platforms; write ecs.%[1]s or swarm.%[1]s", t.Key)
}

// place is a service's path in the stack file, if it has one.
func (l *live) place(service stacks.Service) string {
	if l.file == nil {
		return ""
	}
	return service.Platform + "." + service.Key
}

func refOf(service stacks.Service) liveecs.Ref {
	return liveecs.Ref{Cluster: service.Cluster, Name: service.Name}
}
