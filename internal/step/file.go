package step

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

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
		// No for_each takes so many items, and a partial list would be mistaken for the whole.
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

// literalStarHint helps an author who expects the wildcard in a value to match.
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
