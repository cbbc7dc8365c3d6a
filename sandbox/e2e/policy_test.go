package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// useProgram makes the folder a Pulumi project that runs one of the sandbox's programs.
func (p *project) useProgram(name string) {
	built := filepath.Join(repository(p.t), ".sandbox", "libexec", name)
	require.FileExists(p.t, built, "run: make sandbox")
	require.NoError(p.t, os.Symlink(built, filepath.Join(p.dir, name)))
	p.write("Pulumi.yaml", fmt.Sprintf("name: NAME\nruntime: {name: go, options: {binary: %s}}\n", name))
	p.env = append(p.env, "PULUMI_STACK=dev")
}

// ignored returns the ignoreChanges that state records for a resource.
func (p *project) ignored(resourceType, name string) []string {
	var exported struct{ Deployment apitype.DeploymentV3 }
	require.NoError(p.t, json.Unmarshal([]byte(p.must("pulumi", "stack", "export", "-s", "dev").stdout), &exported))
	for _, r := range exported.Deployment.Resources {
		if string(r.Type) == resourceType && r.URN.Name() == name {
			return r.IgnoreChanges
		}
	}
	require.Failf(p.t, "not in state", "%s %s", resourceType, name)
	return nil
}

const countPolicy = `
rules:
  - name: autoscaler-owns-count
    match: {type: "aws:ecs/service:Service", name: "*", stack: "de*"}
    ignore: [desiredCount]
    owner: autoscaler
  - name: pipeline-owns-image
    match: {type: "docker:index/service:Service"}
    ignore: [taskSpec.containerSpec.image]
    owner: pipeline
`

func TestGateOnAProgramWithNoTruceInIt(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	p.ecs()
	p.useProgram("plain")
	declare := func(name, log, ignore string) {
		p.write("plain.json", fmt.Sprintf(`{"ecs": {"web": {"name": %q, "cluster": "hollow-e2e", "image": "shop:1", "log": %q, "count": 2, "ignoreChanges": [%s]}}}`, name, log, ignore))
	}
	declare("NAME-web", "info", "")
	p.up()
	p.scale("NAME-web", 10)

	// The policy is new, so state knows nothing of it.
	p.write("policy.yaml", countPolicy)
	p.mentions(p.must("truce", "drift"), "web: replicas 10 kept (autoscaler; declared 2)", "rule pipeline-owns-image matches no resource")
	declare("NAME-web", "debug", "")
	refused := p.result(4, "up", "--yes")
	require.Len(t, refused.Violations, 1)
	v := refused.Violations[0]
	assert.Equal(t, []string{"autoscaler-owns-count", "web", "desiredCount", "10", "2", "autoscaler"}, []string{v.Rule, v.Resource, v.Path, v.Live, v.Proposed, v.Owner})
	assert.Contains(t, v.Remedy, "ignoreChanges")
	assert.Equal(t, 1, p.latestRevision("NAME-web"), "a violation must stop every write")

	declare("NAME-web", "debug", `"desiredCount"`)
	p.mentions(p.up(), "app env LOG info -> debug")
	assert.Equal(t, "debug", variablesOf(containerOf(p.running("NAME-web"), "app"))["LOG"])
	assert.EqualValues(t, 10, p.service("NAME-web").DesiredCount)

	declare("NAME-renamed", "debug", `"desiredCount"`)
	p.mentions(p.expect(4, "truce", "up", "--yes", "--allow", "replace:web"), "replace would change desiredCount from 10 to 2")

	p.write("policy.yaml", "rules: [{name: keep, match: {name: web}, deny: [delete]}]")
	p.mentions(p.expect(4, "truce", "destroy", "--yes"), "delete is denied (rule keep)")
	assert.EqualValues(t, 10, p.service("NAME-web").DesiredCount)
}

func TestPolicyIsAnotherSpellingOfOwners(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	// Truce's own provider needs no ignoreChanges.
	p.unlistProvider()
	p.write("policy.yaml", countPolicy)
	p.stack("swarm: {api: {name: NAME-api, image: 'truce-demo:1', env: {LOG: info}, converge: false}}\necs:\n" + hollowService("web", bareTask))
	p.up()
	assert.Contains(t, p.ignored("aws:ecs/service:Service", "web"), "desiredCount")
	assert.Contains(t, p.ignored("docker:index/service:Service", "api"), "taskSpec.containerSpec.image")

	p.scale("NAME-web", 7)
	p.changeOutside("NAME-api", "--detach", "--image", "truce-demo:2")
	p.edit("LOG: info", "LOG: debug", "converge: false", "converge: false, sysctls: {net.core.somaxconn: 512}")
	p.mentions(p.up("--allow", "replace:api"), "web: replicas 7 kept (autoscaler; declared 1)", "api: image truce-demo:2 kept (pipeline")
	assert.EqualValues(t, 7, p.service("NAME-web").DesiredCount)
	assert.Equal(t, "truce-demo:2", p.container("NAME-api").Image)
	p.mentions(p.start("truce", "status").wait(), "autoscaler", "pipeline")

	p.stack("ecs:\n" + hollowService("web", bareTask))
	p.mentions(p.expect(4, "truce", "up", "--yes"), "api: deleting it is an outage", "--allow delete:api")
	assert.NotEmpty(t, p.inspect("NAME-api").ID)
}

func TestComponentsAndPolicyInAGoProgram(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	p.ecs()
	p.useProgram("library")
	p.write("policy.yaml", countPolicy)
	// The program's explicit providers have the right settings; the environment has wrong ones.
	socket := os.Getenv("DOCKER_HOST")
	program := p.with("PREFIX="+p.name, "SWARM="+socket, "DOCKER_HOST=unix://"+filepath.Join(p.dir, "none.sock"), "AWS_REGION=eu-west-3", "LOG=info")
	// The checks use the explicit providers too, and name the line that declares each service.
	assert.Regexp(t, `library/main.go:\d+: ecs.web.containers\[0\].image: shop:1 was not looked up`, program.up().stdout)
	assert.ElementsMatch(t, []string{"tags", "desiredCount"}, p.ignored("aws:ecs/service:Service", "raw"), "the rule must merge with the child's own option")
	assert.Subset(t, p.ignored("aws:ecs/service:Service", "web"), []string{"desiredCount", "enableExecuteCommand"}, "the component's option must reach its child")
	assert.Equal(t, []string{"LOG=info", "WEB=" + *p.service("NAME-web").ServiceArn}, sortedCopy(p.container("NAME-api").Env))
	assert.Equal(t, "customized", p.container("NAME-api").Hostname)

	p.scale("NAME-raw", 4)
	p.scale("NAME-web", 5)
	p.changeOutside("NAME-api", "--detach", "--image", "truce-demo:2")
	program.with("LOG=debug").must("pulumi", "up", "--yes", "--skip-preview")
	assert.EqualValues(t, 4, p.service("NAME-raw").DesiredCount)
	assert.EqualValues(t, 5, p.service("NAME-web").DesiredCount)
	assert.Equal(t, "truce-demo:2", p.container("NAME-api").Image)
	assert.Contains(t, p.container("NAME-api").Env, "LOG=debug")

	owners := map[string]map[string]string{}
	for _, service := range program.with("DOCKER_HOST="+socket, "AWS_REGION=us-east-1").result(0, "status").Services {
		owners[service.Key] = service.Owners
	}
	assert.Equal(t, "autoscaler", owners["web"]["replicas"], "status must know the owners that a program's policy gives")

	p.write("release-now", "")
	p.mentions(program.with("LOG=warn").up(), "raw: replicas 4 kept (autoscaler; declared 1)", "web: replicas 5 kept", "api: changed outside since it was read")
	assert.Equal(t, "truce-demo:1", p.container("NAME-api").Image, "a release just before the write must not be undone")
	assert.Contains(t, p.container("NAME-api").Env, "LOG=warn")
}

func sortedCopy(items []string) []string { return slices.Sorted(slices.Values(items)) }
