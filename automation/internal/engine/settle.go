package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// Created is a resource that a pending create may have made.
type Created struct {
	ID string
	// Import means that ID is for the provider's importer, and not the resource's own.
	Import bool
}

// record is a part of a checkpoint, kept raw so that fields of a newer engine survive the round trip.
type record map[string]json.RawMessage

func field[T any](r record, key string) (value T) {
	_ = json.Unmarshal(r[key], &value)
	return value
}

func (r record) set(key string, value any) { r[key], _ = json.Marshal(value) }

// schemaVersions keeps the Docker provider from upgrading state that is already in its present shape.
var schemaVersions = map[string]string{
	"docker:index/service:Service": `{"schema_version":"2"}`,
	"docker:index/network:Network": `{"schema_version":"1"}`,
	"docker:index/secret:Secret":   `{"schema_version":"1"}`,
}

// Settle clears the pending operations, and records what the pending creates made. A refresh must follow,
// which fills those records in, or drops the ones that stand for nothing. The CLI's own
// --import-pending-creates forgets the resource instead.
func (s *Stack) Settle(ctx context.Context, created map[resource.URN]Created) error {
	var exported record
	if err := s.JSON(ctx, &exported, "stack", "export"); err != nil {
		return err
	}
	deployment := field[record](exported, "deployment")
	resources := field[[]record](deployment, "resources")
	for _, operation := range field[[]record](deployment, "pending_operations") {
		pending := field[record](operation, "resource")
		if made, ok := created[field[resource.URN](pending, "urn")]; ok && field[string](operation, "type") == "creating" {
			resources = withRecord(resources, pending, made)
		}
	}
	delete(deployment, "pending_operations")
	deployment.set("resources", resources)
	exported.set("deployment", deployment)
	settled, err := json.Marshal(exported)
	if err == nil {
		_, err = s.Command(ctx, bytes.NewReader(settled), "stack", "import")
	}
	return err
}

func withRecord(resources []record, pending record, made Created) []record {
	// The inputs stand in for the outputs: they hold what a provider cannot read back, and say what is secret.
	outputs := record{}
	if !made.Import {
		maps.Copy(outputs, field[record](pending, "inputs"))
		delete(outputs, "__defaults")
		outputs.set("id", made.ID)
		if meta := schemaVersions[field[string](pending, "type")]; meta != "" {
			outputs.set("__meta", meta)
		}
	}
	pending.set("id", made.ID)
	pending.set("outputs", outputs)
	at := slices.IndexFunc(resources, func(r record) bool { return bytes.Equal(r["urn"], pending["urn"]) && !field[bool](r, "delete") })
	switch {
	case at < 0:
	case field[bool](resources[at], "pendingReplacement"):
		// The old one is gone already, and others depend on its place in the order.
		for _, key := range []string{"id", "inputs", "outputs"} {
			resources[at][key] = pending[key]
		}
		delete(resources[at], "pendingReplacement")
		return resources
	default:
		resources[at].set("delete", true)
	}
	return append(resources, pending)
}
