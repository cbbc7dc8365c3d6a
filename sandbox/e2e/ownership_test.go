package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/sandbox/control"
)

// hollowService is an ECS service with nothing around it and no containers behind it. More keys can follow.
func hollowService(key, rest string) string {
	return fmt.Sprintf("  %s: {name: NAME-%[1]s, cluster: hollow-e2e, launchType: EC2, %s}\n", key, rest)
}

const bareTask = "logs: false, executionRole: none, containers: [{name: app, image: 'shop:1', memory: 64, environment: {LOG: info}}]"

func (p *project) latestRevision(family string) int { return int(p.definition(family).Revision) }

func (p *project) runningRevision(service string) int { return int(p.running(service).Revision) }

func TestFourWaysToOwnATaskDefinition(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	first := p.register(p.plainTask("NAME-family", "shop:1"))
	p.stack("ecs:\n" +
		hollowService("managed", bareTask) +
		hollowService("follows", "taskDefinition: NAME-family") +
		hollowService("followsarn", "taskDefinition: '"+strings.TrimSuffix(first, ":1")+"'") +
		hollowService("pinned", "taskDefinition: 'NAME-family:1'") +
		hollowService("pinnedarn", "taskDefinition: '"+first+"'") +
		hollowService("revision", bareTask+", owners: {taskDefinition: pipeline}") +
		hollowService("image", bareTask+", owners: {image: pipeline, env: {VERSION: pipeline}}"))
	p.up()
	created := p.service("NAME-managed").CreatedAt

	p.release("NAME-revision", image("shop:2"))
	p.release("NAME-image", func(app *types.ContainerDefinition) {
		app.Image, app.Environment = aws.String("shop:2"), append(app.Environment, types.KeyValuePair{Name: aws.String("VERSION"), Value: aws.String("2")})
	})
	tasks := p.ecsTasks("NAME-image")
	p.mentions(p.settled(), "revision: taskDefinition NAME-revision:2 kept (pipeline)", "image: image shop:2 kept (pipeline; declared shop:1)")
	p.mentions(p.up(), "dev: no changes")
	assert.Equal(t, 2, p.latestRevision("NAME-image"), "a release alone must register nothing")
	assert.Equal(t, tasks, p.ecsTasks("NAME-image"), "a release alone must restart nothing")

	p.register(p.plainTask("NAME-family", "shop:2"))
	p.edit("LOG: info", "LOG: debug")
	p.mentions(p.up(), "follows: taskDefinition NAME-family:1 -> NAME-family:2", "revision: the declared app env LOG, app image will not ship")
	for service, want := range map[string]int{"managed": 2, "follows": 2, "followsarn": 2, "pinned": 1, "pinnedarn": 1, "revision": 2, "image": 3} {
		assert.Equal(t, want, p.runningRevision("NAME-"+service), service)
	}
	app := containerOf(p.running("NAME-image"), "app")
	assert.Equal(t, "shop:2", *app.Image)
	assert.Equal(t, map[string]string{"LOG": "debug", "VERSION": "2"}, variablesOf(app))
	for _, old := range []string{"NAME-managed:1", "NAME-revision:1", "NAME-image:1"} {
		assert.Equal(t, types.TaskDefinitionStatusActive, p.definition(old).Status, old)
	}
	p.settled()

	// Each service now changes to another way.
	p.stack("ecs:\n" +
		hollowService("managed", "taskDefinition: NAME-managed") +
		hollowService("follows", bareTask) +
		hollowService("followsarn", bareTask+", owners: {image: pipeline}") +
		hollowService("pinned", bareTask+", owners: {taskDefinition: pipeline}") +
		hollowService("pinnedarn", "taskDefinition: NAME-family") +
		hollowService("revision", bareTask+", owners: {image: pipeline}") +
		hollowService("image", bareTask))
	p.mentions(p.up(), "image: image shop:2 -> shop:1", "image: env VERSION removed")
	assert.Equal(t, created, p.service("NAME-managed").CreatedAt)
	for service, want := range map[string]string{"managed": "shop:1", "follows": "shop:1", "followsarn": "shop:2", "pinned": "shop:1", "revision": "shop:2", "image": "shop:1"} {
		assert.Equal(t, want, *containerOf(p.running("NAME-"+service), "app").Image, service)
	}
	p.settled()
}

func TestOwnedImagesAreMatchedByNameAndDriftIsCorrected(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	app, proxy := "{name: app, image: 'shop:1', memory: 64}", "{name: proxy, image: 'proxy:1', memory: 32}"
	p.stack("ecs:\n" + hollowService("web", "replicas: 2, containers: ["+app+", "+proxy+"], owners: {image: {app: pipeline}, replicas: autoscaler}"))
	p.up()
	p.release("NAME-web", image("shop:2"))
	p.scale("NAME-web", 0)
	p.mentions(p.must("truce", "drift"), "web: app image shop:2 kept", "web: replicas 0 kept", "no drift")

	definition := p.running("NAME-web")
	containerOf(definition, "proxy").Image = aws.String("proxy:9")
	p.updateOutside("NAME-web", ecs.UpdateServiceInput{TaskDefinition: aws.String(p.register(definition))})
	p.mentions(p.expect(2, "truce", "drift"), "~ web: proxy image proxy:9 -> proxy:1", "= web: app image shop:2 kept")
	require.Equal(t, 3, p.runningRevision("NAME-web"), "drift must change nothing")

	p.edit(app+", "+proxy, proxy+", "+strings.Replace(app, "64", "128", 1))
	p.up()
	now := p.running("NAME-web")
	assert.EqualValues(t, 4, now.Revision)
	assert.Equal(t, "shop:2", *containerOf(now, "app").Image)
	assert.EqualValues(t, 128, *containerOf(now, "app").Memory)
	assert.Equal(t, "proxy:1", *containerOf(now, "proxy").Image)
	assert.Zero(t, p.service("NAME-web").DesiredCount)

	p.scale("NAME-web", 10)
	p.edit(", replicas: autoscaler", "")
	p.mentions(p.up(), "web: replicas 10 -> 2")
	assert.EqualValues(t, 2, p.service("NAME-web").DesiredCount)
}

const ownedOnBoth = `
swarm:
  api: {name: NAME-api, image: 'truce-demo:1', env: {VERSION: "1"}, converge: false, owners: {image: pipeline, replicas: autoscaler, env: {VERSION: pipeline}}}
ecs:
`

func TestLiveValuesSurviveReplacement(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.stack(ownedOnBoth + hollowService("web", bareTask+", owners: {image: pipeline, replicas: autoscaler}"))
	p.up()
	p.release("NAME-web", image("shop:9"))
	p.scale("NAME-web", 10)
	p.changeOutside("NAME-api", "--detach", "--image", "truce-demo:2", "--replicas", "2", "--env-add", "VERSION=2")
	id := p.inspect("NAME-api").ID

	p.edit("  web: {", "  site: {renamedFrom: web, ", "  api: {", "  backend: {renamedFrom: api, ")
	p.mentions(p.up(), "dev: no changes")
	require.Equal(t, id, p.inspect("NAME-api").ID)

	p.edit("name: NAME-web", "name: NAME-web2", "name: NAME-api", "name: NAME-api2")
	refused := p.expect(4, "truce", "up", "--yes", "--allow", "replace:site")
	p.mentions(refused, "! backend: replace swarm service, because of name (an outage)", "--allow replace:backend")
	require.NotNil(t, p.service("NAME-web"), "a refused update must touch nothing")
	p.up("--allow", "replace:site", "--allow", "replace:backend")
	assert.Nil(t, p.service("NAME-web"))
	assert.Equal(t, "shop:9", *containerOf(p.running("NAME-web2"), "app").Image)
	assert.EqualValues(t, 10, p.service("NAME-web2").DesiredCount)
	assert.Equal(t, "truce-demo:2", p.container("NAME-api2").Image)
	assert.Equal(t, []string{"VERSION=2"}, p.container("NAME-api2").Env)
	assert.Equal(t, 2, p.replicas("NAME-api2"))
}

func TestReleaseDuringTheUpdateIsNotUndone(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.stack("ecs:\n" + hollowService("web", bareTask+", owners: {image: pipeline}"))
	p.up()

	// The update has read the live image, and is held just before it would deploy it.
	p.edit("LOG: info", "LOG: debug")
	p.fault(control.Hang, "ecs:RegisterTaskDefinition")
	update := p.start("truce", "up", "--yes")
	update.await("creating task definition")
	p.release("NAME-web", image("shop:2"))
	p.clearFaults()
	o := update.wait()
	require.Zero(t, o.code, o)
	p.mentions(o, "changed outside since it was read")
	app := containerOf(p.running("NAME-web"), "app")
	assert.Equal(t, "shop:2", *app.Image)
	assert.Equal(t, "debug", variablesOf(app)["LOG"])

	p.edit("LOG: debug", "LOG: warn")
	p.fault(control.Deny, "ecs:DescribeServices")
	p.mentions(p.expect(1, "truce", "up", "--yes"), "AccessDenied")
	refused := p.start("pulumi", "up", "-s", "dev", "--yes", "--skip-preview", "--refresh=false").wait()
	require.NotZero(t, refused.code, refused)
	p.mentions(refused, "reading ECS service")
	assert.Equal(t, app, containerOf(p.running("NAME-web"), "app"), "unreadable live state must stop the update")
}

func TestEditsThatDoNotShipTakeNothingFromWhatRuns(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.secret("mode", "hunter2-mode")
	const support = "permissions: [{actions: ['s3:GetObject'], resources: ['*']}], containers: [{name: app, image: 'shop:1', memory: 64, secrets: {DB: /db}}]"
	p.stack("ecs:\n" + hollowService("pinned", support+", owners: {taskDefinition: pipeline}") +
		hollowService("plain", strings.Replace(bareTask, "LOG: info", "MODE: {config: mode}", 1)))
	p.up()
	running := p.running("NAME-pinned")

	p.edit(support, "logs: false, containers: [{name: app, image: 'shop:1', memory: 64}]", "{config: mode}", "public")
	p.must("pulumi", "config", "rm", "-s", "dev", "mode")
	p.mentions(p.up(), "will not ship", "plain: env MODE [secret] -> public")
	assert.Equal(t, running, p.running("NAME-pinned"))
	assert.Contains(t, p.rolePolicy(running.TaskRoleArn, "task"), "s3:GetObject")
	assert.Regexp(t, "log-group:.*parameter/db", p.rolePolicy(running.ExecutionRoleArn, "outgoing"))
	p.settled()
}
