package update

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/property"
)

// credentials are the provider settings that say who is calling, or from which machine, and not what is written.
var credentials = []string{
	"version", "pluginDownloadURL", "accessKey", "secretKey", "token", "profile", "sharedConfigFiles", "sharedCredentialsFiles",
	"caMaterial", "certMaterial", "keyMaterial", "certPath", "sshOpts", "registryAuth",
}

// providerDigests covers the explicit providers by their steps, and the default ones, which have none, by config.
func providerDigests(steps []*engine.Step, config project.Config) map[string]string {
	digests := map[string]string{}
	add := func(name string, settings resource.PropertyValue) {
		digests[name] = fmt.Sprintf("%.12x", sha256.Sum256([]byte(display.Show(without(property.Of(settings), credentials)))))
	}
	for _, step := range steps {
		if engine.IsProvider(step.URN) && step.Op != apitype.OpDelete {
			add(step.URN.Name(), step.Proposed)
		} else if step.Custom && !engine.IsProvider(step.URN) {
			pkg, settings := string(step.URN.Type().Package()), resource.PropertyMap{}
			for key, value := range config.Values {
				if name, ok := strings.CutPrefix(key, pkg+":"); ok && !value.Secret {
					settings[resource.PropertyKey(name)] = resource.NewProperty(value.Text)
				}
			}
			add(pkg, resource.NewProperty(settings))
		}
	}
	return digests
}

// ChangedProviders lists the providers whose settings are not the reviewed ones.
func (r *Review) ChangedProviders(reviewed map[string]string) []string {
	return list.Filter(slices.Sorted(maps.Keys(r.Providers)), func(name string) bool { return reviewed[name] != "" && reviewed[name] != r.Providers[name] })
}
