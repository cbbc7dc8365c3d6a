package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/sandbox/control"
)

func (p *project) scalingSuspended(service string) bool {
	out, err := scaling.NewFromConfig(outside).DescribeScalableTargets(p.t.Context(), &scaling.DescribeScalableTargetsInput{
		ServiceNamespace: "ecs", ResourceIds: []string{p.expand("service/" + hollowCluster + "/" + service)},
	})
	require.NoError(p.t, err)
	require.Len(p.t, out.ScalableTargets, 1)
	state := out.ScalableTargets[0].SuspendedState
	return state != nil && aws.ToBool(state.DynamicScalingInSuspended) && aws.ToBool(state.DynamicScalingOutSuspended) && aws.ToBool(state.ScheduledScalingSuspended)
}

func TestUnstickResyncAndRollback(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.stack("ecs:\n" + hollowService("web", bareTask+", circuitBreaker: false, autoscaling: {min: 2, max: 9, cpu: 60}"))
	p.up()
	p.scale("NAME-web", 5)
	p.awaitSteady("NAME-web")
	p.script(control.Script{Service: "NAME-web", Image: "shop:broken", Stop: &control.Stop{Reason: "CannotPullContainerError: shop:broken: not found"}})
	p.updateOutside("NAME-web", ecs.UpdateServiceInput{TaskDefinition: aws.String(p.register(p.plainTask("NAME-web", "shop:broken")))})
	eventually(t, func() bool { return p.service("NAME-web").Deployments[0].FailedTasks > 0 }, "no task failed")
	p.mentions(p.expect(5, "truce", "why", "web"), "image shop:broken could not be pulled")

	p.mentions(p.expect(3, "truce", "unstick", "web"), "pass --yes")
	require.EqualValues(t, 5, p.service("NAME-web").DesiredCount)
	p.mentions(p.must("truce", "unstick", "web", "--yes"), "could not be pulled", "stops every task", "out of sync", "it had 5")
	p.mentions(p.must("truce", "unstick", "web", "--yes"), "parked at 0 tasks; it had 5")
	assert.Zero(t, p.service("NAME-web").DesiredCount)
	assert.True(t, p.scalingSuspended("NAME-web"))
	p.mentions(p.expect(5, "truce", "status"), "parked")

	p.edit("shop:1", "shop:2")
	p.mentions(p.up(), "parked by unstick; up restores 5 tasks")
	assert.EqualValues(t, 5, p.service("NAME-web").RunningCount)
	assert.False(t, p.scalingSuspended("NAME-web"))
	p.settled()

	// Revision 2 is the broken one, which "completed" while parked at 0.
	p.mentions(p.must("truce", "rollback", "web", "--yes"), "NAME-web:3 -> NAME-web:1", "NAME-web:1 is running", "the next up deploys what the stack declares again")
	assert.Equal(t, 1, p.runningRevision("NAME-web"))
	assert.EqualValues(t, 5, p.service("NAME-web").RunningCount)
}

func TestUnstickACloudFormationStack(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	p.ecs()
	service := func(name, image string) string {
		return p.expand(fmt.Sprintf(`
			"%[1]sTask": {"Type": "AWS::ECS::TaskDefinition", "Properties": {"Family": "NAME-%[1]s", "ContainerDefinitions": [{"Name": "app", "Image": %[2]q, "Memory": 32}]}},
			"%[1]s": {"Type": "AWS::ECS::Service", "Properties": {"Cluster": "e2e", "ServiceName": "NAME-%[1]s", "TaskDefinition": {"Ref": "%[1]sTask"}, "DesiredCount": 2}}`, name, image))
	}
	template := `{"Resources": {` + service("stuck", "truce-demo:absent") + "," + service("fine", "truce-demo:1") + "," + service("slow", "truce-demo:1") + "}}"
	p.script(control.Script{Service: "NAME-slow", StartDelay: time.Hour})
	_, err := cloudformation.NewFromConfig(outside).CreateStack(t.Context(), &cloudformation.CreateStackInput{StackName: &p.name, TemplateBody: &template})
	require.NoError(t, err)
	p.awaitSteady("NAME-fine")
	eventually(t, func() bool { return p.service("NAME-stuck").Deployments[0].FailedTasks > 0 }, "no task failed")

	p.mentions(p.expect(5, "truce", "why", "--cloudformation", "NAME"), "image truce-demo:absent could not be pulled", "NAME-fine:1 is running")
	p.must("truce", "unstick", "--cloudformation", "NAME", "--yes")
	p.awaitSteady("NAME-stuck")
	assert.Zero(t, p.service("NAME-stuck").DesiredCount)
	assert.EqualValues(t, 2, p.service("NAME-fine").DesiredCount)
	assert.EqualValues(t, 2, p.service("NAME-slow").DesiredCount, "a service that is only slow to start must be left alone")
	p.scale("NAME-slow", 0)
	p.awaitSteady("NAME-slow")

	p.updateOutside("NAME-stuck", ecs.UpdateServiceInput{TaskDefinition: p.service("NAME-fine").TaskDefinition})
	p.mentions(p.must("truce", "unstick", "--undo", "--cluster", "e2e", "--service", "NAME-stuck"), "restored to 2 tasks")
	p.awaitSteady("NAME-stuck")
	assert.EqualValues(t, 2, p.service("NAME-stuck").RunningCount)
	p.must("truce", "why", "--cloudformation", "NAME")
}
