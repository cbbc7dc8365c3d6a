package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/history"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/protocol"
	"github.com/truce-iac/truce/internal/provider"
	"github.com/truce-iac/truce/internal/readback"
	"github.com/truce-iac/truce/internal/verify"
	"github.com/truce-iac/truce/policy"
)

// Reviewer previews a stack and holds the changes against policy.
type Reviewer struct {
	Runner
	Stack  string
	Policy *policy.Policy
	// OwnProvider means that the project lists Truce's provider for Swarm.
	OwnProvider bool
	// ReleasedPlan means that the update is held to a plan of the first release.
	ReleasedPlan bool
	// Site is nil where there is only one place, as in a simulation.
	Site Site
	// MayWrite lets a review store today's credentials and addresses in state.
	MayWrite bool
	// Config reads the stack's config as it is now.
	Config func() (project.Config, error)
	// OpenConfig gives the config with its secrets decrypted. Without it, no preview is a quick one.
	OpenConfig func(context.Context) (project.Config, error)
	// Fingerprints stands for each service's entry, by its place in the stack file. It is nil for any other program.
	Fingerprints map[string]string
	// Verify has a preview check the services that change. With Enforce, a check that fails stops an update.
	Verify, Enforce bool
	// Only, if it is not empty, names the entries to review and update. The others stay as they are.
	Only []string
	// Author, if set, is recorded with each rollout.
	Author *history.Author
}

// Review is a preview that has been through the gate.
type Review struct {
	Set        change.Set
	Violations []policy.Violation
	// LeftOut holds the changes that Only passes over.
	LeftOut change.Set
	// Pending lists the operations of an update that is running, or was killed.
	Pending []string
	// Missing means that the backend has no such stack yet.
	Missing bool
	State   engine.State
	// Providers holds a digest of each provider's settings.
	Providers map[string]string
	// Checks is nil unless they were asked for. They are no part of the change set, and so of no plan or hold.
	Checks *verify.Report

	*Operation
	groups []*group
	// openConfig is config with its secrets decrypted, once a rehearsal has needed that.
	config, openConfig project.Config
	// reader is nil unless a stack file has resources on AWS.
	reader *readback.Reader
	// toldGone lists the deleted services that the progress has named.
	toldGone []resource.URN
	policy   *policy.Policy
	stack    string
	names    *strings.Replacer
	// homes and renamed are for the program, and overlap for the engine, in the update as in the preview.
	homes        map[resource.URN]platform.Home
	renamed      map[resource.URN]resource.URN
	overlap      bool
	scope        protocol.Scope
	releasedPlan bool
	// only is nil for a review of everything.
	only map[resource.URN]bool
	// keptLogs are the log groups that leave the stack, and stay in AWS.
	keptLogs []apitype.ResourceV3
}

// Preview reviews an update. It takes a short cut where that gives the same result.
func (r *Reviewer) Preview(ctx context.Context) (*Review, error) {
	return r.review(ctx, engine.Preview, true)
}

// Drift is a preview in which the providers read everything, and owners' changes count as kept whether or not
// the program would keep them.
func (r *Reviewer) Drift(ctx context.Context) (*Review, error) {
	review, err := r.review(ctx, engine.Preview, false)
	for _, v := range review.Violations {
		c := review.Set.Find(resource.URN(v.URN))
		if c == nil || v.Path == "" {
			continue
		}
		path, _ := resource.ParsePropertyPath(v.Path)
		c.Kept = append(c.Kept, change.Kept{Owner: v.Owner, Field: change.Field{Label: change.Label(path), From: property.Words(v.Live), To: property.Words(v.Proposed)}})
		c.Fields = list.Filter(c.Fields, func(f change.Field) bool { return !property.Below(f.Path, v.Path) })
		if len(c.Fields) == 0 && c.Op == apitype.OpUpdate {
			c.Op = apitype.OpSame
		}
	}
	review.Violations = list.Filter(review.Violations, func(v policy.Violation) bool { return v.Rule == completePreview })
	return review, err
}

// review returns what it has found so far even with an error.
func (r *Reviewer) review(ctx context.Context, kind engine.Kind, quick bool) (*Review, error) {
	review, err := r.readState(ctx, kind)
	if err != nil {
		return review, err
	}
	if err := r.checkSite(ctx, kind, review); err != nil {
		return review, err
	}
	if r.Verify {
		review.scope = protocol.VerifyChanged
	}
	op, err := r.preview(ctx, kind, review, quick)
	if err == nil && len(r.Only) > 0 {
		op, err = r.restrict(review, op)
	}
	if r.Verify {
		review.Checks = r.findings(op)
	}
	if err != nil {
		return review, err
	}
	review.describe(op)
	return review, r.gate(review)
}

// readState begins a review with the stack's config and state. It returns one even with an error.
func (r *Reviewer) readState(ctx context.Context, kind engine.Kind) (review *Review, err error) {
	r.Journal.Tell("", "reading live state")
	review = &Review{policy: r.Policy, stack: project.ShortName(r.Stack), releasedPlan: r.ReleasedPlan}
	review.config, err = r.Config()
	if err != nil {
		return review, err
	}
	// An engine that refreshes does not mention pending operations.
	state, stateErr := r.Engine.State(ctx)
	review.State, review.Pending = state, Pending(state)
	review.Missing = errors.Is(stateErr, engine.ErrNoStack)
	if !r.OwnProvider && slices.ContainsFunc(state.Resources, func(r apitype.ResourceV3) bool { return r.Type == provider.Type }) {
		return review, problem.Errorf("this stack has been moved to Truce's own provider, but the project does not list it; take the commit that holds the upgrade, or run: truce upgrade")
	}
	if review.Missing && kind != engine.Preview {
		return review, stateErr
	}
	if stateErr != nil && !review.Missing {
		return review, stateErr
	}
	LearnRecordedSecrets(r.Secrets, state.Resources)
	return review, nil
}

// Pending describes the operations that a run began and did not record the end of.
func Pending(state engine.State) []string {
	return list.Map[[]string](state.PendingOperations, func(op apitype.OperationV2) string {
		return fmt.Sprintf("%s %s %s", op.Type, engine.Noun(op.Resource.URN), op.Resource.URN.Name())
	})
}

// isStackFile tells the program of a stack file from one of the user's own.
func (r *Reviewer) isStackFile() bool { return r.Fingerprints != nil }
