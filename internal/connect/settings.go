// Package connect builds live clients from the settings that the Pulumi providers use, so that both
// reach the same account, region and daemon.
package connect

import (
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// CallTimeout bounds one request to Docker or AWS.
const CallTimeout = 30 * time.Second

// Settings returns one provider setting by its name without the package prefix, or "".
// Lists and objects are JSON.
type Settings func(key string) string

// OrEnv returns a setting, or else the first of the variables that is set.
func (s Settings) OrEnv(key string, variables ...string) string {
	if value := s(key); value != "" {
		return value
	}
	for _, name := range variables {
		if value := os.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}

// Object decodes a structured setting into out, and leaves out alone if the setting is absent.
func (s Settings) Object(key string, out any) error {
	text := s(key)
	if text == "" {
		return nil
	}
	if json.Unmarshal([]byte(text), out) != nil {
		// The parser's message could quote a secret.
		return fmt.Errorf("provider setting %s does not have the shape that the provider documents", key)
	}
	return nil
}
