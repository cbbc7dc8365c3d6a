package e2e

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// adopt takes something over without asking, and requires that no file or output holds the planted password.
func (p *project) adopt(args ...string) outcome {
	p.t.Helper()
	o := p.must("truce", append([]string{"adopt", "--yes"}, args...)...)
	texts := map[string]string{
		"output": o.String(), "stack file": p.read("stacks/dev.yaml"), "config": p.read("Pulumi.dev.yaml"), "state": p.must("pulumi", "stack", "export", "-s", "dev").stdout,
	}
	for name, text := range texts {
		assert.False(p.t, strings.Contains(text, "planted-password"), "%s holds the password", name)
	}
	return o
}

func TestAdoptSwarmServicesAndStacks(t *testing.T) { onBothProviders(t, adoptSwarmServicesAndStacks) }

func adoptSwarmServicesAndStacks(t *testing.T, p *project) {
	const comments = "# Ours, with care.\nswarm:   # on the small cluster\n"
	p.stack(comments + "\n# The end.\n")
	p.docker("network", "create", "--driver", "overlay", "NAME-net")
	p.docker("service", "create", "--quiet", "--no-resolve-image", "--name", "NAME-solo", "--replicas", "2", "--network", "name=NAME-net,alias=solo", "--update-monitor", "1s",
		"--env", "LOG=info", "--env", "ZIP=01234", "--env", "DB_PASSWORD=planted-password", "--limit-memory", "64M", "--publish", "target=8080,mode=host", "--label", "team=shop", "truce-demo:1")
	p.write("stack.yml", `
version: "3.8"
services:
  web: {image: "truce-demo:1", environment: [A=1, B=2, C=3], volumes: ["data:/data"], secrets: [key], deploy: {replicas: 2, update_config: {order: start-first}}}
  agent: {image: "truce-demo:2", deploy: {mode: global}}
volumes: {data: {}}
secrets: {key: {file: stack.yml}}
`)
	p.docker("stack", "deploy", "--resolve-image", "never", "-c", "stack.yml", "NAME")
	tasks := func() [][]string {
		return [][]string{p.taskIDs("NAME-solo"), p.taskIDs("NAME_web"), p.taskIDs("NAME_agent")}
	}
	eventually(t, func() bool { return len(strings.Fields(p.docker("ps", "-q", "--filter", "name=NAME"))) == 5 }, "the services did not start")
	before, version := tasks(), p.inspect("NAME-solo").Version

	p.mentions(p.adopt("--swarm-service", "NAME-solo", "--key", "solo"), "solo: import swarm service", "solo_DB_PASSWORD")
	p.mentions(p.adopt("--swarm-stack", "NAME"), "2 imported")
	p.settled()
	assert.Equal(t, before, tasks())
	assert.Equal(t, version, p.inspect("NAME-solo").Version)
	file := p.read("stacks/dev.yaml")
	assert.True(t, strings.HasPrefix(file, comments) && strings.HasSuffix(file, "\n# The end.\n"), file)
	assert.Contains(t, file, "DB_PASSWORD: {config: solo_DB_PASSWORD}")

	p.docker("service", "create", "--detach", "--no-resolve-image", "--name", "NAME-odd", "--init", "truce-demo:1")
	if p.hasOwnProvider() {
		p.adopt("--swarm-service", "NAME-odd")
		assert.Contains(t, p.read("stacks/dev.yaml"), "init: true")
	} else {
		p.mentions(p.expect(4, "truce", "adopt", "--yes", "--swarm-service", "NAME-odd"), "has init")
		assert.Equal(t, file, p.read("stacks/dev.yaml"))
	}

	id := p.inspect("NAME-solo").ID
	p.edit("LOG: info", "LOG: debug")
	p.up()
	assert.Equal(t, id, p.inspect("NAME-solo").ID)
	assert.ElementsMatch(t, []string{"LOG=debug", "ZIP=01234", "DB_PASSWORD=planted-password"}, p.container("NAME-solo").Env)
}

func TestAdoptLeavesAReleaseThatLandsWhileItAsks(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack("")
	p.docker("service", "create", "--detach", "--no-resolve-image", "--name", "NAME", "--replicas", "0", firstImage)
	o := p.answerAfter([]string{"adopt", "--swarm-service", p.name}, func() { p.changeOutside("NAME", "--detach", "--image", secondImage) }, "y")
	assert.Equal(t, secondImage, p.container("NAME").Image)
	assert.Equal(t, 4, o.code, o)
	assert.Empty(t, p.read("stacks/dev.yaml"))
}

func TestAdoptAnECSService(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	task := p.plainTask("NAME-family", "truce-demo:1")
	task.ContainerDefinitions[0].PortMappings = []types.PortMapping{{ContainerPort: aws.Int32(8080)}}
	task.ContainerDefinitions[0].Environment = []types.KeyValuePair{
		{Name: aws.String("LOG"), Value: aws.String("info")}, {Name: aws.String("DATABASE_URL"), Value: aws.String("postgres://shop:planted-password@db/shop")},
	}
	first := p.register(task)
	p.createOutside(realCluster, "NAME-web", first, 2)
	p.awaitSteady("NAME-web")
	tasks := p.ecsTasks("NAME-web")

	p.stack("ecs:\n  web: {name: NAME-web, cluster: e2e, launchType: EC2, taskDefinition: NAME-family}\n")
	p.mentions(p.expect(3, "truce", "up", "--yes"), "stacks/dev.yaml:2: ecs.web: service NAME-web is already running", "truce adopt")
	p.stack("")
	p.adopt("--cluster", realCluster, "--service", "NAME-web", "--key", "web")
	p.settled()
	assert.Equal(t, tasks, p.ecsTasks("NAME-web"))
	assert.Equal(t, 1, p.latestRevision("NAME-family"))

	p.edit("LOG: info", "LOG: debug")
	p.up()
	assert.Equal(t, "postgres://shop:planted-password@db/shop", variablesOf(containerOf(p.running("NAME-web"), "app"))["DATABASE_URL"])
	assert.Equal(t, types.TaskDefinitionStatusActive, p.definition(first).Status, "the imported revision must stay available")

	_, err := p.ecs().CreateService(t.Context(), &ecs.CreateServiceInput{
		Cluster: aws.String(hollowCluster), ServiceName: aws.String(p.name + "-logged"), TaskDefinition: &first, DesiredCount: aws.Int32(1), LaunchType: types.LaunchTypeEc2,
		// pulumi-aws v6 cannot declare access logs.
		ServiceConnectConfiguration: &types.ServiceConnectConfiguration{
			Enabled: true, Namespace: aws.String("shop.local"), AccessLogConfiguration: &types.ServiceConnectAccessLogConfiguration{Format: types.ServiceConnectAccessLoggingFormatJson},
		},
	})
	require.NoError(t, err)
	file := p.read("stacks/dev.yaml")
	p.mentions(p.expect(4, "truce", "adopt", "--yes", "--cluster", hollowCluster, "--service", "NAME-logged"), "has ServiceConnect.AccessLogConfiguration, which a stack file cannot say")
	assert.Equal(t, file, p.read("stacks/dev.yaml"))
}

func TestAdoptKeepsTheComposeFileAsTheSource(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("token", "first-token")
	p.write("c.yml", `
version: "3.8"
services:
  web: {image: "truce-demo:1", init: true, environment: [B=1, A=2], secrets: [token], configs: [page], networks: [back], deploy: {update_config: {monitor: 1s}}}
networks: {back: {attachable: true}}
secrets: {token: {file: token}}
configs: {page: {file: c.yml}}
`)
	p.docker("stack", "deploy", "--detach=false", "--resolve-image", "never", "-c", "c.yml", "NAME")
	const file = "compose: {shop: {file: c.yml, name: NAME}}\n"
	p.stack(file)
	version := p.inspect("NAME_web").Version

	p.write("token", "another-token")
	p.mentions(p.expect(4, "truce", "adopt", "--yes", "--swarm-stack", "NAME"), "NAME_token.v2: is not running as it is declared")
	p.write("token", "first-token")
	p.mentions(p.must("truce", "adopt", "--yes", "--swarm-stack", "NAME"), "4 imported")
	p.mentions(p.must("truce", "drift"), "no drift")
	assert.Equal(t, version, p.inspect("NAME_web").Version)
	assert.Equal(t, p.expand(file), p.read("stacks/dev.yaml"))

	p.write("token", "another-token")
	p.up()
	assert.Equal(t, "another-token", p.inside("NAME_web", "cat", "/run/secrets/token"))
	assert.Equal(t, p.expand("NAME_token.v2"), p.docker("secret", "ls", "--format", "{{.Name}}", "--filter", "name=NAME"))
}
