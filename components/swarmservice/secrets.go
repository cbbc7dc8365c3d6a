package swarmservice

import (
	"slices"

	"github.com/moby/moby/api/types/swarm"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/property"
)

// findLiveSecrets notes the live values that are secret, or stand where a secret is declared. A pipeline may have
// added them, or they may be from before a rotation.
func (d *deployment) findLiveSecrets(running, wanted resource.PropertyValue) {
	container := optional.Or(d.liveSpec().TaskTemplate.ContainerSpec, swarm.ContainerSpec{})
	d.Secrets.LearnArguments(slices.Concat(container.Command, container.Args))
	d.Plan.Secrets = map[string]property.Value{}
	note := func(path resource.PropertyPath, _ resource.PropertyValue) {
		// The engine keeps a list secret only as a whole.
		path = property.UpToList(path)
		if live := property.Reveal(property.At(running, path)); !property.IsEmpty(live) {
			d.Plan.Secrets[path.String()] = property.Of(resource.MakeSecret(live))
			if live.IsString() {
				d.Secrets.Add(live.StringValue())
			}
		}
	}
	property.Secrets(running, note)
	property.Secrets(wanted, note)
}
