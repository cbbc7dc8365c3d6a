package e2e

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const namedObjects = `
networks: {net: {name: NAME-net, internal: false}}
secrets: {key: {name: NAME-key, data: first-secret}}
x-service: &service {image: 'truce-demo:1', networks: [net], secrets: [key], stopGracePeriod: 1s, updateConfig: {parallelism: 0, monitor: 1s}}
swarm:
  api: {<<: *service, name: NAME-api, owners: {image: ci, replicas: autoscaler}}
  agent: {<<: *service, name: NAME-agent, mode: global}
  apart: {name: NAME-apart, image: 'truce-demo:1', updateConfig: {monitor: 1s}}
`

var bothOutages = []string{"--allow", "replace:api", "--allow", "replace:agent"}

func (p *project) isInternal() bool {
	return p.docker("network", "inspect", "-f", "{{.Internal}}", "NAME-net") == "true"
}

func TestANetworkAndANamedSecretAreMadeAgainUnderTheirServices(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack(namedObjects)
	p.up()
	p.changeOutside("NAME-api", "--image", secondImage, "--replicas", "2")
	id, apart := p.inspect("NAME-api").ID, p.taskIDs("NAME-apart")
	p.edit("internal: false", "internal: true", "first-secret", "second-secret")

	p.docker("service", "create", "--detach", "--no-resolve-image", "--name", "NAME-foreign", "--network", "NAME-net", "--replicas", "0", "truce-demo:1")
	p.mentions(p.expect(4, "truce", slices.Concat([]string{"up", "--yes"}, bothOutages)...), "in use outside this stack: service NAME-foreign")
	p.docker("service", "rm", "NAME-foreign")
	p.mentions(p.expect(4, "truce", "up", "--yes", "--allow", "replace:api"), "agent: an outage: it stops while", "network NAME-net", "secret NAME-key", "--allow replace:agent")
	require.False(t, p.isInternal())

	p.must("truce", "preview", "--out", "plan.json")
	p.up(append(bothOutages, "--plan", "plan.json")...)
	assert.True(t, p.isInternal())
	assert.Equal(t, "second-secret", p.inside("NAME-api", "cat", "/run/secrets/key"))
	assert.Equal(t, "second-secret", p.inside("NAME-agent", "cat", "/run/secrets/key"))
	live := p.inspect("NAME-api")
	assert.Equal(t, []any{id, secondImage, 2, apart}, []any{live.ID, p.container("NAME-api").Image, len(p.taskIDs("NAME-api")), p.taskIDs("NAME-apart")})
	assert.Equal(t, map[string]string{markLabel: p.name + "/dev"}, live.Spec.Labels)
	p.mentions(p.must("truce", "drift"), "no drift")

	// What cannot work is refused before anything stops.
	p.docker("network", "create", "--driver", "overlay", "--subnet", "10.251.20.0/24", "NAME-other")
	tasks := p.taskIDs("NAME-api")
	p.edit("internal: true", "subnets: [10.251.20.0/25]")
	p.mentions(p.expect(1, "truce", slices.Concat([]string{"up", "--yes"}, bothOutages)...), "overlaps 10.251.20.0/24 of network NAME-other")
	p.edit("subnets: [10.251.20.0/25]", "driver: absent")
	p.mentions(p.expect(1, "truce", slices.Concat([]string{"up", "--yes"}, bothOutages)...), "has no network driver absent")
	assert.Equal(t, tasks, p.taskIDs("NAME-api"))

	// A service that leaves the network in the same update must not be stopped after it has left.
	p.edit("driver: absent", "internal: false", "mode: global}", "mode: global, networks: []}")
	p.up(bothOutages...)
	assert.Equal(t, "second-secret", p.inside("NAME-agent", "cat", "/run/secrets/key"))
	p.settled()
}

func TestAServiceThatWasPutOnANetworkByHandIsStillTheStacksOwn(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack("networks: {net: {name: NAME-net, internal: false}}\nswarm:\n" + swarmService("api", "replicas: 0, networks: [net]") + swarmService("apart", "replicas: 0"))
	p.up()
	p.docker("service", "update", "--detach", "--network-add", "NAME-net", "NAME-apart")
	p.edit("internal: false", "internal: true")
	p.up("--allow", "replace:api", "--allow", "replace:apart")
	assert.True(t, p.isInternal())
	assert.Empty(t, p.inspect("NAME-apart").Spec.TaskTemplate.Networks)
	p.settled()
}

func TestAServiceThatGoesByAnObjectsLiveNameIsStartedAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack(strings.Replace(namedObjects, "networks: [net], secrets: [key]", "networks: [NAME-net], secrets: [{source: NAME-key, target: key}]", 1))
	p.up()
	p.edit("internal: false", "internal: true", "first-secret", "second-secret")
	p.up(bothOutages...)
	assert.Equal(t, "second-secret", p.inside("NAME-api", "cat", "/run/secrets/key"))

	// An ID ties a service to the old one.
	p.edit("apart: {", "apart: {networks: ["+p.docker("network", "inspect", "-f", "{{.Id}}", "NAME-net")+"], ")
	p.up()
	p.edit("internal: true", "internal: false")
	p.mentions(p.expect(4, "truce", slices.Concat([]string{"up", "--yes", "--allow", "replace:apart"}, bothOutages)...), "nothing would start apart")
	assert.True(t, p.isInternal())
}

func TestAnUpdateThatFailsAfterAnObjectWasMadeAgainCanBeMended(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack(namedObjects)
	p.up()
	p.edit("internal: false", "internal: true", "first-secret", "second-secret", "name: NAME-api,", "name: "+p.name+"-api, command: [/demo, exit, '1'],")
	p.expect(5, "truce", slices.Concat([]string{"up", "--yes"}, bothOutages)...)
	p.edit(" command: [/demo, exit, '1'],", "")
	p.up()
	assert.Equal(t, "second-secret", p.inside("NAME-api", "cat", "/run/secrets/key"))
	p.settled()
}

func TestAServiceThatIsRolledBackOntoAnObjectIsNotStopped(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack("networks: {net: {name: NAME-net, internal: false}}\nswarm:\n" +
		swarmService("api", "networks: [net], stopGracePeriod: 1s, updateConfig: {monitor: 5s, failureAction: rollback}"))
	p.up()
	p.edit("internal: false", "internal: true", "networks: [net]", "command: [/demo, exit, '1']")

	// The network's turn begins with a list of all tasks. That is held until the service has had its update.
	var update atomic.Pointer[process]
	daemon, written := daemonProxy(), make(chan struct{})
	noteWrite := sync.OnceFunc(func() { close(written) })
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/tasks") && r.URL.RawQuery == "" {
			time.Sleep(time.Second)
			if strings.Contains(update.Load().stderr.String(), "creating network") {
				select {
				case <-written:
				case <-r.Context().Done():
				}
			}
		}
		daemon.ServeHTTP(w, r)
		if strings.HasSuffix(r.URL.Path, "/update") {
			noteWrite()
		}
	}))
	t.Cleanup(proxy.Close)
	update.Store(p.with("DOCKER_HOST=tcp://"+proxy.Listener.Addr().String()).start("truce", "up", "--yes", "--allow", "replace:api"))
	o := update.Load().wait()
	require.NotZero(t, o.code, o)
	p.mentions(o, "NAME-api has had its update and still uses it")
	assert.False(t, p.isInternal())
	eventually(t, func() bool { return p.docker("ps", "-q", "--filter", "name=NAME-api") != "" }, "it must go on serving")

	p.edit("command: [/demo, exit, '1']", "networks: []")
	p.up("--allow", "replace:api")
	assert.True(t, p.isInternal())
	p.settled()
}

func TestAServiceMayLeaveAnObjectJustAfterItWasRead(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack("networks: {net: {name: NAME-net, internal: false}}\nswarm:\n" + swarmService("api", "networks: [net], stopGracePeriod: 1s, updateConfig: {monitor: 1s}"))
	p.up()
	p.edit("internal: false", "internal: true", "networks: [net]", "networks: []")

	// The network's turn reads the service, and gets that answer only once the service has had its update.
	var update atomic.Pointer[process]
	var pending, turn, read, written atomic.Bool
	await := func(r *http.Request, flag *atomic.Bool) {
		for !flag.Load() && r.Context().Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
	}
	daemon := daemonProxy()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/update"):
			pending.Store(true)
			await(r, &read)
			defer written.Store(true)
		case strings.HasSuffix(r.URL.Path, "/tasks") && r.URL.RawQuery == "":
			time.Sleep(time.Second)
			if strings.Contains(update.Load().stderr.String(), "creating network") {
				await(r, &pending)
				turn.Store(true)
			}
		case strings.Contains(r.URL.Path, "/services") && turn.Load() && !read.Load():
			stale := httptest.NewRecorder()
			daemon.ServeHTTP(stale, r)
			read.Store(true)
			await(r, &written)
			time.Sleep(200 * time.Millisecond)
			_, _ = stale.Body.WriteTo(w)
			return
		}
		daemon.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	update.Store(p.with("DOCKER_HOST=tcp://"+proxy.Listener.Addr().String()).start("truce", "up", "--yes", "--allow", "replace:api"))
	o := update.Load().wait()
	require.Zero(t, o.code, o)
	assert.True(t, p.isInternal())
	p.settled()
}

func TestServicesThatAKilledUpdateStoppedAreStartedByTheNext(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	daemon := newSwarmSubject(p)
	p.stack(namedObjects)
	p.up()
	p.edit("internal: false", "internal: true")
	daemon.during("network", func(r *process) { r.killAll() }, slices.Concat([]string{"up", "--yes"}, bothOutages)...)
	assert.Empty(t, p.docker("ps", "-q", "--filter", "name=NAME-api"))
	p.mentions(p.expect(5, "truce", "why", "api"), "Truce stopped it to make NAME-net again", "run truce up")

	// The edit is taken back, as one would in an outage.
	p.edit("internal: true", "internal: false")
	p.recoverAsDocumented()
	assert.False(t, p.isInternal())
	assert.Equal(t, "first-secret", p.inside("NAME-api", "cat", "/run/secrets/key"))
	assert.Equal(t, "first-secret", p.inside("NAME-agent", "cat", "/run/secrets/key"))
}

func TestThePreviewSaysWhyAStoppedServiceJoinsItsOwnNetwork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack("networks: {net: {name: NAME-net, internal: false}}\nswarm:\n" + swarmService("api", "networks: [net], stopGracePeriod: 1s, updateConfig: {monitor: 1s}"))
	p.up()
	p.edit("internal: false", "internal: true")

	var remade atomic.Bool
	daemon := daemonProxy()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/networks/create") {
			remade.Store(true)
		}
		if remade.Load() && strings.HasSuffix(r.URL.Path, "/update") {
			http.Error(w, "refused", http.StatusForbidden)
			return
		}
		daemon.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	p.with("DOCKER_HOST=tcp://"+proxy.Listener.Addr().String()).expect(1, "truce", "up", "--yes", "--allow", "replace:api")
	require.True(t, p.isInternal())
	p.mentions(p.must("truce", "preview"), "stopped by an update that did not finish")
	p.up()
	p.settled()
}

func TestWhatPulumiDockerCannotDoIsSaid(t *testing.T) {
	t.Parallel()
	p := newDockerProject(t)
	p.stack(namedObjects)
	p.up()
	p.edit("first-secret", "second-secret")
	p.mentions(p.expect(4, "truce", slices.Concat([]string{"up", "--yes"}, bothOutages)...), "pulumi-docker cannot change secret NAME-key while api uses it", "truce upgrade")

	p.edit("second-secret", "first-secret", "internal: false", "internal: true")
	p.mentions(p.expect(4, "truce", slices.Concat([]string{"up", "--yes"}, bothOutages)...), "pulumi-docker cannot change network NAME-net while api uses it")
	p.edit("{net: {name: NAME-net", "{inner: {name: NAME-inner", "[net]", "[inner]")
	p.up(bothOutages...)
	assert.Equal(t, "true", p.docker("network", "inspect", "-f", "{{.Internal}}", "NAME-inner"))

	p.changeOutside("NAME-apart", "--detach", "--init")
	p.mentions(p.must("truce", "drift"), "apart: the service has init, which pulumi-docker cannot see")
	p.changeOutside("NAME-apart", "--detach", "--mount-add", "type=tmpfs,dst=/t,tmpfs-size=1m")
	p.mentions(p.expect(1, "truce", "drift"), "NAME-apart has a tmpfs mount with options at /t", "truce upgrade")
	p.must("truce", "upgrade", "--yes")
	p.mentions(p.up(), "apart: init true removed")
}
