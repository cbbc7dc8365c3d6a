package ansible

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"go.yaml.in/yaml/v3"
)

// Formats maps the name of each format to its writer.
var Formats = map[string]func(Inventory) ([]byte, error){"json": Inventory.JSON, "yaml": Inventory.YAML, "ini": Inventory.INI}

// JSON is a script's answer to --list.
func (inv Inventory) JSON() ([]byte, error) {
	hostvars := map[string]variables{}
	for _, h := range inv.Hosts {
		hostvars[h.ID] = h.variables()
	}
	document := map[string]any{"_meta": map[string]any{"hostvars": hostvars}}
	for name, hosts := range inv.groups() {
		document[name] = map[string][]string{"hosts": hosts}
	}
	return indented(document)
}

// HostJSON is a script's answer to --host: the variables, or none for a host that is not listed.
func (inv Inventory) HostJSON(id string) ([]byte, error) {
	if at := slices.IndexFunc(inv.Hosts, func(h Host) bool { return h.ID == id }); at >= 0 {
		return indented(inv.Hosts[at].variables())
	}
	return indented(variables{})
}

func indented(value any) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	return append(data, '\n'), err
}

func (all variables) MarshalJSON() ([]byte, error) {
	object := map[string]any{}
	for _, v := range all {
		switch {
		case v.entries != nil:
			object[v.name] = v.entries
		case v.number != 0:
			object[v.name] = v.number
		case v.unsafe():
			object[v.name] = map[string]string{"__ansible_unsafe": v.text}
		default:
			object[v.name] = v.text
		}
	}
	return json.Marshal(object)
}

// YAML is a static inventory.
func (inv Inventory) YAML() ([]byte, error) {
	type group struct {
		Hosts    map[string]variables `yaml:"hosts"`
		Children map[string]group     `yaml:"children,omitempty"`
	}
	all := group{Hosts: map[string]variables{}, Children: map[string]group{}}
	for _, h := range inv.Hosts {
		all.Hosts[h.ID] = h.variables()
	}
	for name, ids := range inv.groups() {
		all.Children[name] = group{Hosts: map[string]variables{}}
		for _, id := range ids {
			all.Children[name].Hosts[id] = variables{}
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(map[string]group{"all": all})
	return out.Bytes(), err
}

// MarshalYAML quotes all text, since Ansible reads YAML 1.1, where words like no are not text.
func (all variables) MarshalYAML() (any, error) { return all.node(0), nil }

func (all variables) node(keyStyle yaml.Style) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, v := range all {
		value := &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: v.text}
		switch {
		case v.entries != nil:
			value = v.entries.node(yaml.DoubleQuotedStyle)
		case v.number != 0:
			value.Style, value.Value = 0, strconv.Itoa(v.number)
		case v.unsafe():
			value.Tag = "!unsafe"
		}
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Style: keyStyle, Value: v.name}, value)
	}
	return mapping
}

// INI is a static inventory.
func (inv Inventory) INI() ([]byte, error) {
	var out bytes.Buffer
	for _, h := range inv.Hosts {
		words := []string{h.ID}
		for _, v := range h.variables() {
			// Ansible splits the line as a shell does, then reads each value as a Python literal.
			words = append(words, v.name+"="+shellescape.Quote(v.python()))
		}
		fmt.Fprintln(&out, strings.Join(words, " "))
	}
	groups := inv.groups()
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(&out, "\n%s\n", strings.Join(append([]string{"[" + name + "]"}, groups[name]...), "\n"))
	}
	return out.Bytes(), nil
}

func (v variable) python() string {
	switch {
	case v.entries != nil:
		var pairs []string
		for _, entry := range v.entries {
			pairs = append(pairs, strconv.QuoteToASCII(entry.name)+": "+entry.python())
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	case v.number != 0:
		return strconv.Itoa(v.number)
	case v.unsafe():
		// INI cannot mark text as unsafe, but Ansible never evaluates what a lookup returns.
		return fmt.Sprintf(`"{{ lookup('ansible.builtin.items', ['%s' | b64decode]) }}"`, base64.StdEncoding.EncodeToString([]byte(v.text)))
	}
	return strconv.QuoteToASCII(v.text)
}
