package e2e

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/automation"
	"github.com/truce-iac/truce/sandbox/internal/plugin"
)

const commandDeadline = 8 * time.Minute

func TestMain(m *testing.M) {
	if !strings.HasPrefix(os.Getenv("AWS_ENDPOINT_URL"), "http://127.0.0.1:") || os.Getenv("SANDBOX_TOOLS") == "" {
		fmt.Fprintln(os.Stderr, "the sandbox is not loaded; run make test, or: make sandbox && . .sandbox/env")
		os.Exit(1)
	}
	if os.Getenv("SANDBOX_TOOLS") == "packages" {
		// GOGC trades memory for time, which is safe since the adapter limits its providers' memory.
		if err := errors.Join(os.Setenv("SANDBOX_CACHE_SCHEMA", "1"), os.Setenv("GOGC", "800")); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

// project is a folder made by truce init, with a backend, an AWS access key and a name of its own.
// In files and arguments, NAME stands for that name. Whatever starts with it is removed afterwards.
type project struct {
	t         *testing.T
	dir, name string
	env       []string
	commands  *commandCount
	// secretsURL names the secrets provider of the stack dev. It is empty for a passphrase.
	secretsURL string
}

// commandCount tells whether a command has its project's access key to itself.
type commandCount struct{ started, running atomic.Int32 }

// newProject only warns of failed checks, as a released project does. Many tests deploy what cannot run, or name
// subnets and roles that do not exist.
//
// Its stack dev is under KMS, because the engine spends half of each start on stretching a passphrase.
func newProject(t *testing.T) *project {
	p := newPassphraseProject(t)
	p.secretsURL = p.kmsKey()
	p.write("Pulumi.dev.yaml", "secretsprovider: "+p.secretsURL+"\n")
	return p
}

// newPassphraseProject is newProject with no config file, and so with the default secrets provider.
func newPassphraseProject(t *testing.T) *project {
	p := newFolder(t)
	p.must("truce", "init")
	p.write("Pulumi.yaml", strings.Replace(p.read("Pulumi.yaml"), "truce:\n  verify: true\n", "", 1))
	return p
}

// newDockerProject is newProject with pulumi-docker for Swarm, as the first release made it.
func newDockerProject(t *testing.T) *project {
	p := newProject(t)
	p.unlistProvider()
	return p
}

func (p *project) unlistProvider() {
	const listed = "plugins:\n  providers:\n    - name: truce\n      path: provider\n"
	require.Contains(p.t, p.read("Pulumi.yaml"), listed)
	p.write("Pulumi.yaml", strings.Replace(p.read("Pulumi.yaml"), listed, "", 1))
	require.NoError(p.t, os.RemoveAll(filepath.Join(p.dir, "provider")))
}

func (p *project) hasOwnProvider() bool {
	return strings.Contains(p.read("Pulumi.yaml"), "path: provider")
}

// onBothProviders runs a Swarm test with Truce's own provider and with pulumi-docker.
func onBothProviders(t *testing.T, test func(*testing.T, *project)) {
	t.Parallel()
	for name, create := range map[string]func(*testing.T) *project{"own": newProject, "pulumi-docker": newDockerProject} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// newFolder is newProject without the truce init.
func newFolder(t *testing.T) *project {
	name := "t" + strings.ToLower(rand.Text()[:7])
	p := &project{t: t, name: name, dir: filepath.Join(t.TempDir(), name), commands: &commandCount{}}
	require.NoError(t, os.Mkdir(p.dir, 0o755))
	p.env = []string{"PULUMI_BACKEND_URL=file://" + t.TempDir(), "AWS_ACCESS_KEY_ID=" + name, "CI=", "GITHUB_ACTIONS=", "GITLAB_CI="}
	p.env = append(p.env, plugin.PoolVariable+"="+providerPool(t))
	t.Cleanup(p.removeFromSwarm)
	t.Cleanup(p.removeFromECS)
	return p
}

// providerPool lets a project's commands share an AWS provider, whose start would be much of each one's time.
func providerPool(t *testing.T) string {
	dir := t.TempDir()
	pool, err := plugin.OpenPool(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, pool.Close()) })
	return dir
}

// with returns the project with more environment variables.
func (p *project) with(env ...string) *project {
	other := *p
	other.env = slices.Concat(p.env, env)
	return &other
}

func (p *project) expand(text string) string { return strings.ReplaceAll(text, "NAME", p.name) }

func (p *project) write(name, text string) {
	path := filepath.Join(p.dir, name)
	require.NoError(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(p.t, os.WriteFile(path, []byte(p.expand(text)), 0o644))
}

func (p *project) read(name string) string {
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	require.NoError(p.t, err)
	return string(data)
}

func (p *project) stack(text string) { p.write("stacks/dev.yaml", text) }

// edit replaces every old in the stack file with new, pair by pair.
func (p *project) edit(pairs ...string) {
	p.t.Helper()
	text := p.read("stacks/dev.yaml")
	for pair := range slices.Chunk(pairs, 2) {
		require.Contains(p.t, text, p.expand(pair[0]))
		text = strings.ReplaceAll(text, p.expand(pair[0]), pair[1])
	}
	p.stack(text)
}

// outcome is how a command ended.
type outcome struct {
	code           int
	stdout, stderr string
}

func (o outcome) String() string { return o.stdout + o.stderr }

// process is a running command.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	// counted is nil for a process that was started by hand.
	counted *commandCount
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func (p *project) start(program string, args ...string) *process {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), commandDeadline)
	p.t.Cleanup(cancel)
	running := &process{t: p.t, cmd: exec.CommandContext(ctx, program)}
	for _, arg := range args {
		running.cmd.Args = append(running.cmd.Args, p.expand(arg))
	}
	running.cmd.Dir, running.cmd.Env, running.cmd.WaitDelay = p.dir, append(os.Environ(), p.env...), time.Second
	running.cmd.Stdout, running.cmd.Stderr = &running.stdout, &running.stderr
	require.NoError(p.t, running.cmd.Start())
	running.counted = p.commands
	p.commands.started.Add(1)
	p.commands.running.Add(1)
	return running
}

func (r *process) wait() outcome {
	_ = r.cmd.Wait()
	if r.counted != nil {
		r.counted.running.Add(-1)
	}
	return outcome{r.cmd.ProcessState.ExitCode(), r.stdout.String(), r.stderr.String()}
}

// await waits until the command has printed some text.
func (r *process) await(text string) {
	r.t.Helper()
	eventually(r.t, func() bool { return strings.Contains(r.stdout.String()+r.stderr.String(), text) }, "waiting for %q in:\n%s%s", text, &r.stdout, &r.stderr)
}

func eventually(t *testing.T, condition func() bool, message ...any) {
	t.Helper()
	for deadline := time.Now().Add(4 * time.Minute); ; {
		began := time.Now()
		if condition() {
			return
		}
		require.True(t, time.Now().Before(deadline), message...)
		// A condition that starts a program must leave the processor to the other tests.
		time.Sleep(min(max(50*time.Millisecond, 2*time.Since(began)), 500*time.Millisecond))
	}
}

// expect runs a command that must end with an exit code.
func (p *project) expect(code int, program string, args ...string) outcome {
	p.t.Helper()
	defer p.auditCalls(program, args)()
	o := p.start(program, args...).wait()
	require.Equal(p.t, code, o.code, "%s %v:\n%s", program, args, o)
	return o
}

func (p *project) must(program string, args ...string) outcome {
	p.t.Helper()
	return p.expect(0, program, args...)
}

func (p *project) up(args ...string) outcome {
	p.t.Helper()
	return p.must("truce", append([]string{"up", "--yes"}, args...)...)
}

// result runs truce with --json, and returns the first stack's result.
func (p *project) result(code int, args ...string) *automation.Result {
	p.t.Helper()
	return parseDocument(p.t, p.expect(code, "truce", append([]string{"--json"}, args...)...))[0]
}

func parseDocument(t *testing.T, o outcome) []*automation.Result {
	t.Helper()
	var document struct {
		Version, ExitCode int
		Stacks            []*automation.Result
	}
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &document), o)
	require.Equal(t, 1, document.Version)
	require.Equal(t, o.code, document.ExitCode)
	require.NotEmpty(t, document.Stacks, o)
	return document.Stacks
}

// settled requires an empty preview.
func (p *project) settled() outcome {
	p.t.Helper()
	return p.must("truce", "preview", "--detailed-exitcode")
}

func (p *project) initStack() {
	p.t.Helper()
	p.must("pulumi", "stack", "init", "dev", "--no-select", "--secrets-provider", cmp.Or(p.secretsURL, "passphrase"))
}

// secret sets a secret in the config of the stack dev, which it creates if need be.
func (p *project) secret(key, value string) {
	p.t.Helper()
	// Creating the stack writes its key, or its salt, to the file.
	if config, _ := os.ReadFile(filepath.Join(p.dir, "Pulumi.dev.yaml")); !bytes.Contains(config, []byte("encrypt")) {
		p.initStack()
	}
	p.must("pulumi", "config", "set", "-s", "dev", "--secret", key, value)
}

// mentions requires every fragment in a command's output.
func (p *project) mentions(o outcome, fragments ...string) {
	p.t.Helper()
	for _, fragment := range fragments {
		require.Contains(p.t, o.String(), p.expand(fragment))
	}
}
