package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInitWithNoBackendSetsUpALocalOne(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	// env -u, because an empty passphrase is still a passphrase.
	bare := func(code int, args ...string) outcome {
		return p.expect(code, "env", append([]string{"-u", "PULUMI_BACKEND_URL", "-u", "PULUMI_CONFIG_PASSPHRASE", "PULUMI_CREDENTIALS_PATH=" + t.TempDir()}, args...)...)
	}
	p.mentions(bare(0, "truce", "init"), "state stays on this machine", "passphrase in .truce/passphrase")
	p.mentions(bare(3, "truce", "init"), "already holds a Pulumi project")
	p.stack("swarm:\n" + swarmService("api", "replicas: 0"))
	p.mentions(bare(0, "CI=true", "truce", "up", "--yes"), "will be lost when this CI job ends", "1 created")
	assert.NotEmpty(t, p.inspect("NAME-api").ID)
	assert.FileExists(t, filepath.Join(p.dir, ".truce/.pulumi/stacks", p.name, "dev.json"))
	bare(0, "PULUMI_CONFIG_PASSPHRASE_FILE=.truce/passphrase", "pulumi", "preview", "-s", "dev", "--expect-no-changes")
}

func TestAnOldOrMissingEngineIsNamed(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.mentions(p.withPulumi("3.125.0", "exit 1").expect(1, "truce", "preview"), "is v3.125.0, which is too old", "install Pulumi v3.277.0 or later")
	// The installer's download goes to a proxy that is not there.
	offline := p.with("PATH=", "HOME="+t.TempDir(), "HTTPS_PROXY=http://127.0.0.1:1", "https_proxy=http://127.0.0.1:1", "NO_PROXY=", "no_proxy=")
	p.mentions(offline.expect(1, "truce", "preview"), "pulumi is not on PATH; installing v3.277.0", "installing it failed", "get.pulumi.com")
	offline.must("truce", "validate")
}

func TestMissingReferencesStopBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack("swarm:\n" + swarmService("fine", "") + swarmService("api", "networks: [NAME-absent]"))
	result := p.result(3, "up", "--yes")
	require.Len(t, result.Error.Problems, 1)
	assert.Contains(t, result.Error.Problems[0].String(), "stacks/dev.yaml:3: swarm.api.networks[0]: the Swarm has no network")
	assert.Empty(t, p.docker("service", "ls", "-q", "--filter", "name=NAME"))
}

// onTerminal runs truce up on a pseudo-terminal, and answers its question.
func (p *project) onTerminal(answer string) outcome { return p.onTerminalAfter(func() {}, answer) }

// onTerminalAfter calls meanwhile when the first question is open, and then answers one question after another.
func (p *project) onTerminalAfter(meanwhile func(), answers ...string) outcome {
	return p.answerAfter([]string{"up"}, meanwhile, answers...)
}

// answerAfter is onTerminalAfter for any command.
func (p *project) answerAfter(args []string, meanwhile func(), answers ...string) outcome {
	running := &process{t: p.t, cmd: exec.CommandContext(p.t.Context(), "truce", args...)}
	running.cmd.Dir, running.cmd.Env = p.dir, append(append(os.Environ(), "TERM=xterm", "NO_COLOR="), p.env...)
	terminal, err := pty.Start(running.cmd)
	require.NoError(p.t, err)
	defer terminal.Close()
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(&running.stdout, terminal)
		close(drained)
	}()
	running.await("[y/N]")
	meanwhile()
	for asked, answer := range answers {
		eventually(p.t, func() bool { return strings.Count(running.stdout.String(), "[y/N]") > asked }, "no question %d in:\n%s", asked+1, &running.stdout)
		_, err = terminal.WriteString(answer + "\n")
		require.NoError(p.t, err)
	}
	<-drained
	return running.wait()
}

func TestUpAsksOnATerminal(t *testing.T) {
	t.Parallel()
	// pulumi-docker takes long enough over a creation for its line to be redrawn.
	p := newDockerProject(t)
	p.stack("swarm:\n" + swarmService("api", "updateConfig: {monitor: 1s}"))
	declined := p.with("NO_COLOR=1").onTerminal("n")
	assert.Equal(t, 1, declined.code)
	assert.NotContains(t, declined.stdout, "\x1b[32m")
	assert.Empty(t, p.docker("service", "ls", "-q", "--filter", "name=NAME"))
	assert.Empty(t, p.backendFiles())

	accepted := p.onTerminal("y")
	require.Zero(t, accepted.code, accepted)
	assert.Contains(t, accepted.stdout, "\x1b[32m+ api")
	assert.Greater(t, strings.Count(accepted.stdout, "api: creating service"), 1, "progress must be redrawn in place")
	assert.Len(t, p.taskIDs("NAME-api"), 1)
}

func TestThisRepositoryIsAPulumiProject(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	// The config stays out of the checkout, and the test is only a preview, since the demo's names are fixed.
	config := filepath.Join(p.dir, "Pulumi.demo.yaml")
	p.write("Pulumi.yaml", "name: truce\nruntime: go\n")
	p.must("pulumi", "stack", "init", "demo", "--no-select")
	// The engine builds the program, which links sooner without debug information.
	p.mentions(p.with("GOFLAGS=-ldflags=-s").must("pulumi", "-C", repository(t), "preview", "-s", "demo", "--config-file", config), "truce:index:EcsService", "truce:index:SwarmService")
}
