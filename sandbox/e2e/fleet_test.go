package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/sandbox/control"
)

func TestFleetRollsAndKeepsItsOwnersSize(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.stack(fmt.Sprintf(`fleets:
  hosts:
    name: NAME
    imageId: ami-0123456789abcdef0
    instanceType: t3.micro
    subnets: [%s]
    size: {min: 2, max: 4, desired: 2}
    tags: {env: red, team: a}
`, p.loopbackSubnet()))
	var outputs struct {
		Fleets map[string]struct{ InstanceIDs, PrivateIPs []string }
	}
	require.NoError(t, json.Unmarshal(p.result(0, "up", "--yes").Outputs, &outputs))
	first := p.members()
	require.Equal(t, instanceIDs(first), outputs.Fleets["hosts"].InstanceIDs)
	require.Equal(t, []string{*first[0].PrivateIpAddress, *first[1].PrivateIpAddress}, outputs.Fleets["hosts"].PrivateIPs)
	require.Equal(t, "red", instanceTags(first[0])["env"])
	require.Equal(t, "1", *p.group().LaunchTemplate.Version)
	require.EqualValues(t, "required", p.templateData().MetadataOptions.HttpTokens)

	// The group moves to the new version, but the refresh cannot start.
	p.resize(3)
	p.edit("abcdef0", "abcdef1", "{env: red, team: a}", "{env: blue}\n    owners: {desired: autoscaler}\n    userData: '#!/bin/sh'")
	p.fault(control.Deny, "autoscaling:StartInstanceRefresh")
	p.mentions(p.expect(1, "truce", "up", "--yes"), "ami-0123456789abcdef1", "instances are replaced", "(content ", "size.desired 3 kept (autoscaler; declared 2)", "StartInstanceRefresh")
	require.Equal(t, "2", *p.group().LaunchTemplate.Version)
	require.Subset(t, instanceIDs(p.members()), instanceIDs(first))
	for _, member := range p.members() {
		require.Equal(t, "blue", instanceTags(member)["env"])
		require.NotContains(t, instanceTags(member), "team")
	}

	// The engine now has nothing to do, and up still finishes the job.
	p.clearFaults()
	p.mentions(p.up(), "still on an older template version", "NAME is running")
	require.Len(t, p.members(), 3)
	for _, member := range p.members() {
		require.Equal(t, "ami-0123456789abcdef1", *member.ImageId)
	}
	refreshes, err := outsideScaling.DescribeInstanceRefreshes(t.Context(), &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &p.name})
	require.NoError(t, err)
	require.Len(t, refreshes.InstanceRefreshes, 1)
	p.settled()

	sick := p.members()[0].InstanceId
	_, err = outsideScaling.SetInstanceHealth(t.Context(), &autoscaling.SetInstanceHealthInput{InstanceId: sick, HealthStatus: aws.String("Unhealthy")})
	require.NoError(t, err)
	p.edit("    owners:", "    converge: {timeout: 10s}\n    owners:")
	p.mentions(p.expect(5, "truce", "up", "--yes"), "timed out", "2 of 3 in service", *sick+" is unhealthy", "fleets.hosts.converge.timeout")
}

func TestFleetIsTheCapacityOfACluster(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.loopbackSubnet()
	images, err := outsideEC2.DescribeImages(t.Context(), &ec2.DescribeImagesInput{Owners: []string{"amazon"}})
	require.NoError(t, err)
	image := images.Images[0]
	_, err = ssm.NewFromConfig(outside).PutParameter(t.Context(), &ssm.PutParameterInput{Name: aws.String("/" + p.name + "/image"), Value: image.ImageId, Type: "String"})
	require.NoError(t, err)
	p.secret("auth", "registry-password-1")
	p.stack(`clusters:
  main: {name: NAME}
fleets:
  hosts:
    name: NAME
    cluster: main
    imageParameter: /NAME/image
    instanceType: t3.small
    zones: [us-east-1a]
    size: {min: 1, max: 3}
    rootVolume: 40
    userData: "#!/bin/sh\necho $HOME"
    agent: {ECS_ENGINE_AUTH_DATA: {config: auth}}
    managedScaling: {targetCapacity: 80}
ecs:
  web:
    name: NAME-web
    cluster: main
    capacityProviders: [hosts]
    logs: false
    containers: [{name: app, image: "truce-demo:1", memory: 64}]
`)
	// While the agents cannot be seen to have joined, the service is not made.
	p.fault(control.Hang, "ecs:ListContainerInstances")
	up := p.start("truce", "up", "--yes")
	eventually(t, func() bool {
		calls, err := front.Calls(t.Context(), p.name)
		require.NoError(t, err)
		return calls.ByAction["ecs:ListContainerInstances"] > 0 && calls.ByAction["ecs:PutClusterCapacityProviders"] > 0
	}, "%s%s", &up.stdout, &up.stderr)
	require.Nil(t, p.service("NAME-web"))
	p.clearFaults()
	o := up.wait()
	require.Zero(t, o.code, o)
	require.NotContains(t, o.String(), "registry-password-1")

	require.Equal(t, p.name, *p.service("NAME-web").CapacityProviderStrategy[0].CapacityProvider)
	providers, err := p.ecs().DescribeCapacityProviders(t.Context(), &ecs.DescribeCapacityProvidersInput{CapacityProviders: []string{p.name}})
	require.NoError(t, err)
	provider := providers.CapacityProviders[0].AutoScalingGroupProvider
	require.Equal(t, *p.group().AutoScalingGroupARN, *provider.AutoScalingGroupArn)
	require.EqualValues(t, 80, *provider.ManagedScaling.TargetCapacity)
	data := p.templateData()
	require.Equal(t, *image.ImageId, *data.ImageId)
	require.Equal(t, *image.RootDeviceName, *data.BlockDeviceMappings[0].DeviceName)
	require.EqualValues(t, 40, *data.BlockDeviceMappings[0].Ebs.VolumeSize)
	require.Contains(t, *data.IamInstanceProfile.Name, "hosts-agent")
	script, err := base64.StdEncoding.DecodeString(*data.UserData)
	require.NoError(t, err)
	for _, part := range []string{"ECS_CLUSTER=" + p.name, "ECS_ENGINE_AUTH_DATA=registry-password-1", "\n#!/bin/sh\necho $HOME\n"} {
		require.Contains(t, string(script), part)
	}
	state := p.must("pulumi", "stack", "export", "-s", "dev").stdout
	require.NotContains(t, state, *data.UserData)
	require.NotContains(t, state, "registry-password-1")

	p.resize(2)
	p.mentions(p.settled(), "size.desired 2 kept (ECS managed scaling")

	// A roll of the fleet is no change to the service.
	p.edit("t3.small", "t3.large")
	changes := p.result(0, "preview").Changes()
	require.Len(t, changes, 1)
	require.Equal(t, "hosts", changes[0].Key)

	p.must("truce", "destroy", "--yes")
	require.Nil(t, p.group())
}
