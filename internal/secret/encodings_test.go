package secret

import (
	"encoding/base64"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCredentialsWithinASecretAreMasked(t *testing.T) {
	const hook = "https://hooks.example.com/services/T0123ABCD/xoxb0a1b2c3d?team=ops&key=s3cr3t\n"
	for _, c := range []struct{ secret, text, want string }{
		{hook, "POST https://hooks.example.com/services/T0123ABCD/xoxb0a1b2c3d gave 200", "POST https://hooks.example.com*** gave 200"},
		{hook, "GET /x?team=ops&key=s3cr3t", "GET /x?***"},
		{hook, "the services of ops know no xoxb0a1b2c3d or s3cr3t", "the services of ops know no *** or ***"},
		{"http://h:81/t0k", "GET h:81/t0k, not /t0k", "GET ***, not /t0k"},
		{"https://h/a b/sesame?v=1", "GET https://h/a%20b/sesame", "GET https://h***"},
		{"https://ghp_0a1b2c3d@example.com", "user ghp_0a1b2c3d", "user ***"},
		{"postgres://u:50%off@h1:5432,h2/sales", "50%off for sales", "*** for sales"},
		{"postgres://u@h/sales?password=hunter2&sslmode=require", "hunter2 require", "*** require"},
		{"host=db password='a b c' dbname=sales", "a b c of sales", "*** of sales"},
		{"jdbc:hive2://h:10000/d;user=ann;password=hunter2", "hunter2 at 10000", "*** at 10000"},
		{"ann:hunter2@tcp(db)/sales", "hunter2", "***"},
		{"ann:hunter2", "hunter2", "***"},
		{"db.example.com:5432", "5432", "5432"},
		{"Bearer 0a1b2c", "bad token 0a1b2c", "bad token ***"},
		{`{"user": "admin", "api_key": "0a1b2c"}`, "admin 0a1b2c", "admin ***"},
	} {
		assert.Equal(t, c.want, maskerOf(c.secret).Text(c.text), c.secret)
	}
}

func TestOtherLanguagesQuotes(t *testing.T) {
	m := maskerOf(`ü/it's <a&b>`)
	for _, form := range []string{
		`\u00fc/it's <a&b>`, `\u00fc\/it's <a&b>`, `ü/it''s <a&b>`, `ü/it'"'"'s <a&b>`, `ü/it's &lt;a&amp;b&gt;`,
		`%C3%BC/it%27s%20%3Ca%26b%3E`, `%C3%BC%2Fit%27s%20%3Ca%26b%3E`,
	} {
		assert.Equal(t, Mask, m.Text(form), form)
	}
}

func TestBase64IsMaskedAtAnyAlignment(t *testing.T) {
	const password = "correct?horse>>battery"
	m := maskerOf(password)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, user := range []string{"al:", "ann:", "anna:"} {
			for _, after := range []string{"", "\n", "\xff\xff"} {
				before, rest, found := strings.Cut(m.Text(encoding.EncodeToString([]byte(user+password+after))), Mask)
				require.True(t, found, user)
				assert.Len(t, before, (8*len(user)+5)/6)
				assert.LessOrEqual(t, len(strings.TrimRight(rest, "=")), 2*len(after))
			}
		}
	}
}

func TestWhatBashPrintsIsMasked(t *testing.T) {
	const script = `set -x; a=$1; : "$1" "x $1" $'\001'"$1" "{\"k\": \"${1//\"/\\\"}\"}"; printf '%q\n' "$1"; declare -p a; base64 <<<"$1"`
	for _, middle := range []string{"'", " $`!", `"`, "\t", "\n", "ü", "ü'\x1b", strings.Repeat("x", 100)} {
		for _, locale := range []string{"C", "C.UTF-8"} {
			secret := "LEF" + middle + "RIG"
			bash := exec.Command("bash", "-c", script, "bash", secret)
			bash.Env = append(bash.Environ(), "LC_ALL="+locale)
			printed, err := bash.CombinedOutput()
			require.NoError(t, err, "%s", printed)
			assert.NotRegexp(t, "LEF|RIG|TEVG|eHh4", maskerOf(secret).Text(string(printed)), "%q in %s", secret, locale)
		}
	}
}

func TestAMessageLosesThePasswordOfAnyURL(t *testing.T) {
	for text, want := range map[string]string{
		`parse "postgres://ann:p@ss/w@db/x": bad`:  `parse "postgres://ann:***@db/x": bad`,
		"redis://:1234@h is down":                  "redis://:***@h is down",
		"open mysql://h/d?user=a&password=x&tls=1": "open mysql://h/d?user=a&password=***&tls=1",
		"GET http://h:8080/users/ann@example.com":  "GET http://h:8080/users/ann@example.com",
		"GET http://[::1]:80/ann@example.com":      "GET http://[::1]:80/ann@example.com",
		"write mysql://user:password@host":         "write mysql://user:password@host",
		"ssh://ann@h:22/x":                         "ssh://ann@h:22/x",
	} {
		assert.Equal(t, want, new(Masker).Message(text))
	}
}
