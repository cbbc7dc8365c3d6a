package fleet

import (
	"errors"
	"time"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/autoscaling"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/components"
	"github.com/truce-iac/truce/internal/units"
)

// Args describes a group and the machines that it launches.
type Args struct {
	Name string `yaml:"name" doc:"the live name of the group, its launch template and its capacity provider; default <stack>-<key>"`

	ImageID         pulumi.StringInput      `yaml:"imageId" doc:"the machine image, such as ami-0123456789abcdef0"`
	ImageParameter  string                  `yaml:"imageParameter" doc:"in place of imageId, an SSM parameter that holds it; read on every run"`
	InstanceType    string                  `yaml:"instanceType" is:"required" doc:"such as t3.micro"`
	KeyName         pulumi.StringInput      `yaml:"keyName" doc:"an EC2 key pair"`
	SecurityGroups  pulumi.StringArrayInput `yaml:"securityGroups" doc:"IDs of security groups; default the VPC's default group"`
	PublicIP        *bool                   `yaml:"publicIp" doc:"give instances a public address; default as the subnet says"`
	InstanceProfile pulumi.StringInput      `yaml:"instanceProfile" doc:"name or ARN; with cluster, the default is a new one for the ECS agent"`
	UserData        pulumi.StringInput      `yaml:"userData" doc:"a script or cloud-init document, as plain text"`
	RootVolume      *RootVolume             `yaml:"rootVolume" doc:"default as the image says; short form is the size in GiB"`
	MetadataHops    int                     `yaml:"metadataHops" min:"1" max:"64" doc:"hop limit of IMDSv2, which is always required; default 1, and 2 lets containers use the instance's role"`

	Subnets pulumi.StringArrayInput `yaml:"subnets" doc:"IDs of the subnets to launch in"`
	Zones   []string                `yaml:"zones" doc:"in place of subnets, zones of the default VPC"`
	Size    Size                    `yaml:"size" doc:"how many instances run"`
	Tags    map[string]string       `yaml:"tags" doc:"tags of the group and its instances"`
	Refresh Refresh                 `yaml:"refresh" doc:"how instances are replaced after a change to the template"`

	Cluster        pulumi.StringInput `yaml:"cluster" doc:"a key under clusters: the instances join it, as a capacity provider"`
	ManagedScaling ManagedScaling     `yaml:"managedScaling" doc:"with cluster, ECS owns the desired size; false turns that off"`
	Agent          pulumi.StringMap   `yaml:"agent" doc:"with cluster, more lines for the agent's ecs.config"`

	Owners   Owners              `yaml:"owners" doc:"fields that someone else sets; their declared values only start a new group"`
	Converge components.Converge `yaml:"converge" doc:"how the launch or refresh is watched; false detaches"`

	// CustomizeTemplate and CustomizeGroup edit the provider's arguments last, for what the fields above cannot say.
	CustomizeTemplate func(*ec2.LaunchTemplateArgs) `yaml:"-"`
	CustomizeGroup    func(*autoscaling.GroupArgs)  `yaml:"-"`
}

// Size bounds the number of instances.
type Size struct {
	Min     int  `yaml:"min" doc:"fewest instances; default 0"`
	Max     *int `yaml:"max" is:"required" doc:"most instances"`
	Desired *int `yaml:"desired" doc:"number to run; without it a new group starts at min, and the number is left alone"`
}

// RootVolume is the disk that an instance boots from.
type RootVolume struct {
	Size      int                `yaml:"size" is:"short" min:"1" max:"65536" doc:"in GiB; default the image's"`
	Type      string             `yaml:"type" enum:"gp3,gp2,io1,io2,standard" doc:"default gp3"`
	IOPS      int                `yaml:"iops" doc:"for gp3, io1 and io2"`
	Encrypted *bool              `yaml:"encrypted" doc:"default true"`
	KMSKey    pulumi.StringInput `yaml:"kmsKey" doc:"ARN of the key; default the account's key for EBS"`
	Device    string             `yaml:"device" doc:"default the image's root device"`
}

// Refresh is the pace of an instance refresh.
type Refresh struct {
	MinHealthyPercent *int           `yaml:"minHealthyPercent" max:"100" doc:"share of the desired size that keeps serving; default 100, which launches before it terminates"`
	MaxHealthyPercent *int           `yaml:"maxHealthyPercent" min:"100" max:"200" doc:"share that may run meanwhile; default minHealthyPercent plus 50, and at least 100"`
	Warmup            *time.Duration `yaml:"warmup" doc:"time that a new instance gets before the next is replaced; default 1m"`
}

// ManagedScaling lets ECS size the group to its tasks. In a file, false stands for {disable: true}.
type ManagedScaling struct {
	Disable        bool `yaml:"disable" doc:"keep the size as declared"`
	TargetCapacity int  `yaml:"targetCapacity" min:"1" max:"100" doc:"share of the instances to keep in use, in percent; default 100"`
}

// UnmarshalText reads true or false.
func (m *ManagedScaling) UnmarshalText(text []byte) error {
	enabled, err := units.Bool(string(text))
	if err != nil {
		return errors.New("write false to keep the size as declared, or settings such as {targetCapacity: 80}")
	}
	m.Disable = !enabled
	return nil
}

// Owners names who owns each field.
type Owners struct {
	Desired string `yaml:"desired" doc:"owner of the desired size"`
}
