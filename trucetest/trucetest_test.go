package trucetest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/stacks"
	"github.com/truce-iac/truce/trucetest"
)

func TestAStackFileRunsWithItsConfig(t *testing.T) {
	cloud := trucetest.New()
	cloud.Dir, cloud.Config, cloud.SecretKeys = t.TempDir(), map[string]string{"test:token": "s3cret-token"}, []string{"test:token"}
	require.NoError(t, os.Mkdir(filepath.Join(cloud.Dir, "stacks"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(cloud.Dir, "Pulumi.yaml"), []byte("{name: test, runtime: go}"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(cloud.Dir, "stacks/test.yaml"), []byte(`
clusters: {main: {}}
networks: {edge: {}}
secrets: {key: {config: token}}
ecs:
  web: {cluster: main, subnets: [subnet-1], containers: [{name: app, image: "shop:1", environment: {TOKEN: {config: token}}}]}
swarm:
  api: {image: "api:1", replicas: 3, networks: [edge], secrets: [key]}
`), 0o644))
	require.NoError(t, cloud.Up(stacks.Program))

	web, _ := cloud.Service("test-web")
	assert.Equal(t, trucetest.Service{Image: "shop:1", Env: map[string]string{"TOKEN": "s3cret-token"}, Replicas: 1, Running: 1}, web)
	api, _ := cloud.Service("test-api")
	assert.Equal(t, 3, api.Running)
	assert.True(t, cloud.Inputs("aws:ecs/taskDefinition:TaskDefinition", "web")["containerDefinitions"].ContainsSecrets())
}
