package change

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"

	"github.com/truce-iac/truce/internal/property"
)

func plain(text string) property.Value { return property.Of(resource.NewProperty(text)) }
func secret(text string) property.Value {
	return property.Of(resource.MakeSecret(resource.NewProperty(text)))
}

func edit() Change {
	return Change{URN: "web", Op: apitype.OpUpdate, Fields: []Field{
		{Label: "env LOG", From: plain("info"), To: plain("debug")},
		{Label: "env TOKEN", From: secret("old"), To: secret("new")},
	}, Unlisted: map[string]property.Value{"role": plain("reader")}}
}

func TestTheHoldAndTheDigestSeeTheSameDifferences(t *testing.T) {
	for name, c := range map[string]struct {
		alter   func(*Change)
		differs bool
	}{
		"nothing":            {func(*Change) {}, false},
		"a kept value":       {func(c *Change) { c.Kept = []Kept{{Owner: "pipeline", Field: Field{From: plain("shop:2")}}} }, false},
		"a remark":           {func(c *Change) { c.Actions = []Action{{Kind: Remark}} }, false},
		"a new value":        {func(c *Change) { c.Fields[0].To = plain("warn") }, true},
		"an old value":       {func(c *Change) { c.Fields[0].From = plain("hotfix") }, true},
		"a secret":           {func(c *Change) { c.Fields[1].To = secret("newer") }, true},
		"one more field":     {func(c *Change) { c.Fields = append(c.Fields, Field{Label: "image", To: plain("shop:3")}) }, true},
		"an unlisted value":  {func(c *Change) { c.Unlisted["role"] = plain("admin") }, true},
		"a redeployment":     {func(c *Change) { c.Actions = []Action{{Kind: Redeploy}} }, true},
		"an outage":          {func(c *Change) { c.Outage = true }, true},
		"a replacement":      {func(c *Change) { c.Op = apitype.OpReplace }, true},
		"another's resource": {func(c *Change) { c.URN = "api" }, true},
	} {
		now := edit()
		c.alter(&now)
		assert.Equal(t, c.differs, len(Set{now}.Beyond(Set{edit()}, false)) > 0, name)
		assert.Equal(t, c.differs, now.Digest("key") != edit().Digest("key"), name)
	}
}

func TestACreationFinishesAReplacementOnlyPartway(t *testing.T) {
	reviewed, rest := Set{{URN: "web", Op: apitype.OpReplace}}, Set{{URN: "web", Op: apitype.OpCreate}}
	assert.Empty(t, rest.Beyond(reviewed, true))
	assert.Len(t, rest.Beyond(reviewed, false), 1)
}

func TestADigestCannotBeCheckedWithoutItsKey(t *testing.T) {
	assert.NotEqual(t, edit().Digest("key"), edit().Digest("other"))
}
