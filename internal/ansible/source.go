package ansible

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	livefleet "github.com/truce-iac/truce/internal/platform/fleet"
	"github.com/truce-iac/truce/internal/rollout"
)

const (
	// EC2's reads can lag Auto Scaling's by a moment.
	readsToCatchUp = 4
	catchUpPause   = time.Second
	mostNamed      = 20
)

// Group is an Auto Scaling group to list.
type Group struct {
	Key, Name string
	SSH       SSH
}

// Source selects hosts: the members of Groups that have Tags or, with no groups, all instances that do.
type Source struct {
	Client *livefleet.Client
	Groups []Group
	Tags   map[string]string
	// SSH overrides each group's settings.
	SSH SSH
	// AnyState also lists the members that do not serve, if they have an address.
	AnyState bool
}

// snapshot is one read of a source.
type snapshot struct {
	Inventory
	fleets []*livefleet.Fleet
	// unlisted and addressless name the hosts that belong in the inventory and cannot be put there.
	unlisted, addressless []string
}

// List returns the hosts as they are now: all of them, or an error.
func (s Source) List(ctx context.Context) (Inventory, error) {
	for n := 1; ; n++ {
		now, err := s.read(ctx)
		missing := slices.Concat(now.unlisted, now.addressless)
		switch {
		case err != nil:
			return Inventory{}, err
		case len(now.fleets) == 0:
			return Inventory{}, errors.New(s.noMatch() + "; check the tags, account and region")
		case len(missing) == 0:
			return now.Inventory, nil
		case len(now.addressless) > 0 || n == readsToCatchUp:
			return Inventory{}, fmt.Errorf("the inventory would be incomplete; use --wait, or another --address\n  %s", strings.Join(livefleet.Abridge(missing, mostNamed), "\n  "))
		case !rollout.Sleep(ctx, catchUpPause):
			return Inventory{}, ctx.Err()
		}
	}
}

func (s Source) noMatch() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(s.Tags)) {
		pairs = append(pairs, key+"="+s.Tags[key])
	}
	return "no instance or group has " + strings.Join(pairs, " and ")
}

func (s Source) read(ctx context.Context) (now snapshot, err error) {
	groups := map[string]Group{}
	for _, group := range s.Groups {
		groups[group.Name] = group
	}
	if len(groups) == 0 {
		now.fleets, err = s.Client.Tagged(ctx, s.Tags)
	} else {
		now.fleets, err = s.Client.Named(ctx, slices.Collect(maps.Keys(groups)))
	}
	if err != nil {
		return snapshot{}, err
	}
	for _, fleet := range now.fleets {
		group := groups[fleet.Name]
		key := cmp.Or(group.Key, fleet.Name)
		if key != "" {
			now.Fleets = append(now.Fleets, key)
		}
		for _, member := range fleet.Members {
			h, serves := Host{Instance: member, Fleet: key, SSH: s.SSH.Or(group.SSH)}, member.Unready() == ""
			switch {
			case member.Unlisted():
				now.unlisted = append(now.unlisted, h.ID+" "+member.Unready())
			case !livefleet.HasTags(h.Tags, s.Tags):
			case serves && h.address() == "":
				now.addressless = append(now.addressless, fmt.Sprintf("%s has no %s address", h.ID, cmp.Or(h.SSH.Address, "private")))
			case serves, s.AnyState && h.address() != "" && h.State != "terminated":
				now.Hosts = append(now.Hosts, h)
			}
		}
	}
	slices.SortFunc(now.Hosts, func(a, b Host) int { return cmp.Compare(a.ID, b.ID) })
	return now, nil
}
