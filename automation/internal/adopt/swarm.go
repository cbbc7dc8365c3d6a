// Package adopt describes running services as stack file entries.
package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/cli/cli/compose/convert"
	"github.com/moby/moby/api/types/swarm"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/components/swarmservice"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/mark"
	"github.com/truce-iac/truce/internal/optional"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/property"
)

// Entry is one service, ready to be written and imported.
type Entry struct {
	Section, Key string
	// Args is a component's Args.
	Args any
	// IDs maps the types of the component's children to their import IDs.
	IDs map[string]string
	// Mark names the stack that made it, if Truce did.
	Mark string
	// Unsupported names what the service has that a stack file cannot say or, on Swarm, that pulumi-docker drops.
	Unsupported []string
}

// SwarmService describes one service.
func SwarmService(ctx context.Context, client *liveswarm.Client, name string) ([]Entry, error) {
	observed, err := client.Observe(ctx, name)
	if err != nil {
		return nil, err
	}
	if observed.Service == nil {
		return nil, problem.Errorf("the Swarm has no service %s; see: docker service ls", name)
	}
	return swarmEntries(ctx, client, []swarm.Service{*observed.Service}, "")
}

// SwarmStack describes the services that docker stack deploy made under a name.
func SwarmStack(ctx context.Context, client *liveswarm.Client, name string) ([]Entry, error) {
	services, err := client.Labelled(ctx, convert.LabelNamespace, name)
	if err != nil {
		return nil, err
	}
	if len(services) == 0 {
		return nil, problem.Errorf("the Swarm has no stack %s; see: docker stack ls", name)
	}
	slices.SortFunc(services, func(a, b swarm.Service) int { return strings.Compare(a.Spec.Name, b.Spec.Name) })
	return swarmEntries(ctx, client, services, name+"_")
}

func swarmEntries(ctx context.Context, client *liveswarm.Client, services []swarm.Service, prefix string) ([]Entry, error) {
	networks, err := client.Objects(ctx, liveswarm.Network)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, service := range services {
		args, unsupported := swarmservice.FromSpec(service.Spec)
		// The component keeps the running digest and platforms for as long as the tag stays the same.
		image, _ := fields.Literal(args.Image)
		if tagged, _, _ := strings.Cut(image, "@"); strings.Contains(tagged[strings.LastIndex(tagged, "/")+1:], ":") {
			args.Image = pulumi.String(tagged)
		}
		args.Placement.Platforms = nil
		if !optional.Or(args.Init, false) {
			// docker service create writes this where nothing was asked for.
			args.Init = nil
		}
		for i, network := range args.Networks {
			id, _ := fields.Literal(network.ID)
			at := slices.IndexFunc(networks, func(o liveswarm.Object) bool { return o.ID == id })
			if at < 0 {
				return nil, fmt.Errorf("%s is on network %s, which the Swarm does not list", service.Spec.Name, id)
			}
			args.Networks[i].Name = pulumi.String(networks[at].Name)
		}
		entries = append(entries, Entry{
			Section: "swarm", Key: strings.TrimPrefix(service.Spec.Name, prefix), Args: args,
			IDs: map[string]string{property.SwarmService: service.ID}, Unsupported: unsupported, Mark: service.Spec.Labels[mark.Label],
		})
	}
	return entries, nil
}

// AsDeclared returns the services of a Docker stack that have a key already, by their live names, with the stack's
// networks, secrets and configs. They have no Args, because nothing is to be written. The rest are named in left.
func AsDeclared(ctx context.Context, client *liveswarm.Client, stack string, keys map[string]string) (entries []Entry, left []string, err error) {
	services, err := client.Labelled(ctx, convert.LabelNamespace, stack)
	for _, service := range services {
		if key := keys[service.Spec.Name]; key != "" {
			entries = append(entries, Entry{Section: "swarm", Key: key, Mark: service.Spec.Labels[mark.Label], IDs: map[string]string{property.SwarmService: service.ID}})
		} else {
			left = append(left, service.Spec.Name)
		}
	}
	if len(entries) == 0 {
		return nil, nil, err
	}
	for kind, token := range map[liveswarm.ObjectKind]string{liveswarm.Network: property.SwarmNetwork, liveswarm.Secret: property.SwarmSecret, liveswarm.Config: property.SwarmConfig} {
		objects, err := client.Objects(ctx, kind)
		if err != nil {
			return nil, nil, err
		}
		for _, o := range list.Filter(objects, func(o liveswarm.Object) bool { return o.Labels[convert.LabelNamespace] == stack }) {
			entries = append(entries, Entry{Key: o.Name, Mark: o.Mark, IDs: map[string]string{token: o.ID}})
		}
	}
	return entries, left, nil
}
