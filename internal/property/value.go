package property

import (
	"encoding/json"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
)

// Value is a property tree that can travel as JSON, with its secrets in the clear.
type Value struct{ resource.PropertyValue }

// Verbatim is text that stands for a value, and is shown as it is.
type Verbatim string

// Words returns a value that is only a description, such as "(new)".
func Words(text string) Value {
	if text == "" {
		return Value{}
	}
	return Of(resource.PropertyValue{V: Verbatim(text)})
}

// Of wraps a tree.
func Of(v resource.PropertyValue) Value { return Value{v} }

// MarshalJSON writes each value that JSON has no form for as an object with Pulumi's signature key.
func (v Value) MarshalJSON() ([]byte, error) {
	return json.Marshal(v.MapRepl(nil, func(v resource.PropertyValue) (any, bool) {
		switch special := v.V.(type) {
		case *resource.Secret:
			return map[string]any{sig.Key: "secret", "value": Of(special.Element)}, true
		case resource.Computed:
			return map[string]any{sig.Key: "unknown", "value": Of(special.Element)}, true
		case Verbatim:
			return map[string]any{sig.Key: "verbatim", "value": special}, true
		}
		return nil, false
	}))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (v *Value) UnmarshalJSON(data []byte) error {
	var plain any
	err := json.Unmarshal(data, &plain)
	v.PropertyValue = fromJSON(plain)
	return err
}

func fromJSON(plain any) resource.PropertyValue {
	return resource.NewPropertyValueRepl(plain, nil, func(plain any) (resource.PropertyValue, bool) {
		switch object, _ := plain.(map[string]any); object[sig.Key] {
		case "secret":
			return resource.MakeSecret(fromJSON(object["value"])), true
		case "unknown":
			return resource.MakeComputed(fromJSON(object["value"])), true
		case "verbatim":
			return Words(fmt.Sprint(object["value"])).PropertyValue, true
		}
		return resource.PropertyValue{}, false
	})
}
