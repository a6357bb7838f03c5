package action

import (
	"context"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/fault"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
)

func (o *operation) move(ctx context.Context) error {
	o.system.NameNode = o.place.FileSystem()
	target, err := o.system.Data(o.Attrs["target"])
	if err != nil {
		return err
	}
	if target.FileSystem() != o.place.FileSystem() {
		return fault.New("FS007", "<move>: %s is on another file system than %s: use a distcp action", target, o.place)
	}
	sources, err := o.place.Glob(ctx)
	if err != nil {
		return err
	}
	if len(sources) == 0 {
		return fault.New("FS006", "<move>: nothing matches %s: correct source", o.place)
	}
	names, err := newNames(ctx, sources, target)
	for i := 0; i < len(sources) && err == nil; i++ {
		if names[i] != sources[i].Place {
			err = sources[i].Move(ctx, names[i])
		}
	}
	return err
}

// newNames returns where each source goes. As on HDFS, a move replaces nothing and makes no folder.
func newNames(ctx context.Context, sources []files.Entry, target files.Place) (names []files.Place, err error) {
	existing, err := target.Stat(ctx)
	if err != nil {
		return nil, err
	}
	into := existing != nil && existing.IsDir
	if !into {
		if len(sources) > 1 {
			return nil, fault.New("FS012", "<move>: %d paths match, and %s is not a folder: make it first", len(sources), target)
		}
		if err := checkParent(ctx, target); err != nil {
			return nil, err
		}
	}
	taken := map[files.Place]bool{target: existing != nil}
	if into {
		children, err := target.Children(ctx)
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			taken[child.Place] = true
		}
	}
	for _, source := range sources {
		name := target
		if into {
			name = target.Join(source.Name())
		}
		if err := source.CheckExpendable(); err != nil {
			return nil, err
		}
		if taken[name] && name != source.Place {
			return nil, fmt.Errorf("%s exists: delete it first", name)
		}
		names, taken[name] = append(names, name), true
	}
	return names, nil
}

func checkParent(ctx context.Context, target files.Place) error {
	parent, err := target.Join("..").Stat(ctx)
	if err == nil && (parent == nil || !parent.IsDir) {
		return fmt.Errorf("the folder of %s does not exist: make it first", target)
	}
	return err
}
