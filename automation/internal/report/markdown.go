package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/truce-iac/truce/automation"
	"github.com/truce-iac/truce/internal/units"
)

// Lists of changes up to this many lines are shown unfolded.
const mostOpenLines = 30

// Run is how one command ended, on all its stacks.
type Run struct {
	// Command is preview, validate, verify, up, destroy, drift, release or wait.
	Command string
	Project string
	Results []*automation.Result
	Failure *automation.Error
	// Commit and JobURL say where the report comes from, if that is known.
	Commit, JobURL string
	// Notice is a fault in the reporting itself, such as a comment that was refused.
	Notice string
}

// Changes lists the changes of every stack.
func (r Run) Changes() []automation.Resource {
	var all []automation.Resource
	for _, result := range r.Results {
		all = append(all, result.Changes()...)
	}
	return all
}

// applies reports a command that makes its changes.
func (r Run) applies() bool { return r.Command == "up" || r.Command == "destroy" }

// Totals counts the changes in words. An update that stopped also says what is left.
func (r Run) Totals() string {
	all := r.Changes()
	left := slices.DeleteFunc(r.Changes(), func(c automation.Resource) bool { return c.Done })
	switch {
	case r.Command == "release" && len(r.Results) == 1 && len(r.Results[0].Releases) > 0:
		landed := slices.DeleteFunc(slices.Clone(r.Results[0].Releases), func(released automation.Released) bool { return !released.Landed })
		return fmt.Sprintf("%d of %d landed", len(landed), len(r.Results[0].Releases))
	case !r.applies():
		return Totals(all, false)
	case len(left) == 0:
		return Totals(all, true)
	case len(left) == len(all):
		return "not done: " + Totals(left, false)
	}
	return Totals(all, true) + "; not done: " + Totals(left, false)
}

// Outages counts the changes that stop something that serves.
func (r Run) Outages() int {
	return len(slices.DeleteFunc(r.Changes(), func(c automation.Resource) bool { return !c.Outage }))
}

// Violations counts the broken rules.
func (r Run) Violations() int {
	n := 0
	for _, result := range r.Results {
		n += len(result.Violations)
	}
	return n
}

// Markdown writes the run in at most budget bytes, if the verdict and headings fit. Whatever came from a
// file, a flag or a provider is put in code, where no forge finds markup, mentions or commands.
func (r Run) Markdown(budget int) string {
	var (
		stacks     = &section{noun: "stacks", urgent: true}
		urls       = &section{title: "Running at", noun: "URLs", urgent: true}
		errs       = &section{title: "Errors", noun: "errors", urgent: true, fenced: true}
		outages    = &section{title: "Outages", noun: "outages", urgent: true}
		violations = &section{title: "Violations", noun: "violations", urgent: true}
		removals   = &section{title: "Other replacements and deletions", noun: "replacements and deletions", urgent: true}
		changes    = &section{title: "Changes", noun: "changes", fenced: true, folded: true}
		leftOut    = &section{title: "Left out", noun: "changes that were left out"}
		kept       = &section{title: "Kept for their owners", noun: "kept values", folded: true}
		warnings   = &section{title: "Warnings", noun: "warnings", folded: true}
	)
	switch r.Command {
	case "drift":
		changes.title = "Drift, from live to declared"
	case "preview":
		outages.footer = "`truce up` refuses each of these without its `--allow replace:KEY` or `--allow delete:KEY`."
	}
	if r.Failure != nil && !slices.ContainsFunc(r.Results, func(s *automation.Result) bool { return s.Error != nil && s.Error.Message == r.Failure.Message }) {
		errs.add(errorLines("", r.Failure.Message)...)
	}
	for _, result := range r.Results {
		where := ""
		if len(r.Results) > 1 {
			where = "[" + result.Stack + "] "
			stacks.add("- " + code(result.Stack) + ": " + r.stackLine(result))
		}
		for _, address := range result.URLs {
			urls.add("- " + code(where+address.Service) + ": " + link(address.URL))
		}
		for _, rollout := range result.Rollouts {
			if rollout.Failed() {
				errs.add(errorLines(where, strings.Join(rollout.Lines(), "\n"))...)
			}
		}
		if failed(result) {
			errs.add(errorLines(where, result.Error.Message)...)
		}
		for _, v := range result.Violations {
			violations.add(fmt.Sprintf("- Rule %s: %s", code(v.Rule), code(where+strings.TrimPrefix(v.Resource+": "+v.Message, ": "))), "  - Next: "+code(v.Remedy))
		}
		for _, change := range result.Changes() {
			if r.Command == "destroy" {
				// Nothing but deletions is expected.
				changes.add(r.changeLines(where, change)...)
				continue
			}
			if change.Outage {
				outages.add(removalLine(where, change))
			} else if change.Op == automation.Replace || change.Op == automation.Delete {
				removals.add(removalLine(where, change))
			}
			changes.add(r.changeLines(where, change)...)
		}
		for _, change := range result.LeftOut {
			leftOut.add("- " + code(where+leftOutLine(change)))
		}
		for _, resource := range result.Resources {
			for _, value := range resource.Kept {
				kept.add(keptLine(where+resource.Key, value))
			}
		}
		for _, pending := range result.Pending {
			warnings.add("- Pending from an earlier run: " + code(where+pending) + ". If no update is running: " + code("truce recover -s "+result.Stack))
			warnings.open = true
		}
		for _, warning := range result.Warnings {
			warnings.add("- " + code(where+strings.Join(strings.Fields(warning), " ")))
		}
	}
	changes.open = len(changes.lines) <= mostOpenLines
	head := r.head()
	failures, unchecked := r.checkSections()
	return head + fit(budget-len(head), stacks, errs, urls, outages, violations, failures, removals, changes, leftOut, kept, unchecked, warnings)
}

// failed tells a stack that could not be judged from one that a rule stopped.
func failed(result *automation.Result) bool {
	return result.Error != nil && (result.Error.Code != automation.ExitViolation || len(result.Violations) == 0)
}

func (r Run) head() string {
	title := map[string]string{"preview": "preview", "validate": "validation", "verify": "verification", "up": "update", "destroy": "teardown", "drift": "drift check", "release": "release", "wait": "verdict"}[r.Command]
	if r.Project != "" {
		subject := r.Project
		if len(r.Results) == 1 {
			subject += "/" + r.Results[0].Stack
		}
		title += " of " + code(subject)
	}
	var facts []string
	if len(r.Changes()) > 0 {
		facts = append(facts, "**"+r.Totals()+"**")
	}
	if r.failedChecks() > 0 {
		facts = append(facts, "**"+units.Count(r.failedChecks(), "failed check")+"**")
	}
	if r.Commit != "" {
		facts = append(facts, "commit "+code(shortCommit(r.Commit)))
	}
	if plainURL.MatchString(r.JobURL) {
		facts = append(facts, "[job log]("+r.JobURL+")")
	}
	head := "### Truce " + title + ": " + r.verdict() + "\n"
	if len(facts) > 0 {
		head += "\n" + strings.Join(facts, " · ") + "\n"
	}
	if r.Notice != "" {
		head += "\n> No comment was posted: " + code(r.Notice) + "\n"
	}
	return head
}

func (r Run) verdict() string {
	switch {
	case slices.ContainsFunc(r.Results, failed), r.Failure != nil && r.Failure.Code != automation.ExitViolation:
		return "failed"
	case r.Violations() > 0:
		return "blocked by " + units.Count(r.Violations(), "violation")
	case r.Command == "destroy" && !slices.ContainsFunc(r.Results, func(s *automation.Result) bool { return s.Lifetime == nil }):
		return "destroyed and removed"
	case r.Command == "destroy":
		return "destroyed"
	case r.Command == "validate":
		return "valid"
	case r.Command == "release":
		return "landed"
	case r.Command == "wait":
		return "running"
	case r.Command == "verify":
		return "no certain failure"
	case r.Command == "drift" && len(r.Changes()) == 0:
		return "no drift"
	case r.Command == "drift":
		return "drift found"
	case len(r.Changes()) == 0:
		return "no changes"
	case r.Command == "up":
		return "applied"
	case r.Outages() > 0:
		return units.Count(len(r.Changes()), "change") + ", with " + units.Count(r.Outages(), "outage")
	}
	return units.Count(len(r.Changes()), "change")
}

func (r Run) stackLine(result *automation.Result) string {
	one := Run{Command: r.Command, Results: []*automation.Result{result}}
	verdict, changes := one.verdict(), result.Changes()
	switch totals := one.Totals(); {
	case len(changes) == 0:
		return verdict
	case verdict == units.Count(len(changes), "change"):
		return totals
	default:
		return verdict + " (" + totals + ")"
	}
}

// link leaves as text an address that a forge could read anything else into.
func link(url string) string {
	if plainURL.MatchString(url) {
		return "<" + url + ">"
	}
	return code(url)
}

func errorLines(where, message string) []string {
	var lines []string
	for line := range strings.Lines(where + message) {
		lines = append(lines, wrapped("!", strings.ReplaceAll(strings.TrimRight(line, "\n"), "\t", "  "))...)
	}
	return lines
}

func removalLine(where string, change automation.Resource) string {
	line := fmt.Sprintf("- **%s** %s (%s)", change.Op, code(where+change.Key), code(change.Kind))
	if len(change.Because) > 0 {
		line += ", because of " + code(strings.Join(change.Because, ", "))
	}
	return line
}

func (r Run) changeLines(where string, change automation.Resource) []string {
	headline := where + change.Key + ": " + Headline(change)
	if r.applies() && !change.Done {
		headline += " (not done)"
	}
	lines := []string{diffLine("@@", headline) + " @@"}
	for _, field := range change.Fields {
		if field.From != "" {
			lines = append(lines, diffLine("-", field.Field+" "+field.From))
		}
		if field.To != "" {
			lines = append(lines, diffLine("+", field.Field+" "+field.To))
		}
		if field.From == "" && field.To == "" {
			lines = append(lines, diffLine("!", field.String()))
		}
	}
	for _, effect := range change.Effects {
		lines = append(lines, diffLine("#", effect))
	}
	if change.LastChange != nil {
		lines = append(lines, diffLine("#", lastChange(change.LastChange)))
	}
	return lines
}

func keptLine(key string, kept automation.Kept) string {
	live := "unset"
	if kept.Live != "" {
		live = code(kept.Live)
	}
	line := fmt.Sprintf("- %s: %s stays %s for %s", code(key), code(kept.Field), live, code(kept.Owner))
	if kept.Declared != "" {
		line += " (declared " + code(kept.Declared) + ")"
	}
	return line
}
