package fake

import (
	"fmt"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/property"
)

// inputs reads a provider's arguments by path. What is absent reads as zero.
type inputs struct{ resource.PropertyValue }

func inputsOf(properties resource.PropertyMap) inputs {
	return inputs{property.Reveal(resource.NewProperty(properties))}
}

func pathOf(dotted string) resource.PropertyPath {
	return list.Map[resource.PropertyPath](strings.Split(dotted, "."), func(key string) any { return key })
}

func (in inputs) at(path string) inputs { return inputs{property.At(in.PropertyValue, pathOf(path))} }

func (in inputs) has(path string) bool { return !property.IsEmpty(in.at(path).PropertyValue) }

func (in inputs) text(path string) string {
	text, _ := in.at(path).V.(string)
	return text
}

func (in inputs) number(path string) int64 {
	number, _ := in.at(path).V.(float64)
	return int64(number)
}

func (in inputs) flag(path string) bool { return in.at(path).V == true }

func (in inputs) duration(path string) time.Duration {
	duration, _ := time.ParseDuration(in.text(path))
	return duration
}

func each[T any](in inputs, path string, convert func(inputs) T) []T {
	var items []T
	for _, item := range property.Items(in.at(path).PropertyValue) {
		items = append(items, convert(inputs{item}))
	}
	return items
}

func (in inputs) texts(path string) []string {
	return each(in, path, func(item inputs) string { return fmt.Sprint(item.V) })
}

// pairs reads a map, or a list of labels.
func (in inputs) pairs(path string) map[string]string {
	pairs, object := map[string]string{}, property.Keyed(in.at(path).PropertyValue)
	for _, key := range property.Keys(object) {
		pairs[string(key)] = property.Text(object, string(key))
	}
	return pairs
}

// with returns a copy of some properties with values set at paths.
func with(properties resource.PropertyMap, values map[string]any) resource.PropertyMap {
	tree := property.Rewrite(resource.NewProperty(properties), func(v resource.PropertyValue) resource.PropertyValue { return v })
	for path, value := range values {
		if now := resource.NewPropertyValue(value); !property.Equal(property.At(tree, pathOf(path)), now) {
			pathOf(path).Add(tree, now)
		}
	}
	return tree.ObjectValue()
}
