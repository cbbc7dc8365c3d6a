package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/truce-iac/truce/automation"
	"github.com/truce-iac/truce/automation/internal/report"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
)

const mostStacksAtOnce = 4

type stackCommand func(ctx context.Context, stack string) (*automation.Result, error)

// open opens the project and settles which stacks the command is for.
func (a *app) open() (*automation.Driver, error) {
	driver, err := automation.Open(a.dir, a.options)
	if err != nil {
		return nil, err
	}
	return driver, a.chooseStacks(driver, driver.Stacks())
}

func (a *app) chooseStacks(driver *automation.Driver, known []string) error {
	p, err := project.Open(driver.Dir())
	if err != nil {
		return err
	}
	switch {
	case a.stackIsEmpty && mayHavePatterns(p):
		// The default would be a lasting stack, where a pull request's was meant.
		return emptyStack()
	case a.all && len(a.stacks) > 0:
		return problem.Errorf("--all and --stack contradict each other; use one")
	case len(a.stacks) > 0:
	case !a.all && os.Getenv("PULUMI_STACK") != "":
		a.stacks = []string{os.Getenv("PULUMI_STACK")}
	case len(known) == 0:
		return problem.Errorf("the project has no stack yet; name one with -s")
	case a.all || len(known) == 1:
		a.stacks = known
	default:
		return problem.Errorf("the project has several stacks; name one with -s: %s", strings.Join(known, ", "))
	}
	for i, given := range a.stacks {
		stack := driver.StackName(given)
		if stack != given && !a.keepsNames {
			a.stacks[i] = stack
			a.log.Linef(report.Plain, "%q is the stack %s", given, stack)
		}
		if slices.Index(a.stacks, a.stacks[i]) != i {
			return problem.Errorf("stack %s is named twice; name it once", stack)
		}
	}
	return a.refuseSplitBranch(p)
}

func mayHavePatterns(p *project.Project) bool {
	patterns, err := p.Patterns()
	return len(patterns) > 0 || err != nil
}

// refuseSplitBranch keeps -s pr-$BRANCH from reaching prod, for a branch that is named fix,prod.
func (a *app) refuseSplitBranch(p *project.Project) error {
	served := ""
	for _, given := range a.stacks {
		stack := p.SafeName(given)
		if file, _ := p.StackFile(stack); file.Serves(stack) {
			served = given
		} else if served != "" {
			return problem.Errorf("%s follows %s, a stack of a pattern, and so may be part of a branch's name with a comma in it; if both are meant, name %[1]s first", given, served)
		}
	}
	return nil
}

// openOne is open for a command that takes a single stack.
func (a *app) openOne() (*automation.Driver, string, error) {
	driver, err := a.open()
	if err != nil {
		return nil, "", err
	}
	if len(a.stacks) > 1 {
		return nil, "", problem.Errorf("this command takes one stack; name one with -s")
	}
	return driver, a.stacks[0], nil
}

// inParallel runs a read-only command on every stack, and returns the first error in the order given.
func (a *app) inParallel(ctx context.Context, command stackCommand) error {
	a.results = make([]*automation.Result, len(a.stacks))
	errs := make([]error, len(a.stacks))
	var group errgroup.Group
	group.SetLimit(mostStacksAtOnce)
	for i, stack := range a.stacks {
		group.Go(func() error {
			a.results[i], errs[i] = command(ctx, stack)
			return nil
		})
	}
	_ = group.Wait()
	return cmp.Or(errs...)
}

// inOrder runs a command on one stack after another, and stops at the first failure.
func (a *app) inOrder(ctx context.Context, command stackCommand, show func(*automation.Result)) error {
	for i, stack := range a.stacks {
		result, err := command(ctx, stack)
		a.results = append(a.results, result)
		show(result)
		if err != nil {
			if rest := a.stacks[i+1:]; len(rest) > 0 {
				a.log.Linef(report.Yellow, "not started: %s", strings.Join(rest, ", "))
			}
			return err
		}
	}
	return nil
}

func (a *app) completeStacks(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	driver, err := automation.Open(a.dir, automation.Options{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return driver.Stacks(), cobra.ShellCompDirectiveNoFileComp
}

func emptyStack() error { return problem.Errorf("--stack is empty; check the variable that fills it") }
