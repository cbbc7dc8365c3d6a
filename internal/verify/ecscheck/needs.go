package ecscheck

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/truce-iac/truce/internal/image"
)

// need is something that a role must be allowed to do.
type need struct {
	actions  []string
	resource string
	// policy reads the resource's own policy, which is "" if it has none. It is nil where there can be none.
	policy func(context.Context) (string, error)
	// doubt says why a denial would not be certain to stop the task.
	doubt string
}

// arnOf builds the ARN of something in the role's partition.
func arnOf(role arn.ARN, service, region, account, resource string) string {
	return arn.ARN{Partition: role.Partition, Service: service, Region: region, AccountID: account, Resource: resource}.String()
}

func (a *Account) needsOfImage(role arn.ARN, r image.ECRRepository) []need {
	pull := need{actions: []string{"ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"}, resource: arnOf(role, "ecr", r.Region, r.Account, "repository/"+r.Name)}
	pull.policy = func(ctx context.Context) (string, error) {
		out, err := call(ctx, a, "ecr:GetRepositoryPolicy", pull.resource, func(ctx context.Context) (*ecr.GetRepositoryPolicyOutput, error) {
			return a.ecr(r.Region).GetRepositoryPolicy(ctx, &ecr.GetRepositoryPolicyInput{RegistryId: &r.Account, RepositoryName: &r.Name})
		})
		if err != nil {
			return "", unlessCode(err, "RepositoryPolicyNotFoundException", "RepositoryNotFoundException")
		}
		return aws.ToString(out.PolicyText), nil
	}
	return []need{{actions: []string{"ecr:GetAuthorizationToken"}, resource: "*"}, pull}
}

// needsOfSecret asks for the secret's full ARN, which is what policies match. A secret that does not exist
// has a finding of its own.
func (a *Account) needsOfSecret(ctx context.Context, s secret) []need {
	if s.malformed {
		return nil
	}
	described, err := a.describeSecret(ctx, s)
	if hasCode(err, "ResourceNotFoundException") {
		return nil
	}
	read := need{actions: []string{"secretsmanager:GetSecretValue"}, resource: s.id}
	if err != nil {
		read.doubt = "its full ARN could not be read"
		return []need{read}
	}
	read.resource = aws.ToString(described.ARN)
	read.policy = func(ctx context.Context) (string, error) {
		out, err := call(ctx, a, "secretsmanager:GetResourcePolicy", read.resource, func(ctx context.Context) (*secretsmanager.GetResourcePolicyOutput, error) {
			return a.secretsManager(s.region).GetResourcePolicy(ctx, &secretsmanager.GetResourcePolicyInput{SecretId: &read.resource})
		})
		if err != nil {
			return "", err
		}
		return aws.ToString(out.ResourcePolicy), nil
	}
	return []need{read}
}

func (a *Account) needsOfParameter(ctx context.Context, role arn.ARN, reference string) []need {
	p := a.parameterOf(ctx, reference)
	read := need{actions: []string{"ssm:GetParameters"}, resource: reference}
	if !arn.IsARN(reference) {
		name, _, _ := strings.Cut(p.name, ":")
		read.resource = arnOf(role, "ssm", p.region, role.AccountID, "parameter/"+strings.TrimPrefix(name, "/"))
	}
	found, err := a.findParameter(ctx, p)
	if found == nil && err == nil {
		return nil
	}
	if found != nil {
		read.resource = cmp.Or(found.arn, read.resource)
	}
	return []need{read}
}

func (a *Account) needsOfObject(role arn.ARN, reference string) []need {
	bucket, _, ok := objectOf(reference)
	if !ok {
		return nil
	}
	bucketPolicy := func(ctx context.Context) (string, error) {
		out, err := call(ctx, a, "s3:GetBucketPolicy", bucket, func(ctx context.Context) (*s3.GetBucketPolicyOutput, error) {
			return a.s3().GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: &bucket})
		})
		if err != nil {
			return "", unlessCode(err, "NoSuchBucketPolicy", "NoSuchBucket")
		}
		return aws.ToString(out.Policy), nil
	}
	return []need{
		{actions: []string{"s3:GetObject"}, resource: reference, policy: bucketPolicy},
		{actions: []string{"s3:GetBucketLocation"}, resource: arnOf(role, "s3", "", "", bucket), policy: bucketPolicy},
	}
}

func (a *Account) needsOfLogs(role arn.ARN, s Service, c Container) []need {
	// A stream is named prefix/container/task, and a policy may be as narrow as that.
	write := need{actions: []string{"logs:CreateLogStream", "logs:PutLogEvents"}}
	group := arnOf(role, "logs", cmp.Or(c.Logs.Region, a.region()), role.AccountID, "log-group:"+c.Logs.Group.Text)
	write.resource = fmt.Sprintf("%s:log-stream:%s/%s/task", group, c.Logs.StreamPrefix, c.Name)
	if !s.Fargate {
		write.doubt = "on an instance the agent may write logs with the instance's role"
	}
	if !c.Logs.Created {
		return []need{write}
	}
	create := need{actions: []string{"logs:CreateLogGroup"}, resource: group + ":log-stream:", doubt: "that matters only while the group does not exist"}
	return []need{write, create}
}

// unlessCode returns nil for an error with one of the codes.
func unlessCode(err error, codes ...string) error {
	if hasCode(err, codes...) {
		return nil
	}
	return err
}
