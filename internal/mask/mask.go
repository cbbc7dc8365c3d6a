// Package mask keeps secrets and control characters out of what is shown.
package mask

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

const (
	hidden = "[secret]"
	// Shorter secrets would blot out ordinary words. Fields that hold one are hidden all the same.
	shortestSecret = 4
)

// Secrets is a set of strings to hide. The zero value is ready, and safe for concurrent use.
type Secrets struct {
	mu sync.Mutex
	// plain holds the secrets and their parts, and encoded their other forms.
	plain, encoded map[string]bool
	// added leaves out the lines of longer secrets, which have no encoded forms.
	added map[string]bool
	// names are those of stacks, keys and services, which reports must keep.
	names     map[string]bool
	variables Variables
	// sorted is nil until it is needed.
	sorted *sortedSecrets
}

// sortedSecrets holds the secrets by how likely other text is to hold them by chance.
type sortedSecrets struct {
	distinctive *strings.Replacer
	// words are hidden in other programs' output. The public ones are hidden only where they stand as a credential.
	words, public []string
}

// Add hides a secret and the passwords inside it, as they are and in the usual encodings, and each of its lines.
func (s *Secrets) Add(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.plain == nil {
		s.plain, s.encoded, s.added = map[string]bool{}, map[string]bool{}, map[string]bool{}
	}
	s.add(secret)
}

func (s *Secrets) add(secret string) {
	trimmed := strings.TrimSpace(secret)
	if len(trimmed) < shortestSecret || s.added[secret] {
		return
	}
	s.plain[secret], s.added[secret], s.sorted = true, true, nil
	for _, form := range encodingsOf(secret) {
		if form != secret {
			s.encoded[form] = true
		}
	}
	for _, part := range append(credentialsIn(secret), trimmed) {
		s.add(part)
	}
	for line := range strings.Lines(trimmed) {
		if line = strings.TrimSpace(line); len(line) >= 2*shortestSecret {
			s.plain[line] = true
		}
	}
}

// Spare keeps names readable, even where a secret happens to be one of them, or a part of one.
func (s *Secrets) Spare(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil {
		s.names = map[string]bool{}
	}
	for _, name := range names {
		if !s.names[name] {
			s.names[name], s.sorted = true, nil
		}
	}
}

func (s *Secrets) sort() *sortedSecrets {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sorted != nil {
		return s.sorted
	}
	s.sorted = &sortedSecrets{}
	distinctive, names := slices.Collect(maps.Keys(s.encoded)), strings.Join(slices.Collect(maps.Keys(s.names)), "\x00")
	for _, secret := range slices.Sorted(maps.Keys(s.plain)) {
		switch {
		case isCommon(secret) || strings.Contains(names, secret):
			s.sorted.public = append(s.sorted.public, secret)
		case IsWord(secret):
			s.sorted.words = append(s.sorted.words, secret)
		default:
			distinctive = append(distinctive, secret)
		}
	}
	slices.SortFunc(distinctive, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, form := range distinctive {
		pairs = append(pairs, form, hidden)
	}
	s.sorted.distinctive = strings.NewReplacer(pairs...)
	return s.sorted
}

// Text masks a report or a message. A secret that is an ordinary word is hidden where it is quoted or assigned.
func (s *Secrets) Text(text string) string {
	return s.hide(text, func(before, after string) bool {
		return strings.HasSuffix(before, "=") || strings.HasSuffix(before, `"`) && strings.HasPrefix(after, `"`) || standsAsCredential(before, after)
	})
}

// Log masks what another program has printed. A secret that is an ordinary word is hidden wherever it stands whole.
func (s *Secrets) Log(text string) string {
	return s.hide(text, func(string, string) bool { return true })
}

func (s *Secrets) hide(text string, hidesWord func(before, after string) bool) string {
	sorted := s.sort()
	text = sorted.distinctive.Replace(text)
	for _, word := range sorted.words {
		text = hideWord(text, word, hidesWord)
	}
	for _, word := range sorted.public {
		text = hideWord(text, word, standsAsCredential)
	}
	return text
}

// Struct masks, in place, every plain string that pointers, structs and slices lead to. Named string types, and fields
// with the tag mask:"-", are identifiers and are left alone.
func (s *Secrets) Struct(pointer any) { s.walk(reflect.ValueOf(pointer)) }

func (s *Secrets) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		s.walk(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Tag.Get("mask") != "-" {
				s.walk(value)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			s.walk(v.Index(i))
		}
	case reflect.String:
		if v.CanSet() && v.Type() == reflect.TypeFor[string]() {
			v.SetString(s.Text(v.String()))
		}
	}
}
