package automation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/automation/internal/engine"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/run"
	"github.com/truce-iac/truce/internal/units"
)

const (
	mostAttempts = 4
	// Targets go on the command line.
	mostTargets = 50
)

var allowEntry = regexp.MustCompile(`^(replace|delete|create):.+$`)

// UpOptions adjusts Up.
type UpOptions struct {
	// Confirm is shown the preview, if it has changes, before anything is written. Nil means yes.
	Confirm func(*Result) bool
	// Allow permits one outage for each entry, such as replace:web or delete:worker.
	Allow []string
	// Plan is what was reviewed. Up refuses if the steps now differ.
	Plan *Plan
}

// errStartOver means that live state moved under an update, and that nothing was undone.
var errStartOver = errors.New("live state kept changing during the update; run it again when the other deployment has finished")

// Up previews, applies the gate, updates and watches the rollouts. It creates a missing stack.
func (d *Driver) Up(ctx context.Context, stack string, options UpOptions) (*Result, error) {
	return d.with(ctx, stack, func(s *session) error {
		u, err := s.newUpdate(ctx, options)
		if err != nil {
			return err
		}
		return s.thenProvision(ctx, func() error { return s.repeat(ctx, func() error { return u.attempt(ctx) }) })
	})
}

// Check makes every check that Up would make before its first write, and stops there.
func (d *Driver) Check(ctx context.Context, stack string, options UpOptions) (*Result, error) {
	return d.with(ctx, stack, func(s *session) error {
		u, err := s.newUpdate(ctx, options)
		if err != nil {
			return err
		}
		return s.repeat(ctx, func() error {
			_, err := u.check(ctx)
			return err
		})
	})
}

func (s *session) newUpdate(ctx context.Context, options UpOptions) (*update, error) {
	for _, entry := range options.Allow {
		if !allowEntry.MatchString(entry) {
			return nil, problem.Errorf("--allow %s is not understood; write replace:KEY, delete:KEY or create:KEY", entry)
		}
	}
	return &update{session: s, UpOptions: options}, cmp.Or(s.prepare(ctx), s.checkAnsible())
}

// repeat runs attempt, again from the preview whenever the stack was locked or live state moved.
func (s *session) repeat(ctx context.Context, attempt func() error) error {
	for n := 1; ; n++ {
		if err := s.waitForLock(ctx, attempt); !errors.Is(err, errStartOver) || n == mostAttempts {
			return err
		}
	}
}

// update is an Up across its attempts.
type update struct {
	*session
	UpOptions
	// approved is what Confirm agreed to, and done what earlier attempts have made of it.
	approved, done []Resource
	tried, wrote   bool
}

func (u *update) check(ctx context.Context) (*review, error) {
	r, err := u.review(ctx, engine.Preview)
	if err != nil {
		return nil, err
	}
	if r.unsettled {
		return nil, u.refuseUnsettled(ctx)
	}
	allow := u.Allow
	for _, earlier := range u.approved {
		if earlier.Op == Replace && u.wrote {
			// The first half of that replacement may be why it is gone.
			allow = append(slices.Clone(allow), "create:"+earlier.URN)
		}
	}
	u.guardOutages(r, allow)
	if u.Plan != nil {
		u.holdToPlan(u.Plan, u.wrote)
	}
	if u.wrote && len(u.result.Violations) > 0 {
		return nil, failf(ExitFailure, "stopped partway: live state moved during the update, and the remaining steps break a rule")
	}
	return r, u.refuseViolations()
}

func (u *update) attempt(ctx context.Context) error {
	r, err := u.check(ctx)
	if err != nil {
		return err
	}
	if changes := u.result.Changes(); len(missingFrom(u.approved, changes, u.wrote)) > 0 {
		if !u.confirmed(u.Confirm) {
			return errDeclined
		}
		u.approved = changes
	}
	if r.missing {
		if err := u.stack.Create(ctx); err != nil && !strings.Contains(err.Error(), "already exists") {
			return err
		}
	}
	request, driver := u.narrow(r)
	t, err := u.operate(ctx, u.stack, request, driver)
	return u.conclude(t, err)
}

// confirmed shows a masked copy of the result so far.
func (s *session) confirmed(confirm func(*Result) bool) bool {
	return confirm == nil || confirm(s.masked())
}

func (s *session) masked() *Result {
	shown := &Result{}
	data, _ := json.Marshal(s.result)
	_ = json.Unmarshal(data, shown)
	s.secrets.Struct(shown)
	return shown
}

// narrow holds the update to what was reviewed. For plain edits of a stack file it names the changed
// resources, so that nothing else can be written, and refreshes them again only if they had drifted.
func (u *update) narrow(r *review) (engine.Request, run.Driver) {
	request, driver := engine.Request{Kind: engine.Up}, run.Driver{Fingerprints: u.fingerprints()}
	for _, g := range r.groups {
		switch {
		case g.main == nil:
		case g.main.Op == apitype.OpReplace:
			driver.Replace = append(driver.Replace, string(g.urn))
		case g.main.Op == apitype.OpSame && g.plan != nil && len(g.plan.Changes) > 0:
			driver.Unapplied = append(driver.Unapplied, string(g.urn))
		case g.main.Op == apitype.OpSame && g.plan == nil && !g.main.Renamed && len(u.policy.Owners(project.ShortName(u.name), g.urn)) > 0:
			// If its owner acts before the update, the program might put the old value back.
			request.Excludes = append(request.Excludes, string(g.urn))
		}
	}
	if targets, ok := plainEdits(r); ok && u.fromStackFile() {
		request.Targets, request.Excludes = targets, nil
		// A drifted secret is invisible in events; the component then asks for another attempt, which refreshes.
		request.Fresh = !u.tried && !slices.ContainsFunc(targets, func(target string) bool {
			// Ignored paths are filled from state, which an owner may outdate at any moment.
			urn := resource.URN(target)
			return r.Drifted[urn] || len(u.policy.Owners(project.ShortName(u.name), urn)) > 0
		})
	}
	return request, driver
}

func plainEdits(r *review) (targets []string, ok bool) {
	for _, step := range r.Steps {
		switch {
		case step.URN.QualifiedType() == resource.RootStackType:
			targets = append(targets, string(step.URN))
		case isEdit(step):
			targets = append(targets, string(step.URN), string(step.Parent))
		}
	}
	slices.Sort(targets)
	targets = slices.Compact(targets)
	return targets, onlyEdits(r.Transcript) && len(targets) <= mostTargets
}

// onlyEdits reports that nothing comes, goes, moves or is replaced, new revisions apart.
func onlyEdits(t *engine.Transcript) bool {
	return len(t.Vanished) == 0 && !slices.ContainsFunc(t.Steps, func(step *engine.Step) bool {
		return step.Renamed || step.Op != apitype.OpSame && !isEdit(step)
	})
}

func isEdit(step *engine.Step) bool {
	return step.Op == apitype.OpUpdate && step.Custom && !engine.IsProvider(step.URN) ||
		step.Op == apitype.OpReplace && step.URN.Type() == props.TaskDefinition
}

// conclude records what an update did, and decides between success, failure and another attempt.
func (u *update) conclude(t *engine.Transcript, err error) error {
	u.markDone(t)
	u.tried = true
	u.wrote = u.wrote || slices.ContainsFunc(t.Steps, func(step *engine.Step) bool { return step.Custom && step.Op != apitype.OpSame })
	for _, earlier := range u.done {
		if !slices.ContainsFunc(u.result.Changes(), func(r Resource) bool { return r.URN == earlier.URN }) {
			u.result.Resources = append(slices.DeleteFunc(u.result.Resources, func(r Resource) bool { return r.URN == earlier.URN }), earlier)
		}
	}
	u.done = slices.DeleteFunc(u.result.Changes(), func(r Resource) bool { return !r.Done })

	moved := false
	u.result.Rollouts = nil
	for _, noted := range t.Notes {
		if noted.Rollout != nil {
			u.result.Rollouts = append(u.result.Rollouts, *noted.Rollout)
		}
		if noted.Moved != "" {
			moved = true
			u.tell(noted.URN.Name(), "changed outside since it was read ("+noted.Moved+"); reading it again")
		}
	}
	slices.SortFunc(u.result.Rollouts, func(a, b Rollout) int { return strings.Compare(a.Service, b.Service) })
	failed := slices.DeleteFunc(slices.Clone(u.result.Rollouts), func(r Rollout) bool { return !r.Failed() })
	switch {
	case len(failed) > 0:
		u.warnOfOtherErrors(t)
		return failf(ExitRollout, "%s failed", units.Count(len(failed), "rollout"))
	case err != nil && (moved || slowToStop(err)):
		return errStartOver
	case err != nil:
		if AsError(err).Code == ExitInvalid && u.wrote {
			return failf(ExitFailure, "%v", err)
		}
		return err
	}
	u.result.Outputs = u.outputsJSON(t.Outputs)
	return u.audit(t)
}

// slowToStop recognises the Docker provider timing out on the containers of a service that it did delete.
func slowToStop(err error) bool { return strings.Contains(err.Error(), "wait for container with ID") }

func (u *update) warnOfOtherErrors(t *engine.Transcript) {
	for _, failed := range t.Errors {
		if !strings.Contains(failed.Text, run.FailedText) {
			u.warn(about(failed.URN) + tidy(failed.Text))
		}
	}
}

// audit holds the steps that were made against the rules once more. A program that does not use Truce's
// components cannot be stopped from overwriting what an owner did after the preview, but that is not hidden.
func (u *update) audit(t *engine.Transcript) error {
	findings, _ := u.policy.Check(project.ShortName(u.name), policySteps(t), time.Now())
	if u.result.Violations = findings.Violations; len(findings.Violations) > 0 {
		return failf(ExitFailure, "live state moved after the preview, and the update broke a rule; tell the owner")
	}
	return nil
}

func (s *session) markDone(t *engine.Transcript) {
	for _, g := range groupsOf(t) {
		unfinished := slices.ContainsFunc(g.steps(), func(step *engine.Step) bool { return !step.Done && step.Op != apitype.OpSame })
		if at := slices.IndexFunc(s.result.Resources, func(r Resource) bool { return r.URN == string(g.urn) && r.Op != Same }); at >= 0 {
			s.result.Resources[at].Done = g.main != nil && !unfinished
		}
	}
}
