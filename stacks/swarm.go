package stacks

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/netip"
	"slices"

	"github.com/pulumi/pulumi-docker/sdk/v4/go/docker"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/components/swarmservice"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/program"
	"github.com/truce-iac/truce/internal/resolve"
)

// Swarm adds this option to every overlay network.
const vxlanOption = `options["com.docker.network.driver.overlay.vxlanid_list"]`

// object is a network, secret or config that the stack makes.
type object struct{ id, name pulumi.StringInput }

func (b *builder) declareSwarm() error {
	networks, err := declareEach(b.file.Networks, b.declareNetwork)
	if err != nil {
		return err
	}
	secrets, err := declareEach(b.file.Secrets, b.declareSecret)
	if err != nil {
		return err
	}
	configs, err := declareEach(b.file.Configs, b.declareConfig)
	if err != nil {
		return err
	}
	namedNetworks := byLiveName(networks, func(key string) string { return b.liveName(b.file.Networks[key].Name, key) })
	namedSecrets := byLiveName(secrets, func(key string) string { return b.file.Secrets[key].Name })
	namedConfigs := byLiveName(configs, func(key string) string { return b.file.Configs[key].Name })
	for key, service := range b.file.Swarm {
		networks, secrets, configs := networks, secrets, configs
		if service.origin != nil {
			networks, secrets, configs = namedNetworks, namedSecrets, namedConfigs
		} else {
			service.Mounts = list.Map[[]swarmservice.Mount](service.Mounts, b.linkVolume)
		}
		service.Secrets, service.Configs = linkFiles(service.Secrets, secrets), linkFiles(service.Configs, configs)
		service.Networks = list.Map[[]swarmservice.Network](service.Networks, func(n swarmservice.Network) swarmservice.Network {
			key, _ := fields.Literal(n.Name)
			n.ID = networks[key].id
			return n
		})
		b.start("swarm", key, func() (pulumi.Map, error) {
			made, err := swarmservice.New(b.ctx, key, service.Args, service.History.options()...)
			if err != nil {
				return nil, err
			}
			return pulumi.Map{"id": made.ServiceID, "name": made.Name, "ports": made.Ports}, nil
		})
	}
	return nil
}

func declareEach[T any](section map[string]T, declare func(string, T) (object, error)) (map[string]object, error) {
	made := map[string]object{}
	for key, declared := range section {
		var err error
		if made[key], err = declare(key, declared); err != nil {
			return nil, err
		}
	}
	return made, nil
}

func byLiveName(made map[string]object, nameOf func(key string) string) map[string]object {
	named := map[string]object{}
	for key, o := range made {
		if name := nameOf(key); name != "" {
			named[name] = o
		}
	}
	return named
}

func linkFiles(files []swarmservice.File, declared map[string]object) []swarmservice.File {
	return list.Map[[]swarmservice.File](files, func(f swarmservice.File) swarmservice.File {
		key, _ := fields.Literal(f.Source)
		if made, ok := declared[key]; ok {
			f.ID, f.Source, f.Target = made.id, made.name, cmp.Or(f.Target, key)
		}
		return f
	})
}

// linkVolume puts a declared volume's settings on the mount. A volume belongs to one node, so each
// node makes its own from them, as with docker stack deploy.
func (b *builder) linkVolume(m swarmservice.Mount) swarmservice.Mount {
	declared, ok := b.file.Volumes[m.Source]
	if !ok || cmp.Or(m.Type, "volume") != "volume" {
		return m
	}
	options := optional.Or(m.Volume, swarmservice.VolumeOptions{})
	options.Driver = cmp.Or(options.Driver, declared.Driver)
	options.Labels, options.Options = overlay(declared.Labels, options.Labels), overlay(declared.Options, options.Options)
	m.Source, m.Volume = b.liveName(declared.Name, m.Source), &options
	return m
}

func overlay[M ~map[string]V, V any](base, top M) M {
	merged := M{}
	maps.Copy(merged, base)
	maps.Copy(merged, top)
	return merged
}

func (b *builder) declareNetwork(key string, n network) (object, error) {
	args := &docker.NetworkArgs{
		Name: pulumi.String(b.liveName(n.Name, key)), Driver: pulumi.String(cmp.Or(n.Driver, "overlay")),
		Attachable: optional.Flag(n.Attachable), Internal: optional.Flag(n.Internal), Ipv6: optional.Flag(n.IPv6), IpamDriver: optional.Text(n.IPAMDriver),
		Labels: list.Map[docker.NetworkLabelArray](slices.Sorted(maps.Keys(n.Labels)), func(name string) docker.NetworkLabelInput {
			return docker.NetworkLabelArgs{Label: pulumi.String(name), Value: pulumi.String(n.Labels[name])}
		}),
	}
	opts := []pulumi.ResourceOption{b.held}
	if len(n.Options) > 0 {
		args.Options, opts = pulumi.ToStringMap(n.Options), append(opts, pulumi.IgnoreChanges([]string{vxlanOption}))
	}
	if len(n.Subnets) > 0 {
		args.IpamConfigs = list.Map[docker.NetworkIpamConfigArray](n.Subnets, func(subnet string) docker.NetworkIpamConfigInput {
			// Swarm would choose this gateway itself, and the provider would then see a change.
			return docker.NetworkIpamConfigArgs{Subnet: pulumi.String(subnet), Gateway: pulumi.String(netip.MustParsePrefix(subnet).Masked().Addr().Next().String())}
		})
	}
	made, err := docker.NewNetwork(b.ctx, key, args, opts...)
	if err != nil {
		return object{}, err
	}
	return object{made.ID().ToStringOutput(), made.Name}, nil
}

// Content cannot change and an object in use cannot go, so unless a name is fixed, Pulumi generates
// one: the new object is made, the services move to it, and the old one is deleted last.

func (b *builder) declareSecret(key string, c content) (object, error) {
	if text, literal := fields.Literal(c.Data); literal {
		program.Of(b.ctx).Secrets.Add(text)
	}
	resource, err := b.nameContent(liveswarm.Secret, key, &c)
	if err != nil {
		return object{}, err
	}
	made, err := docker.NewSecret(b.ctx, resource, &docker.SecretArgs{
		Name: optional.Text(c.Name), Data: resolve.Secret(c.encoded()),
		Labels: list.Map[docker.SecretLabelArray](slices.Sorted(maps.Keys(c.Labels)), func(name string) docker.SecretLabelInput {
			return docker.SecretLabelArgs{Label: pulumi.String(name), Value: pulumi.String(c.Labels[name])}
		}),
	}, b.held)
	if err != nil {
		return object{}, err
	}
	return object{made.ID().ToStringOutput(), made.Name}, nil
}

func (b *builder) declareConfig(key string, c content) (object, error) {
	resource, err := b.nameContent(liveswarm.Config, key, &c)
	if err != nil {
		return object{}, err
	}
	made, err := docker.NewServiceConfig(b.ctx, resource, &docker.ServiceConfigArgs{Name: optional.Text(c.Name), Data: c.encoded()}, b.held)
	if err != nil {
		return object{}, err
	}
	return object{made.ID().ToStringOutput(), made.Name}, nil
}

func (c content) encoded() pulumi.StringOutput {
	return c.Data.ToStringOutput().ApplyT(func(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }).(pulumi.StringOutput)
}
