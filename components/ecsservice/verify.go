package ecsservice

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	liveecs "github.com/truce-iac/truce/internal/platform/ecs"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/program"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/resolve"
	"github.com/truce-iac/truce/internal/verify"
	"github.com/truce-iac/truce/internal/verify/ecscheck"
)

// Checks implements lifecycle.Verifiable.
func (d *deployment) Checks() []verify.Check {
	account, _ := program.Shared(d.Run, fmt.Sprintf("checks %p", d.live.Client), func() (*ecscheck.Account, error) {
		docker, err := d.Settings(liveswarm.Kind.Package, "")
		return &ecscheck.Account{AWS: d.live.Client.AWS, Docker: docker}, err
	})
	needs := needsReader{deployment: d, resolver: &resolve.Resolver{Context: d.Context, OnSecret: d.Secrets.Add}}
	service := needs.service()
	var err error
	service.Task, err = needs.shippedTask()
	checks := account.ServiceChecks(service)
	if d.args.Customize != nil {
		checks = verify.Doubt(checks, "Customize may change that")
	}
	if errors.Is(err, liveecs.ErrNoDefinition) {
		name := needs.text(d.args.TaskDefinition)
		absent := verify.Failf("%s has no active revision in %s", name, d.region()).Nextf("register one, or correct the name")
		checks = append(checks, verify.Check{Name: "task definition", Field: "taskDefinition", Run: func(context.Context) verify.Result { return absent }})
	}
	return slices.Concat(checks, account.TaskChecks(service))
}

// needsReader turns a deployment into plain values for the checks. It has a resolver of its own, because the
// deployment's collects the dependencies of its children.
type needsReader struct {
	*deployment
	resolver *resolve.Resolver
}

// text is empty for a value that is not known yet.
func (n needsReader) text(input pulumi.StringInput) string {
	text, _ := n.resolver.String(input)
	return text
}

func (n needsReader) values(field string, input pulumi.StringArrayInput) []ecscheck.Value {
	items := property.Reveal(n.resolver.Value(input))
	if !items.IsArray() {
		return nil
	}
	var values []ecscheck.Value
	for i, item := range items.ArrayValue() {
		text, _ := item.V.(string)
		values = append(values, ecscheck.Value{Field: problem.Index(field, i), Text: text})
	}
	return values
}

func (n needsReader) service() ecscheck.Service {
	a := n.args
	service := ecscheck.Service{
		Cluster: ecscheck.Value{Field: "cluster", Text: n.text(a.Cluster)}, ServiceRole: ecscheck.Value{Field: "serviceRole", Text: n.text(a.ServiceRole)},
		Fargate: a.onFargate(), PublicIP: a.AssignPublicIP, PlatformVersion: a.PlatformVersion, Exec: a.Exec,
	}
	if n.Writes("networkConfiguration.subnets") {
		service.Subnets = n.values("subnets", a.Subnets)
	}
	if n.Writes("networkConfiguration.securityGroups") {
		service.SecurityGroups = n.values("securityGroups", a.SecurityGroups)
	}
	if !n.Writes("loadBalancers") {
		return service
	}
	for i, b := range a.LoadBalancers {
		service.Balancers = append(service.Balancers, ecscheck.Balancer{
			Field: problem.Index("loadBalancers", i), TargetGroup: n.text(b.TargetGroup), Listener: n.text(b.Listener), VPC: n.text(b.VPC), Container: b.Container, Port: b.Port,
		})
	}
	return service
}
