package compose

import "strings"

// A pattern is a path with * for each name and index, such as services.*.ports.*.mode.

// rule is what becomes of a key that is not deployed.
type rule struct {
	refused bool
	message string
}

var rules = func() map[string]rule {
	all := map[string]rule{}
	group := func(refused bool, reason string) func(under, keys, remedy string) {
		return func(under, keys, remedy string) {
			for key := range strings.FieldsSeq(keys) {
				all[under+key] = rule{refused, reason + "; " + remedy}
			}
		}
	}
	ignored := group(false, "is ignored, as it is by docker stack deploy")
	ignored("services.*.", "cgroup_parent cgroupns_mode container_name devices domainname ipc mac_address pid security_opt userns_mode", "remove it")
	ignored("services.*.", "build", "build and push the image first")
	ignored("services.*.", "depends_on", "services start in any order, so let them retry")
	ignored("services.*.", "expose links external_links", "services on one network already reach each other by name")
	ignored("services.*.", "network_mode", "for the host's network, join an external network named host")
	ignored("services.*.", "privileged", "use cap_add")
	ignored("services.*.", "shm_size tmpfs", "list a mount with type: tmpfs under volumes")
	ignored("services.*.networks.*.", "ipv4_address ipv6_address", "reach the service by name")
	ignored("services.*.volumes.*.", "consistency", "remove it")

	harmless := group(false, "belongs to docker compose, and is ignored")
	harmless("", "name", "the stack file names the stack")
	harmless("services.*.", "attach develop pull_policy", "remove it")
	harmless("services.*.ports.*.", "name app_protocol", "remove it")

	unsent := group(true, "cannot be deployed, because the Docker provider has no such setting")
	unsent("services.*.", "init", "remove it, and start an init such as tini in the image")
	unsent("services.*.", "ulimits", "remove it, and set default-ulimits in the nodes' daemon.json")
	unsent("services.*.", "tty stdin_open oom_score_adj deploy.resources.limits.pids", "remove it")
	unsent("services.*.", "healthcheck.start_interval", "remove it, and shorten interval")
	unsent("services.*.", "credential_spec.config credential_spec.registry", "use credential_spec.file")
	unsent("services.*.volumes.*.", "volume.subpath image cluster", "mount a whole volume")
	unsent("volumes.*.", "x-cluster-spec", "use a volume driver")
	unsent("secrets.*.", "driver driver_opts template_driver", "make the secret with docker secret create, and write external: true")
	unsent("configs.*.", "labels template_driver", "remove it, or make the config with docker config create and write external: true")

	foreign := group(true, "belongs to docker compose, and docker stack deploy refuses it too")
	foreign("", "include", "list the files under file in the stack file")
	foreign("", "models jobs", "remove it")
	foreign("services.*.", "extends", "share settings with a YAML anchor, or merge several files")
	foreign("services.*.", "profiles", "put optional services in a file of their own")
	foreign("services.*.", "scale", "use deploy.replicas")
	foreign("services.*.", "platform", "use a constraint on node.platform.arch")
	foreign("services.*.", "volumes_from volume_driver", "declare a volume under the top-level volumes")
	foreign("services.*.", "cpus cpu_count cpu_percent cpu_period cpu_quota cpu_shares cpuset mem_limit mem_reservation memswap_limit", "use deploy.resources")
	foreign("services.*.", "gpus deploy.resources.reservations.devices", "use deploy.resources.reservations.generic_resources")
	foreign("services.*.", "annotations blkio_config cgroup cpu_rt_period cpu_rt_runtime device_cgroup_rules dns_opt group_add label_file "+
		"mem_swappiness models oom_kill_disable pids_limit post_start pre_start pre_stop provider runtime storage_opt umask use_api_socket uts", "remove it")
	foreign("services.*.", "ports.*.host_ip volumes.*.bind.create_host_path volumes.*.bind.selinux volumes.*.tmpfs.mode networks.*.priority", "remove it")
	foreign("networks.*.", "enable_ipv4 enable_ipv6 ipam.options ipam.config.*.gateway ipam.config.*.ip_range ipam.config.*.aux_addresses", "remove it")
	foreign("", "secrets.*.environment configs.*.environment configs.*.content", "put the content in a file")
	return all
}()

// shape is how a key that can be written in several ways is read and merged.
type shape int

const (
	// named is a mapping whose keys are names.
	named shape = iota + 1
	// pairs is a mapping, or a list of KEY=VALUE or KEY.
	pairs
	// joined is a mapping of names, or a list of them.
	joined
	// words is a list, or one line to split as a shell would. A later file replaces it.
	words
	// whole is replaced by a later file.
	whole
	// several is a list, or its one item.
	several
	// hosts is a list of HOST:IP, or a mapping.
	hosts
)

var shapes = map[string]shape{
	"services": named, "networks": named, "volumes": named, "secrets": named, "configs": named,
	"networks.*": whole, "volumes.*": whole, "secrets.*": whole, "configs.*": whole, "services.*.healthcheck.test": whole,
	"networks.*.labels": pairs, "volumes.*.labels": pairs, "secrets.*.labels": pairs,
	"services.*.environment": pairs, "services.*.labels": pairs, "services.*.deploy.labels": pairs, "services.*.sysctls": pairs,
	"services.*.logging.options": named, "networks.*.driver_opts": named, "volumes.*.driver_opts": named, "services.*.networks.*.driver_opts": named,
	"services.*.networks": joined, "services.*.command": words, "services.*.entrypoint": words, "services.*.extra_hosts": hosts,
	"services.*.dns": several, "services.*.dns_search": several, "services.*.env_file": several,
}

func (s shape) hasNames() bool { return s == named || s == pairs || s == joined || s == hosts }

func below(pattern, key string) string {
	switch {
	case pattern == "":
		return key
	case shapes[pattern].hasNames():
		return pattern + ".*"
	}
	return pattern + "." + key
}
