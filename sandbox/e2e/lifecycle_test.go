package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const bothPlatforms = `
ecs:
  web:
    name: NAME-web
    cluster: e2e
    launchType: EC2
    replicas: 1
    containers:
      - name: app
        image: truce-demo:1
        memory: 64
        environment: {LOG: info, TOKEN: {config: token}}
    owners: {image: pipeline, replicas: autoscaler}
swarm:
  api:
    name: NAME-api
    image: truce-demo:1
    env: {LOG: info, TOKEN: {config: token}}
    updateConfig: {parallelism: 0, monitor: 1s}
    owners: {image: pipeline, replicas: autoscaler}
`

func (p *project) moveBothFromOutside() {
	p.release("NAME-web", image("truce-demo:2"))
	p.scale("NAME-web", 2)
	p.changeOutside("NAME-api", "--image", "truce-demo:2", "--replicas", "3")
}

func (p *project) requireEditWithOutsideChanges() {
	p.t.Helper()
	app := containerOf(p.running("NAME-web"), "app")
	assert.Equal(p.t, "truce-demo:2", *app.Image)
	assert.Equal(p.t, map[string]string{"LOG": "debug", "TOKEN": "hunter2-token"}, variablesOf(app))
	assert.EqualValues(p.t, 2, p.service("NAME-web").RunningCount)
	assert.Equal(p.t, "truce-demo:2", p.container("NAME-api").Image)
	assert.ElementsMatch(p.t, []string{"LOG=debug", "TOKEN=hunter2-token"}, p.container("NAME-api").Env)
	assert.Len(p.t, p.taskIDs("NAME-api"), 3)
}

// backendFiles returns the content of every file in the project's state backend.
func (p *project) backendFiles() map[string]string {
	root, files := strings.TrimPrefix(p.env[0], "PULUMI_BACKEND_URL=file://"), map[string]string{}
	require.NoError(p.t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(path, "meta.yaml") {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

func TestLifecycleThroughTruce(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.mentions(p.settled(), "dev: no changes")
	require.Empty(t, p.backendFiles(), "a preview must not create the stack")

	p.secret("token", "hunter2-token")
	p.stack("clusters: {main: {name: NAME}}" + strings.Replace(bothPlatforms, "cluster: e2e", "cluster: main", 1))
	p.mentions(p.expect(3, "truce", "up"), "pass --yes")
	p.mentions(p.up(), "+ web: create ecs service", "dev: 3 created")
	assert.EqualValues(t, 1, p.service("NAME-web").RunningCount)
	assert.Len(t, p.taskIDs("NAME-api"), 1)
	p.mentions(p.must("truce", "outputs"), "swarm.api.id = "+p.inspect("NAME-api").ID, "ecs.web.cluster = NAME")

	p.moveBothFromOutside()
	state := p.backendFiles()
	p.mentions(p.settled(), "web: image truce-demo:2 kept (pipeline; declared truce-demo:1)", "api: replicas 3 kept (autoscaler; declared 1)")
	assert.Equal(t, state, p.backendFiles(), "a preview must leave state untouched")

	p.edit("LOG: info", "LOG: debug")
	preview := p.expect(2, "truce", "preview", "--detailed-exitcode")
	assert.Equal(t, []string{"~ api: env LOG info -> debug", "~ web: env LOG info -> debug"},
		slices.DeleteFunc(strings.Split(preview.stdout, "\n"), func(line string) bool { return !strings.HasPrefix(line, "~") }))
	p.up()
	p.requireEditWithOutsideChanges()
	p.settled()
	p.mentions(p.must("truce", "status"), "2/2", "3/3", "image: pipeline, replicas: autoscaler")

	p.mentions(p.must("truce", "destroy", "--yes"), "dev: 3 deleted")
	assert.Nil(t, p.service("NAME-web"))
	assert.Empty(t, p.docker("service", "ls", "-q", "--filter", "name=NAME"))
}

// Without a refresh, state is stale, so this also shows that the components read live values themselves.
func TestLifecycleThroughPlainPulumi(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.secret("token", "hunter2-token")
	p.stack(bothPlatforms)
	p.must("pulumi", "up", "-s", "dev", "--yes", "--skip-preview")
	p.must("pulumi", "preview", "-s", "dev", "--expect-no-changes")

	p.moveBothFromOutside()
	p.edit("LOG: info", "LOG: debug")
	p.mentions(p.must("pulumi", "up", "-s", "dev", "--yes", "--skip-preview", "--refresh=false"), "env LOG info -> debug", "image truce-demo:2 kept")
	p.requireEditWithOutsideChanges()
	p.must("pulumi", "preview", "-s", "dev", "--expect-no-changes")

	p.edit("{LOG: debug,", "{CRASH_AFTER: 1ms, LOG: debug,")
	failed := p.start("pulumi", "up", "-s", "dev", "--yes", "--skip-preview").wait()
	require.NotZero(t, failed.code, failed)
	p.mentions(failed, `container "app" exited, exit code 1`, "the container exited with code 1")

	p.must("pulumi", "destroy", "-s", "dev", "--yes", "--skip-preview")
	assert.Nil(t, p.service("NAME-web"))
	assert.Empty(t, p.docker("service", "ls", "-q", "--filter", "name=NAME"))
}
