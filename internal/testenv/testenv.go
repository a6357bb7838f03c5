// Package testenv gives tests throwaway servers (Postgres, Redis, sshd, SMTP, Spark), and stand-ins for programs.
//
// A server listens on loopback and keeps its files in a temporary folder. Both are gone when the test binary
// ends, even if it is killed. The package leaves no goroutine running, so it does not disturb leak checks.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// requireServers names an environment variable. If it is 1, a missing program fails a test instead of skipping it.
const requireServers = "TIDEWAY_TEST_REQUIRE_SERVERS"

// Main runs the tests and then removes the server that they shared. Use it in TestMain:
//
//	os.Exit(testenv.Main(m))
//
// Without it the shared server goes a moment after the test binary, not before it.
func Main(m *testing.M) int {
	code := m.Run()
	if shared.server != nil {
		shared.server.remove()
	}
	return code
}

func Chromium(tb testing.TB) string {
	tb.Helper()
	return findProgram(tb, "chromium", "chromium", "chromium")
}

func findProgram(tb testing.TB, program, debianPackage, brewFormula string) string {
	tb.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(tb, filepath.Base(program), debianPackage, brewFormula)
	}
	return path
}

// Python returns the path of the interpreter itself, since a version manager's launcher may not work in a task.
func Python(tb testing.TB) string {
	tb.Helper()
	path, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		Missing(tb, "Python", "python3", "python")
	}
	return string(path)
}

// Missing ends a test that needs a program that is not installed.
func Missing(tb testing.TB, program, debianPackage, brewFormula string) {
	tb.Helper()
	const message = "%s is not installed: run `apt-get install %s` or `brew install %s`"
	if os.Getenv(requireServers) == "1" {
		tb.Fatalf(message, program, debianPackage, brewFormula)
	}
	tb.Skipf(message, program, debianPackage, brewFormula)
}
