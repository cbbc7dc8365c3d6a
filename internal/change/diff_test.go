package change

import (
	"encoding/json"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/property"
)

const blanked = `{"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "ciphertext": "[secret]"}`

func event(t *testing.T, text string) resource.PropertyValue {
	var properties map[string]any
	require.NoError(t, json.Unmarshal([]byte(text), &properties))
	return property.FromEvent(properties)
}

func TestStepsReadAsChangesToAService(t *testing.T) {
	for _, c := range []struct {
		live, proposed, path string
		want                 []string
	}{
		{
			`{"containerDefinitions": "[{\"name\":\"a\",\"image\":\"i\",\"mountPoints\":[],\"environment\":[{\"name\":\"LOG\",\"value\":\"info\"},{\"name\":\"ADDED\",\"value\":\"theirs\"}]},{\"name\":\"b\",\"image\":\"j\"}]"}`,
			`{"containerDefinitions": "[{\"name\":\"b\",\"image\":\"j\"},{\"name\":\"a\",\"image\":\"i\",\"environment\":[{\"name\":\"LOG\",\"value\":\"debug\"}]}]"}`,
			"containerDefinitions", []string{"a env ADDED removed", "a env LOG info -> debug"},
		},
		{`{"labels": [{"label": "a", "value": "1"}, {"label": "b", "value": "2"}]}`, `{"labels": [{"label": "b", "value": "3"}, {"label": "a", "value": "1"}]}`, "labels[0].value", []string{"labels b 2 -> 3"}},
		{`{"taskSpec": {"containerSpec": {"env": {"A": "was plain"}}}}`, `{"taskSpec": {"containerSpec": {"env": {"A": ` + blanked + `}}}}`, "taskSpec.containerSpec.env.A", []string{"env A [secret] -> [secret]"}},
		{`{"password": ` + blanked + `}`, `{"password": ` + blanked + `}`, "password", []string{"password changed"}},
		{`{"desiredCount": 0}`, `{"desiredCount": 2}`, "desiredCount", []string{"replicas 0 -> 2"}},
		{`{"user": "a"}`, `{"user": "a\n::error::b"}`, "user", []string{`user a -> "a\n::error::b"`}},
	} {
		assert.Equal(t, c.want, list.Map[[]string](DiffStep(event(t, c.live), event(t, c.proposed), []string{c.path}), Field.String))
	}
}

func TestAContainerThatGoesDoesNotShowItsVariables(t *testing.T) {
	live := event(t, `{"containerDefinitions": [{"name": "a", "image": "i"}, {"name": "b", "image": "j", "environment": {"X": "theirs"}}]}`)
	for _, change := range Diff(live, event(t, `{"containerDefinitions": [{"name": "a", "image": "i"}]}`), nil) {
		assert.NotContains(t, change.String(), "theirs")
	}
	assert.Equal(t, display.Hidden, ShowLive(live, resource.NewNullProperty(), resource.PropertyPath{"containerDefinitions"}))
}
