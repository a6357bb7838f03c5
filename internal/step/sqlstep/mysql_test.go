package sqlstep

import (
	"encoding/json"
	"flag"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

var mysqld = flag.String("mysqld", "", "the server program of MySQL, to test with in place of MariaDB")

// startMySQL returns the address of a new server, with the user etl and the database sales. It is not in strict mode,
// so that it cuts data where it may.
func startMySQL(t *testing.T) string {
	t.Helper()
	current, err := user.Current()
	require.NoError(t, err)
	dir := t.TempDir()
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--user=" + current.Username}
	server, install := *mysqld, exec.Command(*mysqld, append(common, "--initialize-insecure")...)
	if server != "" {
		common = append(common, "--mysqlx=OFF", "--skip-log-bin")
	} else {
		if server, err = exec.LookPath("mariadbd"); err != nil {
			if server, err = exec.LookPath("/usr/sbin/mariadbd"); err != nil {
				testenv.Missing(t, "MariaDB", "mariadb-server", "mariadb")
			}
		}
		common = append(common, "--innodb-log-file-size=8M")
		install = exec.Command("mariadb-install-db", append(common, "--skip-test-db")...)
	}
	out, err := install.CombinedOutput()
	require.NoError(t, err, string(out))

	address := closedAddress(t)
	host, port, _ := net.SplitHostPort(address)
	setUp := filepath.Join(dir, "init.sql")
	require.NoError(t, os.WriteFile(setUp, []byte(
		"create database sales character set utf8mb4;\ncreate user etl@'%' identified by 'p/w';\ngrant all on sales.* to etl@'%';\n"), 0o600))
	log := filepath.Join(dir, "log.err")
	// The shell ends the server when its input closes, and so also when the test binary is killed.
	cmd := exec.Command("/bin/sh", append(append([]string{"-c", `"$@" & read -r _; kill -9 $!; wait`, "sh", server}, common...),
		"--bind-address="+host, "--port="+port, "--socket=", "--sql-mode=ONLY_FULL_GROUP_BY", "--default-time-zone=+00:00",
		"--skip-name-resolve", "--init-file="+setUp, "--log-error="+log)...)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = stdin.Close(), cmd.Wait() })
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(log)
		return strings.Contains(string(text), "ready for connections")
	}, patience, pollTime)
	return address
}

func TestSQLOnMySQL(t *testing.T) {
	address := startMySQL(t)
	db := database{t, "mysql://etl:p%2Fw@" + address + "/sales"}
	testDialect(t, db.url)
	testExactNumbers(t, db)
	testMySQLLiterals(t, db)
	testMySQLWarnings(t, db)
	database{t, "mysql://etl:wrong@" + address + "/sales"}.wait("select 1").ended(t, failed, "Access denied")

	assert.Subset(t, db.run(`drop table t; create table t (n int, flag bit(1), ratio float, large bigint unsigned);
		create procedure twice(x int) begin
			if x > 0 then insert into t values (x, 0, 0.1, 18446744073709551615); end if;
			select x * 2 as doubled;
		end;
		DELIMITER $$
		create trigger bump before insert on t for each row if new.n = 1 then set new.n = 2; end if$$
		DELIMITER ;
		lock tables t write; delete from t; unlock tables;
		call twice({{ 1 }})`), object{"doubled": 2})
	for _, query := range []string{"select * from t", "select * from t where n = {{ 2 }}"} {
		assert.Subset(t, db.run(query), object{"n": 2, "flag": 0, "ratio": 0.1, "large": json.Number("18446744073709551615")})
	}
	db.try("create procedure late() begin select 1; signal sqlstate '45000' set message_text = 'too late'; end; call late()").ended(t, failed, "too late")
	db.try("begin; create table other (n int); delete from t; select nonsense").ended(t, failed, "nonsense")
	assert.Equal(t, 1, db.run("delete from t; select row_count() as n")["n"])

	testCancel(t, db, "select benchmark(100000000000, sha2('x', 256))", "select count(*) as n from information_schema.processlist where info like 'select benchmark%'")
}

func testMySQLLiterals(t *testing.T, db database) {
	t.Helper()
	const berlin = `{{ "2026-01-05T00:30:00.5+01:00" }}`
	for expression, want := range map[string]dag.Value{
		"cast(TIMESTAMP '{{ ts }}' - INTERVAL '{{ 3 }}' DAY as datetime)": "2026-01-02 00:00:00",
		"cast(" + berlin + " as datetime(1))":                             "2026-01-04 23:30:00.5",
		"DATE '" + berlin + "' + INTERVAL {{ 1 }} MONTH":                  "2026-02-05",
		"TIMESTAMP '2026-01-05 00:00:00' > " + berlin:                     1,
		"concat(" + berlin + ")":                                          "2026-01-05T00:30:00.5+01:00",
		`greatest(9, {{ "10" }})`:                                         10,
		"cast(1234567 as float)":                                          1234567.0,
		`hour({{ "2026-01-05T07:00:00Z" }}) + hour(` + berlin + ")":       30,
		`{{ "9007199254740993" }} + 0`:                                    9007199254740993,
		`'\t{{ "\\t" }}\\d\_'`:                                            "\t" + `\t\d\_`,
	} {
		assert.Equal(t, want, db.value(expression), expression)
	}
	assert.Equal(t, `\t\'`, db.run(`set sql_mode = 'NO_BACKSLASH_ESCAPES'; select '\t{{ "\\'" }}' as v`)["v"])
	db.try(`set names gbk; select {{ "é\\" }}`).ended(t, failed, "utf8mb4")
	db.try(`set names gbk; select 1 as {{ ident("中") }}`).ended(t, failed, "utf8mb4")
	assert.Subset(t, db.run(`create temporary table u (n int); insert into u values (1), (2); select row_count() as c, {{ "é\\" }} as v`),
		object{"c": 2, "v": `é\`})
	assert.Subset(t, db.run(`drop table t; create table t (n int, at timestamp null, note text); set time_zone = '+05:00';
		insert into t values (1, TIMESTAMP '{{ ts }}', {{ ts }}), (2, '2026-01-05 04:59:59', '');
		select unix_timestamp(at) as at, note from t where at >= '{{ ts }}' order by n desc limit {{ "0" }}, {{ "1" }}`),
		object{"at": 1767571200, "note": "2026-01-05T00:00:00+00:00"})
}

func testMySQLWarnings(t *testing.T, db database) {
	t.Helper()
	db.run("drop table t; create table t (n int primary key, note varchar(3)); insert into t values (1, 'abc')")
	for query, reason := range map[string]string{
		"insert into t values (2, {{ ds }})":                                   "too long",
		"alter table t modify note varchar(1)":                                 "note",
		"insert ignore into t values (2, {{ ds }})":                            "cut or misread data",
		"insert into t values (2, ''); select n from t where note = 0":         "cut or misread data",
		`select n from t where n in ({{ "1,2" }})`:                             "cut or misread data",
		"set group_concat_max_len = 4; select group_concat(note, note) from t": "cut or misread data",
	} {
		db.try(query).ended(t, failed, reason)
	}
	signalled := db.try("signal sqlstate '45000' set message_text = 'Ann owes 40'").err
	assert.EqualError(t, signalled, "query line 1: Error 1644 (45000): Ann owes 40")
	assert.Equal(t, "query line 1: Error 1644 (45000): ...", models.CauseOf(signalled).Redacted())
	assert.Equal(t, list{object{"n": 1, "note": "abc"}}, db.run("select * from t")["rows"])
	assert.Len(t, db.run("select group_concat(repeat(note, 1000)) as v from t")["v"], 3000)
	duplicate := db.try("insert ignore into t values (1, 'x')")
	duplicate.succeeded(t)
	assert.Contains(t, duplicate.log, "warning 1062")
	db.checked("update t set note = 'x'", "select row_count() = 1").succeeded(t)
}
