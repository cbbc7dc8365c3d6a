package automation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/automation/internal/adopt"
	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/encode"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/platform/kinds"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/update"
	"github.com/truce-iac/truce/policy"
)

// AdoptOptions names what to take over, in one of three ways.
type AdoptOptions struct {
	Cluster, Service string
	SwarmService     string
	SwarmStack       string
	// Key is the new entry's key; default the service's name. For a Swarm stack it is a prefix.
	Key string
	// Confirm is shown what will be imported. Nil means yes.
	Confirm func(*Result) bool
}

// providerOnly are settings of the AWS provider that ECS never hears of.
var providerOnly = []string{"waitForSteadyState", "forceDelete", "forceNewDeployment", "triggers", "skipDestroy", "trackLatest"}

// adoption is one Adopt.
type adoption struct {
	*backend
	entries  []adopt.Entry
	fileName string
	// asDeclared means that the stack file has the entries already.
	asDeclared bool
	// vault holds the values that go to secret config, by key.
	vault map[string]string
	// review is the preview of the import.
	review *update.Review
}

// Adopt writes running services into the stack file and imports them. Nothing live is changed: if
// anything would be, it says what and stops, with the file as it was.
func (d *Driver) Adopt(ctx context.Context, stack string, options AdoptOptions) (*Result, error) {
	return d.withBackend(ctx, stack, func(b *backend) error {
		if err := b.prepare(ctx); err != nil {
			return err
		}
		if !b.runsStackFile() {
			return problem.Errorf("adopt works on a project made by truce init, whose stack imports no ESC environment")
		}
		if b.source.Pattern != "" {
			return problem.Errorf("%s serves every stack named %s, so it cannot hold one live service; adopt into a stack that has a file of its own", b.source.Name, b.source.Pattern)
		}
		// Elsewhere the service would not be found, which would hide the real mistake.
		if state, err := b.stack.State(ctx); err == nil {
			if _, err := b.site.Check(ctx, state); err != nil {
				return err
			}
		}
		a := &adoption{backend: b, vault: map[string]string{}}
		if declared, err := a.findDeclared(ctx, options); err != nil {
			return err
		} else if declared {
			return a.adoptDeclared(ctx, options.Confirm)
		}
		if err := a.read(ctx, options); err != nil {
			return err
		}
		a.fileName = b.source.Name
		// The trial has the secrets in its text, and lives only in memory.
		final, finalErr := a.edited(a.keepSecret)
		trial, err := a.edited(func(string) encode.Vault { return func(string, string) string { return "" } })
		if err := errors.Join(finalErr, err); err != nil {
			return err
		}
		b.project.Assume(a.fileName, trial)
		if err := a.try(ctx); err != nil {
			return err
		}
		if err := a.confirm(ctx, options.Confirm); err != nil {
			return err
		}
		return a.commit(ctx, final)
	})
}

func (a *adoption) object(key, message string) {
	remedy := "change the live service first, or leave it outside Truce"
	if a.asDeclared {
		remedy = "make the files say what runs, or deploy them once more with docker stack deploy"
	}
	violation := policy.Violation{Rule: "adopt", Resource: key, Message: message, Remedy: remedy}
	if !slices.Contains(a.result.Violations, violation) {
		a.result.Violations = append(a.result.Violations, violation)
	}
}

// importing makes the program import the entries' resources instead of creating them.
func (a *adoption) importing(args *pulumi.ResourceTransformationArgs) *pulumi.ResourceTransformationResult {
	for _, entry := range a.entries {
		if id := entry.IDs[property.Spellings(args.Type)[0]]; id != "" && entry.Key == args.Name {
			return &pulumi.ResourceTransformationResult{Props: args.Props, Opts: append(args.Opts, pulumi.Import(pulumi.ID(id)))}
		}
	}
	return nil
}

// try previews the edited file, and objects to every step that is not an import.
func (a *adoption) try(ctx context.Context) error {
	if err := a.refuseOthers(); err != nil {
		return err
	}
	if err := a.loadStackFile(); err != nil {
		return fmt.Errorf("the entry that adopt would write is not valid:\n%w", err)
	}
	reviewer := a.importer()
	review, err := reviewer.Preview(ctx)
	if err != nil {
		return err
	}
	if len(review.Pending) > 0 {
		a.result.Pending, err = reviewer.RefusePending(ctx)
		return err
	}
	a.result.Violations, a.review = review.Violations, review
	var imports change.Set
	for _, c := range review.Set.Changes() {
		kind := cmp.Or(kinds.OfComponent(c.URN.Type()), &platform.Kind{})
		if !slices.ContainsFunc(a.entries, func(e adopt.Entry) bool { return e.Section == kind.Section && e.Key == c.URN.Name() }) {
			if !a.asDeclared {
				return problem.Errorf("the stack has other changes waiting (%s: %s); run truce up first", c.URN.Name(), c.Summary())
			}
			a.object(c.URN.Name(), "is not running as it is declared: "+c.Summary())
			continue
		}
		for _, field := range review.Differences(c.URN, providerOnly) {
			a.object(c.URN.Name(), "adopting it would change it: "+field.String())
		}
		if imports.Find(c.URN) != nil {
			continue
		}
		imports = append(imports, change.Change{URN: c.URN, Kind: c.Kind, Op: apitype.OpImport})
	}
	a.result.Resources = resourcesOf(imports)
	return update.Refuse(a.result.Violations)
}

// confirm tries the import again after the question, which may have been open for a while.
func (a *adoption) confirm(ctx context.Context, confirm func(*Result) bool) error {
	if err := a.ask(confirm); err != nil || confirm == nil {
		return err
	}
	return a.try(ctx)
}

// importer runs the stack file with its new entries imported.
func (a *adoption) importer() *update.Reviewer {
	reviewer := a.reviewer()
	declare := reviewer.Program
	reviewer.Program = func(ctx *pulumi.Context) error {
		if err := ctx.RegisterStackTransformation(a.importing); err != nil {
			return err
		}
		return declare(ctx)
	}
	return reviewer
}

func (a *adoption) createMissingStack(ctx context.Context) error {
	if !a.review.Missing {
		return nil
	}
	return a.stack.Create(ctx)
}

func (a *adoption) commit(ctx context.Context, text []byte) error {
	if err := a.createMissingStack(ctx); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(a.vault)) {
		if err := a.stack.SetSecret(ctx, key, a.vault[key], false); err != nil {
			return err
		}
		a.notef("moved a value to the secret config key %s", key)
	}
	a.project.Assume(a.fileName, text)
	imported, err := a.runImport(ctx)
	// Once anything is in state the entry must be in the file, or the next up would delete the service.
	if err == nil || imported {
		err = errors.Join(err, a.project.Write([]project.File{{Name: a.fileName, Text: string(text), Mode: 0o644}}))
		a.notef("wrote %s; add owners for what a pipeline or an autoscaler sets", a.fileName)
	}
	for i := range a.result.Resources {
		a.result.Resources[i].Done = err == nil
	}
	return err
}
