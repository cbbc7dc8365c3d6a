package automation

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/policy"
)

const planVersion = 1

// Plan is a reviewed preview. It holds the changes as they were shown, and so no secret. Kept values
// are left out: an owner's release or scaling does not void it.
type Plan struct {
	Version int            `json:"version"`
	Project string         `json:"project"`
	Stacks  []PlannedStack `json:"stacks"`
}

// PlannedStack is one stack's part of a plan.
type PlannedStack struct {
	Stack string `json:"stack"`
	// Secrets is a digest of the stack's encrypted config.
	Secrets string     `json:"secrets,omitempty"`
	Changes []Resource `json:"changes"`
	// Creations holds, by URN, a digest of the settings of whatever is created.
	Creations map[string]string `json:"creations,omitempty"`
}

// Plan makes a plan from the results of Preview.
func (d *Driver) Plan(previews ...*Result) *Plan {
	plan := &Plan{Version: planVersion, Project: d.Project()}
	for _, preview := range previews {
		plan.Stacks = append(plan.Stacks, PlannedStack{Stack: preview.Stack, Secrets: preview.secretsDigest, Creations: preview.creations,
			Changes: props.Each[[]Resource](preview.Changes(), func(r Resource) Resource { r.Kept = nil; return r })})
	}
	return plan
}

// Save writes a plan as JSON.
func (p *Plan) Save(path string) error {
	data, _ := json.MarshalIndent(p, "", "  ")
	return os.WriteFile(path, append(data, '\n'), 0o644)
}

// LoadPlan reads a saved plan.
func LoadPlan(path string) (*Plan, error) {
	text, err := (&decode.Folder{}).Text(path)
	if err != nil {
		return nil, err
	}
	plan := &Plan{}
	switch err := json.Unmarshal(text, plan); {
	case plan.Version > planVersion:
		return nil, problem.List{{File: path, Message: fmt.Sprintf("is a version %d plan, and this truce reads version %d; upgrade truce", plan.Version, planVersion)}}
	case err != nil || plan.Version == 0 || len(plan.Stacks) == 0:
		return nil, problem.List{{File: path, Message: "is not a plan; make one with: truce preview --out " + path}}
	}
	return plan, nil
}

// holdToPlan adds a violation for each difference from the plan. Once part of it is applied, fewer
// steps are no difference.
func (s *session) holdToPlan(plan *Plan, partway bool) {
	differ := func(key, format string, args ...any) {
		s.result.Violations = append(s.result.Violations, policy.Violation{
			Rule: "plan", Resource: key, Message: fmt.Sprintf(format, args...), Remedy: "preview again, and review the new plan",
		})
	}
	at := slices.IndexFunc(plan.Stacks, func(p PlannedStack) bool { return p.Stack == s.name })
	if at < 0 || plan.Project != s.Project() {
		differ("", "the plan is not for stack %s of project %s", s.name, s.Project())
		return
	}
	planned, now := plan.Stacks[at], s.masked().Changes()
	if planned.Secrets != s.result.secretsDigest {
		differ("", "a secret in the stack's config has changed since the plan")
	}
	extras := missingFrom(planned.Changes, now, partway)
	for _, extra := range extras {
		differ(extra.Key, "not in the plan: %s", summary(extra))
	}
	if partway {
		return
	}
	gone := missingFrom(now, planned.Changes, false)
	for _, change := range gone {
		differ(change.Key, "planned, but no longer needed: %s", summary(change))
	}
	reported := props.Each[[]string](slices.Concat(extras, gone), func(r Resource) string { return r.URN })
	for _, change := range now {
		if planned.Creations[change.URN] != s.result.creations[change.URN] && !slices.Contains(reported, change.URN) {
			differ(change.Key, "not in the plan: what is created differs in a setting that previews do not list")
		}
	}
}

// missingFrom returns the parts of changes that known lacks. partway lets a create finish a replacement.
func missingFrom(known, changes []Resource, partway bool) []Resource {
	var missing []Resource
	for _, change := range changes {
		at := slices.IndexFunc(known, func(r Resource) bool {
			return r.URN == change.URN && (r.Op == change.Op || partway && r.Op == Replace && (change.Op == Create || change.Op == Delete))
		})
		if at >= 0 {
			change.Fields = slices.DeleteFunc(slices.Clone(change.Fields), func(c FieldChange) bool { return known[at].Op != change.Op || slices.Contains(known[at].Fields, c) })
		}
		if at < 0 || len(change.Fields) > 0 {
			missing = append(missing, change)
		}
	}
	return missing
}

func summary(r Resource) string {
	if r.Op != Update {
		return string(r.Op)
	}
	return strings.Join(slices.Concat(props.Each[[]string](r.Fields, FieldChange.String), r.Effects), "; ")
}
