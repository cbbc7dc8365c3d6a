// Package problem describes bad input: where it is, what is wrong and what to do.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Problem is one fault in a file, a flag or a component's arguments.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	parts := slices.DeleteFunc([]string{place, p.Field, p.Message}, func(s string) bool { return s == "" })
	return strings.Join(parts, ": ")
}

// List is every problem found in one pass. As an error it means that nothing was touched.
type List []Problem

// Errorf returns a list of one problem that belongs to no file.
func Errorf(format string, args ...any) error {
	return List{{Message: fmt.Sprintf(format, args...)}}
}

// From returns the problems inside err, or err itself as one problem.
func From(err error) List {
	if err == nil {
		return nil
	}
	if list, ok := errors.AsType[List](err); ok {
		return list
	}
	return List{{Message: err.Error()}}
}

// Addf records a problem with a field.
func (l *List) Addf(field, format string, args ...any) {
	*l = append(*l, Problem{Field: field, Message: fmt.Sprintf(format, args...)})
}

// Under returns the problems with their fields moved below prefix.
func (l List) Under(prefix string) List {
	moved := slices.Clone(l)
	for i := range moved {
		moved[i].Field = Join(prefix, moved[i].Field)
	}
	return moved
}

// Err returns the problems in reading order without repeats, or nil if there are none.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	sorted := slices.Clone(l)
	slices.SortStableFunc(sorted, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field))
	})
	return slices.Compact(sorted)
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, p := range l {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Join appends a key or an index to a field path.
func Join(path, key string) string {
	if path == "" || key == "" || key[0] == '[' {
		return path + key
	}
	return path + "." + key
}

// Index is the path of a list's item.
func Index(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }
