// Package list has the two operations on slices that package slices lacks.
package list

import "slices"

// Map converts every item. The result is never nil.
func Map[List ~[]Out, In, Out any](items []In, convert func(In) Out) List {
	converted := make(List, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Filter returns the items to keep, and leaves the given slice as it is.
func Filter[List ~[]T, T any](items List, keep func(T) bool) List {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
