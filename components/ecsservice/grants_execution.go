package ecsservice

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/image"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/resolve"
)

// executionPolicy collects what starting a task takes.
type executionPolicy struct {
	*deployment
	allowed grants
	account arn.ARN
	// sources are the inputs that the policy is made from.
	sources pulumi.StringArray
}

// executionGrants allows what starting this task takes, and nothing else.
func (d *deployment) executionGrants(task Task) pulumi.StringInput {
	p := &executionPolicy{deployment: d, allowed: grants{}}
	p.account, _ = arn.Parse(p.read(d.executionRole.Arn))
	// An owner may release from any repository, and must not have to wait for an update of the stack.
	anyRepository := len(d.args.Owners.Image) > 0 || d.args.Owners.TaskDefinition != "" || d.args.TaskDefinition != nil
	if anyRepository {
		p.allowPull(p.local("ecr", "repository/*"))
	}
	if d.args.onFargate() && !d.holdsToReleasedPlan() {
		// GuardDuty adds its agent to Fargate tasks, from an account of AWS's that differs by region.
		p.allowPull(fmt.Sprintf("arn:%s:ecr:%s:*:repository/aws-guardduty-agent-fargate", p.account.Partition, d.region()))
	}
	for _, c := range task.Containers {
		p.allowImage(c.Image, anyRepository)
		p.allowContainer(c)
	}
	p.allowLogs(optional.Or(d.args.serviceConnect(), ServiceConnect{}).LogConfiguration)
	return resolve.Derive(d.Context, p.allowed.document(), p.sources)
}

func (p *executionPolicy) read(input pulumi.StringInput) string {
	p.sources = append(p.sources, input)
	return p.texts(input)[0]
}

// glance is read for an input that gives the policy neither its secrecy nor its dependencies, once it is known.
func (p *executionPolicy) glance(input pulumi.StringInput) string {
	text, known := p.Resolver.String(input)
	if !known && input != nil {
		p.sources = append(p.sources, input)
	}
	return text
}

func (p *executionPolicy) local(service, resource string) string {
	return fmt.Sprintf("arn:%s:%s:%s:%s:%s", p.account.Partition, service, p.region(), p.account.AccountID, resource)
}

func (p *executionPolicy) allowPull(repository string) {
	p.allowed.allow("ecr:GetAuthorizationToken", "*")
	p.allowed.allow("ecr:BatchCheckLayerAvailability ecr:BatchGetImage ecr:GetDownloadUrlForLayer", repository)
}

func (p *executionPolicy) allowImage(input pulumi.StringInput, anyRepository bool) {
	ecr, ok := image.MaybeInECR(p.glance(input))
	if !ok {
		return
	}
	account, region, name := ecr.Account, ecr.Region, ecr.Name
	repository := fmt.Sprintf("arn:%s:ecr:%s:%s:repository/%s", p.account.Partition, region, account, name)
	if !anyRepository || account != p.account.AccountID || region != p.region() {
		p.allowPull(repository)
	}
	// A pull-through cache's repositories have a prefix, and are made and filled by the first pull.
	if strings.Contains(name, "/") && !p.holdsToReleasedPlan() {
		p.allowed.allow("ecr:BatchImportUpstreamImage ecr:CreateRepository", repository)
	}
}

func (p *executionPolicy) allowContainer(c Container) {
	for reference := range maps.Values(c.Secrets) {
		p.allowSecret(p.read(reference))
	}
	if c.RepositoryCredentials != nil {
		// Unlike any other secret, a login that is given by name is in Secrets Manager.
		login := p.read(c.RepositoryCredentials.CredentialsParameter)
		if !strings.HasPrefix(login, "arn:") {
			login = p.local("secretsmanager", "secret:"+login)
		}
		p.allowSecret(login)
	}
	for _, file := range c.EnvironmentFiles {
		p.allowObject(p.read(file.Value))
	}
	if router := c.FirelensConfiguration; router != nil && router.Options["config-file-type"] == "s3" {
		p.allowObject(router.Options["config-file-value"])
	}
	for _, spec := range slices.Concat(c.CredentialSpecs, c.DockerSecurityOptions) {
		switch kind, place, _ := strings.Cut(spec, ":"); {
		case !strings.HasPrefix(kind, "credentialspec"):
		case strings.Contains(place, ":s3:"):
			p.allowObject(place)
		case strings.Contains(place, ":ssm:"):
			p.allowed.allow("ssm:GetParameter ssm:GetParameters", place)
		}
	}
	p.allowLogs(c.LogConfiguration)
}

func (p *executionPolicy) allowObject(object string) {
	bucket, _, _ := strings.Cut(object, "/")
	p.allowed.allow("s3:GetObject", object)
	p.allowed.allow("s3:GetBucketLocation", bucket)
}

func (p *executionPolicy) allowSecret(reference string) {
	switch parts := strings.Split(reference, ":"); {
	case len(parts) >= 7 && parts[2] == "secretsmanager":
		// A JSON key and a version may follow the secret's ARN, and its random suffix may be left off.
		secret := strings.Join(parts[:7], ":")
		p.allowed.allow("secretsmanager:GetSecretValue", secret, secret+"-??????")
	case parts[0] == "arn":
		p.allowed.allow("ssm:GetParameters", reference)
	default:
		p.allowed.allow("ssm:GetParameters", p.local("ssm", "parameter/"+strings.TrimPrefix(parts[0], "/")))
	}
}

func (p *executionPolicy) allowLogs(logs *LogConfiguration) {
	if logs == nil {
		return
	}
	for reference := range maps.Values(logs.SecretOptions) {
		p.allowSecret(p.read(reference))
	}
	if logs.LogDriver != "awslogs" {
		return
	}
	region := p.glance(logs.Options["awslogs-region"])
	group := fmt.Sprintf("arn:%s:logs:%s:%s:log-group:%s:*", p.account.Partition, region, p.account.AccountID, p.read(logs.Options["awslogs-group"]))
	p.allowed.allow("logs:CreateLogStream logs:PutLogEvents", group)
	if p.glance(logs.Options["awslogs-create-group"]) == "true" {
		p.allowed.allow("logs:CreateLogGroup", group)
	}
}
