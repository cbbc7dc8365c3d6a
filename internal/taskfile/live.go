package taskfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/decode"
	liveecs "github.com/truce-iac/truce/internal/platform/ecs"
)

// FromLive fills task from a registered revision. It names the fields that task has no place for.
func FromLive(definition *liveecs.Definition, task any) (unsupported []string) {
	doc := decode.Assemble("task definition", nodeOf(reflect.ValueOf(definition)), nil)
	for _, p := range doc.Decode(task, options) {
		unsupported = append(unsupported, p.Field)
	}
	return unsupported
}

// nodeOf maps one of the SDK's values to a document's tree, so that files and revisions are read by the same rules.
func nodeOf(value reflect.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	add := func(key string, member reflect.Value) {
		node.Content = append(node.Content, nodeOf(reflect.ValueOf(key)), nodeOf(member))
	}
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Invalid:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(value.Type()) {
			if field.IsExported() && !field.Anonymous {
				add(field.Name, value.FieldByIndex(field.Index))
			}
		}
	case reflect.Map:
		keys := value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			add(key.String(), value.MapIndex(key))
		}
	case reflect.Slice:
		node.Kind = yaml.SequenceNode
		for _, item := range value.Seq2() {
			node.Content = append(node.Content, nodeOf(item))
		}
	case reflect.String:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: value.String()}
	default:
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
		node.Tag = node.ShortTag()
		return node
	}
	if value.Kind() != reflect.Struct && value.IsNil() {
		return nodeOf(reflect.Value{})
	}
	return node
}
