package swarmservice

import (
	"time"

	"github.com/pulumi/pulumi-docker/sdk/v4/go/docker"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/components"
)

// Args describes a service. A field that is not set behaves as in docker service create.
type Args struct {
	Name   string           `yaml:"name" doc:"the live name; default <stack>-<key>"`
	Labels pulumi.StringMap `yaml:"labels" doc:"labels of the service"`
	Auth   *Auth            `yaml:"auth" doc:"login for the image's registry"`

	Image           pulumi.StringInput `yaml:"image" is:"required" doc:"the image, such as shop:1"`
	ContainerLabels pulumi.StringMap   `yaml:"containerLabels" doc:"labels of each container; a change replaces the service"`
	Command         pulumi.StringArray `yaml:"command" is:"argv" doc:"replaces the image's entrypoint"`
	Args            pulumi.StringArray `yaml:"args" is:"argv" doc:"replaces the image's command"`
	Hostname        string             `yaml:"hostname" doc:"host name inside the container"`
	Env             pulumi.StringMap   `yaml:"env" doc:"environment variables"`
	Dir             string             `yaml:"dir" doc:"working directory"`
	User            string             `yaml:"user" doc:"user or uid[:gid] to run as"`
	Groups          []string           `yaml:"groups" doc:"extra groups"`
	ReadOnly        bool               `yaml:"readOnly" doc:"mount the root filesystem read-only"`
	StopSignal      string             `yaml:"stopSignal" doc:"signal that stops the container"`
	StopGracePeriod *time.Duration     `yaml:"stopGracePeriod" doc:"time between the stop signal and a kill; default 10s"`
	Hosts           []string           `yaml:"hosts" doc:"extra /etc/hosts entries as host:ip; a change replaces the service"`
	Isolation       string             `yaml:"isolation" enum:"default,process,hyperv" doc:"isolation of Windows containers"`
	CapAdd          []string           `yaml:"capAdd" doc:"Linux capabilities to add"`
	CapDrop         []string           `yaml:"capDrop" doc:"Linux capabilities to drop"`
	Sysctls         map[string]string  `yaml:"sysctls" doc:"kernel parameters; a change replaces the service"`
	Privileges      Privileges         `yaml:"privileges" doc:"security settings"`
	Healthcheck     Healthcheck        `yaml:"healthcheck" doc:"overrides the image's health check"`
	DNS             DNS                `yaml:"dns" doc:"resolver settings"`
	Mounts          []Mount            `yaml:"mounts" doc:"bind, volume and tmpfs mounts; short form source:target[:ro]"`
	Secrets         []File             `yaml:"secrets" doc:"secrets to mount; short form is the source"`
	Configs         []File             `yaml:"configs" doc:"configs to mount; short form is the source"`

	Resources     Resources     `yaml:"resources" doc:"CPU, memory and generic resources"`
	RestartPolicy RestartPolicy `yaml:"restartPolicy" doc:"what happens when a task exits"`
	Placement     Placement     `yaml:"placement" doc:"which nodes run the tasks"`
	ForceUpdate   int           `yaml:"forceUpdate" doc:"change this number to restart the tasks and resolve the image's tag again"`
	Runtime       string        `yaml:"runtime" enum:"container,plugin" doc:"task runtime; only container can be deployed"`
	Networks      []Network     `yaml:"networks" doc:"networks to join; short form is the name; a change replaces the service"`
	LogDriver     *LogDriver    `yaml:"logDriver" doc:"log driver; short form is its name"`

	Mode           string       `yaml:"mode" enum:"replicated,global" doc:"default replicated; a change replaces the service"`
	Replicas       *int         `yaml:"replicas" doc:"number of tasks; default 1"`
	UpdateConfig   UpdateConfig `yaml:"updateConfig" doc:"how an update rolls"`
	RollbackConfig UpdateConfig `yaml:"rollbackConfig" doc:"how a rollback rolls"`
	EndpointMode   string       `yaml:"endpointMode" enum:"vip,dnsrr" doc:"service discovery; default vip"`
	Ports          []Port       `yaml:"ports" doc:"published ports; short form [published:]target[/protocol]"`

	Owners   Owners              `yaml:"owners" doc:"fields that someone else sets; their declared values only start a new service"`
	Converge components.Converge `yaml:"converge" doc:"how the rollout is watched; false detaches"`

	// Customize edits the provider's arguments last, for what the fields above cannot say.
	Customize func(*docker.ServiceArgs) `yaml:"-"`
}

// Owners names who owns each field.
type Owners struct {
	Image    string            `yaml:"image" doc:"owner of the image"`
	Replicas string            `yaml:"replicas" doc:"owner of the count"`
	Env      map[string]string `yaml:"env" doc:"owners of variables, by name"`
}

// Auth is a registry login. What it leaves out comes from DOCKER_REGISTRY_USER and DOCKER_REGISTRY_PASS.
type Auth struct {
	Server   string             `yaml:"server" doc:"the registry; default the image's"`
	User     pulumi.StringInput `yaml:"user" doc:"account name"`
	Password pulumi.StringInput `yaml:"password" doc:"password or token; use {config: KEY}"`
}

// Privileges holds security settings.
type Privileges struct {
	CredentialSpec CredentialSpec `yaml:"credentialSpec" doc:"managed service account of a Windows container"`
	SELinux        SELinux        `yaml:"seLinux" doc:"SELinux labels"`
}

// CredentialSpec locates a Windows credential spec.
type CredentialSpec struct {
	File     string `yaml:"file" doc:"file in the daemon's CredentialSpecs folder"`
	Registry string `yaml:"registry" doc:"Windows registry value; refused, because the provider cannot send it"`
}

// SELinux holds a container's labels.
type SELinux struct {
	Disable bool   `yaml:"disable" doc:"turn labelling off"`
	User    string `yaml:"user" doc:"user label"`
	Role    string `yaml:"role" doc:"role label"`
	Type    string `yaml:"type" doc:"type label"`
	Level   string `yaml:"level" doc:"level label"`
}

// Healthcheck overrides an image's. What it leaves out comes from the image.
type Healthcheck struct {
	Test        []string      `yaml:"test" doc:"[CMD, program, ...], [CMD-SHELL, line], [NONE], or one shell line"`
	Interval    time.Duration `yaml:"interval" doc:"time between checks"`
	Timeout     time.Duration `yaml:"timeout" doc:"time that one check may take"`
	StartPeriod time.Duration `yaml:"startPeriod" doc:"time in which failures do not count"`
	Retries     int           `yaml:"retries" doc:"failures in a row that make a task unhealthy"`
}

// DNS holds resolver settings.
type DNS struct {
	Nameservers []string `yaml:"nameservers" doc:"addresses of name servers"`
	Search      []string `yaml:"search" doc:"search domains"`
	Options     []string `yaml:"options" doc:"resolver options"`
}

// LogDriver selects a log driver.
type LogDriver struct {
	Name    string           `yaml:"name" is:"short" doc:"the driver, such as json-file; default each node's"`
	Options pulumi.StringMap `yaml:"options" doc:"the driver's options"`
}
