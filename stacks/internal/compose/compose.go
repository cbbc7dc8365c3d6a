// Package compose reads Compose files as docker stack deploy does. compose-go reads the small languages
// inside them: interpolation, ports and volumes. Its loader is not used, because it follows docker compose
// where the two tools differ, stops at the first error, knows no lines, and turns 1.10 into 1.1.
package compose

import (
	"cmp"
	"maps"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/problem"
)

// Swarm's limits on content.
const (
	LargestSecret = 500<<10 - 1
	LargestConfig = 1000<<10 - 1
)

// The labels by which docker stack finds its own.
const (
	namespaceLabel = "com.docker.stack.namespace"
	imageLabel     = "com.docker.stack.image"
)

var objectName = regexp.MustCompile(`^[a-zA-Z0-9]([\w.-]{0,62}[a-zA-Z0-9])?$`)

// Stack is what some Compose files deploy. Its services refer to the rest by live name.
type Stack struct {
	Services         map[string]Service
	Networks         []Network
	Secrets, Configs []Content
	Warnings         problem.List
}

// Network is a network to make.
type Network struct {
	Name, Driver, IPAMDriver string
	Attachable, Internal     bool
	Subnets                  []string
	Options, Labels          map[string]string
}

// Content is a secret or a config to make.
type Content struct {
	Name, Data string
	Labels     map[string]string
}

// Variables looks up a variable for interpolation.
type Variables func(name string) (fields.Value, bool)

type loader struct {
	folder    *decode.Folder
	name      string
	variables Variables
	// dir is the first file's folder, to which the paths in every file are relative.
	dir     string
	origins map[*yaml.Node]string

	doc  *decode.Document
	file file
	// used holds the paths of the networks and volumes that services name.
	used               map[string]bool
	problems, warnings problem.List
}

// Load merges files into the stack called name. The stack is nil if a file could not be read at all.
func Load(folder *decode.Folder, name string, files []string, variables Variables) (*Stack, problem.List) {
	l := &loader{folder: folder, name: name, variables: variables, dir: filepath.Dir(files[0]), origins: map[*yaml.Node]string{}, used: map[string]bool{}}
	var root *yaml.Node
	complete := true
	for _, name := range files {
		doc, err := folder.Parse(name)
		if err != nil {
			l.problems, complete = append(l.problems, problem.From(err)...), false
		} else if doc.Root != nil {
			root = merge("", root, (&reader{l, doc}).read("", "", doc.Root))
		}
	}
	if !complete {
		return nil, l.problems
	}
	l.doc = decode.Assemble(files[0], root, l.origins)
	l.problems = append(l.problems, l.doc.Decode(&l.file, decode.Options{})...)
	if len(l.file.Services) == 0 {
		l.problems.Addf("services", "is required; list at least one service under it")
	}
	stack := &Stack{Services: map[string]Service{}}
	for key, declared := range l.file.Services {
		stack.Services[key] = l.service(key, declared)
	}
	stack.Networks = l.networks()
	stack.Secrets, stack.Configs = l.contents("secrets", l.file.Secrets, LargestSecret), l.contents("configs", l.file.Configs, LargestConfig)
	l.checkVolumes()
	stack.Warnings = l.doc.Locate(l.warnings)
	return stack, l.doc.Locate(l.problems)
}

func (l *loader) liveName(key string, o object) string {
	if o.isExternal() {
		return cmp.Or(o.External.Name, o.Name, key)
	}
	return cmp.Or(o.Name, l.name+"_"+key)
}

func (l *loader) labelled(labels map[string]string) map[string]string {
	all := maps.Collect(maps.All(labels))
	all[namespaceLabel] = l.name
	return all
}

// path gives the name by which the project's folder knows a file that a Compose file names.
func (l *loader) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(l.dir, name)
}

// makes reports whether the stack makes an object; settings is whether the file says how.
func (l *loader) makes(at, key string, o object, settings bool) bool {
	switch name := l.liveName(key, o); {
	case !o.isExternal() && !objectName.MatchString(name):
		l.problems.Addf(at+".name", "%q is not a Swarm name; use up to 64 letters, digits, ., - and _", name)
	case !o.isExternal():
		return true
	case o.Name != "" && o.External.Name != "":
		l.problems.Addf(at+".external.name", "cannot be used with name; write external: true")
	case settings || len(o.Labels) > 0:
		l.warnings.Addf(at, "is external, so its other settings are ignored; remove them")
	}
	return false
}

func (l *loader) networks() []Network {
	declared := maps.Collect(maps.All(l.file.Networks))
	if l.used["networks.default"] {
		declared["default"] = l.file.Networks["default"]
	}
	var networks []Network
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		n, at := declared[key], "networks."+key
		if !l.used[at] {
			l.warnings.Addf(at, "no service joins it, so it is ignored; use it or remove it")
			continue
		}
		if !l.makes(at, key, n.Object, n.Attachable || n.Internal || n.Driver+n.IPAM.Driver != "" || len(n.DriverOpts)+len(n.IPAM.Config) > 0) {
			continue
		}
		if slices.Contains([]string{"bridge", "host", "null"}, n.Driver) {
			l.problems.Addf(at+".driver", "a %s network belongs to one node, so Swarm services cannot join it; use overlay", n.Driver)
		}
		made := Network{
			Name: l.liveName(key, n.Object), Driver: n.Driver, IPAMDriver: n.IPAM.Driver, Attachable: n.Attachable, Internal: n.Internal,
			Options: n.DriverOpts, Labels: l.labelled(n.Object.Labels),
		}
		for i, pool := range n.IPAM.Config {
			if _, err := netip.ParsePrefix(pool.Subnet); err != nil {
				l.problems.Addf(problem.Index(at+".ipam.config", i)+".subnet", "%q is not a subnet; write it like 10.20.0.0/24", pool.Subnet)
			}
			made.Subnets = append(made.Subnets, pool.Subnet)
		}
		networks = append(networks, made)
	}
	return networks
}

func (l *loader) checkVolumes() {
	for key, v := range l.file.Volumes {
		if at := "volumes." + key; !l.used[at] {
			l.warnings.Addf(at, "no service mounts it, so it is ignored; use it or remove it")
		} else if v.Object.isExternal() {
			l.makes(at, key, v.Object, v.Driver != "" || len(v.DriverOpts) > 0)
		}
	}
}

func (l *loader) contents(section string, declared map[string]content, largest int) []Content {
	var all []Content
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		c, at := declared[key], section+"."+key
		if !l.makes(at, key, c.Object, c.File != "") {
			continue
		}
		if c.File == "" {
			l.problems.Addf(at+".file", "is required; name a file, or write external: true")
			continue
		}
		data, err := l.folder.Bytes(l.path(c.File))
		if err != nil {
			l.problems.Addf(at+".file", "%s", unreadable(err))
		} else if len(data) == 0 || len(data) > largest {
			l.problems.Addf(at+".file", "has %d bytes; Swarm takes 1 to %d", len(data), largest)
		}
		all = append(all, Content{Name: l.liveName(key, c.Object), Data: string(data), Labels: l.labelled(c.Object.Labels)})
	}
	return all
}
