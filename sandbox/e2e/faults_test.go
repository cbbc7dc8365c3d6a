package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/sandbox/control"
)

func TestSignalsLetTheStepFinishAndReleaseTheLock(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.stack("ecs:\n" + hollowService("web", bareTask))
	p.script(control.Script{Service: "NAME-web", StartDelay: time.Hour})
	p.fault(control.Hang, "ecs:CreateService")
	update := p.start("truce", "up", "--yes")
	p.awaitCall("ecs:CreateService")
	require.NoError(t, update.cmd.Process.Signal(syscall.SIGTERM))
	update.await("steps under way have 2m0s to finish")
	// Longer than the ten seconds after which the Automation API would kill the engine.
	time.Sleep(12 * time.Second)
	p.clearFaults()
	o := update.wait()
	require.Equal(t, 130, o.code, o)
	p.mentions(o, "dev: stopped; done: 1 created")
	require.NotNil(t, p.service("NAME-web"))

	// No lock or pending operation is in the way, and a watch that would last ten minutes ends at once.
	update = p.start("truce", "up", "--yes", "--json")
	update.await("web: 0/1 running")
	require.NoError(t, update.cmd.Process.Signal(syscall.SIGINT))
	o = update.wait()
	require.Equal(t, 130, o.code, o)
	assert.Empty(t, parseDocument(t, o)[0].Changes())

	p.edit("LOG: info", "LOG: debug")
	p.fault(control.Hang, "ecs:UpdateService")
	update = p.start("truce", "up", "--yes", "--grace", "1h")
	p.awaitCall("ecs:UpdateService")
	require.NoError(t, update.cmd.Process.Signal(syscall.SIGTERM))
	update.await("Interrupt again")
	require.NoError(t, update.cmd.Process.Signal(syscall.SIGTERM))
	require.Equal(t, 130, update.wait().code)
}

func TestUnlockSparesALockThatItDidNotShow(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.initStack()
	locks := filepath.Join(strings.TrimPrefix(p.env[0], "PULUMI_BACKEND_URL=file://"), ".pulumi/locks/organization", p.name, "dev")
	require.NoError(t, os.MkdirAll(locks, 0o755))
	lock := func(host string) {
		text := `{"pid": 7, "username": "ci", "hostname": "` + host + `", "timestamp": "2026-01-02T03:04:05Z"}`
		require.NoError(t, os.WriteFile(filepath.Join(locks, host+".json"), []byte(text), 0o644))
	}
	lock("dead")
	o := p.answerAfter([]string{"unlock"}, func() { lock("alive") }, "y")
	assert.NotZero(t, o.code, o)
	assert.FileExists(t, filepath.Join(locks, "alive.json"))
	p.mentions(p.must("truce", "unlock", "--yes"), "removed 2 locks")
}

func TestTwoUpdatesMeetOnAnS3Backend(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	endpoint := os.Getenv("AWS_ENDPOINT_URL")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, endpoint+"/"+p.name, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=outside/20260101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)
	p = p.with("PULUMI_BACKEND_URL=s3://"+p.name+"?use_path_style=true&endpoint="+endpoint, "CI=true")

	// The first update holds the lock for as long as its task is not healthy.
	p.stack("swarm:\n" + swarmService("api", "env: {LOG: info}, healthcheck: {test: [CMD, /demo, health], interval: 1h}, updateConfig: {monitor: 1s}"))
	first := p.start("truce", "up", "--yes")
	first.await("0/1 running")
	p.edit("LOG: info", "LOG: debug", "interval: 1h", "interval: 1s")
	locked := p.result(6, "up", "--yes")
	require.Len(t, locked.Locks, 1)
	assert.Contains(t, locked.Locks[0].Holder, "(pid ")
	assert.Empty(t, locked.Warnings, "a shared backend is fine in CI")

	second := p.start("truce", "up", "--yes", "--lock-timeout", "5m")
	second.await("waiting up to")
	assert.Equal(t, []string{"LOG=info"}, p.container("NAME-api").Env, "a live holder's lock must stand")
	require.NoError(t, first.cmd.Process.Signal(syscall.SIGTERM))
	require.Equal(t, 130, first.wait().code)
	o := second.wait()
	require.Zero(t, o.code, o)
	assert.Equal(t, 2, strings.Count(o.stderr, "reading live state"), "it must preview afresh")
	assert.Equal(t, []string{"LOG=debug"}, p.container("NAME-api").Env)
}

func TestTheDriverNeverHangs(t *testing.T) {
	t.Parallel()
	t.Run("the CLI dies before any event", func(t *testing.T) {
		t.Parallel()
		p := newProject(t)
		p.mentions(p.withPulumi("3.277.0", "kill -9 $$").expect(1, "truce", "up", "--yes"), "pulumi ended without saying why")
		p.mentions(p.withPulumi("3.277.0", "echo {}").expect(4, "truce", "up", "--yes"), "events were cut short")
	})
	t.Run("Docker stops answering", func(t *testing.T) {
		t.Parallel()
		p := newProject(t)
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer silent.Close()
		p.stack("swarm:\n" + swarmService("api", ""))
		p.mentions(p.with("DOCKER_HOST=tcp://"+silent.Addr().String()).expect(1, "truce", "preview"), "reading the Swarm at tcp://", "still working")
	})
	t.Run("AWS stops answering, and then the provider crashes", func(t *testing.T) {
		t.Parallel()
		p := newPassphraseProject(t)
		p.ecs()
		p.stack("ecs:\n" + hollowService("web", bareTask))
		p.fault(control.Hang, "ecs:RegisterTaskDefinition")
		update := p.start("truce", "up", "--yes")
		p.awaitCall("ecs:RegisterTaskDefinition")
		signalAll(children(children(update.cmd.Process.Pid)[0]), syscall.SIGKILL)
		o := update.wait()
		require.Equal(t, 1, o.code, o)

		p.fault(control.Hang, "*")
		p.mentions(p.expect(1, "truce", "preview", "--stall-timeout", "10s"), "has made no progress for 10s")
	})
}

// withPulumi puts a stand-in for the CLI alone on PATH. It tells its version, and otherwise runs a line of shell.
func (p *project) withPulumi(version, line string) *project {
	dir := p.t.TempDir()
	script := "#!/bin/sh\nif [ \"$1\" = version ]; then echo v" + version + "; exit; fi\n" + line + "\n"
	require.NoError(p.t, os.WriteFile(filepath.Join(dir, "pulumi"), []byte(script), 0o755))
	return p.with("PATH="+dir, "HOME="+dir, "TRUCE_NO_INSTALL=1")
}

func TestAClosedPipeOrTerminalNeverKillsAnUpdateHalfway(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack("swarm:\n" + swarmService("api", "env: {LOG: info}, updateConfig: {monitor: 1s}"))
	p.expect(1, "bash", "-c", "set -o pipefail; truce up --yes 2>&1 | head -1")
	assert.Equal(t, []string{"LOG=info"}, p.container("NAME-api").Env)

	p.edit("LOG: info", "LOG: debug", "monitor: 1s", "monitor: 1h")
	// Tests that run under nohup would pass on an ignored SIGHUP, which truce then leaves ignored.
	update := p.start("env", "--default-signal=HUP", "truce", "up", "--yes")
	update.await("updating service")
	signalAll([]int{update.cmd.Process.Pid, update.cmd.Process.Pid}, syscall.SIGHUP)
	require.Equal(t, 130, update.wait().code)
	assert.Equal(t, []string{"LOG=debug"}, p.container("NAME-api").Env)
	unlocked := p.result(0, "unlock", "--yes")
	assert.Empty(t, unlocked.Locks)
	assert.Empty(t, unlocked.Pending)
	p.mentions(p.expect(1, "truce", "preview", "--out", "/dev/full"), "no space left")
}
