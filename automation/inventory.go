package automation

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/ansible"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/livefleet"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/stacks"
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
	_, err = d.with(ctx, hosts.Stack, func(s *session) error {
		write := ansible.Formats[cmp.Or(options.Format, "json")]
		if write == nil {
			return problem.Errorf("%q is not a format; %s", options.Format, problem.Hint(options.Format, slices.Sorted(maps.Keys(ansible.Formats))))
		}
		source, _, err := s.selectHosts(ctx, hosts)
		if err != nil {
			return err
		}
		var inventory ansible.Inventory
		if source.AnyState = options.AnyState; options.Wait {
			inventory, err = s.awaitHosts(ctx, "", source)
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

func (s *session) awaitHosts(ctx context.Context, subject string, source ansible.Source) (ansible.Inventory, error) {
	inventory, err := source.Wait(ctx, func(line string) { s.tell(subject, line) })
	if errors.Is(err, ansible.ErrNotReady) {
		err = failf(ExitRollout, "%v", err)
	}
	return inventory, err
}

// selectHosts also returns the stack's fleets that were selected.
func (s *session) selectHosts(ctx context.Context, hosts Hosts) (source ansible.Source, fleets []stacks.Fleet, err error) {
	if err := fields.Check(hosts.SSH).Err(); err != nil {
		return source, nil, err
	}
	switch {
	case len(hosts.Groups) > 0 && (hosts.Stack != "" || len(hosts.Fleets) > 0):
		return source, nil, problem.Errorf("--asg names a group with no stack; use it or --stack and --fleet, not both")
	case slices.Contains(hosts.Groups, ""):
		return source, nil, problem.Errorf("--asg is empty; give a group's name")
	case hosts.Stack != "" || len(hosts.Groups)+len(hosts.Tags) == 0:
		if fleets, err = s.selectFleets(ctx, hosts.Fleets); err != nil {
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
	source.Client, err = s.fleetClient(ctx)
	return source, fleets, err
}

func (s *session) selectFleets(ctx context.Context, keys []string) ([]stacks.Fleet, error) {
	all, err := s.fleets(ctx)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, problem.Errorf("stack %s has no fleet; add one under fleets, or select instances with --asg or --tag", s.name)
	}
	known := props.Each[[]string](all, func(f stacks.Fleet) string { return f.Key })
	for _, key := range keys {
		if !slices.Contains(known, key) {
			return nil, problem.Errorf("stack %s has no fleet %q; %s", s.name, key, problem.Hint(key, known))
		}
	}
	return slices.DeleteFunc(all, func(f stacks.Fleet) bool { return len(keys) > 0 && !slices.Contains(keys, f.Key) }), nil
}

// fleets lists a stack's fleets from its file or, for another kind of program, the groups in its state.
func (s *session) fleets(ctx context.Context) ([]stacks.Fleet, error) {
	if err := s.loadConfig(); err != nil {
		return nil, err
	}
	if err := s.loadStackFile(); err != nil {
		return nil, err
	}
	if s.file != nil {
		return s.file.Fleets(), nil
	}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	state, err := s.stack.State(ctx)
	var fleets []stacks.Fleet
	for _, r := range state.Resources {
		if r.Type == props.ScalingGroup && !r.Delete {
			name, _ := props.At(props.FromEvent(r.Outputs), resource.PropertyPath{"name"}).V.(string)
			fleets = append(fleets, stacks.Fleet{Group: ansible.Group{Key: r.URN.Name(), Name: cmp.Or(name, string(r.ID))}})
		}
	}
	return fleets, err
}

func (s *session) fleetClient(ctx context.Context) (*livefleet.Client, error) {
	if err := s.unseal(ctx, "aws:"); err != nil {
		return nil, err
	}
	return livefleet.New(ctx, s.config.Settings("aws"))
}

func (s *session) findTemplate(ctx context.Context, name string) (string, error) {
	client, err := s.fleetClient(ctx)
	if err != nil {
		return "", err
	}
	return client.TemplateID(ctx, name)
}
