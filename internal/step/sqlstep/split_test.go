package sqlstep

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/template"
)

func split(d *dialect, parts ...dag.Value) ([]statement, error) {
	return splitSQL("query", template.SQLParts(parts), d.syntax)
}

func TestSplitSQL(t *testing.T) {
	// ¦ marks a semicolon that ends a statement.
	for d, scripts := range map[*dialect][]string{
		postgresDialect(): {
			`select ';', "a;""b", E'\';''\'', '\'¦ select 2`,
			"select 1 /* ; /* ; */ ; */ + 1¦ -- it's;\nselect 1 # 2¦ select a$b$¦ select 3",
			"do $$ begin perform 1; end $$¦ select $a$ $$; $a$¦ select $1",
			"create function f() returns int begin atomic select case when true then 1 end; select 2; end¦ begin¦ end",
			"create rule r as on insert to t do (notify a; notify b)¦ select a[1]",
		},
		mysqlDialect(): {
			"select 'it\\'s;', \"\\\";\", `a;b` # it's;\n+ 1¦ select 1--1¦ /*!40101 set a = 1 */¦ select 2 /* /* */ + 1",
			"create definer=a@b procedure p() x: begin if a then begin end; end if; repeat set a = 1; until a end repeat; " +
				"case a when 1 then select t.begin from t; end case; end x¦ begin¦ commit",
			"begin not atomic select 1; end¦ create table event (begin int)¦ select 1",
		},
		sqliteDialect(): {
			"create temp trigger x after insert on t begin update t set a = case when 1 then 2 end; select 1; end¦ select [a;b], '\\'¦ end",
		},
	} {
		for _, script := range scripts {
			statements, err := split(d, strings.ReplaceAll(script, "¦", ";")+";; -- done")
			require.NoError(t, err, script)
			var texts []string
			for _, s := range statements {
				texts = append(texts, s.text)
			}
			assert.Equal(t, strings.Split(script, "¦"), texts)
		}
	}
}

func TestAValueNeverLandsInQuotesOrComments(t *testing.T) {
	name := object{"ident": "x\n'; drop table t"}
	statements, err := split(mysqlDialect(), "select 1 #", name, "\n, ", object{"value": 2})
	require.NoError(t, err)
	assert.Equal(t, "select 1 #\n, ?", statements[0].text)
	assert.Equal(t, 2, statements[0].tokens[3].value())

	_, err = split(mysqlDialect(), "\nselect 'a\\' ", name, " '")
	assert.ErrorContains(t, err, "query line 2: a {{ }} stands inside quotes")
}

func TestSplitSQLTakesAnyText(t *testing.T) {
	pieces := list{
		";", "'", `"`, "`", "$", "$$", `\`, "--", "#", "/*", "/*!", "*/", "\n", " ", "(", ")", "[", "E", "é", "create trigger ", "begin ",
		"end ", "delimiter ", "with ", object{"value": 1}, object{"ident": "a.b"},
		" in (", " not ", ",", "]", "=", "case ", "select ", " between ", " and ", "::", "max(", " when ", " then ",
		object{"value": list{}}, object{"value": list{list{1}}}, object{"value": "1"}, object{"value": "2026-01-05T00:00:00Z"},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, d := range []*dialect{postgresDialect(), mysqlDialect(), sqliteDialect()} {
		for range 10000 {
			parts := make(list, random.IntN(12))
			for i := range parts {
				parts[i] = pieces[random.IntN(len(pieces))]
			}
			statements, _ := split(d, parts...)
			for _, s := range statements {
				require.NotContains(t, s.text+s.summary(), sqllex.HoleMark)
				require.NotEmpty(t, s.text[s.start:])
				d.roleOf(s)
				for _, fitted := range []tokens{adaptForPostgres(s.tokens), adaptForMySQL(s.tokens), adaptForSQLite(s)} {
					s.write(fitted, d.syntax, sqllex.QuoteText)
				}
			}
		}
	}
}
