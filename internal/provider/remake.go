package provider

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/mark"
	"github.com/truce-iac/truce/internal/platform"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/swarmspec"
)

// replacement is an object that must give up its name to its successor.
type replacement struct {
	id, name string
	mayStop  []string
}

func (old replacement) isUsedBy(service swarm.Service) bool {
	return slices.Contains(swarmspec.Used(service.Spec.TaskTemplate), old.id)
}

// planReplacement follows a diff that replaces a live object. The engine then creates the new one first, so if the
// name stays, that call must clear the way.
func (o objects) planReplacement(ctx context.Context, r request, live liveswarm.Object) error {
	if property.Text(r.inputs, "name") != live.Name {
		return nil
	}
	// A service that the same update deletes is named only in the old inputs.
	old := replacement{live.ID, live.Name, slices.Concat(texts(at(r.inputs, mayStopInput)), texts(at(r.oldInputs, mayStopInput)))}
	if len(old.mayStop) > 0 {
		// Someone may have put another of the stack's services on the object, and so may an update that passed it over.
		old.mayStop = append(old.mayStop, o.server.StackServices...)
	}
	o.replaced.Store(r.urn, old)
	if isGeneratedName(r.urn, live.Name) && len(old.mayStop) == 0 {
		// The engine asks for a new name next.
		return nil
	}
	_, err := o.usersOf(ctx, old)
	return err
}

// usersOf lists the services that use an object, and refuses if anything else does.
func (o objects) usersOf(ctx context.Context, old replacement) ([]swarm.Service, error) {
	all, servicesErr := o.client.Services(ctx, nil)
	tasks, err := o.client.Tasks(ctx)
	if err := errors.Join(servicesErr, err); err != nil {
		return nil, err
	}
	users := list.Filter(all, old.isUsedBy)
	var others []string
	for _, user := range users {
		if !slices.Contains(old.mayStop, user.Spec.Name) {
			others = append(others, "service "+user.Spec.Name)
		}
	}
	for _, task := range tasks {
		if attached := task.Spec.NetworkAttachmentSpec; attached != nil && liveswarm.IsAlive(task) && slices.Contains(swarmspec.Used(task.Spec), old.id) {
			others = append(others, fmt.Sprintf("container %.12s", attached.ContainerID))
		}
	}
	if len(others) > 0 {
		return nil, fmt.Errorf("%s %s must be made again, %s: %s; take those off it first, or give the new one another name", o.kind, old.name, platform.UsedByOthers, strings.Join(others, ", "))
	}
	return users, nil
}

// makeObject creates an object, in the place of any that Diff found it to replace.
func (o objects) makeObject(ctx context.Context, r request, wanted liveswarm.Object) (string, error) {
	wanted.Mark = mark.Of(r.urn)
	found, _ := o.replaced.Load(r.urn)
	old, replacing := found.(replacement)
	if !replacing || old.name != wanted.Name {
		return o.client.CreateObject(ctx, o.kind, wanted)
	}
	if err := o.clearWay(ctx, old); err != nil {
		return "", err
	}
	id, err := o.client.CreateObject(ctx, o.kind, wanted)
	if err != nil {
		return "", fmt.Errorf("%w; the old one is gone, and the services that used it stay stopped until an update succeeds", err)
	}
	return id, nil
}

// clearWay stops an object's services and deletes it. Their own updates, which follow, start them again.
func (o objects) clearWay(ctx context.Context, old replacement) error {
	users, err := o.usersOf(ctx, old)
	if err != nil {
		return err
	}
	// No service stops until all can.
	for i := range users {
		if users[i].Spec, err = o.specAtRest(ctx, users[i]); err != nil {
			return err
		}
	}
	for i, user := range users {
		if !o.hasHadUpdate(user) {
			continue
		}
		// That may have come after the reading.
		if users[i].Spec, err = o.specAtRest(ctx, user); err != nil {
			return err
		}
		if old.isUsedBy(users[i]) {
			return fmt.Errorf("%w; nothing was stopped, so mend that service, and run the update again", o.stillUsed(user, old))
		}
	}
	users = list.Filter(users, old.isUsedBy)
	for _, user := range users {
		if err == nil {
			platform.Progress(ctx, fmt.Sprintf("stopping %s to make the %s again", user.Spec.Name, o.kind))
			err = o.stop(ctx, user, old)
		}
	}
	if err == nil {
		err = o.client.AwaitStop(ctx, "their tasks", func(task swarm.Task) bool { return slices.Contains(swarmspec.Used(task.Spec), old.id) })
	}
	if err == nil {
		err = o.client.RemoveObject(ctx, o.kind, old.id)
	}
	if err != nil {
		return errors.Join(err, o.resume(ctx, users, old))
	}
	return nil
}

func (o objects) specAtRest(ctx context.Context, user swarm.Service) (swarm.ServiceSpec, error) {
	name := user.Spec.Name
	return o.awaitRollout(platform.WithProgress(ctx, func(text string) { platform.Progress(ctx, name+": "+text) }), name)
}

// hasHadUpdate reports a service that nothing in this run would start again. Only a later reading is sure to show that update.
func (o objects) hasHadUpdate(user swarm.Service) bool {
	_, done := o.updated.Load(user.ID)
	return done
}

func (o objects) stillUsed(user swarm.Service, old replacement) error {
	return fmt.Errorf("%s %s must be made again, but %s has had its update and still uses it, as after a rollback", o.kind, old.name, user.Spec.Name)
}

func (o objects) stop(ctx context.Context, user swarm.Service, old replacement) error {
	updated := o.hasHadUpdate(user)
	_, err := o.client.Rewrite(ctx, user.ID, func(live swarm.Service) (*liveswarm.Write, error) {
		if !old.isUsedBy(live) {
			// Its own update has taken it off the object, and would not come again to start it.
			return nil, nil
		}
		if updated {
			return nil, fmt.Errorf("%w; mend that service, and run the update again", o.stillUsed(user, old))
		}
		// Another object's replacement may have stopped it meanwhile.
		if swarmspec.StoppedFor(live.Spec) == nil && !reflect.DeepEqual(live.Spec.TaskTemplate, user.Spec.TaskTemplate) {
			return nil, fmt.Errorf("%s %s; run the update again", user.Spec.Name, platform.ChangedOutside)
		}
		return &liveswarm.Write{Spec: swarmspec.Stop(live.Spec, old.id, old.name), LoginFrom: swarm.RegistryAuthFromSpec}, nil
	})
	return err
}

// resume starts the services that were stopped for an object which stays after all, and for no other.
func (o objects) resume(ctx context.Context, users []swarm.Service, old replacement) error {
	var failures []error
	for _, user := range users {
		_, err := o.client.Rewrite(ctx, user.ID, func(live swarm.Service) (*liveswarm.Write, error) {
			if stopped := swarmspec.StoppedFor(live.Spec); stopped == nil || len(stopped.Names) > 1 || stopped.Names[old.id] == "" {
				return nil, nil
			}
			return &liveswarm.Write{Spec: swarmspec.Resume(live.Spec), LoginFrom: swarm.RegistryAuthFromSpec}, nil
		})
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// mayStopInput names the services that may be stopped while an object is made again under its name.
const mayStopInput = "mayStop"
