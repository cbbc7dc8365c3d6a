package change

import (
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/property"
)

// Diff lists the fields at or below path that differ between two resources' properties.
func Diff(before, after resource.PropertyValue, path resource.PropertyPath) []Field {
	return diff(property.At(before, path), property.At(after, path), path)
}

func diff(before, after resource.PropertyValue, path resource.PropertyPath) []Field {
	before, after = property.Keyed(before), property.Keyed(after)
	if property.Equal(before, after) {
		return nil
	}
	isObject := func(v resource.PropertyValue) bool { return v.IsObject() || property.IsEmpty(v) }
	if isObject(before) && isObject(after) && (before.IsObject() || after.IsObject()) {
		var fields []Field
		for _, key := range property.Keys(before, after) {
			step := resource.PropertyPath{string(key)}
			fields = append(fields, diff(property.At(before, step), property.At(after, step), slices.Concat(path, step))...)
		}
		return fields
	}
	if isSet(before) && isSet(after) && !slices.Contains(orderedLists, path.String()[strings.LastIndex(path.String(), ".")+1:]) {
		return diffSets(before, after, path)
	}
	return []Field{newField(before, after, path)}
}

// diffSets pairs up what left and what came, so that an edited item reads as one change.
func diffSets(before, after resource.PropertyValue, path resource.PropertyPath) []Field {
	left, came := without(property.Items(before), property.Items(after)), without(property.Items(after), property.Items(before))
	var fields []Field
	for i := range max(len(left), len(came)) {
		from, to := resource.NewNullProperty(), resource.NewNullProperty()
		if i < len(left) {
			from = left[i]
		}
		if i < len(came) {
			to = came[i]
		}
		fields = append(fields, newField(from, to, path))
	}
	return fields
}

func without(all, drop []resource.PropertyValue) []resource.PropertyValue {
	return slices.DeleteFunc(slices.Clone(all), func(v resource.PropertyValue) bool {
		return slices.ContainsFunc(drop, func(other resource.PropertyValue) bool { return property.Equal(v, other) })
	})
}

// orderedLists are the lists of objects in which order does mean something.
var orderedLists = []string{"environmentFiles", "orderedPlacementStrategies"}

// isSet reports a list of objects, whose order is taken to mean nothing.
func isSet(v resource.PropertyValue) bool {
	return property.IsEmpty(v) || v.IsArray() && v.ArrayValue()[0].IsObject()
}

func newField(before, after resource.PropertyValue, path resource.PropertyPath) Field {
	return Field{Label: Label(path), Path: path.String(), From: property.Of(before), To: property.Of(after)}
}

// Outline lists what a new resource sets beyond its defaults.
func Outline(wanted, defaults resource.PropertyValue) []Field {
	fields := list.Filter(Diff(defaults, wanted, nil), func(f Field) bool {
		return !property.IsEmpty(f.To.PropertyValue) && !strings.Contains(f.Path, "io.truce.")
	})
	for i := range fields {
		fields[i].From = property.Value{}
	}
	return fields
}
