package change

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/mark"
	"github.com/truce-iac/truce/internal/property"
)

// DiffStep describes the paths that a provider reported as changed, from live outputs to new inputs.
// The empty path stands for everything.
func DiffStep(live, proposed resource.PropertyValue, changed []string) []Field {
	var fields []Field
	live, proposed = mark.Without(live), mark.Without(proposed)
	for _, text := range changed {
		path, err := resource.ParsePropertyPath(text)
		if err != nil && text != "" {
			path = resource.PropertyPath{text}
		}
		// Positions in a set mean nothing from one side to the other.
		path = property.UpToList(path)
		before, after := property.Pruned(unfolded(property.At(live, path))), property.Pruned(unfolded(property.At(proposed, path)))
		found := diff(before, after, path)
		if len(found) == 0 {
			found = []Field{{Label: Label(path), Path: path.String()}}
		}
		// Several reported paths can lead to the same list.
		fields = append(fields, list.Filter(found, func(f Field) bool {
			return !slices.ContainsFunc(fields, func(known Field) bool { return reflect.DeepEqual(known, f) })
		})...)
	}
	return fields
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
	value, declared := property.At(live, path), property.At(proposed, path)
	switch {
	case property.IsEmpty(value):
		return ""
	case declared.ContainsSecrets():
		return display.Secret
	case isVariable(path) && declared.IsNull(), holdsVariables(unfolded(value), path):
		return display.Hidden
	}
	return display.Show(property.Pruned(value))
}

func holdsVariables(v resource.PropertyValue, path resource.PropertyPath) bool {
	if isVariable(append(slices.Clone(path), "")) {
		return true
	}
	return slices.ContainsFunc(property.Items(v), func(item resource.PropertyValue) bool { return holdsVariables(item, nil) }) ||
		slices.ContainsFunc(property.Keys(v), func(key resource.PropertyKey) bool {
			return holdsVariables(v.ObjectValue()[key], resource.PropertyPath{string(key)})
		})
}
