package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestInitPointsEditorsAtTheSchemas(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, kind := range []string{"stack", "policy"} {
		assert.JSONEq(t, p.must("truce", "schema", kind).stdout, p.read("schemas/"+kind+".json"))
	}
	assert.Contains(t, p.read("stacks/dev.yaml"), "# yaml-language-server: $schema=../schemas/stack.json")
	assert.Contains(t, p.read("policy.yaml"), "# yaml-language-server: $schema=schemas/policy.json")
}
