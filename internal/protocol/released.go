package protocol

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/property"
)

// DecodeEvent reads a note that a program built on the first release sends as a diagnostic. Its plan holds only
// masked text, which then stands in for the values. ok is false for any other diagnostic.
func DecodeEvent(message string) (note Note, ok bool, err error) {
	payload, ok := strings.CutPrefix(strings.TrimSpace(message), "truce-note ")
	if !ok {
		return note, false, nil
	}
	var released struct {
		Plan struct {
			Changes         []display.Change
			Kept            []display.Kept
			Restart, Action string
		}
	}
	data, err := base64.StdEncoding.DecodeString(payload)
	if err = errors.Join(err, json.Unmarshal(data, &note), json.Unmarshal(data, &released)); err != nil || note.Plan == nil {
		return note, true, err
	}
	for _, c := range released.Plan.Changes {
		note.Plan.Fields = append(note.Plan.Fields, change.Field{Label: c.Field, Path: c.Path, From: property.Words(c.From), To: property.Words(c.To)})
	}
	for _, k := range released.Plan.Kept {
		note.Plan.Kept = append(note.Plan.Kept, change.Kept{Owner: k.Owner, Field: change.Field{Label: k.Field, From: property.Words(k.Live), To: property.Words(k.Declared)}})
	}
	if released.Plan.Restart != "" {
		note.Plan.Act(change.Restart, released.Plan.Restart)
	}
	if released.Plan.Action != "" {
		note.Plan.Act(change.Redeploy, released.Plan.Action)
	}
	return note, true, nil
}
