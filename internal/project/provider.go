package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/moby/sys/atomicwriter"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"github.com/truce-iac/truce/internal/encode"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/problem"
)

const (
	// ProviderName is the Pulumi package of Truce's own provider.
	ProviderName = "truce"
	// ProviderCommand is the first argument with which the truce binary is that provider.
	ProviderCommand = "provider"
	// ProviderFolder holds the launchers, which Pulumi finds by their names.
	ProviderFolder = "provider"
)

// ListsProvider reports whether the project deploys to Swarm with Truce's own provider.
func (p *Project) ListsProvider() bool { return len(p.providerPaths()) > 0 }

func (p *Project) providerPaths() (paths []string) {
	for _, listed := range optional.Or(p.settings.Plugins, workspace.Plugins{}).Providers {
		if listed.Name == ProviderName {
			paths = append(paths, filepath.Clean(listed.Path))
		}
	}
	return paths
}

// File is something to write in a project.
type File struct {
	Name, Text string
	Mode       os.FileMode
}

// Launchers start the provider from whichever truce is on PATH.
var Launchers = []File{
	{ProviderFolder + "/pulumi-resource-truce", "#!/bin/sh\nexec truce " + ProviderCommand + " \"$@\"\n", 0o755},
	{ProviderFolder + "/pulumi-resource-truce.cmd", "@truce " + ProviderCommand + " %*\r\n", 0o644},
	// A script with Windows line ends does not start.
	{ProviderFolder + "/.gitattributes", "pulumi-resource-truce text eol=lf\n", 0o644},
}

// ProviderFiles returns what must be written, in order, for the project to have the provider.
func (p *Project) ProviderFiles() ([]File, error) {
	if p.ListsProvider() && !slices.Contains(p.providerPaths(), ProviderFolder) {
		return nil, nil
	}
	if info, err := os.Stat(p.Path(ProviderFolder)); err == nil && !info.IsDir() {
		return nil, problem.Errorf("%s is a file, and the provider's launcher needs a folder of that name; move it", p.Path(ProviderFolder))
	}
	missing := list.Filter(Launchers, func(f File) bool {
		info, err := os.Stat(p.Path(f.Name))
		// An archive may have lost the launcher's permission to run, which Windows does not have.
		return err != nil || f.Mode&^info.Mode()&0o100 != 0 && runtime.GOOS != "windows"
	})
	if p.ListsProvider() {
		return missing, nil
	}
	text, err := p.Text(p.File)
	if err != nil {
		return nil, err
	}
	text, err = encode.Append(text, "plugins", "providers", encode.Node(struct{ Name, Path string }{ProviderName, ProviderFolder}, func(string, string) string { return "" }))
	return append(missing, File{p.File, string(p.WithLineEndsOf(p.File, text)), 0o644}), err
}

// Write puts each file in place whole, so that a job which dies leaves none half written.
func (p *Project) Write(files []File) error {
	for _, f := range files {
		if err := os.MkdirAll(filepath.Dir(p.Path(f.Name)), 0o755); err != nil {
			return err
		}
		// A file that does not exist yet has no target.
		target, _ := filepath.EvalSymlinks(p.Path(f.Name))
		if info, err := os.Stat(target); err == nil {
			// Only the permission to run is ever added.
			f.Mode = info.Mode().Perm() | f.Mode&0o111
		}
		if err := atomicwriter.WriteFile(cmp.Or(target, p.Path(f.Name)), []byte(f.Text), f.Mode); err != nil {
			return fmt.Errorf("writing %s: %w", f.Name, err)
		}
	}
	return nil
}
