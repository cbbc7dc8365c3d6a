package automation

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/automation/internal/engine"
	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/props"
)

const rolePolicyType = "aws:iam/rolePolicy:RolePolicy"

// component describes one of Truce's component types.
type component struct {
	section, kind string
	// child is the type of its main child, and compared that of the child that it compares in full.
	child, compared string
}

var components = map[string]component{
	note.SwarmComponent: {"swarm", "swarm service", props.SwarmService, props.SwarmService},
	note.ECSComponent:   {"ecs", "ecs service", props.ECSService, props.TaskDefinition},
	note.FleetComponent: {"fleets", "fleet", props.ScalingGroup, ""},
}

// group is what a report shows as one resource: a component with its children, or one other resource.
type group struct {
	urn resource.URN
	// main is the resource itself, or the component's service.
	main   *engine.Step
	others []*engine.Step
	plan   *note.Plan
}

func groupsOf(t *engine.Transcript) []*group {
	var groups []*group
	byComponent := map[resource.URN]*group{}
	for _, step := range t.Steps {
		if !step.Custom || engine.IsProvider(step.URN) {
			continue
		}
		if !step.Parent.IsValid() || components[string(step.Parent.Type())].child == "" {
			groups = append(groups, &group{urn: step.URN, main: step})
			continue
		}
		g := byComponent[step.Parent]
		if g == nil {
			g = &group{urn: step.Parent}
			groups, byComponent[step.Parent] = append(groups, g), g
		}
		if string(step.URN.Type()) == components[string(step.Parent.Type())].child && !step.Leftover {
			g.main = step
		} else {
			g.others = append(g.others, step)
		}
	}
	for _, noted := range t.Notes {
		if g := byComponent[noted.URN]; g != nil && noted.Plan != nil {
			g.plan = noted.Plan
		}
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.urn.Name(), b.urn.Name()), cmp.Compare(a.urn, b.urn))
	})
	return groups
}

func (g *group) steps() []*engine.Step {
	if g.main == nil {
		return g.others
	}
	return append([]*engine.Step{g.main}, g.others...)
}

// is reports whether KEY, or section.KEY, names the group.
func (g *group) is(key string) bool {
	return key == g.urn.Name() || key == components[string(g.urn.Type())].section+"."+g.urn.Name() || key == string(g.urn)
}

func (g *group) serves() bool {
	return g.main != nil && !g.main.Leftover && slices.Contains([]string{props.ECSService, props.SwarmService, props.ScalingGroup}, string(g.main.URN.Type()))
}

// brokenRoute returns a target group or listener rule of the service that does not survive the update.
func (g *group) brokenRoute() *engine.Step {
	for _, step := range g.others {
		if strings.HasPrefix(string(step.URN.Type()), "aws:lb/") && !step.Leftover && (step.Op == apitype.OpReplace || step.Op == apitype.OpDelete) {
			return step
		}
	}
	return nil
}

func (g *group) describe() Resource {
	r := Resource{Key: g.urn.Name(), Kind: cmp.Or(components[string(g.urn.Type())].kind, engine.Noun(g.urn)), Type: string(g.urn.Type()), URN: string(g.urn), Op: Same}
	plan := props.Or(g.plan, note.Plan{})
	main := cmp.Or(g.main, &engine.Step{Op: apitype.OpSame})
	r.Op, r.Kept = Op(main.Op), plan.Kept
	switch {
	case r.Op == Delete, r.Op == Import:
	case r.Op == Create && g.urn.Type() == note.SwarmComponent:
		r.Fields = plan.Changes
	case r.Op == Create:
		r.Fields = slices.Concat(outline(main, g.plan != nil), plan.Changes, g.newPermissions())
	default:
		r.Fields = append(g.editedFields(plan, main), g.newPermissions()...)
	}
	if r.Op == Same && (len(r.Fields) > 0 || plan.Action != "") {
		r.Op = Update
	}
	if r.Outage = g.serves() && (r.Op == Replace || r.Op == Delete); r.Op == Replace {
		if r.Because = plan.Because; len(r.Because) == 0 {
			r.Because = because(main, r.Fields)
		}
	}
	if route := g.brokenRoute(); route != nil && r.Op == Update {
		r.Outage = true
		r.Effects = append(r.Effects, "an outage: traffic stops while its "+engine.Noun(route.URN)+" is replaced or deleted")
	}
	if main.Leftover {
		r.Effects = append(r.Effects, "an old copy, left by an earlier replacement")
	}
	if plan.Restart != "" && main.Op == apitype.OpUpdate {
		r.Effects = append(r.Effects, plan.Restart)
	}
	if plan.Action != "" {
		r.Effects = append(r.Effects, plan.Action)
	}
	return r
}

// editedFields prefers the component's own comparison, which sees into secrets and knows what runs.
func (g *group) editedFields(plan note.Plan, main *engine.Step) []FieldChange {
	var fields []FieldChange
	if main.Op != apitype.OpSame {
		for _, change := range plan.Changes {
			if path, _ := resource.ParsePropertyPath(change.Path); change.From != "" && props.At(main.Recorded, path).ContainsSecrets() {
				change.From = props.Secret
			}
			fields = append(fields, change)
		}
		if len(fields) == 0 || g.urn.Type() != note.SwarmComponent {
			fields = append(fields, props.DiffStep(main.Live, main.Proposed, slices.DeleteFunc(slices.Clone(main.Changed), func(path string) bool {
				return path == "taskDefinition" && len(plan.Changes) > 0 || props.Below(path, "tagsAll")
			}))...)
		}
	}
	for _, step := range slices.SortedFunc(slices.Values(g.others), func(a, b *engine.Step) int { return cmp.Compare(a.URN, b.URN) }) {
		label := strings.TrimPrefix(strings.TrimPrefix(step.URN.Name(), g.urn.Name())+" "+engine.Noun(step.URN), "-")
		label = strings.Replace(strings.TrimSpace(label), "role policy", "policy", 1)
		switch isRevision := step.URN.Type() == props.TaskDefinition; {
		case step.Op == apitype.OpSame, step.Op == apitype.OpUpdate && label == "outgoing policy" && len(fields) > 0, isRevision && len(fields) > 0 && step.Op != apitype.OpUpdate:
		case isRevision && step.Op != apitype.OpUpdate && step.Op != apitype.OpDelete:
			fields = append(fields, FieldChange{Field: label, To: "(new revision)"})
		case step.Op == apitype.OpCreate, step.Op == apitype.OpImport:
			fields = append(fields, FieldChange{Field: label, To: "(new)"})
		case step.Op == apitype.OpDelete:
			fields = append(fields, FieldChange{Field: label, From: props.Hidden})
		default:
			for _, change := range props.DiffStep(step.Live, step.Proposed, step.Changed) {
				if change.Field = label + " " + strings.TrimPrefix(change.Field, "policy."); !props.Below(change.Path, "tagsAll") {
					fields = append(fields, change)
				}
			}
		}
	}
	return fields
}

func because(step *engine.Step, fields []FieldChange) []string {
	names := map[string]bool{}
	for _, field := range fields {
		if slices.ContainsFunc(step.Replacing, func(path string) bool { return props.Below(field.Path, path) || props.Below(path, field.Path) }) {
			names[field.Field] = true
		}
	}
	switch {
	case len(names) > 0:
		return slices.Sorted(maps.Keys(names))
	case len(step.Replacing) > 0:
		return step.Replacing
	}
	return step.Changed
}
