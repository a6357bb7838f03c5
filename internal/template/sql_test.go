package template

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// showSQL writes values as <JSON> and names as [name].
func showSQL(t *testing.T, e dag.Expr, scope *dag.Scope) string {
	t.Helper()
	parts, err := Languages().Value(e, scope)
	require.NoError(t, err)
	var shown strings.Builder
	for _, part := range parts.([]dag.Value) {
		part := part.(dag.Values)
		if value, ok := part[partValue]; ok {
			encoded, err := dag.EncodeValue(value)
			require.NoError(t, err)
			fmt.Fprintf(&shown, "<%s>", encoded)
		} else if name, ok := part[partIdent]; ok {
			fmt.Fprintf(&shown, "[%s]", name)
		} else {
			fmt.Fprint(&shown, part[partSQL])
		}
	}
	return shown.String()
}

func TestSQL(t *testing.T) {
	for source, want := range map[string]string{
		"SELECT 1": "SELECT 1",
		"SELECT {{ params.n }}, '{{ params.n }}', {{ nil }}::int":       `SELECT <3>, <"3">, <null>::int`,
		"a LIKE 'it''s_{{ params.region }}%{{ params.n }}' || ''":       `a LIKE <"it's_eu%3"> || ''`,
		"'{{ strftime(ds, '%Y') }}' = {{ logical_date }}":               `<"2026"> = <"2026-03-29T00:30:00+01:00">`,
		"a in ( {{ params.xs }} ) OR a IN {{ params.xs }}":              `a in ( <[1,"a'b"]> ) OR a IN (<[1,"a'b"]>)`,
		"{{ 2.0 }}, {{ 2.5 }}, {{ floor(2.5) }}":                        `<2.0>, <2.5>, <2>`,
		"a IN ('{{ 1..2 }}', f({{ 1..2 }}), {{ params.n }})":            `a IN (<"[1,2]">, f(<[1,2]>), <3>)`,
		"FROM {{ ident(params.region) }}.{{ ident('t_' + ds_nodash) }}": "FROM [eu].[t_20260329]",
		`t_{{ raw(1) }} '{{ raw(ds) }}' "{{ raw(2) }}" $${{ "{{" }}$$`:  `t_1 '2026-03-29' "2" $${{$$`,
		"-- it's {{ a }}\n/* /* {{ b }} */ {{ c */ {{ 1 }}\n# {{ d }}":  "-- it's {{ a }}\n/* /* {{ b }} */ {{ c */ <1>\n# {{ d }}",
		"/* /data/*.csv */ '--' || {{ 1 }} # {{ 2 }}":                   "/* /data/*.csv */ '--' || <1> # <2>",
		`E'\'' || N'{{ 1 }}' || "a'b" || $x$'$x$ || a$b$ || {{ 2 }}`:    `E'\'' || <"1"> || "a'b" || $x$'$x$ || a$b$ || <2>`,
		"date '{{ ds }}' - INTERVAL '{{ params.n }} days'":              `date <"2026-03-29"> - INTERVAL <"3 days">`,
		"INTERVAL '{{ params.n }}' DAY":                                 `INTERVAL <"3"> DAY`,
		"extract(day FROM {{ ds }}) IS DISTINCT FROM {{ 1 }}":           `extract(day FROM <"2026-03-29">) IS DISTINCT FROM <1>`,
	} {
		t.Run(source, func(t *testing.T) {
			compiled, faults := CompileSQL(source, testNames())
			require.Empty(t, faults)
			assert.Equal(t, want, showSQL(t, compiled, testScope()))
			assert.Equal(t, source, showSQL(t, LiteralSQL(source), testScope()))
		})
	}
}

func TestANumberParameterDividesAsAFloat(t *testing.T) {
	scope := testScope()
	scope.Graph = &dag.Graph{DAG: &dag.DAG{Params: []dag.Param{{Name: "n", Type: dag.NumberParam}}}}
	source := "7 / {{ params.n }}, {{ params.n }} * a / b, d - {{ params.n }}"
	assert.Equal(t, "7 / <3.0>, <3.0> * a / b, d - <3>", showSQL(t, dag.Expr{Language: SQL, Source: source}, scope))
}

func TestSQLFaults(t *testing.T) {
	// ^ marks the offset of the fault.
	for marked, want := range map[string]string{
		`SELECT "^{{ ds }}"`:            "write {{ ident(...) }} without the quotes",
		"SELECT `a_^{{ ds }}`":          "write {{ ident(...) }} without the quotes",
		"DO $b$ '^{{ ds }}' $b$":        "inside a $b$ body",
		"SELECT * FROM t_^{{ ds }}":     "part of a name",
		"SELECT * FROM ^{{ ds }}":       "write {{ ident(...) }}",
		"SELECT a.^{{ ds }}":            "write {{ ident(...) }}",
		"SELECT '^{{ ident(ds) }}'":     "leave out the quotes",
		`SELECT E^'\n{{ ds }}'`:         "use plain quotes",
		`SELECT 'it\'s^', {{ ds }}`:     "never closed",
		"SELECT '{{ params.^regoin }}'": `did you mean "region"?`,
	} {
		_, faults := CompileSQL(strings.Replace(marked, "^", "", 1), testNames())
		require.Len(t, faults, 1, marked)
		assert.Contains(t, faults[0].Message, want)
		assert.Equal(t, strings.Index(marked, "^"), faults[0].Offset, marked)
	}
}

func TestSQLFile(t *testing.T) {
	path, faults := CompileText("{{ params.region }}.sql", testNames())
	require.Empty(t, faults)
	holding := func(content string) *dag.Scope {
		scope := testScope()
		scope.ReadFile = func(name string) ([]byte, error) {
			if name != "eu.sql" {
				return nil, fs.ErrNotExist
			}
			return []byte(content), nil
		}
		return scope
	}
	scope := holding("\ufeffSELECT\r\n{{ params.n }}")
	assert.Equal(t, "SELECT\n<3>", showSQL(t, SQLFile(path), scope))
	assert.Equal(t, "SELECT\n{{ params.n }}", showSQL(t, LiteralSQLFile(path), scope))
	assert.Equal(t, "<1>", showSQL(t, SQLFile(path), holding("\xff\xfe{\x00{\x001\x00}\x00}\x00")))

	_, err := Languages().Value(SQLFile(dag.Literal("us.sql")), scope)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	for content, want := range map[string]string{
		"SELECT\n{{ dss }}":               `eu.sql:2: unknown name "dss"`,
		"SELECT\n\n'{{ params.regoin }}'": `eu.sql:3: {{ params.regoin }}: no such key "regoin" (did you mean "region"?)`,
		"SELECT {{ item }}":               "eu.sql:1: {{ item }}: item exists only",
		"SELECT {{ ident(params.n) }}":    "eu.sql:1: {{ ident(params.n) }}: a name must be text",
		"\nSELECT \"{{ ds }}\"":           "eu.sql:2: {{ ds }} cannot be a value",
	} {
		_, err := Languages().Value(SQLFile(path), holding(content))
		assert.ErrorContains(t, err, want)
	}
}
