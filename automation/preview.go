package automation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/automation/internal/engine"
	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/run"
	"github.com/truce-iac/truce/policy"
)

// review is a preview that has been through the gate.
type review struct {
	*engine.Transcript
	groups []*group
	// missing means that the backend has no such stack yet.
	missing bool
	// unsettled means that operations are pending: an update is running, or was killed.
	unsettled bool
}

// Preview reads live state, compares it with the program and applies the gate. It writes nothing, to
// state or anywhere else.
func (d *Driver) Preview(ctx context.Context, stack string) (*Result, error) {
	return d.with(ctx, stack, func(s *session) error {
		if err := s.prepare(ctx); err != nil {
			return err
		}
		if _, err := s.review(ctx, engine.Preview); err != nil {
			return err
		}
		return s.refuseViolations()
	})
}

// Drift is a preview in which owners' changes count as kept, whether or not the program would keep them.
// What remains in Changes is real drift. The providers read every resource.
func (d *Driver) Drift(ctx context.Context, stack string) (*Result, error) {
	return d.with(ctx, stack, func(s *session) error {
		if err := s.prepare(ctx); err != nil {
			return err
		}
		s.thorough = true
		if _, err := s.review(ctx, engine.Preview); err != nil {
			return err
		}
		for _, v := range s.result.Violations {
			if at := slices.IndexFunc(s.result.Resources, func(r Resource) bool { return r.URN == v.URN }); at >= 0 && v.Path != "" {
				r := &s.result.Resources[at]
				path, _ := resource.ParsePropertyPath(v.Path)
				r.Kept = append(r.Kept, Kept{Field: props.Label(path), Live: v.Live, Declared: v.Proposed, Owner: v.Owner})
				if r.Fields = slices.DeleteFunc(r.Fields, func(c FieldChange) bool { return props.Below(c.Path, v.Path) }); len(r.Fields) == 0 && r.Op == Update {
					r.Op = Same
				}
			}
		}
		s.result.Violations = nil
		return nil
	})
}

func (s *session) prepare(ctx context.Context) error {
	if err := s.load(); err != nil {
		return err
	}
	if err := s.connect(ctx); err != nil || s.options.Program != nil || s.fromStackFile() {
		return err
	}
	// An inline program hands over the secrets to mask. For any other, the engine is asked.
	if err := s.unseal(ctx, ""); !errors.Is(err, engine.ErrNoStack) {
		return err
	}
	return nil
}

// review previews an operation and fills in the result's resources and violations.
func (s *session) review(ctx context.Context, kind engine.Kind) (*review, error) {
	s.tell("", "reading live state")
	// An engine that refreshes does not mention pending operations.
	state, stateErr := s.readState(ctx)
	var t *engine.Transcript
	var err error
	switch {
	case errors.Is(stateErr, engine.ErrNoStack):
		err = stateErr
	case kind == engine.Preview && !s.thorough:
		t, err = s.quickPreview(ctx, state)
	}
	if t == nil && err == nil {
		t, err = s.operate(ctx, s.stack, engine.Request{Kind: kind}, run.Driver{})
	}
	r := &review{missing: errors.Is(err, engine.ErrNoStack) && kind == engine.Preview}
	if r.missing {
		scratch, remove, scratchErr := s.stack.Scratch(ctx, s.project)
		if remove != nil {
			defer remove()
		}
		if scratchErr != nil {
			return nil, scratchErr
		}
		t, err = s.operate(ctx, scratch, engine.Request{Kind: kind}, run.Driver{})
	}
	if err != nil {
		return nil, err
	}
	r.Transcript, r.groups = t, groupsOf(t)
	if r.unsettled = len(s.result.Pending) > 0; stateErr != nil && !r.missing && t.Complete() {
		return nil, stateErr
	}
	s.describe(r)
	if err := s.gate(r); err != nil {
		return nil, err
	}
	return r, s.refuseCollisions(r)
}

func (s *session) describe(r *review) {
	s.result.Resources, s.result.creations = nil, map[string]string{}
	names := generatedNames(r.Transcript)
	for _, g := range r.groups {
		described := g.describe()
		described.Fields = slices.Clone(described.Fields)
		for i, field := range described.Fields {
			described.Fields[i].To = names.Replace(field.To)
		}
		if digest := s.creationDigest(g, names); digest != "" {
			s.result.creations[described.URN] = digest
		}
		if g.plan == nil && g.main != nil {
			described.Kept = s.keptByPolicy(r, g.main)
		}
		if described.Op != Same || len(described.Kept) > 0 {
			s.result.Resources = append(s.result.Resources, described)
		}
	}
}

// keptByPolicy pairs the live values of a plain resource's ignored paths with the program's own.
func (s *session) keptByPolicy(r *review, step *engine.Step) []Kept {
	var kept []Kept
	owners := s.policy.Owners(project.ShortName(s.name), step.URN)
	for _, noted := range r.Notes {
		ignored := props.Or(noted.Ignored, note.Ignored{})
		if ignored.Type != string(step.URN.Type()) || ignored.Name != step.URN.Name() || step.Op != apitype.OpSame && step.Op != apitype.OpUpdate {
			continue
		}
		for _, text := range slices.Sorted(maps.Keys(ignored.Declared)) {
			path, _ := resource.ParsePropertyPath(text)
			if live := props.ShowLive(step.Live, step.Proposed, path); live != ignored.Declared[text] && owners[text] != "" {
				kept = append(kept, Kept{Field: props.Label(path), Live: live, Declared: ignored.Declared[text], Owner: owners[text]})
			}
		}
	}
	return kept
}

func (s *session) gate(r *review) error {
	findings, err := s.policy.Check(project.ShortName(s.name), policySteps(r.Transcript), time.Now())
	s.result.Violations = findings.Violations
	for _, warning := range findings.Warnings {
		s.warn(warning)
	}
	if !r.Complete() {
		s.result.Violations = append(s.result.Violations, policy.Violation{
			Rule: "complete-preview", Message: "the engine's events were cut short, so not every step could be checked", Remedy: "run it again",
		})
	}
	return err
}

func policySteps(t *engine.Transcript) []policy.Step {
	carried := map[*engine.Step][]string{}
	for _, g := range groupsOf(t) {
		if g.plan != nil && g.plan.Exists {
			carried[g.main] = props.Each[[]string](g.plan.Owned, func(owned note.Owned) string { return owned.Path })
		}
	}
	var steps []policy.Step
	for _, step := range t.Steps {
		if !step.Leftover && !engine.IsProvider(step.URN) && step.URN.QualifiedType() != resource.RootStackType {
			steps = append(steps, policy.Step{URN: step.URN, Op: step.Op, Live: step.Live, Proposed: step.Proposed, Changed: step.Changed, Carried: carried[step]})
		}
	}
	return steps
}

// refuseCollisions stops the creation of a service whose name is taken, which would fail halfway.
func (s *session) refuseCollisions(r *review) error {
	var found problem.List
	for _, g := range r.groups {
		if g.plan != nil && g.plan.Exists && g.main != nil && g.main.Op == apitype.OpCreate && !r.unsettled {
			remedy := "set renamedFrom if only its key changed, or give it another name"
			if g.urn.Type() != note.FleetComponent {
				remedy = "take it over with truce adopt, " + remedy
			}
			found.Addf(components[string(g.urn.Type())].section+"."+g.urn.Name(), "is already running, but not as part of this stack; %s", remedy)
		}
	}
	if s.file != nil {
		found = s.file.Locate(found)
	}
	return found.Err()
}

// guardOutages adds the violations that hold with no policy file, unless allow lifts them.
func (s *session) guardOutages(r *review, allow []string) {
	for _, g := range r.groups {
		op, message := s.danger(r, g)
		if plan := props.Or(g.plan, note.Plan{}); plan.Irreplaceable != "" && g.main != nil && g.main.Op == apitype.OpReplace {
			s.result.Violations = append(s.result.Violations, policy.Violation{
				Rule: "no-outage", Resource: g.urn.Name(), URN: string(g.urn), Message: plan.Irreplaceable, Remedy: "deploy an active revision first",
			})
		}
		lifted := slices.ContainsFunc(allow, func(entry string) bool {
			verb, key, _ := strings.Cut(entry, ":")
			return verb == string(op) && g.is(key)
		})
		if message != "" && !lifted {
			s.result.Violations = append(s.result.Violations, policy.Violation{
				Rule: "no-outage", Resource: g.urn.Name(), URN: string(g.urn), Message: message, Remedy: fmt.Sprintf("if that is meant, pass --allow %s:%s", op, g.urn.Name()),
			})
		}
	}
}

func (s *session) danger(r *review, g *group) (Op, string) {
	if g.main == nil {
		return Same, ""
	}
	described := g.describe()
	owners := s.policy.Owners(project.ShortName(s.name), g.main.URN)
	for _, owned := range props.Or(g.plan, note.Plan{}).Owned {
		owners[owned.Path] = owned.Owner
	}
	last, vanished := r.Vanished[g.main.URN]
	if !vanished {
		last = g.main.Live
	}
	var lost []string
	for _, text := range slices.Sorted(maps.Keys(owners)) {
		path, _ := resource.ParsePropertyPath(text)
		lost = append(lost, fmt.Sprintf("%s (%s; last recorded %s)", props.Label(path), owners[text], props.ShowLive(last, g.main.Proposed, path)))
	}
	switch {
	case described.Op == Create && vanished && len(lost) > 0:
		return Create, "was deleted outside; creating it again starts from the declared values, and loses " + strings.Join(lost, ", ")
	case !described.Outage:
		return Same, ""
	case described.Op == Update:
		return Replace, "replacing or deleting its " + engine.Noun(g.brokenRoute().URN) + " is an outage"
	case described.Op == Delete:
		return Delete, "deleting it is an outage"
	case g.plan != nil && !g.plan.Exists && len(lost) > 0:
		return Replace, "replacing it is an outage, and loses " + strings.Join(lost, ", ")
	}
	return Replace, "replacing it is an outage; the cause is " + strings.Join(described.Because, ", ")
}
