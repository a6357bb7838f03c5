package dburl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCredentialFiles(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"PGSSLKEY", "PGPASSWORD", "PGPASSFILE", "PGSERVICE"} {
		t.Setenv(name, "")
	}
	passwords := filepath.Join(home, "pass words")
	require.NoError(t, os.WriteFile(passwords, []byte("*:*:*:*:secret\n"), 0o600))

	for text, want := range map[string][]string{
		"postgres://u:p@h/db":                                                     nil,
		"postgres://u:a?b@h/db?sslkey=/a%20b+c/key&x=1":                           {"/a b+c/key"},
		"postgres://u:p@h/db?sslkey=/first&sslkey=/last":                          {"/last"},
		`host=h password=p sslkey = '/a b/it\'s'`:                                 {"/a b/it's"},
		"host=h password=p\nsslkey=/100%":                                         {"/100%"},
		"host=h user=u passfile='" + passwords + "'":                              {passwords},
		"host=h password=p passfile='" + passwords + "'":                          nil,
		"postgres://u@h/db?passfile=" + strings.ReplaceAll(passwords, " ", "%20"): {passwords},
	} {
		assert.Equal(t, want, PostgresCredentialFiles(text), text)
	}

	t.Setenv("PGSSLKEY", "/from/variable")
	assert.Equal(t, []string{"/from/variable"}, PostgresCredentialFiles("postgres://u:p@h/db"))
}
