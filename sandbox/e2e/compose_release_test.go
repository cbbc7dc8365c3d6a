package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/composetest"
)

// The first release and docker stack deploy both deploy these files, and read them differently. The stack plain
// differs only in its services, and named also in a network's name and a secret's labels.
var readTwoWays = map[string]string{
	"base.yml": `
services:
  web:
    image: truce-demo:1
    stop_grace_period: 1s
    hostname: $ZONE-web
    read_only: true
    environment: {LOG: info, VERSION: 1.10, ZIP: 01234, API_TOKEN: 0x10, NEVER_SET: , NESTED: "${NEVER_SET:-${ZONE}}", LOGIN: "db/${LOGIN}"}
    labels: {version: 2.0}
    networks: {default: {aliases: [first]}}
    secrets: [token, {source: token, target: again}]
    configs: [settings]
    deploy: {update_config: {monitor: 1s}}
  idle:
    image: truce-demo:1
    ports: ["9001", "9000"]
    volumes: [/b:/b, /a:/a, {type: tmpfs, target: /sized, tmpfs: {size: 1048576}}]
    healthcheck: {test: [CMD, /demo, health]}
    deploy: {replicas: 0}
secrets: {token: {file: token.txt}}
configs: {settings: {file: token.txt}}
`,
	"override.yml": `
services:
  web: {read_only: false, networks: {default: {aliases: [second]}}}
  idle: {healthcheck: {test: [CMD, /demo, other]}}
`,
	"named.yml": `
services:
  idle: {image: truce-demo:1, networks: [back], secrets: [key], deploy: {replicas: 0}}
networks: {back: {name: $PREFIX-back}}
secrets: {key: {file: token.txt, labels: {version: 1.10}}}
`,
	// Only the first release deploys this one.
	"loose.yml": `
services:
  idle: {image: truce-demo:1, user: 1000, environment: {DEBUG: true, VERSION: 1.10}, deploy: {replicas: 0, resources: {limits: {cpus: 0.5, memory: 64Mi}}}}
`,
	"token.txt": "first-token",
	"stacks/dev.yaml": `
compose:
  plain: {name: NAME, file: [base.yml, override.yml], variables: {ZONE: west, LOGIN: {config: login}}}
  named: {name: NAME-named, file: named.yml, variables: {PREFIX: NAME}}
  loose: {name: NAME-loose, file: loose.yml}
`,
}

func TestComposeServicesOfTheReleaseShowNoChange(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	old, truce := p.onTheRelease()
	old.must(truce, "init")
	p.secret("login", "hunter2-login")
	for name, text := range readTwoWays {
		p.write(name, text)
	}
	old.must(truce, "up", "--yes")
	running := func() []any {
		return []any{p.taskIDs("NAME_web"), p.inspect("NAME_web").Version, p.inspect("NAME_idle").Version, p.inspect("NAME-named_idle").Version, p.inspect("NAME-loose_idle").Version}
	}
	before := running()

	p.mentions(p.up(), "dev: no changes", "services.web.environment.VERSION: is a YAML number")
	p.mentions(p.must("truce", "drift"), "no drift")
	p.must("pulumi", "preview", "-s", "dev", "--expect-no-changes")
	require.Equal(t, before, running())

	p.must("truce", "upgrade", "--yes")
	p.settled()
	require.Equal(t, before, running())

	// An edit changes only what it names.
	p.write("override.yml", readTwoWays["override.yml"]+"  new: {image: truce-demo:1, environment: {VERSION: 1.10}, deploy: {replicas: 0}}\n")
	p.write("base.yml", strings.Replace(readTwoWays["base.yml"], "LOG: info", "LOG: debug", 1))
	assert.NotContains(t, p.up().String(), "changed outside", "nobody else has touched the stack")
	assert.ElementsMatch(t, []string{"LOG=debug", "VERSION=1.10", "ZIP=01234", "API_TOKEN=0x10", "NESTED=west", "LOGIN=db/hunter2-login"}, p.container("NAME_web").Env)
	assert.Equal(t, "west-web", p.container("NAME_web").Hostname)
	assert.Equal(t, []string{"VERSION=1.1"}, p.container("NAME_new").Env, "a new service is as Docker reads it")
}

// beyondTheRelease matches what generated files hold that the first release refuses.
var beyondTheRelease = regexp.MustCompile(`(?m)^ +(init|tty|stdin_open|ulimits): .*\n|, pids: \d+|, labels: \[team=shop\]|, template_driver: golang`)

func TestGeneratedComposeServicesOfTheReleaseShowNoChange(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	old, truce := p.onTheRelease()
	old.must(truce, "init")
	stack := "compose:\n"
	for seed := range *composeSeeds {
		for name, text := range composetest.New(seed, generatedServices...).Texts() {
			p.write(fmt.Sprint(seed, "/", name), beyondTheRelease.ReplaceAllString(text, ""))
		}
		stack += fmt.Sprintf("  NAME-%d:\n    file: [%[1]d/base.yml, %[1]d/override.yml, no-tasks.yml]\n", seed)
		stack += fmt.Sprintf("    variables: {STACK: NAME-%d, PORTS: %d, TAG: 1, INHERITED: given}\n", seed, 4000+rand.IntN(2000))
	}
	p.write("no-tasks.yml", "services: {api: &none {deploy: {replicas: 0}}, web: *none, worker: *none}")
	p.stack(stack)
	old.must(truce, "up", "--yes")
	p.settled()
	p.must("truce", "upgrade", "--yes")
	p.settled()
	p.mentions(p.must("truce", "drift"), "no drift")
}
