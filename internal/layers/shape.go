package layers

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/fields"
)

// anything is the type of a key that the decoder will refuse.
var anything = reflect.TypeFor[any]()

func fieldOf(t reflect.Type, key string) fields.Field {
	found := fields.Field{Type: anything}
	switch t.Kind() {
	case reflect.Map:
		found.Type = t.Elem()
	case reflect.Struct:
		if at := slices.IndexFunc(fields.Of(t), func(f fields.Field) bool { return f.Key == key }); at >= 0 {
			found = fields.Of(t)[at]
		}
	}
	if found.Type.Kind() == reflect.Pointer {
		found.Type = found.Type.Elem()
	}
	if found.Type == fields.StringList {
		found.Type = reflect.SliceOf(fields.StringInput)
	}
	return found
}

// memberType is the type of a key of a struct or a map.
func memberType(t reflect.Type, key string) reflect.Type { return fieldOf(t, key).Type }

func itemType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Slice {
		return t.Elem()
	}
	return anything
}

// shape gives the different ways to write one value the same form, so that they merge.
func (r *resolver) shape(n *node, f fields.Field) *node {
	t := f.Type
	if key := n.configKey(); key != "" && t.Kind() != reflect.Map && t != anything && t != r.Type {
		if n.source != "" && !n.fromConfig {
			// Whoever writes a lookup's source must not choose among this stack's secrets.
			return n.failed("is a map, and does not fit here; take one of its keys%s", n.remark())
		}
		n = r.configValue(n, key)
	}
	switch {
	case t.Kind() == reflect.Slice:
		n = n.structured(yaml.SequenceNode)
	case t.Kind() == reflect.Map, t.Kind() == reflect.Struct && !fields.IsText(t) && !fields.HasShortForm(t):
		n = n.structured(yaml.MappingNode)
	}
	if t.Kind() == reflect.Map && fields.IsText(t.Elem()) && n.is(yaml.SequenceNode) {
		n = pairsAsMap(n, strings.HasPrefix(f.Key, "secret"))
	}
	if isNamedList(t) && n.is(yaml.MappingNode) {
		n = asNamedList(n)
	}
	for i, item := range n.items {
		n.items[i] = r.shape(item, fields.Field{Type: itemType(t)})
		// An argument may well be a JSON document.
		if !f.Argv {
			n.items[i] = n.items[i].structured(yaml.SequenceNode)
		}
	}
	n.items = spliced(n.items)
	for i, e := range n.entries {
		n.entries[i].value = r.shape(e.value, fieldOf(t, e.key.Text))
	}
	return n
}

// pairsAsMap reads [KEY=VALUE] and [{name: KEY, value: VALUE}]. It leaves any other list for the decoder to explain.
func pairsAsMap(pairs *node, secrets bool) *node {
	made := pairs.beside(yaml.MappingNode)
	for _, item := range spliced(pairs.items) {
		name, text, isPair := strings.Cut(item.Text, "=")
		switch named := namedPair(item, secrets); {
		case isPair && (!item.fromConfig || !item.Secret):
			value := item.text(text)
			value.Secret, value.Unknown = item.Secret, item.Unknown
			made.entries = append(made.entries, entry{item.text(name), value})
		case item.Unknown && item.fault == nil:
		case named.key.is(yaml.ScalarNode):
			made.entries = append(made.entries, named)
		default:
			return pairs
		}
	}
	return made
}

// namedPair takes every spelling that the decoder does: a list that stayed one would replace the layer beneath it.
// The key is nil for anything else.
func namedPair(item *node, secrets bool) entry {
	pair := entry{value: item.text("")}
	for _, e := range item.entries {
		switch part := decode.PairPartOf(e.key.Text); {
		case part == decode.PairName:
			pair.key = e.value
		case part == decode.PairValue, part == decode.PairValueFrom && secrets:
			pair.value = e.value
		default:
			return entry{}
		}
	}
	return pair
}

// asNamedList reads a list's one item alone, or a map from names to items, in which a null can remove one.
func asNamedList(n *node) *node {
	made := n.beside(yaml.SequenceNode)
	if name := n.get("name"); name.is(yaml.ScalarNode) && !name.isNull() {
		made.items = []*node{n}
		return made
	}
	for _, e := range n.entries {
		item := e.key.beside(yaml.MappingNode)
		item.entries = append([]entry{{e.key.text("name"), e.key}}, e.value.entries...)
		item.removes = e.value.isNull()
		if !item.removes && !e.value.is(yaml.MappingNode) {
			return n
		}
		made.items = append(made.items, item)
	}
	return made
}

// longForm writes out a value that stands for a struct's short field.
func longForm(n *node, t reflect.Type, onlyRequired bool) *node {
	if n.is(yaml.MappingNode) || n.tag == nullTag || t.Kind() != reflect.Struct {
		return n
	}
	for _, f := range fields.Of(t) {
		if f.Short && (f.Required || !onlyRequired) {
			made := n.beside(yaml.MappingNode)
			made.entries = []entry{{n.text(f.Key), n}}
			return made
		}
	}
	return n
}
