package automation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/truce-iac/truce/internal/ansible"
	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/exit"
	"github.com/truce-iac/truce/internal/list"
	liveecs "github.com/truce-iac/truce/internal/platform/ecs"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/units"
)

// Checkup is one thing that Doctor has looked at.
type Checkup struct {
	// Name is files, engine, backend, secrets, plugins, aws, docker, registry or ansible.
	Name string `json:"name" mask:"-"`
	// Status is ok, warning, failed or skipped.
	Status string `json:"status" mask:"-"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

const (
	checkupOK      = "ok"
	checkupWarning = "warning"
	checkupFailed  = "failed"
	checkupSkipped = "skipped"
)

// Doctor checks the tools, credentials and connections that a stack needs on this machine. It installs and writes
// nothing. A driver from Detached takes "", and checks what needs no project.
func (d *Driver) Doctor(ctx context.Context, stack string) (*Result, error) {
	return d.with(ctx, d.StackName(stack), func(j *journal) error {
		doc := &doctor{journal: j, driver: d}
		if d.project != nil {
			var err error
			if doc.backend, err = d.openBackend(j); err != nil {
				return err
			}
			doc.checkFiles()
		}
		if doc.checkEngine(ctx) && doc.backend != nil && doc.checkBackend(ctx) {
			doc.checkSecrets(ctx)
			doc.checkPlugins(ctx)
		}
		doc.checkAWS(ctx)
		doc.checkDocker(ctx)
		failed := list.Filter(j.result.Checkups, func(c Checkup) bool { return c.Status == checkupFailed })
		if len(failed) == 0 {
			return ctx.Err()
		}
		return exit.Errorf(cmp.Or(doc.code, ExitFailure), "%s failed", units.Count(len(failed), "check"))
	})
}

// doctor goes on past a failure, so that one run shows them all.
type doctor struct {
	*journal
	driver *Driver
	// backend is nil outside a project, and state empty until it has been read.
	backend *backend
	state   engine.State
	// code is set if the failure has an exit code of its own.
	code int
}

func (d *doctor) note(name, status, detail, remedy string) {
	d.result.Checkups = append(d.result.Checkups, Checkup{name, status, detail, remedy})
}

// fail takes the remedy for an error that has none of its own. Truce's own errors give theirs after a semicolon.
func (d *doctor) fail(name string, err error, remedy string) {
	if AsError(err).Code == ExitViolation {
		d.code = ExitViolation
	}
	detail := strings.Join(strings.Fields(err.Error()), " ")
	if fault, own, found := strings.Cut(detail, "; "); found && remedy == "" {
		detail, remedy = fault, strings.TrimPrefix(own, "nothing was changed; ")
	}
	d.note(name, checkupFailed, detail, remedy)
}

func (d *doctor) checkFiles() {
	b := d.backend
	if err := b.loadAll(); err != nil {
		remedy := "correct the file, until this passes: truce validate -s " + b.name
		if b.source.Name == "" && b.hasStackFile() {
			// There is no file to correct, and the error says which stacks there are.
			remedy = ""
		}
		d.fail("files", err, remedy)
		return
	}
	d.note("files", checkupOK, "project "+b.project.Name+", stack "+b.name, "")
	if len(b.fleetsToProvision()) == 0 {
		return
	}
	if err := ansible.Installed(); err != nil {
		d.fail("ansible", err, "")
	} else {
		d.note("ansible", checkupOK, "it is on PATH", "")
	}
}

func (d *doctor) checkEngine(ctx context.Context) bool {
	if err := d.driver.findInstalled(ctx); err != nil {
		d.fail("engine", err, engine.InstallRemedy)
		d.note("backend", checkupSkipped, "it, the secrets provider and the plugins are reached through the engine", "")
		return false
	}
	d.note("engine", checkupOK, "Pulumi v"+d.driver.cli.Version().String(), "")
	return true
}

func (d *doctor) checkBackend(ctx context.Context) bool {
	b := d.backend
	if err := b.connect(ctx); err != nil {
		d.fail("backend", err, "")
		return false
	}
	address := b.stack.Backend
	if parsed, err := url.Parse(address); err == nil {
		// Either may hold a credential.
		parsed.User, parsed.RawQuery = nil, ""
		address = parsed.String()
	}
	d.Tell("", "reading state")
	state, err := b.stack.State(ctx)
	switch d.state = state; {
	case errors.Is(err, engine.ErrNoStack):
		d.note("backend", checkupOK, fmt.Sprintf("%s has no stack %s yet; truce up creates it", address, b.name), "")
	case err != nil:
		d.fail("backend", err, backendRemedy(address)+"; PULUMI_BACKEND_URL or backend.url in "+b.project.File+" names it")
		d.note("secrets", checkupSkipped, "it and the plugins are checked once the backend answers", "")
		return false
	case len(state.PendingOperations) > 0:
		d.note("backend", checkupWarning, fmt.Sprintf("stack %s has %s pending", b.name, units.Count(len(state.PendingOperations), "operation")), "if no update is running: truce recover -s "+b.name)
	default:
		d.note("backend", checkupOK, fmt.Sprintf("%s has stack %s, with %s", address, b.name, units.Count(len(state.Resources), "resource")), "")
	}
	return true
}

func backendRemedy(address string) string {
	switch {
	case filepath.IsAbs(address), strings.HasPrefix(address, "."):
		return "write a folder as file://" + address
	case strings.HasPrefix(address, "file://"):
		return "check that " + address + " exists; if the state is on another machine, move it to a shared backend, and for new state make the folder"
	}
	return "check that " + address + " exists, and that these credentials may read it"
}

func (d *doctor) checkSecrets(ctx context.Context) {
	provider, err := d.backend.stack.ProbeSecrets(ctx)
	switch {
	case err == nil:
		d.note("secrets", checkupOK, "they are encrypted with "+provider, "")
		d.loadDecrypted(ctx)
	case strings.Contains(err.Error(), "; "):
		d.fail("secrets", err, "")
	default:
		d.fail("secrets", err, "check the passphrase, or the key under secretsprovider in "+d.backend.project.ConfigFile(d.backend.name))
	}
}

// loadDecrypted reads the stack file again with the real values of its secrets, such as a registry's password.
func (d *doctor) loadDecrypted(ctx context.Context) {
	b := d.backend
	if !b.config.Sealed("") || b.config.Imports {
		return
	}
	if config, err := b.opened(ctx, ""); err == nil {
		b.config, b.unsealed = config, true
		// checkFiles has reported any fault.
		_ = b.loadStackFile()
	}
}

func (d *doctor) checkPlugins(ctx context.Context) {
	b := d.backend
	if d.uses(liveecs.Kind) == used {
		d.checkPlugin(ctx, "aws")
	}
	if !b.project.ListsProvider() {
		if d.uses(liveswarm.Kind) == used {
			d.checkPlugin(ctx, "docker")
		}
		return
	}
	missing, err := b.project.ProviderFiles()
	_, offPath := exec.LookPath("truce")
	switch {
	case err != nil || slices.ContainsFunc(missing, func(f project.File) bool { return f.Mode&0o100 != 0 }):
		d.fail("plugins", cmp.Or(err, errors.New("the launcher of Truce's provider is missing, or may not be run")), "write it again with: truce upgrade")
	case offPath != nil:
		d.note("plugins", checkupWarning, "truce is not on PATH, where the pulumi command looks for it", "add its folder to PATH")
	default:
		d.note("plugins", checkupOK, "Truce's own provider for Swarm", "")
	}
}

func (d *doctor) checkPlugin(ctx context.Context, name string) {
	version := engine.PluginVersion(name)
	remedy := fmt.Sprintf("pulumi plugin install resource %s %s", name, version)
	offline, _ := strconv.ParseBool(os.Getenv("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"))
	switch installed, err := d.backend.stack.HasPlugin(ctx, name, version); {
	case err != nil:
		d.fail("plugins", err, remedy)
	case installed:
		d.note("plugins", checkupOK, name+" v"+version, "")
	case offline:
		d.note("plugins", checkupFailed, fmt.Sprintf("%s v%s is not installed, and PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION keeps the engine from downloading it", name, version), remedy)
	default:
		d.note("plugins", checkupWarning, fmt.Sprintf("%s v%s is not installed, so the first preview downloads it", name, version), remedy)
	}
}
