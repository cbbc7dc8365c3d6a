package front

import (
	"cmp"
	"crypto/rand"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/truce-iac/truce/sandbox/internal/ecsim"
)

// fleets holds what moto forgets: the template version that each instance came from, and instance refreshes.
type fleets struct {
	mu sync.Mutex
	// versions is keyed by instance. One that is missing came from its group's present version.
	versions map[string]string
	// refreshes is keyed by the group's ARN, newest first.
	refreshes map[string][]*refresh
	// userData is keyed by templateVersion.
	userData sync.Map
}

type refresh struct {
	ID      string `xml:"InstanceRefreshId"`
	Status  string
	Percent int `xml:"PercentageComplete"`
}

type scalingGroup struct {
	ARN       string   `xml:"AutoScalingGroupARN"`
	Template  string   `xml:"LaunchTemplate>LaunchTemplateId"`
	Version   string   `xml:"LaunchTemplate>Version"`
	Instances []string `xml:"Instances>member>InstanceId"`
	TagKeys   []string `xml:"Tags>member>Key"`
}

type scalingGroups struct {
	Groups    []scalingGroup `xml:"DescribeAutoScalingGroupsResult>AutoScalingGroups>member"`
	NextToken string         `xml:"DescribeAutoScalingGroupsResult>NextToken"`
}

var instanceVersion = regexp.MustCompile(`(<InstanceId>([^<]+)</InstanceId>(?:<\w+>[^<]*</\w+>|<\w+ ?/>)*<LaunchTemplate>(?:<\w+>[^<]*</\w+>)*?<Version>)[^<]*`)

// describeGroups gives each instance its own template version; moto gives all of them the default one.
func (f *Front) describeGroups(w http.ResponseWriter, r *http.Request) {
	f.fleets.mu.Lock()
	defer f.fleets.mu.Unlock()
	reply := f.askMoto(r)
	var described scalingGroups
	_ = xml.Unmarshal(reply.Body.Bytes(), &described)
	versions := map[string]string{}
	for _, group := range described.Groups {
		for _, id := range group.Instances {
			versions[id] = cmp.Or(f.fleets.versions[id], group.Version)
		}
	}
	relay(w, reply, instanceVersion.ReplaceAllFunc(reply.Body.Bytes(), func(match []byte) []byte {
		parts := instanceVersion.FindSubmatch(match)
		return slices.Concat(parts[1], []byte(versions[string(parts[2])]))
	}))
}

// changeGroup answers the calls that update a group, or start or describe its refreshes.
func (f *Front) changeGroup(w http.ResponseWriter, r *http.Request, c *call) {
	f.fleets.mu.Lock()
	defer f.fleets.mu.Unlock()
	if f.fleets.versions == nil {
		f.fleets.versions, f.fleets.refreshes = map[string]string{}, map[string][]*refresh{}
	}
	fail := func(code, message string) {
		writeXML(w, http.StatusBadRequest, "ErrorResponse", struct{ Error xmlError }{xmlError{code, message}})
	}
	var found scalingGroups
	err := f.query(c.region, "autoscaling", "DescribeAutoScalingGroups", url.Values{"AutoScalingGroupNames.member.1": {c.form.Get("AutoScalingGroupName")}}, &found)
	if err != nil || len(found.Groups) == 0 {
		fail("ValidationError", fmt.Sprint("AutoScalingGroup name not found: ", err))
		return
	}
	group := found.Groups[0]
	history := f.fleets.refreshes[group.ARN]
	active := len(history) > 0 && history[0].Status == "InProgress"
	switch {
	case c.action == "UpdateAutoScalingGroup":
		for _, id := range group.Instances {
			f.fleets.versions[id] = cmp.Or(f.fleets.versions[id], group.Version)
		}
		f.moto.ServeHTTP(w, r)
	case c.action == "DescribeInstanceRefreshes":
		if active {
			f.advance(c.region, group, history[0])
		}
		writeXML(w, http.StatusOK, "DescribeInstanceRefreshesResponse", struct {
			Refreshes []*refresh `xml:"DescribeInstanceRefreshesResult>InstanceRefreshes>member"`
		}{history})
	case active:
		fail("InstanceRefreshInProgress", "An Instance Refresh is already in progress and blocks the execution of this Instance Refresh.")
	default:
		started := &refresh{ID: rand.Text(), Status: "InProgress"}
		f.fleets.refreshes[group.ARN] = slices.Insert(history, 0, started)
		writeXML(w, http.StatusOK, "StartInstanceRefreshResponse", struct {
			ID string `xml:"StartInstanceRefreshResult>InstanceRefreshId"`
		}{started.ID})
	}
}

// advance replaces one outdated instance, or ends the refresh.
func (f *Front) advance(region ecsim.Region, group scalingGroup, r *refresh) {
	outdated := slices.DeleteFunc(slices.Clone(group.Instances), func(id string) bool { return cmp.Or(f.fleets.versions[id], group.Version) == group.Version })
	if len(outdated) > 0 {
		if f.query(region, "autoscaling", "TerminateInstanceInAutoScalingGroup", url.Values{"InstanceId": {outdated[0]}, "ShouldDecrementDesiredCapacity": {"false"}}, &struct{}{}) != nil {
			r.Status = "Failed"
			return
		}
	}
	if len(outdated) <= 1 {
		r.Status, r.Percent = "Successful", 100
	} else {
		r.Percent = 100 * (len(group.Instances) - len(outdated) + 1) / len(group.Instances)
	}
}

// query calls moto in the query protocol. moto finds the service and the region in the credential's scope.
func (f *Front) query(region ecsim.Region, service, action string, form url.Values, out any) error {
	form.Set("Action", action)
	r := httptest.NewRequest(http.MethodPost, "http://127.0.0.1/", strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=front/20200101/%s/%s/aws4_request, SignedHeaders=host, Signature=0", region, service))
	reply := f.askMoto(r)
	if reply.Code != http.StatusOK {
		return fmt.Errorf("%s: %s", action, reply.Body)
	}
	return xml.Unmarshal(f.restoreUserData(reply.Body.Bytes()), out)
}
