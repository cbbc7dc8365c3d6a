package swarmservice

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/moby/moby/api/types/swarm"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/lifecycle"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/platform"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/property"
)

// FieldOwners maps each field that the arguments give away to its owner, as truce status shows them.
func (a Args) FieldOwners() map[string]string {
	owners := map[string]string{"image": a.Owners.Image, "replicas": a.Owners.Replicas}
	for name, owner := range a.Owners.Env {
		owners["env "+name] = owner
	}
	return liveswarm.Kind.Owners(owners)
}

// adoptIgnoredPaths turns ignored paths into owners where the live value can be carried over.
func (d *deployment) adoptIgnoredPaths() {
	d.given = slices.Clone(d.Ignored)
	owners := &d.args.Owners
	owners.Image = cmp.Or(owners.Image, d.OwnerOf(imagePath))
	owners.Replicas = cmp.Or(owners.Replicas, d.OwnerOf(replicasPath))
	owners.Env = maps.Collect(maps.All(owners.Env))
	d.Ignored = slices.DeleteFunc(d.Ignored, func(owned platform.Owned) bool {
		path, _ := resource.ParsePropertyPath(owned.Path)
		if len(path) != 4 || !property.Below(owned.Path, envPath) {
			return false
		}
		// The engine would bring back a variable that its owner has removed since the last refresh.
		owners.Env[fmt.Sprint(path[3])] = owned.Owner
		return true
	})
	own := func(path, owner string) {
		if owner != "" {
			d.Plan.Owned = append(d.Plan.Owned, platform.Owned{Path: path, Owner: owner})
		}
	}
	own(imagePath, owners.Image)
	own(replicasPath, owners.Replicas)
	for _, name := range slices.Sorted(maps.Keys(owners.Env)) {
		own(resource.PropertyPath{"taskSpec", "containerSpec", "env", name}.String(), owners.Env[name])
	}
	d.Ignored = slices.DeleteFunc(d.Ignored, func(owned platform.Owned) bool { return owned.Path == imagePath || owned.Path == replicasPath })
}

// keepOwned puts the live values of owned fields in place of the declared ones.
func (d *deployment) keepOwned(a Args, live platform.Values) (Args, []change.Kept) {
	owners, keeper := d.args.Owners, lifecycle.Keeper{Resolver: d.Resolver}
	if owners.Image != "" {
		if !d.isSameImage(a.Image, live.Version) {
			keeper.Keep("image", owners.Image, live.Version, a.Image)
		}
		a.Image = pulumi.String(live.Version)
	}
	if owners.Replicas != "" && live.Count != nil && a.Mode != "global" {
		keeper.Keep("replicas", owners.Replicas, live.Count, optional.Or(a.Replicas, 1))
		a.Replicas = live.Count
	}
	variables := pulumi.ToStringMap(live.Env)
	lifecycle.GuardVariables(variables)
	a.Env = keeper.KeepVariables("env ", owners.Env, variables, a.Env)
	return a, keeper.Kept
}

// Releaser takes a rollout for an owner's if it changes something that the owner has.
func (d *deployment) Releaser() (owner string, serving bool, err error) {
	service, target := d.live.Before.Service, d.Live.Values
	target.Count = nil
	ownerOfChange := func(earlier swarm.TaskSpec) string {
		_, changed := d.keepOwned(containerArgs(cmp.Or(earlier.ContainerSpec, &swarm.ContainerSpec{})), target)
		if len(changed) == 0 {
			return ""
		}
		return changed[0].Owner
	}
	for _, outgoing := range d.live.Outgoing() {
		if owner := ownerOfChange(outgoing); owner != "" {
			return owner, true, nil
		}
	}
	if service.PreviousSpec != nil {
		return ownerOfChange(service.PreviousSpec.TaskTemplate), false, nil
	}
	// A rollback keeps no previous spec, but the tasks of the release that it undoes are still listed.
	for _, task := range d.live.Before.Tasks {
		owner = cmp.Or(owner, ownerOfChange(task.Spec))
	}
	return owner, false, nil
}
