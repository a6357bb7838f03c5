package sqllex

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestNext(t *testing.T) {
	// ¦ marks the end of the first token.
	for dialect, cases := range map[Dialect]map[string]Kind{
		Postgres: {
			`'a''b\'¦ x`: Quoted, `E'a\'b'¦ x`: Quoted, `"a""b"¦.c`: Quoted, "$a$ $$ ' $a$¦$": Quoted, "$¦1$": Symbol,
			"a$b$¦ c": Word, "`¦a`": Symbol, "/* /* */ ' */¦ x": Blank, "/* /* */¦": Unclosed, "--'¦\nx": Blank, "#>>¦ x": Symbol, "/*! a */¦": Blank,
		},
		MySQL: {
			`'a\'b'¦ x`: Quoted, `"a\"¦`: Unclosed, "`a\\`¦ x": Quoted, "#'¦\nx": Blank, "-¦-1": Symbol, "-¦-" + HoleMark: Symbol, "-- a¦": Blank,
			"/* /* */¦ x": Blank, "/*!1 a */¦ x": Quoted, "/*M! a */¦": Quoted, "E¦'a'": Word, "$¦$ a $$": Symbol,
		},
		SQLite:  {"[a']¦] x": Quoted, `'a\'¦ x`: Quoted, "`a``b`¦ x": Quoted, "--1¦": Blank, HoleMark + "¦a": Hole, "é_1¦.": Word},
		Hive:    {`'a\'b'¦ x`: Quoted, "[¦a]": Symbol, "#¦ a": Symbol, `'a\¦`: Unclosed},
		Generic: {"`a`¦ x": Quoted, "$$ ` $$¦": Quoted, `'a\'¦ x`: Quoted, "/* /* */ */¦ x": Blank},
	} {
		for text, want := range cases {
			kind, length := dialect.Next(strings.Replace(text, "¦", "", 1))
			assert.Equal(t, want, kind, text)
			assert.Equal(t, strings.Index(text, "¦"), length, text)
		}
	}
}

func TestWhatIsQuotedIsOneToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("'\"`\\$;-/*#[]\n aé"))).Draw(t, "text")
		isOneToken := func(dialect Dialect, quoted string) {
			kind, length := dialect.Next(quoted + "; x")
			assert.Equal(t, Quoted, kind, quoted)
			assert.Len(t, quoted, length)
		}
		for _, dialect := range []Dialect{Postgres, MySQL, SQLite, Hive} {
			isOneToken(dialect, dialect.QuoteName(text))
		}
		isOneToken(Postgres, QuoteText(text))
		isOneToken(SQLite, QuoteText(text))
	})
}
