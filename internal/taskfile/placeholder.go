package taskfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/property"
)

var (
	// template matches what ecspresso, Jinja, Helm, GitHub Actions and CodePipeline fill in. Docker's own log tags,
	// such as {{.Name}}, are meant to stay.
	template = regexp.MustCompile(`\$?\{\{-?\s*[^.\s}][^}]*\}\}|\{\{-?\s*\.(Values|Env)\b[^}]*\}\}|\{%.*?%\}|<[A-Z][A-Z0-9_-]+>|%%[A-Z][A-Z0-9_]+%%|\b__[A-Z][A-Z0-9_]*[A-Z0-9]__\b`)
	// variable matches what envsubst, Terraform and Azure Pipelines fill in, and what a shell would.
	variable = regexp.MustCompile(`\$\{[^}]+\}|\$\([A-Za-z_][\w.]*\)|^\$[A-Z][A-Z0-9_]+$`)
)

// forShell lists the keys whose text may be given to a shell, which expands variables itself.
var forShell = []string{"command", "entryPoint"}

// Placeholder returns the first part of a text that a template was meant to fill in, or "".
func Placeholder(text string) string {
	if found := template.FindString(text); found != "" {
		return found
	}
	return variable.FindString(text)
}

// Unrendered names each placeholder in a task's tree. Any of them might be meant literally.
func Unrendered(task resource.PropertyValue) (found problem.List) {
	var visit func(field string, v resource.PropertyValue, find func(string) string)
	visit = func(field string, v resource.PropertyValue, find func(string) string) {
		for i, item := range property.Items(v) {
			visit(problem.Index(field, i), item, find)
		}
		for _, key := range property.Keys(v) {
			if slices.Contains(forShell, string(key)) {
				visit(problem.Join(field, string(key)), v.ObjectValue()[key], template.FindString)
			} else {
				visit(problem.Join(field, string(key)), v.ObjectValue()[key], find)
			}
		}
		if text, _ := v.V.(string); find(text) != "" {
			found.Addf(field, "%s looks like a template that was never filled in, and would be deployed as it is; render the file first, or write the value", strings.TrimSpace(find(text)))
		}
	}
	visit("", task, Placeholder)
	return found
}
