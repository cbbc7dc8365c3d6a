package compose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/shlex"
	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/problem"
)

// reader copies one file into the form in which files are merged: no aliases, variables filled in, one
// shape for each key, and only the keys that are deployed.
type reader struct {
	*loader
	source *decode.Document
}

func (r *reader) reportf(list *problem.List, path string, at *yaml.Node, format string, args ...any) {
	*list = append(*list, problem.Problem{File: r.source.Name, Line: at.Line, Field: path, Message: fmt.Sprintf(format, args...)})
}

func (r *reader) own(node *yaml.Node) *yaml.Node {
	r.origins[node] = r.source.Name
	return node
}

func (r *reader) text(value fields.Value, at *yaml.Node) *yaml.Node {
	return r.own(decode.Scalar(value, at.Line))
}

func (r *reader) group(kind yaml.Kind, at *yaml.Node, content ...*yaml.Node) *yaml.Node {
	return r.own(&yaml.Node{Kind: kind, Line: at.Line, Content: content})
}

func (r *reader) null(at *yaml.Node) *yaml.Node {
	return r.own(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: at.Line})
}

func isNull(node *yaml.Node) bool { return node == nil || node.Tag == "!!null" }

func follow(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

func (r *reader) read(pattern, path string, node *yaml.Node) *yaml.Node {
	node = follow(node)
	if strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!") {
		r.reportf(&r.problems, path, node, "%s is a YAML tag, which docker stack deploy does not know; remove it, or quote a value that starts with !", node.Tag)
	}
	switch shape := shapes[pattern]; {
	case isNull(node):
		return r.null(node)
	case node.Kind == yaml.MappingNode && shape == hosts:
		return r.hostList(path, node)
	case node.Kind == yaml.MappingNode:
		return r.mapping(pattern, path, node)
	case node.Kind == yaml.SequenceNode && (shape == pairs || shape == joined):
		return r.listAsMapping(path, node)
	case node.Kind == yaml.SequenceNode:
		list := r.group(yaml.SequenceNode, node)
		for i, item := range node.Content {
			list.Content = append(list.Content, r.read(pattern+".*", problem.Index(path, i), item))
		}
		return list
	case shape == words:
		return r.split(path, node)
	case shape == several:
		return r.group(yaml.SequenceNode, node, r.read(pattern+".*", path, node))
	}
	value := r.interpolate(path, node, node.Value)
	if strings.HasSuffix(pattern, "s.*.mode") && !value.Secret && looksOctal.MatchString(value.Text) {
		r.reportf(&r.warnings, path, node, "%s is read as a decimal number, as it is by docker stack deploy; write 0%[1]s for octal", value.Text)
	}
	return r.text(value, node)
}

func (r *reader) entries(path string, node *yaml.Node) []decode.Entry {
	entries, problems := r.source.Entries(path, node)
	r.problems = append(r.problems, problems...)
	return entries
}

func (r *reader) mapping(pattern, path string, node *yaml.Node) *yaml.Node {
	copied := r.group(yaml.MappingNode, node)
	for _, e := range r.entries(path, node) {
		key := e.Key.Value
		child, at := below(pattern, key), problem.Join(path, key)
		rule, ruled := rules[child]
		switch {
		case ruled && saysNothing(e.Value):
		case ruled && rule.refused:
			r.reportf(&r.problems, at, e.Key, "%s", rule.message)
		case ruled:
			r.reportf(&r.warnings, at, e.Key, "%s", rule.message)
		case child == "version", strings.HasPrefix(key, "x-") && !shapes[pattern].hasNames():
		default:
			copied.Content = append(copied.Content, r.text(fields.Value{Text: key}, e.Key), r.read(child, at, e.Value))
		}
	}
	if pattern == "services.*" {
		r.inlineEnvFiles(path, copied)
	}
	return copied
}

// saysNothing reports a value that asks for the default.
func saysNothing(node *yaml.Node) bool {
	return isNull(node) || len(node.Content) == 0 && slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(node.Value))
}

// listAsMapping reads a list of KEY=VALUE and KEY. As in Docker, the last of a repeated key wins.
func (r *reader) listAsMapping(path string, list *yaml.Node) *yaml.Node {
	mapping, seen := r.group(yaml.MappingNode, list), map[string]int{}
	for i, item := range list.Content {
		item, at := follow(item), problem.Index(path, i)
		// The two halves are filled in apart, so that a secret value leaves the key plain.
		left, right, apart := strings.Cut(item.Value, "=")
		if apart = apart && strings.Count(left, "{") <= strings.Count(left, "}"); !apart {
			left = item.Value
		}
		key := r.interpolate(at, item, left)
		value := r.null(item)
		if apart {
			value = r.text(r.interpolate(at, item, right), item)
		} else if name, text, ok := strings.Cut(key.Text, "="); ok {
			key.Text, value = name, r.text(fields.Value{Text: text}, item)
		}
		switch first, repeated := seen[key.Text]; {
		case item.Kind != yaml.ScalarNode:
			r.reportf(&r.problems, at, item, "is not text; write KEY=VALUE, and quote it if it holds a colon and a space")
		case key.Secret:
			r.reportf(&r.problems, at, item, "a key cannot be kept secret; use the variable after the =")
		case key.Unknown:
		case key.Text == "":
			r.reportf(&r.problems, at, item, "has no key; write KEY=VALUE, or remove it")
		case repeated:
			r.reportf(&r.warnings, at, item, "repeats %s of line %d, and replaces it; keep one", key.Text, mapping.Content[first].Line)
			mapping.Content[first], mapping.Content[first+1] = r.text(key, item), value
		default:
			seen[key.Text] = len(mapping.Content)
			mapping.Content = append(mapping.Content, r.text(key, item), value)
		}
	}
	return mapping
}

func (r *reader) hostList(path string, mapping *yaml.Node) *yaml.Node {
	list := r.group(yaml.SequenceNode, mapping)
	for _, e := range r.entries(path, mapping) {
		address := r.interpolate(problem.Join(path, e.Key.Value), e.Value, e.Value.Value)
		address.Text = e.Key.Value + ":" + address.Text
		list.Content = append(list.Content, r.text(address, e.Key))
	}
	return list
}

func (r *reader) split(path string, node *yaml.Node) *yaml.Node {
	line, list := r.interpolate(path, node, node.Value), r.group(yaml.SequenceNode, node)
	parts, err := shlex.Split(line.Text)
	if err != nil {
		r.reportf(&r.problems, path, node, "has a quote or a backslash that is not closed; close it, or write a list of arguments")
	}
	if strings.Contains(node.Value, "\u00a0") {
		r.reportf(&r.warnings, path, node, "holds a no-break space, which does not separate arguments; type a plain space if it should")
	}
	for _, line.Text = range parts {
		list.Content = append(list.Content, r.text(line, node))
	}
	return list
}

// merge lays a later file over an earlier one. Lists grow; conversion lets their later items win.
func merge(pattern string, base, top *yaml.Node) *yaml.Node {
	switch shape := shapes[pattern]; {
	case isNull(base), (shape == words || shape == whole) && !isNull(top), pattern == "services.*.environment.*":
		return top
	case isNull(top):
		return base
	case base.Kind != top.Kind, top.Kind == yaml.ScalarNode, pattern == "services.*.logging" && changesDriver(base, top):
		return top
	case top.Kind == yaml.SequenceNode:
		base.Content = append(base.Content, top.Content...)
		return base
	}
	index := map[string]int{}
	for i := 0; i < len(base.Content); i += 2 {
		index[base.Content[i].Value] = i
	}
	for pair := range slices.Chunk(top.Content, 2) {
		at, ok := index[pair[0].Value]
		if !ok {
			base.Content = append(base.Content, pair...)
			continue
		}
		if base.Content[at+1] = merge(below(pattern, pair[0].Value), base.Content[at+1], pair[1]); base.Content[at+1] == pair[1] {
			base.Content[at] = pair[0]
		}
	}
	return base
}

func changesDriver(base, top *yaml.Node) bool {
	from, to := valueOf(base, "driver"), valueOf(top, "driver")
	return !isNull(from) && !isNull(to) && from.Value != to.Value
}

func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if mapping.Kind == yaml.MappingNode && pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}
