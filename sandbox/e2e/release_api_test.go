package e2e

import (
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const modulePath = "github.com/truce-iac/truce"

// released is the folder that make released fills with the last release's source and binaries.
func released(t *testing.T, parts ...string) string {
	path := filepath.Join(append([]string{repository(t), ".sandbox", "released"}, parts...)...)
	_, err := os.Stat(path)
	require.NoError(t, err, "run: make released")
	return path
}

func publicPackages(t *testing.T, dir string) map[string]*types.Package {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes, Env: append(os.Environ(), "GOPROXY=off")}, "./...")
	require.NoError(t, err)
	public := map[string]*types.Package{}
	for _, p := range loaded {
		require.Empty(t, p.Errors, p.PkgPath)
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal/") {
			public[p.PkgPath] = p.Types
		}
	}
	return public
}

// incompatibilities lists what would break a program that was written against the old packages.
func incompatibilities(old, current map[string]*types.Package) []string {
	var found []string
	for path, before := range old {
		after := current[path]
		if after == nil {
			found = append(found, path+": removed")
			continue
		}
		for _, change := range apidiff.Changes(before, after).Changes {
			if !change.Compatible && !onlyMoved(change.Message) {
				found = append(found, path+": "+change.Message)
			}
		}
		// apidiff takes an alias of an internal type on trust, though programs use its fields and methods.
		for _, name := range before.Scope().Names() {
			alias, isType := before.Scope().Lookup(name).(*types.TypeName)
			if now := after.Scope().Lookup(name); isType && alias.Exported() && alias.IsAlias() && now != nil {
				has := members(now.Type(), name, map[string]bool{})
				for member := range members(alias.Type(), name, map[string]bool{}) {
					if !has[member] {
						found = append(found, path+": removed or changed: "+member)
					}
				}
			}
		}
	}
	return found
}

var changedType = regexp.MustCompile(`: changed from (\S+) to (\S+)$`)

// onlyMoved reports an internal type that has moved behind its public alias. No program can tell, and its members
// are compared apart.
func onlyMoved(message string) bool {
	match := changedType.FindStringSubmatch(message)
	return match != nil && (match[1] == match[2] || strings.Contains(match[1], "/internal/") && strings.Contains(match[2], "/internal/"))
}

// members adds the exported fields and methods of a type, and of the module's types that its fields lead to.
func members(t types.Type, path string, into map[string]bool) map[string]bool {
	unqualified := func(t types.Type) string { return types.TypeString(t, func(*types.Package) string { return "" }) }
	switch t := types.Unalias(t).(type) {
	case interface{ Elem() types.Type }:
		members(t.Elem(), path, into)
	case *types.Named:
		if t.Obj().Pkg() == nil || !strings.HasPrefix(t.Obj().Pkg().Path(), modulePath) {
			break
		}
		for method := range t.Methods() {
			if method.Exported() {
				into[path+"."+method.Name()+" "+unqualified(method.Type())] = true
			}
		}
		fields, _ := t.Underlying().(*types.Struct)
		for i := 0; fields != nil && i < fields.NumFields(); i++ {
			if field := fields.Field(i); field.Exported() {
				into[fmt.Sprintf("%s.%s %s json:%q", path, field.Name(), unqualified(field.Type()), reflect.StructTag(fields.Tag(i)).Get("json"))] = true
				members(field.Type(), path+"."+field.Name(), into)
			}
		}
	}
	return into
}

func TestTheGoAPIIsCompatibleWithTheRelease(t *testing.T) {
	t.Parallel()
	old := publicPackages(t, released(t))
	require.Contains(t, old, modulePath+"/automation")
	assert.Empty(t, incompatibilities(old, publicPackages(t, repository(t))))
}

func TestTheAPIComparisonNoticesABreak(t *testing.T) {
	t.Parallel()
	module := func(public, internal string) map[string]*types.Package {
		p := newFolder(t)
		p.write("go.mod", "module "+modulePath+"\n\ngo 1.26\n")
		p.write("internal/inner/inner.go", "package inner\n"+internal)
		p.write("outer/outer.go", "package outer\nimport \""+modulePath+"/internal/inner\"\ntype Report = inner.Report\n"+public)
		return publicPackages(t, p.dir)
	}
	old := module("func Up(stack string) {}", "type Report struct{ Service string }")
	assert.Empty(t, incompatibilities(old, module("func Up(stack string) {}\nfunc Down() {}", "type Report struct{ Service, Target string }")))
	broken := incompatibilities(old, module("func Up(stack int) {}", "type Report struct{ Key string }"))
	assert.Regexp(t, regexp.MustCompile(`(?s)Up: changed.*Report\.Service`), strings.Join(broken, "\n"))
}

func TestTheReleasedExamplesCompileAgainstThisModule(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	// A module of its own, which can reach no internal package.
	requirements := strings.Replace(p.must("cat", filepath.Join(repository(t), "go.mod")).stdout, "module "+modulePath, "module example.test/shop", 1)
	p.write("go.mod", fmt.Sprintf("%s\nrequire %s v0.0.0\nreplace %[2]s => %s\n", requirements, modulePath, repository(t)))
	p.must("cp", "-r", filepath.Join(repository(t), "go.sum"), released(t, "examples", "embed"), released(t, "sandbox", "cmd", "library"), p.dir)
	p.with("GOPROXY=off").must("go", "vet", "./embed", "./library")
}
