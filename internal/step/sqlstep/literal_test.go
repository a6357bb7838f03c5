package sqlstep

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// matching returns n of the rows of t that a condition holds for.
func (d database) matching(condition string) list {
	d.t.Helper()
	found := list{}
	for _, row := range stepio.List(d.run("select n from t where " + condition + " order by n")["rows"]) {
		found = append(found, row.(object)["n"])
	}
	return found
}

func (d database) value(expression string) dag.Value {
	d.t.Helper()
	return d.run("select " + expression + " as v")["v"]
}

const threeRows = "insert into t values (1, '2026-01-04', 0.1, '1.10'), (2, '2026-01-05', 19.99, '10'), (3, null, null, null)"

func testLists(t *testing.T, db database) {
	t.Helper()
	db.run(threeRows)
	for _, operand := range []string{"n", "d", "amount", "t.note", "(n + 1) * abs(n)", "case when n > 1 and n < 3 then d end", "(n, note)"} {
		assert.Equal(t, list{1, 2, 3}, db.matching(operand+" not in ({{ [] }})"), operand)
		assert.Empty(t, db.matching(operand+" in {{ [] }}"), operand)
	}
	for condition, want := range map[string]list{
		"n > 1 and note not in ({{ [] }}) and n < 3":                   {2},
		"n = 1 or not d in ({{ [] }}, {{ [] }}) and n = 3":             {1, 3},
		"n not in ({{ [1, nil] }})":                                    {2, 3},
		"n not in ({{ nil }})":                                         {1, 2, 3},
		"n in ({{ [] }}, 1, {{ [nil] }}, /* , */ {{ [3] }}, {{ [] }})": {1, 3},
		"n in ({{ ['1', '2'] }})":                                      {1, 2},
		"n in (select n from t where n not in ({{ [2] }}))":            {1, 3},
		"(n, note) in ({{ [[2, '10'], [1, 'x']] }})":                   {2},
		"n in ({{ 2..70000 }})":                                        {2, 3},
	} {
		assert.Equal(t, want, db.matching(condition), condition)
	}
}

// testLiterals holds the places in which a placeholder would be refused, or would mean something else.
func testLiterals(t *testing.T, db database) {
	t.Helper()
	db.run(threeRows)
	assert.Equal(t, list{object{"k": 0, "c": 1}, object{"k": 1, "c": 2}},
		db.run("select case when n > {{ 1 }} then 1 else 0 end as k, count(*) as c from t group by case when n > {{ 1 }} then 1 else 0 end order by 1")["rows"])
	assert.Equal(t, 3, db.run("select {{ ds }} as k, count(*) as c from t group by {{ ds }}")["c"])
	assert.Equal(t, 3, db.run("select {{ 5 }} as k, {{ 0.5 }} as h, count(*) as c from t group by {{ 5 }}, {{ 0.5 }}")["c"])
	assert.Equal(t, list{object{"n": 2}}, db.run(`select n from t order by {{ 1 }} desc limit {{ 2 / 2 }} offset {{ "1" }}`)["rows"])
	assert.Equal(t, list{2}, db.matching("amount = {{ 19.99 }}"))
	for expression, want := range map[string]dag.Value{
		"7 / {{ 2.0 }}": 3.5, "1-{{ -2 }}": 3, "substr('abc', {{ floor(2.5) }})": "bc", "{{ '' }}": "",
		`{{ "a\\" }}`: `a\`, `{{ "a\\'\n--é😀" }}`: "a\\'\n--é😀", "{{ {a: [1]} }}": `{"a":[1]}`, "{{ secrets.key }}": secretKey,
		"substr('abcdefghi', {{ len(secrets.key) }})": "hi",
	} {
		assert.Equal(t, want, db.value(expression), expression)
	}
	assert.Equal(t, db.value("0.1 + 0.2"), db.value("{{ 0.1 }} + {{ 0.2 }}"))
	assert.Equal(t, secretKey, db.run("drop view if exists v; create view v as select {{ secrets.key }} as k; select k from v; drop view v")["k"])
	db.try(`select n from t order by {{ "note" }} desc`).ended(t, failed, "ident(")
}

// testNumbersInText is about the outputs of scripts, which are all text.
func testNumbersInText(t *testing.T, db database) {
	t.Helper()
	db.run(threeRows)
	for condition, want := range map[string]list{
		`(select count(*) from t) < {{ "2" }}`:                               {},
		`n * 5 >= {{ "10" }}`:                                                {2, 3},
		`{{ "10" }} > n * 5`:                                                 {1},
		`n * 5 > {{ string(len(secrets.key)) }}`:                             {2, 3},
		`n + 0 = '{{ 2 }}'`:                                                  {2},
		`n + 0 = {{ " 02" }} or note = {{ "01.10" }}`:                        {2},
		`case n + 0 when {{ "2" }} then true end`:                            {2},
		`nullif(n + 0, {{ "2" }}) is null`:                                   {2},
		`n + 0 <> {{ "2" }}`:                                                 {1, 3},
		`n + 0 not between {{ "2" }} and {{ "10" }}`:                         {1},
		`amount * 2 in ({{ ["0.20", "7"] }})`:                                {1},
		`n + 0 not in ({{ ["1", "3"] }})`:                                    {2},
		`{{ "9" }} > {{ "10" }}`:                                             {},
		`note = {{ "1.1" }} or note in ({{ ["1.100", "10"] }})`:              {2},
		`substr(note, 1, 1) = {{ "1" }} and lower(note) < {{ "9" }}`:         {1, 2},
		`n in (select m from (select n + 0 m from t) u where m > {{ "2" }})`: {3},
	} {
		assert.Equal(t, want, db.matching(condition), condition)
	}
	assert.Equal(t, 1, db.run(`update t set amount = {{ "5" }}, note = {{ "1.50" }} where n = {{ "3" }}`)["row_count"])
	assert.Equal(t, list{3}, db.matching("amount = 5 and note = '1.50'"))
	db.checked("select 1", `select {{ "2" }} < count(*) enough from t`).succeeded(t)
}

// testExactNumbers is for the databases that have decimals.
func testExactNumbers(t *testing.T, db database) {
	t.Helper()
	const long = "12345678901234567890.123456789"
	assert.Equal(t, json.Number(long), db.value("cast("+long+" as decimal(40, 12))"))
	assert.Equal(t, json.Number(long), db.value("{{ params.long }} + 0"))
	assert.Equal(t, json.Number("18446744073709551615"), db.value("{{ params.huge }} + 0"))
	for _, rows := range []string{"1 as n union all select 2", "1 as n union all select 2 union all select 4"} {
		assert.Equal(t, dag.NumberParam, dag.TypeOf(db.value("(select avg(n) from (select "+rows+") s)")))
	}
}

func TestAValueIsNeverRunAsCode(t *testing.T) {
	for d, queries := range map[*dialect][]string{
		postgresDialect(): {"do 'begin {{ ds }} end'", "create function f() returns int as {{ ds }} language sql", "copy t to program 'cat > {{ ds }}'"},
		mysqlDialect():    {"prepare s from 'select {{ ds }}'", "execute immediate {{ ds }}"},
	} {
		for _, query := range queries {
			_, err := splitSQL("query", template.SQLParts(database{t: t}.parts(query)), d.syntax)
			assert.ErrorContains(t, err, "runs as code", query)
		}
	}
}

func TestAValueInHiveNeverLandsInsideQuotes(t *testing.T) {
	_, err := HiveQuery(database{t: t}.parts(`select 'it\'s {{ ds }}, isn\'t it'`))
	assert.ErrorContains(t, err, "stands inside quotes")
}

func TestWhatIsMadeFromASecretIsBound(t *testing.T) {
	scope := &dag.Scope{
		Item:        "pin 4711",
		HoldsSecret: func(text string) bool { return strings.Contains(text, "4711") },
		Task: func(models.TaskID) (dag.TaskResult, bool, error) {
			return dag.TaskResult{Outputs: object{"pin": "a4711", "n": "3", "all": list{"b4711"}}}, true, nil
		},
	}
	for source, want := range map[string]string{
		"select {{ tasks.a.outputs.pin }}, {{ tasks.a.outputs.n }}":          "select $1, '3'",
		"select '<{{ tasks.a.outputs.pin[:3] }}>', {{ toBase64(item) }}":     "select $1, $2",
		"select {{ tasks.a.outputs }}, {{ int(item[4:]) + 1 }}":              "select $1, $2::integer",
		"(select 1 where x in ({{ map(tasks.a.outputs.all, #[:2]) }}, 'c'))": "(select 1 where x in ($1, 'c'))",
	} {
		parts, err := template.Languages().Value(dag.Expr{Language: template.SQL, Source: source}, scope)
		require.NoError(t, err)
		statements, err := splitSQL("query", template.SQLParts(parts), sqllex.Postgres)
		require.NoError(t, err)
		sql, _ := statements[0].write(statements[0].tokens, sqllex.Postgres, quotePostgres)
		assert.Equal(t, want, sql)
	}
}

func TestReadableSQL(t *testing.T) {
	db := database{t, "host=h password=s3cret"}
	assert.Equal(t, []string{"-- url: host=h password=***", "select 'it''s', 2.0 where n in (1, 2) and ((t.d  ) IS NULL OR 1 = 1 ) -- end"},
		strings.Split(Readable(db.input(`select {{ "it's" }}, {{ 2.0 }} where n in ({{ [1, 2] }}) and t.d not in ({{ [] }}) -- end`)), "\n"))
}

func TestHiveQuery(t *testing.T) {
	query, err := HiveQuery(list{
		object{"ident": "db.t"}, object{"sql": " 1-"}, object{"value": -2}, object{"value": nil}, object{"value": "a-b--\\'${x};\né"},
	})
	require.NoError(t, err)
	assert.Equal(t, "`db`.`t` 1-(-2)NULL"+`'a-b-\055\134\047\044{x}\073\012é'`, query)
	_, err = HiveQuery(list{object{"ident": "a`;"}})
	assert.ErrorContains(t, err, "cannot be a name in Hive")
}

func TestListsInHive(t *testing.T) {
	query, err := HiveQuery(database{t: t}.parts(
		"set a=b; -- it's\nselect 1 from {{ ident('t') }} where a and `x`['k'] not in ({{ [] }}) or y in ({{ ['a', nil, 2] }}, {{ [] }}) or z = {{ [';'] }};"))
	require.NoError(t, err)
	assert.Equal(t, "set a=b; -- it's\nselect 1 from `t` where a and ((`x`['k']  ) IS NULL OR 1 = 1 ) or y in ('a', 2 ) or z = '[\\042\\073\\042]';", query)
}
