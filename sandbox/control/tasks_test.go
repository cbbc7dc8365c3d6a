package control_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/sandbox/control"
)

var (
	demo        = new("truce-demo:1")
	healthCheck = &types.HealthCheck{Command: []string{"CMD", "/demo", "health"}, Timeout: aws.Int32(30)}
)

func TestHealthyContainer(t *testing.T) {
	n := newTenant(t)
	n.deploy(types.ContainerDefinition{Image: demo, HealthCheck: healthCheck, Environment: []types.KeyValuePair{{Name: new("SAY"), Value: new("hello")}}})
	n.awaitCompleted()
	task := n.awaitTask(types.DesiredStatusRunning)
	assert.Equal(t, types.HealthStatusHealthy, task.HealthStatus)
	n.await("the output", func() bool { return len(n.logsOf(task)) == 2 })
	assert.Equal(t, []string{"truce-demo version 1", "hello"}, n.logsOf(task))
}

func TestFailingContainers(t *testing.T) {
	for name, c := range map[string]struct {
		container               types.ContainerDefinition
		stop                    *control.Stop
		reason, containerReason string
		exitCode                *int32
		logs                    []string
	}{
		"missing image": {container: types.ContainerDefinition{Image: new("truce-demo:absent")}, reason: "CannotPullContainerError"},
		"missing program": {
			container: types.ContainerDefinition{Image: demo, EntryPoint: []string{"/absent"}}, reason: "CannotStartContainerError",
		},
		"missing log group": {
			container: types.ContainerDefinition{Image: demo, LogConfiguration: &types.LogConfiguration{
				LogDriver: types.LogDriverAwslogs, Options: map[string]string{"awslogs-group": "absent"},
			}},
			reason: "log group does not exist",
		},
		"exit": {
			container: types.ContainerDefinition{Image: demo, Command: []string{"exit", "7", "no database"}},
			reason:    "Essential container in task exited", exitCode: aws.Int32(7), logs: []string{"no database"},
		},
		"out of memory": {
			container:       types.ContainerDefinition{Image: demo, Command: []string{"oom"}},
			containerReason: "OutOfMemoryError", exitCode: aws.Int32(137), logs: []string{"allocating memory"},
		},
		"unhealthy": {
			container: types.ContainerDefinition{Image: demo, HealthCheck: healthCheck, Environment: []types.KeyValuePair{{Name: new("UNHEALTHY"), Value: new("1")}}},
			reason:    "Task failed container health checks", exitCode: aws.Int32(0),
		},
		"scripted": {
			container: types.ContainerDefinition{Image: demo},
			stop:      &control.Stop{Reason: "why", ContainerReason: "how", ExitCode: aws.Int32(9), Logs: []string{"one", "two"}},
			reason:    "why", containerReason: "how", exitCode: aws.Int32(9), logs: []string{"one", "two"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newTenant(t)
			require.NoError(t, n.control.AddScript(t.Context(), control.Script{Service: n.name, Stop: c.stop}))
			n.deploy(c.container)
			task := n.awaitTask(types.DesiredStatusStopped)
			assert.Contains(t, *task.StoppedReason, c.reason)
			assert.Contains(t, aws.ToString(task.Containers[0].Reason), c.containerReason)
			assert.Equal(t, c.exitCode, task.Containers[0].ExitCode)
			if c.logs != nil {
				assert.Equal(t, c.logs, n.logsOf(task))
			}
		})
	}
}

func TestTargetHealthFollowsTasks(t *testing.T) {
	n := newTenant(t)
	require.NoError(t, n.control.AddScript(t.Context(), control.Script{Service: n.name, Hollow: true, Unhealthy: &control.Unhealthy{Reason: "Target.Timeout"}}))
	n.deploy(types.ContainerDefinition{Image: demo}, types.LoadBalancer{TargetGroupArn: &n.name, ContainerName: new("app"), ContainerPort: aws.Int32(8080)})
	awaitTarget := func(want string) {
		n.await(want, func() bool {
			out, err := elb.NewFromConfig(n.config).DescribeTargetHealth(t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &n.name})
			require.NoError(t, err)
			targets := out.TargetHealthDescriptions
			return len(targets) == 1 && fmt.Sprintf("%s/%s", targets[0].TargetHealth.State, targets[0].TargetHealth.Reason) == want
		})
	}
	awaitTarget("unhealthy/Target.Timeout")
	require.NoError(t, n.control.ClearScripts(t.Context(), n.name))
	awaitTarget("healthy/")
}

func TestCloudFormationServiceIsScheduled(t *testing.T) {
	n := newTenant(t)
	stacks := cloudformation.NewFromConfig(n.config)
	template := func(image string, count int) *string {
		return new(fmt.Sprintf(`{"Resources": {
			"Task": {"Type": "AWS::ECS::TaskDefinition", "Properties": {"Family": %[1]q,
				"ContainerDefinitions": [{"Name": "app", "Image": %[2]q, "Memory": 32}]}},
			"Web": {"Type": "AWS::ECS::Service", "Properties": {"Cluster": %[1]q, "ServiceName": %[1]q,
				"TaskDefinition": {"Ref": "Task"}, "DesiredCount": %[3]d}}}}`, n.name, image, count))
	}
	_, err := stacks.CreateStack(t.Context(), &cloudformation.CreateStackInput{StackName: &n.name, TemplateBody: template("truce-demo:absent", 1)})
	require.NoError(t, err)
	assert.Contains(t, *n.awaitTask(types.DesiredStatusStopped).Containers[0].Reason, "CannotPullContainerError")

	_, err = stacks.UpdateStack(t.Context(), &cloudformation.UpdateStackInput{StackName: &n.name, TemplateBody: template(*demo, 2)})
	require.NoError(t, err)
	n.awaitCompleted()
	assert.EqualValues(t, 2, n.service().RunningCount)

	described, err := stacks.DescribeStackResources(t.Context(), &cloudformation.DescribeStackResourcesInput{StackName: &n.name})
	require.NoError(t, err)
	kinds := map[string]string{}
	for _, resource := range described.StackResources {
		kinds[*resource.PhysicalResourceId] = *resource.ResourceType
	}
	assert.Equal(t, "AWS::ECS::Service", kinds[*n.service().ServiceArn])

	_, err = stacks.DeleteStack(t.Context(), &cloudformation.DeleteStackInput{StackName: &n.name})
	require.NoError(t, err)
	n.await("the deletion", func() bool { return *n.service().Status == "INACTIVE" })
}
