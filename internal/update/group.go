package update

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/platform/kinds"
	"github.com/truce-iac/truce/internal/protocol"
)

// group is what a report shows as one resource: a component with its children, or one other resource.
type group struct {
	urn resource.URN
	// kind is nil for a resource that is no component of Truce's.
	kind *platform.Kind
	// main is the resource itself, or the component's service. It is a step of no change if the engine had none.
	main   *engine.Step
	others []*engine.Step
	// planned means that the component sent a plan.
	planned bool
	plan    protocol.Plan
	// stoppedFor holds the steps of the objects that the service must let go of for a while.
	stoppedFor []*engine.Step
}

func groupsOf(op *Operation) []*group {
	var groups []*group
	byComponent := map[resource.URN]*group{}
	for _, step := range op.Steps {
		if !step.Custom || engine.IsProvider(step.URN) || step.Leftover && step.Retained {
			continue
		}
		if !isComponent(step.Parent) {
			groups = append(groups, &group{urn: step.URN, main: step})
			continue
		}
		g := byComponent[step.Parent]
		if g == nil {
			plan := op.plans[step.Parent]
			g = &group{urn: step.Parent, kind: kinds.OfComponent(step.Parent.Type()), planned: plan != nil, plan: optional.Or(plan, protocol.Plan{})}
			g.main = &engine.Step{Op: apitype.OpSame}
			groups, byComponent[step.Parent] = append(groups, g), g
		}
		if g.kind.IsChild(step.URN.Type()) && !step.Leftover {
			g.main = step
		} else {
			g.others = append(g.others, step)
		}
	}
	remade := remadeIn(op.Steps)
	for _, g := range groups {
		g.stoppedFor = list.Filter(remade, g.uses)
		slices.SortStableFunc(g.others, func(a, b *engine.Step) int { return cmp.Compare(a.URN, b.URN) })
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.urn.Name(), b.urn.Name()), cmp.Compare(a.urn, b.urn))
	})
	return groups
}

func (g *group) steps() []*engine.Step { return append([]*engine.Step{g.main}, g.others...) }

// place is the group's path in a stack file.
func (g *group) place() string { return cmp.Or(g.kind, &platform.Kind{}).Section + "." + g.urn.Name() }

// is reports whether KEY, section.KEY or a URN names the group.
func (g *group) is(key string) bool {
	return key == g.urn.Name() || key == g.place() || key == string(g.urn)
}

func (g *group) serves() bool {
	return g.main.URN != "" && !g.main.Leftover && kinds.OfChild(g.main.URN.Type()) != nil
}

// compares reports a child whose every change the component's plan lists.
func (g *group) compares(step *engine.Step) bool {
	return g.planned && step.URN != "" && g.kind.Compares(step.URN.Type())
}

// removed returns a child of a type that does not survive the update, or nil.
func (g *group) removed(typePrefix string) *engine.Step {
	for _, step := range g.others {
		if strings.HasPrefix(string(step.URN.Type()), typePrefix) && !step.Leftover && (step.Op == apitype.OpReplace || step.Op == apitype.OpDelete) {
			return step
		}
	}
	return nil
}

// unapplied reports differences that the component sees and the engine has no step for.
func (g *group) unapplied() bool { return g.main.Op == apitype.OpSame && len(g.plan.Fields) > 0 }

func (g *group) ownedPaths() []string {
	return list.Map[[]string](g.plan.Owned, func(owned platform.Owned) string { return owned.Path })
}

// label names a child in a report, such as "app-80 listener rule".
func (g *group) label(step *engine.Step) string {
	label := strings.TrimLeft(strings.TrimPrefix(step.URN.Name(), g.urn.Name())+" "+engine.Noun(step.URN), "-.")
	return strings.Replace(strings.TrimSpace(label), "role policy", "policy", 1)
}
