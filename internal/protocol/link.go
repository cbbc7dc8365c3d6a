package protocol

import (
	"context"
	"encoding/json"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/history"
	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/property"
)

// Names under which components store things in users' state.
const (
	// RememberedInput holds a Remembered as secret JSON, while there is one.
	RememberedInput = "remembered"
	// DeleteLogsInput is set on an ECS service whose log group goes with it.
	DeleteLogsInput = "deleteLogs"
	// SecretFieldsInput lists the paths of the secrets in an ECS service's task, one to a line.
	SecretFieldsInput = "secretFields"
	// DeclaredInput lists the settings that a stack has ever declared, of those that it may leave to others.
	DeclaredInput     = "declared"
	FingerprintOutput = "fingerprint"
	OwnersOutput      = "owners"
	// TermsOutput holds a platform.Terms as JSON, for the commands that run no program.
	TermsOutput = "releaseTerms"
	// JobOutput holds a platform.Job as JSON, and JobSourceOutput the task of one that stands alone.
	JobOutput       = "job"
	JobSourceOutput = "source"
	// PatternOutput is an output of a stack that was deployed from a pattern's file.
	PatternOutput = "pattern"
)

// One of these is in a component's error when the details have come as a note.
const (
	FailedText   = "did not reach a running state"
	HeldBackText = "is held back"
)

// Link is a program's line to the driver.
type Link struct {
	Instructions
	// Send delivers a note. For a Plan or a Write, an error means that it is not what was reviewed.
	Send func(Note) error
	// Interrupt ends when watching should stop.
	Interrupt context.Context
	Secrets   *mask.Secrets
}

// Instructions is what the driver tells the program.
type Instructions struct {
	// OwnProvider means that the project lists Truce's provider for Swarm.
	OwnProvider bool                    `json:"ownProvider,omitempty"`
	Records     map[resource.URN]Record `json:"records,omitempty"`
	// Reviewed holds, in an update, the reviewed operation on each component that changes.
	Reviewed map[resource.URN]apitype.OpType `json:"reviewed,omitempty"`
	// Unapplied lists the components whose differences the engine had no step for, as when a transform hides them.
	Unapplied []resource.URN `json:"unapplied,omitempty"`
	// Rehearsal means that no engine runs the program, and that each resource answers as state has it.
	Rehearsal bool `json:"rehearsal,omitempty"`
	// Omitted holds the places of the services that a stack file need not declare.
	Omitted map[string]bool `json:"omitted,omitempty"`
	// Bystanders holds, by place, the stack's outputs for the services that an update has only to watch. A rehearsal
	// beside it does that.
	Bystanders map[string]property.Value `json:"bystanders,omitempty"`
	// Homes says where a component must find itself, if only the program can reach its provider's place.
	Homes map[resource.URN]platform.Home `json:"homes,omitempty"`
	// Renamed gives, by the URN of a stack file's resource whose key has changed, the URN that it has in state.
	Renamed map[resource.URN]resource.URN `json:"renamed,omitempty"`
	// ReleasedPlan means that the first release made the plan, and so that its defaults are the reviewed ones.
	ReleasedPlan bool `json:"releasedPlan,omitempty"`
	// Fingerprints stand for the components' declarations, by place in the stack file. An update records them.
	Fingerprints map[string]string `json:"fingerprints,omitempty"`
	// Verify says which services a preview checks against the live platform. If it is empty, none are.
	Verify Scope `json:"verify,omitempty"`
	// OutOfReach lists the sections of a stack file that truce verify leaves out, because their platform does not answer.
	OutOfReach []string `json:"outOfReach,omitempty"`
	// Only, if it is not nil, holds the components that the update is for. The engine leaves the others as they are.
	Only map[resource.URN]bool `json:"only,omitzero"`
	// Outputs holds, by their places in a stack file, the stack's outputs for the entries whose creation or deletion
	// is left out. They are empty for one that does not exist.
	Outputs map[string]property.Value `json:"outputs,omitempty"`
	// Author, if set, has the components record their rollouts in the history.
	Author *history.Author `json:"author,omitempty"`
	// JobsDone holds the versions of the jobs that have succeeded in an earlier attempt of this update.
	JobsDone map[resource.URN]string `json:"jobsDone,omitempty"`
	// Lookups holds what the driver has looked up for the stack file, by source, so that every run sees the same.
	Lookups map[string]property.Value `json:"lookups,omitempty"`
	// CountsTasks asks for a note with the tasks of each reading of a rollout.
	CountsTasks bool `json:"countsTasks,omitempty"`
}

// Scope selects the services to check.
type Scope string

// The scopes.
const (
	VerifyChanged Scope = "changed"
	VerifyAll     Scope = "all"
)

// Record is what state says of a component. A program cannot read state itself.
type Record struct {
	// At and ID are the main child's, so they change only once the service has really moved.
	At platform.Address `json:"at"`
	ID string           `json:"id,omitempty"`
	// Declared is the component's DeclaredInput.
	Declared string `json:"declared,omitempty"`
	Remembered
}

// Remembered is what must outlast an update that fails or is killed. The driver stores it before the update.
type Remembered struct {
	// Values is set while the service is being replaced.
	Values *platform.Values `json:"values,omitempty"`
	// SecretPaths lists the fields that held secrets and are being given plain values.
	SecretPaths []string `json:"secretPaths,omitempty"`
}

// Encode gives the text of RememberedInput, or "" if there is nothing to remember.
func (r Remembered) Encode() string {
	if r.Values == nil && len(r.SecretPaths) == 0 {
		return ""
	}
	text, _ := json.Marshal(r)
	return string(text)
}
