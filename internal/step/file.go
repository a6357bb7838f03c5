package step

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
)

func (j *job) findFile(ctx context.Context) error {
	pattern, err := filesys.Parse(j.input.text("path"))
	if err != nil {
		return err
	}
	matches, err := j.match(ctx, pattern)
	switch {
	case err != nil:
		return err
	case len(matches) == 0 && filesys.HasGlob(pattern.Path):
		return notYetError{fmt.Errorf("nothing matches %s", pattern)}
	case len(matches) == 0:
		return notYetError{fmt.Errorf("%s does not exist", pattern)}
	case len(matches) > dag.MaxItems:
		// No for_each takes so many, and a list with some missing would pass for all of them.
		j.logf(`the output "files" is left out: it holds at most %d matches`, dag.MaxItems)
	default:
		j.outputs["files"] = matches
		j.logf("found %s, starting with %s", dag.Count(len(matches), "path"), matches[0])
	}
	j.outputs["path"] = matches[0]
	return nil
}

func (j *job) match(ctx context.Context, pattern filesys.Location) ([]string, error) {
	if !pattern.OnHDFS() {
		return filesys.MatchLocal(ctx, pattern.Path, dag.MaxItems)
	}
	client, err := filesys.NewHDFS(j.log)
	if err != nil {
		return nil, err
	}
	matches, err := client.Match(ctx, pattern)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, notYetError{err}
	}
	return matches, err
}
