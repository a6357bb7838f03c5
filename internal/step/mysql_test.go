package step

import (
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startMariaDB returns the address of a new server, with the user etl and the database sales.
func startMariaDB(t *testing.T) string {
	t.Helper()
	server, err := exec.LookPath("mariadbd")
	if err != nil {
		if server, err = exec.LookPath("/usr/sbin/mariadbd"); err != nil {
			t.Skip("MariaDB is not installed: run `apt-get install mariadb-server` or `brew install mariadb`")
		}
	}
	account, err := user.Current()
	require.NoError(t, err)
	dir := t.TempDir()
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--user=" + account.Username, "--innodb-log-file-size=8M"}
	out, err := exec.Command("mariadb-install-db", append(common, "--skip-test-db")...).CombinedOutput()
	require.NoError(t, err, string(out))

	address := closedAddress(t)
	host, port, _ := net.SplitHostPort(address)
	setUp := put(t, filepath.Join(dir, "init.sql"),
		"create database sales character set utf8mb4;\ncreate user etl@'%' identified by 'p/w';\ngrant all on sales.* to etl@'%';\n")
	log := filepath.Join(dir, "log.err")
	// The shell ends the server when its input closes, and so also when the test binary is killed.
	cmd := exec.Command("/bin/sh", append(append([]string{"-c", `"$@" & read -r _; kill -9 $!; wait`, "sh", server}, common...),
		"--bind-address="+host, "--port="+port, "--socket=", "--skip-name-resolve", "--init-file="+setUp, "--log-error="+log)...)
	leash, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = leash.Close(), cmd.Wait() })
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(log)
		return strings.Contains(string(text), "ready for connections")
	}, patience, pollTime)
	return address
}

func TestSQLOnMySQL(t *testing.T) {
	address := startMariaDB(t)
	db := database{t, "mysql://etl:p%2Fw@" + address + "/sales"}
	testDialect(t, db.url)
	database{t, "mysql://etl:wrong@" + address + "/sales"}.wait("select 1").ended(t, 1, "Access denied")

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
		assert.Subset(t, db.run(query), object{"n": 2, "flag": 0, "ratio": 0.1, "large": "18446744073709551615"})
	}
	db.try("create procedure late() begin select 1; signal sqlstate '45000' set message_text = 'too late'; end; call late()").ended(t, 1, "too late")
	db.try("begin; create table other (n int); delete from t; select nonsense").ended(t, 1, "nonsense")
	assert.Equal(t, 1, db.run("delete from t; select row_count() as n")["n"])

	testCancel(t, db, "select benchmark(100000000000, md5('x'))", "select count(*) as n from information_schema.processlist where info like 'select benchmark%'")
}
