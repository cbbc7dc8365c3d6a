package update

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/platform/kinds"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/protocol"
	"github.com/truce-iac/truce/internal/readback"
)

// entries holds what state has of a stack file's entries: a component and then its children, or one other resource.
// Each is under the URN of its first resource.
type entries map[resource.URN][]apitype.ResourceV3

func isRoot(stored apitype.ResourceV3) bool { return stored.Type == resource.RootStackType }

func entriesOf(state engine.State) entries {
	all := entries{}
	for _, stored := range state.Resources {
		switch {
		case isRoot(stored), engine.IsProvider(stored.URN):
		case standsAlone(stored.Parent):
			all[stored.URN] = append(all[stored.URN], stored)
		default:
			all[stored.Parent] = append(all[stored.Parent], stored)
		}
	}
	return all
}

// componentPlace is a component's path in the stack file, or "" for any other resource.
func componentPlace(urn resource.URN) string {
	if kind := kinds.OfComponent(urn.Type()); kind != nil {
		return kind.Section + "." + urn.Name()
	}
	if isJob(urn) {
		return platform.JobsSection + "." + urn.Name()
	}
	return ""
}

func (e entries) places() map[string]bool {
	places := map[string]bool{}
	for urn := range e {
		if place := componentPlace(urn); place != "" {
			places[place] = true
		}
	}
	return places
}

func (e entries) resources() (all []apitype.ResourceV3) {
	for _, urn := range slices.Sorted(maps.Keys(e)) {
		all = append(all, e[urn]...)
	}
	return all
}

// where gives the entries in which every resource passes a test.
func (e entries) where(passes func(apitype.ResourceV3) bool) entries {
	kept := maps.Clone(e)
	maps.DeleteFunc(kept, func(_ resource.URN, resources []apitype.ResourceV3) bool {
		return slices.ContainsFunc(resources, func(stored apitype.ResourceV3) bool { return !passes(stored) })
	})
	return kept
}

// likelySettled picks the entries that are as they were at the last update, and that Truce can compare without a
// provider. That is only a guess at what is worth rehearsing. all means that the stack seems to hold nothing else.
func (r *Reviewer) likelySettled(state engine.State) (likely entries, all bool) {
	if !r.isStackFile() || r.OpenConfig == nil || len(state.PendingOperations)+len(state.Remembered) > 0 {
		return nil, false
	}
	stored := entriesOf(state)
	likely = stored.where(func(one apitype.ResourceV3) bool {
		switch {
		case one.Delete, one.PendingReplacement, one.Taint, one.External, len(one.InitErrors) > 0:
			return false
		case one.Custom:
			return readback.Knows(one.Type) || isComparedByComponent(one)
		}
		fingerprint, declared := r.Fingerprints[componentPlace(one.URN)]
		return isJob(one.URN) || declared && one.Outputs[protocol.FingerprintOutput] == fingerprint
	})
	likely = likely.where(declaredBy(likely.places()))
	return likely, len(r.unlikely(likely)) == 0 && len(likely) == len(stored)
}

// declaredBy is a test of jobs. The schedule of one that is made from a service is declared by that service.
func declaredBy(places map[string]bool) func(apitype.ResourceV3) bool {
	return func(stored apitype.ResourceV3) bool {
		var job platform.Job
		recorded, _ := stored.Outputs[protocol.JobOutput].(string)
		if !isJob(stored.URN) || json.Unmarshal([]byte(recorded), &job) != nil || job.Schedule == "" || job.From == "" {
			return true
		}
		return places[job.From] || places[kinds.OfJob(stored.Type).Section+"."+job.From]
	}
}

// isComparedByComponent leaves out the services of Truce's own provider, which reads as cheaply as a component.
func isComparedByComponent(stored apitype.ResourceV3) bool {
	return isComponent(stored.Parent) && (stored.Type == property.TaskDefinition || stored.Type == property.DockerService)
}

// unshakenBy drops the entries that depend on something which an operation makes anew or takes away.
func (e entries) unshakenBy(t *engine.Transcript) entries {
	shaken := map[resource.URN]bool{}
	for _, step := range t.Steps {
		shaken[step.URN] = shaken[step.URN] || step.Renamed || step.Op != apitype.OpSame && step.Op != apitype.OpUpdate
	}
	for urn := range t.Vanished {
		shaken[urn] = true
	}
	return e.where(func(stored apitype.ResourceV3) bool {
		return !shaken[stored.URN] && !slices.ContainsFunc(stored.Dependencies, func(urn resource.URN) bool { return shaken[urn] })
	})
}
