package cli

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/expr-lang/expr"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	// A worker starts this binary as a watcher or a step under names that testscript does not know, so handle those
	// first.
	runIfChild()
	testscript.Main(m, map[string]func(){"tideway": func() { os.Exit(Main()) }})
}

// TestScripts runs testdata/*.txtar. Each has a home of its own, and $EXAMPLES is the repository's dags folder.
func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../dags")
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireUniqueNames: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "holds": holds, "await": await},
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("EXAMPLES", examples)
			// The race detector would otherwise keep each process for a second.
			env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
			return nil
		},
	})
}

// exits STATUS ARG... runs tideway, which must end with that status.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: exits STATUS ARG...")
	}
	status, err := 0, ts.Exec("tideway", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d", status)
	}
}

// holds CONDITION... checks expr-lang conditions on `it`, which is the last command's output read as JSON.
func holds(ts *testscript.TestScript, negated bool, conditions []string) {
	var it any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &it))
	for _, condition := range conditions {
		result, err := expr.Eval(condition, map[string]any{"it": it})
		if ts.Check(err); result != !negated {
			ts.Fatalf("%s is %v", condition, result)
		}
	}
}

// await PATTERN ARG... runs tideway again and again, until its output matches.
func await(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: await PATTERN ARG...")
	}
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	again, giveUp := time.Tick(100*time.Millisecond), time.After(40*time.Second)
	for ts.Exec("tideway", args[1:]...) != nil || !pattern.MatchString(ts.ReadFile("stdout")) {
		select {
		case <-again:
		case <-giveUp:
			ts.Fatalf("the output never matched")
		}
	}
}
