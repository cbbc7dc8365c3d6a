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

func TestThePasswordInsideASecretIsHiddenAlone(t *testing.T) {
	for secret, printed := range map[string]string{
		"postgres://app:Hunter2Hunter2@db/shop":                 "Hunter2Hunter2",
		"amqp://app:open%20sesame%2F9@mq":                       "open sesame/9",
		"mysql://app:p@ss/w0rd@db:3306/shop":                    "p@ss/w0rd",
		"app:Hunter2Hunter2@tcp(db)/shop":                       "Hunter2Hunter2",
		"https://hooks.example.test/x?a=1&token=Hunter2Hunter2": "Hunter2Hunter2",
		"Server=db;User Id=app;Password=Hunter2Hunter2;":        "Hunter2Hunter2",
		`{"db": [{"user": "app", "password": "a\"b<c9"}]}`:      `a"b<c9`,
		`{"url": "redis://:Hunter2Hunter2@cache"}`:              "Hunter2Hunter2",
		"user: app\napi_key: 'Hunter2 Hunter2'\n":               "Hunter2 Hunter2",
	} {
		var secrets Secrets
		secrets.Add(secret)
		assert.Equal(t, "app at db said [secret].", secrets.Log("app at db said "+printed+"."), secret)
	}
}

func TestTheUsualEncodingsAreHidden(t *testing.T) {
	var secrets Secrets
	secrets.Add("a b/c'<d>")
	for _, printed := range []string{
		"a+b%2Fc%27%3Cd%3E", "a%20b%2Fc%27%3Cd%3E", "a%20b/c%27%3Cd%3E", "a%20b%2Fc'%3Cd%3E", "a%20b%2fc%27%3cd%3e",
		`a b\/c'<d>`, `a b/c'\u003cd\u003e`, "a b/c&#39;&lt;d&gt;", `a b/c'\''<d>`, "6120622f63273c643e", "YSBiL2MnPGQ+", "YSBiL2MnPGQ-",
	} {
		assert.Equal(t, "[secret]", secrets.Text(printed), printed)
	}
}

func TestASecretThatIsALineOfAnotherIsHiddenInItsEncodings(t *testing.T) {
	var secrets Secrets
	secrets.Add("first-line\na b/c'<d>")
	secrets.Add("a b/c'<d>")
	assert.Equal(t, "[secret]", secrets.Text("6120622f63273c643e"))
}

func TestWordsAndNamesAreNotGarbled(t *testing.T) {
	var secrets Secrets
	secrets.Spare("shop-web-2")
	for _, secret := range []string{"postgres", "shop-web", "rollout", "swordfish", "secret"} {
		secrets.Add(secret)
	}
	const report = "shop-web-2: rollout of postgres:16 failed; its secret stays"
	assert.Equal(t, report, secrets.Text(report))
	assert.Equal(t, `bad value "[secret]"`, secrets.Text(`bad value "swordfish"`))
	assert.Equal(t, "connecting to postgres: password=[secret] at postgres://postgres:[secret]@db with [secret], no swordfishes",
		secrets.Log("connecting to postgres: password=postgres at postgres://postgres:postgres@db with swordfish, no swordfishes"))
}

func TestATasksCredentialsAreLearnt(t *testing.T) {
	var secrets Secrets
	secrets.AddVariables("HOOK_*")
	secrets.Learn("HOOK_URL", "T0/B0/old")
	secrets.Learn("TOKEN_TTL", "3600s")
	secrets.LearnArguments([]string{"sh", "-c", "serve --requirepass 'Hunter2x' --api-key=Hunter3x --port 6379x"})
	assert.Equal(t, "[secret] 3600s [secret] [secret] 6379x", secrets.Log("T0/B0/old 3600s Hunter2x Hunter3x 6379x"))
}
