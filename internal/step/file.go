package step

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

func (j *job) findFile(ctx context.Context) error {
	pattern, system, err := j.pattern(j.input["path"])
	if err != nil {
		return err
	}
	settle := defaultSettle
	if j.input.Has("settle") {
		if settle, err = timetable.ParseDuration(j.input.Text("settle")); err != nil {
			return err
		}
	}
	matches, err := system.Match(ctx, pattern, filesys.Matching{Limit: dag.MaxItems, FollowLinks: true})
	if err == nil && len(matches) > 0 {
		err = j.checkSettled(ctx, system, matches, settle)
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return err
	case err != nil:
		return stepio.NotYet(err)
	case len(matches) == 0 && pattern.IsGlob():
		return stepio.NotYet(fmt.Errorf("nothing matches %s", pattern))
	case len(matches) == 0:
		return stepio.NotYet(fmt.Errorf("%s does not exist%s", pattern.Name(), literalStarHint(pattern)))
	case len(matches) > dag.MaxItems:
		// "files" is omitted: for_each could not take so many items, and a truncated list would look complete.
		j.logf(`the output "files" is left out: it holds at most %d matches`, dag.MaxItems)
	default:
		files := make([]string, len(matches))
		for i, match := range matches {
			files[i] = match.String()
		}
		j.outputs["files"] = files
		j.logf("found %s, starting with %s", dag.Count(len(matches), "path"), matches[0])
	}
	j.outputs["path"] = matches[0].String()
	return nil
}

// literalStarHint returns a hint for a path with an escaped *, which its author may have meant as a wildcard.
func literalStarHint(pattern filesys.Pattern) string {
	if pattern.IsGlob() || !strings.Contains(pattern.Glob, `\*`) {
		return ""
	}
	return " (a * in a value is part of the name, unless raw() is around it)"
}

// pattern reads a path that may be a glob, and returns the system that it is on.
func (j *job) pattern(value dag.Value) (filesys.Pattern, filesys.System, error) {
	switch value.(type) {
	case []dag.Value, dag.Values, bool:
		return filesys.Pattern{}, nil, models.Quotef("the path is %s: give text", dag.Describe(value))
	}
	pattern, err := filesys.ParsePattern(stepio.Text(value))
	if err != nil || !pattern.Name().OnHDFS() {
		return pattern, filesys.Local{}, err
	}
	client, err := filesys.NewHDFS(j.log)
	return pattern, client, err
}

const (
	defaultSettle = 5 * time.Second
	// shortestRecheck limits how often a file that never stops changing is checked.
	shortestRecheck = time.Second
	settlingOutput  = "settling"
)

// settling is the state that a file sensor saves in its outputs while the files are still changing. The next check
// resumes from it, so no process has to keep running, and the waiting task holds no worker slot.
type settling struct {
	Fingerprint string `json:"fingerprint"`
	// Since has the time at which each host first saw the fingerprint. Each host uses its own, as clocks may differ.
	Since map[string]time.Time `json:"since"`
	// Recheck is how soon the files will have settled if they do not change again.
	Recheck time.Duration `json:"recheck"`
}

func settlingIn(outputs dag.Values) (s settling) {
	_ = dag.Recode(outputs[settlingOutput], &s) // Without readable state, the wait starts anew.
	return s
}

// checkSettled fails unless the matches, and all that is below them, have been unchanged for the time settle.
func (j *job) checkSettled(ctx context.Context, system filesys.System, matches []filesys.Location, settle time.Duration) error {
	if settle == 0 || !slices.ContainsFunc(matches, mayHaveWriter) {
		return nil
	}
	began := time.Now()
	snapshot, err := system.Snapshot(ctx, matches)
	if err != nil {
		return err
	}
	seen := settlingIn(j.earlier)
	settled := seen.observe(snapshot, began, settle)
	reason := fmt.Errorf("waiting until %s has been unchanged for %s", snapshot.Newest, timetable.FormatDuration(settle))
	if cluster, onHDFS := system.(filesys.HDFS); settled && onHDFS {
		if file, open := cluster.BeingWritten(ctx, snapshot); open {
			settled, reason, seen.Recheck = false, fmt.Errorf("waiting until the writer of %s has closed it", file), max(settle, shortestRecheck)
		}
	}
	if settled {
		return ctx.Err()
	}
	j.outputs[settlingOutput] = seen
	return reason
}

// observe records a snapshot that was started at began, and reports whether the files have been unchanged for settle.
func (s *settling) observe(snapshot filesys.Snapshot, began time.Time, settle time.Duration) bool {
	if s.Fingerprint != snapshot.Fingerprint {
		*s = settling{Fingerprint: snapshot.Fingerprint, Since: map[string]time.Time{}}
	}
	host, _ := os.Hostname()
	since, seen := s.Since[host]
	if !seen {
		since = time.Now()
	}
	if !snapshot.Changed.IsZero() && snapshot.Changed.Before(since) {
		since = snapshot.Changed
	}
	s.Since[host] = since
	// The next check may run on any host, so Recheck is the shortest time that any host still has to wait.
	s.Recheck = settle
	for _, since := range s.Since {
		s.Recheck = min(s.Recheck, time.Until(since.Add(settle)))
	}
	s.Recheck = max(s.Recheck, shortestRecheck)
	return began.Sub(since) >= settle
}

// mayHaveWriter reports whether another program could still be writing a path. That is not so for the DAG's own files,
// which only look new because the worker copies them afresh for each check.
func mayHaveWriter(at filesys.Location) bool {
	outputs := os.Getenv(outputVariable)
	return outputs == "" || !at.IsWithin(filesys.Location{Path: filepath.Dir(outputs)})
}
