package mask

import (
	"encoding/base64"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretsAreHiddenInEveryForm(t *testing.T) {
	const secret = "p<ss \"word\"\nsecond line"
	var secrets Secrets
	secrets.Add(secret)
	quoted, _ := json.Marshal(secret)
	for _, text := range []string{secret, string(quoted), "log: second line"} {
		assert.NotContains(t, secrets.Text(text), "second", text)
	}
	for _, prefix := range []string{"", "u", "u:", "me:"} {
		masked := secrets.Text(base64.StdEncoding.EncodeToString([]byte(prefix + secret)))
		assert.Regexp(t, `^.{0,4}\[secret\].{0,4}$`, masked, prefix)
	}
}

func TestLinesCannotCommandARunnerOrATerminal(t *testing.T) {
	assert.Equal(t, `a\n::error::x\x1b[2J\u202e`, Line("a\n::error::x\x1b[2J\u202e"))
	assert.Equal(t, "  : :set-output name=x::y", Line("  ::set-output name=x::y"))
	assert.Equal(t, "x ## [error]y ## vso[task]", Line("x ##[error]y ##vso[task]"))
	assert.Equal(t, "café 日本", Line("café 日本"))
}

func TestLooksSecret(t *testing.T) {
	for name, value := range map[string]string{"DB_PASSWORD": "x", "apiKey": "x", "STRIPE_KEY": "x", "URL": "postgres://a:b@db/x"} {
		assert.True(t, LooksSecret(name, value), name)
	}
	for name, value := range map[string]string{"LOG": "info", "KEYBOARD": "uk", "DB_PASSWORD_FILE": "/run/secrets/db", "URL": "https://shop:443/x", "TOKEN": ""} {
		assert.False(t, LooksSecret(name, value), name)
	}
}
