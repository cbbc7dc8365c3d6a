package fleet

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/problem"
)

const (
	largestUserData = 16 << 10
	// EC2 allows 50, and Truce and ECS each add one.
	mostTags = 48
)

var (
	namePattern     = regexp.MustCompile(`^[\w.-]{3,128}$`)
	imagePattern    = regexp.MustCompile(`^ami-[0-9a-f]+$`)
	typePattern     = regexp.MustCompile(`^[a-z][a-z0-9-]*\.[a-z0-9-]+$`)
	zonePattern     = regexp.MustCompile(`^[a-z]+(-[a-z0-9]+)+[a-z]$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	notForProviders = regexp.MustCompile(`(?i)^(aws|ecs|fargate)|\.`)
)

// Validate reports every problem that can be found without AWS.
func (a Args) Validate() error {
	found := fields.Check(a)
	if a.Name != "" && !namePattern.MatchString(a.Name) {
		found.Addf("name", "%q is not a usable name; use 3 to 128 letters, digits, - _ and .", a.Name)
	}
	a.checkTemplate(&found)
	a.checkGroup(&found)
	a.checkTags(&found)
	a.checkCapacity(&found)
	return found.Err()
}

func (a Args) checkTemplate(found *problem.List) {
	if (a.ImageID == nil) == (a.ImageParameter == "") {
		found.Addf("imageId", "needs either imageId or imageParameter; give one")
	} else if image, literal := fields.Literal(a.ImageID); literal && !imagePattern.MatchString(image) {
		found.Addf("imageId", "%q is not an image ID; write it like ami-0123456789abcdef0, or name an SSM parameter with imageParameter", image)
	}
	if a.InstanceType != "" && !typePattern.MatchString(a.InstanceType) {
		found.Addf("instanceType", "%q is not an instance type; write it like t3.micro", a.InstanceType)
	}
	checkIDs(found, "securityGroups", a.SecurityGroups, "sg-")
	if text, _ := fields.Literal(a.UserData); len(text) > largestUserData {
		found.Addf("userData", "has %d bytes and EC2 takes %d; move the rest to a playbook", len(text), largestUserData)
	}
	volume := optional.Or(a.RootVolume, RootVolume{})
	switch provisioned := strings.HasPrefix(volume.Type, "io"); {
	case provisioned && volume.IOPS == 0:
		found.Addf("rootVolume.iops", "is required for %s; add it", volume.Type)
	case volume.IOPS > 0 && (volume.Type == "gp2" || volume.Type == "standard"):
		found.Addf("rootVolume.iops", "cannot be set for %s; remove it, or use gp3", volume.Type)
	}
	if volume.KMSKey != nil && !optional.Or(volume.Encrypted, true) {
		found.Addf("rootVolume.kmsKey", "cannot be used with encrypted: false; remove one")
	}
}

func checkIDs(found *problem.List, field string, input pulumi.StringArrayInput, prefix string) {
	list, _ := input.(pulumi.StringArray)
	for i, item := range list {
		if id, literal := fields.Literal(item); literal && !strings.HasPrefix(id, prefix) {
			found.Addf(problem.Index(field, i), "%q is not an ID; write it like %s0123456789abcdef0", id, prefix)
		}
	}
}

func (a Args) checkGroup(found *problem.List) {
	list, literal := a.Subnets.(pulumi.StringArray)
	if noSubnets := a.Subnets == nil || literal && len(list) == 0; noSubnets == (len(a.Zones) == 0) {
		found.Addf("subnets", "needs either subnets or zones; give one")
	}
	checkIDs(found, "subnets", a.Subnets, "subnet-")
	for i, zone := range a.Zones {
		if !zonePattern.MatchString(zone) {
			found.Addf(problem.Index("zones", i), "%q is not a zone; write it like us-east-1a", zone)
		}
	}
	if size := a.Size; size.Max != nil {
		if desired := optional.Or(size.Desired, size.Min); size.Min > *size.Max {
			found.Addf("size.min", "%d is more than max, %d; lower it or raise max", size.Min, *size.Max)
		} else if desired < size.Min || desired > *size.Max {
			found.Addf("size.desired", "%d is outside min and max; use %d to %d", desired, size.Min, *size.Max)
		}
	}
	if roll := a.Refresh.roll(); roll.MaxHealthy-roll.MinHealthy > 100 {
		found.Addf("refresh.maxHealthyPercent", "may be at most 100 above minHealthyPercent; use %d or less", roll.MinHealthy+100)
	}
}

func (a Args) checkTags(found *problem.List) {
	if len(a.Tags) > mostTags {
		found.Addf("tags", "has %d tags; keep at most %d", len(a.Tags), mostTags)
	}
	for key, value := range a.Tags {
		switch at := problem.Join("tags", key); {
		case strings.HasPrefix(strings.ToLower(key), "aws:"), strings.HasPrefix(key, "truce:"), key == managedTag:
			found.Addf(at, "is reserved; choose another key")
		case key == "" || utf8.RuneCountInString(key) > 128 || utf8.RuneCountInString(value) > 256:
			found.Addf(at, "does not fit; use 1 to 128 characters for a key, and up to 256 for a value")
		}
	}
}

func (a Args) checkCapacity(found *problem.List) {
	if a.Cluster == nil {
		for field, set := range map[string]bool{"agent": len(a.Agent) > 0, "managedScaling": a.ManagedScaling.TargetCapacity > 0} {
			if set {
				found.Addf(field, "has no effect without cluster; add cluster, or remove it")
			}
		}
		return
	}
	if notForProviders.MatchString(a.Name) {
		found.Addf("name", "%q cannot name a capacity provider; set a name that has no dot, and does not start with aws, ecs or fargate", a.Name)
	}
	for name, value := range a.Agent {
		switch text, _ := fields.Literal(value); {
		case name == "ECS_CLUSTER":
			found.Addf("agent."+name, "is set by cluster; remove it")
		case !variablePattern.MatchString(name):
			found.Addf("agent."+name, "is not a variable's name; use letters, digits and _")
		case strings.ContainsAny(text, "\r\n"):
			found.Addf("agent."+name, oneLine)
		}
	}
}

const oneLine = "has a line break, which ecs.config cannot hold; write it on one line"
