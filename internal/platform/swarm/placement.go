package swarm

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/rollout"
)

const (
	neverPlacedAfter = 3 * time.Second
	// Resources and ports can come free as old tasks stop.
	notFreedAfter = 15 * time.Second
)

// obstacle is one of the scheduler's reasons to pass over a node, worded for all nodes and for one.
type obstacle struct {
	fragment, everywhere, onNode, next string
}

const (
	constraintsNotMet = "constraints not satisfied"
	notAvailable      = "not available for new tasks"
)

var obstacles = []obstacle{
	{"insufficient resources", "no node has the reserved resources free", "the reserved resources are not free", "lower $.resources.reservations, or add a node"},
	{"host-mode port already in use", "the host port is taken on every node", "the host port is taken", "use fewer replicas than nodes and updateConfig.order: stop-first, or change $.ports"},
	{"max replicas per node", "every node already runs its limit of replicas", "the limit of replicas is reached", "raise $.placement.maxReplicasPerNode, or add a node"},
	{"unsupported platform", "no node has a platform that the service allows", "the platform is not one that the service allows", "correct $.placement.platforms, or build the image for the nodes"},
	{"missing plugin", "no node has a plugin that the service needs", "a plugin that the service needs is missing", "install the log, volume or network plugin, or correct its name"},
	{constraintsNotMet, "no node meets the placement constraints", "the placement constraints are not met", "correct $.placement.constraints, or label a node"},
	{notAvailable, "no node is taking new tasks", "no new tasks are taken", "bring a node back, or make one active: docker node update --availability active NODE"},
}

// obstacleOf quotes a message that it does not know, and gives it no fragment.
func obstacleOf(message string) obstacle {
	for _, known := range obstacles {
		if rollout.ContainsAny(message, known.fragment) {
			return known
		}
	}
	return obstacle{everywhere: message, onNode: message, next: "look at the nodes: docker node ls"}
}

// byObstacle groups the tasks that wait for the same reason.
func byObstacle(tasks []swarm.Task) [][]swarm.Task {
	groups := map[string][]swarm.Task{}
	for _, task := range tasks {
		reason := obstacleOf(task.Status.Err).onNode
		groups[reason] = append(groups[reason], task)
	}
	return list.Map[[][]swarm.Task](slices.Sorted(maps.Keys(groups)), func(reason string) []swarm.Task { return groups[reason] })
}

// schedulerError is why a homeless service has no node. A global service gets no task where its constraints fail.
func (s slots) schedulerError() string {
	if len(s.unplaced) == 0 {
		return "no suitable node (scheduling constraints not satisfied on any active node)"
	}
	return s.unplaced[0].Status.Err
}

// placementOutcome gives up on a homeless service once it has had time to find room.
func (j *Judge) placementOutcome(s slots) rollout.Outcome {
	message, patience := s.schedulerError(), neverPlacedAfter
	if rollout.ContainsAny(message, notAvailable) && slices.ContainsFunc(s.Nodes, isUnconfirmed) {
		j.stuck = rollout.Stopwatch{}
		return rollout.Waiting
	}
	if rollout.ContainsAny(message, "insufficient resources", "port already in use", "max replicas", notAvailable) {
		patience = notFreedAfter + stopGrace(s.Service.Spec.TaskTemplate)
	}
	return j.after(patience, message, s, rollout.Unschedulable)
}

func (s slots) placementCause() *rollout.Cause {
	message := s.schedulerError()
	found := obstacleOf(message)
	cause := &rollout.Cause{Kind: "placement", Evidence: message, Next: found.next}
	if found.fragment == "" {
		cause.Kind = "unknown"
	}
	if !isGlobal(s.Service) || len(s.unplaced) == 0 {
		cause.Summary, cause.Next = s.explainNoNode(found)
		return cause
	}
	alike := list.Filter(s.unplaced, func(t swarm.Task) bool { return obstacleOf(t.Status.Err) == found })
	if len(alike) == s.wanted {
		cause.Summary = found.everywhere + ": " + s.nodesOf(alike)
		return cause
	}
	cause.Summary = fmt.Sprintf("it cannot run on %s: %s", s.nodesOf(alike), found.onNode)
	cause.Next += "; or keep the service off that node with $.placement.constraints"
	return cause
}

// explainNoNode names the nodes that the constraints allow, which the scheduler only counts.
func (s slots) explainNoNode(found obstacle) (summary, next string) {
	allowed := list.Filter(s.Nodes, func(node swarm.Node) bool { return qualifiesFor(node, s.Service) })
	switch {
	case len(s.Nodes) == 0:
		return found.everywhere, found.next
	case len(allowed) == 0:
		found, allowed = obstacleOf(constraintsNotMet), s.Nodes
	case !slices.ContainsFunc(allowed, TakesTasks):
		return "no node that the service may use is taking new tasks: " + NameNodes(allowed), obstacleOf(notAvailable).next
	}
	return found.everywhere + ": " + NameNodes(allowed), found.next
}

func (s slots) strandedCause() *rollout.Cause {
	return &rollout.Cause{Kind: "node", Summary: fmt.Sprintf("Swarm will not replace what it lost on %s", s.nodesOf(s.stranded)),
		Task: s.stranded[0].ID, Next: "bring the node back, or make sure that the other nodes can take its tasks"}
}
