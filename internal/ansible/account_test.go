package ansible

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	livefleet "github.com/truce-iac/truce/internal/platform/fleet"
)

const instancesPerPage = 150

// machine is an instance of a fake account. One with no group is outside Auto Scaling.
type machine struct {
	id, group, lifecycle, health, state, address string
	tags                                         map[string]string
	// hiddenFor is the number of reads that EC2 takes to list it.
	hiddenFor int
}

func serving(id, address string) *machine {
	return &machine{id: id, group: "shop", lifecycle: "InService", health: "Healthy", state: "running", address: address}
}

// account answers the reads of an inventory for one group, shop.
type account struct {
	mu       sync.Mutex
	desired  int
	machines []*machine
	denied   string
	calls    int
}

func (a *account) source(t *testing.T) Source {
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	settings := map[string]string{
		"region": "us-east-1", "accessKey": "test", "secretKey": "test", "sharedConfigFiles": `["/dev/null"]`, "sharedCredentialsFiles": `["/dev/null"]`,
		"endpoints": fmt.Sprintf(`[{"ec2": %q, "autoscaling": %[1]q}]`, server.URL),
	}
	client, err := livefleet.New(t.Context(), func(key string) string { return settings[key] })
	require.NoError(t, err)
	return Source{Client: client, Groups: []Group{{Key: "hosts", Name: "shop"}}}
}

func (a *account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if strings.HasPrefix(r.Header.Get("Amz-Sdk-Request"), "attempt=1") {
		a.calls++
	}
	action := r.FormValue("Action")
	if action == a.denied {
		http.Error(w, "<Response><Errors><Error><Code>UnauthorizedOperation</Code></Error></Errors></Response>", http.StatusForbidden)
		return
	}
	var body string
	switch name := r.FormValue("AutoScalingGroupNames.member.1"); {
	case action == "DescribeInstances":
		fmt.Fprintf(w, "<Response>%s</Response>", a.instances(r))
		return
	case action == "DescribeScalingActivities":
		body = "<Activities><member><StatusCode>Failed</StatusCode><Description>Launching</Description><StatusMessage>no such key pair</StatusMessage></member></Activities>"
	case name == "" || name == "shop":
		var members strings.Builder
		for _, m := range a.machines {
			if m.group != "" && m.lifecycle != "" {
				fmt.Fprintf(&members, "<member><InstanceId>%s</InstanceId><LifecycleState>%s</LifecycleState><HealthStatus>%s</HealthStatus></member>", m.id, m.lifecycle, m.health)
			}
		}
		body = fmt.Sprintf("<AutoScalingGroups><member><AutoScalingGroupName>shop</AutoScalingGroupName><DesiredCapacity>%d</DesiredCapacity><Instances>%s</Instances></member></AutoScalingGroups>", a.desired, &members)
	}
	fmt.Fprintf(w, "<Response><%[1]sResult>%s</%[1]sResult></Response>", action, body)
}

func (a *account) instances(r *http.Request) string {
	var ids []string
	for key, values := range r.Form {
		if strings.HasPrefix(key, "Filter.1.Value.") {
			ids = append(ids, values...)
		}
	}
	var items []string
	for _, m := range a.machines {
		if key, byTag := strings.CutPrefix(r.FormValue("Filter.2.Name"), "tag:"); byTag && m.tags[key] != r.FormValue("Filter.2.Value.1") || !byTag && !slices.Contains(ids, m.id) {
			continue
		}
		if m.hiddenFor--; m.hiddenFor >= 0 {
			continue
		}
		var tags strings.Builder
		for key, value := range m.tags {
			tags.WriteString("<item><key>" + key + "</key><value>")
			_ = xml.EscapeText(&tags, []byte(value))
			tags.WriteString("</value></item>")
		}
		if m.group != "" {
			tags.WriteString("<item><key>aws:autoscaling:groupName</key><value>shop</value></item>")
		}
		items = append(items, fmt.Sprintf("<item><instanceId>%s</instanceId><instanceState><name>%s</name></instanceState><privateIpAddress>%s</privateIpAddress><tagSet>%s</tagSet></item>", m.id, m.state, m.address, &tags))
	}
	var from int
	_, _ = fmt.Sscan(r.FormValue("NextToken"), &from)
	to, next := min(from+instancesPerPage, len(items)), ""
	if to < len(items) {
		next = fmt.Sprintf("<nextToken>%d</nextToken>", to)
	}
	return "<reservationSet><item><instancesSet>" + strings.Join(items[from:to], "") + "</instancesSet></item></reservationSet>" + next
}

func hostIDs(inventory Inventory) []string {
	var ids []string
	for _, h := range inventory.Hosts {
		ids = append(ids, h.ID)
	}
	return ids
}
