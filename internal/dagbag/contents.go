package dagbag

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"testing/fstest"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Contents is a project of a foreign format, read into memory.
type Contents struct {
	// Format is the name of that format, and Definitions is what it was given.
	Format      string
	Definitions dag.ProjectFiles
	// Files are all that go with its runs, and its empty folders.
	Files fstest.MapFS

	report *Report
	top    string
}

// Contents reads the project of a report from LoadProject that has no errors. It returns nil if that is in none of
// the formats.
func (r *Report) Contents() (*Contents, error) {
	folder, top := r.location.folder, r.location.target.firstLevel()
	if m := folder.marking(top); m == nil || m.format == nil {
		return nil, nil
	}
	src := folder.wholeSource(top)
	shipped := folder.shipWith(src, nil)
	if shipped.err != nil {
		return nil, shipped.err
	}
	if len(shipped.unusable) > 0 {
		file := slices.Min(slices.Collect(maps.Keys(shipped.unusable)))
		return nil, fmt.Errorf("%s: %s", r.location.openable(file), describe(shipped.unusable[file]))
	}
	c := &Contents{Format: src.whole.format.Name(), Definitions: dag.ProjectFiles{Name: src.project}, Files: fstest.MapFS{}, report: r, top: src.path}
	for _, e := range shipped.entries {
		file, err := e.inMemory()
		if err != nil {
			return nil, fmt.Errorf("%s: %s", r.location.openable(e.path), describe(err))
		}
		c.Files[pathFrom(src.whole.top, e)] = file
	}
	for _, e := range src.whole.files {
		if name := pathFrom(src.whole.top, e); c.Files[name] != nil {
			c.Definitions.Files = append(c.Definitions.Files, dag.File{Path: name, Content: c.Files[name].Data})
		}
	}
	return c, nil
}

// Openable turns a path within the project into one like those of the report.
func (c *Contents) Openable(file string) string {
	return c.report.location.openable(path.Join(c.top, file))
}

func (e *entry) inMemory() (*fstest.MapFile, error) {
	if e.isDir {
		return &fstest.MapFile{Mode: fs.ModeDir | 0o755}, nil
	}
	content, err := e.content(e.stamp.size)
	mode, modeErr := e.permissions()
	return &fstest.MapFile{Data: content, Mode: mode}, cmp.Or(err, modeErr)
}

func (e *entry) permissions() (fs.FileMode, error) {
	if e.zipped != nil {
		// A zip file that was not made on Unix says that anyone may write, or that no one may read.
		return e.zipped.file.Mode().Perm()&^0o022 | 0o600, nil
	}
	info, err := os.Stat(e.real)
	if err != nil {
		return 0, err
	}
	return info.Mode().Perm(), nil
}
