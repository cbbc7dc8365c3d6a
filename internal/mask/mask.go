// Package mask keeps secrets and control characters out of what is shown.
package mask

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Shorter secrets would blot out ordinary words. Fields that hold one are hidden all the same.
const shortestSecret = 4

// Secrets is a set of strings to hide. The zero value is ready, and safe for concurrent use.
type Secrets struct {
	mu       sync.Mutex
	forms    []string
	replacer *strings.Replacer
}

// Add hides a secret in its plain, escaped and base64 forms, and each of its lines.
func (s *Secrets) Add(secret string) {
	if len(strings.TrimSpace(secret)) < shortestSecret {
		return
	}
	escaped, _ := json.Marshal(secret)
	quoted := strconv.Quote(secret)
	forms := []string{secret, string(escaped[1 : len(escaped)-1]), quoted[1 : len(quoted)-1], url.QueryEscape(secret)}
	forms = append(forms, base64Forms(secret)...)
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= 2*shortestSecret || line == strings.TrimSpace(secret) {
			forms = append(forms, line)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forms, s.replacer = append(s.forms, forms...), nil
}

// base64Forms covers the secret alone, and at each of the three alignments inside longer text.
func base64Forms(secret string) []string {
	var forms []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		for skip := range 3 {
			if whole := (len(secret) - skip) / 3 * 3; whole >= 6 {
				forms = append(forms, encoding.EncodeToString([]byte(secret[skip:skip+whole])))
			}
		}
	}
	return forms
}

// Text returns text with every secret replaced.
func (s *Secrets) Text(text string) string {
	s.mu.Lock()
	if s.replacer == nil {
		slices.SortFunc(s.forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
		s.forms = slices.Compact(s.forms)
		var pairs []string
		for _, form := range s.forms {
			pairs = append(pairs, form, "[secret]")
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	replacer := s.replacer
	s.mu.Unlock()
	return replacer.Replace(text)
}

// Struct masks, in place, every plain string reachable from a pointer. Named string types are
// identifiers, and are left alone.
func (s *Secrets) Struct(pointer any) { s.walk(reflect.ValueOf(pointer)) }

func (s *Secrets) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		s.walk(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			s.walk(field)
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

var (
	secretName  = regexp.MustCompile(`(?i)secret|passw|passphrase|token|credential|private|(^|[_.-])(key|pass|pwd|auth|dsn|salt)($|[_.-])|(api|access)key`)
	pointerName = regexp.MustCompile(`(?i)_(file|path|dir)$`)
	secretValue = regexp.MustCompile(`://[^/\s:@]*:[^/\s@]+@|-----BEGIN [A-Z ]*PRIVATE KEY|\b(AKIA|ASIA)[0-9A-Z]{16}\b|\b(gh[pousr]_|github_pat_|glpat-|xox[baprs]-|sk_live_)\w|\beyJ[\w-]+\.eyJ|(?i:password=)\S`)
)

// LooksSecret guesses from a variable's name and value whether it holds a credential.
func LooksSecret(name, value string) bool {
	return value != "" && (secretName.MatchString(name) && !pointerName.MatchString(name) || secretValue.MatchString(value))
}

// Line makes other people's text safe on one line of a terminal or a CI log: control characters are
// spelled out, and the markers that CI runners act on are broken.
func Line(text string) string {
	var safe strings.Builder
	for _, r := range strings.ToValidUTF8(text, "\ufffd") {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	line := runnerMarkers.Replace(safe.String())
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		return strings.Replace(line, "::", ": :", 1)
	}
	return line
}

var runnerMarkers = strings.NewReplacer("##[", "## [", "##vso[", "## vso[")
