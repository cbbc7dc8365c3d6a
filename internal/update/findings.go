package update

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/verify"
)

// findings gathers the components' results, less what the update itself mends.
func (r *Reviewer) findings(op *Operation) *verify.Report {
	report := &verify.Report{Enforced: r.Enforce}
	for _, note := range op.notes {
		if note.Checked == nil {
			continue
		}
		for _, result := range note.Checked.Results {
			switch result = afterSteps(result, op.Steps); result.Status {
			case verify.Passed:
				report.Passed++
			case verify.Failed, verify.Unchecked:
				report.Findings = append(report.Findings, r.placed(result.Finding))
			}
		}
	}
	verify.Sort(report)
	return report
}

// placed gives a finding its line in the stack file, unless it has one in a Go program.
func (r *Reviewer) placed(finding verify.Finding) verify.Finding {
	if r.Locate == nil || finding.File != "" {
		return finding
	}
	for _, p := range r.Locate(problem.List{{Field: finding.Field}}) {
		finding.File, finding.Line, finding.Field = p.File, p.Line, p.Field
	}
	return finding
}

// afterSteps holds a result against the update's steps. What they create is no fault, and what they change
// cannot be judged from the account as it is now.
func afterSteps(result verify.Result, steps []*engine.Step) verify.Result {
	if result.Status == verify.Passed {
		return result
	}
	for _, step := range steps {
		// A resource that is declared and missing is made again, even if state has not been refreshed to show that.
		made := step.Op != apitype.OpDelete && (result.Status == verify.Failed || step.Op != apitype.OpSame)
		if made && result.Subject.Name != "" && isStepOf(step, result.Subject) {
			return verify.Result{}
		}
	}
	for _, step := range steps {
		changes := func(r verify.Resource) bool {
			// The roles and policies that a service makes for itself mend nothing of another.
			ofService := isComponent(step.Parent) && strings.HasPrefix(string(step.URN.Type()), "aws:iam/")
			return step.Op != apitype.OpSame && !ofService && isStepOf(step, r)
		}
		if slices.ContainsFunc(result.ChangedBy, changes) {
			return result.Doubted("this update changes " + engine.Noun(step.URN) + " " + step.URN.Name() + ", which may mend that")
		}
	}
	return result
}

func isStepOf(step *engine.Step, wanted verify.Resource) bool {
	if !strings.HasPrefix(string(step.URN.Type()), wanted.Type) {
		return false
	}
	// An S3 object has a key for a name, and a parameter's name may or may not start with a slash.
	name := cmp.Or(property.Text(step.Proposed, "name"), property.Text(step.Proposed, "key"), property.Text(step.Live, "name"))
	return wanted.Name == "" || strings.TrimPrefix(name, "/") == strings.TrimPrefix(wanted.Name, "/")
}
