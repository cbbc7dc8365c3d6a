package ecs

import (
	"slices"
	"time"

	"github.com/truce-iac/truce/internal/rollout"
)

// How long a cause is given to clear. A permanent one is given up on as soon as it repeats.
const (
	// transient causes usually pass, and are waited out until the deadline.
	transient time.Duration = -1
	permanent time.Duration = 0
	// eventPatience applies to a permanent cause known only from an event, which ECS may never repeat.
	eventPatience    = 20 * time.Second
	newRolePatience  = 90 * time.Second
	capacityPatience = 2 * time.Minute
)

// family is a kind of failure that ECS words in known ways. The wording is no contract, so fragments
// are matched, and anything else is reported as it is.
type family struct {
	kind rollout.Kind
	// when must match, and also too if it is given.
	when, also []string
	patience   time.Duration
	// placement marks a shortage that a capacity provider can cure.
	placement     bool
	summary, next string
}

var (
	pullErrors   = []string{"CannotPull"}
	secretErrors = []string{"unable to pull secrets or registry auth", "fetching secret data", "secret from asm", "secrets from ssm"}
	logErrors    = []string{"failed to validate logger args", "failed to initialize logging driver"}
	netErrors    = []string{"i/o timeout", "connection issue", "context deadline exceeded", "no such host"}
)

// families is in order of precedence: a specific reason can follow the general placement wording.
var families = []family{
	{kind: "image-throttled", when: pullErrors, also: []string{"toomanyrequests", "Too Many Requests", "rate limit"}, patience: transient,
		summary: "the registry is limiting image pulls", next: "wait, or log in to the registry with repositoryCredentials, or mirror the image in ECR"},
	{kind: "image-network", when: pullErrors, also: netErrors,
		summary: "the task cannot reach the image's registry", next: "give $.subnets a NAT gateway or ECR endpoints, or set $.assignPublicIp"},
	{kind: "disk", when: []string{"no space left on device"},
		summary: "the disk is full", next: "raise $.ephemeralStorage on Fargate, or free the instance's disk"},
	{kind: "image", when: pullErrors,
		summary: "the image could not be pulled", next: "check $.containers[*].image, and that the execution role or repositoryCredentials may pull it"},
	{kind: "secrets-network", when: secretErrors, also: netErrors,
		summary: "the task cannot reach SSM, Secrets Manager or ECR", next: "give $.subnets a NAT gateway or VPC endpoints for them"},
	{kind: "secrets", when: secretErrors,
		summary: "a secret or the registry login could not be fetched", next: "check that each of $.containers[*].secrets exists, and that the execution role may read and decrypt it"},
	{kind: "logs", when: logErrors,
		summary: "the log stream could not be opened", next: "create the log group in $.containers[*].logConfiguration, and let the execution role write to it"},
	{kind: "role", when: []string{"unable to assume the role"}, patience: newRolePatience,
		summary: "ECS cannot assume the task or execution role", next: "let ecs-tasks.amazonaws.com assume $.executionRole and $.taskRole; a new role takes a minute to work"},
	{kind: "subnet", when: []string{"InsufficientFreeAddressesInSubnet"}, patience: capacityPatience,
		summary: "the subnet has no free addresses", next: "add a subnet to $.subnets, or free addresses"},
	{kind: "network-interface", when: []string{"network interface provisioning", "Create Network Interface"}, patience: transient,
		summary: "the task's network interface could not be made", next: "this often passes; if not, check the account's network interface quota"},
	{kind: "out-of-memory", when: []string{"OutOfMemoryError"},
		summary: "ran out of memory", next: "raise $.containers[*].memory, or $.memory for the whole task"},
	{kind: "load-balancer", when: []string{"is unhealthy in", "failed ELB health checks"},
		summary: "the tasks fail the load balancer's health check", next: "check the health check's path and port and the security groups, or raise $.healthCheckGracePeriod"},
	{kind: "health", when: []string{"failed container health checks"},
		summary: "the tasks fail their container health check", next: "check $.containers[*].healthCheck, or give a slow starter a longer startPeriod"},
	{kind: "command", when: []string{"CannotStartContainerError", "CannotCreateContainerError"},
		summary: "the container could not be started", next: "check $.containers[*].entryPoint, its mounts, and that the image suits $.runtimePlatform"},
	{kind: "exit", when: []string{"Essential container in task exited"},
		summary: "exited", next: "read the log and mend the image, its command or $.containers[*].environment"},
	{kind: "agent", when: []string{`error "AGENT"`, "have the agent connected"}, patience: capacityPatience, placement: true,
		summary: "the ECS agent on the instances is not connected", next: "restart the agent or replace the instance, and check its route to ECS"},
	{kind: "instance", when: []string{"Host EC2", "Spot Task was interrupted", "container instance is in DRAINING"}, patience: transient,
		summary: "the instance under the task went away", next: "ECS places the task again; if it recurs, check the Auto Scaling group or use less Spot capacity"},
	{kind: "no-instances", when: []string{"No Container Instances were found"}, patience: capacityPatience, placement: true,
		summary: "the cluster has no instances", next: "add instances to the cluster, or use $.launchType: FARGATE"},
	{kind: "no-memory", when: []string{"insufficient memory", "RESOURCE:MEMORY"}, patience: capacityPatience, placement: true,
		summary: "no instance has enough memory free", next: "add instances, lower $.containers[*].memory, or lower $.minimumHealthyPercent"},
	{kind: "no-cpu", when: []string{"insufficient CPU", "RESOURCE:CPU"}, patience: capacityPatience, placement: true,
		summary: "no instance has enough CPU free", next: "add instances, lower $.containers[*].cpu, or lower $.minimumHealthyPercent"},
	{kind: "no-port", when: []string{"already using a port", "RESOURCE:PORTS"}, patience: capacityPatience, placement: true,
		summary: "the host port is taken on every instance", next: "leave hostPort out to get a free one, add instances, or lower $.minimumHealthyPercent"},
	{kind: "no-interface", when: []string{"RESOURCE:ENI"}, patience: capacityPatience, placement: true,
		summary: "no instance has a network interface free", next: "add instances, or turn on ENI trunking"},
	{kind: "attributes", when: []string{"missing an attribute", "placement constraint unsatisfied"}, placement: true,
		summary: "no instance has what the task requires", next: "check $.placement and $.subnets against the instances, or run: ecs-cli check-attributes"},
	{kind: "capacity", when: []string{"Capacity is unavailable"}, patience: transient,
		summary: "AWS has no capacity at the moment", next: "wait, or add subnets in other zones to $.subnets"},
	{kind: "quota", when: []string{"reached the limit on the number of", "is above your limit"}, patience: capacityPatience,
		summary: "an account quota is used up", next: "ask for more in Service Quotas, or stop other tasks"},
	{kind: "deadlock", when: []string{"unable to stop or start tasks during a deployment"},
		summary: "the deployment has no room to stop or start a task", next: "lower $.minimumHealthyPercent or raise $.maximumPercent"},
}

// Failures of no known family are still failures; they are only not explained.
var troubleWords = []string{"unable to", "failed to", "was unable", "error"}

func classify(text string) (family, bool) {
	for _, f := range families {
		if rollout.ContainsAny(text, f.when...) && (f.also == nil || rollout.ContainsAny(text, f.also...)) {
			return f, true
		}
	}
	return family{kind: "unknown", patience: transient, summary: text, next: "look up this message in the ECS troubleshooting guide"}, false
}

// passes reports a kind of cause that usually clears by itself.
func passes(kind rollout.Kind) bool {
	return slices.ContainsFunc(families, func(f family) bool { return f.kind == kind && f.patience == transient })
}
