package stackfile

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/layers"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/lookup"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
)

// open reads a stack's file with its layers, and decodes it. It checks no setting. The stack is nil with an error.
func open(p *project.Project, stack string, config decode.Config, find lookup.Finder) (*Stack, problem.List, error) {
	stack = project.ShortName(stack)
	source, err := p.StackFile(stack)
	if err != nil {
		return nil, nil, err
	}
	if source.Name == "" {
		return nil, nil, problem.List{{File: "stacks/" + stack + ".yaml", Message: "does not exist; create it, or for another stack, " + problem.Hint(stack, p.StacksAndPatterns())}}
	}
	if source.Pattern != "" {
		if _, err := p.Patterns(); err != nil {
			return nil, nil, err
		}
	}
	own, err := p.Parse(source.Name)
	if err != nil {
		return nil, nil, err
	}
	s := &Stack{name: stack, pattern: source.Pattern, doc: own, folder: p.Folder, ownProvider: p.ListsProvider()}
	s.request = layers.Request{Folder: p.Folder, Own: own, Type: FileType(), Stack: stack, Config: config, Find: find}
	if !layers.Used(own) {
		s.Warnings = layers.Unexpanded(own)
		return s, own.Decode(&s.file, decode.Options{Config: config, Consumed: layers.Keys}), nil
	}
	s.layers, err = layers.Resolve(s.request)
	if problems, isInput := err.(problem.List); isInput { //nolint:errorlint // A lookup's failure may wrap one.
		return nil, nil, forStack(problems, stack)
	} else if err != nil {
		return nil, nil, err
	}
	s.doc, s.Warnings = s.layers.Document(), s.layers.Warnings
	return s, s.doc.Decode(&s.file, decode.Options{Config: config, Consumed: layers.Keys}), nil
}

// forStack names the stack in each problem, since a file that serves several may be wrong for only one.
func forStack(problems problem.List, stack string) problem.List {
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].Message += " [stack " + stack + "]"
	}
	return problems
}

// certain drops what was found in an entry that lacks a value which has not been looked up. Its settings are checked
// against each other, so any of that may follow from the gap.
func (s *Stack) certain(found problem.List) problem.List {
	if !s.Layered() || !s.layers.Unread {
		return found
	}
	entryOf := func(field string) string {
		section, rest, _ := strings.Cut(field, ".")
		return section + "." + rest[:strings.IndexAny(rest+".", ".[")]
	}
	incomplete := list.Map[[]string](s.doc.Unknown(), entryOf)
	return list.Filter(found, func(p problem.Problem) bool { return p.File != "" || !slices.Contains(incomplete, entryOf(p.Field)) })
}

func (s *Stack) named(problems problem.List) problem.List {
	if !s.Layered() {
		return problems
	}
	return forStack(problems, s.name)
}

// Layered reports a stack whose file has expansion on.
func (s *Stack) Layered() bool { return s.layers != nil }

// Expires returns how long a stack lasts after its last update, or zero. It looks nothing up, and holds for a stack
// whose other settings are wrong.
func Expires(p *project.Project, stack string, config decode.Config) (time.Duration, error) {
	s, problems, err := open(p, stack, func(key string) (decode.ConfigValue, error) {
		value, err := config(key)
		value.Unknown = value.Unknown || err != nil
		return value, nil
	}, nil)
	if err != nil {
		return 0, err
	}
	problems = append(problems, s.doc.Locate(s.checkExpiry())...)
	return s.file.Expires, slices.DeleteFunc(problems, func(p problem.Problem) bool { return p.Field != "expires" }).Err()
}

var monthsOrMinutes = regexp.MustCompile(`^[0-9.]+\s*M$`)

func (s *Stack) checkExpiry() (found problem.List) {
	if s.file.Expires < 0 {
		found.Addf("expires", "cannot be negative; write it like 3d, or null for never")
	}
	if s.file.Expires > 0 {
		entries, _ := s.doc.Entries("", s.doc.Root)
		if slices.ContainsFunc(entries, func(e decode.Entry) bool {
			return e.Key.Value == "expires" && monthsOrMinutes.MatchString(e.Value.Value)
		}) {
			found.Addf("expires", "M may mean months or minutes; write days or weeks, like 30d, or minutes, like 30m")
		}
	}
	return found
}
