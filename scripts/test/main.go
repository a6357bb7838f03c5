// Command test runs `go test` on every package, or with the arguments that it is given, and then says which tests were
// skipped and why. `go test` itself says so only among the output of all tests.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

func main() {
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"./..."}
	}
	test := exec.Command("go", append([]string{"test", "-json"}, args...)...)
	test.Stderr = os.Stderr
	events, err := test.StdoutPipe()
	if err == nil {
		err = test.Start()
	}
	if err == nil {
		err = errors.Join(report(events, os.Stdout), test.Wait())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "go test:", err)
		os.Exit(1)
	}
}

// testName names a test. Test is empty in an event of a whole package.
type testName struct{ Package, Test string }

// event is a line of `go test -json`.
type event struct {
	testName
	Action, Output string
}

// report prints the output of what fails, a line for each package, and at the end the reasons for skips.
func report(events io.Reader, out io.Writer) error {
	output := map[testName]string{}
	results, skips := map[string]int{}, map[string]int{}
	for decoder := json.NewDecoder(events); decoder.More(); {
		var e event
		if err := decoder.Decode(&e); err != nil {
			return err
		}
		switch e.Action {
		case "build-output":
			fmt.Fprint(out, e.Output)
		case "output":
			output[e.testName] += e.Output
		case "pass", "fail", "skip":
			said := output[e.testName]
			delete(output, e.testName)
			if e.Test == "" {
				fmt.Fprint(out, packageResult(e, said, output))
				continue
			}
			if results[e.Action]++; e.Action == "fail" {
				fmt.Fprint(out, said)
			} else if e.Action == "skip" {
				skips[skipReason(said)]++
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(skips)) {
		fmt.Fprintf(out, "Skipped %d: %s\n", skips[reason], reason)
	}
	_, err := fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", results["pass"], results["fail"], results["skip"])
	return err
}

// packageResult includes the output of tests that never ended, as after a panic or a timeout.
func packageResult(e event, said string, unfinished map[testName]string) string {
	switch e.Action {
	case "pass":
		return strings.TrimPrefix(said, "PASS\n")
	case "fail":
		for name, text := range unfinished {
			if name.Package == e.Package {
				said = text + said
			}
		}
		return said
	default:
		return ""
	}
}

var logLine = regexp.MustCompile(`(?m)^\s+\S+\.go:\d+: (.*)$`)

// skipReason returns the last line that a test logged.
func skipReason(output string) string {
	lines := logLine.FindAllStringSubmatch(output, -1)
	if len(lines) == 0 {
		return "no reason was given"
	}
	return lines[len(lines)-1][1]
}
