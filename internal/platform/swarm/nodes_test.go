package swarm

import (
	"testing"

	"github.com/moby/moby/api/types/swarm"
	"github.com/stretchr/testify/assert"

	"github.com/truce-iac/truce/internal/rollout"
)

func waitingOn(node int, reason string) swarm.Task {
	task := on(node, swarmTask("v2", 0, 0, swarm.TaskStatePending))
	task.Status.Err = "no suitable node (" + reason + " on 1 node)"
	return task
}

func TestGlobalServicesAndUnfitNodes(t *testing.T) {
	everywhere := func(second int, state swarm.UpdateState, tasks ...swarm.Task) Observation {
		return seen(second, "v2", 0, state, tasks...).global()
	}
	const updating = swarm.UpdateStateUpdating
	one, two, full := on(1, up("v2", 0, 0)), on(2, up("v2", 0, 0)), waitingOn(3, "insufficient resources")
	oldTwo, oldThree := on(2, up("v1", 0, -100)), on(3, up("v1", 0, -100))
	drained := everywhere(9, "", one, two, oldThree)
	drained.Nodes[2].Spec.Availability = swarm.NodeAvailabilityDrain
	replayAll(t, map[string]replay{
		"a node without room is a warning": {want: rollout.Healthy, says: []string{"does not run on node host3: the reserved resources are not free", "(2 wanted)"}, seen: []Observation{
			everywhere(1, "", one, two, full), everywhere(5, "", one, two, full),
		}},
		"so is one of another platform": {want: rollout.Healthy, says: []string{"node host3: the platform"}, seen: []Observation{
			everywhere(9, "", one, two, waitingOn(3, "unsupported platform")),
		}},
		"a node that ran it before is a failure": {want: rollout.Unschedulable, says: []string{"cannot run on node host3"}, seen: []Observation{
			everywhere(1, updating, one, two, stopped(oldThree), full), everywhere(26, updating, one, two, stopped(oldThree), full),
		}},
		"so is every node": {want: rollout.Unschedulable, says: []string{"no node has the reserved resources free: nodes host2, host3"}, seen: []Observation{
			everywhere(1, "", waitingOn(2, "insufficient resources"), full), everywhere(26, "", waitingOn(2, "insufficient resources"), full),
		}},
		"the updater hangs on it last": {want: rollout.Healthy, says: []string{"its updater waits for node host3"}, seen: []Observation{
			everywhere(9, updating, one, two, full),
		}},
		"the updater hangs on it before the others": {want: rollout.Unschedulable, says: []string{"hangs on node host3", "has not reached 1 task"}, seen: []Observation{
			everywhere(1, updating, one, oldTwo, full), everywhere(16, updating, one, oldTwo, full),
		}},
		"a node that is down does not count": {want: rollout.Healthy, says: []string{"node host3 (down)"}, seen: []Observation{
			everywhere(9, "", one, two, withDesired(swarm.TaskStateShutdown, oldThree)).thirdNode(swarm.NodeStateDown),
		}},
		"nor a drained one":                {want: rollout.Healthy, says: []string{"(2 wanted)"}, seen: []Observation{drained}},
		"nor one that constraints exclude": {want: rollout.Healthy, says: []string{"(2 wanted)"}, seen: []Observation{everywhere(9, "", one, two, stopped(oldThree))}},
	})
}

func TestAnUpdaterThatHangsOnItsLastNodeHoldsUpNoWrite(t *testing.T) {
	hung := seen(9, "v2", 0, swarm.UpdateStateUpdating, on(1, up("v2", 0, 0)), on(2, up("v2", 0, 0)), waitingOn(3, "insufficient resources")).global()
	rolling, _, _ := (&Service{Before: hung}).standing()
	assert.False(t, rolling)
}

func TestNodesThatFailDuringARollout(t *testing.T) {
	const updating, down = swarm.UpdateStateUpdating, swarm.NodeStateDown
	moved, old := on(1, up("v2", 1, 9)), on(2, up("v1", 2, -100))
	lost := withDesired(swarm.TaskStateShutdown, on(3, swarmTask("v2", 1, 0, swarm.TaskStateStarting)))
	unpulled := func(born int) swarm.Task {
		task := on(3, swarmTask("v2", 0, born, swarm.TaskStateRejected))
		task.DesiredState, task.Status.Err = swarm.TaskStateShutdown, "No such image: v2"
		return task
	}
	replayAll(t, map[string]replay{
		"one cannot pull": {want: rollout.Failing, says: []string{"could not be pulled (3 tasks on node host3)"}, seen: []Observation{
			seen(11, "v2", 0, "", on(1, up("v2", 0, 0)), unpulled(0), unpulled(5), unpulled(10), on(3, swarmTask("v2", 0, 11, swarm.TaskStatePreparing))).global(),
		}},
		"a lost task is replaced elsewhere": {want: rollout.Healthy, says: []string{"lost 1 task on node host3 (down)"}, seen: []Observation{
			seen(9, "v2", 1, updating, lost, moved).thirdNode(down), seen(14, "v2", 1, updating, lost, moved).thirdNode(down),
		}},
		"the updater waits for the lost task": {want: rollout.Failing, says: []string{"hangs on node host3 (down)"}, seen: []Observation{
			seen(9, "v2", 2, updating, lost, moved, old).thirdNode(down), seen(24, "v2", 2, updating, lost, moved, old).thirdNode(down),
		}},
		"a new leader must hear from the node first": {want: rollout.Healthy, seen: []Observation{
			seen(20, "v2", 1, "", on(3, up("v2", 1, 0))).thirdNode(swarm.NodeStateUnknown), seen(21, "v2", 1, "", on(3, up("v2", 1, 0))).thirdNode(swarm.NodeStateReady),
		}},
	})
}

func TestPlacementNamesTheNodesThatConstraintsAllow(t *testing.T) {
	pending := swarmTask("v2", 1, 0, swarm.TaskStatePending)
	pending.NodeID, pending.Status.Err = "", "no suitable node (insufficient resources on 1 node; scheduling constraints not satisfied on 2 nodes)"
	for constraint, want := range map[string]string{
		"node.hostname==HOST1":    "resources free: node host1",
		"node.labels.disk == ssd": "resources free: node host2",
		"node.labels.disk!=ssd":   "resources free: nodes host1, host3 (down)",
		"node.ip==10.0.2.0/24":    "resources free: node host2",
		"node.id==id3":            "is taking new tasks: node host3 (down)",
		"node.labels.Disk==ssd":   "no node meets the placement constraints",
	} {
		o := seen(1, "v2", 1, "", pending).thirdNode(swarm.NodeStateDown)
		o.Nodes[1].Spec.Labels, o.Nodes[1].Status.Addr = map[string]string{"disk": "ssd"}, "10.0.2.7"
		o.Service.Spec.TaskTemplate.Placement = &swarm.Placement{Constraints: []string{constraint}}
		assert.Contains(t, (&Judge{}).Judge(o).Cause.Summary, want, constraint)
	}
}
