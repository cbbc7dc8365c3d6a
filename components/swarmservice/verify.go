package swarmservice

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/program"
	"github.com/truce-iac/truce/internal/resolve"
	"github.com/truce-iac/truce/internal/swarmspec"
	"github.com/truce-iac/truce/internal/verify"
	"github.com/truce-iac/truce/internal/verify/swarmcheck"
)

// Checks implements lifecycle.Verifiable.
func (d *deployment) Checks() []verify.Check {
	live, _ := program.Shared(d.Run, fmt.Sprintf("checks %p", d.Swarm.Client), func() (*swarmcheck.Swarm, error) {
		return &swarmcheck.Swarm{Client: d.Swarm.Client}, nil
	})
	image := d.shippedImage
	service := swarmcheck.Service{Image: image, References: d.existingReferences(), Manifest: func() liveswarm.Manifest { return d.Manifest(image) }}
	if d.Kept != nil {
		service.ImageOwner = d.args.Owners.Image
	}
	if running := d.Swarm.Before.Service; running != nil {
		service.ID, service.Deployed = running.ID, image == d.Live.Version
	}
	if d.Writes(swarmspec.PlacementPath + ".constraints") {
		service.Constraints = d.declared.Placement.Constraints
	}
	if d.Writes(swarmspec.PlatformsPath) {
		service.Platforms = d.declared.Placement.Platforms
	}
	for i, port := range d.declared.Ports {
		if port.Published != 0 && d.Writes(swarmspec.EndpointPath+".ports") {
			service.Ports = append(service.Ports, swarmcheck.Port{Field: problem.Index("ports", i), PortConfig: port.spec()})
		}
	}
	if d.Customize != nil {
		return verify.Doubt(live.Checks(service), "Customize may change that")
	}
	return live.Checks(service)
}

// existingReferences leaves out those with an ID, which the same program makes.
func (d *deployment) existingReferences() []swarmcheck.Reference {
	var references []swarmcheck.Reference
	resolver := &resolve.Resolver{Context: d.Context}
	add := func(kind liveswarm.ObjectKind, field string, reference, id pulumi.StringInput) {
		if name, _ := resolver.String(reference); name != "" && id == nil {
			references = append(references, swarmcheck.Reference{Field: field, Name: name, Kind: kind})
		}
	}
	for i, network := range d.declared.Networks {
		add(liveswarm.Network, problem.Index("networks", i), network.Name, network.ID)
	}
	for i, file := range d.declared.Secrets {
		add(liveswarm.Secret, problem.Index("secrets", i), file.Source, file.ID)
	}
	for i, file := range d.declared.Configs {
		add(liveswarm.Config, problem.Index("configs", i), file.Source, file.ID)
	}
	if file := d.declared.Privileges.CredentialSpec.Config; file != nil {
		add(liveswarm.Config, "privileges.credentialSpec.config", file.Source, file.ID)
	}
	return references
}
