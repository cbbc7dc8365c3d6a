package swarmspec_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/swarm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/swarmspec"
)

// discarded lists the parts of the Engine API's spec that no service keeps.
var discarded = []string{
	"Consistency", "CreateMountpoint", "ReadOnlyNonRecursive", "ReadOnlyForceRecursive", "ImageOptions", "ClusterOptions",
	// Only the daemon makes such tasks, for plain containers.
	"NetworkAttachmentSpec",
}

// everything sets every other field. The types allow a mode, a runtime or a kind of mount at a time, so
// variants has the rest.
const everything = `{
  "Name": "api", "Labels": {"a": "b"}, "Mode": {"Replicated": {"Replicas": 3}},
  "UpdateConfig": {"Parallelism": 2, "Delay": 1000000000, "FailureAction": "rollback", "Monitor": 2000000000, "MaxFailureRatio": 0.25, "Order": "start-first"},
  "RollbackConfig": {"Parallelism": 3, "Delay": 3000000000, "FailureAction": "continue", "Monitor": 4000000000, "MaxFailureRatio": 0.5, "Order": "start-first"},
  "EndpointSpec": {"Mode": "dnsrr", "Ports": [{"Name": "dns", "Protocol": "udp", "TargetPort": 53, "PublishedPort": 5353, "PublishMode": "host"}]},
  "TaskTemplate": {
    "Runtime": "container", "ForceUpdate": 4, "LogDriver": {"Name": "local", "Options": {"max-size": "1m"}},
    "Networks": [{"Target": "n1", "Aliases": ["x"], "DriverOpts": {"k": "v"}}],
    "RestartPolicy": {"Condition": "on-failure", "Delay": 1000000000, "MaxAttempts": 2, "Window": 60000000000},
    "Placement": {"Constraints": ["node.role==worker"], "Preferences": [{"Spread": {"SpreadDescriptor": "node.labels.z"}}], "MaxReplicas": 2, "Platforms": [{"Architecture": "arm64", "OS": "linux"}]},
    "Resources": {"SwapBytes": -1, "MemorySwappiness": 10, "Limits": {"NanoCPUs": 1500000000, "MemoryBytes": 8589934592, "Pids": 9},
      "Reservations": {"NanoCPUs": 10000000, "MemoryBytes": 8388608, "GenericResources": [{"NamedResourceSpec": {"Kind": "GPU", "Value": "a"}}, {"DiscreteResourceSpec": {"Kind": "SSD", "Value": 2}}]}},
    "ContainerSpec": {
      "Image": "shop:1", "Labels": {"c": "d"}, "Command": ["run"], "Args": ["-v"], "Hostname": "h", "Env": ["A=1", "PATH"], "Dir": "/d", "User": "u", "Groups": ["g"],
      "Init": true, "StopSignal": "SIGINT", "TTY": true, "OpenStdin": true, "ReadOnly": true, "StopGracePeriod": 3000000000, "Isolation": "hyperv", "OomScoreAdj": -5,
      "Sysctls": {"s": "1"}, "CapabilityAdd": ["CAP_NET_ADMIN"], "CapabilityDrop": ["ALL"], "Ulimits": [{"Name": "nofile", "Soft": 1, "Hard": 2}], "Hosts": ["192.0.2.1 db"],
      "DNSConfig": {"Nameservers": ["192.0.2.53"], "Search": ["test"], "Options": ["ndots:2"]},
      "Healthcheck": {"Test": ["CMD", "ok"], "Interval": 1000000000, "Timeout": 2000000000, "StartPeriod": 3000000000, "StartInterval": 4000000000, "Retries": 5},
      "Privileges": {"CredentialSpec": {"Config": "c2", "File": "f", "Registry": "r"}, "SELinuxContext": {"Disable": true, "User": "u", "Role": "r", "Type": "t", "Level": "l"},
        "Seccomp": {"Mode": "custom", "Profile": "e30="}, "AppArmor": {"Mode": "disabled"}, "NoNewPrivileges": true},
      "Secrets": [{"SecretID": "s1", "SecretName": "key", "File": {"Name": "k", "UID": "1", "GID": "2", "Mode": 256}}],
      "Configs": [{"ConfigID": "c1", "ConfigName": "page", "File": {"Name": "/p", "UID": "3", "GID": "4", "Mode": 288}}, {"ConfigID": "c2", "ConfigName": "gmsa", "Runtime": {}}],
      "Mounts": [
        {"Type": "bind", "Source": "/a", "Target": "/a", "ReadOnly": true, "BindOptions": {"Propagation": "shared", "NonRecursive": true}},
        {"Type": "volume", "Source": "v", "Target": "/v", "VolumeOptions": {"NoCopy": true, "Labels": {"l": "1"}, "Subpath": "s", "DriverConfig": {"Name": "nfs", "Options": {"o": "1"}}}},
        {"Type": "tmpfs", "Target": "/t", "TmpfsOptions": {"SizeBytes": 1024, "Mode": 448, "Options": [["exec"], ["uid", "1"]]}}]
    }
  }
}`

func variants(t *testing.T) []swarm.ServiceSpec {
	specs := make([]swarm.ServiceSpec, 4)
	for i := range specs {
		require.NoError(t, json.Unmarshal([]byte(everything), &specs[i]))
	}
	specs[1].Mode = swarm.ServiceMode{Global: &swarm.GlobalService{}}
	specs[1].TaskTemplate.Runtime, specs[1].TaskTemplate.ContainerSpec = "plugin", nil
	specs[1].TaskTemplate.PluginSpec = &swarm.RuntimeSpec{
		Name: "p", Remote: "plugin:1", Disabled: true, Env: []string{"A=1"}, Privileges: []*swarm.RuntimePrivilege{{Name: "network", Description: "why", Value: []string{"host"}}},
	}
	specs[2].Mode = swarm.ServiceMode{ReplicatedJob: &swarm.ReplicatedJob{MaxConcurrent: new(uint64(2)), TotalCompletions: new(uint64(5))}}
	specs[3].Mode = swarm.ServiceMode{GlobalJob: &swarm.GlobalJob{}}
	for i := 2; i < 4; i++ {
		specs[i].UpdateConfig, specs[i].RollbackConfig = nil, nil
	}
	return specs
}

// fieldsOf notes each field of a value's type, and whether the value sets it.
func fieldsOf(v reflect.Value, set map[string]bool) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			fieldsOf(v.Elem(), set)
		}
	case reflect.Slice:
		for _, item := range v.Seq2() {
			fieldsOf(item, set)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !slices.Contains(discarded, field.Name) {
				name := v.Type().String() + "." + field.Name
				set[name] = set[name] || !value.IsZero()
				fieldsOf(value, set)
			}
		}
	}
}

func TestTheExamplesSetEveryFieldOfTheEngineAPI(t *testing.T) {
	set := map[string]bool{}
	fieldsOf(reflect.ValueOf(variants(t)), set)
	require.Greater(t, len(set), 100)
	for name, isSet := range set {
		assert.True(t, isSet, "%s is new; describe it, build it, and add it to the examples", name)
	}
}

func TestEveryFieldReachesTheProviderAndComesBack(t *testing.T) {
	for _, spec := range variants(t) {
		var sent swarmspec.Service
		require.NoError(t, swarmspec.Decode(swarmspec.Tree(swarmspec.Describe(spec)), &sent))
		built, err := sent.Spec()
		require.NoError(t, err)
		want, _ := json.Marshal(spec)
		got, _ := json.Marshal(built)
		assert.JSONEq(t, string(want), string(got))
	}
}

func TestAnUpdateLeavesAllElseAsItIsSpelled(t *testing.T) {
	const stored = `{"Name": "api", "Labels": {"proxy.port": "80", "stray": "1"}, "Mode": {"Replicated": {"Replicas": 1}}, "Later": true,
		"TaskTemplate": {"ForceUpdate": 0, "ContainerSpec": {"Image": "shop:7", "Env": ["Z=1", "A=2"], "Init": false, "DNSConfig": {}, "Later": {"a": 1},
			"Mounts": [{"Type": "bind", "Source": "/a", "Target": "/a", "Later": 2}]}}}`
	var live swarm.ServiceSpec
	require.NoError(t, json.Unmarshal([]byte(stored), &live))
	wanted := swarmspec.Describe(swarm.ServiceSpec{
		Annotations: swarm.Annotations{Name: "api"}, Mode: swarm.ServiceMode{Replicated: &swarm.ReplicatedService{Replicas: new(uint64(4))}},
		TaskTemplate: swarm.TaskSpec{ContainerSpec: &swarm.ContainerSpec{
			Image: "shop:1", Env: []string{"A=2", "Z=1"}, Mounts: []mount.Mount{{Type: "bind", Source: "/a", Target: "/a"}, {Type: "tmpfs", Target: "/t"}},
		}},
	})
	updated, err := swarmspec.Update(live, wanted, swarmspec.Owned{swarmspec.ImagePath, `labels["proxy.*"]`})
	require.NoError(t, err)
	sent, err := swarmspec.Patch([]byte(stored), live, updated)
	require.NoError(t, err)
	want := strings.NewReplacer(`, "stray": "1"`, "", `"Replicas": 1`, `"Replicas": 4`, `"Later": 2}`, `"Later": 2}, {"Type": "tmpfs", "Target": "/t"}`).Replace(stored)
	assert.JSONEq(t, want, string(sent))
}

func TestAPortIsNotTakenForAFullerOne(t *testing.T) {
	const ports = `{"TargetPort": 80, "PublishedPort": 8080}, {"TargetPort": 80}`
	spec := func(ports string) string { return `{"Name": "api", "EndpointSpec": {"Ports": [` + ports + `]}}` }
	var live, updated swarm.ServiceSpec
	want := spec(ports + `, {"TargetPort": 443}`)
	require.NoError(t, json.Unmarshal([]byte(spec(ports)), &live))
	require.NoError(t, json.Unmarshal([]byte(want), &updated))
	sent, err := swarmspec.Patch([]byte(spec(ports)), live, updated)
	require.NoError(t, err)
	assert.JSONEq(t, want, string(sent))
}

func TestAStoppedServiceHoldsNothingAndResumesWhole(t *testing.T) {
	spec := variants(t)[0]
	stopped := swarmspec.Stop(swarmspec.Stop(spec, "n1", "front"), "s1", "key")
	assert.Equal(t, []string{"c1", "c2"}, swarmspec.Used(stopped.TaskTemplate))
	assert.Len(t, stopped.TaskTemplate.Placement.Constraints, 2)
	assert.Equal(t, variants(t)[0], swarmspec.Resume(stopped))
}
