package update

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/exit"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/units"
	"github.com/truce-iac/truce/policy"
)

// completePreview is the rule that no step may go unseen.
const completePreview = "complete-preview"

// gate holds a review against policy, and adds what the components refuse.
func (r *Reviewer) gate(review *Review) error {
	findings, err := r.Policy.Check(project.ShortName(r.Stack), policySteps(review.Operation, review.Set), time.Now())
	review.Violations = slices.Concat(findings.Violations, refusals(review.Operation), review.stuckObjects(), review.usurped())
	for _, warning := range findings.Warnings {
		r.Journal.Warn(warning)
	}
	if !review.Complete {
		review.Violations = append(review.Violations, policy.Violation{
			Rule: completePreview, Message: "the engine's events were cut short, so not every step could be checked", Remedy: "run it again",
		})
	}
	if err != nil {
		return err
	}
	return r.located(review.clashes())
}

// policySteps gives the engine's steps to the rules.
func policySteps(op *Operation, set change.Set) []policy.Step {
	byMainStep := map[*engine.Step]*group{}
	for _, g := range groupsOf(op) {
		byMainStep[g.main] = g
	}
	var steps []policy.Step
	for _, step := range op.Steps {
		if step.Leftover || engine.IsProvider(step.URN) || step.URN.QualifiedType() == resource.RootStackType {
			continue
		}
		checked := policy.Step{URN: step.URN, Op: step.Op, Live: step.Live, Proposed: step.Proposed, Changed: step.Changed}
		if g := byMainStep[step]; g != nil {
			checked = g.withPlan(checked, set.Find(g.urn))
		}
		steps = append(steps, checked)
	}
	return steps
}

// withPlan adds to a group's main step what only its component knows. c may be nil.
func (g *group) withPlan(step policy.Step, c *change.Change) policy.Step {
	if g.plan.Exists || g.plan.Resumed {
		step.Carried = g.ownedPaths()
	}
	acts := c != nil && (slices.ContainsFunc(c.Actions, change.Action.Writes) || len(g.plan.Indirect) > 0)
	switch {
	case acts && step.Op == apitype.OpSame:
		// An action on a service counts as an update of it.
		step.Op = apitype.OpUpdate
	case g.plan.Resumed && step.Op == apitype.OpCreate:
		// Refusing it as a creation would leave the service deleted by a replacement that the rules allow.
		step.Op, step.Live = apitype.OpReplace, step.Proposed
	}
	return step
}

func refusals(op *Operation) []policy.Violation {
	var violations []policy.Violation
	for _, note := range op.notes {
		if note.Refusal != nil {
			violations = append(violations, violation("owners-release", note.URN, note.Refusal.Message, note.Refusal.Remedy))
		}
	}
	slices.SortFunc(violations, func(a, b policy.Violation) int { return cmp.Compare(a.URN, b.URN) })
	return slices.Compact(violations)
}

func violation(rule string, urn resource.URN, message, remedy string) policy.Violation {
	return policy.Violation{Rule: rule, Resource: engine.Subject(urn), URN: string(urn), Message: message, Remedy: remedy}
}

// Refuse returns the error for violations that were found before any write, or nil if there are none.
func Refuse(violations []policy.Violation) error {
	if len(violations) == 0 {
		return nil
	}
	return exit.Errorf(exit.Violation, "stopped by %s; nothing was changed", units.Count(len(violations), "violation"))
}

// outages returns the violations that hold with no policy file, unless allow lifts them.
func (r *Review) outages(allow []string) []policy.Violation {
	var violations []policy.Violation
	for _, g := range r.groups {
		if refusal := g.plan.Irreplaceable; refusal != nil && g.main.Op == apitype.OpReplace {
			violations = append(violations, violation("no-outage", g.urn, refusal.Message, refusal.Remedy))
		}
		op, message := r.danger(g)
		lifted := slices.ContainsFunc(allow, func(entry string) bool {
			verb, key, _ := strings.Cut(entry, ":")
			return verb == string(op) && g.is(key)
		})
		if message != "" && !lifted {
			violations = append(violations, violation("no-outage", g.urn, message, fmt.Sprintf("if that is meant, pass --allow %s:%s", op, g.urn.Name())))
		}
	}
	return violations
}

// danger says what a group's change would cost, and which operation must be allowed for it.
func (r *Review) danger(g *group) (apitype.OpType, string) {
	c := r.Set.Find(g.urn)
	if c == nil || g.main.URN == "" || g.plan.Resumed {
		return "", ""
	}
	owners := r.policy.Owners(r.stack, g.main.URN)
	for _, owned := range g.plan.Owned {
		owners[owned.Path] = owned.Owner
	}
	last, vanished := r.Vanished[g.main.URN]
	if !vanished {
		last = g.main.Live
	}
	lost := strings.Join(list.Map[[]string](slices.Sorted(maps.Keys(owners)), func(text string) string {
		path, _ := resource.ParsePropertyPath(text)
		return fmt.Sprintf("%s (%s; last recorded %s)", change.Label(path), owners[text], change.ShowLive(last, g.main.Proposed, path))
	}), ", ")
	switch {
	case lost != "" && c.Op == apitype.OpCreate && vanished:
		return apitype.OpCreate, "was deleted outside; creating it again starts from the declared values, and loses " + lost
	case lost != "" && c.Op == apitype.OpReplace && g.planned && !g.plan.Exists:
		return apitype.OpCreate, "was deleted by a replacement that did not finish; creating it again starts from the declared values, and loses " + lost
	case !c.Outage:
		return "", ""
	case c.Op == apitype.OpUpdate && g.stoppage() != "":
		return apitype.OpReplace, g.stoppage() + ", which is an outage"
	case c.Op == apitype.OpUpdate:
		return apitype.OpReplace, "replacing or deleting its " + engine.Noun(g.removedRoute().URN) + " is an outage"
	case c.Op == apitype.OpDelete:
		return apitype.OpDelete, "deleting it is an outage"
	}
	return apitype.OpReplace, "replacing it is an outage; the cause is " + strings.Join(c.Because, ", ")
}
