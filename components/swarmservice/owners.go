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
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/pattern"
	"github.com/truce-iac/truce/internal/platform"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/resolve"
	"github.com/truce-iac/truce/internal/swarmspec"
	"github.com/truce-iac/truce/internal/terms"
)

func init() {
	terms.DefineService(func(a Args) terms.Service {
		return terms.Service{Owners: a.fieldOwners(), Release: a.releaseTerms(), CheckForPulumiDocker: a.validateForPulumiDocker}
	})
}

func (a Args) fieldOwners() map[string]string {
	owners := map[string]string{"image": a.Owners.Image, "replicas": a.Owners.Replicas}
	for name, owner := range a.Owners.Env {
		owners["env "+name] = owner
	}
	for name, owner := range a.Owners.Labels {
		owners["labels "+name] = owner
	}
	return liveswarm.Kind.Owners(owners)
}

func (a Args) releaseTerms() platform.Terms {
	release := platform.Terms{Detach: a.Converge.Detach, Delay: a.Converge.Delay, Timeout: a.Converge.Timeout, DependsOn: a.DependsOn}
	// Swarm's default is pause too, but only a stack that says so asks for a failed release to stand.
	if action := a.UpdateConfig.FailureAction; action == "pause" || action == "continue" {
		release.OnFailure = platform.Leave
	}
	return release
}

// adoptIgnoredPaths turns ignored paths into owners where the live value can be carried over.
func (d *deployment) adoptIgnoredPaths() {
	d.IgnoredPaths = list.Map[[]string](d.Ignored, func(owned platform.Owned) string { return owned.Path })
	owners := &d.args.Owners
	owners.Image = cmp.Or(owners.Image, d.OwnerOf(swarmspec.ImagePath))
	owners.Replicas = cmp.Or(owners.Replicas, d.OwnerOf(swarmspec.ReplicasPath))
	owners.Env = maps.Collect(maps.All(owners.Env))
	d.Ignored = slices.DeleteFunc(d.Ignored, func(owned platform.Owned) bool {
		path, _ := resource.ParsePropertyPath(owned.Path)
		if len(path) != 4 || !property.Below(owned.Path, swarmspec.EnvPath) {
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
	own(swarmspec.ImagePath, owners.Image)
	own(swarmspec.ReplicasPath, owners.Replicas)
	for _, name := range slices.Sorted(maps.Keys(owners.Env)) {
		own(resource.PropertyPath{"taskSpec", "containerSpec", "env", name}.String(), owners.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(owners.Labels)) {
		own(labelPath(name), owners.Labels[name])
	}
	if owners.Image != "" && d.args.Labels[imageLabel] != nil {
		d.Followed = append(d.Followed, labelPath(imageLabel))
	}
	d.Ignored = slices.DeleteFunc(d.Ignored, func(owned platform.Owned) bool {
		return owned.Path == swarmspec.ImagePath || owned.Path == swarmspec.ReplicasPath
	})
}

// keepOwned puts the live values of owned fields in place of the declared ones.
func (d *deployment) keepOwned(a Args, live platform.Values) (Args, []change.Kept) {
	owners, keeper := d.args.Owners, lifecycle.Keeper{Resolver: d.Resolver, Secret: d.SecretVariables}
	if owners.Image != "" {
		if !d.isSameImage(a.Image, live.Version) {
			keeper.Keep("image", owners.Image, live.Version, a.Image)
		}
		a.Image = pulumi.String(live.Version)
	}
	if owners.Replicas != "" && live.Count != nil && cmp.Or(a.Mode, replicated) == replicated {
		keeper.Keep("replicas", owners.Replicas, live.Count, optional.Or(a.Replicas, 1))
		a.Replicas = live.Count
	}
	variables := pulumi.ToStringMap(live.Env)
	lifecycle.GuardVariables(variables, d.SecretVariables)
	a.Env = keeper.KeepVariables("env ", owners.Env, variables, a.Env)
	a.Labels = d.keepLabels(&keeper, a.Labels, live.Labels)
	return a, keeper.Kept
}

// imageLabel is where docker stack deploy notes the declared image, so it goes with the image's owner.
const imageLabel = "com.docker.stack.image"

func labelPath(name string) string { return resource.PropertyPath{swarmspec.LabelsPath, name}.String() }

// keepLabels returns the declared labels with the owned ones as they are live.
func (d *deployment) keepLabels(keeper *lifecycle.Keeper, declared pulumi.StringMap, live map[string]string) pulumi.StringMap {
	owners, labels, found := d.args.Owners.Labels, maps.Collect(maps.All(declared)), pulumi.ToStringMap(live)
	lifecycle.GuardVariables(found, d.SecretVariables)
	patterns := slices.Sorted(maps.Keys(owners))
	names := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(declared)), maps.Keys(live))))
	for _, name := range slices.Compact(names) {
		if at := slices.IndexFunc(patterns, func(owned string) bool { return pattern.Matches(owned, name) }); at >= 0 {
			if found[name] != nil && declared[name] != nil && d.Resolver.Value(declared[name]).IsSecret() {
				found[name] = resolve.Secret(found[name])
			}
			labels[name] = found[name]
			keeper.Keep("labels "+name, owners[patterns[at]], found[name], declared[name])
		}
	}
	if slices.Contains(d.Followed, labelPath(imageLabel)) {
		labels[imageLabel] = found[imageLabel]
	}
	return labels
}

// Releaser takes a rollout for an owner's if it changes something that the owner has.
func (d *deployment) Releaser() (owner string, serving bool, err error) {
	service, target := d.Swarm.Before.Service, d.Live.Values
	target.Count, target.Labels = nil, nil
	ownerOfChange := func(earlier swarm.TaskSpec) string {
		_, changed := d.keepOwned(containerArgs(cmp.Or(earlier.ContainerSpec, &swarm.ContainerSpec{})), target)
		if len(changed) == 0 {
			return ""
		}
		return changed[0].Owner
	}
	for _, outgoing := range d.Swarm.Outgoing() {
		if owner := ownerOfChange(outgoing); owner != "" {
			return owner, true, nil
		}
	}
	if service.PreviousSpec != nil {
		return ownerOfChange(service.PreviousSpec.TaskTemplate), false, nil
	}
	// A rollback keeps no previous spec, but the tasks of the release that it undoes are still listed.
	for _, task := range d.Swarm.Before.Tasks {
		owner = cmp.Or(owner, ownerOfChange(task.Spec))
	}
	return owner, false, nil
}
