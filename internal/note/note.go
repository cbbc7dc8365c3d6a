// Package note is what components tell the driver. Notes travel as engine events, so they work for any
// program that uses the components; under plain Pulumi they are written as text.
package note

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/rollout"
)

// Type tokens of the components. They are stored in users' state.
const (
	SwarmComponent = "truce:index:SwarmService"
	ECSComponent   = "truce:index:EcsService"
	FleetComponent = "truce:index:Fleet"
)

// Note holds one of its fields.
type Note struct {
	Plan     *Plan           `json:"plan,omitempty"`
	Ignored  *Ignored        `json:"ignored,omitempty"`
	Progress string          `json:"progress,omitempty"`
	Warning  string          `json:"warning,omitempty"`
	Rollout  *rollout.Report `json:"rollout,omitempty"`
	// Moved says what changed outside since it was read. The update can be tried again.
	Moved    string       `json:"moved,omitempty"`
	Problems problem.List `json:"problems,omitempty"`
}

// Plan is how a service differs from what runs.
type Plan struct {
	// Exists is false for a service that is not running.
	Exists  bool           `json:"exists,omitempty"`
	Changes []props.Change `json:"changes,omitempty"`
	Kept    []Kept         `json:"kept,omitempty"`
	// Vouched means that the provider would find nothing to do for the Swarm service or the task definition.
	Vouched bool `json:"vouched,omitempty"`
	// Owned lists the provider's property paths whose live values the component carries over.
	Owned []Owned `json:"owned,omitempty"`
	// Because lists the changed fields that force a replacement.
	Because []string `json:"because,omitempty"`
	// Irreplaceable says why the service could not be created again once deleted.
	Irreplaceable string `json:"irreplaceable,omitempty"`
	// Restart says why or whether tasks restart.
	Restart string `json:"restart,omitempty"`
	// Action is what up will do besides the engine's steps.
	Action string `json:"action,omitempty"`
}

// Owned is a property that someone else sets.
type Owned struct {
	Path  string `json:"path"`
	Owner string `json:"owner"`
}

// Kept is a live value that stays in place of the declared one.
type Kept struct {
	Field    string `json:"field"`
	Live     string `json:"live"`
	Declared string `json:"declared,omitempty"`
	Owner    string `json:"owner"`
}

func (k Kept) String() string {
	live := k.Live
	if live == "" {
		live = "(unset)"
	}
	if k.Declared == "" {
		return fmt.Sprintf("%s %s kept (%s)", k.Field, live, k.Owner)
	}
	return fmt.Sprintf("%s %s kept (%s; declared %s)", k.Field, live, k.Owner, k.Declared)
}

// Ignored gives the program's own values for the paths that a policy made the engine ignore.
type Ignored struct {
	Type     string            `json:"type"`
	Name     string            `json:"name"`
	Declared map[string]string `json:"declared"`
}

const marker = "truce-note "

// Encode uses base64 because the engine rewrites colour tags and secrets in messages, which would
// break JSON. Mask the note first.
func (n Note) Encode() string {
	data, _ := json.Marshal(n)
	return marker + base64.StdEncoding.EncodeToString(data)
}

// Decode reads a diagnostic. ok is false for one that is not a note.
func Decode(message string) (n Note, ok bool, err error) {
	payload, ok := strings.CutPrefix(strings.TrimSpace(message), marker)
	if !ok {
		return n, false, nil
	}
	data, err := base64.StdEncoding.DecodeString(payload)
	if err == nil {
		err = json.Unmarshal(data, &n)
	}
	return n, true, err
}
