package ecsservice

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/resolve"
)

var ecrImage = regexp.MustCompile(`^(\d{12})\.dkr[.-]ecr(?:-fips)?\.([\w-]+)\.[\w.]+/([^:@]+)`)

// grants maps space-separated actions to the resources that they are allowed on.
type grants map[string][]string

func (g grants) allow(actions string, resources ...string) {
	g[actions] = append(g[actions], resources...)
}

func (g grants) document() string {
	type statement struct {
		Effect           string
		Action, Resource []string
	}
	statements := []statement{}
	for _, actions := range slices.Sorted(maps.Keys(g)) {
		statements = append(statements, statement{"Allow", strings.Fields(actions), slices.Compact(slices.Sorted(slices.Values(g[actions])))})
	}
	if len(statements) == 0 {
		// IAM refuses an empty policy. Everyone may make this call.
		statements = append(statements, statement{"Allow", []string{"sts:GetCallerIdentity"}, []string{"*"}})
	}
	text, _ := json.Marshal(struct {
		Version   string
		Statement []statement
	}{"2012-10-17", statements})
	return string(text)
}

func (d *deployment) taskGrants() pulumi.StringInput {
	allowed := grants{}
	for _, permission := range d.args.Permissions {
		allowed.allow(strings.Join(permission.Actions, " "), d.texts(permission.Resources...)...)
	}
	if d.args.Exec {
		allowed.allow("ssmmessages:CreateControlChannel ssmmessages:CreateDataChannel ssmmessages:OpenControlChannel ssmmessages:OpenDataChannel", "*")
	}
	return resolve.Derive(d.Context, allowed.document(), d.args.Permissions)
}

// executionGrants allows what starting this task takes, and nothing else.
func (d *deployment) executionGrants(task Task) pulumi.StringInput {
	role, _ := d.Resolver.String(d.executionRole.Arn)
	account, _ := arn.Parse(role)
	local := func(service, resource string) string {
		return fmt.Sprintf("arn:%s:%s:%s:%s:%s", account.Partition, service, d.region(), account.AccountID, resource)
	}
	allowed, sources := grants{}, pulumi.StringArray{d.executionRole.Arn}
	pull := func(repository string) {
		allowed.allow("ecr:GetAuthorizationToken", "*")
		allowed.allow("ecr:BatchCheckLayerAvailability ecr:BatchGetImage ecr:GetDownloadUrlForLayer", repository)
	}
	// An owner may release from any repository, and must not have to wait for an update of the stack.
	anyRepository := len(d.args.Owners.Image) > 0 || d.args.Owners.TaskDefinition != "" || d.args.TaskDefinition != nil
	if anyRepository {
		pull(local("ecr", "repository/*"))
	}
	for _, c := range task.Containers {
		image, known := d.Resolver.String(c.Image)
		if !known {
			sources = append(sources, c.Image)
		}
		if m := ecrImage.FindStringSubmatch(image); m != nil && (!anyRepository || m[1] != account.AccountID || m[2] != d.region()) {
			pull(fmt.Sprintf("arn:%s:ecr:%s:%s:repository/%s", account.Partition, m[2], m[1], m[3]))
		}
		secrets := c.secretReferences()
		for _, reference := range d.texts(secrets...) {
			allowSecret(allowed, reference, local)
		}
		sources = append(sources, secrets...)
		for _, file := range c.EnvironmentFiles {
			object, _ := d.Resolver.String(file.Value)
			bucket, _, _ := strings.Cut(object, "/")
			allowed.allow("s3:GetObject", object)
			allowed.allow("s3:GetBucketLocation", bucket)
			sources = append(sources, file.Value)
		}
		if logs := c.LogConfiguration; logs != nil && logs.LogDriver == "awslogs" {
			option := d.texts(logs.Options["awslogs-group"], logs.Options["awslogs-region"], logs.Options["awslogs-create-group"])
			group := fmt.Sprintf("arn:%s:logs:%s:%s:log-group:%s:*", account.Partition, option[1], account.AccountID, option[0])
			allowed.allow("logs:CreateLogStream logs:PutLogEvents", group)
			if option[2] == "true" {
				allowed.allow("logs:CreateLogGroup", group)
			}
			sources = append(sources, logs.Options["awslogs-group"])
		}
	}
	return resolve.Derive(d.Context, allowed.document(), sources)
}

func allowSecret(allowed grants, reference string, local func(service, resource string) string) {
	switch parts := strings.Split(reference, ":"); {
	case len(parts) >= 7 && parts[2] == "secretsmanager":
		// A JSON key and a version may follow the secret's ARN, and its random suffix may be left off.
		secret := strings.Join(parts[:7], ":")
		allowed.allow("secretsmanager:GetSecretValue", secret, secret+"-??????")
	case parts[0] == "arn":
		allowed.allow("ssm:GetParameters", reference)
	default:
		allowed.allow("ssm:GetParameters", local("ssm", "parameter/"+strings.TrimPrefix(parts[0], "/")))
	}
}

func (c Container) secretReferences() []pulumi.StringInput {
	references := slices.Collect(maps.Values(c.Secrets))
	if c.LogConfiguration != nil {
		references = slices.AppendSeq(references, maps.Values(c.LogConfiguration.SecretOptions))
	}
	if c.RepositoryCredentials != nil {
		references = append(references, c.RepositoryCredentials.CredentialsParameter)
	}
	return references
}

func (d *deployment) logGroupsOf(task Task) []string {
	var groups []string
	for _, c := range task.Containers {
		if c.LogConfiguration != nil {
			groups = append(groups, d.texts(c.LogConfiguration.Options["awslogs-group"])...)
		}
	}
	return groups
}

func (d *deployment) texts(inputs ...pulumi.StringInput) []string {
	return list.Map[[]string](inputs, func(input pulumi.StringInput) string {
		text, _ := d.Resolver.String(input)
		return text
	})
}
