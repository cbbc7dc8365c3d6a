package program

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/platform"
)

// Client returns the one client of a platform for a provider's URN, which is empty for the default provider.
func (r *Run) Client(kind *platform.Kind, provider resource.URN) (platform.Client, error) {
	return Shared(r, fmt.Sprint("client ", kind.Name, " ", provider), func() (platform.Client, error) {
		settings, err := r.settings(kind.Package, provider)
		if err != nil {
			return nil, err
		}
		return kind.Connect(r.Context, settings)
	})
}

func (r *Run) settings(pkg string, provider resource.URN) (connect.Settings, error) {
	if provider == "" {
		return func(key string) string {
			value, _ := r.Pulumi.GetConfig(pkg + ":" + key)
			return value
		}, nil
	}
	// The SDK's provider types leave out structured settings such as assumeRole; the engine has them all.
	var recorded struct {
		State map[string]any `pulumi:"state"`
	}
	err := r.Pulumi.Invoke("pulumi:pulumi:getResource", map[string]string{"urn": string(provider)}, &recorded)
	if err != nil || recorded.State == nil {
		return nil, fmt.Errorf("reading the settings of provider %s: %w", provider.Name(), cmp.Or(err, errors.New("the engine gave none")))
	}
	values := map[string]string{}
	for key, value := range recorded.State {
		if value == nil {
			return nil, fmt.Errorf("%s of provider %s is not known yet, so live state cannot be read; deploy what it depends on first", key, provider.Name())
		}
		text, isText := value.(string)
		if !isText {
			encoded, _ := json.Marshal(value)
			text = string(encoded)
		}
		values[key] = text
	}
	return func(key string) string { return values[key] }, nil
}
