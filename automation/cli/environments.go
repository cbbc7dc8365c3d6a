package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/automation"
	"github.com/truce-iac/truce/automation/internal/report"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/units"
	"github.com/truce-iac/truce/internal/update"
)

func (a *app) renderCommand() *cobra.Command {
	var origins bool
	command := &cobra.Command{
		Use: "render", Short: "Print a stack after layers, expansion and lookups, with secrets blanked",
		RunE: func(cmd *cobra.Command, _ []string) error {
			driver, _, err := a.openOne()
			if err != nil {
				return err
			}
			return a.inOrder(cmd.Context(), func(ctx context.Context, stack string) (*automation.Result, error) {
				return driver.Render(ctx, stack, origins)
			}, func(result *automation.Result) { _, _ = io.WriteString(a.text().Out, result.Rendered) })
		},
	}
	command.Flags().BoolVar(&origins, "origins", false, "say where each value came from")
	return command
}

func (a *app) stacksCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stacks", Short: "List the stacks, with their last update and expiry",
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, listed, err := a.listStacks(cmd.Context())
			if err != nil {
				return err
			}
			a.results = listed
			a.text().Lifetimes(listed)
			return firstError(listed)
		},
	}
}

// listStacks gives those that -s names, or else all.
func (a *app) listStacks(ctx context.Context) (*automation.Driver, []*automation.Result, error) {
	if a.stackIsEmpty {
		return nil, nil, emptyStack()
	}
	driver, err := automation.Open(a.dir, a.options)
	if err != nil {
		return nil, nil, err
	}
	listed, err := driver.List(ctx)
	if err != nil || len(a.stacks) == 0 {
		return driver, listed, err
	}
	names := stackNames(listed)
	wanted := list.Map[[]string](a.stacks, func(given string) string {
		if slices.Contains(names, given) {
			return given
		}
		return driver.StackName(given)
	})
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, nil, problem.Errorf("there is no stack %s; %s", name, problem.Hint(name, names))
		}
	}
	return driver, list.Filter(listed, func(r *automation.Result) bool { return slices.Contains(wanted, r.Stack) }), nil
}

func stackNames(results []*automation.Result) []string {
	return list.Map[[]string](results, func(r *automation.Result) string { return r.Stack })
}

func firstError(results []*automation.Result) error {
	for _, result := range results {
		if result.Error != nil {
			return result.Error
		}
	}
	return nil
}

func (a *app) pruneCommand() *cobra.Command {
	command := a.writeFlags(&cobra.Command{
		Use: "prune", Short: "Destroy and remove the stacks that have expired",
		RunE: func(cmd *cobra.Command, _ []string) error {
			driver, listed, err := a.listStacks(cmd.Context())
			if err != nil {
				return err
			}
			for _, result := range listed {
				a.warn(result)
			}
			// A stack whose expiry is not known is left, and fails the command.
			a.results = list.Filter(listed, func(r *automation.Result) bool { return r.Error != nil })
			expired := list.Filter(listed, func(r *automation.Result) bool { return r.Error == nil && r.Lifetime.Expired })
			if len(expired) == 0 {
				a.text().Linef(report.Bold, "no stack has expired")
				return firstError(a.results)
			}
			question := fmt.Sprintf("Destroy and remove %s?", units.Count(len(expired), "stack"))
			confirm, err := a.asker(cmd.Context(), question, func(text report.Text, _ *automation.Result) { text.Lifetimes(expired) })
			if err != nil {
				return err
			}
			if !confirm(&automation.Result{}) {
				return cmp.Or(cmd.Context().Err(), update.ErrDeclined)
			}
			a.stacks = stackNames(expired)
			return a.pruneEach(cmd.Context(), driver)
		},
	})
	// It takes every stack unless -s names some.
	_ = command.Flags().MarkHidden("all")
	return command
}

// pruneEach goes on past a stack that is locked or fails.
func (a *app) pruneEach(ctx context.Context, driver *automation.Driver) error {
	for i, stack := range a.stacks {
		if ctx.Err() != nil {
			a.log.Linef(report.Yellow, "not started: %s", strings.Join(a.stacks[i:], ", "))
			break
		}
		result, _ := driver.Prune(ctx, stack)
		a.results = append(a.results, result)
		switch {
		case result.Error == nil:
		case result.Error.Code == automation.ExitLocked:
			result.Notes, result.Error = append(result.Notes, "skipped "+stack+": "+result.Error.Message), nil
		default:
			result.Error.Message = stack + ": " + result.Error.Message
			a.text().Linef(report.Red, "%s is not removed", stack)
		}
		a.text().Findings(result)
	}
	return cmp.Or(ctx.Err(), firstError(a.results))
}
