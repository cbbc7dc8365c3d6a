package swarmservice

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/liveswarm"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/props"
)

// resolveReferences finds the IDs of the existing networks, secrets and configs that are given by name.
func (d *deployment) resolveReferences() error {
	a := &d.args
	a.Networks, a.Secrets, a.Configs = slices.Clone(a.Networks), slices.Clone(a.Secrets), slices.Clone(a.Configs)
	var missing problem.List
	for i := range a.Networks {
		if err := d.lookUp(&missing, liveswarm.Network, i, a.Networks[i].Name, &a.Networks[i].ID); err != nil {
			return err
		}
	}
	for kind, files := range map[liveswarm.Kind][]File{liveswarm.Secret: a.Secrets, liveswarm.Config: a.Configs} {
		for i := range files {
			source, _ := d.Resolver.String(files[i].Source)
			files[i].Target = cmp.Or(files[i].Target, source)
			if err := d.lookUp(&missing, kind, i, files[i].Source, &files[i].ID); err != nil {
				return err
			}
		}
	}
	return missing.Err()
}

func (d *deployment) lookUp(missing *problem.List, kind liveswarm.Kind, index int, reference pulumi.StringInput, id *pulumi.StringInput) error {
	if *id != nil {
		return nil
	}
	name, known := d.Resolver.String(reference)
	if !known {
		*id = reference
		return nil
	}
	objects, err := d.client.Objects(d.Context, kind)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(objects, func(o liveswarm.Object) bool { return o.Name == name || kind == liveswarm.Network && o.ID == name })
	if at >= 0 {
		*id = props.Derive(d.Context, objects[at].ID, reference)
		return nil
	}
	remedy := fmt.Sprintf("declare it under %ss, or create it first", kind)
	if meant, ok := problem.Closest(name, props.Each[[]string](objects, func(o liveswarm.Object) string { return o.Name })); ok {
		remedy = fmt.Sprintf("did you mean %q?", meant)
	}
	missing.Addf(problem.Index(string(kind)+"s", index), "the Swarm has no %s named %q; %s", kind, name, remedy)
	return nil
}

// noise is what the provider needs spelled out and a reader does not.
var noise = regexp.MustCompile(`((secret|config)Id: [^,]+|file[UG]id: 0|fileMode: 292|publishedPort: 0), |, fileUid: 0\b`)

// nameReferences rewrites the plan's changes to speak of names, where the provider speaks of IDs.
func (d *deployment) nameReferences() error {
	var pairs []string
	if len(d.changed("taskSpec.networksAdvanceds")) > 0 {
		networks, err := d.client.Objects(d.Context, liveswarm.Network)
		if err != nil {
			return err
		}
		for _, network := range networks {
			pairs = append(pairs, network.ID, network.Name)
		}
	}
	// A generated name differs from one preview to the next, and would void a saved plan.
	for _, file := range slices.Concat(d.args.Secrets, d.args.Configs) {
		if _, exists := d.Resolver.String(file.ID); !exists {
			if name, known := d.Resolver.String(file.Source); known {
				pairs = append(pairs, "Name: "+name+"}", "Name: (new)}", "configName: "+name+",", "configName: (new),")
			}
		}
	}
	names := strings.NewReplacer(pairs...)
	for i := range d.plan.Changes {
		change := &d.plan.Changes[i]
		change.From, change.To = noise.ReplaceAllString(names.Replace(change.From), ""), noise.ReplaceAllString(names.Replace(change.To), "")
	}
	return nil
}
