// Package display turns values and changes into text for people. Show's text also goes into the digests of entries and
// jobs, so a change to it makes the next preview of every stack a full one.
package display

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/property"
)

// What is shown in place of a value that cannot be.
const (
	Secret  = "[secret]"
	Hidden  = "[hidden]"
	Unknown = "(known after update)"
)

// Show writes a value on one line, with secrets and unknowns named rather than shown.
func Show(v resource.PropertyValue) string {
	var parts []string
	switch {
	case property.IsEmpty(v):
		return ""
	case v.IsSecret():
		return Secret
	case v.IsComputed() && v.Input().Element.V != "":
		return fmt.Sprint(v.Input().Element.V)
	case v.IsComputed(), v.IsOutput():
		return Unknown
	case v.IsString():
		return quoteIfNeeded(v.StringValue())
	case v.IsNumber():
		return strconv.FormatFloat(v.NumberValue(), 'f', -1, 64)
	case v.IsBool():
		return strconv.FormatBool(v.BoolValue())
	case v.IsArray():
		for _, item := range v.ArrayValue() {
			parts = append(parts, Show(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case v.IsObject():
		for _, key := range property.Keys(v) {
			if text := Show(v.ObjectValue()[key]); text != "" && text != `""` && text != "false" {
				parts = append(parts, string(key)+": "+text)
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if words, ok := v.V.(property.Verbatim); ok {
		return string(words)
	}
	return v.TypeString()
}

func quoteIfNeeded(text string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

var longDigest = regexp.MustCompile(`(@sha256:[0-9a-f]{12})[0-9a-f]{52}`)

// ShortImage cuts the digests in text to twelve digits.
func ShortImage(text string) string { return longDigest.ReplaceAllString(text, "$1") }
