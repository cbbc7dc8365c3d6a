package cli

import (
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/automation"
	"github.com/truce-iac/truce/internal/problem"
)

// hostFlags are the flags that select instances.
type hostFlags struct {
	automation.Hosts
	tags    []string
	noProbe bool
}

func (h *hostFlags) bind(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&h.Fleets, "fleet", nil, "only the fleet with this `key`; repeatable")
	flags.StringArrayVar(&h.Groups, "asg", nil, "an Auto Scaling group's `name`; repeatable, and needs no project")
	flags.StringArrayVar(&h.tags, "tag", nil, "only instances with this tag, as `KEY=VALUE`; repeatable, and needs no project")
	flags.StringVar(&h.SSH.Address, "address", "", "`kind` of ansible_host: private (default), public, private-dns or public-dns")
	flags.StringVar(&h.SSH.User, "user", "", "SSH user's `name`")
	flags.IntVar(&h.SSH.Port, "port", 0, "SSH port (default 22)")
	flags.StringVar(&h.SSH.HostKeys, "host-keys", "", "`choice` of known (default) or accept-new, which trusts an instance's key on first contact")
	flags.BoolVar(&h.noProbe, "no-probe", false, "do not wait for SSH banners, as for hosts behind a bastion")
	flags.DurationVar(&h.SSH.Timeout, "timeout", 0, "how long to wait for the hosts (default 10m)")
}

// openHosts finishes the selection, and opens the project only if that needs one.
func (a *app) openHosts(h *hostFlags) (driver *automation.Driver, err error) {
	if h.noProbe {
		h.SSH.Probe = new(false)
	}
	h.Tags = map[string]string{}
	for _, tag := range h.tags {
		key, value, ok := strings.Cut(tag, "=")
		if _, twice := h.Tags[key]; !ok || key == "" {
			return nil, problem.Errorf("--tag %s is not understood; write KEY=VALUE", tag)
		} else if twice {
			return nil, problem.Errorf("--tag %s is given twice, and an instance has one value for it; keep one", key)
		}
		h.Tags[key] = value
	}
	if len(h.Groups)+len(h.Tags) > 0 && len(a.stacks)+len(h.Fleets) == 0 {
		return automation.Detached(a.options), nil
	}
	driver, h.Stack, err = a.openOne()
	return driver, err
}

func (a *app) inventoryCommand() *cobra.Command {
	var hosts hostFlags
	var options automation.InventoryOptions
	var out, script string
	command := &cobra.Command{
		Use: "inventory", Short: "Print an Ansible inventory of the instances that serve now",
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Ansible must find a whole inventory on standard output, or nothing.
			a.ownOutput = true
			driver, err := a.openHosts(&hosts)
			if err != nil {
				return err
			}
			if script != "" {
				return a.writeScript(cmd, script, driver, hosts.Stack)
			}
			text, err := driver.Inventory(cmd.Context(), hosts.Hosts, options)
			if err != nil {
				return err
			}
			if out != "" {
				return maybe.WriteFile(out, text, 0o644)
			}
			_, err = a.out.Out.Write(text)
			return err
		},
	}
	hosts.bind(command)
	flags := command.Flags()
	flags.Bool("list", false, "print every host as JSON, as an inventory script does; the default")
	flags.StringVar(&options.Host, "host", "", "print the variables of the instance with this `ID`")
	flags.StringVar(&options.Format, "format", "json", "json, or a static inventory in yaml or ini")
	flags.StringVar(&out, "out", "", "write to this `file`, which a failure leaves as it was")
	flags.StringVar(&script, "script", "", "write an executable `file` for ansible-playbook -i, which runs this command")
	flags.BoolVar(&options.Wait, "wait", false, "hold until the fleets are complete and every host answers with an SSH banner")
	flags.BoolVar(&options.AnyState, "any-state", false, "also list members that are not in service, healthy and running")
	command.MarkFlagsMutuallyExclusive("list", "host", "format", "script")
	command.MarkFlagsMutuallyExclusive("out", "script")
	command.MarkFlagsMutuallyExclusive("wait", "any-state")
	return command
}

func (a *app) provisionCommand() *cobra.Command {
	var hosts hostFlags
	var options automation.ProvisionOptions
	command := &cobra.Command{
		Use: "provision [PLAYBOOK] [-- ansible arguments]", Short: "Wait for SSH and run a playbook, with new instances in the group launched",
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, options.Args = args[:dash], args[dash:]
			}
			if len(args) == 1 {
				options.Playbook = args[0]
			}
			return cobra.MaximumNArgs(1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			driver, err := a.openHosts(&hosts)
			if err != nil {
				return err
			}
			options.Dir = a.dir
			result, err := driver.Provision(cmd.Context(), hosts.Hosts, options)
			a.results = append(a.results, result)
			a.text().Findings(result)
			return err
		},
	}
	hosts.bind(command)
	command.Flags().DurationVar(&options.Timeout, "playbook-timeout", 0, "how long the playbook may run (default 1h)")
	return command
}
