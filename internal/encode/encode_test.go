package encode

import (
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInsertLeavesTheRestOfTheFile(t *testing.T) {
	entry := struct {
		Unset string
		Count *int
		Wait  time.Duration
		Args  pulumi.StringArray
	}{Count: new(0), Wait: time.Minute, Args: pulumi.ToStringArray([]string{"01", "--token", "abc"})}
	vault := func(name, _ string) string { return map[string]string{"token": "key"}[name] }
	const two = "  new:\n    count: 0\n    wait: 1m\n    args: [\"01\", --token, {config: key}]\n"
	for before, after := range map[string]string{
		"":                                "swarm:\n" + two,
		"# only a comment":                "# only a comment\nswarm:\n" + two,
		"swarm: # none\n\necs:   {}\n":    "swarm: # none\n" + two + "\necs:   {}\n",
		"swarm:\n  # ours\n  old:   {}\n": "swarm:\n" + two + "  # ours\n  old:   {}\n",
		"# top\nswarm: {old: {}}\n":       "# top\nswarm:\n  old: {}\n" + two,
	} {
		got, err := Insert([]byte(before), "swarm", "new", Node(entry, vault))
		require.NoError(t, err)
		assert.Equal(t, after, string(got))
	}
}

func TestInsertDoesNotOverwriteAReference(t *testing.T) {
	for _, file := range []string{"x-all: &all {old: {}}\nswarm: *all\n", "vars: {}\nswarm: ${vars.all}\n"} {
		_, err := Insert([]byte(file), "swarm", "new", text("entry"))
		assert.ErrorContains(t, err, "line 2: swarm stands for entries that are written elsewhere", file)
	}
}
