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

	"github.com/tideway-scheduler/tideway/internal/tool"
)

// stopTimeout is how long a client has to end once it is asked to.
const stopTimeout = 3 * time.Second

// HDFS works through Hadoop's own client, which knows the cluster's settings and credentials.
// A refusal by the cluster is an fs.ErrPermission, and a missing path an fs.ErrNotExist.
type HDFS struct {
	log     io.Writer
	program string
}

// NewHDFS finds the client. What it says when it fails goes to log.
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
	// The cause starts with the command's name, among warnings, stack traces and usage.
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
	if strings.Contains(cause, "Permission denied") {
		err = kindError{err, fs.ErrPermission}
	} else if strings.Contains(cause, "No such file or directory") {
		err = kindError{err, fs.ErrNotExist}
	}
	return "", &clientError{fmt.Errorf("hdfs dfs %s: %s (%w)", args[0], cause, err), stdout.String(), lines}
}

// clientError keeps what the client printed, since it goes on to the next path after one that fails.
type clientError struct {
	error
	stdout string
	stderr []string
}

func (e *clientError) Unwrap() error { return e.error }

// kindError is also one of package fs, without saying so twice.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }

func (h HDFS) do(ctx context.Context, args ...string) error {
	_, err := h.dfs(ctx, args...)
	return err
}

// argument keeps the client from reading a path as a glob or as an option.
func argument(l Location) string {
	if !l.OnHDFS() {
		absolute, _ := filepath.Abs(l.Path)
		return (&url.URL{Scheme: "file", Path: absolute}).String()
	}
	var escaped strings.Builder
	for _, c := range []byte(l.Path) {
		if strings.IndexByte(globCharacters, c) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(c)
	}
	return l.Cluster + escaped.String()
}

// Remove deletes a tree, if there is one.
func (h HDFS) Remove(ctx context.Context, at Location) error {
	return h.do(ctx, "-rm", "-r", "-f", argument(at))
}

// Mkdir also makes the parents.
func (h HDFS) Mkdir(ctx context.Context, at Location) error {
	if !at.OnHDFS() {
		return os.MkdirAll(at.Path, 0o777)
	}
	return h.do(ctx, "-mkdir", "-p", argument(at))
}

func (h HDFS) makeParent(ctx context.Context, of Location) error {
	return h.Mkdir(ctx, Location{of.Cluster, path.Dir(of.Path)})
}

// Touch makes an empty file.
func (h HDFS) Touch(ctx context.Context, at Location) error {
	if err := h.makeParent(ctx, at); err != nil {
		return err
	}
	return h.do(ctx, "-touchz", argument(at))
}

// Move also goes to and from this host, and between clusters.
func (h HDFS) Move(ctx context.Context, from, to Location) error {
	if err := h.makeParent(ctx, to); err != nil {
		return err
	}
	const defaultCluster = "hdfs://"
	copyCommand := "-cp"
	switch {
	case !from.OnHDFS():
		return h.do(ctx, "-moveFromLocal", argument(from), argument(to))
	case !to.OnHDFS():
		copyCommand = "-get"
	case from.Cluster == to.Cluster || from.Cluster == defaultCluster || to.Cluster == defaultCluster:
		return h.do(ctx, "-mv", argument(from), argument(to))
	}
	if err := h.do(ctx, copyCommand, argument(from), argument(to)); err != nil {
		return err
	}
	return h.Remove(ctx, from)
}

// Chmod sets the permissions.
func (h HDFS) Chmod(ctx context.Context, at Location, mode uint32, recursive bool) error {
	args := []string{"-chmod"}
	if recursive {
		args = append(args, "-R")
	}
	return h.do(ctx, append(args, fmt.Sprintf("%03o", mode), argument(at))...)
}

// Match lists what has the name, or else what matches it as a glob.
func (h HDFS) Match(ctx context.Context, pattern Location) (matches []string, err error) {
	for _, candidate := range slices.Compact([]string{argument(pattern), pattern.String()}) {
		listing, err := h.dfs(ctx, "-ls", "-d", "-C", candidate)
		switch {
		case err == nil:
		case strings.Contains(err.Error(), "No such file or directory") || strings.Contains(err.Error(), "Illegal file pattern"):
			continue
		default:
			return nil, err
		}
		for line := range strings.Lines(listing) {
			// Some set-ups log to standard output.
			if strings.HasPrefix(line, "hdfs:") {
				matches = append(matches, strings.TrimRight(line, "\r\n"))
			} else if strings.HasPrefix(line, "/") {
				matches = append(matches, pattern.Cluster+strings.TrimRight(line, "\r\n"))
			}
		}
		break
	}
	slices.Sort(matches)
	return matches, nil
}
