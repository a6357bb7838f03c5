package dagbag

import (
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/models"
)

// ProjectOf returns the project that the errors of a file belong to.
func ProjectOf(file string) models.ProjectName {
	first, _, nested := strings.Cut(file, "/")
	if name, zipped := strings.CutSuffix(first, compile.ZipSuffix); zipped || nested {
		return models.ProjectName(name)
	}
	return models.DefaultProject
}

// ErrorsOf picks the stored errors of a DAG's File: those of a whole project, or of a DAG file and its defaults files.
func ErrorsOf(errors []models.DagError, file string) []models.DagError {
	return slices.DeleteFunc(slices.Clone(errors), func(e models.DagError) bool {
		dir, name := path.Split(e.File)
		applies := name == dag.DefaultsFile && dag.IsYAML(file) && strings.HasPrefix(file, dir)
		return dag.SourceOf(e.File) != file && !applies
	})
}

// BrokenFile returns the DAG file or the project with errors whose path would give a DAG this id, or "".
func BrokenFile(errors []models.DagError, id models.DagID) (file string) {
	for _, e := range errors {
		if dag.IsYAML(e.File) && dag.DefaultID(e.File) == id {
			return e.File
		}
		if prefix := dag.DefaultID(string(ProjectOf(e.File)) + "/"); !dag.IsYAML(e.File) && strings.HasPrefix(string(id), string(prefix)) {
			file = dag.SourceOf(e.File)
		}
	}
	return file
}
