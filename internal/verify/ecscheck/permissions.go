package ecscheck

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/truce-iac/truce/internal/image"
	"github.com/truce-iac/truce/internal/verify"
)

// permissionChecks lists what the roles must be allowed to do, each at the field that needs it.
func (a *Account) permissionChecks(s Service) []verify.Check {
	var list checklist
	execution := s.Task.ExecutionRole
	require := func(role Role, at Value, needsOf func(context.Context, arn.ARN) []need) {
		if role.Text != "" {
			list.add("permission", at, func(ctx context.Context) verify.Result { return a.checkNeeds(ctx, role.Text, needsOf) })
		}
	}
	for _, c := range s.Task.Containers {
		r, inECR := image.InECR(c.Image.Text)
		if inECR {
			require(execution, c.Image, func(_ context.Context, role arn.ARN) []need { return a.needsOfImage(role, r) })
		}
		if execution.None && s.Fargate && (inECR || c.Logs != nil) {
			list.add("permission", Value{execution.Field, c.Name}, func(context.Context) verify.Result {
				return verify.Failf("on Fargate, container %s needs an execution role to pull from ECR or to use awslogs", c.Name).Nextf("name a role, or leave executionRole out for one that Truce makes")
			})
		}
		require(execution, c.Login, func(ctx context.Context, _ arn.ARN) []need { return a.needsOfSecret(ctx, loginSecretOf(c.Login.Text)) })
		list.add("key", c.Login, func(ctx context.Context) verify.Result {
			return a.checkKeyOfSecret(ctx, execution, loginSecretOf(c.Login.Text))
		})
		for _, reference := range c.Secrets {
			if stored, ok := secretOf(reference.Text); ok {
				require(execution, reference, func(ctx context.Context, _ arn.ARN) []need { return a.needsOfSecret(ctx, stored) })
				list.add("key", reference, func(ctx context.Context) verify.Result { return a.checkKeyOfSecret(ctx, execution, stored) })
			} else {
				require(execution, reference, func(ctx context.Context, role arn.ARN) []need { return a.needsOfParameter(ctx, role, reference.Text) })
				list.add("key", reference, func(ctx context.Context) verify.Result { return a.checkKeyOfParameter(ctx, execution, reference.Text) })
			}
		}
		for _, file := range c.EnvironmentFiles {
			require(execution, file, func(_ context.Context, role arn.ARN) []need { return a.needsOfObject(role, file.Text) })
		}
		if c.Logs != nil && c.Logs.Group.Text != "" {
			require(execution, execution.Value, func(_ context.Context, role arn.ARN) []need { return a.needsOfLogs(role, s, c) })
		}
	}
	if s.Exec {
		require(s.Task.TaskRole, s.Task.TaskRole.Value, func(context.Context, arn.ARN) []need {
			actions := "ssmmessages:CreateControlChannel ssmmessages:CreateDataChannel ssmmessages:OpenControlChannel ssmmessages:OpenDataChannel"
			return []need{{actions: strings.Fields(actions), resource: "*"}}
		})
	}
	return list
}

// checkNeeds returns the worst result. It has none for a role that cannot be read, whose own check says so.
func (a *Account) checkNeeds(ctx context.Context, reference string, needsOf func(context.Context, arn.ARN) []need) verify.Result {
	role, err := a.readRole(ctx, reference)
	if err != nil {
		return verify.Result{}
	}
	roleARN, _ := arn.Parse(aws.ToString(role.Arn))
	var results []verify.Result
	for _, n := range needsOf(ctx, roleARN) {
		results = append(results, a.checkNeed(ctx, roleARN, n))
	}
	return worst(results)
}

func (a *Account) checkNeed(ctx context.Context, role arn.ARN, n need) verify.Result {
	decision, err := a.simulate(ctx, role.String(), n.actions, n.resource)
	if err != nil {
		return unreadable("the permissions of role "+NameOfRole(role.Resource), err)
	}
	result := decision.result(NameOfRole(role.Resource), n.resource)
	resource, _ := arn.Parse(n.resource)
	foreign := resource.AccountID != "" && resource.AccountID != role.AccountID
	switch {
	case result.Status == verify.Passed && foreign:
		return verify.Uncheckedf("%s is of another account, whose policy must also allow role %s", n.resource, NameOfRole(role.Resource)).Nextf("make sure that it allows %s", strings.Join(n.actions, ", "))
	case result.Status != verify.Failed:
		return result
	case n.doubt != "":
		return result.Doubted(n.doubt)
	case decision.explicit:
		return result
	case foreign:
		return result.Doubted("it is of another account, whose policy was not read")
	case n.policy == nil:
		return result
	}
	document, err := n.policy(ctx)
	return unlessPolicyAllows(result, document, err, role.String(), decision.denied)
}

// unlessPolicyAllows doubts a lack of permission that the resource's own policy may make up for.
func unlessPolicyAllows(lacking verify.Result, document string, readErr error, role string, actions []string) verify.Result {
	if readErr != nil {
		return lacking.Doubted("the resource's own policy may allow it, and could not be read")
	}
	if document == "" {
		return lacking
	}
	parsed, err := parsePolicy(document)
	if err == nil && slices.ContainsFunc(actions, func(action string) bool { return !parsed.mayAllow(role, action) }) {
		return lacking
	}
	return lacking.Doubted("the resource's own policy may allow it")
}

func worst(results []verify.Result) verify.Result {
	for _, status := range []verify.Status{verify.Failed, verify.Unchecked, verify.Passed} {
		if at := slices.IndexFunc(results, func(r verify.Result) bool { return r.Status == status }); at >= 0 {
			return results[at]
		}
	}
	return verify.Result{}
}
