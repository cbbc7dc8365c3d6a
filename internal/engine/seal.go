package engine

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
)

// Seal encrypts the strings in state that isSecret picks. An import records whatever the provider read as plain text.
func (s *Stack) Seal(ctx context.Context, isSecret func(string) bool) error {
	exported, err := s.Command(ctx, nil, "stack", "export", "--show-secrets")
	if err != nil {
		return err
	}
	// Untyped, so that fields of a newer engine survive the round trip.
	var state any
	decoder := json.NewDecoder(bytes.NewReader([]byte(exported)))
	decoder.UseNumber()
	if err := decoder.Decode(&state); err != nil {
		return err
	}
	sealed, err := json.Marshal(seal(state, false, isSecret))
	if err == nil {
		_, err = s.Command(ctx, bytes.NewReader(sealed), "stack", "import")
	}
	return err
}

func seal(value any, inProperties bool, isSecret func(string) bool) any {
	switch v := value.(type) {
	case string:
		if inProperties && isSecret(v) {
			plaintext, _ := json.Marshal(v)
			return map[string]string{sig.Key: sig.Secret, "plaintext": string(plaintext)}
		}
	case []any:
		for i, item := range v {
			v[i] = seal(item, inProperties, isSecret)
		}
	case map[string]any:
		for key, item := range v {
			if v[sig.Key] == nil {
				v[key] = seal(item, inProperties || key == "inputs" || key == "outputs", isSecret)
			}
		}
	}
	return value
}
