package forge

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSummariesOfOneStepShareItsLimit(t *testing.T) {
	f := onGitHub(t)
	job := Detect(f.Getenv)
	require.NoError(t, job.Summarise(func(int) string { return "first" }))
	require.NoError(t, job.Summarise(func(budget int) string { return strings.Repeat("x", budget) }))
	require.ErrorContains(t, job.Summarise(func(int) string { return "third" }), "is full")
	data, err := os.ReadFile(f.Env["GITHUB_STEP_SUMMARY"])
	require.NoError(t, err)
	assert.Equal(t, 1<<20, len(data))
	assert.Equal(t, "\nfirst\nx", string(data[:8]))
}

func TestValuesCannotStartAnotherCommand(t *testing.T) {
	var log strings.Builder
	Annotation{File: "a,line=1::b%.yaml", Line: 4, Message: "100%0A\n::stop-commands::x\r##[group]"}.Write(&log)
	assert.Equal(t, `::error title=Truce,file=a%2Cline=1%3A%3Ab%25.yaml,line=4::100%250A%0A: :stop-commands::x\r## [group]`+"\n", log.String())

	f := onGitHub(t)
	require.NoError(t, Detect(f.Getenv).SetOutputs([]Output{{"totals", "1\nchanges=false"}}))
	data, err := os.ReadFile(f.Env["GITHUB_OUTPUT"])
	require.NoError(t, err)
	assert.Equal(t, `totals=1\nchanges=false`+"\n", string(data))
}
