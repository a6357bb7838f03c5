package sqlstep

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestPostgresValues(t *testing.T) {
	db := database{t, testenv.Postgres(t)}
	const untyped = `select {{ "a" }} is null as a, concat({{ "b" }}, {{ nil }}, {{ 1 }}) as b, DATE '{{ ds }}' + {{ 1 }} as c,
		json_build_object({{ "k" }}, {{ params.big }}) as d, {{ true }} as e`
	want := object{"a": false, "b": "b1", "c": "2026-01-06", "d": object{"k": 9007199254740993}, "e": true}
	assert.Subset(t, db.run(untyped), want)
	assert.Subset(t, db.run("select 1; "+untyped), want)

	assert.Subset(t, db.run(`set timezone = 'Asia/Kolkata'; select array[1, null] as a, array['x,y'] as b, 'NaN'::float as c,
		12345678901234567890.10 as d, 10.0 as e, '2026-01-05 02:30Z'::timestamptz as f, '\xff'::bytea as g, '[1e999]'::json as h, '{}'::int[] as i`),
		object{
			"a": list{1, nil}, "b": list{"x,y"}, "c": "NaN", "d": json.Number("12345678901234567890.1"), "e": 10.0,
			"f": "2026-01-05T08:00:00+05:30", "g": `\xff`, "h": list{json.Number("1e999")}, "i": list{},
		})
}

func TestPostgresErrorsMarkTheirData(t *testing.T) {
	db := database{t, testenv.Postgres(t)}
	db.run("create table t (a int not null, b text)")
	for query, want := range map[string]string{
		"insert into t values (null, 'Ann')":      `query line 1: null value in column "..." violates not-null constraint (SQLSTATE 23502): ...`,
		"do $$ begin raise 'Ann owes 40'; end $$": "query line 1: ... (SQLSTATE P0001)",
	} {
		assert.Equal(t, want, models.CauseOf(db.try(query).err).Redacted())
	}
}

func TestPostgresLiterals(t *testing.T) {
	db := database{t, testenv.Postgres(t) + "&timezone=UTC"}
	testExactNumbers(t, db)
	for expression, want := range map[string]dag.Value{
		"TIMESTAMP WITH TIME ZONE '{{ ds }} 02:00+01' - INTERVAL '{{ 3 }}' DAY":          "2026-01-02T01:00:00+00:00",
		"TIMESTAMP(0) '{{ ts }}' + INTERVAL '{{ 1 }} hour'":                              "2026-01-05 01:00:00",
		"jsonb '{{ {a: 1} }}' || {{ {b: [2]} }}":                                         object{"a": 1, "b": list{2}},
		"2 = ANY({{ [1, '2'] }}) and DATE '2026-01-01' <> ALL({{ [ds, nil] }})":          true,
		"{{ params.hostile }} = any({{ ['a\",b', params.hostile] }})":                    true,
		"1 = ANY({{ [] }}) or 1 = ANY({{ nil }})":                                        false,
		"array[1] NOT IN ({{ [] }}) and '1'::json NOT IN ({{ [] }})":                     true,
		"{{ [1, nil] }}::numeric(3, 1)[] || ARRAY[{{ [2] }}] || cast({{ [] }} as int[])": list{1.0, nil, 2},
		"(select sum(x) from unnest({{ [1, 2] }}) x)":                                    3,
		"{{ [1] }}::jsonb":             list{1},
		"{{ -1 }}::text":               "-1",
		"concat({{ secrets.key }}, 1)": secretKey + "1",
		"{{ secrets.key }} <> '' and current_query() not like '%s3' || 'cret%'": true,
	} {
		assert.Equal(t, want, db.value(expression), expression)
	}
	assert.Equal(t, `a\'b`, db.run(`set timezone = {{ "UTC" }}; set standard_conforming_strings = off;
		create table t (d date default {{ ds }}, note varchar({{ 9 }})) partition by range (d);
		create table {{ ident("t_" + ds_nodash) }} partition of t for values from ('{{ ds }}') to ({{ ds_add(ds, 1) }});
		comment on table t is {{ "a\\'b" }}; select obj_description('t'::regclass) as v`)["v"])

	db.try(`set client_encoding = 'LATIN1'; select {{ "é" }}`).ended(t, failed, "UTF8")

	config, err := dburl.ParsePostgres(db.url)
	require.NoError(t, err)
	for _, url := range []string{
		fmt.Sprintf("host=%s port=%d user=%s dbname=%s keepalives=1", config.Host, config.Port, config.User, config.Database),
		strings.Replace(db.url, "@", "@"+closedAddress(t)+",", 1),
	} {
		assert.Equal(t, 0, database{t, url}.count())
	}
}

func TestPostgresScripts(t *testing.T) {
	db := database{t, testenv.Postgres(t)}
	o := db.try(`create table t as select generate_series(1, 3) as n;
		create index concurrently on t (n);
		create type mood as enum ('a'); alter type mood add value 'b'; select 'b'::mood;
		create function f() returns int language sql begin atomic select 1; select 2; end;
		create procedure p() language plpgsql as $$ begin insert into t values (4); commit; end $$;
		do $$ begin insert into t values (5); commit; raise notice 'halfway'; end $$;
		commit; call p(); commit;
		delete from t where n <= {{ 2 }};
		vacuum t`)
	assert.Equal(t, object{"row_count": 2}, o.succeeded(t))
	assert.Contains(t, o.log, "NOTICE: halfway")
	db.run("call p()")
	assert.Equal(t, 4, db.count())

	db.try("select 1; call p()").ended(t, failed, "write COMMIT before and after")
	db.try("copy t from stdin").ended(t, failed, "use psql")
	db.try("select 1;\n-- é\nselect n,\n  nn from t").ended(t, failed, `query line 3: column "nn" does not exist on line 4`)
	db.try("create table u (n int unique deferrable initially deferred); insert into u values (1), (1)").ended(t, failed, "commit: duplicate key")
	database{t, db.url + "&dbname=other"}.wait("select 1").ended(t, failed, `database "other" does not exist`)
}

func TestAStopCancelsOnPostgres(t *testing.T) {
	db := database{t, testenv.Postgres(t)}
	testCancel(t, db, "select pg_sleep(600)", "select count(*) as n from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()")
}

func testCancel(t *testing.T, db database, slow, countRunning string) {
	t.Helper()
	db.run("drop table if exists t; create table t (n int)")
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan outcome)
	go func() { stopped <- perform(ctx, t, Task{Input: db.input("insert into t values (1); " + slow)}) }()
	require.Eventually(t, func() bool { return db.run(countRunning)["n"] == 1 }, patience, pollTime)
	stop()
	assert.Error(t, (<-stopped).err)
	require.Eventually(t, func() bool { return db.run(countRunning)["n"] == 0 }, patience, pollTime)
	assert.Equal(t, 0, db.count())
}

func TestPostgresThroughTransactionPooling(t *testing.T) {
	db := database{t, testenv.StartPgBouncer(t, testenv.Postgres(t), testenv.TransactionPooling).URL}
	db.run(`create table t (n int); insert into t values ({{ 1 }}), ({{ 2 }}); create index concurrently on t (n); delete from t where n = {{ 1 }}`)
	assert.Equal(t, 1, db.count())
	assert.Equal(t, false, db.value(`{{ "a" }} is null`))
	testCancel(t, db, "select pg_sleep(600)", "select count(*) as n from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()")
}
