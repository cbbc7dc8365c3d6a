package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/liveecs"
	"github.com/truce-iac/truce/internal/liveswarm"
)

// Swarm returns the client for the daemon that the component's Docker provider reaches.
func (c *Component) Swarm() (*liveswarm.Client, error) { return Client(c, "docker", liveswarm.New) }

// DefaultSwarm returns the client for the daemon that the default Docker provider reaches.
func DefaultSwarm(ctx *pulumi.Context) (*liveswarm.Client, error) {
	return Shared(Of(ctx), clientKey[*liveswarm.Client](""), func() (*liveswarm.Client, error) { return liveswarm.New(configured(ctx, "docker")) })
}

func clientKey[T any](provider resource.URN) string { return fmt.Sprintf("%T %s", *new(T), provider) }

func configured(ctx *pulumi.Context, pkg string) connect.Settings {
	return func(key string) string {
		value, _ := ctx.GetConfig(pkg + ":" + key)
		return value
	}
}

// ECS returns the client for the account and region that the component's AWS provider reaches.
func (c *Component) ECS() (*liveecs.Client, error) {
	return Client(c, "aws", func(settings connect.Settings) (*liveecs.Client, error) { return liveecs.New(c.Context, settings) })
}

// Client builds one client of type T for each provider of a package.
func Client[T any](c *Component, pkg string, build func(connect.Settings) (T, error)) (T, error) {
	urn, _ := c.ProviderURN(pkg)
	var zero T
	return Shared(c.Run, clientKey[T](urn), func() (T, error) {
		settings, err := c.settings(pkg, urn)
		if err != nil {
			return zero, err
		}
		return build(settings)
	})
}

// ProviderURN names the explicit provider that the component was given for a package, if any.
func (c *Component) ProviderURN(pkg string) (resource.URN, bool) {
	provider := c.state.GetProvider(pkg + ":index:any")
	if provider == nil {
		return "", false
	}
	urn, _ := c.Resolver.String(provider.URN().ToStringOutput())
	return resource.URN(urn), true
}

func (c *Component) settings(pkg string, provider resource.URN) (connect.Settings, error) {
	if provider == "" {
		return configured(c.ctx, pkg), c.Resolver.Err
	}
	// The SDK's provider types leave out structured settings such as assumeRole; the engine has them all.
	var recorded struct {
		State map[string]any `pulumi:"state"`
	}
	err := c.ctx.Invoke("pulumi:pulumi:getResource", map[string]string{"urn": string(provider)}, &recorded)
	if err != nil || recorded.State == nil {
		return nil, fmt.Errorf("reading the settings of provider %s: %w", provider.Name(), cmp.Or(err, errors.New("the engine gave none")))
	}
	values := map[string]string{}
	for key, value := range recorded.State {
		if value == nil {
			return nil, fmt.Errorf("%s of provider %s is not known yet, so live state cannot be read; deploy what it depends on first", key, provider.Name())
		}
		text, isText := value.(string)
		if values[key] = text; !isText {
			encoded, _ := json.Marshal(value)
			values[key] = string(encoded)
		}
	}
	return func(key string) string { return values[key] }, nil
}
