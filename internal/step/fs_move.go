package step

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

func (j *job) planMove(operands stepio.Input) ([]operation, error) {
	from, err := j.operand(operands["from"], true)
	if err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	to, err := j.operand(operands["to"], false)
	if err == nil && to.IsGlob() {
		err = errNoGlob(to)
	}
	if err != nil {
		return nil, fmt.Errorf("to: %w", err)
	}
	// If either side is on HDFS, Hadoop's client does the move, since it reaches local files too.
	system := from.system
	if to.Name().OnHDFS() {
		system = to.system
	}
	apply := func(ctx context.Context, sources ...filesys.Location) (err error) {
		if from.IsGlob() {
			if sources, err = movable(ctx, sources, to); err != nil {
				return err
			}
		}
		return system.Move(ctx, sources, to.Name())
	}
	return []operation{{description: fmt.Sprintf("move %s to %s", from, to), operand: from, apply: apply}}, nil
}

// movable returns the matches to move. It fails if two have the same name, since one would overwrite the other.
func movable(ctx context.Context, matches []filesys.Location, to operand) ([]filesys.Location, error) {
	target := to.Name()
	// The target itself is dropped from the matches. It is among them when, say, in/* is moved to in/done/.
	matches = slices.DeleteFunc(matches, func(match filesys.Location) bool {
		return match.IsWithin(target) && target.IsWithin(match) && !isLink(match)
	})
	if len(matches) == 0 {
		return nil, errors.New("nothing but the target matches: correct the glob, or wait for the files first")
	}
	byName := map[string]filesys.Location{}
	for _, match := range matches {
		name := path.Base(match.Path)
		if other, taken := byName[name]; taken {
			return nil, fmt.Errorf("%s and %s have the same name, so one would replace the other: move them to different folders", other, match)
		}
		byName[name] = match
	}
	if len(matches) == 1 || strings.HasSuffix(target.Path, "/") {
		return matches, nil
	}
	isFolder, err := to.system.IsFolder(ctx, target)
	if err == nil && !isFolder {
		err = fmt.Errorf("%d paths match, but %s is no folder: end to with a /, which creates one", len(matches), target)
	}
	return matches, err
}
