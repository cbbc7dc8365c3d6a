// Package fields reads the struct tags that define each setting once for the decoder, the
// validator and the JSON Schema:
//
//	yaml      the key; "-" is for Go only, ",inline" merges a struct's fields into its parent
//	doc       the description
//	enum      the allowed values, comma-separated
//	min, max  numeric bounds
//	is        "required"; "short" for the field that one value in place of the struct fills;
//	          "argv" for a list that must not be one string with spaces
package fields

import (
	"reflect"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// StringInput is the type of a field that takes a literal, a secret or another resource's output.
var StringInput = reflect.TypeFor[pulumi.StringInput]()

// StringList is the type of a field that takes a list of those, or another resource's list.
var StringList = reflect.TypeFor[pulumi.StringArrayInput]()

// Value is text that may come from Pulumi config, for a field whose text is needed before the engine runs.
type Value struct {
	Text   string
	Secret bool
	// Unknown marks a value that only the engine can supply.
	Unknown bool
}

// ValueType is the type of Value, which a file writes as one value.
var ValueType = reflect.TypeFor[Value]()

// Input returns the text as an input, secret unless it is known not to be.
func (v Value) Input() pulumi.StringInput {
	if v.Secret || v.Unknown {
		return pulumi.ToSecret(pulumi.String(v.Text)).(pulumi.StringOutput)
	}
	return pulumi.String(v.Text)
}

// IsText reports whether a type holds any text.
func IsText(t reflect.Type) bool {
	return t.Kind() == reflect.String || t == StringInput || t == ValueType
}

// Field is one setting of a struct.
type Field struct {
	Key      string
	Index    []int
	Type     reflect.Type
	Doc      string
	Enum     []string
	Min, Max string
	Required bool
	Argv     bool
	Short    bool
}

var cache sync.Map

// Of lists the settings of a struct type. Pulumi SDK structs work too.
func Of(t reflect.Type) []Field {
	if cached, ok := cache.Load(t); ok {
		return cached.([]Field)
	}
	var all []Field
	for f := range t.Fields() {
		key := keyOf(f)
		switch {
		case key == ",inline":
			for _, inner := range Of(f.Type) {
				inner.Index = append([]int{f.Index[0]}, inner.Index...)
				all = append(all, inner)
			}
		case key != "-" && f.IsExported():
			all = append(all, describe(key, f))
		}
	}
	cache.Store(t, all)
	return all
}

// Keys lists the keys of a struct type.
func Keys(t reflect.Type) []string {
	var keys []string
	for _, f := range Of(t) {
		keys = append(keys, f.Key)
	}
	return keys
}

// Literal returns the text of an input that is neither secret nor another resource's output.
func Literal(input pulumi.StringInput) (string, bool) {
	text, ok := input.(pulumi.String)
	return string(text), ok
}

func keyOf(f reflect.StructField) string {
	if key := f.Tag.Get("yaml"); key != "" {
		return key
	}
	if key := f.Tag.Get("pulumi"); key != "" {
		return key
	}
	return strings.ToLower(f.Name[:1]) + f.Name[1:]
}

func describe(key string, f reflect.StructField) Field {
	field := Field{
		Key: key, Index: f.Index, Type: f.Type,
		Doc: f.Tag.Get("doc"), Min: f.Tag.Get("min"), Max: f.Tag.Get("max"),
		Required: strings.Contains(f.Tag.Get("is"), "required"),
		Short:    strings.Contains(f.Tag.Get("is"), "short"),
		Argv:     strings.Contains(f.Tag.Get("is"), "argv"),
	}
	if enum := f.Tag.Get("enum"); enum != "" {
		field.Enum = strings.Split(enum, ",")
	}
	return field
}
