package proc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeFile(t *testing.T, dir, name, content string, mode os.FileMode) {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), mode))
}

func TestProgramLookup(t *testing.T) {
	t.Parallel()
	w, dir := newWatcher(t), t.TempDir()
	writeFile(t, dir, "plain/job", "", 0o600)
	writeFile(t, dir, "my bin/job", "#!/bin/sh\necho found\n", 0o700)
	for _, cmd := range []Command{
		{Args: []string{"my bin/job"}, Dir: dir},
		{Args: []string{dir + "/my bin/job"}},
		{Args: []string{"job"}, Env: []string{"PATH=/bin", "PATH=/nowhere:" + dir + "/my bin"}},
		{Args: []string{"job"}, Dir: dir, Env: []string{"PATH=plain:my bin"}},
	} {
		_, output := runToEnd(t, w, cmd)
		assert.Equal(t, "found\n", output, "%+v", cmd)
	}
}

func TestStartErrorsNameTheCause(t *testing.T) {
	t.Parallel()
	w, dir := newWatcher(t), t.TempDir()
	writeFile(t, dir, "bin/plain", "#!/bin/sh\n", 0o600)
	for name, content := range map[string]string{
		"crlf": "#!/bin/sh\r\n", "env-crlf": "#!/usr/bin/env sh\r\n", "bom": "\ufeff#!/bin/sh\n", "bare": "echo hi\n",
		"blank": "#!\n", "lost": "#! /no/python -u\n", "foreign": "MZ\x00\x00\x01",
	} {
		writeFile(t, dir, name, content, 0o700)
	}
	huge := strings.Repeat("x", 8<<20)
	in := func(args ...string) Command { return Command{Args: args, Dir: dir, Env: []string{"PATH=bin"}} }
	for want, cmd := range map[string]Command{
		`the command is empty`:                         {},
		`program "sh" was not found on the PATH (bin)`: in("sh"),
		`write ./bare for the file`:                    in("bare"),
		`program "./absent" was not found`:             in("./absent"),
		`"bin/plain" is not executable: run chmod +x`:  in("plain"),
		`"./bin/plain" is not executable`:              in("./bin/plain"),
		`"./bin" is a directory`:                       in("./bin"),
		`"./crlf" has Windows (CRLF) line endings`:     in("./crlf"),
		`"./env-crlf" has Windows (CRLF) line endings`: in("./env-crlf"),
		`"./bom" has a byte order mark`:                in("./bom"),
		`"./bare" has no #! line`:                      in("./bare"),
		`the #! line of "./blank" is empty`:            in("./blank"),
		`cannot run: program "/no/python" was not`:     in("./lost"),
		`"./foreign" is not a program for this`:        in("./foreign"),
		`argument 1 has 8.0 MiB`:                       in("/bin/sh", huge),
		`argument 1 holds a NUL byte`:                  in("/bin/sh", "a\x00"),
		`the variable "BIG" has 8.0 MiB`:               {Args: []string{"/bin/sh"}, Env: []string{"BIG=" + huge}},
		`the variable "A" holds a NUL byte`:            {Args: []string{"/bin/sh"}, Env: []string{"A=\x00"}},
		`absent" does not exist`:                       {Args: []string{"/bin/sh"}, Dir: dir + "/absent"},
		`gone" does not exist`:                         {Args: []string{"./job"}, Dir: dir + "/gone"},
		`bare" is a file`:                              {Args: []string{"/bin/sh"}, Dir: dir + "/bare"},
	} {
		_, err := w.Run(t.Context(), cmd)
		assert.ErrorContains(t, err, want)
	}
	assert.Empty(t, w.tasks)
}
