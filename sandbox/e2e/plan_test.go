package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestApplyWhatWasReviewed(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.secret("token", "hunter2-token")
	p.stack(bothPlatforms)
	p.up()
	p.edit("LOG: info", "LOG: debug")
	plan := filepath.Join(t.TempDir(), "plan.json")
	p.must("truce", "preview", "--out", plan)

	checkout := p.with()
	checkout.dir = filepath.Join(t.TempDir(), "checkout")
	require.NoError(t, os.CopyFS(checkout.dir, os.DirFS(p.dir)))
	p.moveBothFromOutside()
	checkout.edit("LOG: debug", "LOG: trace")
	p.mentions(checkout.expect(4, "truce", "up", "--yes", "--plan", plan),
		"web: not in the plan: env LOG info -> trace", "api: planned, but no longer needed: env LOG info -> debug")
	require.Contains(t, p.container("NAME-api").Env, "LOG=info")
	require.Equal(t, 2, p.latestRevision("NAME-web"))

	checkout.edit("LOG: trace", "LOG: debug")
	checkout.up("--plan", plan)
	p.requireEditWithOutsideChanges()
}

func TestAPlanHoldsEverySettingOfWhatItCreates(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.stack(fmt.Sprintf(`configs: {site: first}
secrets: {token: hunter2-token}
swarm: {api: {name: NAME-api, image: 'truce-demo:1', replicas: 0, configs: [site], secrets: [token]}}
clusters: {main: {name: NAME}}
fleets: {hosts: {name: NAME, cluster: main, imageId: ami-0123456789abcdef0, instanceType: t3.micro, subnets: [%s], size: {max: 1}, userData: boot}}
ecs:
`, p.loopbackSubnet()) + hollowService("web", bareTask+", maximumPercent: 300, permissions: [{actions: ['s3:GetObject'], resources: ['*']}]"))
	reviewed := p.read("stacks/dev.yaml")
	preview := p.must("truce", "preview", "--out", "plan.json")

	p.edit("site: first", "site: second", "userData: boot", "userData: reboot", "maximumPercent: 300", "maximumPercent: 400")
	var stopped []string
	for _, violation := range p.result(4, "up", "--yes", "--plan", "plan.json").Violations {
		stopped = append(stopped, violation.Resource)
	}
	require.ElementsMatch(t, []string{"dev-site", "hosts", "web"}, stopped)
	require.Empty(t, p.docker("service", "ls", "-q", "--filter", "name=NAME"))
	p.mentions(preview, "permissions {Action: [s3:GetObject]")

	p.stack(reviewed)
	p.up("--plan", "plan.json")
	assert.EqualValues(t, 300, *p.service("NAME-web").DeploymentConfiguration.MaximumPercent)

	// A rotation makes new names, which the plan cannot know.
	p.edit("site: first", "site: second", "hunter2-token", "hunter3-token")
	before := p.container("NAME-api").Configs[0].ConfigID
	p.must("truce", "preview", "--out", "plan.json")
	p.up("--plan", "plan.json")
	assert.NotEqual(t, before, p.container("NAME-api").Configs[0].ConfigID)
}

func TestGeneratedNamesDoNotVoidAPlan(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	p.useProgram("plain")
	p.write("plain.json", `{"roles": ["NAME"]}`)
	p.must("truce", "preview", "--out", "plan.json")
	p.mentions(p.up("--plan", "plan.json"), "role (new name of NAME)", "2 created")
	p.settled()
}

func TestSeveralStacks(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	require.NoError(t, os.Remove(filepath.Join(p.dir, "stacks", "dev.yaml")))
	for i := range 8 {
		p.write(fmt.Sprintf("stacks/s%d.yaml", i), fmt.Sprintf("swarm: {api: {name: NAME-%d, image: 'truce-demo:1', replicas: 0, env: {WHO: {config: who}}}}", i))
		p.write(fmt.Sprintf("Pulumi.s%d.yaml", i), fmt.Sprintf("config: {who: stack-%d}", i))
	}
	p.mentions(p.expect(3, "truce", "preview"), "several stacks")
	previews := parseDocument(t, p.must("truce", "preview", "--all", "--json"))
	require.Len(t, previews, 8)
	for i, preview := range previews {
		assert.Equal(t, fmt.Sprint("s", i), preview.Stack)
		text := fmt.Sprint(preview.Resources)
		assert.Contains(t, text, fmt.Sprint("stack-", i))
		assert.Equal(t, 1, strings.Count(text, "stack-"), text)
	}

	p.must("truce", "preview", "-s", "s2,s1", "--out", "plan.json")
	p.write("stacks/s1.yaml", "swarm:\n"+swarmService("1", "placement: {constraints: [node.id==none]}"))
	p.expect(4, "truce", "up", "--yes", "--plan", "plan.json")
	require.Empty(t, p.docker("service", "ls", "-q", "--filter", "name=NAME"), "a plan that no longer holds for a later stack must stop the first too")
	p.mentions(p.expect(5, "truce", "up", "--yes", "-s", "s2,s1,s0"), "not started: s0")
	assert.Equal(t, []string{"WHO=stack-2"}, p.container("NAME-2").Env)
	assert.Empty(t, p.docker("service", "ls", "-q", "--filter", "name=NAME-0"))
}
