package taskfile

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	liveecs "github.com/truce-iac/truce/internal/platform/ecs"
)

type task struct {
	Family     string             `yaml:"family"`
	Containers []container        `yaml:"containers"`
	TaskRole   pulumi.StringInput `yaml:"taskRole"`
	TaskTags   map[string]string  `yaml:"taskTags"`
}

type container struct {
	Name        string            `yaml:"name"`
	CPU         int               `yaml:"cpu"`
	Memory      int               `yaml:"memory"`
	Environment map[string]string `yaml:"environment"`
	Secrets     map[string]string `yaml:"secrets"`
}

const containers = `[{"name": "app", "memory": 64, "environment": [{"name": "URL", "value": "a:\/\/b \ud83d\ude00"}], "secrets": [{"name": "S", "valueFrom": "arn"}]}]`

var forms = map[string]string{
	"register": `{"containerDefinitions": ` + containers + `}`,
	"describe": `{"taskDefinition": {"revision": 3, "status": "ACTIVE", "registeredAt": 1.7e9, "containerDefinitions": ` + containers + `}}`,
	"console":  "{\n\t\"taskRoleArn\": null, \"family\": \"\", \"inferenceAccelerators\": [], \"ipcMode\": null,\n\t\"containerDefinitions\": " + containers + "\n}",
	"list":     containers,
	"comments": "// Ours.\n{/* All\nof them. */ \"ContainerDefinitions\": " + containers + ",}",
	"yaml":     "containerDefinitions:\n- {Name: app, memory: '64', environment: {URL: 'a://b 😀'}, secrets: {S: arn}}",
}

func TestEveryFormGivesTheSameTask(t *testing.T) {
	want := task{Containers: []container{{"app", 0, 64, map[string]string{"URL": "a://b 😀"}, map[string]string{"S": "arn"}}}}
	for name, text := range forms {
		var got task
		_, problems := parse("t.json", []byte(text), &got)
		require.Empty(t, problems, name)
		assert.Equal(t, want, got, name)
	}
}

func TestTagsBesideTheWrapperAreKept(t *testing.T) {
	var got task
	_, problems := parse("t.json", []byte(`{"tags": [{"key": "team", "value": "shop"}], "taskDefinition": {"taskRoleArn": "role"}}`), &got)
	require.Empty(t, problems)
	assert.Equal(t, task{TaskRole: pulumi.String("role"), TaskTags: map[string]string{"team": "shop"}}, got)
}

func TestNothingIsDroppedSilently(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "t.json:1: is empty",
		"[\n{\"memroy\": 1}]":                 `t.json:2: containerDefinitions[0].memroy: unknown key; did you mean "memory"?`,
		"{\n\"inferenceAccelerators\": [{}]}": "t.json:2: inferenceAccelerators: unknown key",
		"{\"family\": \"a\",\n\"Family\": \"b\"}":                "t.json:2: Family: duplicate key, first given as family on line 1",
		"{\n\"a\": \"b\",\n\"c\": \"d\"\n\"e\": 1}":              "t.json:4: is not JSON",
		"{\n\t\"a\": \"b\",\n\t\"c\": 1,,\n\t\"e\": 1}":          "t.json:3: is not JSON",
		`[{"environment": [{"name": "A", "valueFrom": "arn"}]}]`: "t.json:1: containerDefinitions[0].environment[0]: valueFrom is read only under secrets",
	} {
		_, problems := parse("t.json", []byte(text), &task{})
		assert.ErrorContains(t, problems.Err(), want)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range forms {
		f.Add(text)
	}
	f.Add("/* \"\\ \u2028\x7f")
	f.Fuzz(func(t *testing.T, text string) {
		_, problems := parse("t.json", []byte(text), &task{})
		for _, p := range problems {
			require.Positive(t, p.Line, p.String())
		}

		// Any text that JSON can hold arrives unchanged.
		quoted, err := json.Marshal(text)
		require.NoError(t, err)
		var want string
		require.NoError(t, json.Unmarshal(quoted, &want))
		var got task
		_, problems = parse("t.json", []byte(`{"family":`+string(quoted)+`}`), &got)
		require.Empty(t, problems)
		require.Equal(t, want, got.Family)
	})
}

func TestDeepNestingIsRefused(t *testing.T) {
	_, problems := parse("t.json", []byte(strings.Repeat("[", 20_000)+strings.Repeat("]", 20_000)), &task{})
	assert.ErrorContains(t, problems.Err(), "t.json:1: is nested more than 64 levels deep")
}

func TestALiveRevisionIsReadLikeAFile(t *testing.T) {
	var got task
	unsupported := FromLive(&liveecs.Definition{
		Tags: []types.Tag{{Key: new("team"), Value: new("null")}},
		TaskDefinition: types.TaskDefinition{
			Family: new("007"), Revision: 3, RegisteredAt: new(time.Now()), IpcMode: types.IpcModeHost,
			ContainerDefinitions: []types.ContainerDefinition{{
				Name: new("app"), Memory: new(int32(64)), Environment: []types.KeyValuePair{{Name: new("A"), Value: new("1.10")}},
			}},
		},
	}, &got)
	assert.Equal(t, []string{"IpcMode"}, unsupported)
	assert.Equal(t, task{Family: "007", TaskTags: map[string]string{"team": "null"},
		Containers: []container{{Name: "app", Memory: 64, Environment: map[string]string{"A": "1.10"}}}}, got)
}
