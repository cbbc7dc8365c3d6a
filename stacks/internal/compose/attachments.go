package compose

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/format"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/components/swarmservice"
	"github.com/truce-iac/truce/internal/problem"
)

// mostPorts bounds what the ranges of one service expand to.
const mostPorts = 20_000

var (
	absolutePath = regexp.MustCompile(`^(/|[a-zA-Z]:|\\\\)`)
	mountOptions = append([]string{"ro", "rw", "nocopy"}, format.Propagations...)
)

// list gathers the items of one field of Args.
type list[T any] struct {
	*converter
	field string
	all   []T
	// taken holds the index and the file of the item that has each identity.
	taken map[string]slot
}

type slot struct {
	index int
	file  string
}

func newList[T any](c *converter, field string) *list[T] {
	return &list[T]{converter: c, field: field, taken: map[string]slot{}}
}

// put adds the item written at key. It replaces one of the same identity from an earlier file.
func (l *list[T]) put(key, identity string, item T) {
	var file string
	for _, place := range l.Service.doc.Locate(problem.List{{Field: l.at(key)}}) {
		file = place.File
	}
	if file == "" {
		// The item could not be read, which has been reported.
		return
	}
	to, taken := l.taken[identity]
	if !taken || identity == "" || to.file == file {
		to.index, l.all = len(l.all), append(l.all, item)
	}
	l.all[to.index], l.taken[identity] = item, slot{to.index, file}
	l.items[problem.Index(l.field, to.index)] = key
}

func (c *converter) at(key string) string { return c.Service.path + "." + key }

func undeclared[T any](c *converter, key, section, name string, declared map[string]T) {
	remedy := fmt.Sprintf("add it to the top-level %s", section)
	if meant, ok := problem.Closest(name, slices.Sorted(maps.Keys(declared))); ok {
		remedy = fmt.Sprintf("did you mean %q?", meant)
	}
	c.problems.Addf(c.at(key), "%q is not declared; %s", name, remedy)
}

func (c *converter) attachments(service string, joined map[string]attachment) []swarmservice.Network {
	if len(joined) == 0 {
		joined = map[string]attachment{"default": {}}
	}
	networks := newList[swarmservice.Network](c, "networks")
	for _, key := range slices.Sorted(maps.Keys(joined)) {
		declared, ok := c.file.Networks[key]
		if !ok && key != "default" {
			undeclared(c, "networks."+key, "networks", key, c.file.Networks)
			continue
		}
		c.used["networks."+key] = true
		name, aliases := c.liveName(key, declared.Object), joined[key].Aliases
		// Docker's own networks have no service discovery.
		if !slices.Contains([]string{"host", "bridge", "none", "default"}, name) {
			aliases = append(aliases, service)
		}
		networks.put("networks."+key, "", swarmservice.Network{Name: pulumi.String(name), Aliases: aliases, DriverOptions: joined[key].DriverOpts})
	}
	return networks.all
}

func (c *converter) ports(declared []port) []swarmservice.Port {
	ports := newList[swarmservice.Port](c, "ports")
	for i, p := range declared {
		key := problem.Index("ports", i)
		each := []swarmservice.Port{{Target: p.Target, Published: p.Published, Protocol: p.Protocol, Mode: p.Mode}}
		if p.short != "" {
			each = c.shortPorts(key, p.short)
		}
		if len(ports.all)+len(each) > mostPorts {
			c.problems.Addf(c.at(key), "takes the service past %d ports; join the host's network instead", mostPorts)
			return nil
		}
		for _, p := range each {
			identity := ""
			if p.Published != 0 {
				identity = fmt.Sprint(p.Published, cmp.Or(p.Protocol, "tcp"))
			}
			ports.put(key, identity, p)
		}
	}
	return ports.all
}

func (c *converter) shortPorts(key, text string) []swarmservice.Port {
	parsed, err := types.ParsePortConfig(text)
	if err != nil {
		c.problems.Addf(c.at(key), "%q is not [published:]target[/protocol]; write it like 8080:80 or 7000-7002:7000-7002/udp", text)
	}
	var ports []swarmservice.Port
	for i, p := range parsed {
		if i == 0 && p.HostIP != "" && p.HostIP != "0.0.0.0" {
			c.warnings.Addf(c.at(key), "the address %s is ignored, as it is by docker stack deploy, so the port is open on every interface; remove it", p.HostIP)
		}
		from, to, _ := strings.Cut(p.Published, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(cmp.Or(to, from))
		for published := first; published <= last; published++ {
			ports = append(ports, swarmservice.Port{Target: int(p.Target), Published: published, Protocol: p.Protocol})
		}
	}
	return ports
}

func (c *converter) mounts(declared []mount) []swarmservice.Mount {
	mounts := newList[swarmservice.Mount](c, "mounts")
	for i, m := range declared {
		key := problem.Index("volumes", i)
		if m.short != "" && !c.shortMount(key, &m) {
			continue
		}
		args := swarmservice.Mount{Type: m.Type, Source: m.Source, Target: m.Target, ReadOnly: m.ReadOnly, Bind: m.Bind}
		if m.Volume.NoCopy {
			args.Volume = &swarmservice.VolumeOptions{NoCopy: true}
		}
		if m.Tmpfs.Size > 0 {
			args.Tmpfs = &swarmservice.TmpfsOptions{Size: m.Tmpfs.Size}
		}
		switch kind := cmp.Or(m.Type, "volume"); {
		case kind == "npipe", kind == "image", kind == "cluster":
			c.problems.Addf(c.at(key)+".type", "%s cannot be deployed, because the Docker provider has no such mounts; use volume, bind or tmpfs", kind)
			continue
		case kind == "bind" && m.Source != "":
			args.Source = c.hostPath(m.Source)
		case kind == "volume" && m.Source != "":
			if !c.linkVolume(key, &args) {
				continue
			}
		case kind == "volume" && m.Volume.NoCopy:
			args.Volume = nil
			c.warnings.Addf(c.at(key), "nocopy is ignored on a volume with no name, as it is by docker stack deploy; give a source")
		}
		mounts.put(key, m.Target, args)
	}
	return mounts.all
}

func (c *converter) shortMount(key string, m *mount) bool {
	parsed, err := format.ParseVolume(m.short)
	if err != nil {
		c.problems.Addf(c.at(key), "%q is not [source:]target[:options]; write it like data:/var/lib/data:ro", m.short)
		return false
	}
	m.Type, m.Source, m.Target, m.ReadOnly = parsed.Type, parsed.Source, parsed.Target, parsed.ReadOnly
	m.Volume.NoCopy = parsed.Volume != nil && parsed.Volume.NoCopy
	if parsed.Bind != nil && parsed.Bind.Propagation != "" {
		m.Bind = &swarmservice.BindOptions{Propagation: parsed.Bind.Propagation}
	}
	if options, ok := strings.CutPrefix(m.short, m.Source+":"+m.Target+":"); ok {
		for option := range strings.SplitSeq(options, ",") {
			if !slices.Contains(mountOptions, option) {
				c.warnings.Addf(c.at(key), "the option %q is ignored, as it is by docker stack deploy; remove it", option)
			}
		}
	}
	return true
}

// hostPath makes a bind mount's source absolute on this machine, as Docker does.
func (c *converter) hostPath(source string) string {
	if rest, ok := strings.CutPrefix(source, "~"); ok {
		home, _ := c.variables("HOME")
		if home.Text == "" || home.Secret {
			return source
		}
		source = home.Text + rest
	}
	if absolutePath.MatchString(source) {
		return source
	}
	return c.folder.Path(filepath.Join(c.dir, source))
}

func (c *converter) linkVolume(key string, m *swarmservice.Mount) bool {
	declared, ok := c.file.Volumes[m.Source]
	if !ok {
		undeclared(c, key, "volumes", m.Source, c.file.Volumes)
		return false
	}
	c.used["volumes."+m.Source] = true
	m.Source = c.liveName(m.Source, declared.Object)
	if !declared.Object.isExternal() {
		m.Volume = &swarmservice.VolumeOptions{
			NoCopy: m.Volume != nil, Labels: c.labelled(declared.Object.Labels), Driver: declared.Driver, Options: declared.DriverOpts,
		}
	}
	return true
}

func (c *converter) files(section string, references []reference, declared map[string]content) []swarmservice.File {
	files := newList[swarmservice.File](c, section)
	for i, r := range references {
		key := problem.Index(section, i)
		source, ok := declared[r.Source]
		if !ok {
			undeclared(c, key, section, r.Source, declared)
			continue
		}
		files.put(key, r.Source, swarmservice.File{
			Source: pulumi.String(c.liveName(r.Source, source.Object)), Target: cmp.Or(r.Target, r.Source),
			UID: r.UID, GID: r.GID, Mode: (*swarmservice.FileMode)(r.Mode),
		})
	}
	return files.all
}
