package stackfile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/lookup"
	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
)

const baseLayer = `vars:
  domain: ${stack}.example.com
  size: 1
  subnets: [subnet-a, subnet-b]
defaults:
  ecs: {cluster: main, subnets: "${vars.subnets}", owners: {image: jenkins}}
ecs:
  web:
    replicas: ${vars.size}
    containers:
      - {name: app, image: "shop:1", environment: {URL: "https://${vars.domain}", LOG: info}}
  debug: {containers: [{name: app, image: "debug:1"}]}
`

func rendered(t *testing.T, s *Stack, comments bool) string {
	t.Helper()
	var secrets mask.Secrets
	s.Mask(&secrets)
	root, _, err := s.Render(&secrets, comments)
	require.NoError(t, err)
	text, err := yaml.Marshal(root)
	require.NoError(t, err)
	return string(text)
}

// assertMeans holds a layered stack to one that is written out.
func assertMeans(t *testing.T, layered *Stack, plain string) {
	t.Helper()
	assert.YAMLEq(t, plain, rendered(t, layered, false))
	assert.Equal(t, mustLoad(t, plain).Entries(), layered.Entries())
}

func TestLayersMerge(t *testing.T) {
	s := mustLoad(t, `extends: shop.yaml
vars: {domain: example.com, size: 6}
ecs:
  web: {containers: [{name: app, environment: {LOG: warn}}]}
  debug: null
`, "shop.yaml", baseLayer)
	assertMeans(t, s, `ecs:
  web:
    cluster: main
    subnets: [subnet-a, subnet-b]
    owners: {image: jenkins}
    replicas: 6
    containers: [{name: app, image: "shop:1", environment: {URL: "https://example.com", LOG: warn}}]
`)
	assert.Empty(t, s.Warnings)
	assert.Contains(t, rendered(t, s, true), "replicas: 6 # stacks/dev.yaml:2, through ${vars.size} at shop.yaml:9\n")
	assert.Contains(t, rendered(t, s, true), "cluster: main # shop.yaml:6\n")
}

func TestMergeRules(t *testing.T) {
	const base = "swarm: {api: {image: a, replicas: 2, env: [A=1, B=2], args: [x, y], labels: {k: v}}}\n"
	for over, want := range map[string]string{
		"swarm: {api: {env: {B: 3, C: ''}}}":        "{image: a, replicas: 2, env: {A: '1', B: 3, C: ''}, args: [x, y], labels: {k: v}}",
		"swarm: {api: {env: {A: null}, labels: ~}}": "{image: a, replicas: 2, env: {B: '2'}, args: [x, y]}",
		"swarm: {api: {args: [z], replicas: 0}}":    "{image: a, replicas: 0, env: {A: '1', B: '2'}, args: [z], labels: {k: v}}",
		// Lines that are commented out remove nothing.
		"swarm:\n#  api: {}":           "{image: a, replicas: 2, env: {A: '1', B: '2'}, args: [x, y], labels: {k: v}}",
		"swarm:\n  api:\n    image:\n": "{image: a, replicas: 2, env: {A: '1', B: '2'}, args: [x, y], labels: {k: v}}",
	} {
		assertMeans(t, mustLoad(t, "extends: [base.yaml]\n"+over, "base.yaml", base), "swarm: {api: "+want+"}")
	}
}

func TestEverySpellingOfAPairMerges(t *testing.T) {
	const base = "swarm: {api: {image: a, env: [{key: A, value: x}, {Name: B, Value: y}, {name: C}]}}\n"
	assertMeans(t, mustLoad(t, "extends: base.yaml\nswarm: {api: {env: {D: z}}}", "base.yaml", base), "swarm: {api: {image: a, env: {A: x, B: y, C: '', D: z}}}")
}

func TestOnlyContainersAndVolumesMergeByName(t *testing.T) {
	const base = `defaults: {ecs: {containers: [{name: logs, image: l, essential: false}], exec: true}}
ecs: {web: {cluster: c, subnets: [s], capacityProviders: [{name: FARGATE_SPOT}], volumes: [{name: a}],
  containers: [{name: app, image: a}, {name: proxy, image: p}]}}`
	s := mustLoad(t, `extends: base.yaml
ecs: {web: {exec: null, capacityProviders: [{name: FARGATE}], volumes: [{name: b}], containers: {proxy: null, app: {image: b}}}}`, "base.yaml", base)
	assertMeans(t, s, `ecs: {web: {cluster: c, subnets: [s], capacityProviders: [{name: FARGATE}], volumes: [{name: a}, {name: b}],
  containers: [{name: app, image: b}, {name: logs, image: l, essential: false}]}}`)
}

func TestAFileThatIsExtendedTwiceCountsOnce(t *testing.T) {
	s := mustLoad(t, "extends: [a.yaml, ./b.yaml]", "a.yaml", "extends: base.yaml\nvars: {tag: a}", "b.yaml", "extends: base.yaml",
		"base.yaml", "vars: {tag: base}\nswarm: {api: {image: 'app:${vars.tag}'}}")
	assertMeans(t, s, "swarm: {api: {image: 'app:a'}}")
}

func TestExpansions(t *testing.T) {
	s := mustLoad(t, `vars: {version: 1.10, flags: [-a, -b], db: {host: h, ports: [5432]}, count: {config: count}, again: "${vars.version}"}
swarm:
  api:
    image: ${config.tag}
    replicas: ${vars.count}
    args: [run, "${vars.flags}", "${HOME}", "$${stack}", "$$", "${vars.db.host}:${vars.db.ports.0}"]
    env: {V: "v${vars.again}", DSN: "u:${config.apiToken}@h"}
    labels: {"router.${stack}.rule": "${stack}"}
`)
	assert.YAMLEq(t, `swarm: {api: {image: "shop:2", replicas: "4", args: [run, -a, -b, "${HOME}", "${stack}", "$$", "h:5432"],
  env: {V: v1.10, DSN: "[secret]"}, labels: {router.dev.rule: dev}}}`, rendered(t, s, false))
	assert.Equal(t, 4, *s.file.Swarm["api"].Replicas)
	assert.NotContains(t, s.Entries()["swarm.api"], secretText)
}

func TestAReleasedFileKeepsItsMeaning(t *testing.T) {
	const file = "networks: {back: null}\nswarm: {api: {image: a, env: {A: '${stack}', B: '$${x}', C: null}}}"
	s := mustLoad(t, file)
	assert.Contains(t, s.Entries()["swarm.api"], "${stack}")
	assert.Contains(t, s.Entries()["swarm.api"], "$${x}")
	assertProblems(t, s.Warnings, "stacks/dev.yaml:2: ${stack} stays as it is written")

	// As the lowest layer, its nulls have nothing to remove.
	plain := strings.NewReplacer("${stack}", "a", "$${x}", "b").Replace(file)
	moved := mustLoad(t, "extends: base.yaml", "base.yaml", plain)
	assert.Equal(t, mustLoad(t, plain).Entries(), moved.Entries())
	assert.Contains(t, moved.file.Networks, "back")
}

func TestLayerProblemsNameWhereTheValueWasWritten(t *testing.T) {
	for stack, want := range map[string]string{
		"vars: {size: six}":                  `stacks/dev.yaml:2: ecs.web.replicas: "six" is not a whole number in range; write digits only (used by ${vars.size} at shop.yaml:9) [stack dev]`,
		"vars: {size: 9999}":                 "stacks/dev.yaml:2: ecs.web.replicas: ",
		"vars: {size: null}":                 `shop.yaml:9: ecs.web.replicas: there is no variable "size"`,
		"vars: {size: '${vars.domian}'}":     `stacks/dev.yaml:2: vars.size: there is no variable "domian"; add it under vars, or did you mean "domain"?`,
		"vars: {domain: [a]}":                "shop.yaml:11: ecs.web.containers[0].environment.URL: ${vars.domain} is a list, so",
		"vars: {size: '${config.absent}'}":   "stacks/dev.yaml:2: vars.size: config key absent is not set",
		"vars: {size: '${config.apiToken}'}": "stacks/dev.yaml:2: ecs.web.replicas: cannot be kept secret",
		"vars: {size: '${vars.size'}":        "stacks/dev.yaml:2: vars.size: ${vars.size has no closing }",
		"vars: {a b: 1}":                     "stacks/dev.yaml:2: vars.a b: is not a usable name",
		"vars: {a: {ssm: /a, output: b}}":    `stacks/dev.yaml:2: vars.a: a ssm lookup has no key "output"`,
		"vars: {a: {stack: a/b/c}}":          "stacks/dev.yaml:2: vars.a: names no output",
		"defaults: {esc: {}}":                `stacks/dev.yaml:2: defaults.esc: is no section; did you mean "ecs"?`,
		"ecs: {web: {replica: 1}}":           `stacks/dev.yaml:2: ecs.web.replica: unknown key; did you mean "replicas"?`,
		"expires: soon":                      `stacks/dev.yaml:2: expires: "soon" is not a duration`,
		"expires: 6M":                        "stacks/dev.yaml:2: expires: M may mean months or minutes",
		"pattern: pr":                        "stacks/dev.yaml:2: pattern: is not a pattern",
		"var: {}":                            `stacks/dev.yaml:2: var: unknown key; did you mean "vars"?`,

		"vars: {a: '${vars.b}', b: '${vars.a}'}":   "stacks/dev.yaml:2: vars.b: makes a cycle, a -> b -> a",
		"vars: {a: {stack: a/b/c/d, output: x}}":   "stacks/dev.yaml:2: vars.a: a/b/c/d is not a stack's name",
		"vars: {size: '${config.apiToken.n}'}":     "stacks/dev.yaml:2: vars.size: a config key is taken whole",
		"vars: {a: {ssm: /a}}\nexpires: ${vars.a}": "stacks/dev.yaml:2: expires: must be known without a lookup",
	} {
		assertProblems(t, problemsOf(t, "extends: shop.yaml\n"+stack, "shop.yaml", baseLayer), want)
	}
	assertProblems(t, problemsOf(t, "extends: a.yaml", "a.yaml", "\nextends: stacks/dev.yaml"), "a.yaml:2: extends: makes a cycle, stacks/dev.yaml -> a.yaml -> stacks/dev.yaml")
	assertProblems(t, problemsOf(t, "\nextends: ../absent.yaml"), "stacks/dev.yaml:2: extends: ../absent.yaml: no such file")
}

func TestAFaultInWhatALayerRemovesIsNone(t *testing.T) {
	s := mustLoad(t, "extends: base.yaml\nswarm: {debug: null, debgu: null}", "base.yaml", "swarm: {debug: {image: '${config.absent}'}}")
	assert.Empty(t, s.Services())
	assertProblems(t, s.Warnings, "stacks/dev.yaml:2: swarm.debgu: is null, but there is nothing to remove")
}

func TestExpansionHasALimit(t *testing.T) {
	for _, form := range []string{`["%[1]s", "%[1]s", "%[1]s"]`, `"%[1]s%[1]s%[1]s"`} {
		file := "vars:\n  v0: text\n"
		for i := range 40 {
			file += fmt.Sprintf("  v%d: %s\n", i+1, fmt.Sprintf(form, fmt.Sprintf("${vars.v%d}", i)))
		}
		assert.Contains(t, problemsOf(t, file).Error(), "add more than 500000 values or 16 MiB")
	}
}

func TestVarsReachComposeFiles(t *testing.T) {
	s := mustLoad(t, "extends: base.yaml\nvars: {TAG: 2, LOG: warn, ZONES: [a, b]}\ncompose: {shop: {variables: {LOG: debug}}}",
		"base.yaml", "compose: {shop: c.yml}", "c.yml", "services: {web: {image: 'shop:${TAG}', environment: [LOG=$LOG, Z=$ZONES]}}")
	want := mustLoad(t, "compose: {shop: c.yml}", "c.yml", "services: {web: {image: 'shop:2', environment: [LOG=debug, 'Z=a,b']}}")
	assert.Equal(t, want.Entries(), s.Entries())
}

func TestLookups(t *testing.T) {
	p, err := project.Open(newFolder(t, `extends: shop.yaml
vars:
  folder: {ssm: /folder}
  subnets: {stack: acme/network/prod, output: subnets}
  domain: {tfstate: "${vars.folder}/a.tfstate", output: domain}
  size: {ssm: /size}
`, "shop.yaml", baseLayer))
	require.NoError(t, err)
	offline, err := Load(p, "dev", testConfig.Lookup)
	require.NoError(t, err)
	assert.Len(t, offline.Services(), 2)

	values := map[string]any{"/folder": "x", "/size": 3, "acme/network/prod": []string{"s-1", "s-2"}, "x/a.tfstate": resource.MakeSecret(resource.NewProperty(secretText))}
	var rounds []int
	s, err := LoadWith(p, "dev", testConfig.Lookup, func(sources []lookup.Source) map[lookup.Source]lookup.Answer {
		rounds = append(rounds, len(sources))
		answers := map[lookup.Source]lookup.Answer{}
		for _, source := range sources {
			answers[source] = lookup.Answer{Value: resource.NewPropertyValue(values[source.At])}
		}
		return answers
	})
	require.NoError(t, err)
	assert.Equal(t, []int{3, 1}, rounds)
	assert.Contains(t, s.Secrets(), secretText)
	assert.Regexp(t, `(?s)subnets:\s+- s-1\s+- s-2.*replicas: 3.*URL: '\[secret\]'`, rendered(t, s, false))
}

func TestALookupCannotChooseASecret(t *testing.T) {
	p, err := project.Open(newFolder(t, "vars: {theirs: {ssm: /a}}\nswarm: {s: {image: a, env: {X: '${vars.theirs}'}}}"))
	require.NoError(t, err)
	_, err = LoadWith(p, "dev", testConfig.Lookup, func(sources []lookup.Source) map[lookup.Source]lookup.Answer {
		return map[lookup.Source]lookup.Answer{sources[0]: {Value: resource.NewPropertyValue(map[string]any{"config": "apiToken"})}}
	})
	assert.ErrorContains(t, err, "swarm.s.env.X: is a map, and does not fit here")
}

func TestTwoFilesCannotHaveOnePattern(t *testing.T) {
	assertProblems(t, problemsOf(t, "pattern: pr-*", "stacks/other.yaml", "pattern: pr-*"), "stacks/other.yaml: pattern: is also that of stacks/dev.yaml")
}

// Whichever value of a valid stack is looked up, validate must not take its absence for a fault.
func TestAnyValueMayBeUnknownOffline(t *testing.T) {
	var root yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(sample(t, "testdata/shop.yaml")), &root))
	tried := 0
	var replaceEach func(*yaml.Node, string)
	replaceEach = func(n *yaml.Node, path string) {
		for i, child := range n.Content {
			if n.Kind == yaml.MappingNode && i%2 == 0 || child.Anchor != "" || child.Alias != nil {
				continue
			}
			below := fmt.Sprintf("%s[%d]", path, i)
			if n.Kind == yaml.MappingNode {
				below = path + "." + n.Content[i-1].Value
			}
			replaceEach(child, below)
			if strings.Count(below, ".") < 3 || strings.HasSuffix(below, ".config") {
				continue
			}
			n.Content[i] = &yaml.Node{Kind: yaml.ScalarNode, Value: "${vars.x}"}
			text, err := yaml.Marshal(&root)
			require.NoError(t, err)
			n.Content[i] = child
			_, err = loadFolder(t, newFolder(t, "vars: {x: {ssm: /x}}\n"+string(text), "docker-stack.yml", "services: {db: {image: db:1}}"))
			assert.NoError(t, err, below)
			tried++
		}
	}
	replaceEach(root.Content[0], "")
	assert.Greater(t, tried, 40)
}

func TestRenderBlanksSecretsInPlainText(t *testing.T) {
	text := rendered(t, mustLoad(t, `secretVariables: [PIN]
secrets: {a: abc, b: {data: def}}
swarm: {api: {image: a, auth: {user: u, password: ghi}, env: {PIN: jkl, DB_PASSWORD: mno, T: {config: apiToken}, N: {config: count}}}}`), false)
	assert.NotRegexp(t, "abc|def|ghi|jkl|mno|"+secretText, text)
	assert.Contains(t, text, `N: "4"`)
}

func TestAPatternsStacksStandApart(t *testing.T) {
	load := func(stack, file string) (*Stack, error) {
		p, err := project.Open(newFolder(t, "", "stacks/pr.yaml", "pattern: pr-*\n"+file, "c.yml", "services: {web: {image: a}}"))
		require.NoError(t, err)
		return Load(p, stack, testConfig.Lookup)
	}
	s, err := load("pr-7", "compose: {shop: c.yml}")
	require.NoError(t, err)
	assert.Equal(t, "pr-7-shop_web", s.Services()[0].Name)

	const routed = `defaults: {ecs: {cluster: c, subnets: [s], containers: [{name: app, image: a, portMappings: [{containerPort: 80}]}]}}
ecs:
  web: {loadBalancers: [{container: app, port: 80, listener: l, vpc: v, priority: 20, hosts: ["${stack}.example.com"]}]}
  api: {loadBalancers: [{container: app, port: 80, listener: l, vpc: v, priority: 10, hosts: ["HOST.example.com"], paths: [/api/*]}]}`
	s, err = load("pr-7", strings.Replace(routed, "HOST", "api-${stack}", 1))
	require.NoError(t, err)
	assert.Zero(t, s.file.ECS["web"].LoadBalancers[0].Priority)
	_, err = load("pr-7", strings.Replace(routed, "HOST", "${stack}", 1))
	assertProblems(t, problem.From(err), "stacks/pr.yaml:4: ecs.web.loadBalancers[0].priority: cannot order this rule and ecs.api")
}

func TestExpiryNeedsNothingElseOfTheStack(t *testing.T) {
	for stack, want := range map[string]time.Duration{"": 3 * 24 * time.Hour, "expires: null": 0, "expires: 1 week": 168 * time.Hour, "expires: 1d12h": 36 * time.Hour} {
		p, err := project.Open(newFolder(t, "extends: base.yaml\n"+stack, "base.yaml", "expires: 3d\nvars: {a: {ssm: /a}}\nswarm: {s: {imag: '${config.absent}'}}"))
		require.NoError(t, err)
		lasts, err := Expires(p, "dev", func(string) (decode.ConfigValue, error) { return decode.ConfigValue{}, assert.AnError })
		require.NoError(t, err)
		assert.Equal(t, want, lasts, stack)
	}
}
