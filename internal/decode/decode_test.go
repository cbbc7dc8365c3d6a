package decode

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/problem"
)

type sample struct {
	Name  string            `yaml:"name" is:"short"`
	Count *int              `yaml:"count"`
	Wait  time.Duration     `yaml:"wait"`
	Env   pulumi.StringMap  `yaml:"env"`
	Parts []sample          `yaml:"parts"`
	Named map[string]sample `yaml:"named"`
}

func read(text []byte) (out sample, err error) {
	if text, err = toUTF8("f", text); err != nil {
		return out, err
	}
	doc, err := Parse("f", text)
	if err != nil {
		return out, err
	}
	err = doc.Decode(&out, Options{}).Err()
	return out, err
}

func TestOwnKeysWinThenEarlierMerges(t *testing.T) {
	out, err := read([]byte("---\nx-a: &a {name: a, wait: 1s}\nx-b: &b {name: b, wait: 2s, count: 2}\n<<: [*a, *b]\nname: own\n---\n"))
	require.NoError(t, err)
	assert.Equal(t, sample{Name: "own", Wait: time.Second, Count: new(2)}, out)
}

func TestAmbiguousInputNamesCauseAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: a\nname: b":              "f:2: name: duplicate key, first given on line 1",
		"env:\n  A: b\n\tB: c":          "f:3: is indented with a tab",
		"env:\n  A:\u00a0b\n  B: c":     "f:2: has a no-break space",
		"```yaml\nname: a\n```":         "f:1: is a Markdown fence",
		"name: a\nwait: 30":             "f:2: wait: 30 has no unit",
		"name: a\ncount: 1,000":         `f:2: count: "1,000" is not a whole number`,
		"name: a\n---\nname: b":         "f:2: a second document starts here",
		"name: a\nenv: {A: *.txt}":      "f:2: ",
		"name: a\nenv: *nowhere":        "f:2: unknown anchor",
		"name: a\nenv: {A: !Ref b}":     "f:2: env.A: !Ref is a YAML tag",
		"name: a\nparts: !Split [a, b]": "f:2: parts: !Split is a YAML tag",
		"name: a\nenv: [A]":             "f:2: env[0]: is not a pair",
		"name: a\nenv: {A: gr\xfc\xdf}": "f:2: is not UTF-8",
	} {
		_, err := read([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestLimitsRefuseInLittleMemory(t *testing.T) {
	bomb := func(leaf string, levels int) string {
		text := "a0: &a0 " + leaf + "\n"
		for i := 1; i <= levels; i++ {
			text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
		}
		return text
	}
	for name, c := range map[string]struct{ text, want string }{
		"size":          {strings.Repeat("#", 3*MaxFileSize), "larger than the limit of 4 MiB"},
		"nesting":       {strings.Repeat("[", 100) + strings.Repeat("]", 100), "more than 64 levels"},
		"deep nesting":  {strings.Repeat("[", 300_000), "more than 64 levels"},
		"cycle":         {"a: &a [*a]", "more than 64 levels"},
		"many aliases":  {bomb("x", 12), "expands to more than"},
		"long aliases":  {bomb(strings.Repeat("x", 100_000), 4), "expands to more than"},
		"written items": {"[" + strings.Repeat("1,", 2_000_000) + "]", "more than 400000 lines and items"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := &Folder{Dir: t.TempDir()}
			require.NoError(t, os.WriteFile(folder.Path("f"), []byte(c.text), 0o644))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := folder.Parse("f")
			runtime.ReadMemStats(&after)
			require.ErrorContains(t, err, c.want)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(48<<20))
		})
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		"name: a\ncount: 1\nwait: 2m\nenv: [A=b, {name: C, value: d}]\nparts: [a, {named: {k: v}}]",
		"x-a: &a {name: a}\n<<: [*a, 1]", "? [a]\n: b", "\xff\xfea\x00:\x00", "env: {<<: ~}", "a: &a [*a]", "\tname",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		_, err := read(text)
		for _, p := range problem.From(err) {
			require.Equal(t, "f", p.File)
			require.Positive(t, p.Line, p.String())
			require.Contains(t, p.Message, "; ", "no remedy")
		}
	})
}
