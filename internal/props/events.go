package props

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/problem"
)

const unknownInEvents = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"

// FromEvent reads the properties in an engine event, where every secret is blanked.
func FromEvent(properties map[string]any) resource.PropertyValue {
	return resource.NewPropertyValueRepl(properties, nil, func(v any) (resource.PropertyValue, bool) {
		if object, ok := v.(map[string]any); ok && object[sig.Key] == sig.Secret {
			return resource.MakeSecret(resource.NewProperty(Secret)), true
		}
		return resource.MakeComputed(resource.NewProperty("")), v == unknownInEvents
	})
}

// Pruned drops the zero values and bookkeeping that providers add to what was asked for. Variables
// that look like credentials become secret.
func Pruned(v resource.PropertyValue) resource.PropertyValue {
	switch v = keyed(v); {
	case v.IsArray():
		return resource.NewProperty(Each[[]resource.PropertyValue](v.ArrayValue(), Pruned))
	case v.IsObject():
		object := resource.PropertyMap{}
		for key, item := range v.ObjectValue() {
			item = Pruned(item)
			switch {
			case isEmpty(item), item.V == false, item.V == "", strings.HasPrefix(string(key), "__"):
			case item.IsString() && key == resource.PropertyKey(strings.ToUpper(string(key))) && mask.LooksSecret(string(key), item.StringValue()):
				object[key] = resource.MakeSecret(item)
			default:
				object[key] = item
			}
		}
		return resource.NewProperty(object)
	}
	return v
}

// DiffStep describes the paths that a provider reported as changed, from live outputs to new inputs.
// The empty path stands for everything.
func DiffStep(live, proposed resource.PropertyValue, changed []string) []Change {
	var changes []Change
	for _, text := range changed {
		path, err := resource.ParsePropertyPath(text)
		if err != nil && text != "" {
			path = resource.PropertyPath{text}
		}
		// Positions in a set mean nothing from one side to the other.
		if at := slices.IndexFunc(path, func(step any) bool { _, isIndex := step.(int); return isIndex }); at >= 0 {
			path = path[:at]
		}
		before, after := Pruned(unfolded(At(live, path))), Pruned(unfolded(At(proposed, path)))
		found := diff(before, after, path)
		if len(found) == 0 {
			found = []Change{{Field: Label(path), Path: path.String()}}
		}
		for _, change := range found {
			if !slices.Contains(changes, change) {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// unfolded parses a JSON document that a provider holds as one string.
func unfolded(v resource.PropertyValue) resource.PropertyValue {
	var document any
	if !v.IsString() || strings.IndexAny(strings.TrimSpace(v.StringValue()), "[{") != 0 || json.Unmarshal([]byte(v.StringValue()), &document) != nil {
		return v
	}
	return resource.NewPropertyValue(document)
}

// ShowLive shows a live value, unless it holds variables that the program does not declare.
func ShowLive(live, proposed resource.PropertyValue, path resource.PropertyPath) string {
	value, declared := At(live, path), At(proposed, path)
	switch {
	case isEmpty(value):
		return ""
	case declared.ContainsSecrets():
		return Secret
	case isVariable(path) && declared.IsNull(), holdsVariables(unfolded(value), path):
		return Hidden
	}
	return Show(Pruned(value))
}

func holdsVariables(v resource.PropertyValue, path resource.PropertyPath) bool {
	if isVariable(append(slices.Clone(path), "")) {
		return true
	}
	return slices.ContainsFunc(items(v), func(item resource.PropertyValue) bool { return holdsVariables(item, nil) }) ||
		slices.ContainsFunc(keysOf(v), func(key resource.PropertyKey) bool {
			return holdsVariables(v.ObjectValue()[key], resource.PropertyPath{string(key)})
		})
}

// Find returns a path as a tree spells it, allowing for case and underscores.
func Find(tree resource.PropertyValue, path resource.PropertyPath) (resource.PropertyPath, bool) {
	var found resource.PropertyPath
	for _, step := range path {
		keys, want := keysOf(tree), fmt.Sprint(step)
		at := slices.Index(keys, resource.PropertyKey(want))
		if at < 0 {
			at = slices.IndexFunc(keys, func(key resource.PropertyKey) bool { return problem.Fold(string(key)) == problem.Fold(want) })
		}
		if at < 0 {
			return nil, false
		}
		found, tree = append(found, string(keys[at])), tree.ObjectValue()[keys[at]]
	}
	return found, true
}
