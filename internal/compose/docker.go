package compose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/docker/cli/cli/compose/convert"
	dockerloader "github.com/docker/cli/cli/compose/loader"
	"github.com/docker/cli/cli/compose/types"
	"github.com/moby/moby/api/types/swarm"
	"github.com/moby/moby/client"
	"github.com/sirupsen/logrus"

	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/problem"
)

// logLevel guards the level of logrus, which is shared by the whole process.
var logLevel sync.Mutex

// callDocker runs code of Docker's loader. That logs warnings which Truce gives itself, with their lines, and it
// panics on a few shapes that its schema lets through.
func callDocker[T any](call func() (T, error)) (result T, err error) {
	logLevel.Lock()
	defer logLevel.Unlock()
	defer logrus.SetLevel(logrus.GetLevel())
	logrus.SetLevel(logrus.ErrorLevel)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("is incomplete, or has a shape that Docker cannot read (%T)", cause)
		}
	}()
	return call()
}

func (l *loader) load(files []types.ConfigFile, options ...func(*dockerloader.Options)) (*types.Config, error) {
	details := types.ConfigDetails{WorkingDir: l.Folder.Path(l.dir), ConfigFiles: files, Environment: l.environment}
	return callDocker(func() (*types.Config, error) { return dockerloader.Load(details, options...) })
}

// loadLiteral loads values whose variables are filled in and whose types have been checked.
func (l *loader) loadLiteral(root any) (*types.Config, error) {
	config, _ := root.(map[string]any)
	return l.load([]types.ConfigFile{{Config: config}}, func(o *dockerloader.Options) {
		o.SkipInterpolation = true
		o.SkipValidation = true
	})
}

// spec converts one service of a config.
func (l *loader) spec(config types.Config, service types.ServiceConfig) (swarm.ServiceSpec, error) {
	config.Services = types.Services{service}
	specs, err := convert.Services(context.Background(), l.namespace, &config, offline{})
	if err != nil {
		return swarm.ServiceSpec{}, err
	}
	spec := specs[service.Name]
	settleOrder(spec.TaskTemplate)
	return spec, nil
}

// settleOrder sorts the uses of one network, secret or config, which Docker lists in a random order.
// An update must declare exactly what its preview did.
func settleOrder(task swarm.TaskSpec) {
	slices.SortFunc(task.Networks, func(a, b swarm.NetworkAttachmentConfig) int {
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)))
	})
	container := task.ContainerSpec
	slices.SortFunc(container.Secrets, func(a, b *swarm.SecretReference) int {
		return cmp.Or(cmp.Compare(a.SecretName, b.SecretName), cmp.Compare(a.File.Name, b.File.Name))
	})
	// The config of a credential spec has no file.
	path := func(config *swarm.ConfigReference) string {
		return optional.Or(config.File, swarm.ConfigReferenceFileTarget{}).Name
	}
	slices.SortFunc(container.Configs, func(a, b *swarm.ConfigReference) int {
		return cmp.Or(cmp.Compare(a.ConfigName, b.ConfigName), cmp.Compare(path(a), path(b)))
	})
}

// build converts a config and checks the result. The error is Docker's, which knows no line.
func (l *loader) build(config *types.Config) (*Stack, problem.List, error) {
	b := &builder{loader: l, config: config, stack: &Stack{name: l.Name, Services: map[string]Service{}}}
	for _, service := range config.Services {
		if err := b.addService(service); err != nil {
			return nil, nil, err
		}
	}
	b.addNetworks()
	b.checkVolumes()
	err := b.addContents()
	return b.stack, b.found, err
}

// builder makes the stack of one reading.
type builder struct {
	*loader
	config *types.Config
	stack  *Stack
	found  problem.List
}

// reportf records a problem with what the keys lead to, and notef a warning.
func (b *builder) reportf(keys []string, format string, args ...any) {
	b.found = append(b.found, b.root.problemAt(keys, fmt.Sprintf(format, args...))...)
}

func (b *builder) notef(keys []string, format string, args ...any) {
	b.stack.Warnings = append(b.stack.Warnings, b.root.problemAt(keys, fmt.Sprintf(format, args...))...)
}

// offline answers the converter's look-ups of secrets and configs, whose real IDs are found when the stack is declared.
type offline struct{ client.APIClient }

func (offline) SecretList(_ context.Context, options client.SecretListOptions) (client.SecretListResult, error) {
	var result client.SecretListResult
	for name := range options.Filters["name"] {
		result.Items = append(result.Items, swarm.Secret{Spec: swarm.SecretSpec{Annotations: swarm.Annotations{Name: name}}})
	}
	return result, nil
}

func (offline) ConfigList(_ context.Context, options client.ConfigListOptions) (client.ConfigListResult, error) {
	var result client.ConfigListResult
	for name := range options.Filters["name"] {
		result.Items = append(result.Items, swarm.Config{Spec: swarm.ConfigSpec{Annotations: swarm.Annotations{Name: name}}})
	}
	return result, nil
}
