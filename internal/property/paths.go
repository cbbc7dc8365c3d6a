package property

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/problem"
)

// CanonicalPath spells a valid path the way Diff does.
func CanonicalPath(text string) string {
	path, err := resource.ParsePropertyPathStrict(text)
	if err != nil {
		return text
	}
	return path.String()
}

// Below reports whether a property path is parent or lies inside it.
func Below(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// UpToList cuts a path at the first list that it enters.
func UpToList(path resource.PropertyPath) resource.PropertyPath {
	if at := slices.IndexFunc(path, func(step any) bool { _, isIndex := step.(int); return isIndex }); at >= 0 {
		return path[:at]
	}
	return path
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
