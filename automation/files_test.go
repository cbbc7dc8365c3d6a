package automation

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADriverReadsTheFilesAgainForEachCommand(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "stacks"), 0o755))
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	write("Pulumi.yaml", "{name: shop, runtime: {name: go, options: {binary: truce}}}")
	write("stacks/dev.yaml", "swarm: {api: {image: a}}")
	driver, err := Open(dir, Options{})
	require.NoError(t, err)
	_, err = driver.Validate(t.Context(), "dev")
	require.NoError(t, err)

	write("stacks/dev.yaml", "swarm: {api: {imgae: a}}")
	_, err = driver.Validate(t.Context(), "dev")
	assert.ErrorContains(t, err, "imgae")
}
