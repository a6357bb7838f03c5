package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// recorder logs a call. It separates fields with NUL, which no field can hold, and ends the arguments with \001 and the
// call with \002.
const recorder = `#!/bin/sh
{ printf '%s\0' "$(pwd -P)" "$@"; printf '\001'; env -0; printf '\002'; } >> "$0.calls"
`

// Program is a stand-in for a program that a test must not run.
type Program struct{ Path string }

type Call struct {
	Args []string
	Dir  string
	Env  map[string]string
}

// StandIn puts a fake program first on PATH. The program records each call, and then runs script in sh.
func StandIn(tb testing.TB, name, script string) Program {
	tb.Helper()
	dir := tb.TempDir()
	require.NoError(tb, os.WriteFile(filepath.Join(dir, name), []byte(recorder+script+"\n"), 0o755))
	tb.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return Program{filepath.Join(dir, name)}
}

func (p Program) Calls() (calls []Call) {
	content, _ := os.ReadFile(p.Path + ".calls") // The file does not exist before the first call.
	for record := range strings.FieldsFuncSeq(string(content), func(c rune) bool { return c == '\x02' }) {
		words, variables, _ := strings.Cut(record, "\x00\x01")
		fields := strings.Split(words, "\x00")
		call := Call{Dir: fields[0], Args: fields[1:], Env: map[string]string{}}
		for pair := range strings.SplitSeq(variables, "\x00") {
			name, value, _ := strings.Cut(pair, "=")
			call.Env[name] = value
		}
		calls = append(calls, call)
	}
	return calls
}

// Lines returns the arguments of each call, with | between them.
func (p Program) Lines() (lines []string) {
	for _, call := range p.Calls() {
		lines = append(lines, strings.Join(call.Args, "|"))
	}
	return lines
}
