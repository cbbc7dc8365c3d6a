// Package encode writes tagged structs as YAML, and adds entries to a file without disturbing the rest.
package encode

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/units"
)

// Vault is asked about each text that may be secret, with the key that it stands under. It returns the
// config key that holds the text, or "" to write the text itself.
type Vault func(name, text string) string

// Node converts a value, leaving out what is not set. It returns nil if nothing is.
func Node(value any, vault Vault) *yaml.Node { return vault.node("", reflect.ValueOf(value)) }

func (vault Vault) node(name string, v reflect.Value) *yaml.Node {
	switch value := v.Interface().(type) {
	case nil:
		return nil
	case pulumi.String:
		if key := vault(name, string(value)); key != "" {
			return &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: []*yaml.Node{text("config"), text(key)}}
		}
		return text(string(value))
	case time.Duration:
		return text(units.ShortDuration(value))
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return nil
		}
		return vault.node(name, v.Elem())
	case reflect.String:
		return text(v.String())
	case reflect.Slice:
		return vault.list(v)
	case reflect.Map, reflect.Struct:
		return vault.mapping(v)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v.Interface())}
}

func (vault Vault) list(v reflect.Value) *yaml.Node {
	list, previous := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}, ""
	for i := range v.Len() {
		// In a command line, a flag names the argument after it.
		item := vault.node(previous, v.Index(i))
		if previous = ""; strings.HasPrefix(item.Value, "-") && !strings.Contains(item.Value, "=") {
			previous = strings.TrimLeft(item.Value, "-")
		}
		list.Content = append(list.Content, item)
		if v.Index(i).Kind() == reflect.Struct {
			list.Style = 0
		}
	}
	if len(list.Content) == 0 {
		return nil
	}
	return list
}

func (vault Vault) mapping(v reflect.Value) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	add := func(key, name string, item reflect.Value) {
		if node := vault.node(name, item); node != nil {
			mapping.Content = append(mapping.Content, text(key), node)
		}
	}
	if v.Kind() == reflect.Map {
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			add(key.String(), key.String(), v.MapIndex(key))
		}
	} else {
		for _, f := range fields.Of(v.Type()) {
			if item := v.FieldByIndex(f.Index); !item.IsZero() {
				add(f.Key, "", item)
			}
		}
	}
	if len(mapping.Content) == 0 {
		return nil
	}
	return mapping
}

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// Insert adds an entry to a top-level section of a YAML file. Every line of the file stays as it is,
// unless the section is written in braces.
func Insert(file []byte, section, key string, entry *yaml.Node) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(file, &document); err != nil {
		return nil, err
	}
	addition := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{text(key), entry}}
	if len(file) > 0 && !bytes.HasSuffix(file, []byte("\n")) {
		file = append(slices.Clone(file), '\n')
	}
	root := &yaml.Node{}
	if len(document.Content) > 0 {
		root = document.Content[0]
	}
	for pair := range slices.Chunk(root.Content, 2) {
		name, body := pair[0], pair[1]
		switch {
		case name.Value != section:
			continue
		case body.Kind == yaml.MappingNode && body.Style&yaml.FlowStyle == 0:
			return insertAfter(file, name.Line, addition, body.Content[0].Column-1)
		case body.Value == "" && body.Kind == yaml.ScalarNode && root.Style&yaml.FlowStyle == 0:
			return insertAfter(file, name.Line, addition, name.Column+1)
		case body.Kind != yaml.MappingNode && body.Tag != "!!null":
			return nil, fmt.Errorf("line %d: %s stands for entries that are written elsewhere, so none can be added; write them out under it", name.Line, section)
		}
		*body = yaml.Node{Kind: yaml.MappingNode, Content: slices.Concat(body.Content, addition.Content), LineComment: body.LineComment}
		return render(&document)
	}
	if root.Style&yaml.FlowStyle != 0 {
		root.Style, root.Content = 0, append(root.Content, text(section), addition)
		return render(&document)
	}
	return insertAfter(file, bytes.Count(file, []byte("\n")), &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{text(section), addition}}, max(root.Column-1, 0))
}

// Append adds an item to the list under a key of a top-level section. If there is such a list already, the file is
// written anew, with its comments.
func Append(file []byte, section, key string, item *yaml.Node) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(file, &document); err != nil {
		return nil, err
	}
	items := &document
	for _, name := range []string{section, key} {
		items = valueOf(items, name)
	}
	if items == nil {
		return Insert(file, section, key, &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{item}})
	}
	items.Kind, items.Tag, items.Value, items.Content = yaml.SequenceNode, "", "", append(items.Content, item)
	return render(&document)
}

func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil {
		return nil
	}
	if mapping.Kind == yaml.DocumentNode {
		return valueOf(mapping.Content[0], key)
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func insertAfter(file []byte, line int, addition *yaml.Node, indent int) ([]byte, error) {
	added, err := render(addition)
	var indented [][]byte
	for text := range bytes.Lines(added) {
		indented = append(indented, slices.Concat(bytes.Repeat([]byte(" "), indent), text))
	}
	return bytes.Join(slices.Insert(slices.Collect(bytes.Lines(file)), line, indented...), nil), err
}

func render(node *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(node)
	return out.Bytes(), err
}
