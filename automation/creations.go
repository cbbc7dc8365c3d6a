package automation

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/automation/internal/engine"
	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/props"
)

// headlinePaths are what is worth saying of a component's new child; the component describes the rest.
var headlinePaths = []string{
	"name", "cluster", "launchType", "desiredCount", "loadBalancers", "networkConfiguration", "enableExecuteCommand", "minSize", "maxSize", "desiredCapacity",
}

func outline(step *engine.Step, headlinesOnly bool) []FieldChange {
	filled := filledIn(step)
	return slices.DeleteFunc(props.DiffStep(resource.NewNullProperty(), step.Proposed, []string{""}), func(c FieldChange) bool {
		isHeadline := slices.ContainsFunc(headlinePaths, func(path string) bool { return props.Below(c.Path, path) })
		return slices.Contains(filled, c.Path) || c.To == "" || c.Path == "data" || headlinesOnly && !isHeadline
	})
}

// newPermissions lists what a task role that is about to be made will allow.
func (g *group) newPermissions() []FieldChange {
	var statements []FieldChange
	for _, step := range g.others {
		if step.Op != apitype.OpCreate || step.URN.Type() != rolePolicyType || step.URN.Name() != g.urn.Name()+"-task" {
			continue
		}
		for _, change := range props.DiffStep(resource.NewNullProperty(), step.Proposed, []string{"policy"}) {
			if change.Field = "permissions"; change.Path != "policy.Version" {
				statements = append(statements, change)
			}
		}
	}
	return statements
}

// filledIn lists the inputs that a bridged provider supplied by itself.
func filledIn(step *engine.Step) []string {
	keys, _ := props.At(step.Proposed, resource.PropertyPath{"__defaults"}).V.([]resource.PropertyValue)
	return props.Each[[]string](keys, func(key resource.PropertyValue) string { return fmt.Sprint(key.V) })
}

var randomSuffix = regexp.MustCompile(`[0-9a-f]{7}`)

// generatedNames replaces the names that providers make up. Those differ from one preview to the next,
// and would void a plan through every resource that refers to one.
func generatedNames(t *engine.Transcript) *strings.Replacer {
	var pairs []string
	for _, step := range t.Steps {
		if step.Op != apitype.OpCreate && step.Op != apitype.OpReplace {
			continue
		}
		for _, key := range filledIn(step) {
			path := resource.PropertyPath{key}
			if name, _ := props.At(step.Proposed, path).V.(string); randomSuffix.MatchString(name) && props.At(step.Recorded, path).V != name {
				pairs = append(pairs, name, "(new name of "+step.URN.Name()+")")
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

// creationDigest stands for every input of what a group creates, which a preview only outlines. It is
// empty if nothing is created.
func (s *session) creationDigest(g *group, names *strings.Replacer) string {
	var inputs []string
	for _, step := range g.steps() {
		// The component lists each change to a running task, and the rest of it may be an owner's.
		listed := step.URN.Type() == props.TaskDefinition && props.Or(g.plan, note.Plan{}).Exists
		if step.Op == apitype.OpCreate && !listed {
			inputs = append(inputs, string(step.URN)+s.secrets.Text(names.Replace(props.Show(step.Proposed))))
		}
	}
	if len(inputs) == 0 {
		return ""
	}
	slices.Sort(inputs)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(inputs, "\n"))))
}
