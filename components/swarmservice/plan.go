package swarmservice

import (
	"fmt"
	"slices"

	"github.com/moby/moby/api/types/swarm"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/mark"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/swarmspec"
)

// forceLabel holds the declared forceUpdate; the live counter also moves for other reasons.
const forceLabel = swarmspec.LabelPrefix + "force-update"

// plan settles the wanted service, and lists how it differs from the live one.
func (d *deployment) plan() error {
	d.Wanted = swarmspec.Describe(d.args.spec(&d.StandIns))
	if err := d.keepToDaemon(); err != nil {
		return err
	}
	listFields := d.outline
	if d.Swarm.Before.Service != nil {
		listFields = d.compare
	}
	if err := listFields(); err != nil {
		return err
	}
	if _, known := d.Resolver.String(d.args.Image); !known && !d.DeclaredPlatforms {
		d.Plan.Fields = append(d.Plan.Fields, change.Unknown("placement.platforms", swarmspec.PlatformsPath))
	}
	d.Wanted.Labels[mark.Label] = d.Mark()
	if d.args.ForceUpdate != 0 {
		d.Wanted.Labels[forceLabel] = fmt.Sprint(d.args.ForceUpdate)
	}
	if d.DeclaredPlatforms {
		d.Wanted.Labels[swarmspec.PlatformsLabel] = "declared"
	}
	d.Plan.AsRecorded = d.Settled() && d.IsRecorded()
	return nil
}

func (d *deployment) keepToDaemon() error {
	version, err := d.Swarm.Client.APIVersion(d.Context)
	if err != nil {
		return err
	}
	for _, dropped := range d.Wanted.KeepTo(version) {
		d.Warn("%s has no effect, because the Swarm's manager is older than Docker %s", dropped.Setting, dropped.Docker)
	}
	return nil
}

// outline describes a service that is yet to be made.
func (d *deployment) outline() error {
	wanted, err := d.writer.Tree(d.Wanted, true)
	d.Plan.Fields = change.Outline(wanted, d.treeOf(Args{}.spec(&d.StandIns)))
	return err
}

// treeOf gives a spec as it is compared.
func (d *deployment) treeOf(spec swarm.ServiceSpec) resource.PropertyValue {
	spec.Labels = swarmspec.WithoutOwnLabels(spec.Labels)
	// Only what is customized can fail.
	tree, _ := d.writer.Tree(swarmspec.Describe(spec), false)
	swarmspec.GuardVariables(tree, d.SecretVariables.IsSecret)
	return tree
}

// liveSpec is the live service as it runs when it is not stopped for a network, a secret or a config.
func (d *deployment) liveSpec() swarm.ServiceSpec {
	return swarmspec.Resume(d.Swarm.Before.Service.Spec)
}

func (d *deployment) isStopped() bool {
	return d.Swarm.Before.Service != nil && swarmspec.StoppedFor(d.Swarm.Before.Service.Spec) != nil
}

func (d *deployment) liveLabel(name string) string {
	return optional.Or(d.Swarm.Before.Service, swarm.Service{}).Spec.Labels[name]
}

// isForced reports a forceUpdate that has changed since the last write.
func (d *deployment) isForced() bool {
	return d.args.ForceUpdate != 0 && d.liveLabel(forceLabel) != fmt.Sprint(d.args.ForceUpdate)
}

func (d *deployment) compare() error {
	live, counter := d.liveSpec(), &d.Wanted.TaskSpec.ForceUpdate
	// The counter follows the live one, so that docker service update --force is no drift.
	*counter = live.TaskTemplate.ForceUpdate
	if d.isForced() {
		*counter = max(uint64(d.args.ForceUpdate), *counter+1)
	}
	wanted, err := d.writer.Tree(d.Wanted, true)
	if err != nil {
		return err
	}
	running := d.treeOf(live)
	d.findLiveSecrets(running, wanted)
	for _, field := range swarmspec.Differences(running, wanted) {
		if owner := d.OwnerOf(field.Path); owner != "" {
			d.Plan.Kept = append(d.Plan.Kept, change.Kept{Field: field, Owner: owner})
		} else {
			d.Plan.Fields = append(d.Plan.Fields, field)
		}
	}
	if d.isStopped() && len(d.Changed(swarmspec.NetworksPath, swarmspec.SecretsPath, swarmspec.ConfigsPath)) == 0 {
		d.addField("tasks", swarmspec.PlacementPath+".constraints", "stopped by an update that did not finish", "started")
	} else if d.isStopped() && d.Pulumi.DryRun() {
		// The fields may show no change, since the new object has the old one's name. They must stay as they are,
		// because an update that stops the service is held to the preview from before the stop.
		d.Warn("it was stopped by an update that did not finish, and this one starts it again")
	}
	if from, to := swarmspec.Describe(live).Mode.String(), d.Wanted.Mode.String(); from != to {
		d.Plan.Fields = slices.DeleteFunc(d.Plan.Fields, func(c change.Field) bool { return property.Below(c.Path, "mode") })
		d.addField("mode", modePath, from, to)
	}
	d.Plan.Because, d.Plan.Uses = d.Changed("name", modePath), swarmspec.Used(d.Swarm.Before.Service.Spec.TaskTemplate)
	d.remarkOnVolumes(swarmspec.Describe(live))
	d.planRetry()
	if *counter == live.TaskTemplate.ForceUpdate && len(d.Changed(swarmspec.ForceUpdatePath)) == 0 {
		d.Followed = append(d.Followed, swarmspec.ForceUpdatePath)
	}
	return nil
}

// remarkOnVolumes points out a volume that gives way to another, as when its key has changed.
func (d *deployment) remarkOnVolumes(live swarmspec.Service) {
	mountsOf := func(s swarmspec.Service) []swarmspec.Mount {
		return list.Filter(optional.Or(s.TaskSpec.ContainerSpec, swarmspec.Container{}).Mounts, func(m swarmspec.Mount) bool { return m.Type == "volume" && m.Source != "" })
	}
	for _, was := range mountsOf(live) {
		if slices.ContainsFunc(mountsOf(d.Wanted), func(m swarmspec.Mount) bool { return m.Target == was.Target && m.Source != was.Source }) && d.OwnerOf(swarmspec.MountsPath) == "" {
			d.Warn("the data at %s stays behind in the volume %s; to keep using it, set that as the volume's name", was.Target, was.Source)
		}
	}
}

// modePath is where a change of mode is reported.
const modePath = "mode.global"

func (d *deployment) addField(label, path, from, to string) {
	d.Plan.Fields = append(d.Plan.Fields, change.Field{Label: label, Path: path, From: property.Words(from), To: property.Words(to)})
}
