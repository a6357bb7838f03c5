package step

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// hdfs works through Hadoop's own client, which knows the cluster's settings and credentials.
type hdfs struct {
	*job
	program string
}

func newHDFS(j *job) (hdfs, error) {
	program, err := exec.LookPath("hdfs")
	if err != nil {
		return hdfs{}, errors.New("an hdfs:// path needs the hdfs program: install Hadoop's client on the worker, and add it to PATH")
	}
	return hdfs{j, program}, nil
}

// dfs runs "hdfs dfs" and returns what it printed.
func (h hdfs) dfs(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, h.program, append([]string{"dfs"}, args...)...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, cleanUpTimeout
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
	return "", fmt.Errorf("hdfs dfs %s: %s (%w)", args[0], cause, err)
}

func (h hdfs) do(ctx context.Context, args ...string) error {
	_, err := h.dfs(ctx, args...)
	return err
}

// argument keeps the client from reading a path as a glob or as an option.
func argument(l location) string {
	if !l.onHDFS() {
		absolute, _ := filepath.Abs(l.path)
		return (&url.URL{Scheme: "file", Path: absolute}).String()
	}
	var escaped strings.Builder
	for _, c := range []byte(l.path) {
		if strings.IndexByte(globCharacters, c) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(c)
	}
	return l.cluster + escaped.String()
}

func (h hdfs) remove(ctx context.Context, at location) error {
	return h.do(ctx, "-rm", "-r", "-f", argument(at))
}

func (h hdfs) mkdir(ctx context.Context, at location) error {
	if !at.onHDFS() {
		return os.MkdirAll(at.path, 0o777)
	}
	return h.do(ctx, "-mkdir", "-p", argument(at))
}

func (h hdfs) makeParent(ctx context.Context, of location) error {
	return h.mkdir(ctx, location{of.cluster, path.Dir(of.path)})
}

func (h hdfs) touch(ctx context.Context, at location) error {
	if err := h.makeParent(ctx, at); err != nil {
		return err
	}
	return h.do(ctx, "-touchz", argument(at))
}

func (h hdfs) move(ctx context.Context, from, to location) error {
	if err := h.makeParent(ctx, to); err != nil {
		return err
	}
	const defaultCluster = "hdfs://"
	copyCommand := "-cp"
	switch {
	case !from.onHDFS():
		return h.do(ctx, "-moveFromLocal", argument(from), argument(to))
	case !to.onHDFS():
		copyCommand = "-get"
	case from.cluster == to.cluster || from.cluster == defaultCluster || to.cluster == defaultCluster:
		return h.do(ctx, "-mv", argument(from), argument(to))
	}
	if err := h.do(ctx, copyCommand, argument(from), argument(to)); err != nil {
		return err
	}
	return h.remove(ctx, from)
}

func (h hdfs) chmod(ctx context.Context, at location, mode uint32, recursive bool) error {
	args := []string{"-chmod"}
	if recursive {
		args = append(args, "-R")
	}
	return h.do(ctx, append(args, fmt.Sprintf("%03o", mode), argument(at))...)
}

// match lists what has the name, or else what matches it as a glob.
func (h hdfs) match(ctx context.Context, pattern location) (matches []string, err error) {
	for _, candidate := range slices.Compact([]string{argument(pattern), pattern.String()}) {
		listing, err := h.dfs(ctx, "-ls", "-d", "-C", candidate)
		switch {
		case err == nil:
		case strings.Contains(err.Error(), "No such file or directory") || strings.Contains(err.Error(), "Illegal file pattern"):
			continue
		case strings.Contains(err.Error(), "Permission denied"):
			return nil, err
		default:
			return nil, notYetError{err}
		}
		for line := range strings.Lines(listing) {
			// Some set-ups log to standard output.
			if strings.HasPrefix(line, "hdfs:") {
				matches = append(matches, strings.TrimRight(line, "\r\n"))
			} else if strings.HasPrefix(line, "/") {
				matches = append(matches, pattern.cluster+strings.TrimRight(line, "\r\n"))
			}
		}
		break
	}
	slices.Sort(matches)
	return matches, nil
}
