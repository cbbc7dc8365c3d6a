package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/automation"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/sandbox/control"
)

// direct names a subject's service with no project.
func direct(web subject) []string {
	if _, onECS := web.(ecsSubject); onECS {
		return []string{"--cluster", hollowCluster, "--service", "NAME-old"}
	}
	return []string{"--swarm-service", "NAME-old"}
}

// elsewhere is a machine with no project, and no engine.
func (p *project) elsewhere() *project {
	other := p.with("HOME="+p.t.TempDir(), "PULUMI_BACKEND_URL=")
	other.dir = p.t.TempDir()
	return other
}

// taskSet lists the tasks that a subject's platform wants running.
func (p *project) taskSet(web subject) []string {
	if _, onECS := web.(ecsSubject); onECS {
		return p.ecsTasks("NAME-old")
	}
	return p.taskIDs("NAME-old")
}

// withDefaultFailure leaves it to Truce what follows a failed rollout.
func (p *project) withDefaultFailure() {
	p.stack(strings.NewReplacer(", failureAction: pause", "", "converge: {onFailure: leave},", "").Replace(p.read("stacks/dev.yaml")))
}

// historyOf gives each entry as "action image outcome", newest first.
func historyOf(result *automation.Result) []string {
	return list.Map[[]string](result.History, func(e automation.HistoryEntry) string { return fmt.Sprint(e.Action, " ", e.Image, " ", e.Outcome) })
}

func (p *project) hasHistory(web subject) bool {
	if _, onECS := web.(ecsSubject); !onECS {
		return p.docker("config", "ls", "-q", "--filter", "label=io.truce.history-of=NAME-old") != ""
	}
	_, err := ssm.NewFromConfig(outside).GetParameter(p.t.Context(), &ssm.GetParameterInput{Name: new(p.expand("/truce/history/" + hollowCluster + "/NAME-old"))})
	return err == nil
}

func TestAReleaseChangesOnlyTheImageAndIsRemembered(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, p *project, web subject) {
		web.declare("owners: {replicas: autoscaler}")
		p.withDefaultFailure()
		p.up()
		p.mentions(p.expect(4, "truce", "release", "web", "--image", secondImage), "add owners: {image: pipeline} to ", "nothing was changed")
		assert.Equal(t, firstImage, web.live("NAME-old").image)

		// None of these edits is applied, and a lock is in the way of up.
		p.edit("owners: {replicas", "owners: {image: pipeline, replicas", "LOG: info", "LOG: debug", "NAME-old", "NAME-new")
		unlock := p.holdLock("dev")
		pipeline := p.with("GITHUB_ACTOR=release-bot", "GITHUB_SHA=0123456789abcdef0123456789abcdef01234567")
		result := pipeline.result(0, "release", "web", "--tag", "2")
		assert.Equal(t, []automation.Released{{Service: "web", Image: secondImage, Previous: firstImage, Landed: true}}, result.Releases)
		assert.Equal(t, liveValues{secondImage, 2, "info"}, web.live("NAME-old"))
		assert.Equal(t, 2, web.tasksOn(secondImage))
		unlock()
		p.edit("LOG: debug", "LOG: info", "NAME-new", "NAME-old")

		tasks := p.taskSet(web)
		assert.True(t, pipeline.result(0, "release", "web", "--image", secondImage).Releases[0].Unchanged)
		p.mentions(p.expect(4, "truce", "release", "web", "--env", "LOG=trace"), "env: {LOG: pipeline}")
		assert.ElementsMatch(t, tasks, p.taskSet(web))

		p.mentions(pipeline.expect(5, "truce", "release", "web", "--image", brokenImage), "was rolled back", "could not be pulled", "did not land: web")
		web.awaitRollout()
		assert.Equal(t, liveValues{secondImage, 2, "info"}, web.live("NAME-old"))

		tasks = p.taskSet(web)
		seen := p.elsewhere().result(0, append([]string{"history"}, direct(web)...)...)
		assert.Equal(t, []string{"release truce-demo:absent rolled-back", "release truce-demo:2 healthy", "up truce-demo:1 healthy"}, historyOf(seen))
		assert.Equal(t, []any{"release-bot", "0123456789abcdef0123456789abcdef01234567", true}, []any{seen.History[1].By, seen.History[1].Commit, seen.History[1].Current})
		p.mentions(p.must("truce", "rollback", "web", "--yes"), "the last healthy one runs already")
		p.must("truce", "drift")
		assert.ElementsMatch(t, tasks, p.taskSet(web))

		p.mentions(p.must("truce", "scale", "web", "1"), "the next up keeps this count")
		p.must("truce", "rollback", "web", "--yes", "--to", seen.History[2].ID)
		assert.Equal(t, liveValues{firstImage, 1, "info"}, web.live("NAME-old"))
		// Scaling uses up Swarm's previous spec.
		web.resize(2)
		web.awaitRollout()
		p.must("truce", "rollback", "web", "--yes")
		assert.Equal(t, liveValues{secondImage, 2, "info"}, web.live("NAME-old"))

		require.True(t, p.hasHistory(web))
		p.must("truce", "destroy", "--yes")
		assert.False(t, p.hasHistory(web))
	})
}

// holdLock leaves a lock on the stack, as a running update has.
func (p *project) holdLock(stack string) (release func()) {
	backend := strings.TrimPrefix(p.env[0], "PULUMI_BACKEND_URL=file://")
	lock := filepath.Join(backend, ".pulumi", "locks", "organization", p.name, stack, "held.json")
	require.NoError(p.t, os.MkdirAll(filepath.Dir(lock), 0o755))
	require.NoError(p.t, os.WriteFile(lock, []byte(`{"pid": 1, "username": "ci", "hostname": "runner", "timestamp": "2026-01-01T00:00:00Z"}`), 0o600))
	p.expect(6, "truce", "up", "--yes", "-s", stack, "--allow", "replace:web")
	return func() { require.NoError(p.t, os.Remove(lock)) }
}

func TestAReleaseAndAnUpdateAtTheSameTimeBothLand(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, p *project, web subject) {
		web.declare(bothOwners)
		p.up()
		p.edit("LOG: info", "LOG: debug")
		// The release comes and goes while the update holds the lock, and is about to write.
		unheld := p.with("AWS_ACCESS_KEY_ID=" + p.name + "-pipeline")
		o := web.during("update", func(*process) { unheld.must("truce", "release", "web", "--image", secondImage) }, "up", "--yes")
		require.Zero(t, o.code, o)
		assert.Equal(t, liveValues{secondImage, 2, "debug"}, web.live("NAME-old"))

		// Now the update comes and goes while the release is about to write.
		p.edit("LOG: debug", "LOG: trace")
		o = web.during("update", func(*process) { unheld.up() }, "release", "web", "--image", firstImage)
		require.Zero(t, o.code, o)
		assert.Equal(t, liveValues{firstImage, 2, "trace"}, web.live("NAME-old"))
		assert.Equal(t, 2, web.tasksOn(firstImage))
	})
}

// onEachPlatform is onBothPlatforms for a command that starts no provider.
func onEachPlatform(t *testing.T, test func(*testing.T, *project, subject)) {
	t.Parallel()
	t.Run("ecs", func(t *testing.T) {
		t.Parallel()
		p := newECSProject(t)
		test(t, p, ecsSubject{p})
	})
	t.Run("swarm", func(t *testing.T) {
		t.Parallel()
		p := newProject(t)
		test(t, p, newSwarmSubject(p))
	})
}

func TestWaitJudgesAnotherToolsRelease(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, p *project, web subject) {
		web.declare(bothOwners)
		web.rollBackFailures()
		p.up()
		bare := p.elsewhere()
		wait := func(args ...string) []string { return append(append([]string{"wait"}, direct(web)...), args...) }

		waiting := bare.start("truce", wait("--image", secondImage)...)
		waiting.await("to appear")
		web.deploy(secondImage)
		o := waiting.wait()
		require.Zero(t, o.code, o)
		assert.Equal(t, 2, web.tasksOn(secondImage))

		waiting = bare.start("truce", wait("--image", brokenImage)...)
		waiting.await("to appear")
		web.deploy(brokenImage)
		o = waiting.wait()
		assert.Equal(t, 5, o.code, o)
		p.mentions(o, "could not be pulled")

		// Once the platform has gone back, the service is healthy, and that release has still failed.
		eventually(t, func() bool { return web.live("NAME-old").image == secondImage }, "no rollback came")
		eventually(t, func() bool { return p.start("truce", "status").wait().code == 0 }, "the rollback did not end")
		p.mentions(p.must("truce", "wait", "web"), "had failed and been undone")
		p.mentions(bare.expect(5, "truce", wait("--image", brokenImage)...), "was rolled back", "could not be pulled")
		p.mentions(bare.expect(5, "truce", wait("--image", "truce-demo:3", "--timeout", "1s")...), "no release of it appeared")
		assert.Equal(t, []string{"outside truce-demo:absent rolled-back", "outside truce-demo:2 healthy", "up truce-demo:1 healthy"}, historyOf(p.result(0, "history", "web")))

		p.mentions(bare.must("truce", append([]string{"release", "--image", firstImage, "--env", "LOG=debug"}, direct(web)...)...), "belongs to stack")
		assert.Equal(t, liveValues{firstImage, 2, "debug"}, web.live("NAME-old"))
		last := p.result(2, "drift").Changes()[0].LastChange
		require.NotNil(t, last)
		assert.False(t, last.Time.IsZero())
		assert.Equal(t, "release", last.Deployed.Action)
		assert.NotEmpty(t, last.Deployed.By)
	})
}

func TestAReleaseThatIsNotWatchedEndsTheParking(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.stack("ecs:\n" + hollowService("web", bareTask+", converge: false, owners: {image: pipeline}"))
	p.up()
	p.must("truce", "unstick", "web", "--yes")
	require.Zero(t, p.service("NAME-web").DesiredCount)
	p.must("truce", "release", "web", "--tag", "2")
	assert.NotZero(t, p.service("NAME-web").DesiredCount)
	p.mentions(p.must("truce", "unstick", "--undo", "web"), "not parked")
}

func TestScaleAndRestart(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, p *project, web subject) {
		web.declare("owners: {image: pipeline}")
		p.up()
		watching := p.start("truce", "status", "--watch")
		watching.await("2/2")
		p.mentions(p.must("truce", "scale", "web", "3"), "the next up will undo this")
		assert.Equal(t, 3, web.tasksOn(firstImage))
		watching.await("3/3")
		require.NoError(t, watching.cmd.Process.Signal(os.Interrupt))
		assert.Equal(t, 130, watching.wait().code)
		p.must("truce", "scale", "web", "2")
		assert.Equal(t, 2, web.tasksOn(firstImage))

		before := p.taskSet(web)
		p.must("truce", "restart", "web")
		after := p.taskSet(web)
		assert.Len(t, after, 2)
		assert.NotContains(t, after, before[0])
		assert.NotContains(t, after, before[1])
		p.settled()

		// The stack says to leave a failure, so only a rollback or a good release may follow.
		p.expect(5, "truce", "release", "web", "--image", brokenImage)
		web.awaitFailure()
		serving := web.tasksOn(firstImage)
		p.mentions(p.expect(4, "truce", "restart", "web"), "would spread it")
		assert.Equal(t, serving, web.tasksOn(firstImage))
		p.must("truce", "release", "web", "--image", secondImage)
		assert.Equal(t, 2, web.tasksOn(secondImage))

		p.write("policy.yaml", "rules: [{name: freeze, deny: [update]}]")
		for _, command := range [][]string{{"release", "web", "--tag", "1"}, {"scale", "web", "1"}, {"restart", "web"}} {
			p.mentions(p.expect(4, "truce", command...), "freeze")
		}
		assert.Equal(t, liveValues{secondImage, 2, "info"}, web.live("NAME-old"))
	})
}

func TestSeveralKeysRollTogetherAndArePromoted(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	const digest = "sha256:2222222222222222222222222222222222222222222222222222222222222222"
	p.script(control.Script{Service: "NAME-staging", Image: secondImage, ImageDigest: digest})
	for _, stack := range []string{"staging", "prod"} {
		p.write("compose.yml", "services:\n  api: {image: truce-demo:1, deploy: {update_config: {monitor: 1s}, rollback_config: {monitor: 1s}}}\n")
		p.write("stacks/"+stack+".yaml", fmt.Sprintf(`ecs:
  web: {name: NAME-%[1]s, cluster: hollow-e2e, launchType: EC2, logs: false, executionRole: none, owners: {image: {app: pipeline}, env: {VERSION: pipeline}},
    taskTags: {team: shop}, autoscaling: {min: 1, max: 2, cpu: 60}, containers: [{name: proxy, image: "proxy:1", memory: 64}, {name: app, image: "truce-demo:1", memory: 64}]}
compose:
  shop: {file: compose.yml, name: NAME-%[1]s, owners: {image: pipeline, env: {VERSION: pipeline}}}
`, stack))
		p.up("-s", stack)
	}
	p.mentions(p.expect(4, "truce", "release", "web", "shop_api", "-s", "staging", "--image", "proxy:2"), "image: {proxy: pipeline}")
	assert.Equal(t, firstImage, p.container("NAME-staging_api").Image, "one refusal stops every service")

	// A hollow task runs any image, and Swarm has none of this tag.
	result := p.result(5, "release", "web", "shop_api", "-s", "staging", "--tag", "3")
	assert.Equal(t, []bool{true, false}, []bool{result.Releases[0].Landed, result.Releases[1].Landed})
	assert.Equal(t, "truce-demo:3", *containerOf(p.running("NAME-staging"), "app").Image)
	assert.Equal(t, firstImage, p.container("NAME-staging_api").Image)

	p.mentions(p.must("truce", "release", "web", "shop_api", "-s", "staging", "--tag", "2", "--env", "VERSION=2"), "landed: web, shop_api")
	p.must("truce", "release", "web", "shop_api", "-s", "prod", "--from", "staging")
	promoted := p.running("NAME-prod")
	assert.Equal(t, []string{"truce-demo@" + digest, "proxy:1"}, []string{*containerOf(promoted, "app").Image, *containerOf(promoted, "proxy").Image})
	assert.Equal(t, secondImage, p.container("NAME-prod_api").Image)
	assert.Equal(t, []string{"VERSION=2"}, p.container("NAME-staging_api").Env)
	assert.Equal(t, "2", variablesOf(containerOf(p.running("NAME-staging"), "app"))["VERSION"])
	p.must("truce", "drift", "-s", "staging,prod")
	p.mentions(p.must("truce", "scale", "web", "3", "-s", "prod"), "the autoscaler will undo this")

	// The other stack's own config says how to reach it.
	other, calls := p.intercept()
	p.write("Pulumi.staging.yaml", p.read("Pulumi.staging.yaml")+"config:\n  docker:host: "+strings.TrimPrefix(other.env[len(other.env)-2], "DOCKER_HOST=")+"\n")
	calls.answer(`GET .*/services `, http.StatusForbidden, `{"message": "only staging is asked here"}`)
	p.mentions(p.expect(1, "truce", "release", "shop_api", "-s", "prod", "--from", "staging"), "--from staging", "only staging is asked here")
}
