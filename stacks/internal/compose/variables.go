package compose

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/problem"
)

const (
	howToSet = "set it in the environment, or under variables in the stack file"
	// compose-go's time grows with the square of this.
	mostVariables = 200
)

var (
	plainVariable = regexp.MustCompile(`\$\$|\$\{[A-Za-z_]\w*\}|\$[A-Za-z_]\w*`)
	looksOctal    = regexp.MustCompile(`^[4-7][0457][0457]$`)
)

// interpolate fills in variables. The result is secret if one of them is, and unknown if it fails.
func (r *reader) interpolate(path string, at *yaml.Node, text string) fields.Value {
	if !strings.Contains(text, "$") {
		return fields.Value{Text: text}
	}
	if strings.Count(text, "$")-2*strings.Count(text, "$$") > mostVariables {
		r.reportf(&r.problems, path, at, "has more than %d variables; move the text to a config", mostVariables)
		return fields.Value{Unknown: true}
	}
	// An empty default keeps compose-go from logging the same warning, with no place.
	text = plainVariable.ReplaceAllStringFunc(text, func(use string) string {
		name := strings.Trim(use, "${}")
		if _, set := r.variables(name); set || name == "" {
			return use
		}
		r.reportf(&r.warnings, path, at, "variable %s is not set, so it is empty; %s, or write $$ for a dollar sign", name, howToSet)
		return "${" + name + ":-}"
	})
	var result fields.Value
	filled, err := template.SubstituteWithOptions(text, func(name string) (string, bool) {
		value, set := r.variables(name)
		result.Secret, result.Unknown = result.Secret || value.Secret, result.Unknown || value.Unknown
		return value.Text, set
	}, template.WithoutLogging)
	result.Text = filled
	if missing, ok := errors.AsType[*template.MissingRequiredError](err); ok {
		// Only the engine can read a secret, so until it runs, one that exists counts as set.
		if value, _ := r.variables(missing.Variable); value.Secret || value.Unknown {
			return result
		}
		if result.Secret {
			missing.Reason = ""
		}
		r.reportf(&r.problems, path, at, "%v; %s", missing, howToSet)
	} else if err != nil {
		r.reportf(&r.problems, path, at, "has a ${ that starts no variable; write ${NAME} or ${NAME:-default}, or $$ for a dollar sign")
	}
	if err != nil {
		return fields.Value{Unknown: true}
	}
	return result
}

// inlineEnvFiles puts the variables of a service's env files under those of its environment. Docker does
// so before it merges files.
func (r *reader) inlineEnvFiles(path string, service *yaml.Node) {
	files := valueOf(service, "env_file")
	if isNull(files) || files.Kind != yaml.SequenceNode {
		return
	}
	const pattern = "services.*.environment"
	all := r.group(yaml.MappingNode, files)
	for _, name := range files.Content {
		if name.Tag == "!!str" {
			all = merge(pattern, all, r.envFile(path+".env_file", name))
		} else if name.Kind != yaml.ScalarNode {
			r.reportf(&r.problems, path+".env_file", name, "docker stack deploy takes only paths here; write the path alone")
			*name = *r.null(name)
		}
	}
	if own := valueOf(service, "environment"); own != nil {
		service.Content[slices.Index(service.Content, own)] = merge(pattern, all, own)
	} else {
		service.Content = append(service.Content, r.text(fields.Value{Text: "environment"}, files), all)
	}
}

// envFile reads KEY=VALUE lines as docker stack deploy does: quotes and dollar signs are plain text.
func (r *reader) envFile(path string, name *yaml.Node) *yaml.Node {
	text, err := r.folder.Text(r.path(name.Value))
	if err != nil {
		r.reportf(&r.problems, path, name, "%s", unreadable(err))
		return nil
	}
	file := &reader{r.loader, decode.Assemble(r.path(name.Value), nil, nil)}
	mapping, seen := file.group(yaml.MappingNode, name), map[string]int{}
	for i, line := range strings.Split(string(text), "\n") {
		at := &yaml.Node{Line: i + 1}
		if line = strings.TrimLeft(line, " \t"); line == "" || line[0] == '#' {
			continue
		}
		key, text, given := strings.Cut(line, "=")
		if key == "" || strings.ContainsAny(key, " \t") {
			file.reportf(&r.problems, path, at, "the line is not KEY=VALUE; remove export, and any space before the =")
			continue
		}
		if len(text) > 1 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0] {
			file.reportf(&r.warnings, path, at, "the quotes are part of the value of %s, as with docker stack deploy; remove them unless that is meant", key)
		}
		value := file.null(at)
		if given {
			value = file.text(fields.Value{Text: text}, at)
		}
		if first, repeated := seen[key]; repeated {
			mapping.Content[first+1] = value
			continue
		}
		seen[key] = len(mapping.Content)
		mapping.Content = append(mapping.Content, file.text(fields.Value{Text: key}, at), value)
	}
	return mapping
}

func unreadable(err error) string {
	return strings.Replace(err.Error(), "the project folder", "the first Compose file", 1)
}

// environment gives a variable that has no value the one that interpolation would use.
func (l *loader) environment(at string, declared map[string]*fields.Value) pulumi.StringMap {
	env := pulumi.StringMap{}
	for name, value := range declared {
		if outer, set := l.variables(name); set && *cmp.Or(value, &fields.Value{}) == (fields.Value{}) {
			value = &outer
		}
		if value == nil {
			l.warnings.Addf(problem.Join(at, name), "has no value, so it is left out; give one, or %s", howToSet)
			continue
		}
		// A Compose file has no way to mark a secret, and its values often come from outside the repository.
		value.Secret = value.Secret || mask.LooksSecret(name, value.Text)
		env[name] = value.Input()
	}
	return env
}
