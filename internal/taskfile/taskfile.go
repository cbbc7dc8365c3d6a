// Package taskfile reads an ECS task definition in the forms that AWS's own tools write.
package taskfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/decode"
	liveecs "github.com/truce-iac/truce/internal/platform/ecs"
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

// FromLive fills task from a registered revision. It names the fields that task has no place for.
func FromLive(definition *liveecs.Definition, task any) (unsupported []string, err error) {
	text, err := json.Marshal(definition)
	if err != nil {
		return nil, err
	}
	doc, problems := parse("task definition", text, task)
	if doc == nil {
		return nil, errors.New(problems.Error())
	}
	for _, p := range problems {
		unsupported = append(unsupported, p.Field)
	}
	return unsupported, nil
}

func parse(name string, text []byte, task any) (*decode.Document, problem.List) {
	doc, err := decode.Parse(name, asYAML(text))
	if err != nil {
		return nil, inJSONTerms(text, problem.From(err))
	}
	if doc.Root == nil {
		return nil, problem.List{{File: name, Line: 1, Message: "is empty; it must hold a task definition or a list of containers"}}
	}
	doc.Root = unwrap(doc.Root)
	return doc, doc.Decode(task, options)
}

// inJSONTerms replaces YAML's complaint about a JSON file, which points at the start of the object.
func inJSONTerms(text []byte, problems problem.List) problem.List {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok || !looksLikeJSON(text) || strings.Contains(syntax.Error(), "'/'") || !strings.Contains(problems[0].Message, "check the indentation") {
		return problems
	}
	problems[0].Line = 1 + bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n"))
	problems[0].Message = "is not JSON: " + syntax.Error() + "; look for a missing comma, quote or bracket, or a template that was not filled in"
	return problems
}

func looksLikeJSON(text []byte) bool {
	start := bytes.TrimSpace(text)
	return len(start) > 0 && bytes.ContainsAny(start[:1], "{[/")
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

// asYAML mends what JSON files hold and YAML's parser refuses: tabs, comments, \/ and surrogate pairs.
// Lines keep their numbers.
func asYAML(text []byte) []byte {
	if !looksLikeJSON(text) {
		return text
	}
	var out bytes.Buffer
	for len(text) > 0 {
		length := 1
		switch {
		case text[0] == '"':
			length = stringLength(text)
			out.Write(respell(text[:length]))
		case bytes.HasPrefix(text, []byte("//")) && !bytes.HasSuffix(out.Bytes(), []byte(":")):
			length = lengthTo(text, "\n")
			out.WriteByte('\n')
		case bytes.HasPrefix(text, []byte("/*")):
			length = lengthTo(text, "*/")
			out.Write(bytes.Repeat([]byte("\n"), bytes.Count(text[:length], []byte("\n"))))
		case text[0] == '\t':
			out.WriteByte(' ')
		default:
			out.WriteByte(text[0])
		}
		text = text[length:]
	}
	return out.Bytes()
}

func lengthTo(text []byte, end string) int {
	if at := bytes.Index(text, []byte(end)); at >= 0 {
		return at + len(end)
	}
	return len(text)
}

func stringLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

func respell(quoted []byte) []byte {
	var value string
	if json.Unmarshal(quoted, &value) != nil {
		return quoted
	}
	return strconv.AppendQuoteToASCII(nil, value)
}
