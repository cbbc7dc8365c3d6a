package swarmservice

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi-docker/sdk/v4/go/docker"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
)

func (a Args) containerSpec() docker.ServiceTaskSpecContainerSpecArgs {
	labels := docker.ServiceTaskSpecContainerSpecLabelArray{}
	for _, name := range slices.Sorted(maps.Keys(a.ContainerLabels)) {
		labels = append(labels, docker.ServiceTaskSpecContainerSpecLabelArgs{Label: pulumi.String(name), Value: a.ContainerLabels[name]})
	}
	return docker.ServiceTaskSpecContainerSpecArgs{
		Image:           a.Image,
		Labels:          labels,
		Commands:        a.Command,
		Args:            a.Args,
		Hostname:        optional.Text(a.Hostname),
		Env:             a.Env,
		Dir:             optional.Text(a.Dir),
		User:            optional.Text(a.User),
		Groups:          pulumi.ToStringArray(a.Groups),
		ReadOnly:        optional.Flag(a.ReadOnly),
		StopSignal:      optional.Text(a.StopSignal),
		StopGracePeriod: duration(optional.Or(a.StopGracePeriod, defaultStopGrace)),
		Isolation:       pulumi.String(cmp.Or(a.Isolation, "default")),
		CapAdds:         capabilities(a.CapAdd),
		CapDrops:        capabilities(a.CapDrop),
		Sysctl:          pulumi.ToStringMap(a.Sysctls),
		Privileges:      a.Privileges.inputs(),
		Hosts:           list.Map[docker.ServiceTaskSpecContainerSpecHostArray](a.Hosts, hostInputs),
		Mounts:          list.Map[docker.ServiceTaskSpecContainerSpecMountArray](a.Mounts, Mount.inputs),
		Secrets:         list.Map[docker.ServiceTaskSpecContainerSpecSecretArray](a.Secrets, File.secretInputs),
		Configs:         list.Map[docker.ServiceTaskSpecContainerSpecConfigArray](a.Configs, File.configInputs),
		Healthcheck: docker.ServiceTaskSpecContainerSpecHealthcheckArgs{
			Tests:       pulumi.ToStringArray(healthTest(a.Healthcheck.Test)),
			Interval:    duration(a.Healthcheck.Interval),
			Timeout:     duration(a.Healthcheck.Timeout),
			StartPeriod: duration(a.Healthcheck.StartPeriod),
			Retries:     pulumi.Int(a.Healthcheck.Retries),
		},
		DnsConfig: docker.ServiceTaskSpecContainerSpecDnsConfigArgs{
			Nameservers: pulumi.ToStringArray(a.DNS.Nameservers),
			Searches:    pulumi.ToStringArray(a.DNS.Search),
			Options:     pulumi.ToStringArray(a.DNS.Options),
		},
	}
}

func healthTest(test []string) []string {
	if len(test) == 1 && !slices.Contains([]string{"NONE", "CMD", "CMD-SHELL"}, test[0]) {
		return []string{"CMD-SHELL", test[0]}
	}
	return test
}

// capabilities spells names as the docker CLI does.
func capabilities(names []string) pulumi.StringArray {
	return sorted(list.Map[[]string](names, func(name string) string {
		if name = strings.ToUpper(name); name == "ALL" {
			return name
		}
		return "CAP_" + strings.TrimPrefix(name, "CAP_")
	}))
}

func splitHost(entry string) (host, ip string) {
	at := strings.IndexAny(entry, ":=")
	if at <= 0 {
		return entry, ""
	}
	return entry[:at], strings.Trim(entry[at+1:], "[] ")
}

func hostInputs(entry string) docker.ServiceTaskSpecContainerSpecHostInput {
	host, ip := splitHost(entry)
	return docker.ServiceTaskSpecContainerSpecHostArgs{Host: pulumi.String(host), Ip: pulumi.String(ip)}
}

func (p Privileges) inputs() docker.ServiceTaskSpecContainerSpecPrivilegesPtrInput {
	if p == (Privileges{}) {
		return nil
	}
	var args docker.ServiceTaskSpecContainerSpecPrivilegesArgs
	if file := optional.Text(p.CredentialSpec.File); file != nil {
		// The provider overwrites the file with whatever is in registry, even nothing.
		args.CredentialSpec = docker.ServiceTaskSpecContainerSpecPrivilegesCredentialSpecArgs{File: file, Registry: file}
	}
	if s := p.SELinux; s != (SELinux{}) {
		args.SeLinuxContext = docker.ServiceTaskSpecContainerSpecPrivilegesSeLinuxContextArgs{
			Disable: optional.Flag(s.Disable), User: optional.Text(s.User), Role: optional.Text(s.Role), Type: optional.Text(s.Type), Level: optional.Text(s.Level),
		}
	}
	return args
}

func (m Mount) asSent() Mount {
	if m.Tmpfs != nil && *m.Tmpfs != (TmpfsOptions{}) {
		m.Type, m.Volume = "volume", m.Tmpfs.asVolume()
	}
	return m
}

func (m Mount) inputs() docker.ServiceTaskSpecContainerSpecMountInput {
	m = m.asSent()
	args := docker.ServiceTaskSpecContainerSpecMountArgs{
		Type: pulumi.String(cmp.Or(m.Type, "volume")), Source: optional.Text(m.Source), Target: pulumi.String(m.Target), ReadOnly: optional.Flag(m.ReadOnly),
	}
	if m.Bind != nil && m.Bind.Propagation != "" {
		args.BindOptions = docker.ServiceTaskSpecContainerSpecMountBindOptionsArgs{Propagation: pulumi.String(m.Bind.Propagation)}
	}
	if v := m.Volume; v != nil && (v.NoCopy || v.Driver != "" || len(v.Labels)+len(v.Options) > 0) {
		labels := docker.ServiceTaskSpecContainerSpecMountVolumeOptionsLabelArray{}
		for _, name := range slices.Sorted(maps.Keys(v.Labels)) {
			labels = append(labels, docker.ServiceTaskSpecContainerSpecMountVolumeOptionsLabelArgs{Label: pulumi.String(name), Value: pulumi.String(v.Labels[name])})
		}
		args.VolumeOptions = docker.ServiceTaskSpecContainerSpecMountVolumeOptionsArgs{
			NoCopy: optional.Flag(v.NoCopy), Labels: labels, DriverName: optional.Text(v.Driver), DriverOptions: v.Options,
		}
	}
	return args
}

// asVolume gives the same tmpfs through the local driver, because tmpfsOptions crashes the provider.
func (t TmpfsOptions) asVolume() *VolumeOptions {
	options := "noexec,nosuid,nodev"
	if t.Size > 0 {
		options += fmt.Sprintf(",size=%d", t.Size)
	}
	if t.Mode != nil {
		options += ",mode=" + t.Mode.String()
	}
	return &VolumeOptions{NoCopy: true, Driver: "local", Options: pulumi.ToStringMap(map[string]string{"type": "tmpfs", "device": "tmpfs", "o": options})}
}

func (f File) secretInputs() docker.ServiceTaskSpecContainerSpecSecretInput {
	uid, gid, mode := f.ownership()
	return docker.ServiceTaskSpecContainerSpecSecretArgs{
		SecretId: f.ID, SecretName: f.Source, FileName: pulumi.String(f.Target), FileUid: uid, FileGid: gid, FileMode: mode,
	}
}

func (f File) configInputs() docker.ServiceTaskSpecContainerSpecConfigInput {
	uid, gid, mode := f.ownership()
	return docker.ServiceTaskSpecContainerSpecConfigArgs{
		ConfigId: f.ID, ConfigName: f.Source, FileName: pulumi.String(f.Target), FileUid: uid, FileGid: gid, FileMode: mode,
	}
}

func (f File) ownership() (uid, gid pulumi.String, mode pulumi.Int) {
	return pulumi.String(cmp.Or(f.UID, "0")), pulumi.String(cmp.Or(f.GID, "0")), pulumi.Int(optional.Or(f.Mode, 0o444))
}
