package decode

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/problem"
)

// Options adjusts Decode.
type Options struct {
	// Config answers {config: KEY}. Without it, references are not recognised.
	Config Config
	// AnyCase matches keys whatever their letter case, as AWS's tools do.
	AnyCase bool
	// Skip lists top-level keys to pass over.
	Skip []string
	// Rename maps top-level keys, in lower case, to the keys of the struct.
	Rename map[string]string
	// Consumed lists top-level keys that the caller has taken out. A misspelling of one still gets its hint.
	Consumed []string
}

type decoder struct {
	Options
	doc      *Document
	problems problem.List
}

// Entry is a key of a mapping with its value, aliases followed.
type Entry struct{ Key, Value *yaml.Node }

// Entries lists the mapping at path with merge keys applied, for a caller that walks the document itself.
func (d *Document) Entries(path string, mapping *yaml.Node) ([]Entry, problem.List) {
	dec := decoder{doc: d}
	entries := dec.entries(path, mapping)
	return entries, dec.problems
}

// Decode fills the struct that out points to.
func (d *Document) Decode(out any, options Options) problem.List {
	if d.Root == nil {
		return nil
	}
	dec := decoder{Options: options, doc: d}
	dec.value("", d.Root, reflect.ValueOf(out).Elem(), fields.Field{})
	return dec.problems
}

func (d *decoder) failf(path string, node *yaml.Node, format string, args ...any) {
	d.doc.unread[path] = true
	d.problems = append(d.problems, problem.Problem{
		File: d.doc.fileOf(node), Line: node.Line, Field: d.doc.asWritten(path), Message: fmt.Sprintf(format, args...) + d.doc.Remarks[node],
	})
}

// leaveUnknown is for a value that is not known yet, in a field that has no placeholder for it.
func (d *decoder) leaveUnknown(path string) {
	d.doc.unread[path] = true
	d.doc.unknown = append(d.doc.unknown, path)
}

func (d *decoder) value(path string, node *yaml.Node, out reflect.Value, f fields.Field) {
	node = target(node)
	if isNull(node) {
		return
	}
	if node.Tag != "" && !strings.HasPrefix(node.Tag, "!!") {
		d.failf(path, node, "%s is a YAML tag, which means nothing here; quote a value that starts with !", node.Tag)
		return
	}
	if node.Tag == unknownTag && !fields.IsText(out.Type()) && out.Type() != fields.StringList {
		d.leaveUnknown(path)
		return
	}
	if out.Kind() == reflect.Pointer {
		out.Set(reflect.New(out.Type().Elem()))
		out = out.Elem()
	}
	_, hasShorthand := out.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case out.Type() == fields.StringList:
		var items pulumi.StringArray
		d.list(path, node, reflect.ValueOf(&items).Elem(), f)
		if len(items) > 0 {
			out.Set(reflect.ValueOf(items))
		}
	case out.Kind() == reflect.Slice:
		d.list(path, node, out, f)
	case out.Type() == fields.ValueType, hasShorthand && (node.Kind == yaml.ScalarNode || d.configKey(node) != ""):
		d.scalar(path, node, out, f)
	case out.Kind() == reflect.Struct:
		d.object(path, node, out)
	case out.Kind() == reflect.Map:
		d.dictionary(path, node, out, f)
	default:
		d.scalar(path, node, out, f)
	}
}

func (d *decoder) object(path string, node *yaml.Node, out reflect.Value) {
	known := fields.Of(out.Type())
	for _, f := range known {
		isList := node.Kind == yaml.SequenceNode && f.Type.Kind() == reflect.Slice
		if f.Short && (node.Kind == yaml.ScalarNode || isList || d.configKey(node) != "") {
			d.value(path, node, out.FieldByIndex(f.Index), f)
			return
		}
	}
	given := map[int]*yaml.Node{}
	for _, e := range d.entries(path, node) {
		key := e.Key.Value
		if renamed, ok := d.Rename[strings.ToLower(key)]; ok && path == "" {
			key = renamed
		}
		at := slices.IndexFunc(known, func(f fields.Field) bool {
			return f.Key == key || d.AnyCase && strings.EqualFold(f.Key, key)
		})
		switch {
		case given[at] != nil:
			d.failf(problem.Join(path, key), e.Key, "duplicate key, first given as %s on line %d; keep one", given[at].Value, given[at].Line)
		case at >= 0:
			given[at] = e.Key
			child := problem.Join(path, known[at].Key)
			d.doc.nodes[child] = e.Key
			d.value(child, e.Value, out.FieldByIndex(known[at].Index), known[at])
		case strings.HasPrefix(key, "x-"), d.AnyCase && isBlank(e.Value):
		case path == "" && slices.ContainsFunc(d.Skip, func(s string) bool { return strings.EqualFold(s, key) }):
		default:
			keys := fields.Keys(out.Type())
			if path == "" {
				keys = append(keys, d.Consumed...)
			}
			d.failf(problem.Join(path, key), e.Key, "unknown key; %s", problem.Hint(key, keys))
			if meant, ok := problem.Closest(key, keys); ok {
				d.doc.unread[problem.Join(path, meant)] = true
			}
		}
	}
}

// isBlank reports a value that says nothing, as exports hold many of.
func isBlank(node *yaml.Node) bool {
	return isNull(node) || node.Value == "" && len(node.Content) == 0
}

func (d *decoder) list(path string, node *yaml.Node, out reflect.Value, f fields.Field) {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		if f.Argv && strings.ContainsAny(node.Value, " \t\n") {
			d.failf(path, node, "is one string with spaces; write a list with one item for each argument, such as [sh, -c, \"echo hi\"]")
			return
		}
		items = []*yaml.Node{node}
	}
	// An argument may well be a JSON document.
	if !f.Argv || node.Kind != yaml.SequenceNode {
		items = d.withConfigLists(items)
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		d.doc.nodes[problem.Index(path, i)] = item
		d.item(problem.Index(path, i), item, out.Index(i), f)
	}
}

// item decodes a member of a list or a map, where a null is text like any other.
func (d *decoder) item(path string, node *yaml.Node, out reflect.Value, f fields.Field) {
	if fields.IsText(out.Type()) && isNull(target(node)) && !d.AnyCase {
		d.scalar(path, target(node), out, f)
		return
	}
	d.value(path, node, out, f)
	if out.Type() == fields.StringInput && out.IsNil() && !d.doc.unread[path] {
		d.scalar(path, &yaml.Node{Kind: yaml.ScalarNode}, out, f)
	}
}

func (d *decoder) dictionary(path string, node *yaml.Node, out reflect.Value, f fields.Field) {
	if node.Kind == yaml.SequenceNode && fields.IsText(out.Type().Elem()) {
		node = d.pairsAsMapping(path, node, strings.HasPrefix(f.Key, "secret"))
	}
	out.Set(reflect.MakeMap(out.Type()))
	for _, e := range d.entries(path, node) {
		child := problem.Join(path, e.Key.Value)
		d.doc.nodes[child] = e.Key
		item := reflect.New(out.Type().Elem()).Elem()
		d.item(child, e.Value, item, f)
		out.SetMapIndex(reflect.ValueOf(e.Key.Value), item)
	}
}

// entries lists a mapping's keys with merge keys applied; its own keys win, then earlier merges.
func (d *decoder) entries(path string, node *yaml.Node) []Entry {
	if node.Kind != yaml.MappingNode {
		d.failf(path, node, "expected keys and values; write them as key: value, with a space after the colon")
		return nil
	}
	var own, merged []Entry
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := target(pair[0]), target(pair[1])
		first, repeated := seen[key.Value]
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, source := range value.Content {
				merged = append(merged, d.entries(path, target(source))...)
			}
		case key.Tag == "!!merge":
			merged = append(merged, d.entries(path, value)...)
		case key.Kind != yaml.ScalarNode:
			d.failf(path, key, "a key must be plain text; quote a value that starts with {")
		case repeated:
			d.failf(problem.Join(path, key.Value), key, "duplicate key, first given on line %d; keep one", first)
		default:
			seen[key.Value] = key.Line
			own = append(own, Entry{key, value})
		}
	}
	for _, e := range merged {
		if _, overridden := seen[e.Key.Value]; !overridden {
			seen[e.Key.Value] = e.Key.Line
			own = append(own, e)
		}
	}
	return own
}
