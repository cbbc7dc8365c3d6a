// Package taskfile reads an ECS task definition in the forms that AWS's own tools write.
package taskfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/problem"
)

var options = decode.Options{
	AnyCase: true,
	Skip: []string{
		"taskDefinitionArn", "revision", "status", "requiresAttributes", "compatibilities",
		"registeredAt", "registeredBy", "deregisteredAt", "deleteRequestedAt",
	},
	Rename: map[string]string{
		"containerdefinitions": "containers", "executionrolearn": "executionRole", "taskrolearn": "taskRole",
		"placementconstraints": "taskConstraints", "tags": "taskTags",
	},
}

// Read fills task from the input of register-task-definition, the output of describe-task-definition,
// a console export or a bare list of containers, in JSON or YAML.
func Read(folder *decode.Folder, name string, task any) (*decode.Document, problem.List) {
	text, err := folder.Text(name)
	if err != nil {
		return nil, problem.From(err)
	}
	return parse(name, text, task)
}

func parse(name string, text []byte, task any) (*decode.Document, problem.List) {
	doc, err := parseJSONOrYAML(name, text)
	if err != nil {
		return nil, problem.From(err)
	}
	if doc.Root == nil {
		return nil, problem.List{{File: name, Line: 1, Message: "is empty; it must hold a task definition or a list of containers"}}
	}
	doc.Root = unwrap(doc.Root)
	return doc, doc.Decode(task, options)
}

func unwrap(root *yaml.Node) *yaml.Node {
	if root.Kind == yaml.SequenceNode {
		key := &yaml.Node{Kind: yaml.ScalarNode, Value: "containerDefinitions", Line: root.Line}
		return &yaml.Node{Kind: yaml.MappingNode, Line: root.Line, Content: []*yaml.Node{key, root}}
	}
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if inner := root.Content[i+1]; strings.EqualFold(root.Content[i].Value, "taskDefinition") && inner.Kind == yaml.MappingNode {
			inner.Content = slices.Concat(inner.Content, root.Content[:i], root.Content[i+2:])
			return inner
		}
	}
	return root
}
