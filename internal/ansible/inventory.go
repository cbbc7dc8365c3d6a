// Package ansible turns fleets into Ansible inventories, waits for their SSH servers and runs playbooks.
package ansible

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	livefleet "github.com/truce-iac/truce/internal/platform/fleet"
)

// Launched is the group of the hosts that are not yet provisioned.
const Launched = "launched"

// SSH says how a fleet's hosts are reached.
type SSH struct {
	Address  string        `yaml:"address" enum:"private,public,private-dns,public-dns" doc:"which address is ansible_host; default private"`
	User     string        `yaml:"user" doc:"default as Ansible's own settings say"`
	Port     int           `yaml:"port" max:"65535" doc:"default 22"`
	HostKeys string        `yaml:"hostKeys" enum:"known,accept-new" doc:"accept-new trusts an instance's key on first contact; default known, which leaves it to your SSH settings"`
	Probe    *bool         `yaml:"probe" doc:"wait for each host's SSH banner; default true, and false suits hosts behind a bastion"`
	Timeout  time.Duration `yaml:"timeout" doc:"deadline for the fleet to be complete and answer; default 10m"`
}

// Or fills in what is not set from other.
func (s SSH) Or(other SSH) SSH {
	return SSH{
		cmp.Or(s.Address, other.Address), cmp.Or(s.User, other.User), cmp.Or(s.Port, other.Port),
		cmp.Or(s.HostKeys, other.HostKeys), cmp.Or(s.Probe, other.Probe), cmp.Or(s.Timeout, other.Timeout),
	}
}

// AcceptsNewKeys reports whether an unknown host key is trusted.
func (s SSH) AcceptsNewKeys() bool { return s.HostKeys == "accept-new" }

// Host is an instance and the way to it.
type Host struct {
	livefleet.Instance
	// Fleet is the key in the stack, or else the group's name.
	Fleet string
	SSH   SSH
}

func (h Host) address() string {
	return map[string]string{"": h.PrivateIP, "private": h.PrivateIP, "public": h.PublicIP, "private-dns": h.PrivateDNS, "public-dns": h.PublicDNS}[h.SSH.Address]
}

// Inventory is the hosts of some fleets, in order of ID.
type Inventory struct {
	Fleets []string
	Hosts  []Host
}

// Launched lists the IDs of the hosts that are not yet provisioned.
func (inv Inventory) Launched() []string { return inv.groups()[Launched] }

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_]`)

// groups never holds a nil list, which Ansible refuses. The prefixes keep names clear of its reserved ones.
func (inv Inventory) groups() map[string][]string {
	valid := func(name string) string { return notInNames.ReplaceAllString(name, "_") }
	groups := map[string][]string{Launched: {}}
	for _, fleet := range inv.Fleets {
		groups[valid("fleet_"+fleet)] = []string{}
	}
	for _, h := range inv.Hosts {
		names := map[string]bool{valid("zone_" + h.Zone): true, valid("fleet_" + h.Fleet): h.Fleet != "", Launched: !h.Provisioned()}
		for key, value := range h.Tags {
			if !strings.HasPrefix(key, "aws:") && key != livefleet.ProvisionedTag {
				names[valid("tag_"+key+"_"+value)] = true
			}
		}
		for name, member := range names {
			if member {
				groups[name] = append(groups[name], h.ID)
			}
		}
	}
	return groups
}

// variables are a host's, as a tree whose leaves are text or a number. Each format writes it its own way.
type variables []variable

type variable struct {
	name   string
	text   string
	number int
	// entries is not nil for a mapping.
	entries variables
}

func (h Host) variables() variables {
	var keyOptions string
	if h.SSH.AcceptsNewKeys() {
		// Addresses are reused, so keys are remembered by instance.
		keyOptions = "-o StrictHostKeyChecking=accept-new -o HostKeyAlias=" + h.ID
	}
	tags := variables{}
	for _, key := range slices.Sorted(maps.Keys(h.Tags)) {
		name := key
		if strings.HasPrefix(key, "__ansible_") {
			// Such a key would make Ansible decode the whole mapping as one of its own types.
			name = "tag" + key
		}
		tags = append(tags, variable{name: name, text: h.Tags[key]})
	}
	return slices.DeleteFunc(variables{
		{name: "ansible_host", text: h.address()},
		{name: "ansible_port", number: h.SSH.Port},
		{name: "ansible_user", text: h.SSH.User},
		{name: "ansible_ssh_extra_args", text: keyOptions},
		{name: "ansible_scp_extra_args", text: keyOptions},
		{name: "ansible_sftp_extra_args", text: keyOptions},
		{name: "ec2_fleet", text: h.Fleet},
		{name: "ec2_zone", text: h.Zone},
		{name: "ec2_instance_type", text: h.Type},
		{name: "ec2_image_id", text: h.Image},
		{name: "ec2_launch_time", text: h.Launched.UTC().Format(time.RFC3339)},
		{name: "ec2_private_ip", text: h.PrivateIP},
		{name: "ec2_public_ip", text: h.PublicIP},
		{name: "ec2_state", text: h.State},
		{name: "ec2_lifecycle", text: h.Lifecycle},
		{name: "ec2_tags", entries: tags},
	}, func(v variable) bool { return v.text == "" && v.number == 0 && v.entries == nil })
}

// unsafe reports text that Ansible could take for a template, or for a part of one.
func (v variable) unsafe() bool {
	return strings.ContainsAny(v.text, "{}") || strings.Contains(v.text, "#jinja2")
}
