package stacks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/project"
)

func TestBadFleetsAreRefusedWithTheirLines(t *testing.T) {
	const good = `fleets:
  hosts:
    imageId: ami-0123456789abcdef0
    instanceType: t3.micro
    subnets: [subnet-0abc]
    size: {min: 2, max: 4, desired: 2}
`
	load := func(text string) error {
		dir := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(dir, "stacks"), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte("name: shop\nruntime: go\n"), 0o644))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "stacks/dev.yaml"), []byte(text), 0o644))
		p, err := project.Open(dir)
		require.NoError(t, err)
		_, err = Load(p, "dev", nil)
		return err
	}
	require.NoError(t, load(good))
	edited := func(old, with string) string { return strings.Replace(good, old, with, 1) }
	for want, text := range map[string]string{
		`:3: fleets.hosts.imageId: "ubuntu" is not an image ID`:               edited("ami-0123456789abcdef0", "ubuntu"),
		`:3: fleets.hosts.imageId: needs either`:                              good + "    imageParameter: /image\n",
		`:4: fleets.hosts.instanceType: "micro" is not`:                       edited("t3.micro", "micro"),
		`:5: fleets.hosts.subnets: needs either`:                              good + "    zones: [us-east-1a]\n",
		`:5: fleets.hosts.subnets[0]: "vpc-0abc" is not`:                      edited("subnet-", "vpc-"),
		`:6: fleets.hosts.size.desired: 9 is outside`:                         edited("desired: 2", "desired: 9"),
		`:6: fleets.hosts.size.min: 5 is more than max`:                       edited("min: 2", "min: 5"),
		`:6: fleets.hosts.size.max: is required`:                              edited("max: 4, ", ""),
		`:7: fleets.hosts.tags.truce:provisioned: is reserved`:                good + "    tags: {\"truce:provisioned\": x}\n",
		`:7: fleets.hosts.rootVolume.iops: is required`:                       good + "    rootVolume: {type: io2}\n",
		`:7: fleets.hosts.agent: has no effect`:                               good + "    agent: {A: b}\n",
		`:7: fleets.hosts.cluster: "main" is not a key`:                       good + "    cluster: main\n",
		`:7: fleets.hosts.name: "ecs-a" cannot name`:                          good + "    name: ecs-a\n    cluster: main\nclusters: {main: {}}\n",
		`:7: fleets.hosts.ssh.address: "pubic" is not allowed`:                good + "    ssh: {address: pubic}\n",
		`:7: fleets.hosts.provision.playbook: site.yml: no such`:              good + "    provision: site.yml\n",
		`:7: fleets.hosts.userDataFile: boot.sh: no such`:                     good + "    userDataFile: boot.sh\n",
		`:7: ecs.web.capacityProviders[0]: fleet hosts is not in cluster "c"`: good + "ecs: {web: {cluster: c, taskDefinition: web, capacityProviders: [hosts]}}\n",
	} {
		require.ErrorContains(t, load(text), "stacks/dev.yaml"+want)
	}
}
