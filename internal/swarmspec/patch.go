package swarmspec

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/moby/moby/api/types/swarm"
)

// Patch makes to a spec's JSON the edits that lead from one typed spec to another. Fields that the types do not
// know, such as those of a newer daemon, stay.
func Patch(stored json.RawMessage, from, to swarm.ServiceSpec) (json.RawMessage, error) {
	before, beforeErr := json.Marshal(from)
	after, afterErr := json.Marshal(to)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	return patch(stored, before, after), nil
}

// members is a JSON object whose values are not looked into. It is nil for any other JSON.
type members map[string]json.RawMessage

func as[T any](text json.RawMessage) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}

func encoded(value any) json.RawMessage {
	// The parts were all read from JSON.
	text, _ := json.Marshal(value)
	return text
}

// patch returns nil for a value that goes.
func patch(stored, before, after json.RawMessage) json.RawMessage {
	if bytes.Equal(before, after) {
		return stored
	}
	object, was, now := as[members](stored), as[members](before), as[members](after)
	if object == nil || was == nil && now == nil {
		return patchList(stored, before, after)
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))
	for _, key := range sorted(keys) {
		object[key] = patch(object[key], was[key], now[key])
	}
	maps.DeleteFunc(object, func(_ string, value json.RawMessage) bool { return value == nil })
	if len(object) == 0 && now == nil {
		return after
	}
	return encoded(object)
}

// patchList keeps the stored form of each item that stays as it was. Any other value is replaced.
func patchList(stored, before, after json.RawMessage) json.RawMessage {
	items, storedItems, earlier := as[[]json.RawMessage](after), as[[]json.RawMessage](stored), as[[]json.RawMessage](before)
	if len(items) == 0 {
		return after
	}
	for i, item := range items {
		position := slices.IndexFunc(earlier, func(other json.RawMessage) bool { return bytes.Equal(other, item) })
		if position < 0 {
			continue
		}
		// Its own position comes first, because an item that leaves a field out also fits a fuller one.
		candidates := slices.Concat(storedItems[min(position, len(storedItems)):], storedItems)
		if at := slices.IndexFunc(candidates, func(other json.RawMessage) bool { return isSameItem(as[members](other), as[members](item)) }); at >= 0 {
			items[i] = candidates[at]
		}
	}
	return encoded(items)
}

// isSameItem knows a mount or a network by its target, and any other object by all that the types say of it.
func isSameItem(stored, typed members) bool {
	if target := typed["Target"]; target != nil {
		return bytes.Equal(stored["Target"], target)
	}
	for key, value := range typed {
		if !bytes.Equal(stored[key], value) {
			return false
		}
	}
	return typed != nil
}
