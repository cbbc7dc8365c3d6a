package automation

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/truce-iac/truce/internal/ansible"
	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/mask"
	livefleet "github.com/truce-iac/truce/internal/platform/fleet"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/stackfile"
	"github.com/truce-iac/truce/internal/units"
)

const mostNamedInstances = 10

// ProvisionOptions adjusts Provision.
type ProvisionOptions struct {
	// Playbook is a path from Dir. Without one, each fleet's own playbook runs, in the project's folder.
	Playbook string
	// Dir is where Ansible runs; default the working folder.
	Dir string
	// Args are more arguments for ansible-playbook.
	Args []string
	// Timeout is the playbook's deadline; default an hour.
	Timeout time.Duration
}

// Provision waits for SSH and runs ansible-playbook. The group launched holds the instances on which no
// playbook has succeeded yet; a tag on each instance records that one has.
func (d *Driver) Provision(ctx context.Context, hosts Hosts, options ProvisionOptions) (*Result, error) {
	return d.with(ctx, d.StackName(hosts.Stack), func(j *journal) error {
		p := d.provisioner(j)
		source, fleets, err := p.selectHosts(ctx, hosts)
		if err != nil {
			return err
		}
		if err := ansible.Installed(); err != nil {
			return err
		}
		// Ansible's output may quote any of the stack's secrets.
		if p.stack != nil {
			if err := p.stack.unseal(ctx, ""); err != nil {
				return err
			}
			p.learnDeployedSecrets(ctx)
		}
		if options.Playbook != "" {
			if err := checkPlaybook(options); err != nil {
				return err
			}
			return p.provision(ctx, source, options.Dir, ansible.Playbook{Path: options.Playbook, Args: options.Args, Timeout: options.Timeout})
		}
		if fleets = withPlaybooks(fleets); len(fleets) == 0 {
			return problem.Errorf("there is no playbook to run; name one, or set provision on a fleet")
		}
		for _, fleet := range fleets {
			source.Groups = []ansible.Group{fleet.Group}
			own := fleet.Provision
			playbook := ansible.Playbook{Path: own.Path, Args: slices.Concat(own.Args, options.Args), Timeout: cmp.Or(options.Timeout, own.Timeout)}
			if err := p.provision(ctx, source, p.stack.project.Dir, playbook); err != nil {
				return err
			}
		}
		return nil
	})
}

func checkPlaybook(options ProvisionOptions) error {
	if info, err := os.Stat((&decode.Folder{Dir: options.Dir}).Path(options.Playbook)); err != nil || info.IsDir() {
		return problem.Errorf("there is no playbook %s; check the path", options.Playbook)
	}
	return nil
}

func withPlaybooks(fleets []stackfile.Fleet) []stackfile.Fleet {
	return slices.DeleteFunc(fleets, func(f stackfile.Fleet) bool { return f.Provision == nil })
}

func (f *files) fleetsToProvision() []stackfile.Fleet {
	if f.file == nil {
		return nil
	}
	return withPlaybooks(f.file.Fleets())
}

// thenProvision runs an update, and then the playbook of each fleet that has new instances.
func (b *backend) thenProvision(ctx context.Context, only []string, update func() error) error {
	p := &provisioner{locate(b.journal, b), b.driver}
	fleets := slices.DeleteFunc(b.fleetsToProvision(), func(f stackfile.Fleet) bool {
		return len(only) > 0 && !slices.Contains(only, f.Key) && !slices.Contains(only, livefleet.Kind.Section+"."+f.Key)
	})
	if len(fleets) == 0 {
		return update()
	}
	if err := update(); err != nil {
		return err
	}
	// Secret settings can be opened only once the stack exists.
	client, err := clientOf[*livefleet.Client](ctx, p.locator, livefleet.Kind)
	if err != nil {
		return err
	}
	for _, fleet := range fleets {
		now, err := client.Fleet(ctx, fleet.Name)
		if err != nil {
			return err
		}
		if now != nil && now.Complete() && !slices.ContainsFunc(now.Serving(), func(i livefleet.Instance) bool { return !i.Provisioned() }) {
			continue
		}
		if err := p.provision(ctx, ansible.Source{Client: client, Groups: []ansible.Group{fleet.Group}}, p.stack.project.Dir, *fleet.Provision); err != nil {
			return fmt.Errorf("%s: %w", fleet.Key, err)
		}
	}
	return nil
}

func (p *provisioner) provision(ctx context.Context, source ansible.Source, dir string, playbook ansible.Playbook) error {
	var subject string
	if len(source.Groups) == 1 {
		subject = cmp.Or(source.Groups[0].Key, source.Groups[0].Name)
	}
	inventory, err := p.awaitHosts(ctx, subject, source)
	if err != nil {
		return err
	}
	launched := inventory.Launched()
	p.Tell(subject, fmt.Sprintf("running %s; %d of %s in %s", playbook.Path, len(launched), units.Count(len(inventory.Hosts), "host"), ansible.Launched))
	reached, err := playbook.Run(ctx, dir, inventory, p.showAnsible)
	if err != nil {
		return fmt.Errorf("%w\nthe next run still has %s in %s", err, units.Count(len(launched), "instance"), ansible.Launched)
	}
	var done, left []string
	for _, id := range launched {
		if slices.Contains(reached, id) {
			done = append(done, id)
		} else {
			left = append(left, id)
		}
	}
	if err := source.Client.Retag(ctx, done, map[string]string{livefleet.ProvisionedTag: time.Now().UTC().Format(time.RFC3339)}, nil); err != nil {
		return fmt.Errorf("%s succeeded, but that could not be recorded, so its instances stay in %s: %w", playbook.Path, ansible.Launched, err)
	}
	if len(left) > 0 {
		p.Warn(fmt.Sprintf("%s did not run in full on these, which stay in %s: %s", playbook.Path, ansible.Launched, strings.Join(livefleet.Abridge(left, mostNamedInstances), ", ")))
	}
	p.notef("%s provisioned %s", playbook.Path, units.Count(len(done), "new instance"))
	return nil
}

func (p *provisioner) showAnsible(line string) {
	if p.driver.options.Output == nil {
		p.Tell("", p.secrets.Log(line))
		return
	}
	_, _ = fmt.Fprintln(p.driver.options.Output, mask.Line(p.secrets.Log(line)))
}
