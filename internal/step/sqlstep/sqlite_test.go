package sqlstep

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSQLiteURLs(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	database{t, "sqlite:a.db"}.wait("select 1").ended(t, notYet, "open a.db")
	assert.NoFileExists(t, "a.db")

	database{t, "sqlite:a.db"}.run("create table t as select 1")
	path := filepath.Join(dir, "a.db")
	for _, url := range []string{"sqlite://a.db", "sqlite://" + path, "sqlite:///" + path, "file:a.db?mode=ro", "file://" + path, " sqlite:a.db?mode=ro\n"} {
		assert.Equal(t, 1, database{t, url}.count(), url)
	}
	database{t, "sqlite::memory:"}.run("create table t (n)")
	assert.NoFileExists(t, ":memory:")
}

func TestSQLiteScripts(t *testing.T) {
	db := database{t, "sqlite:" + filepath.Join(t.TempDir(), "a.db")}
	assert.Subset(t, db.run(`pragma journal_mode = wal;
		create table t (n integer primary key, at datetime default '2026-01-05 02:30:00');
		create table child (n references t);
		create trigger copy after insert on t begin insert into child values (new.n); insert into child values (new.n); end;
		with v(n) as (select {{ 1 }}) insert into t (n) select n from v;
		vacuum;
		select count(*) as copies, at, x'ff00' as data from child join t using (n)`),
		object{"copies": 2, "at": "2026-01-05 02:30:00", "data": `\xff00`})
	db.try("pragma foreign_keys = on; insert into t (n) values (2); insert into child values (9)").ended(t, failed, "FOREIGN KEY")
	assert.Equal(t, 1, db.count())
}

func TestSQLiteValues(t *testing.T) {
	db := database{t, "sqlite:" + filepath.Join(t.TempDir(), "a.db")}
	db.run(`create table t (n, at datetime); insert into t values
		(1, '2026-01-04 23:59:59.9'), (2, '2026-01-05 00:00:00'), (3, '2026-01-04T20:00:00-05:00'), (4, '2026-01-05'), (5, '2026-01-05T01:00:00Z')`)
	assert.Equal(t, list{2, 3, 4, 5}, db.matching("at >= {{ logical_date }}"))
	assert.Equal(t, list{1, 2, 4}, db.matching(`at between '2026-01-04' and {{ "2026-01-05T01:30:00+01:00" }}`))
	assert.Equal(t, list{object{"n": 5, "at": "2026-01-05T01:00:00Z"}, object{"n": 4, "at": "2026-01-05"}},
		db.run("with u as (select * from t) select * from u where n > 3 order by n desc -- end")["rows"])
	assert.Equal(t, 7, db.run(`pragma user_version = {{ "7" }}; pragma user_version`)["user_version"])
	assert.Equal(t, 11, db.value(`max({{ "9" }}, 11, {{ "10" }})`))
	assert.Equal(t, "18446744073709551615", db.value("cast({{ params.huge }} as text)"))
	assert.Equal(t, "610062", db.value(`hex({{ "a\x00b" }})`))
}

func TestAStopInterruptsSQLite(t *testing.T) {
	db := database{t, "sqlite:" + filepath.Join(t.TempDir(), "a.db")}
	db.run("create table t (n)")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	assert.ErrorContains(t, Run(ctx, Task{
		Input: db.input("insert into t values (1); with recursive endless(n) as (select 1 union all select n from endless) select max(n) from endless"),
		Logf: func(format string, args ...any) {
			if strings.Contains(fmt.Sprintf(format, args...), "endless") {
				go stop()
			}
		},
	}), "query line 1")
	assert.Equal(t, 0, db.count())
}
