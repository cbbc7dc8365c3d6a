package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/forgetest"
	"github.com/truce-iac/truce/sandbox/control"
)

func (p *project) listedStacks() (names []string) {
	for _, result := range parseDocument(p.t, p.must("truce", "stacks", "--json")) {
		names = append(names, result.Stack)
	}
	return names
}

func TestMovingToLayersChangesNothing(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.write("c.yml", "services: {web: {image: 'truce-demo:${TAG}', deploy: {replicas: 0}}}")
	p.stack(`swarm: {api: {name: NAME-api, image: "truce-demo:1", replicas: 0, env: {A: "${stack}", B: dev}}}
compose: {shop: {name: NAME, file: c.yml, variables: {TAG: 1}}}
ecs: {web: {name: NAME-web, cluster: hollow-e2e, launchType: EC2, containers: [{name: side, image: s, memory: 8}, {name: app, image: a, memory: 8}]}}`)
	p.mentions(p.up(), "${stack} stays as it is written")
	p.write("base.yaml", `defaults: {ecs: {cluster: hollow-e2e, launchType: EC2, containers: [{name: app, image: a, memory: 8}]}}
swarm: {api: {name: NAME-api, image: "truce-demo:${vars.TAG}", replicas: 0, env: {A: "$${stack}", B: "${stack}"}}}
compose: {shop: {name: NAME, file: c.yml}}`)
	p.stack("extends: base.yaml\nvars: {TAG: 1}\necs: {web: {name: NAME-web, containers: [{name: side, image: s, memory: 8}]}}")
	p.settled()

	p.docker("service", "create", "--detach", "--no-resolve-image", "--replicas", "0", "--name", "NAME-old", "--env", "T=${stack}", "truce-demo:1")
	p.must("truce", "adopt", "--yes", "--swarm-service", "NAME-old")
	p.settled()
	p.stack(p.must("truce", "render").stdout)
	p.settled()
}

const tofuOutputs = `output "zones" { value = ["a", "b"] }
output "account" { value = 12345678901234567891 }
output "db" {
  value     = { host = "db.internal", password = "tofu-planted-secret" }
  sensitive = true
}`

func TestLookups(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("infra/main.tf", tofuOutputs)
	p.must("tofu", "-chdir=infra", "apply", "-auto-approve")
	p.setParameter("/NAME/list", "StringList", "x,y")
	p.setParameter("/NAME/token", "SecureString", "ssm-planted-secret")

	// The other project's outputs are put in its state, as its program would have.
	p.write("other/Pulumi.yaml", "name: NAME-net\nruntime: go\n")
	p.write("other/state.json", `{"version": 3, "deployment": {"manifest": {"time": "2026-01-01T00:00:00Z", "magic": "", "version": ""}, "secrets_providers": PROVIDER,
"resources": [{"urn": "urn:pulumi:prod::NAME-net::pulumi:pulumi:Stack::NAME-net-prod", "custom": false, "type": "pulumi:pulumi:Stack", "outputs": {"size": 0,
"key": {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "plaintext": "\"stack-planted-secret\""}}}]}}`)
	p.must("pulumi", "-C", "other", "stack", "init", "prod", "--no-select")
	salt := strings.TrimSpace(strings.TrimPrefix(p.read("other/Pulumi.prod.yaml"), "encryptionsalt: "))
	p.replaceIn("other/state.json", "PROVIDER", fmt.Sprintf(`{"type": "passphrase", "state": {"salt": %q}}`, salt))
	p.must("pulumi", "-C", "other", "stack", "import", "-s", "prod", "--file", "state.json")

	p.stack(`vars:
  zones: {tfstate: infra/terraform.tfstate, output: zones}
  account: {tfstate: infra/terraform.tfstate, output: account}
  db: {tfstate: infra/terraform.tfstate, output: db}
  list: {ssm: /NAME/list}
  token: {ssm: /NAME/token}
  size: {stack: acme/NAME-net/prod, output: size}
  key: {stack: NAME-net/prod, output: key}
swarm:
  api:
    name: NAME-api
    image: truce-demo:1
    replicas: ${vars.size}
    args: [serve, "${vars.zones}", "${vars.list}"]
    env: {A: "${vars.account}", B: "pw=${vars.db.password}", C: "${vars.token}", D: "${vars.key}"}
jobs:
  show: {from: api, command: [exit, "0", "a size of ${vars.size}"]}
`)
	var shown string
	run := func(code int, args ...string) outcome {
		o := p.expect(code, "truce", args...)
		shown += o.String()
		return o
	}
	calls := func() control.Calls { return made(front.Calls(t.Context(), p.name)) }
	run(0, "validate")
	assert.Empty(t, calls().ByAction)
	run(0, "render", "--origins")
	run(0, "preview", "--out", "plan.json")

	p.setParameter("/NAME/token", "SecureString", "ssm-planted-secret-2")
	p.mentions(run(4, "up", "--yes", "--plan", "plan.json"), "ssm /NAME/token has changed since the plan")
	p.setParameter("/NAME/token", "SecureString", "ssm-planted-secret")
	before := calls().ByAction["ssm:GetParameters"]
	run(0, "up", "--yes", "--plan", "plan.json")
	assert.Equal(t, before+1, calls().ByAction["ssm:GetParameters"])
	live := p.container("NAME-api")
	assert.Equal(t, []string{"serve", "a", "b", "x", "y"}, live.Args)
	assert.ElementsMatch(t, []string{"A=12345678901234567891", "B=pw=tofu-planted-secret", "C=ssm-planted-secret", "D=stack-planted-secret"}, live.Env)
	shown += p.must("pulumi", "preview", "-s", "dev", "--expect-no-changes").String()
	assert.NotContains(t, shown+p.read("plan.json")+p.must("pulumi", "stack", "export", "-s", "dev").stdout, "planted-secret")

	p.edit("output: zones", "output: zone", "NAME/list", "NAME/lists", "output: size", "output: count")
	p.mentions(run(3, "preview"),
		`stacks/dev.yaml:2: vars.zones: tfstate infra/terraform.tfstate has no output "zone"; it has account, db, zones`,
		"stacks/dev.yaml:5: vars.list: SSM has no parameter /NAME/lists in us-east-1; /NAME has /NAME/list, /NAME/token",
		`stacks/dev.yaml:7: vars.size: stack acme/NAME-net/prod has no output "count"; it has key, size`)
	p.fault(control.Deny, "ssm:GetParameters")
	p.mentions(run(1, "preview"), "stacks/dev.yaml:6: cannot look up ssm /NAME/token")
	require.NoError(t, os.RemoveAll(filepath.Join(p.dir, "infra")))
	p.mentions(run(0, "status"), "a lookup failed", "api")
	p.mentions(run(0, "run", "show"), "a size of 0")
	p.mentions(run(3, "scale", "api", "2", "--cluster", "other"), "--cluster goes with --service")
	run(0, "destroy", "--yes")
	assert.Empty(t, p.docker("service", "ls", "-q", "--filter", "name=NAME"))
}

func TestPruneTakesOnlyWhatHasExpired(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const service = "swarm: {api: {name: 'NAME-${stack}', image: 'truce-demo:1', replicas: 0, networks: [back]}}\nnetworks: {back: {name: 'NAME-${stack}'}}\n"
	p.stack("vars: {}\n" + service)
	p.write("stacks/pr-own.yaml", "vars: {}\n"+service)
	p.write("stacks/pr.yaml", "pattern: pr-*\nexpires: 1d\n"+service)
	p.write("policy.yaml", "rules: [{name: keep, match: {stack: pr-denied}, deny: [delete]}]")
	p.mentions(p.expect(3, "truce", "up", "--yes", "-s", "pr"), "is the pattern pr-*, and no stack")
	p.up("-s", "dev,pr-own,pr-busy,pr-denied,pr-locked,pr-old")
	p.must("truce", "config", "set", "-s", "pr-old", "size", "2")
	life := p.result(0, "stacks", "-s", "pr-old").Lifetime
	assert.WithinDuration(t, time.Now().Add(24*time.Hour), life.Expires, 10*time.Minute)

	// The file of pr-own is not on this branch, and something else has joined the network of pr-busy.
	require.NoError(t, os.Remove(filepath.Join(p.dir, "stacks/pr-own.yaml")))
	p.docker("service", "create", "--detach", "--no-resolve-image", "--replicas", "0", "--name", "NAME-guest", "--network", "NAME-pr-busy", "truce-demo:1")
	p.replaceIn("stacks/pr.yaml", "expires: 1d", "expires: 1s")
	release := p.holdLock("pr-locked")
	p.mentions(p.expect(3, "truce", "prune"), "pass --yes")
	p.mentions(p.expect(1, "truce", "prune", "--yes"), "pr-busy is not removed", "pr-denied is not removed", "skipped pr-locked", "removed the stack pr-old", "pr-own was last deployed from a file of its own")
	assert.Equal(t, []string{"dev", "pr-busy", "pr-denied", "pr-locked", "pr-own"}, p.listedStacks())
	assert.NoFileExists(t, filepath.Join(p.dir, "Pulumi.pr-old.yaml"))
	assert.Subset(t, strings.Fields(p.docker("service", "ls", "--format", "{{.Name}}", "--filter", "name=NAME")), strings.Fields(p.expand("NAME-dev NAME-pr-own NAME-pr-denied NAME-pr-locked")))
	assert.Empty(t, p.docker("service", "ls", "-q", "--filter", "name=NAME-pr-old"))

	release()
	p.docker("service", "rm", "NAME-guest")
	p.must("truce", "prune", "--yes", "-s", "pr-busy,pr-locked,dev")
	assert.Equal(t, []string{"dev", "pr-denied", "pr-own"}, p.listedStacks())
}

func TestOnlyTheStackThatIsMeantIsDestroyed(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const service = "swarm: {api: {name: 'NAME-KEY', image: 'truce-demo:1', replicas: 0}}\n"
	named := func(key string) string { return strings.Replace(service, "KEY", key, 1) }
	p.stack(named("dev"))
	p.write("stacks/pr.yaml", "pattern: pr-*\nexpires: 1s\n"+named("${stack}"))
	p.write("stacks/demo.yaml", "pattern: pr-demo-*\n"+named("${stack}"))
	p.write("stacks/pr-v1.2.yaml", named("old"))
	p.up("-s", "dev,pr-v1.2,pr-demo-a")
	p.must("truce", "config", "set", "-s", "pr-unborn", "--secret", "key", "some-secret-value")
	for _, file := range []string{"stacks/demo.yaml", "stacks/pr-v1.2.yaml"} {
		require.NoError(t, os.Remove(filepath.Join(p.dir, file)))
	}

	p.mentions(p.expect(3, "truce", "destroy", "--yes", "--remove", "-s", "pr-fix,dev"), "may be part of a branch's name")
	p.mentions(p.expect(3, "truce", "prune", "--yes", "-s", ""), "--stack is empty")
	p.mentions(p.must("truce", "prune", "--yes"), "no stack has expired", "pr-demo-a was last deployed from a file of its own or another pattern")
	p.mentions(p.must("truce", "destroy", "--yes", "--remove", "-s", "pr-v1.2"), "removed the stack pr-v1.2")
	assert.ElementsMatch(t, strings.Fields(p.expand("NAME-dev NAME-pr-demo-a")), strings.Fields(p.docker("service", "ls", "--format", "{{.Name}}", "--filter", "name=NAME")))
	assert.FileExists(t, filepath.Join(p.dir, "Pulumi.pr-unborn.yaml"))
}

func TestPruneLeavesAStackThatIsRenewedBetweenTwoAttempts(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("stacks/pr.yaml", "pattern: pr-*\nexpires: 1h\nswarm: {api: {name: NAME-api, image: 'truce-demo:1', replicas: 0, env: {LOG: info}}}")
	backend := t.TempDir()
	p = p.with("PULUMI_BACKEND_URL=file://" + backend)
	p.up("-s", "pr-1")
	p.must("sed", "-i", "-E", `0,/"time": ?"[0-9]{4}/s//"time":"2020/`, filepath.Join(backend, ".pulumi/stacks", p.name, "pr-1.json"))
	p.replaceIn("stacks/pr.yaml", "LOG: info", "LOG: debug")

	// The update comes once prune has been through its preview, before it reads state once more.
	racing := p.withPulumi("3.277.0", fmt.Sprintf(`PATH=%q
pulumi "$@" || exit
case "$*" in
*--preview-only*) if mkdir renewing 2>/dev/null; then truce up -s pr-1 --yes >&2; fi ;;
esac`, os.Getenv("PATH")))
	p.mentions(racing.must("truce", "prune", "--yes"), "pr-1 is not expired now")
	assert.Equal(t, []string{"LOG=debug"}, p.container("NAME-api").Env)
}

func TestAMergeRequestsCommentFollowsItsStack(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("stacks/pr.yaml", "pattern: pr-*\nswarm: {api: {name: 'NAME-${stack}', image: 'truce-demo:1', ports: ['8080'], updateConfig: {monitor: 1s}, env: {K: '${config.key}'}}}")
	p.must("truce", "config", "set", "-s", "pr", "--secret", "key", forgeSecret)
	lab := newForgeJob(p, forgetest.GitLab(t))
	lab.mentions(lab.step(0, "truce", "destroy", "-s", "pr-12", "--yes", "--remove"), "nothing to remove")
	require.Zero(t, lab.server.Writes())

	lab.step(0, "truce", "up", "-s", "pr-12", "--yes", "--comment")
	lab.requireComment("applied", fmt.Sprintf(":%d>", p.inspect("NAME-pr-12").Endpoint.Ports[0].PublishedPort))
	assert.Equal(t, []string{"K=" + forgeSecret}, p.container("NAME-pr-12").Env)
	p.must("truce", "config", "set", "-s", "pr-12", "--secret", "key", "this-one-only")
	p.replaceIn("stacks/pr.yaml", "truce-demo:1", brokenImage)
	lab.step(5, "truce", "up", "-s", "pr-12", "--yes", "--comment")
	lab.requireComment("failed", "could not be pulled")
	assert.Equal(t, "this-one-only\n", p.must("truce", "config", "get", "-s", "pr-12", "--show-secrets", "key").stdout)

	// The job that closes it may be of an earlier commit.
	lab.server.Push(strings.Repeat("b", 40))
	lab.step(0, "truce", "destroy", "-s", "pr-12", "--yes", "--remove")
	lab.requireComment("destroyed and removed")
	assert.Equal(t, []string{"dev"}, p.listedStacks())
	assert.NoFileExists(t, filepath.Join(p.dir, "Pulumi.pr-12.yaml"))
}

func TestARuleWhosePriorityIsTakenMeanwhileGetsTheNext(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	ids := p.balancer()
	p.write("stacks/pr.yaml", ids.Replace(`pattern: pr-*
ecs: {web: {name: "NAME-${stack}", cluster: hollow-e2e, subnets: [SUBNET], containers: [{name: app, image: a, portMappings: [{containerPort: 80}]}],
  loadBalancers: [{container: app, port: 80, listener: "LISTENER", vpc: VPC, priority: 1, hosts: ["${stack}.example.com"]}]}}`))
	// The first has chosen its priority by the time that the second takes it.
	p.fault(control.Hang, "elasticloadbalancing:CreateRule")
	first := p.start("truce", "up", "--yes", "-s", "pr-1")
	p.awaitCall("elasticloadbalancing:CreateRule")
	p.with("AWS_ACCESS_KEY_ID="+p.name+"-2").up("-s", "pr-2")
	p.clearFaults()
	ended := first.wait()
	require.Zero(t, ended.code, ended)
	assert.Equal(t, map[string]string{"1": "pr-2.example.com", "2": "pr-1.example.com"}, p.hostsByPriority(ids.Replace("LISTENER")))
}
