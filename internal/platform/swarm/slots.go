package swarm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/rollout"
)

// slots is an observation reduced to the present task of each replica or node.
type slots struct {
	service *swarm.Service
	wanted  int
	// running, dead and abandoned hold tasks of the service's present spec. An abandoned task is a
	// dead one that Swarm will not replace.
	running, dead, abandoned []swarm.Task
	// prepared counts the starting tasks whose containers have been made.
	starting, prepared int
	unplaced           string
	images             map[string]int
}

func survey(o Observation) slots {
	s := slots{service: o.Service, images: map[string]int{}}
	newest := map[string]swarm.Task{}
	for _, task := range o.Tasks {
		if task.DesiredState == swarm.TaskStateRemove || onUnusableNode(task, o) {
			continue
		}
		if task.Status.State == swarm.TaskStateRunning && task.Spec.ContainerSpec != nil {
			s.images[display.ShortImage(task.Spec.ContainerSpec.Image)]++
		}
		if died(task) && runsSpec(task, o.Service) {
			s.dead = append(s.dead, task)
		}
		if other, ok := newest[slotOf(task)]; !ok || supersedes(task, other) {
			newest[slotOf(task)] = task
		}
	}
	for _, slot := range slices.Sorted(maps.Keys(newest)) {
		s.count(newest[slot])
	}
	if mode := o.Service.Spec.Mode.Replicated; mode != nil && mode.Replicas != nil {
		s.wanted = int(*mode.Replicas)
	} else if s.wanted == 0 {
		s.unplaced = "no suitable node (scheduling constraints not satisfied on any active node)"
	}
	if s.complete() {
		s.abandoned = nil
	}
	return s
}

// supersedes prefers a task that Swarm wants running. After a start-first rollback, that is the older one.
func supersedes(task, other swarm.Task) bool {
	if retired := task.DesiredState == swarm.TaskStateShutdown; retired != (other.DesiredState == swarm.TaskStateShutdown) {
		return !retired
	}
	return task.CreatedAt.After(other.CreatedAt)
}

func (s *slots) count(task swarm.Task) {
	retired := task.DesiredState == swarm.TaskStateShutdown
	// A global service's last task on a node that no longer qualifies is never replaced.
	leftBehind := task.Slot == 0 && (!runsSpec(task, s.service) || rollout.ContainsAny(task.Status.Err, "no longer meets constraints"))
	if retired && (!died(task) || leftBehind) {
		return
	}
	s.wanted++
	switch {
	case !runsSpec(task, s.service):
	case retired:
		s.abandoned = append(s.abandoned, task)
	case task.Status.State == swarm.TaskStateRunning:
		s.running = append(s.running, task)
	case task.Status.State == swarm.TaskStatePending && task.Status.Err != "":
		s.unplaced = task.Status.Err
	case !died(task):
		s.starting++
		if task.Status.State == swarm.TaskStateReady || task.Status.State == swarm.TaskStateStarting {
			s.prepared++
		}
	}
}

func onUnusableNode(task swarm.Task, o Observation) bool {
	return slices.ContainsFunc(o.Nodes, func(node swarm.Node) bool {
		// Swarm does not update a global task on a paused node.
		frozen := task.Slot == 0 && node.Spec.Availability == swarm.NodeAvailabilityPause && !runsSpec(task, o.Service)
		return node.ID == task.NodeID && (node.Status.State == swarm.NodeStateDown || node.Spec.Availability == swarm.NodeAvailabilityDrain || frozen)
	})
}

func (s slots) complete() bool { return len(s.running) >= s.wanted && s.unplaced == "" }

func (s slots) identity() string {
	var ids strings.Builder
	for _, task := range s.running {
		ids.WriteString(task.ID)
	}
	return ids.String()
}

// lastFailure finds the newest dead task that held the same slot.
func (s slots) lastFailure(successor swarm.Task) (swarm.Task, bool) {
	earlier := slices.DeleteFunc(slices.Clone(s.dead), func(t swarm.Task) bool { return slotOf(t) != slotOf(successor) })
	if len(earlier) == 0 {
		return swarm.Task{}, false
	}
	return newestTask(earlier), true
}

func newestTask(tasks []swarm.Task) swarm.Task {
	return slices.MaxFunc(tasks, func(a, b swarm.Task) int { return a.CreatedAt.Compare(b.CreatedAt) })
}

func (s slots) progress() string {
	return fmt.Sprintf("%d/%d running, %d starting, %d failed", len(s.running), s.wanted, s.starting, len(s.dead))
}

func (s slots) serving() string {
	var parts []string
	for _, image := range slices.Sorted(maps.Keys(s.images)) {
		parts = append(parts, fmt.Sprintf("%d of %s", s.images[image], image))
	}
	if len(parts) == 0 {
		parts = []string{"no task"}
	}
	if s.starting > 0 {
		parts = append(parts, fmt.Sprintf("%d of %s about to start", s.starting, display.ShortImage(s.service.Spec.TaskTemplate.ContainerSpec.Image)))
	}
	return fmt.Sprintf("%s (%d wanted)", strings.Join(parts, ", "), s.wanted)
}
