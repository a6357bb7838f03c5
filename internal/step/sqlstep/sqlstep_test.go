package sqlstep

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

const (
	patience  = 30 * time.Second
	pollTime  = 10 * time.Millisecond
	secretKey = `s3cret'\`
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

type (
	object = dag.Values
	list   = []dag.Value
)

// state says how a run of the step failed.
type state bool

const failed, notYet state = false, true

// outcome is how a run of the step ended. Its log ends with the error.
type outcome struct {
	err     error
	sensor  bool
	log     string
	outputs dag.Values
}

// perform passes the input and the outputs through JSON, as they travel between the worker and the step.
func perform(ctx context.Context, t *testing.T, task Task) outcome {
	t.Helper()
	recode := func(values dag.Values) dag.Values {
		text, err := dag.EncodeOutputs(values)
		assert.NoError(t, err)
		values, err = dag.DecodeValues(text)
		assert.NoError(t, err)
		return values
	}
	var log strings.Builder
	task.Input, task.Outputs = recode(task.Input), object{}
	task.Logf = func(format string, args ...any) { fmt.Fprintf(&log, format+"\n", args...) }
	err := Run(ctx, task)
	return outcome{err, task.Sensor, fmt.Sprint(log.String(), err), recode(task.Outputs)}
}

func task(t *testing.T, in object) outcome {
	t.Helper()
	return perform(t.Context(), t, Task{Input: in})
}

func sensor(t *testing.T, in object) outcome {
	t.Helper()
	return perform(t.Context(), t, Task{Input: in, Sensor: true})
}

func (o outcome) succeeded(t *testing.T) dag.Values {
	t.Helper()
	require.NoError(t, o.err, o.log)
	return o.outputs
}

func (o outcome) ended(t *testing.T, want state, reason string) {
	t.Helper()
	assert.ErrorContains(t, o.err, reason)
	assert.Equal(t, want, state(o.sensor && stepio.IsNotYet(o.err)), o.log)
}

// database runs SQL as it is written in a DAG file.
type database struct {
	t   *testing.T
	url string
}

func (d database) parts(source string) dag.Value {
	d.t.Helper()
	scope := &dag.Scope{LogicalDate: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC), Params: object{
		"hostile": `'); drop table t; -- \' ? $1 é`, "name": "we\"i`rd; name", "big": 9007199254740993,
		"huge": json.Number("18446744073709551615"), "long": json.Number("12345678901234567890.123456789"),
	}}
	scope.Secret = func(string) (string, bool, error) { return secretKey, true, nil }
	parts, err := template.Languages().Value(dag.Expr{Language: template.SQL, Source: source}, scope)
	require.NoError(d.t, err)
	return parts
}

func (d database) input(query string) object { return object{"url": d.url, "query": d.parts(query)} }

func (d database) try(query string) outcome { return task(d.t, d.input(query)) }

func (d database) run(query string) dag.Values { return d.try(query).succeeded(d.t) }

func (d database) wait(query string) outcome { return sensor(d.t, d.input(query)) }

func (d database) checked(query, check string) outcome {
	return task(d.t, object{"url": d.url, "query": d.parts(query), "check_query": d.parts(check)})
}

func (d database) count() dag.Value { return d.run("select count(*) as c from t")["c"] }

// closedAddress returns a loopback address on which nothing listens any more.
func closedAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func TestSQLOnPostgres(t *testing.T) { testDialect(t, testenv.Postgres(t)) }

func TestSQLOnSQLite(t *testing.T) {
	testDialect(t, "sqlite:"+filepath.Join(t.TempDir(), "a 100% #1.db"))
}

// testDialect holds what is the same on every database.
func testDialect(t *testing.T, url string) {
	t.Helper()
	for name, test := range map[string]func(*testing.T, database){
		"values": testValues, "results": testResults, "transactions": testTransactions, "checks": testChecks, "sensors": testSensors,
		"lists": testLists, "literals": testLiterals, "numbers in text": testNumbersInText,
	} {
		t.Run(name, func(t *testing.T) {
			db := database{t, url}
			db.run("drop table if exists t; create table t (n bigint primary key, d date, amount numeric(10, 2), note text)")
			test(t, db)
		})
	}
}

func testValues(t *testing.T, db database) {
	t.Helper()
	outputs := db.run(`insert into t values ({{ params.big }}, {{ ds }}, {{ "2.5" }}, {{ params.hostile }});
		insert into t values ({{ "2" }}, '{{ ds_add(ds, 1) }}', {{ 0.25 }}, {{ nil }}); -- {{ ds }};
		select * from t where d = {{ ds }} and amount > {{ "1" }} and n in ({{ [2, params.big] }}) limit {{ "5" }}`)
	row := object{"n": 9007199254740993, "d": "2026-01-05", "amount": 2.5, "note": `'); drop table t; -- \' ? $1 é`}
	assert.Subset(t, outputs, row)
	assert.Equal(t, list{row}, outputs["rows"])

	assert.Subset(t, db.run(`select {{ 3 }} + 1 as a, {{ "3" }} + 1 as b, {{ "x" }} as c, {{ 7 }} as d, {{ 2 }} * {{ 1.5 }} as e, {{ "" }} as f`),
		object{"a": 4, "b": 4, "c": "x", "d": 7, "e": 3.0, "f": ""})
	assert.Equal(t, 2, db.run(`select 2 as {{ ident(params.name) }}`)["we\"i`rd; name"])
	assert.Equal(t, 2, db.run(`select {{ ident("t.n") }} from t where note is null`)["n"])
	db.try(`select {{ ident("nn") }} from t`).ended(t, failed, "nn")
	db.try(`select {{ ident("t.") }} from t`).ended(t, failed, `ident() was given "t."`)
}

func testResults(t *testing.T, db database) {
	t.Helper()
	assert.Equal(t, object{"row_count": 0, "rows": list{}}, db.run("select n from t"))
	assert.Equal(t, object{"row_count": 3}, db.run("select 1; insert into t (n) values (1), (2), (3); drop table if exists other"))
	// MySQL, unlike MariaDB, has no RETURNING.
	if *mysqld == "" {
		assert.Equal(t, object{"row_count": 1, "n": 3, "rows": list{object{"n": 3}}}, db.run("delete from t where n = 3 returning n"))
	}
	assert.Equal(t, object{"row_count": "mine", "rows": 5}, db.run(`select 'mine' as row_count, 5 as {{ ident("rows") }}`))
	assert.Equal(t, list{object{"n_2": 1, "n_1": 2, "n_3": 3}}, db.run("select 1 as n, 2 as n_1, 3 as n")["rows"])

	const numbers = "with recursive s(i) as (select 0 union all select i + 1 from s where i < 39) select a.i * 40 + b.i as n from s a, s b order by 1"
	assert.Len(t, db.run(numbers + " limit 1000")["rows"], 1000)
	large := db.try(numbers)
	assert.Equal(t, object{"row_count": 1600, "n": 0}, large.succeeded(t))
	assert.Contains(t, large.log, `"rows" is left out`)
	wide := db.run(`select n, {{ repeat("x", 600000) }} as wide from t order by n`)
	assert.NotContains(t, wide, "rows")
	assert.Len(t, wide["wide"], 600000)
}

func testTransactions(t *testing.T, db database) {
	t.Helper()
	db.try("insert into t (n) values (1);\n\ninsert into t (n) values (1)").ended(t, failed, "query line 3: ")
	db.try("insert into t (n) values (1);\nselect 'open").ended(t, failed, "query line 2: a quote or a comment begins here")
	db.try("-- nothing").ended(t, failed, "holds no statement")
	db.run("begin; insert into t (n) values (1); rollback; commit")
	assert.Equal(t, 0, db.count())

	db.run("begin; insert into t (n) values (1)")
	db.run("insert into t (n) values (2); savepoint s; delete from t; rollback to s")
	assert.Equal(t, 2, db.count())

	partial := db.try("insert into t (n) values (3);\ncommit;\ninsert into t (n) values (4); select nonsense")
	partial.ended(t, failed, "nonsense")
	assert.Contains(t, partial.log, "rolled back what came after query line 2")
	assert.Equal(t, 3, db.count())
}

func testChecks(t *testing.T, db database) {
	t.Helper()
	const insert, check = "insert into t (n) values (1), (2)", "select 1, count(*) = {{ 3 }} as enough from t"
	db.checked(insert, check).ended(t, failed, "the check is false: column 2 (enough)")
	db.checked("begin; "+insert+"; commit;", check).ended(t, failed, "the check is false")
	task(t, object{"url": db.url, "query": db.parts(insert + "; select 0"), "check": true}).ended(t, failed, "the check is false")
	task(t, object{"url": db.url, "query": db.parts(insert), "check": true}).ended(t, failed, "no result to check")
	db.checked(insert, "select n < 2 as small from t order by n").ended(t, failed, "column 1 (small) of row 2")
	assert.Equal(t, 0, db.count())

	assert.Equal(t, object{"row_count": 3}, db.checked(insert+", (3)", check).succeeded(t))
	assert.Equal(t, 3, task(t, object{"url": db.url, "check_query": db.parts("select max(n) as m from t")}).succeeded(t)["m"])
}

func testSensors(t *testing.T, db database) {
	t.Helper()
	for _, query := range []string{
		"select false", "select 0", "select 0.00", "select 1, ''", "select null", "select n from t",
		"select 'false'", "select 'F'", "select 'N'", "select '0.0'", `select {{ "0" }}`,
	} {
		db.wait(query).ended(t, notYet, "the check is false")
	}
	db.wait("select 1 from later").ended(t, notYet, "later")
	db.try("select 1 from later").ended(t, failed, "later")
	db.wait("select alias.n from t").ended(t, failed, "alias")
	db.wait("selct 1").ended(t, failed, "syntax")
	assert.Equal(t, "ready", db.wait("select true, -1, 'ready' as state").succeeded(t)["state"])
}

func TestDatabaseURLsKeepTheirPasswords(t *testing.T) {
	address := closedAddress(t)
	for _, scheme := range []string{"postgres", "mysql"} {
		for password, want := range map[string]state{"s3cret": notYet, "a@s3cret": notYet, "1/s3cret": failed, "s3cret%zz": failed} {
			o := database{t, scheme + "://etl:" + password + "@" + address + "/db"}.wait("select 1")
			o.ended(t, want, "url")
			assert.NotContains(t, o.log, "s3cret")
		}
	}
	for url, reason := range map[string]string{
		"postgres://etl:s3cret@" + address + "/db?sslmode=maybe": "sslmode",
		"mysql://etl@" + address + "/db?password=s3cret":         `option "password"`,
		"mysql://etl:s3cret@" + address + "/db?strict=true":      `option "strict"`,
		"mysql://etl:1?s3cret@" + address + "/db":                "percent-encode",
		"host=127.0.0.1 password=a s3cret port=1":                "single quotes",
		"etl:s3cret@tcp(db)/x":                                   "no known database",
		"sqlite:":                                                "names no file",
	} {
		o := database{t, url}.wait("select 1")
		o.ended(t, failed, reason)
		assert.NotContains(t, o.log, "s3cret")
	}
}
