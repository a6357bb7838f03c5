package dagbag

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"testing/fstest"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/bundle"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

// Lookup is a secret or a variable that a DAG reads without a default, together with the DAG's project.
type Lookup struct {
	dag.Lookup
	Project models.ProjectName
}

// Inspect adds warnings about what would fail in a run of Dags, such as a script that is missing. It returns the
// secrets and variables that the DAGs need, for CheckLookups.
func (r *Report) Inspect() (lookups []Lookup) {
	done := map[*compile.Source]bool{}
	for _, e := range r.Dags {
		src := e.source
		if src.ProjectTop() != nil || done[src] {
			continue
		}
		done[src] = true
		found := src.Inspect(r.at.Name(src), func(d *dag.DAG, file string) *dag.FoundFile {
			return bundle.Find(r.at.Folder, src.Parent, d.Files, file)
		})
		r.warn(found.Warnings...)
		for _, lookup := range found.Lookups {
			lookups = append(lookups, Lookup{Lookup: lookup, Project: r.at.ProjectOf(src)})
		}
	}
	r.sort()
	return lookups
}

// Defined lists the secrets and the variables that exist. Only their names and projects are used.
type Defined struct {
	Secrets   []models.Secret
	Variables []models.Variable
}

// CheckLookups adds a warning for each lookup of a secret or a variable that is not defined.
func (r *Report) CheckLookups(lookups []Lookup, defined Defined) {
	for _, lookup := range lookups {
		var names []string
		noun, command := "variable", "vars"
		if lookup.IsSecret {
			noun, command = "secret", "secrets"
			for _, secret := range defined.Secrets {
				if secret.Project == lookup.Project || secret.Project == models.AllProjects || lookup.Project == models.AllProjects {
					names = append(names, secret.Name)
				}
			}
		} else {
			for _, variable := range defined.Variables {
				names = append(names, variable.Name)
			}
		}
		if slices.Contains(names, lookup.Name) {
			continue
		}
		fix := fmt.Sprintf("set it with `tideway %s set`, or give a default with ??", command)
		if nearest, ok := dag.Nearest(lookup.Name, names); ok {
			fix = fmt.Sprintf("did you mean %q? If not, %s", nearest, fix)
		}
		r.warn(dag.Problem{Position: lookup.At, Message: fmt.Sprintf("there is no %s %.250q: %s", noun, lookup.Name, fix)})
	}
	r.sort()
}

// LeftBehind returns the hidden files beside Dags that are not shipped because git ignores them.
func (r *Report) LeftBehind() (files []string) {
	done := map[bundle.Key]bool{}
	for _, e := range r.Dags {
		if key, ships := bundle.KeyOf(e.source, e.DAG); ships && !done[key] && !e.Zipped() {
			done[key] = true
			for _, file := range bundle.LeftBehind(r.at.Folder, cmp.Or(e.source.ProjectTop(), e.source.Parent), e.DAG.Files) {
				files = append(files, r.at.Openable(file.Path))
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// Contents is a project of a dag.ProjectFormat, read into memory.
type Contents struct {
	// Format is the name of the format, and Definitions are the files that the format reads.
	Format      string
	Definitions dag.FileSet
	// Files are all that the project ships, including empty folders.
	Files fstest.MapFS
	// Openable turns a path within the project into a path like those of the report.
	Openable func(file string) string
}

// Contents reads a project into memory. The report must come from LoadProject and have no errors. Contents returns nil
// if the project is not in a dag.ProjectFormat.
func (r *Report) Contents() (*Contents, error) {
	src := r.at.ProjectSource(r.at.Target.FirstLevel())
	if src == nil {
		return nil, nil
	}
	selected := bundle.Select(r.at.Folder, src, nil)
	if selected.Err != nil {
		return nil, selected.Err
	}
	if len(selected.Unusable) > 0 {
		file := slices.Min(slices.Collect(maps.Keys(selected.Unusable)))
		return nil, scan.FileError(r.at.Openable(file), selected.Unusable[file])
	}
	format, definitions := src.ProjectInput()
	c := &Contents{
		Format: format, Definitions: dag.FileSet{Name: src.Project}, Files: fstest.MapFS{},
		Openable: func(file string) string { return r.at.Openable(path.Join(src.Path, file)) },
	}
	for _, e := range selected.Entries {
		file, err := inMemory(e)
		if err != nil {
			return nil, scan.FileError(r.at.Openable(e.Path), err)
		}
		c.Files[e.PathFrom(src.Entry)] = file
	}
	for _, e := range definitions {
		if name := e.PathFrom(src.Entry); c.Files[name] != nil {
			c.Definitions.Files = append(c.Definitions.Files, dag.File{Path: name, Content: c.Files[name].Data})
		}
	}
	return c, nil
}

func inMemory(e *scan.Entry) (*fstest.MapFile, error) {
	if e.IsDir {
		return &fstest.MapFile{Mode: fs.ModeDir | 0o755}, nil
	}
	content, err := e.Content(e.Stamp.Size)
	mode, modeErr := e.Permissions()
	return &fstest.MapFile{Data: content, Mode: mode}, cmp.Or(err, modeErr)
}
