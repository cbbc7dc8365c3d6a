package home

import (
	"context"
	"encoding/json"
	"os"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/platform"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/provider"
)

// A refresh and a destroy give each provider the settings that are in state, which are those of the last update.

var dockerAddress = []string{"host", "context", "sshOpts", "certPath", "caMaterial", "certMaterial", "keyMaterial"}

// accessKeys lists, by the type of a provider, its settings that say who is calling, and by which way.
var accessKeys = map[tokens.Type][]string{
	"pulumi:providers:aws": {
		"accessKey", "secretKey", "token", "profile", "sharedConfigFiles", "sharedCredentialsFiles", "assumeRole", "assumeRoles",
		"assumeRoleWithWebIdentity", "endpoints", "stsRegion", "httpProxy", "httpsProxy", "noProxy", "customCaBundle", "insecure", "allowedAccountIds", "forbiddenAccountIds",
	},
	"pulumi:providers:docker": dockerAddress,
	provider.Type:             dockerAddress,
}

func packageOf(r apitype.ResourceV3) string {
	if r.Type == provider.Type {
		return liveswarm.Kind.Package
	}
	return string(r.Type.Name())
}

func settingsIn(inputs resource.PropertyValue) connect.Settings {
	return func(key string) string {
		value := property.Reveal(property.At(inputs, resource.PropertyPath{key}))
		if text, isText := value.V.(string); isText || value.IsNull() {
			return text
		}
		// A property tree always has a JSON form.
		text, _ := json.Marshal(property.Of(value))
		return string(text)
	}
}

// settingsOf takes nil for the stack's config.
func (s *Site) settingsOf(ctx context.Context, kind *platform.Kind, explicit *apitype.ResourceV3) (connect.Settings, error) {
	if explicit == nil {
		config, err := s.Config(ctx, kind.Package)
		return config.Settings(kind.Package), err
	}
	inputs := property.FromState(explicit.Inputs)
	if !inputs.ContainsSecrets() {
		return settingsIn(inputs), nil
	}
	revealed, err := s.Engine.Revealed(ctx)
	for _, r := range revealed {
		if engine.ReferenceTo(r) == engine.ReferenceTo(*explicit) {
			inputs = property.FromState(r.Inputs)
		}
	}
	return settingsIn(inputs), err
}

// ExplicitClient connects as the provider that a reference in state names, provided that this reaches its home.
// It returns nil for a provider that follows the stack's config.
func (s *Site) ExplicitClient(ctx context.Context, state engine.State, kind *platform.Kind, reference string) (platform.Client, error) {
	for _, g := range s.groupsOf(state) {
		if g.explicit != nil && engine.ReferenceTo(*g.explicit) == reference {
			client, err := s.connectHome(ctx, g)
			if err != nil || kind.RunsContainers {
				return client, err
			}
			settings, err := s.settingsOf(ctx, kind, g.explicit)
			if err != nil {
				return nil, err
			}
			return kind.Connect(ctx, settings)
		}
	}
	return nil, nil
}

// MayBeStale reports providers in state whose way in may no longer be today's. A refresh must then wait for the
// program to declare them. With renewed, those that follow the config are known to be current.
func (s *Site) MayBeStale(ctx context.Context, state engine.State, renewed bool) (bool, error) {
	for _, r := range state.Resources {
		inputs := property.FromState(r.Inputs)
		if !s.followsConfig(r) && slices.ContainsFunc(accessKeys[r.Type], func(key string) bool { return !property.At(inputs, resource.PropertyPath{key}).IsNull() }) {
			return true, nil
		}
	}
	if renewed {
		return false, nil
	}
	// What is encrypted reads as blank, and so as stale.
	stale, err := s.staleAccess(ctx, state.Resources)
	return len(stale) > 0, err
}

// RenewAccess stores today's credentials and addresses in the providers that follow the config. It reports whether
// any had changed.
func (s *Site) RenewAccess(ctx context.Context, state engine.State) (bool, error) {
	stale, err := s.staleAccess(ctx, state.Resources)
	if err != nil || len(stale) == 0 {
		return false, err
	}
	revealed, err := s.Engine.Revealed(ctx)
	if err == nil {
		stale, err = s.staleAccess(ctx, revealed)
	}
	if err != nil || len(stale) == 0 {
		return false, err
	}
	return true, s.Engine.Edit(ctx, engine.Edits{Set: stale})
}

// staleAccess gives, by provider, today's values of the settings that differ from state's.
func (s *Site) staleAccess(ctx context.Context, resources []apitype.ResourceV3) (map[resource.URN]map[string]resource.PropertyValue, error) {
	stale := map[resource.URN]map[string]resource.PropertyValue{}
	for _, r := range resources {
		if accessKeys[r.Type] == nil || !s.followsConfig(r) {
			continue
		}
		config, err := s.Config(ctx, packageOf(r))
		if err != nil {
			return nil, err
		}
		changes := map[string]resource.PropertyValue{}
		for _, key := range accessKeys[r.Type] {
			recorded, today := property.At(property.FromState(r.Inputs), resource.PropertyPath{key}), config.Values[packageOf(r)+":"+key]
			if key == "host" && today.Text == "" && recorded.V == os.Getenv("DOCKER_HOST") || isSame(recorded, today.Text) {
				continue
			}
			changes[key] = valueOf(today, recorded.IsSecret())
		}
		if len(changes) > 0 {
			stale[r.URN] = changes
		}
	}
	return stale, nil
}

func valueOf(setting decode.ConfigValue, wasSecret bool) resource.PropertyValue {
	switch {
	case setting.Text == "":
		return resource.NewNullProperty()
	case setting.Secret || wasSecret:
		return resource.MakeSecret(resource.NewProperty(setting.Text))
	}
	return resource.NewProperty(setting.Text)
}

// isSame allows for a provider that has recorded a setting as parsed JSON, or has added its own defaults to it.
func isSame(recorded resource.PropertyValue, today string) bool {
	if recorded.IsSecret() && recorded.SecretValue().Element.V == "" {
		return false
	}
	parsed := func(v resource.PropertyValue) resource.PropertyValue {
		var document any
		if text, isText := v.V.(string); isText && json.Unmarshal([]byte(text), &document) == nil {
			v = resource.NewPropertyValue(document)
		}
		return property.Pruned(resource.NewProperty(resource.PropertyMap{"setting": v}))
	}
	return property.Equal(parsed(property.Reveal(recorded)), parsed(resource.NewProperty(today)))
}
