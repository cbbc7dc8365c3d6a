package ecscheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/image"
	"github.com/truce-iac/truce/internal/pattern"
	"github.com/truce-iac/truce/internal/verify"
	"github.com/truce-iac/truce/internal/verify/registry"
)

// publicRegistries are known to lie outside any VPC. Another host may be a registry of the user's own.
var publicRegistries = []string{"docker.io", "public.ecr.aws", "ghcr.io", "quay.io", "gcr.io", "*.gcr.io", "*.pkg.dev", "registry.k8s.io", "registry.gitlab.com", "mcr.microsoft.com"}

// destination is something that a task must reach to start.
type destination struct {
	// name is a registry's host, or REGION.SERVICE as in the name of a VPC endpoint.
	name         string
	isAWS        bool
	mayBeInReach bool
}

func destinationsOf(s Service, region string) []destination {
	var all []destination
	service := func(in, name string) {
		all = append(all, destination{name: cmp.Or(in, region) + "." + name, isAWS: true})
	}
	for _, c := range s.Task.Containers {
		// Before platform 1.4.0, Fargate made its own API calls on a network of its own.
		ownCalls := !strings.HasPrefix(s.PlatformVersion, "1.") || s.PlatformVersion >= "1.4" || strings.HasPrefix(s.Task.System, "WINDOWS")
		if r, inECR := image.InECR(c.Image.Text); inECR {
			if ownCalls {
				service(r.Region, "ecr.api")
			}
			service(r.Region, "ecr.dkr")
			service(r.Region, "s3")
		} else if host := connect.RegistryOf(c.Image.Text); host != "" {
			public := slices.ContainsFunc(publicRegistries, func(known string) bool { return pattern.Matches(known, host) })
			all = append(all, destination{name: host, mayBeInReach: !public && !registry.IsLoopback(host)})
		}
		for _, reference := range c.Secrets {
			if parsed, _ := arn.Parse(reference.Text); ownCalls && reference.Text != "" {
				service(parsed.Region, cmp.Or(parsed.Service, "ssm"))
			}
		}
		if ownCalls && c.Login.Text != "" {
			service(loginSecretOf(c.Login.Text).region, "secretsmanager")
		}
		if len(c.EnvironmentFiles) > 0 {
			service("", "s3")
		}
		if c.Logs != nil {
			service(c.Logs.Region, "logs")
		}
	}
	return all
}

// wayOut is where a route table sends traffic for the internet.
type wayOut struct {
	open bool
	// nat is a NAT gateway that is still to be followed.
	nat string
	// reason says why it is not open, and doubt why it may be all the same.
	reason, doubt string
}

func wayOutOf(table types.RouteTable, publicIP bool) wayOut {
	way := wayOut{reason: "has no route to the internet"}
	for _, route := range table.Routes {
		gateway := aws.ToString(route.GatewayId)
		target := cmp.Or(gateway, aws.ToString(cmp.Or(route.NatGatewayId, route.TransitGatewayId, route.VpcPeeringConnectionId, route.EgressOnlyInternetGatewayId,
			route.NetworkInterfaceId, route.InstanceId, route.CoreNetworkArn, route.LocalGatewayId, route.CarrierGatewayId)))
		isDefault, toInternet := aws.ToString(route.DestinationCidrBlock) == "0.0.0.0/0", strings.HasPrefix(gateway, "igw-")
		switch {
		case gateway == "local", route.DestinationPrefixListId != nil && strings.HasPrefix(gateway, "vpce-"):
		case route.State == types.RouteStateBlackhole:
			if isDefault {
				way.reason = "routes to " + target + ", which is gone"
			}
		case isDefault && route.NatGatewayId != nil:
			return wayOut{nat: target}
		case isDefault && toInternet && publicIP:
			return wayOut{open: true}
		case isDefault && toInternet:
			way.reason = "has an internet gateway, which tasks cannot use without assignPublicIp"
		default:
			way.doubt = "its route to " + target + " may lead there"
		}
	}
	return way
}

// judgeRoutes is for a subnet with no certain way to the internet.
func judgeRoutes(subnet string, way wayOut, table types.RouteTable, endpoints []types.VpcEndpoint, wanted []destination) verify.Result {
	var unreachable, uncertain []string
	doubt := way.doubt
	for _, d := range wanted {
		found, byName := endpointFor(d.name, table, endpoints)
		switch {
		case d.isAWS && byName:
		case d.isAWS && found:
			uncertain, doubt = append(uncertain, d.name), cmp.Or(doubt, "an endpoint without private DNS may have records of your own")
		case d.mayBeInReach:
			uncertain, doubt = append(uncertain, d.name), cmp.Or(doubt, "that registry may be inside the VPC")
		default:
			unreachable = append(unreachable, d.name)
		}
	}
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(unreachable, uncertain))))
	if len(names) == 0 {
		return verify.Pass()
	}
	result := verify.Failf("subnet %s %s, and no VPC endpoint leads to %s", subnet, way.reason, strings.Join(names, ", ")).
		Nextf("route it through a NAT gateway, use a public subnet with assignPublicIp: true, or pull from ECR and add VPC endpoints")
	if len(unreachable) == 0 || way.doubt != "" {
		return result.Doubted(doubt)
	}
	return result
}
