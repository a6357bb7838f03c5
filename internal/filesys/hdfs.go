package filesys

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

const (
	// stopTimeout is how long a client has to end once it is asked to.
	stopTimeout = 3 * time.Second
	// maxPaths keeps a command line of the client within the system's limit.
	maxPaths = 500
)

// HDFS is the System that runs Hadoop's own client, which knows the cluster's settings and credentials. Its errors
// match fs.ErrPermission if the cluster denies access, and fs.ErrNotExist if a path is missing.
type HDFS struct {
	log     io.Writer
	program string
}

// NewHDFS finds the hdfs program. When a command fails, its error output goes to log.
func NewHDFS(log io.Writer) (HDFS, error) {
	program, err := FindProgram(tool.HDFSProgram)
	if err != nil {
		return HDFS{}, fmt.Errorf("an hdfs:// path needs the hdfs program, but %w", err)
	}
	return HDFS{log, program}, nil
}

// dfs runs "hdfs dfs" and returns what it printed.
func (h HDFS) dfs(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, h.program, append([]string{"dfs"}, args...)...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, stopTimeout
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err := cmd.Run()
	if err == nil {
		return stdout.String(), nil
	}
	// Among the warnings, stack traces and usage, the line with the cause is the one that starts with the command's
	// name.
	lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
	cause := lines[len(lines)-1]
	for _, line := range lines {
		if strings.HasPrefix(strings.TrimPrefix(line, "-"), args[0][1:]+": ") {
			cause = line
		}
	}
	if len(lines) > 1 {
		_, _ = fmt.Fprintln(h.log, strings.Join(lines, "\n"))
	}
	return "", &clientError{fmt.Errorf("hdfs dfs %s: %s (%w)", args[0], cause, err), cause, stdout.String(), lines}
}

// clientError is a failed hdfs command. It keeps the output, which still has the results for the paths that worked.
type clientError struct {
	error
	cause  string // the line of stderr that says why
	stdout string
	stderr []string
}

func (e *clientError) Unwrap() error { return e.error }

func (e *clientError) Is(target error) bool {
	denied := strings.Contains(e.cause, "Permission denied")
	return target == fs.ErrPermission && denied || target == fs.ErrNotExist && !denied && strings.Contains(e.cause, "No such file or directory")
}

// argument writes a path so that the client cannot read it as a glob or as an option.
func argument(l Location) string {
	if !l.OnHDFS() {
		absolute, _ := filepath.Abs(l.Path)
		return (&url.URL{Scheme: "file", Path: absolute}).String()
	}
	return l.Cluster + dag.EscapeGlob(l.Path)
}

func (h HDFS) IsFolder(ctx context.Context, at Location) (bool, error) {
	entries, err := h.Stat(ctx, at)
	return len(entries) == 1 && entries[0].IsDir, err
}

// Each runs a command of the client, such as -chgrp with its group, on many paths at a time, since the client is slow
// to start. A command such as -get also takes a target.
func (h HDFS) Each(ctx context.Context, command []string, paths []Location, target ...Location) error {
	for some := range slices.Chunk(paths, maxPaths) {
		if _, err := h.dfs(ctx, slices.Concat(command, arguments(some), arguments(target))...); err != nil {
			return err
		}
	}
	return nil
}

func (h HDFS) Remove(ctx context.Context, paths ...Location) error {
	return h.Each(ctx, []string{"-rm", "-r", "-f"}, paths)
}

func (h HDFS) Mkdir(ctx context.Context, at Location) error {
	if !at.OnHDFS() {
		return os.MkdirAll(at.Path, 0o777)
	}
	return h.Each(ctx, []string{"-mkdir", "-p"}, []Location{at})
}

func (h HDFS) Touch(ctx context.Context, at Location) error {
	if err := h.Mkdir(ctx, Location{at.Cluster, path.Dir(at.Path)}); err != nil {
		return err
	}
	return h.Each(ctx, []string{"-touchz"}, []Location{at})
}

func (h HDFS) Refresh(ctx context.Context, paths ...Location) error {
	return h.Each(ctx, []string{"-touch", "-c"}, paths)
}

// Move moves paths within a cluster, between two clusters, or between a cluster and this host.
func (h HDFS) Move(ctx context.Context, from []Location, to Location) error {
	if err := h.Mkdir(ctx, Location{to.Cluster, path.Dir(to.Path)}); err != nil {
		return err
	}
	const defaultCluster = "hdfs://"
	copyCommand := "-cp"
	switch source := from[0]; {
	case !source.OnHDFS():
		return h.Each(ctx, []string{"-moveFromLocal"}, from, to)
	case !to.OnHDFS():
		copyCommand = "-get"
	case source.Cluster == to.Cluster || source.Cluster == defaultCluster || to.Cluster == defaultCluster:
		return h.Each(ctx, []string{"-mv"}, from, to)
	}
	if err := h.Each(ctx, []string{copyCommand}, from, to); err != nil {
		return err
	}
	return h.Remove(ctx, from...)
}

func (h HDFS) Chmod(ctx context.Context, mode uint32, recursive bool, paths ...Location) error {
	command := []string{"-chmod"}
	if recursive {
		command = append(command, "-R")
	}
	return h.Each(ctx, append(command, fmt.Sprintf("%03o", mode)), paths)
}

// Match lets Hadoop's client expand the pattern. Unlike in Local.Match, wildcards also match hidden names.
func (h HDFS) Match(ctx context.Context, pattern Pattern, _ Matching) ([]Location, error) {
	if !pattern.hasStar() {
		if named, err := h.listPaths(ctx, pattern.Cluster, argument(pattern.Name())); named != nil || err != nil || !pattern.IsGlob() {
			return named, err
		}
	}
	return h.listPaths(ctx, pattern.Cluster, pattern.String())
}

func (h HDFS) listPaths(ctx context.Context, cluster, glob string) (matches []Location, err error) {
	listing, _, err := h.list(ctx, "-d", "-C", glob)
	for _, line := range slices.Sorted(strings.Lines(listing)) {
		if line = strings.TrimRight(line, "\r\n"); strings.HasPrefix(line, "/") {
			line = cluster + line
		}
		// Some set-ups log to standard output.
		if at, err := Parse(line); err == nil && at.OnHDFS() {
			matches = append(matches, at)
		}
	}
	return matches, err
}
