package ansible

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyServingMembersAreListed(t *testing.T) {
	t.Parallel()
	a := &account{desired: 1, machines: []*machine{serving("i-live", "127.0.0.1"), serving("i-sick", "127.0.0.2"), serving("i-stopped", "127.0.0.3"), serving("i-dead", "127.0.0.1")}}
	a.machines[1].health, a.machines[2].state, a.machines[3].state = "Unhealthy", "stopped", "terminated"
	states := []string{
		"Pending", "Pending:Wait", "Pending:Proceed", "EnteringStandby", "Standby", "Quarantined", "Terminating", "Terminating:Wait",
		"Terminating:Proceed", "Terminated", "Detaching", "Detached", "Warmed:Running", "ReplacingRootVolume", "NotInventedYet",
	}
	for _, state := range states {
		m := serving("i-"+state, "127.0.0.4")
		m.lifecycle, a.machines = state, append(a.machines, m)
	}
	source := a.source(t)
	inventory, err := source.List(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"i-live"}, hostIDs(inventory))

	source.AnyState = true
	inventory, err = source.List(t.Context())
	require.NoError(t, err)
	require.Len(t, inventory.Hosts, len(states)+3)
}

func TestTagsSelectServingInstancesInAndOutOfGroups(t *testing.T) {
	t.Parallel()
	a := &account{desired: 2, machines: []*machine{
		serving("i-member", "127.0.0.1"), serving("i-alone", "127.0.0.2"), serving("i-standby", "127.0.0.3"), serving("i-warm", "127.0.0.4"), serving("i-untagged", "127.0.0.5"),
	}}
	for _, m := range a.machines[:4] {
		m.tags = map[string]string{"env": "red"}
	}
	a.machines[1].group, a.machines[2].lifecycle, a.machines[3].lifecycle = "", "Standby", ""
	source := Source{Client: a.source(t).Client, Tags: map[string]string{"env": "red"}}
	inventory, err := source.List(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"i-alone", "i-member"}, hostIDs(inventory))

	source.Tags["env"] = "rde"
	_, err = source.List(t.Context())
	require.ErrorContains(t, err, "no instance or group has env=rde")
}

func TestAThousandInstancesTakeAFewCalls(t *testing.T) {
	t.Parallel()
	a := &account{desired: 1000}
	for n := range a.desired {
		m := serving(fmt.Sprintf("i-%04d", 999-n), fmt.Sprintf("127.1.%d.%d", n/250, n%250+1))
		m.tags, a.machines = map[string]string{"Name": "same"}, append(a.machines, m)
	}
	inventory, err := a.source(t).List(t.Context())
	require.NoError(t, err)
	require.Len(t, inventory.groups()["tag_Name_same"], 1000)
	require.IsIncreasing(t, hostIDs(inventory))
	// One for the group, and two of the fake's pages for each 200 instances.
	require.Equal(t, 11, a.calls)
}

func TestAnInventoryIsCompleteOrAnError(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*account, *Source){
		"UnauthorizedOperation":        func(a *account, _ *Source) { a.denied = "DescribeInstances" },
		`no Auto Scaling group "gone"`: func(_ *account, s *Source) { s.Groups = append(s.Groups, Group{Name: "gone"}) },
		"i-1 has no public address":    func(_ *account, s *Source) { s.SSH.Address = "public" },
		"i-1 is not listed by EC2 yet": func(a *account, _ *Source) { a.machines[0].hiddenFor = 100 },
	} {
		a := &account{desired: 1, machines: []*machine{serving("i-1", "127.0.0.1")}}
		source := a.source(t)
		spoil(a, &source)
		_, err := source.List(t.Context())
		require.ErrorContains(t, err, want)
	}

	inventory, err := (&account{}).source(t).List(t.Context())
	require.NoError(t, err)
	text, err := inventory.JSON()
	require.NoError(t, err)
	require.JSONEq(t, `{"_meta": {"hostvars": {}}, "fleet_hosts": {"hosts": []}, "launched": {"hosts": []}}`, string(text))
}

// greeter serves a text on a loopback port, and then hangs up.
func greeter(t *testing.T, text string) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, text)
			_ = conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestWaitHoldsForLateInstances(t *testing.T) {
	t.Parallel()
	pending, unknown := serving("i-2", ""), serving("i-3", "127.0.0.1")
	pending.lifecycle, unknown.hiddenFor = "Pending", 2
	a := &account{desired: 3, machines: []*machine{serving("i-1", "127.0.0.1"), pending, unknown}}
	source := a.source(t)
	source.SSH.Port = greeter(t, "a notice first\r\nSSH-2.0-test\r\n")
	var shown []string
	inventory, err := source.Wait(t.Context(), func(line string) {
		a.mu.Lock()
		defer a.mu.Unlock()
		shown, pending.lifecycle, pending.address = append(shown, line), "InService", "127.0.0.1"
	})
	require.NoError(t, err)
	require.Equal(t, []string{"i-1", "i-2", "i-3"}, hostIDs(inventory))
	require.Equal(t, []string{"1 of 3 hosts ready", "2 of 3 hosts ready"}, shown)
}

func TestWaitNamesWhoIsNotReady(t *testing.T) {
	t.Parallel()
	a := &account{desired: 3, machines: []*machine{serving("i-1", "127.0.0.1"), serving("i-2", "")}}
	a.machines[1].lifecycle = "Pending:Wait"
	source := a.source(t)
	source.SSH = SSH{Port: greeter(t, "HTTP/1.1 400 Bad Request\r\n"), Timeout: 3 * time.Second}
	_, err := source.Wait(t.Context(), func(string) {})
	require.ErrorIs(t, err, ErrNotReady)
	for _, want := range []string{"0 of 3 hosts ready", "shop has 1 of 3 in service", "i-2 is Pending:Wait", "i-1 at 127.0.0.1:", "sent no SSH banner", "no such key pair"} {
		require.ErrorContains(t, err, want)
	}
}
