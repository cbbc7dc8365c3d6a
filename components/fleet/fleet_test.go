package fleet_test

import (
	"testing"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/autoscaling"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/components/fleet"
	"github.com/truce-iac/truce/trucetest"
)

const oldImage, newImage = "ami-0123456789abcdef0", "ami-0123456789abcdef1"

// mixInstances moves the launch template into a mixed instances policy, as a Spot fleet does.
func mixInstances(group *autoscaling.GroupArgs) {
	template := group.LaunchTemplate.ToGroupLaunchTemplatePtrOutput()
	group.LaunchTemplate = nil
	group.MixedInstancesPolicy = autoscaling.GroupMixedInstancesPolicyArgs{LaunchTemplate: autoscaling.GroupMixedInstancesPolicyLaunchTemplateArgs{
		LaunchTemplateSpecification: autoscaling.GroupMixedInstancesPolicyLaunchTemplateLaunchTemplateSpecificationArgs{
			LaunchTemplateId: template.Id(), Version: template.Version(),
		},
	}}
}

func TestANewImageAfterScaling(t *testing.T) {
	for name, c := range map[string]struct {
		owner     string
		customize func(*autoscaling.GroupArgs)
		wantCount int
	}{
		"with no owner the size is corrected": {wantCount: 2},
		"an owned size is kept":               {owner: "autoscaler", wantCount: 3},
		"mixed instances roll too":            {customize: mixInstances, wantCount: 2},
	} {
		t.Run(name, func(t *testing.T) {
			cloud := trucetest.New()
			up := func(image string) {
				require.NoError(t, cloud.Up(func(ctx *pulumi.Context) error {
					_, err := fleet.New(ctx, "hosts", fleet.Args{
						ImageID: pulumi.String(image), InstanceType: "t3.micro", Subnets: pulumi.ToStringArray([]string{"subnet-1"}),
						Size: fleet.Size{Max: new(4), Desired: new(2)}, Owners: fleet.Owners{Desired: c.owner}, CustomizeGroup: c.customize,
					})
					return err
				}))
			}
			up(oldImage)
			cloud.Scale("test-hosts", 3)
			up(newImage)
			live, _ := cloud.Service("test-hosts")
			assert.Equal(t, trucetest.Service{Image: newImage, Replicas: c.wantCount, Running: c.wantCount}, live)
		})
	}
}
