package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/sandbox/control"
)

// onTheRelease returns the project with the last release's truce first on PATH.
func (p *project) onTheRelease() (*project, string) {
	return p.with("PATH=" + released(p.t, "bin") + ":" + os.Getenv("PATH")), released(p.t, "bin", "truce")
}

func TestAStackAndAPlanOfTheReleaseCarryOver(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	p.ecs()
	old, truce := p.onTheRelease()
	old.must(truce, "init")
	p.secret("token", "hunter2-token")
	p.stack(bothPlatforms + swarmService("site", "configs: [page], secrets: [key], networks: [net], updateConfig: {monitor: 1s}") + fmt.Sprintf(`
configs: {page: {data: first}}
secrets: {key: {data: {config: token}}}
networks: {net: {name: NAME-net}}
fleets: {hosts: {name: NAME, imageId: ami-0123456789abcdef0, instanceType: t3.micro, subnets: [%s], size: {min: 1, max: 3, desired: 1}, owners: {desired: autoscaler}}}
`, p.loopbackSubnet()))
	old.must(truce, "up", "--yes")
	p.moveBothFromOutside()
	p.resize(2)
	running := func() [][]string {
		return [][]string{p.ecsTasks("NAME-web"), p.taskIDs("NAME-api"), p.taskIDs("NAME-site"), instanceIDs(p.members())}
	}
	p.awaitSteady("NAME-web")
	before, deployed := running(), p.read("stacks/dev.yaml")

	// The plan edits each platform, rotates a config and creates a service on each.
	p.edit("LOG: info", "LOG: debug", "data: first", "data: second", "t3.micro", "t3.small",
		"ecs:\n", "ecs:\n"+hollowService("extra", bareTask), "swarm:\n", "swarm:\n"+swarmService("more", "replicas: 0, ports: ['80']"))
	old.must(truce, "preview", "--out", "plan.json")
	planned := p.read("stacks/dev.yaml")

	p.stack(deployed)
	p.mentions(p.settled(), "web: image truce-demo:2 kept", "api: replicas 3 kept", "hosts: size.desired 2 kept")
	p.mentions(p.must("truce", "drift"), "no drift")
	p.must("pulumi", "preview", "-s", "dev", "--expect-no-changes")
	require.Equal(t, before, running())

	p.stack(planned)
	p.edit("LOG: debug", "LOG: trace")
	p.mentions(p.expect(4, "truce", "up", "--yes", "--plan", "plan.json"), "not in the plan")
	p.stack(planned)
	p.edit("extra: {", "extra: {maximumPercent: 300, ")
	p.mentions(p.expect(4, "truce", "up", "--yes", "--plan", "plan.json"), "extra: not in the plan")
	require.Equal(t, before, running())

	p.stack(planned)
	p.up("--plan", "plan.json")
	p.requireEditWithOutsideChanges()
	assert.NotNil(t, p.service("NAME-extra"))
	assert.Equal(t, "second", p.inside("NAME-site", "cat", "/page"))
	require.Len(t, p.members(), 2)
	assert.EqualValues(t, "t3.small", p.members()[0].InstanceType)
	p.settled()
}

func TestTheFirstUpdateAfterAnUpgradeRestartsNothing(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	old, truce := p.onTheRelease()
	p.secret("token", "hunter2-token")
	p.stack(bothPlatforms + fmt.Sprintf("fleets: {hosts: {name: NAME, imageId: ami-0123456789abcdef0, instanceType: t3.micro, subnets: [%s], size: {min: 1, max: 1}}}", p.loopbackSubnet()))
	old.must(truce, "up", "--yes")
	running := func() []any {
		return []any{p.ecsTasks("NAME-web"), p.latestRevision("NAME-web"), p.taskIDs("NAME-api"), p.inspect("NAME-api").Version, instanceIDs(p.members())}
	}
	before := running()
	p.mentions(p.up(), "dev: no changes")
	p.must("pulumi", "up", "-s", "dev", "--yes", "--skip-preview", "--expect-no-changes")
	assert.Equal(t, before, running())
}

func TestAProgramCompiledAgainstTheReleaseRunsUnderThisDriver(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	p.ecs()
	p.write("Pulumi.yaml", fmt.Sprintf("name: NAME\nruntime: {name: go, options: {binary: %s}}\n", released(t, "bin", "library")))
	p.write("policy.yaml", countPolicy)
	p = p.with("PULUMI_STACK=dev", "PREFIX="+p.name, "SWARM="+os.Getenv("DOCKER_HOST"), "LOG=info")
	p.up()
	p.scale("NAME-web", 5)
	p.mentions(p.with("LOG=debug").up(), "web: env LOG info -> debug", "web: replicas 5 kept (autoscaler; declared 1)")
	assert.Contains(t, p.container("NAME-api").Env, "LOG=debug")

	p.script(control.Script{Service: "NAME-web", Stop: &control.Stop{ExitCode: aws.Int32(3)}})
	p.mentions(p.with("LOG=warn").expect(5, "truce", "up", "--yes"), "exit code 3")
}
