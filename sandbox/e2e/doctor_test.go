package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/automation"
)

// failedCheckups runs doctor, and gives the text of each failure by its name.
func (p *project) failedCheckups(code int) map[string]string {
	p.t.Helper()
	failed := map[string]string{}
	for _, checkup := range p.result(code, "doctor").Checkups {
		if checkup.Status == "failed" {
			require.NotEmpty(p.t, checkup.Remedy, "%+v", checkup)
			failed[checkup.Name] = checkup.Detail + "; " + checkup.Remedy
		}
	}
	return failed
}

func TestDoctorNamesEachFaultWithItsFix(t *testing.T) {
	t.Parallel()
	p := newPassphraseProject(t)
	p.ecs()
	registry, user, password := os.Getenv("SANDBOX_REGISTRY"), os.Getenv("SANDBOX_REGISTRY_USER"), os.Getenv("SANDBOX_REGISTRY_PASSWORD")
	p = p.with("DOCKER_CONFIG=" + filepath.Join(p.dir, "docker"))
	p.docker("login", "-u", user, "-p", password, registry)
	p.stack(fmt.Sprintf("swarm: {api: {name: NAME-api, image: '%s', replicas: 0}}\necs:\n%s", p.publish("1"), hollowService("web", bareTask)))
	p.mentions(p.must("truce", "doctor"), "has no stack dev yet", "with the login of "+user)
	require.Empty(t, p.backendFiles(), "doctor must write nothing")
	p.up()
	healthy := p.must("truce", "doctor")
	assert.NotContains(t, healthy.stdout, password)
	assert.NotRegexp(t, "warning|skipped|failed", healthy.stdout)

	for _, fault := range []struct {
		env        []string
		name, says string
		code       int
	}{
		{[]string{"PATH=", "HOME=" + t.TempDir()}, "engine", "get.pulumi.com", 1},
		{[]string{"PULUMI_HOME=" + t.TempDir()}, "plugins", "pulumi plugin install resource aws 6.83.4", 1},
		{[]string{"PULUMI_BACKEND_URL=file://" + filepath.Join(p.dir, "absent")}, "backend", "PULUMI_BACKEND_URL", 1},
		{[]string{"PULUMI_CONFIG_PASSPHRASE=another"}, "secrets", "incorrect passphrase", 1},
		{[]string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}, "aws", "AWS_PROFILE", 1},
		{[]string{"AWS_REGION=", "AWS_DEFAULT_REGION="}, "aws", "set AWS_REGION", 1},
		{[]string{"AWS_REGION=eu-west-1"}, "aws", "us-east-1", automation.ExitViolation},
		{[]string{"DOCKER_HOST=unix://" + filepath.Join(p.dir, "absent.sock")}, "docker", "DOCKER_HOST", 1},
		{[]string{"DOCKER_CONFIG=" + t.TempDir()}, "registry", "docker login " + registry, 1},
	} {
		failed := p.with(fault.env...).failedCheckups(fault.code)
		assert.Len(t, failed, 1, "%v: %v", fault.env, failed)
		assert.Contains(t, failed[fault.name], fault.says, fault.env)
	}

	assert.Regexp(t, `next +create it, or for another stack, .*dev`, p.expect(1, "truce", "doctor", "-s", "prod").stdout)

	p.write("stacks/dev.yaml", strings.Replace(p.read("stacks/dev.yaml"), "replicas: 0", "replica: 0", 1))
	require.NoError(t, os.Remove(filepath.Join(p.dir, "provider/pulumi-resource-truce")))
	failed := p.with("PULUMI_CONFIG_PASSPHRASE=another").failedCheckups(1)
	assert.ElementsMatch(t, []string{"files", "plugins", "secrets"}, slices.Collect(maps.Keys(failed)), "one run must show every fault")
}

func TestDoctorOnlyWarnsOfAPlatformThatMayNotBeWanted(t *testing.T) {
	t.Parallel()
	p := newFolder(t).with("AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=")
	p.mentions(p.must("truce", "doctor"), "there is no project here", "warning  aws", "if you deploy there", "ok       docker")
}
