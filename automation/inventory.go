package automation

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/truce-iac/truce/internal/ansible"
	"github.com/truce-iac/truce/internal/exit"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/list"
	livefleet "github.com/truce-iac/truce/internal/platform/fleet"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/stackfile"
)

// SSH says how hosts are reached, like ssh on a fleet in a stack file.
type SSH = ansible.SSH

// Hosts selects instances. Only Stack needs a project.
type Hosts struct {
	// Stack stands for its fleets: all of them, or those whose keys are in Fleets.
	Stack  string
	Fleets []string
	// Groups names Auto Scaling groups directly.
	Groups []string
	// Tags narrows the selection. Alone, it selects from the whole region.
	Tags map[string]string
	// SSH overrides the fleets' own settings.
	SSH SSH
}

// InventoryOptions adjusts Inventory.
type InventoryOptions struct {
	// Format is json (the default, as an inventory script prints it), yaml or ini.
	Format string
	// Host asks for one host's variables, as JSON.
	Host string
	// Wait holds until the fleets are complete and every host answers with an SSH banner.
	Wait bool
	// AnyState also lists members that are not in service, healthy and running.
	AnyState bool
}

// Inventory returns an Ansible inventory from live reads: a complete one, or an error.
func (d *Driver) Inventory(ctx context.Context, hosts Hosts, options InventoryOptions) (text []byte, err error) {
	_, err = d.with(ctx, d.StackName(hosts.Stack), func(j *journal) error {
		p := d.provisioner(j)
		write := ansible.Formats[cmp.Or(options.Format, "json")]
		if write == nil {
			return problem.Errorf("%q is not a format; %s", options.Format, problem.Hint(options.Format, slices.Sorted(maps.Keys(ansible.Formats))))
		}
		source, _, err := p.selectHosts(ctx, hosts)
		if err != nil {
			return err
		}
		// The caller gets no Result to find them in.
		for _, warning := range j.result.Warnings {
			j.Tell("", "warning: "+warning)
		}
		var inventory ansible.Inventory
		source.AnyState = options.AnyState
		if options.Wait {
			inventory, err = p.awaitHosts(ctx, "", source)
		} else {
			inventory, err = source.List(ctx)
		}
		if err == nil && options.Host != "" {
			text, err = inventory.HostJSON(options.Host)
		} else if err == nil {
			text, err = write(inventory)
		}
		return err
	})
	return text, err
}

// provisioner finds instances, and runs Ansible on them.
type provisioner struct {
	*locator
	driver *Driver
}

func (d *Driver) provisioner(j *journal) *provisioner { return &provisioner{locate(j, nil), d} }

func (p *provisioner) awaitHosts(ctx context.Context, subject string, source ansible.Source) (ansible.Inventory, error) {
	inventory, err := source.Wait(ctx, func(line string) { p.Tell(subject, line) })
	if errors.Is(err, ansible.ErrNotReady) {
		err = exit.Errorf(ExitRollout, "%v", err)
	}
	return inventory, err
}

// selectHosts also returns the stack's fleets that were selected.
func (p *provisioner) selectHosts(ctx context.Context, hosts Hosts) (source ansible.Source, fleets []stackfile.Fleet, err error) {
	if err := fields.Check(hosts.SSH).Err(); err != nil {
		return source, nil, err
	}
	switch {
	case len(hosts.Groups) > 0 && (hosts.Stack != "" || len(hosts.Fleets) > 0):
		return source, nil, problem.Errorf("--asg names a group with no stack; use it or --stack and --fleet, not both")
	case slices.Contains(hosts.Groups, ""):
		return source, nil, problem.Errorf("--asg is empty; give a group's name")
	case hosts.Stack != "" || len(hosts.Groups)+len(hosts.Tags) == 0:
		if fleets, err = p.selectFleets(ctx, hosts.Fleets); err != nil {
			return source, nil, err
		}
	}
	source = ansible.Source{Tags: hosts.Tags, SSH: hosts.SSH}
	for _, fleet := range fleets {
		source.Groups = append(source.Groups, fleet.Group)
	}
	for _, name := range hosts.Groups {
		source.Groups = append(source.Groups, ansible.Group{Name: name})
	}
	source.Client, err = clientOf[*livefleet.Client](ctx, p.locator, livefleet.Kind)
	return source, fleets, err
}

func (p *provisioner) selectFleets(ctx context.Context, keys []string) ([]stackfile.Fleet, error) {
	all, err := p.fleets(ctx)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, problem.Errorf("stack %s has no fleet; add one under fleets, or select instances with --asg or --tag", p.result.Stack)
	}
	known := list.Map[[]string](all, func(f stackfile.Fleet) string { return f.Key })
	for _, key := range keys {
		if !slices.Contains(known, key) {
			return nil, problem.Errorf("stack %s has no fleet %q; %s", p.result.Stack, key, problem.Hint(key, known))
		}
	}
	return slices.DeleteFunc(all, func(f stackfile.Fleet) bool { return len(keys) > 0 && !slices.Contains(keys, f.Key) }), nil
}

// fleets lists a stack's fleets from its file or, for another kind of program, the groups in its state.
func (p *provisioner) fleets(ctx context.Context) (fleets []stackfile.Fleet, err error) {
	p.stack, err = p.driver.openBackend(p.journal)
	if err != nil {
		return nil, err
	}
	p.settings = p.stack
	p.stack.useLookups(ctx)
	if err := p.stack.loadStackFile(); err != nil {
		return nil, err
	}
	if err := p.readState(ctx); err != nil {
		return nil, err
	}
	if p.stack.file != nil {
		return p.stack.file.Fleets(), nil
	}
	recorded, err := p.recorded(ctx)
	for _, r := range list.Filter(recorded, func(r located) bool { return !r.kind.RunsContainers }) {
		fleets = append(fleets, stackfile.Fleet{Group: ansible.Group{Key: r.key, Name: r.at.Name}})
	}
	return fleets, err
}
