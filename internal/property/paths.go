package property

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/autoscaling"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ecs"
	"github.com/pulumi/pulumi-docker/sdk/v4/go/docker"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/problem"
)

// Type tokens of the provider resources that Truce knows the properties of.
const (
	ECSService     = "aws:ecs/service:Service"
	TaskDefinition = "aws:ecs/taskDefinition:TaskDefinition"
	SwarmService   = "docker:index/service:Service"
	ScalingGroup   = "aws:autoscaling/group:Group"
)

var shapes = map[string]reflect.Type{
	ECSService:     ecs.ServiceArgs{}.ElementType(),
	TaskDefinition: ecs.TaskDefinitionArgs{}.ElementType(),
	SwarmService:   docker.ServiceArgs{}.ElementType(),
	ScalingGroup:   autoscaling.GroupArgs{}.ElementType(),
}

// KnownTypes lists the types whose paths CheckPath can check without a live resource.
func KnownTypes() []string { return []string{ECSService, TaskDefinition, SwarmService, ScalingGroup} }

// CanonicalPath spells a valid path the way Diff does.
func CanonicalPath(text string) string {
	path, err := resource.ParsePropertyPathStrict(text)
	if err != nil {
		return text
	}
	return path.String()
}

// CheckPath says why a property path cannot be ignored on a type. The engine would skip it silently.
func CheckPath(resourceType, text string) error {
	path, err := resource.ParsePropertyPathStrict(text)
	if err != nil || len(path) == 0 {
		return fmt.Errorf(`%q is not a property path; write it like desiredCount, taskSpec.containerSpec.image or tags["a.b"]`, text)
	}
	if path[0] == "containerDefinitions" && len(path) > 1 {
		return fmt.Errorf("%q points into containerDefinitions, which Pulumi sees as one string; use owners.image or owners.env on the service", text)
	}
	if resourceType == SwarmService && path.String() == "mode" {
		return errors.New(`ignoring all of "mode" feeds conflicting settings back to the provider; use "mode.replicated.replicas"`)
	}
	right := path
	if shape, known := shapes[resourceType]; known {
		if right, err = respell(shape, path); err != nil {
			return fmt.Errorf("%q %w", text, err)
		}
	} else if first, ok := path[0].(string); ok {
		right = slices.Concat(resource.PropertyPath{camelCase(first)}, path[1:])
	}
	if at := slices.IndexFunc(right, func(step any) bool { _, isIndex := step.(int); return isIndex || step == "*" }); at >= 0 {
		return fmt.Errorf("%q cannot be applied safely, because Pulumi stops ignoring it when items come or go; ignore all of %q", text, right[:at].String())
	}
	if right.String() != path.String() {
		return fmt.Errorf("%q is not how %s spells it; use %q", text, resourceType, right.String())
	}
	return nil
}

// respell finds the path that was meant.
func respell(t reflect.Type, path resource.PropertyPath) (resource.PropertyPath, error) {
	var right resource.PropertyPath
	for i, step := range path {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		key, isKey := step.(string)
		switch {
		case t.Kind() == reflect.Slice && isKey && key != "*":
			return nil, fmt.Errorf("goes through the list %q; ignore all of it", right.String())
		case t.Kind() == reflect.Slice, t.Kind() == reflect.Map:
			return slices.Concat(right, path[i:]), nil
		case t.Kind() != reflect.Struct:
			return nil, fmt.Errorf("goes below %q, which is a single value; use that", right.String())
		case !isKey, key == "0":
			// Terraform's single-item blocks are objects in Pulumi.
		default:
			keys := fields.Keys(t)
			meant, ok := problem.Closest(key, keys)
			if !ok {
				return nil, fmt.Errorf("names no property at %q; %s", key, problem.Hint(key, keys))
			}
			right, t = append(right, meant), fields.Of(t)[slices.Index(keys, meant)].Type
		}
	}
	return right, nil
}

func camelCase(word string) string {
	parts := strings.FieldsFunc(word, func(r rune) bool { return r == '_' || r == '-' })
	for i, part := range parts {
		first := strings.ToUpper(part[:1])
		if i == 0 {
			first = strings.ToLower(first)
		}
		parts[i] = first + part[1:]
	}
	return strings.Join(parts, "")
}

// Below reports whether a property path is parent or lies inside it.
func Below(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Find returns a path as a tree spells it, allowing for case and underscores.
func Find(tree resource.PropertyValue, path resource.PropertyPath) (resource.PropertyPath, bool) {
	var found resource.PropertyPath
	for _, step := range path {
		keys, want := Keys(tree), fmt.Sprint(step)
		at := slices.Index(keys, resource.PropertyKey(want))
		if at < 0 {
			at = slices.IndexFunc(keys, func(key resource.PropertyKey) bool { return problem.Fold(string(key)) == problem.Fold(want) })
		}
		if at < 0 {
			return nil, false
		}
		found, tree = append(found, string(keys[at])), tree.ObjectValue()[keys[at]]
	}
	return found, true
}

// BelowAny reports whether a property path is one of the parents or lies inside one.
func BelowAny(path string, parents []string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return Below(path, parent) })
}
