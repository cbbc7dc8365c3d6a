package props

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// What is shown in place of a value that cannot be.
const (
	Secret  = "[secret]"
	Hidden  = "[hidden]"
	Unknown = "(known after update)"
)

// Change is one field's old and new value, ready to show. From is empty for an addition, To for a removal.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
	// Path is the property path in the provider's spelling.
	Path string `json:"path,omitempty"`
}

func (c Change) String() string {
	switch {
	case c.From == "" && c.To == "":
		return c.Field + " changed"
	case c.From == "":
		return c.Field + " " + c.To + " added"
	case c.To == "" && c.From == Hidden:
		return c.Field + " removed"
	case c.To == "":
		return c.Field + " " + c.From + " removed"
	}
	return c.Field + " " + c.From + " -> " + c.To
}

// Diff lists the fields at or below path that differ between two resources' properties.
func Diff(before, after resource.PropertyValue, path resource.PropertyPath) []Change {
	return diff(At(before, path), At(after, path), path)
}

func diff(before, after resource.PropertyValue, path resource.PropertyPath) []Change {
	before, after = keyed(before), keyed(after)
	if Equal(before, after) {
		return nil
	}
	isObject := func(v resource.PropertyValue) bool { return v.IsObject() || isEmpty(v) }
	if isObject(before) && isObject(after) && (before.IsObject() || after.IsObject()) {
		var changes []Change
		for _, key := range keysOf(before, after) {
			step := resource.PropertyPath{string(key)}
			changes = append(changes, diff(At(before, step), At(after, step), slices.Concat(path, step))...)
		}
		return changes
	}
	if isSet(before) && isSet(after) && !slices.Contains(orderedLists, path.String()[strings.LastIndex(path.String(), ".")+1:]) {
		return diffSets(before, after, path)
	}
	return []Change{describe(before, after, path)}
}

func describe(before, after resource.PropertyValue, path resource.PropertyPath) Change {
	change := Change{Field: Label(path), Path: path.String(), From: showAt(before, path), To: showAt(after, path)}
	switch {
	case change.From == "":
	case before.ContainsSecrets() || after.ContainsSecrets():
		change.From = Secret
	case change.To == "" && isVariable(path):
		// The stack does not declare this variable, so nothing says that it is safe to print.
		change.From = Hidden
	}
	return change
}

// diffSets pairs up what left and what came, so that an edited item reads as one change.
func diffSets(before, after resource.PropertyValue, path resource.PropertyPath) []Change {
	left, came := without(items(before), items(after)), without(items(after), items(before))
	var changes []Change
	for i := range max(len(left), len(came)) {
		from, to := resource.NewNullProperty(), resource.NewNullProperty()
		if i < len(left) {
			from = left[i]
		}
		if i < len(came) {
			to = came[i]
		}
		changes = append(changes, describe(from, to, path))
	}
	return changes
}

func without(all, drop []resource.PropertyValue) []resource.PropertyValue {
	return slices.DeleteFunc(slices.Clone(all), func(v resource.PropertyValue) bool {
		return slices.ContainsFunc(drop, func(other resource.PropertyValue) bool { return Equal(v, other) })
	})
}

// Equal compares two values whether or not they are secret. Null equals an empty collection; an
// unknown equals nothing.
func Equal(a, b resource.PropertyValue) bool {
	if a.ContainsUnknowns() || b.ContainsUnknowns() {
		return false
	}
	return isEmpty(a) && isEmpty(b) || Reveal(a).DeepEquals(Reveal(b))
}

func isEmpty(v resource.PropertyValue) bool {
	return v.IsNull() || v.IsArray() && len(v.ArrayValue()) == 0 || v.IsObject() && len(v.ObjectValue()) == 0
}

// orderedLists are the lists of objects in which order does mean something.
var orderedLists = []string{"environmentFiles", "orderedPlacementStrategies"}

// isSet reports a list of objects, whose order is taken to mean nothing.
func isSet(v resource.PropertyValue) bool {
	return isEmpty(v) || v.IsArray() && v.ArrayValue()[0].IsObject()
}

func items(v resource.PropertyValue) []resource.PropertyValue {
	if v.IsArray() {
		return v.ArrayValue()
	}
	return nil
}

func keysOf(values ...resource.PropertyValue) []resource.PropertyKey {
	var keys []resource.PropertyKey
	for _, v := range values {
		if v.IsObject() {
			keys = slices.AppendSeq(keys, maps.Keys(v.ObjectValue()))
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(k resource.PropertyKey) bool { return k == "__defaults" })
}

// keyed turns a list of named things (labels, variables, containers) into an object by name.
func keyed(v resource.PropertyValue) resource.PropertyValue {
	if !v.IsArray() || isEmpty(v) {
		return v
	}
	byName := resource.PropertyMap{}
	for _, item := range v.ArrayValue() {
		name, value, ok := nameAndValue(item)
		if !ok {
			return v
		}
		byName[resource.PropertyKey(name)] = value
	}
	return resource.NewProperty(byName)
}

func nameAndValue(item resource.PropertyValue) (string, resource.PropertyValue, bool) {
	if !item.IsObject() {
		return "", item, false
	}
	object := item.ObjectValue()
	for _, pair := range [][2]resource.PropertyKey{{"label", "value"}, {"name", "value"}, {"name", "valueFrom"}} {
		if value, ok := object[pair[1]]; ok && object[pair[0]].IsString() {
			return object[pair[0]].StringValue(), value, true
		}
	}
	if object.HasValue("image") && object["name"].IsString() {
		return object["name"].StringValue(), item, true
	}
	return "", item, false
}

// Show writes a value on one line, with secrets and unknowns named rather than shown.
func Show(v resource.PropertyValue) string {
	var parts []string
	switch {
	case isEmpty(v):
		return ""
	case v.IsSecret():
		return Secret
	case v.IsComputed(), v.IsOutput():
		return Unknown
	case v.IsString():
		return quoteIfNeeded(v.StringValue())
	case v.IsNumber():
		return strconv.FormatFloat(v.NumberValue(), 'f', -1, 64)
	case v.IsBool():
		return strconv.FormatBool(v.BoolValue())
	case v.IsArray():
		for _, item := range v.ArrayValue() {
			parts = append(parts, Show(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case v.IsObject():
		for _, key := range keysOf(v) {
			if text := Show(v.ObjectValue()[key]); text != "" && text != `""` && text != "false" {
				parts = append(parts, string(key)+": "+text)
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return v.TypeString()
}

func quoteIfNeeded(text string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// Outline lists what a new resource sets beyond its defaults.
func Outline(wanted, defaults resource.PropertyValue) []Change {
	changes := slices.DeleteFunc(Diff(defaults, wanted, nil), func(c Change) bool { return c.To == "" || strings.Contains(c.Path, "io.truce.") })
	for i := range changes {
		changes[i].From = ""
	}
	return changes
}
