package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/protocol"
)

// hold comes before the main child is declared, because the engine deletes a service that it replaces before
// any hook can run.
func (c *Component) hold() error {
	if err := c.Resolver.Err; err != nil || c.leftOut() {
		return err
	}
	if len(c.Plan.Fields) > 0 || c.Replacing() {
		if err := c.RefuseToSpread(); err != nil {
			return err
		}
	}
	if c.Replacing() && c.Live != nil {
		c.CountMatters = true
		if err := c.recheck(c.Former); err != nil {
			return err
		}
	}
	return c.Submit(c.Plan)
}

// Submit shows a plan to the driver, which in an update refuses one that was not reviewed.
func (c *Component) Submit(plan protocol.Plan) error {
	if c.Driver != nil {
		return c.Driver.Send(protocol.Note{URN: c.urn, Plan: &plan})
	}
	lines := list.Map[[]string](plan.Indirect, change.Field.String)
	if plan.Exists {
		lines = append(lines, list.Map[[]string](plan.Fields, change.Field.String)...)
	}
	for _, kept := range plan.Kept {
		lines = append(lines, kept.Text().String())
	}
	c.Log(c.Pulumi.Log.Info, &pulumi.LogArgs{Resource: c.self}, append(lines, change.Change{Actions: plan.Actions}.Effects()...)...)
	return nil
}

// Replacing reports an update that was reviewed to replace the service.
func (c *Component) Replacing() bool {
	return c.Driver != nil && c.Driver.Reviewed[c.urn] == apitype.OpReplace
}

// beforeWrite is the hook on the main child.
func (c *Component) beforeWrite(args *pulumi.ResourceHookArgs) error {
	creating, previewing := args.OldInputs == nil, c.Pulumi.DryRun()
	// An update that is creating has deleted the old service already, so it is too late to refuse.
	if c.failed != nil && (creating && previewing || !creating && c.startsRollout(args)) {
		if err := c.RefuseToSpread(); err != nil {
			return err
		}
	}
	// The driver's gate says the same, with the rest of the preview.
	if refusal := c.Plan.Irreplaceable; refusal != nil && creating && previewing && c.Live != nil && c.Driver == nil {
		return c.named(errors.New(refusal.Message + "; " + refusal.Remedy))
	}
	if previewing {
		return nil
	}
	if !creating && c.Kind.KeepsOwned {
		c.wrote.Store(true)
		return nil
	}
	check := c.recheck
	if creating {
		check = c.recheckDeleted
	}
	err := check(c.Address)
	if preparer, ok := c.deployment.(WritePreparer); ok && err == nil {
		err = preparer.PrepareWrite(resource.NewProperty(args.NewInputs), editedPaths(args))
	}
	c.wrote.Store(err == nil)
	return c.named(err)
}

func editedPaths(args *pulumi.ResourceHookArgs) []string {
	edits := change.Diff(property.Pruned(resource.NewProperty(args.OldInputs)), property.Pruned(resource.NewProperty(args.NewInputs)), nil)
	return list.Map[[]string](edits, func(f change.Field) string { return f.Path })
}

func (c *Component) startsRollout(args *pulumi.ResourceHookArgs) bool {
	return slices.ContainsFunc(editedPaths(args), func(path string) bool { return !property.BelowAny(path, c.Kind.Harmless) })
}

// recheck reads the service again, and stops a write that would be built on something older.
func (c *Component) recheck(at platform.Address) error {
	read := c.Live
	now, err := c.Service.Read(c.Context, at)
	switch {
	case err != nil:
		return err
	case now == nil || read == nil || now.Instance != read.Instance:
		return c.Moved("it was deleted or made again")
	case now.Version != read.Version:
		return c.Moved("another version was released")
	case now.Settings != read.Settings:
		return c.Moved("its settings were changed")
	case c.CountMatters && optional.Or(now.Count, 0) != optional.Or(read.Count, 0):
		return c.Moved("it was scaled")
	}
	c.Live = now
	return nil
}

// recheckDeleted looks for a release that reached the old service just before it was deleted.
func (c *Component) recheckDeleted(at platform.Address) (err error) {
	if version, err := c.lastVersion(); err != nil {
		return err
	} else if version != "" && version != c.Kept.Version && c.Driver != nil {
		return c.Moved("another version was released")
	}
	c.failed = nil
	c.Live, err = c.Service.Read(c.Context, at)
	return err
}

// verify follows the engine's write.
func (c *Component) verify() error {
	err := c.Service.Verify(c.Context)
	overwritten, putBack := errors.AsType[*platform.Overwritten](err)
	switch {
	case putBack:
		c.warn(overwritten.Error())
		return c.Moved(overwritten.What)
	case errors.Is(err, platform.ErrUnverified):
		c.warn(err.Error())
		return nil
	}
	return err
}

// checkUnwritten follows an update in which the engine had no step for the main child.
func (c *Component) checkUnwritten() error {
	if c.Live == nil {
		return nil
	}
	fields := strings.Join(list.Map[[]string](c.Plan.Fields, func(f change.Field) string { return f.Label }), ", ")
	switch {
	case fields != "" && c.Driver != nil && !slices.Contains(c.Driver.Unapplied, c.urn):
		// State was behind, and the next attempt refreshes it.
		return c.Moved(fields)
	case fields != "":
		// Pulumi may have been asked to leave this resource alone, so this is no failure.
		c.warn("the live service differs from the program (" + fields + ") but was not updated; refresh, and check that nothing ignores those fields")
	}
	if slices.ContainsFunc(c.Plan.Actions, change.Action.Writes) {
		return c.recheck(c.Address)
	}
	return nil
}

// Moved is the error for live state that changed under the update. The driver starts over on it.
func (c *Component) Moved(what string) error {
	c.Note(protocol.Note{Moved: what})
	return fmt.Errorf("changed outside while it was being updated (%s); nothing of that change was undone, so run the update again", what)
}
