package decode

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/problem"
)

// pairsAsMapping reads Docker's [KEY=VALUE] and ECS's [{name: KEY, value: VALUE}] as a mapping.
// Only secrets have valueFrom: anywhere else the reference itself would become the value.
func (d *decoder) pairsAsMapping(path string, list *yaml.Node, secrets bool) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode, Line: list.Line}
	text := func(s string, at *yaml.Node) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: s, Line: at.Line}
	}
	for i, item := range list.Content {
		item = target(item)
		var key *yaml.Node
		value := text("", item)
		if k, v, ok := strings.Cut(item.Value, "="); ok {
			key, value = text(k, item), text(v, item)
		} else if item.Kind == yaml.MappingNode {
			key, value = d.namedPair(problem.Index(path, i), item, value, secrets)
		}
		if key == nil {
			d.failf(problem.Index(path, i), item, "is not a pair; write KEY=VALUE or {name: KEY, value: VALUE}")
			continue
		}
		mapping.Content = append(mapping.Content, key, value)
	}
	return mapping
}

// PairPart is what a key means in a list item such as {name: KEY, value: VALUE}.
type PairPart int

// The parts of a pair. Any other key is the zero PairPart.
const (
	PairName PairPart = iota + 1
	PairValue
	PairValueFrom
)

var pairParts = map[string]PairPart{"name": PairName, "key": PairName, "value": PairValue, "valuefrom": PairValueFrom}

// PairPartOf ignores case, since AWS writes both name and Name.
func PairPartOf(key string) PairPart { return pairParts[strings.ToLower(key)] }

func (d *decoder) namedPair(path string, item, blank *yaml.Node, secrets bool) (key, value *yaml.Node) {
	value = blank
	for _, e := range d.entries(path, item) {
		switch PairPartOf(e.Key.Value) {
		case PairName:
			key = target(e.Value)
		case PairValue:
			value = e.Value
		case PairValueFrom:
			if value = e.Value; !secrets {
				d.failf(path, e.Key, "valueFrom is read only under secrets; move the entry there, or write value")
			}
		default:
			return nil, nil
		}
	}
	return key, value
}
