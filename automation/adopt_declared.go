package automation

import (
	"context"

	"github.com/truce-iac/truce/automation/internal/adopt"
	"github.com/truce-iac/truce/internal/list"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/pulumidocker"
	"github.com/truce-iac/truce/internal/stackfile"
)

// findDeclared reports whether the stack file already describes a Docker stack, as when it names its Compose file.
// That then stays the source.
func (a *adoption) findDeclared(ctx context.Context, o AdoptOptions) (bool, error) {
	if o.SwarmStack == "" || o.Service+o.SwarmService+o.Cluster != "" {
		return false, nil
	}
	client, err := clientOf[*liveswarm.Client](ctx, locate(a.journal, a.backend), liveswarm.Kind)
	if err != nil {
		return false, err
	}
	keys := map[string]string{}
	for _, s := range list.Filter(a.file.Services(), func(s stackfile.Service) bool { return s.Platform == liveswarm.Kind.Section }) {
		keys[s.Name] = s.Key
	}
	entries, left, err := adopt.AsDeclared(ctx, client, o.SwarmStack, keys)
	switch {
	case len(entries) == 0:
		return false, err
	case !a.project.ListsProvider():
		return false, problem.Errorf("the stack already has %s, and pulumi-docker cannot take a Docker stack over as it is declared; remove that entry, or %s", entries[0].Key, pulumidocker.Upgrade)
	case o.Key != "":
		return false, problem.Errorf("the stack file already gives the services of %s their keys; leave out --key", o.SwarmStack)
	}
	for _, name := range left {
		a.Warn(name + " belongs to the Docker stack but is not declared, so it stays outside Truce")
	}
	a.entries, a.asDeclared = entries, true
	return true, nil
}

// adoptDeclared imports what the stack file declares, and leaves the file as it is.
func (a *adoption) adoptDeclared(ctx context.Context, confirm func(*Result) bool) error {
	if err := a.try(ctx); err != nil || len(a.result.Resources) == 0 {
		return err
	}
	if err := a.confirm(ctx, confirm); err != nil {
		return err
	}
	if err := a.createMissingStack(ctx); err != nil {
		return err
	}
	_, err := a.runImport(ctx)
	for i := range a.result.Resources {
		a.result.Resources[i].Done = err == nil
	}
	return err
}
