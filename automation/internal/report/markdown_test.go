package report

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/truce-iac/truce/automation"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/policy"
)

// smallBudget is sure to hold a verdict and its headings.
const smallBudget = 16 << 10

const commentLimit = 65536

func edited(key string) automation.Resource {
	return automation.Resource{Key: key, Kind: "ecs service", Op: automation.Update, Effects: []string{"its tasks restart"},
		Fields: []automation.FieldChange{{Field: "env LOG", From: "info", To: "debug"}, {Field: "memory", From: "128", To: "256"}},
		Kept:   []automation.Kept{{Field: "image", Live: "shop:7", Declared: "shop:1", Owner: "release-pipeline"}}}
}

func previewOf(results ...*automation.Result) Run {
	run := Run{Command: "preview", Project: "shop", Results: results, Commit: "1a2b3c4d5e6f", JobURL: "https://ci.example/jobs/900"}
	for _, result := range results {
		if run.Failure == nil {
			run.Failure = result.Error
		}
	}
	return run
}

func blocked(changes ...automation.Resource) *automation.Result {
	return &automation.Result{Stack: "prod", Resources: changes, Error: &automation.Error{Code: automation.ExitViolation, Message: "stopped by 1 violation"},
		Violations: []policy.Violation{{Rule: "no-outages", Resource: "worker", Message: "delete is denied", Remedy: "keep the service, or change the rule"}}}
}

var deletion = automation.Resource{Key: "worker", Kind: "ecs service", Op: automation.Delete, Outage: true}

// To rewrite the files, set UPDATE_GOLDEN=1.
func TestMarkdownGolden(t *testing.T) {
	staging := &automation.Result{Stack: "staging", Resources: []automation.Resource{edited("web")}}
	dangerous := blocked(edited("web"), deletion,
		automation.Resource{Key: "api", Kind: "swarm service", Op: automation.Replace, Outage: true, Because: []string{"mode"}, Fields: []automation.FieldChange{{Field: "mode", From: "replicated", To: "global"}}},
		automation.Resource{Key: "cache", Kind: "swarm service", Op: automation.Create, Fields: []automation.FieldChange{{Field: "image", To: "cache:3"}}},
		automation.Resource{Key: "old-logs", Kind: "log group", Op: automation.Delete})
	dangerous.Warnings = []string{"stacks/prod.yaml:9: swarm.cache: has no health check"}
	drift, up := previewOf(staging), previewOf(&automation.Result{Stack: "prod", Resources: []automation.Resource{edited("web")},
		Rollouts: []automation.Rollout{{Service: "web", Target: "shop-web:8", Outcome: rollout.RolledBack, Seconds: 41, Running: "shop-web:7", Logs: []string{"loading catalogue"}}},
		Error:    &automation.Error{Code: automation.ExitRollout, Message: "1 rollout failed"}})
	drift.Command, up.Command = "drift", "up"
	for name, run := range map[string]Run{
		"changes":    previewOf(staging),
		"no-changes": previewOf(&automation.Result{Stack: "prod"}),
		"blocked":    previewOf(&automation.Result{Stack: "dev"}, staging, dangerous),
		"failed": previewOf(staging, &automation.Result{Stack: "prod", Error: &automation.Error{Code: automation.ExitInvalid,
			Message: "stacks/prod.yaml:14: ecs.web.memory: Fargate has no 256 CPU / 4096 MiB size; use 512, 1024 or 2048 MiB"}}),
		"unopened": {Command: "preview", Notice: "the token may not comment", Failure: &automation.Error{Code: automation.ExitInvalid, Message: "Pulumi.yaml: project is missing a 'name' attribute"}},
		"drift":    drift,
		"up":       up,
	} {
		t.Run(name, func(t *testing.T) {
			path, got := filepath.Join("testdata", "markdown", name+".md"), run.Markdown(commentLimit)
			if os.Getenv("UPDATE_GOLDEN") != "" {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, string(want), got)
		})
	}
}

func rendered(t *testing.T, markdown string) string {
	var page bytes.Buffer
	require.NoError(t, goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(markdown), &page))
	return page.String()
}

func TestMarkdownKeepsWhatIsDangerousWhenCut(t *testing.T) {
	var changes []automation.Resource
	for i := range 2000 {
		changes = append(changes, edited(fmt.Sprintf("注文サービス🚀-%d", i)))
	}
	run := previewOf(blocked(append(changes, deletion)...))
	for _, budget := range []int{smallBudget, smallBudget + 1, smallBudget + 2, commentLimit} {
		text := run.Markdown(budget)
		require.LessOrEqual(t, len(text), budget)
		assert.Greater(t, len(text), budget-1000, "the room is used")
		require.True(t, utf8.ValidString(text))
		page := rendered(t, text)
		assert.Contains(t, page, "<strong>2000 to update, 1 to delete</strong>")
		assert.Contains(t, page, "<li><strong>delete</strong> <code>worker</code>")
		assert.Contains(t, page, "<code>worker: delete is denied</code>")
		assert.Contains(t, page, fmt.Sprintf("<em>Cut to fit: %d of 2001 changes", 2001-strings.Count(text, "# its tasks restart")))
		assert.Contains(t, page, fmt.Sprintf("<em>Cut to fit: %d of 2000 kept values", 2000-strings.Count(text, " stays ")))
		assert.Equal(t, 2, strings.Count(page, "</details>"))
	}
	assert.NotContains(t, run.Markdown(1_000_000), "Cut to fit")
}

func TestMarkdownSharesTheRoomAmongDangers(t *testing.T) {
	result := blocked()
	for range 5000 {
		result.Resources = append(result.Resources, deletion)
	}
	result.Error = &automation.Error{Code: automation.ExitFailure, Message: strings.Repeat("界", 50000) + strings.Repeat("\nmore", 50000)}
	text := previewOf(result).Markdown(commentLimit)
	require.LessOrEqual(t, len(text), commentLimit)
	require.True(t, utf8.ValidString(text))
	for _, want := range []string{"界…\n!   (149001 bytes cut)", "1 of 1 errors are not shown", "of 5000 outages are not shown", "worker: delete is denied"} {
		assert.Contains(t, text, want)
	}
}

// filledWith builds a run that has text from next in every place that a user or a provider can reach.
func filledWith(next func() string) Run {
	result := func() *automation.Result {
		r := &automation.Result{Stack: next(), Warnings: []string{next()}, Pending: []string{next()}, Error: &automation.Error{Code: 1, Message: next()},
			Violations: []policy.Violation{{Rule: next(), Resource: next(), Message: next(), Remedy: next()}},
			Rollouts:   []automation.Rollout{{Service: next(), Target: next(), Outcome: rollout.RolledBack, Logs: []string{next()}}}}
		r.Verification = &automation.Verification{Findings: []automation.Finding{
			{Status: automation.Failed, File: next(), Field: next(), Message: next(), Remedy: next()},
			{Status: automation.Unchecked, File: next(), Field: next(), Message: next(), Remedy: next()},
		}}
		for _, outage := range []bool{true, false} {
			r.Resources = append(r.Resources, automation.Resource{Key: next(), Kind: next(), Op: automation.Replace, Outage: outage, Because: []string{next()}, Effects: []string{next()},
				Fields: []automation.FieldChange{{Field: next(), From: next(), To: next()}, {Field: next()}},
				Kept:   []automation.Kept{{Field: next(), Live: next(), Declared: next(), Owner: next()}}})
		}
		return r
	}
	return Run{Command: "preview", Project: next(), Commit: "c" + next(), JobURL: next(), Notice: next(),
		Results: []*automation.Result{result(), result()}, Failure: &automation.Error{Code: 1, Message: "top " + next()}}
}

func TestMarkdownKeepsHostileTextInCode(t *testing.T) {
	pieces := []string{"`", "``", "```", "\n```\n", "~~~", "\n", "\r", "\n\n", " ", "\t", "\\", "|", "</details>", "</code>", "<img src=x>", "<!--", "-->", "@team", "#1",
		"\n/merge", "/close", "\n::error::x", "::add-mask::", "##[group]", "[a](http://a.example)", "www.a.example", "**", "_", "&lt;", "$x$", "\x00", "\x1b[2J", "\u202e", "\u2028", "\xff", "界", strings.Repeat("`", 700)}
	inCode := regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	outsideCode := func(markdown string) string { return inCode.ReplaceAllString(rendered(t, markdown), "<code/>") }
	want := outsideCode(filledWith(func() string { return "x" }).Markdown(1 << 20))
	command := regexp.MustCompile(`(?m)^\s*(/|::)|##\[|[\x00-\x09\x0b-\x1f\x{202e}\x{2028}]`)

	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		run := filledWith(func() string {
			parts := []string{"x"}
			for range random.IntN(6) {
				parts = append(parts, pieces[random.IntN(len(pieces))])
			}
			random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
			return strings.Join(parts, "")
		})
		// Outside code, the page is the same as with harmless text.
		text := run.Markdown(1 << 20)
		require.Equal(t, want, outsideCode(text), "seed %d", seed)
		require.Empty(t, command.FindString(text), "seed %d", seed)
		require.True(t, utf8.ValidString(text), "seed %d", seed)

		cut := run.Markdown(smallBudget)
		require.LessOrEqual(t, len(cut), smallBudget, "seed %d", seed)
		require.NotContains(t, outsideCode(cut), "@", "seed %d", seed)
	}
}

func TestCodeSpansShowTheirTextExactly(t *testing.T) {
	for _, text := range []string{"a", "`a", "a`", "a``b`", " a ", "a ", "a|b", `a\`} {
		assert.Equal(t, "<p>see <code>"+text+"</code></p>\n", rendered(t, "see "+code(text)))
	}
}
