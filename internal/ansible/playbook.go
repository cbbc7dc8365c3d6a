package ansible

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed" // for the callback plugin
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/units"
)

const (
	defaultPlayTimeout = time.Hour
	timeToStop         = 10 * time.Second
)

//go:embed truce_reached.py
var callback []byte

// Playbook is what provisions a fleet.
type Playbook struct {
	Path    string        `yaml:"playbook" is:"required,short" doc:"an Ansible playbook, whose group launched holds the instances not yet provisioned"`
	Args    []string      `yaml:"args" is:"argv" doc:"more arguments for ansible-playbook"`
	Timeout time.Duration `yaml:"timeout" doc:"deadline of the playbook; default 1h"`
}

// Installed returns a problem if Ansible cannot be run.
func Installed() error {
	for _, program := range []string{"ansible-playbook", "ansible-config"} {
		if _, err := exec.LookPath(program); err != nil {
			return problem.Errorf("%s is not on PATH; install ansible-core", program)
		}
	}
	return nil
}

// Run runs ansible-playbook in dir, and returns the hosts that it ran on in full. A dry run, or a run of
// some tags, has none. show is given each line of output.
func (p Playbook) Run(ctx context.Context, dir string, inventory Inventory, show func(line string)) (reached []string, err error) {
	timeout := cmp.Or(p.Timeout, defaultPlayTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	work, err := os.MkdirTemp("", "truce-ansible-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	hosts, record := filepath.Join(work, "hosts.yaml"), filepath.Join(work, "reached.json")
	text, err := inventory.YAML()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.WriteFile(hosts, text, 0o600), os.WriteFile(filepath.Join(work, "truce_reached.py"), callback, 0o600)); err != nil {
		return nil, err
	}
	own, err := readSettings(ctx, dir)
	if err != nil {
		return nil, err
	}
	if !own.checksHostKeys {
		show("warning: your Ansible settings turn host key checking off")
	} else if slices.ContainsFunc(inventory.Hosts, func(h Host) bool { return h.SSH.AcceptsNewKeys() }) {
		show("host keys are trusted on first contact (accept-new); one that has changed is refused")
	}

	cmd := exec.CommandContext(ctx, "ansible-playbook", slices.Concat([]string{"-i", hosts, p.Path}, p.Args)...)
	cmd.Dir, cmd.WaitDelay = dir, timeToStop
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Env = append(cmd.Environ(), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true", "PYTHONUNBUFFERED=1", "TRUCE_REACHED="+record,
		"ANSIBLE_CALLBACK_PLUGINS="+strings.Join(append(own.callbackPath, work), string(os.PathListSeparator)))
	unknownKey := false
	err = runByLine(cmd, func(line string) {
		unknownKey = unknownKey || strings.Contains(line, "Host key verification failed")
		show(line)
	})
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("%s was stopped after %s; raise its timeout if it is only slow", p.Path, units.ShortDuration(timeout))
	case err != nil && unknownKey:
		return nil, fmt.Errorf("%s failed (%w) on a host key that SSH does not trust; add it to known_hosts, or choose ssh.hostKeys or --host-keys accept-new", p.Path, err)
	case err != nil:
		return nil, fmt.Errorf("%s failed (%w)", p.Path, err)
	}
	data, err := os.ReadFile(record)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &reached)
	}
	return reached, err
}

func runByLine(cmd *exec.Cmd, show func(string)) error {
	reader, writer := io.Pipe()
	cmd.Stdout, cmd.Stderr = writer, writer
	ended := make(chan error, 1)
	go func() {
		ended <- cmd.Run()
		_ = writer.Close()
	}()
	for lines := bufio.NewReader(reader); ; {
		line, err := lines.ReadString('\n')
		if line != "" {
			show(strings.TrimRight(line, "\r\n"))
		}
		if err != nil {
			break
		}
	}
	// An SSH master that outlives a good run may hold the pipe.
	if err := <-ended; !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

// settings are the user's own, which the environment of a run must not hide.
type settings struct {
	callbackPath   []string
	checksHostKeys bool
}

func readSettings(ctx context.Context, dir string) (settings, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "ansible-config", "dump", "--format", "json")
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	var entries []struct {
		Name  string
		Value json.RawMessage
	}
	if err == nil {
		err = json.Unmarshal(out, &entries)
	}
	own := settings{checksHostKeys: true}
	for _, entry := range entries {
		switch entry.Name {
		case "DEFAULT_CALLBACK_PLUGIN_PATH":
			err = errors.Join(err, json.Unmarshal(entry.Value, &own.callbackPath))
		case "HOST_KEY_CHECKING":
			err = errors.Join(err, json.Unmarshal(entry.Value, &own.checksHostKeys))
		}
	}
	if err != nil {
		return own, fmt.Errorf("reading Ansible's settings with ansible-config dump --format json: %w\n%s", err, &stderr)
	}
	return own, nil
}
