//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	_ "github.com/tideway-scheduler/tideway/internal/cli"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

// parallelTests is above the number of cores, since the tests mostly wait.
const parallelTests = "10"

var binary string

func TestMain(m *testing.M) { os.Exit(buildAndTest(m)) }

func buildAndTest(m *testing.M) int {
	// A -parallel on the command line is parsed later, and overrides this.
	_ = flag.Set("test.parallel", parallelTests)
	dir, err := os.MkdirTemp("", "tideway-e2e-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)

	binary = filepath.Join(dir, "tideway")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../cmd/tideway")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build tideway: %v\n%s", err, output)
		return 1
	}
	return testenv.Main(m)
}
