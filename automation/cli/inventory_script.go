package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/truce-iac/truce/automation"
	"github.com/truce-iac/truce/automation/internal/report"
	"github.com/truce-iac/truce/internal/problem"
)

const (
	scriptHeader = "#!/bin/sh\n# An Ansible inventory, written by truce inventory --script.\n"
	// Without this, an inventory that fails is a warning, and the play succeeds on no hosts.
	strictSetting = "any_unparsed_is_failed"
	strictConfig  = "[inventory]\n" + strictSetting + " = true\n"
)

// writeScript wraps the command's other flags in a script, since Ansible passes only --list or --host.
func (a *app) writeScript(cmd *cobra.Command, path string, driver *automation.Driver, stack string) error {
	if old, err := os.ReadFile(path); err == nil && !strings.HasPrefix(string(old), scriptHeader) {
		return problem.Errorf("%s exists and was not written by this command; remove it, or choose another name", path)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	words := []string{"exec truce inventory"}
	if stack != "" {
		// A relative path keeps the script right in every clone.
		project, err := filepath.Rel(folder, driver.Dir())
		if err != nil {
			return err
		}
		words = append(words, `-C "$(dirname "$0")"/`+shellescape.Quote(project), "-s", shellescape.Quote(stack))
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if !slices.Contains([]string{"script", "cwd", "stack", "json"}, flag.Name) {
				words = append(words, shellescape.Quote("--"+flag.Name+"="+value))
			}
		}
	})
	if err := os.WriteFile(path, fmt.Appendf(nil, "%s%s \"$@\"\n", scriptHeader, strings.Join(words, " ")), 0o755); err != nil {
		return err
	}
	a.log.Linef(report.Plain, "wrote %s; use it as: ansible-playbook -i %[1]s PLAYBOOK", path)
	return a.makeAnsibleStrict()
}

// makeAnsibleStrict writes an ansible.cfg only if there is none: Ansible reads the first that it finds, and no other.
func (a *app) makeAnsibleStrict() error {
	home, _ := os.UserHomeDir()
	for _, path := range []string{os.Getenv("ANSIBLE_CONFIG"), "ansible.cfg", filepath.Join(home, ".ansible.cfg"), "/etc/ansible/ansible.cfg"} {
		if text, err := os.ReadFile(path); err == nil {
			if !strings.Contains(string(text), "\n"+strictSetting) {
				a.log.Linef(report.Yellow, "warning: Ansible will carry on if the inventory fails; in %s, under [inventory], set %s = true", path, strictSetting)
			}
			return nil
		}
	}
	if err := os.WriteFile("ansible.cfg", []byte(strictConfig), 0o644); err != nil {
		return err
	}
	a.log.Linef(report.Plain, "wrote ansible.cfg, so that Ansible fails when the inventory does")
	return nil
}
