package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnOwnedLabelAndAJobsVolumeOptionsStaySecretInState(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.secret("users", "planted users")
	p.secret("mountOptions", "planted options")
	p.stack(`
swarm:
  api: {name: NAME-api, image: 'truce-demo:1', replicas: 0, env: {LOG: info}, labels: {proxy.users: {config: users}}, owners: {labels: {'proxy.*': proxy}}}
jobs:
  backup: {image: 'truce-demo:1', mounts: [{type: volume, source: NAME-data, target: /data, volume: {driver: local, options: {o: {config: mountOptions}}}}]}
`)
	p.up()
	p.edit("LOG: info", "LOG: debug")
	p.up()
	assert.Equal(t, "planted users", p.inspect("NAME-api").Spec.Labels["proxy.users"])
	assert.NotContains(t, p.must("pulumi", "stack", "export", "-s", "dev").stdout, "planted")
	p.settled()
}
