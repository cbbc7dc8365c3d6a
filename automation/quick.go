package automation

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/automation/internal/engine"
	"github.com/truce-iac/truce/internal/run"
)

// quickAttempts allows one more try without the services that turned out to have drifted.
const quickAttempts = 2

// quickPreview spares the providers the resources that components read and compare in full by themselves.
// It returns no transcript unless the result is what a full preview would give.
func (s *session) quickPreview(ctx context.Context, state apitype.DeploymentV3) (*engine.Transcript, error) {
	skipped, warnings := s.likelyUnchanged(state), slices.Clone(s.result.Warnings)
	for attempt := 0; attempt < quickAttempts && len(skipped) > 0; attempt++ {
		request, driver := engine.Request{Kind: engine.Preview, Overlap: true}, run.Driver{Skipped: map[string]bool{}}
		for _, child := range skipped {
			request.Excludes, driver.Skipped[string(child.Parent)] = append(request.Excludes, string(child.URN)), true
		}
		t, err := s.operate(ctx, s.stack, request, driver)
		switch {
		case err != nil && (ctx.Err() != nil || errors.Is(err, engine.ErrStalled)):
			return nil, err
		case err != nil || !t.Complete() || !onlyEdits(t):
			skipped = nil
		default:
			if skipped = vouchedFor(t, skipped); len(skipped) == len(request.Excludes) {
				return t, nil
			}
		}
		s.result.Warnings = slices.Clone(warnings)
		s.tell("", "reading more of it through the providers")
	}
	return nil, nil
}

// likelyUnchanged lists the compared children of services whose entries are as they were at the last
// update. That is only a guess, which saves a second preview when it is right.
func (s *session) likelyUnchanged(state apitype.DeploymentV3) []apitype.ResourceV3 {
	declared := s.fingerprints()
	if len(declared) == 0 || len(state.PendingOperations) > 0 {
		return nil
	}
	var children []apitype.ResourceV3
	unedited := map[resource.URN]bool{}
	for _, r := range state.Resources {
		switch kind := components[string(r.Type)]; {
		case r.Delete, r.PendingReplacement, r.Taint, len(r.InitErrors) > 0:
			return nil
		case kind.compared != "":
			fingerprint, stays := declared[kind.section+"."+r.URN.Name()]
			if !stays {
				return nil
			}
			unedited[r.URN] = r.Outputs[run.FingerprintOutput] == fingerprint
		case unedited[r.Parent] && string(r.Type) == components[string(r.Parent.Type())].compared:
			children = append(children, r)
		}
	}
	if len(unedited) != len(declared) {
		return nil
	}
	return children
}

// fingerprints stands for each service's entry, by its place in the stack file.
func (s *session) fingerprints() map[string]string {
	if !s.fromStackFile() {
		return nil
	}
	fingerprints := map[string]string{}
	for place, text := range s.file.Entries() {
		fingerprints[place] = fmt.Sprintf("%.6x", sha256.Sum256([]byte(text+s.result.secretsDigest)))
	}
	return fingerprints
}

func vouchedFor(t *engine.Transcript, children []apitype.ResourceV3) []apitype.ResourceV3 {
	vouched := map[resource.URN]bool{}
	for _, noted := range t.Notes {
		if noted.Plan != nil {
			vouched[noted.URN] = noted.Plan.Vouched
		}
	}
	return slices.DeleteFunc(children, func(child apitype.ResourceV3) bool { return !vouched[child.Parent] })
}
