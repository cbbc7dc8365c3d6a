package taskfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/problem"
)

// parseJSONOrYAML reads JSON, which may have comments and trailing commas, or else YAML.
func parseJSONOrYAML(name string, text []byte) (*decode.Document, error) {
	if start := bytes.TrimSpace(text); len(start) == 0 || !bytes.ContainsAny(start[:1], "{[/") {
		return decode.Parse(name, text)
	}
	if err := decode.CheckSize(name, text); err != nil {
		return nil, err
	}
	value, notJSON := hujson.Parse(append(text[:len(text):len(text)], '\n'))
	if notJSON == nil {
		return decode.Parse(name, asYAML(value))
	}
	// Braces around unquoted keys and values are YAML's flow style.
	doc, err := decode.Parse(name, stringOrFiller.ReplaceAllFunc(text, blankFiller))
	if err == nil || !strings.Contains(err.Error(), "check the indentation") {
		return doc, err
	}
	// YAML's complaint points at the start of the object, and JSON's at the mistake.
	line := 1
	_, _ = fmt.Sscanf(notJSON.Error(), "hujson: line %d", &line)
	return nil, problem.List{{File: name, Line: line, Message: fmt.Sprintf(
		"is not JSON: %v; look for a missing comma, quote or bracket, or a template that was not filled in", errors.Unwrap(notJSON))}}
}

// asYAML writes JSON as YAML's parser takes it, which knows neither \/ nor surrogate pairs. Lines keep their numbers.
func asYAML(value hujson.Value) []byte {
	value.Standardize()
	for member := range value.All() {
		if literal, ok := member.Value.(hujson.Literal); ok && literal.Kind() == '"' {
			member.Value = hujson.Literal(strconv.QuoteToASCII(literal.String()))
		}
	}
	return bytes.ReplaceAll(value.Pack(), []byte("\t"), []byte(" "))
}

// Filler is a comment or a tab, which YAML does not take as JSON does.
var stringOrFiller = regexp.MustCompile(`"(?:\\.|[^"\\])*"|://|\t|//.*|/\*(?s:.*?)\*/`)

func blankFiller(match []byte) []byte {
	if match[0] == '"' || match[0] == ':' {
		return match
	}
	return []byte(" " + strings.Repeat("\n", bytes.Count(match, []byte("\n"))))
}
