package update

import (
	"context"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/platform/kinds"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/protocol"
	"github.com/truce-iac/truce/policy"
)

// scripted is an engine with one component, whose plan and main step are given anew for each run.
type scripted struct {
	Engine
	kind    *platform.Kind
	next    func(engine.Kind) (protocol.Plan, apitype.OpType)
	written []apitype.OpType
	// cutShort loses the last of the engine's events.
	cutShort bool
}

func (s *scripted) State(context.Context) (engine.State, error) { return engine.State{}, nil }
func (s *scripted) Tell(string, string)                         {}
func (s *scripted) Warn(string)                                 {}

func (s *scripted) Run(_ context.Context, request engine.Request) (*engine.Transcript, error) {
	prefix := "urn:pulumi:dev::shop::" + s.kind.Component
	component, child := resource.URN(prefix+"::web"), resource.URN(prefix+"$"+s.kind.Child+"::web")
	plan, op := s.next(request.Kind)
	if err := request.Link.Send(protocol.Note{URN: component, Plan: &plan}); err != nil {
		return &engine.Transcript{Errors: []engine.Message{{Text: err.Error()}}}, engine.ErrFailed
	}
	if request.Kind == engine.Up {
		s.written = append(s.written, op)
	}
	return &engine.Transcript{Complete: !s.cutShort, Steps: []*engine.Step{{URN: child, Parent: component, Custom: true, Op: op}}}, nil
}

func (s *scripted) reviewer() *Reviewer {
	return &Reviewer{
		Runner: Runner{Engine: s, Journal: s, Secrets: &mask.Secrets{}}, Stack: "dev", Policy: &policy.Policy{},
		Config: func() (project.Config, error) { return project.Config{}, nil },
	}
}

func editOf(label string) protocol.Plan {
	return protocol.Plan{Exists: true, Fields: []change.Field{{Label: label, From: property.Words("old"), To: property.Words("new")}}}
}

func TestADifferenceThatTheProviderMissesIsStillShown(t *testing.T) {
	s := &scripted{kind: kinds.Named("swarm"), next: func(engine.Kind) (protocol.Plan, apitype.OpType) { return editOf("user"), apitype.OpSame }}
	for _, review := range []func(context.Context) (*Review, error){s.reviewer().Preview, s.reviewer().Drift} {
		found, err := review(t.Context())
		require.NoError(t, err)
		require.Len(t, found.Set.Changes(), 1)
		assert.Equal(t, "user", found.Set[0].Fields[0].Label)
		assert.Contains(t, found.Set[0].Effects()[0], "the provider sees no such difference")
	}
}

func TestAnEditThatTurnsIntoAReplacementIsStoppedOnEveryPlatform(t *testing.T) {
	for _, kind := range kinds.All {
		moved := false
		s := &scripted{kind: kind, next: func(run engine.Kind) (protocol.Plan, apitype.OpType) {
			moved = moved || run == engine.Up
			if moved {
				return editOf("name"), apitype.OpReplace
			}
			return editOf("env LOG"), apitype.OpUpdate
		}}
		u := &Update{Reviewer: s.reviewer(), Unattended: true, Allow: []string{"replace:web"}, Confirm: func(*Outcome) bool { return true }}
		require.ErrorContains(t, u.Up(t.Context()), "nothing was changed", kind.Name)
		assert.Equal(t, "reviewed", u.Violations[0].Rule)
		assert.Empty(t, s.written)
	}
}

func TestDriftIsNotJudgedFromPartOfTheEvents(t *testing.T) {
	s := &scripted{kind: kinds.Named("swarm"), cutShort: true, next: func(engine.Kind) (protocol.Plan, apitype.OpType) { return protocol.Plan{Exists: true}, apitype.OpSame }}
	found, err := s.reviewer().Drift(t.Context())
	require.NoError(t, err)
	require.Len(t, found.Violations, 1)
	assert.Equal(t, "complete-preview", found.Violations[0].Rule)
}

// sameAccess is a place whose credentials never change.
type sameAccess struct{ Site }

func (sameAccess) RenewAccess(context.Context, engine.State) (bool, error) { return false, nil }

func TestAnImportStopsAtADifferenceThatWasNotReviewed(t *testing.T) {
	s := &scripted{kind: kinds.Named("swarm"), next: func(run engine.Kind) (protocol.Plan, apitype.OpType) {
		if run == engine.Up {
			return editOf("image"), apitype.OpUpdate
		}
		return protocol.Plan{Exists: true}, apitype.OpImport
	}}
	review, err := s.reviewer().Preview(t.Context())
	require.NoError(t, err)
	importer := s.reviewer()
	importer.Site = sameAccess{}
	_, err = importer.Import(t.Context(), review)
	require.ErrorContains(t, err, "is not as it was reviewed (image)")
	assert.Empty(t, s.written)
}
