package compose

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/docker/cli/cli/compose/convert"
	dockerloader "github.com/docker/cli/cli/compose/loader"
	"github.com/docker/cli/cli/compose/types"
	"github.com/moby/moby/api/types/swarm"
	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/composetest"
	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/fields"
)

var testVariables = map[string]string{"STACK": "shop", "TAG": "1", "PORTS": "2000", "INHERITED": "from the shell", "HOME": "/home/dev", "MODE": "0440"}

// both reads the same files with Load and as docker stack deploy does, and requires the same stack.
func both(t *testing.T, texts map[string]string, files ...string) *Stack {
	t.Helper()
	dir, variables := t.TempDir(), map[string]fields.Value{}
	for name, text := range texts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	for name, text := range testVariables {
		variables[name] = fields.Value{Text: text}
	}
	// Docker reads an env file's bare names from the process.
	t.Setenv("INHERITED", testVariables["INHERITED"])
	stack, problems := Load(Options{Folder: &decode.Folder{Dir: dir}, Name: "shop", Files: files, Variables: variables, OwnProvider: true, Budget: &Budget{}})
	require.Empty(t, problems, texts)

	logrus.SetOutput(io.Discard)
	defer logrus.SetOutput(os.Stderr)
	details := types.ConfigDetails{WorkingDir: dir, Environment: testVariables}
	for _, name := range files {
		parsed, err := dockerloader.ParseYAML([]byte(texts[name]))
		require.NoError(t, err, texts[name])
		details.ConfigFiles = append(details.ConfigFiles, types.ConfigFile{Filename: name, Config: parsed})
	}
	config, err := dockerloader.Load(details)
	require.NoError(t, err, texts)
	namespace := convert.NewNamespace("shop")
	want, err := convert.Services(t.Context(), namespace, config, offline{})
	require.NoError(t, err, texts)
	require.Len(t, stack.Services, len(want))
	for name, spec := range want {
		require.Equal(t, spec, stack.Services[name].spec, texts)
	}
	secrets, err := convert.Secrets(namespace, config.Secrets)
	require.NoError(t, err)
	configs, err := convert.Configs(namespace, config.Configs)
	require.NoError(t, err)
	var contents []Content
	for _, s := range secrets {
		contents = append(contents, contentOf(s.Annotations, s.Data, s.Driver, s.Templating))
	}
	for _, c := range configs {
		contents = append(contents, contentOf(c.Annotations, c.Data, nil, c.Templating))
	}
	require.ElementsMatch(t, contents, append(stack.Secrets, stack.Configs...))
	return stack
}

func contentOf(named swarm.Annotations, data []byte, driver, templating *swarm.Driver) Content {
	c := Content{Name: named.Name, Labels: named.Labels, Data: string(data)}
	if driver != nil {
		c.Driver, c.DriverOptions = driver.Name, driver.Options
	}
	if templating != nil {
		c.TemplateDriver = templating.Name
	}
	return c
}

func TestGeneratedFilesConvertAsInDocker(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			project := composetest.New(seed, "web", "api")
			both(t, project.Texts(), composetest.Files[:1+seed%2]...)
		})
	}
}

func TestOddFilesThatDockerTakesConvertAsInDocker(t *testing.T) {
	for name, text := range map[string]string{
		"jobs":             "services: {a: {image: a, deploy: {mode: replicated-job, replicas: 3}}, b: {image: a, deploy: {mode: global-job}}}",
		"no value":         "services: {a: {image: a, environment: [NEVER_SET, INHERITED]}, b: {image: a, environment: {NEVER_SET: }}}",
		"numbers":          "services: {a: {image: a, environment: {A: 0x10, B: 1e3, C: 1_000}, deploy: {replicas: 0x2}}}",
		"nested default":   "services: {a: {image: a, environment: {A: '${UNSET:-${TAG}}', B: '${TAG:?is-needed}'}}}",
		"mode in variable": "services: {a: {image: a, secrets: [{source: s, mode: $MODE}]}}\nsecrets: {s: {external: true}}",
		"unchecked keys":   "services: {a: {image: a, secrets: [{source: s, note: x}], volumes: [{type: bind, source: /a, target: /a, bind: {create_host_path: true}}]}}\nsecrets: {s: {external: true}}",
		"YAML tag":         "services: {a: {image: a, command: !override [x]}}",
		"two documents":    "services: {a: {image: a}}\n---\nservices: {b: {image: b}}",
		"old external":     "version: '3.4'\nservices: {a: {image: a, networks: [n], volumes: [vol:/v]}}\nnetworks: {n: {external: {name: m}}}\nvolumes: {vol: {external: {name: w}}}",
		"secret driver":    "services: {a: {image: a, secrets: [s]}}\nsecrets: {s: {driver: vault, driver_opts: {path: a}, template_driver: golang}}",
		"credential spec":  "services: {a: {image: a, credential_spec: {config: c}}, b: {image: a, credential_spec: {registry: r}}}\nconfigs: {c: {file: c.yml}}",
		"mount types":      "services: {a: {image: a, volumes: [{type: cluster, source: 'group:g', target: /g}, {type: volume, source: v, target: /v, volume: {subpath: s}}]}}\nvolumes: {v: }",
		"not an address":   "services: {a: {image: a, dns: [resolver, 10.0.0.2], extra_hosts: [bare, 'a=[::1]']}}",
		"restart count":    "services: {a: {image: a, restart: 'always:3', healthcheck: {test: NONE, start_interval: 1s}}}",
		"a wide range":     "services: {a: {image: a, ports: ['10000-10300:10000-10300/udp']}}",
	} {
		t.Run(name, func(t *testing.T) { both(t, map[string]string{"c.yml": text}, "c.yml") })
	}
}

func TestAnObjectUsedTwiceIsListedAlikeOnEveryReading(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "c.yml"), []byte(`
services:
  web:
    image: web
    networks: {front: {aliases: [b]}, same: {aliases: [a]}}
    secrets: [{source: token, target: b}, {source: token, target: a}]
    configs: [{source: settings, target: /b}, {source: settings, target: /a}]
    credential_spec: {config: settings}
networks: {front: {name: shared, external: true}, same: {name: shared, external: true}}
secrets: {token: {external: true}}
configs: {settings: {file: c.yml}}
`), 0o644))
	// Docker's own order changes in about one reading of eight.
	for range 100 {
		stack, problems := Load(Options{Folder: &decode.Folder{Dir: dir}, Name: "shop", Files: []string{"c.yml"}, OwnProvider: true, Budget: &Budget{}})
		require.Empty(t, problems)
		var order []string
		args := stack.Services["web"].Args
		for _, network := range args.Networks {
			order = append(order, network.Aliases[0])
		}
		for _, file := range slices.Concat(args.Secrets, args.Configs) {
			order = append(order, file.Target)
		}
		require.Equal(t, []string{"a", "b", "a", "b", "/a", "/b"}, order)
	}
}

func TestEveryKeyThatDockerSaysItIgnoresGetsAWarning(t *testing.T) {
	keys := append([]string{"oom_score_adj"}, types.UnsupportedProperties...)
	for key := range types.DeprecatedProperties {
		keys = append(keys, key)
	}
	values := map[string]string{"oom_score_adj": "5", "privileged": "true", "restart": `"no"`, "devices": "[x]", "external_links": "[x]", "links": "[x]", "security_opt": "[x]", "expose": "[80]"}
	for _, key := range keys {
		value, listed := values[key]
		if !listed {
			value = "x"
		}
		stack := both(t, map[string]string{"c.yml": fmt.Sprintf("services:\n  a:\n    image: a\n    %s: %s\n", key, value)}, "c.yml")
		require.Len(t, stack.Warnings, 1, key)
		assert.Contains(t, stack.Warnings[0].String(), "c.yml:4: services.a."+key+": is ignored")
	}
}
