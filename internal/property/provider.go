package property

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/mask"
)

const unknownInEvents = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"

// FromEvent reads the properties in an engine event, where every secret is blanked.
func FromEvent(properties map[string]any) resource.PropertyValue {
	return resource.NewPropertyValueRepl(properties, nil, func(v any) (resource.PropertyValue, bool) {
		if object, ok := v.(map[string]any); ok && object[sig.Key] == sig.Secret {
			return resource.MakeSecret(resource.NewProperty("[secret]")), true
		}
		return resource.MakeComputed(resource.NewProperty("")), v == unknownInEvents
	})
}

// Pruned drops the zero values and bookkeeping that providers add to what was asked for. Variables
// that look like credentials become secret.
func Pruned(v resource.PropertyValue) resource.PropertyValue {
	switch v = Keyed(v); {
	case v.IsArray():
		return resource.NewProperty(list.Map[[]resource.PropertyValue](v.ArrayValue(), Pruned))
	case v.IsObject():
		object := resource.PropertyMap{}
		for key, item := range v.ObjectValue() {
			item = Pruned(item)
			switch {
			case IsEmpty(item), item.V == false, item.V == "", strings.HasPrefix(string(key), "__"):
			case item.IsString() && key == resource.PropertyKey(strings.ToUpper(string(key))) && mask.LooksSecret(string(key), item.StringValue()):
				object[key] = resource.MakeSecret(item)
			default:
				object[key] = item
			}
		}
		return resource.NewProperty(object)
	}
	return v
}

// Defaulted lists the inputs that a bridged provider supplied by itself.
func Defaulted(inputs resource.PropertyValue) []string {
	return list.Map[[]string](Items(At(inputs, resource.PropertyPath{"__defaults"})), func(key resource.PropertyValue) string { return fmt.Sprint(key.V) })
}
