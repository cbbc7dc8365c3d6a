package ecsservice

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/optional"
	liveecs "github.com/truce-iac/truce/internal/platform/ecs"
	"github.com/truce-iac/truce/internal/problem"
)

var (
	ecsName        = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,255}$`)
	definitionName = regexp.MustCompile(`^(arn:[\w-]+:ecs:[\w-]+:\d{12}:task-definition/)?[\w-]{1,255}(:[1-9]\d*)?$`)
	retentionDays  = []int{0, 1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653}
)

// Validate reports every value and combination that can never work. It reads nothing live.
func (a Args) Validate() error {
	found := fields.Check(a)
	for field, name := range map[string]string{"name": a.Name, "family": a.Family} {
		if name != "" && !ecsName.MatchString(name) {
			found.Addf(field, "%q is not an ECS name; use up to 255 letters, digits, - and _", name)
		}
	}
	if a.TaskDefinition != nil {
		a.checkDefinedElsewhere(&found)
	} else {
		a.checkTask(&found)
	}
	a.checkCapacity(&found)
	a.checkRollout(&found)
	a.checkLoadBalancers(&found)
	if !slices.Contains(retentionDays, a.Logs.RetentionDays) {
		found.Addf("logs.retentionDays", "CloudWatch cannot keep logs for %d days; use 1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365 or 731", a.Logs.RetentionDays)
	}
	for name := range a.Tags {
		if strings.HasPrefix(name, liveecs.TagPrefix) || strings.HasPrefix(name, "aws:") {
			found.Addf(problem.Join("tags", name), "tags that start with aws: or %s are reserved; choose another name", liveecs.TagPrefix)
		}
	}
	return found.Err()
}

func (a Args) checkDefinedElsewhere(found *problem.List) {
	if name, literal := fields.Literal(a.TaskDefinition); literal && !definitionName.MatchString(name) {
		found.Addf("taskDefinition", "%q is not a task definition; write family, family:5, or the ARN of either", name)
	}
	task := reflect.ValueOf(a.Task)
	for _, f := range fields.Of(task.Type()) {
		if !task.FieldByIndex(f.Index).IsZero() {
			found.Addf(f.Key, "belongs to the task, which taskDefinition says is defined elsewhere; remove one of the two")
		}
	}
	if len(a.Permissions) > 0 {
		found.Addf("permissions", "cannot be given to a task that is defined elsewhere; put them on its task role")
	}
	if len(a.Owners.Image)+len(a.Owners.Env) > 0 {
		found.Addf("owners", "image and env cannot be owned apart from a task that is defined elsewhere; use owners.taskDefinition")
	}
	if a.onFargate() && a.Subnets == nil {
		found.Addf("subnets", "is required on Fargate; list subnet IDs, or set launchType: EC2")
	}
}

func (a Args) checkCapacity(found *problem.List) {
	if a.LaunchType != "" && len(a.CapacityProviders) > 0 {
		found.Addf("capacityProviders", "cannot be used with launchType; remove one")
	}
	if a.onFargate() {
		refuse(found, "is not available on Fargate; remove it, or set launchType: EC2", map[string]bool{
			"scheduling": a.Scheduling == "DAEMON", "placement": len(a.Placement.Constraints)+len(a.Placement.Strategies) > 0,
		})
	} else {
		refuse(found, "is available only on Fargate; remove it", map[string]bool{
			"assignPublicIp": a.AssignPublicIP, "platformVersion": a.PlatformVersion != "", "ephemeralStorage": a.EphemeralStorage.SizeInGiB > 0,
		})
	}
	if a.Scheduling == "DAEMON" {
		refuse(found, "does not apply to a daemon, which runs one task on each instance; remove it", map[string]bool{
			"replicas": a.Replicas != nil, "autoscaling": a.Autoscaling != nil, "owners.replicas": a.Owners.Replicas != "",
			"placement.strategies": len(a.Placement.Strategies) > 0, "capacityProviders": len(a.CapacityProviders) > 0,
			"maximumPercent": optional.Or(a.MaximumPercent, 100) != 100, "converge.onFailure": a.Converge.OnFailure == "scale-to-zero",
		})
	}
	if a.Subnets == nil {
		refuse(found, "needs subnets; list them too", map[string]bool{"securityGroups": a.SecurityGroups != nil})
	}
	if scaling := a.Autoscaling; scaling != nil {
		if scaling.Min > scaling.Max {
			found.Addf("autoscaling.min", "is above max; lower it")
		}
		if scaling.CPU == 0 && scaling.Memory == 0 {
			found.Addf("autoscaling", "has no target; set cpu or memory to a percentage, such as 60")
		}
		if count := a.startingCount(); count < scaling.Min || count > scaling.Max {
			found.Addf("replicas", "is outside autoscaling's %d to %d; move it inside, or leave it out", scaling.Min, scaling.Max)
		}
	}
}

func (a Args) checkRollout(found *problem.List) {
	low, high, count := optional.Or(a.MinimumHealthyPercent, 100), optional.Or(a.MaximumPercent, 200), a.startingCount()
	if a.Scheduling == "DAEMON" {
		if a.MinimumHealthyPercent != nil && low == 100 {
			found.Addf("minimumHealthyPercent", "100 leaves a daemon no room to roll; lower it")
		}
		return
	}
	// ECS rounds the least up and the most down.
	if least, most := (count*low+99)/100, count*high/100; count > 0 && least >= count && most <= count || low == 100 && high == 100 {
		found.Addf("maximumPercent", "%d%% to %d%% of %d tasks lets ECS neither stop a task nor start one; raise it to 200, or lower minimumHealthyPercent", low, high, count)
	}
	if a.ZoneRebalancing && high <= 100 {
		found.Addf("zoneRebalancing", "needs maximumPercent above 100; raise that")
	}
}

func (a Args) checkLoadBalancers(found *problem.List) {
	for i, lb := range a.LoadBalancers {
		at := problem.Index("loadBalancers", i)
		rule := len(lb.Hosts)+len(lb.Paths) > 0
		switch {
		case (lb.TargetGroup == nil) == (lb.Listener == nil):
			found.Addf(at, "needs either targetGroup, to join one, or listener, to make one")
		case lb.Listener != nil && (lb.VPC == nil || !rule):
			found.Addf(at, "a listener rule needs vpc, and hosts or paths; add them")
		case lb.TargetGroup != nil && (rule || lb.VPC != nil || lb.Priority != 0 || lb.DeregistrationDelay != nil || lb.Protocol+lb.HealthCheckPath+lb.HealthyCodes != ""):
			found.Addf(at, "an existing target group takes only container and port; remove the rest")
		}
		if a.TaskDefinition != nil || lb.Container == "" {
			continue
		}
		container, ok := a.container(lb.Container)
		if !ok {
			found.Addf(at+".container", "there is no container %q; %s", lb.Container, problem.Hint(lb.Container, a.containerNames()))
		} else if !slices.ContainsFunc(container.PortMappings, func(p PortMapping) bool { return p.ContainerPort == lb.Port }) {
			found.Addf(at+".port", "container %q does not map port %d; add it to the container's portMappings", lb.Container, lb.Port)
		}
	}
	if a.ServiceRole != nil && (len(a.LoadBalancers) != 1 || a.networkMode() == "awsvpc") {
		found.Addf("serviceRole", "applies only to one load balancer without awsvpc; remove it to use the service-linked role")
	}
}

func refuse(found *problem.List, message string, given map[string]bool) {
	for field, isGiven := range given {
		if isGiven {
			found.Addf(field, "%s", message)
		}
	}
}

func (a Args) startingCount() int {
	if a.Autoscaling != nil {
		return optional.Or(a.Replicas, max(a.Autoscaling.Min, 1))
	}
	return optional.Or(a.Replicas, 1)
}

func (a Args) networkMode() string {
	if a.onFargate() || a.Subnets != nil {
		return cmp.Or(a.NetworkMode, "awsvpc")
	}
	return cmp.Or(a.NetworkMode, "bridge")
}
