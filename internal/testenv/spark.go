package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Spark is an installation that has beeline and the Thrift server too, as the pyspark package does.
type Spark struct{ home string }

// FindSpark skips the test unless TIDEWAY_TEST_SPARK_HOME is set, since Spark is too slow for every test run.
func FindSpark(tb testing.TB) Spark {
	tb.Helper()
	home := os.Getenv("TIDEWAY_TEST_SPARK_HOME")
	if home == "" {
		tb.Skip("this needs the real Spark: run `task test-spark`")
	}
	return Spark{home}
}

func (s Spark) Program(name string) string { return filepath.Join(s.home, "bin", name) }

// Env returns the variables that keep Spark small, and on loopback.
func (s Spark) Env() []string {
	return []string{
		"SPARK_HOME=" + s.home, "SPARK_LOCAL_IP=" + loopback, "SPARK_LOCAL_HOSTNAME=" + loopback, "SPARK_DAEMON_MEMORY=200m",
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
	}
}

// start runs a server until the test ends, and returns its address. args may put NAME=value before the program.
func (s Spark) start(tb testing.TB, ready string, args func(port string) []string) string {
	tb.Helper()
	srv := newServer(tb, ready)
	require.NoError(tb, srv.startOnFreePort(func(port string) []string {
		return slices.Concat([]string{"env", "SPARK_LOCAL_DIRS=" + srv.box.dir}, s.Env(), args(port))
	}))
	return srv.address()
}

// StartStandalone starts a master and a worker, and returns the URLs of the master's main port and its REST port.
func (s Spark) StartStandalone(tb testing.TB) (main, rest string) {
	tb.Helper()
	main = "spark://" + s.start(tb, "elected leader", func(port string) []string {
		number, _ := strconv.Atoi(port)
		restPort := strconv.Itoa(number + 1)
		rest = "spark://" + loopback + ":" + restPort
		return []string{
			"SPARK_MASTER_OPTS=-Dspark.port.maxRetries=0 -Dspark.master.rest.enabled=true -Dspark.master.rest.port=" + restPort,
			s.Program("spark-class"), "org.apache.spark.deploy.master.Master", "--host", loopback, "--port", port, "--webui-port", "0",
		}
	})
	s.start(tb, "successfully registered", func(string) []string {
		return []string{s.Program("spark-class"), "org.apache.spark.deploy.worker.Worker", "--host", loopback, "--webui-port", "0", "-c", "4", "-m", "2g", "-d", "work", main}
	})
	return main, rest
}

// StartHiveServer starts Spark's HiveServer2, and returns its host and port.
func (s Spark) StartHiveServer(tb testing.TB) string {
	tb.Helper()
	return s.start(tb, "hivethriftserver2 started", func(port string) []string {
		return []string{
			"SPARK_DAEMON_MEMORY=600m", s.Program("spark-submit"), "--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "--master", "local[1]",
			"--conf", "spark.ui.enabled=false", "spark-internal",
			"--hiveconf", "hive.server2.thrift.bind.host=" + loopback, "--hiveconf", "hive.server2.thrift.port=" + port,
		}
	})
}
