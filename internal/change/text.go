package change

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/units"
)

// Text writes a field for people. It hides what is secret, and what may be.
func (f Field) Text() display.Change {
	path, _ := resource.ParsePropertyPath(f.Path)
	text := display.Change{Field: f.Label, Path: f.Path, From: showAt(f.From.PropertyValue, path), To: showAt(f.To.PropertyValue, path)}
	switch {
	case text.From == "":
	case f.From.ContainsSecrets() || f.To.ContainsSecrets():
		text.From = display.Secret
	case text.To == "" && isVariable(path):
		// The stack does not declare this variable, so nothing says that it is safe to print.
		text.From = display.Hidden
	}
	return text
}

func (f Field) String() string { return f.Text().String() }

// Text writes a kept value for people.
func (k Kept) Text() display.Kept {
	text := k.Field.Text()
	return display.Kept{Field: text.Field, Live: text.From, Declared: text.To, Owner: k.Owner}
}

// Summary says on one line what a change does.
func (c Change) Summary() string {
	if c.Op != apitype.OpUpdate {
		return string(c.Op)
	}
	return cmp.Or(strings.Join(append(list.Map[[]string](c.Fields, Field.String), c.Effects()...), "; "), "a value that previews do not show")
}

// Effects lists the actions in words.
func (c Change) Effects() []string {
	return list.Map[[]string](c.Actions, func(a Action) string { return a.Text })
}

func showAt(v resource.PropertyValue, path resource.PropertyPath) string {
	if len(path) == 1 && path[0] == "userData" && v.IsString() && v.StringValue() != "" {
		// A launch template holds it as up to 21 KiB of base64.
		return fmt.Sprintf("(content %.4x)", sha256.Sum256([]byte(v.StringValue())))
	}
	if v.IsNumber() && len(path) > 0 {
		switch path[len(path)-1] {
		case "memoryBytes":
			return units.ShortBytes(int64(v.NumberValue()))
		case "nanoCpus":
			return strconv.FormatFloat(v.NumberValue()/1e9, 'f', -1, 64)
		}
	}
	return display.ShortImage(display.Show(v))
}
