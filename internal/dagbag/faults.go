package dagbag

import (
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/models"
)

// ProjectOf returns the project that the errors of a file belong to.
func ProjectOf(file string) models.ProjectName {
	first, _, _ := strings.Cut(file, "/")
	if name, zipped := strings.CutSuffix(first, zipSuffix); zipped {
		return models.ProjectName(name)
	}
	return folderProjectOf(file)
}

// folderProjectOf returns the project of a file that lies in no zip file.
func folderProjectOf(file string) models.ProjectName {
	if first, _, nested := strings.Cut(file, "/"); nested {
		return models.ProjectName(first)
	}
	return models.DefaultProject
}

// DagFileOf returns the File of the DAGs that the errors of a file are shown with. A YAML file stands alone, and any
// other is part of its project.
func DagFileOf(file string) string {
	if isYAML(file) {
		return file
	}
	first, _, _ := strings.Cut(file, "/")
	return first
}

// FaultsOf returns the errors of a whole project, or of a DAG file and the defaults files that apply to it.
func FaultsOf(faults []models.DagError, file string) []models.DagError {
	return slices.DeleteFunc(slices.Clone(faults), func(fault models.DagError) bool {
		dir, name := path.Split(fault.File)
		applies := name == yaml.DefaultsFile && isYAML(file) && strings.HasPrefix(file, dir)
		return DagFileOf(fault.File) != file && !applies
	})
}

// BrokenFile returns the DAG file or whole project with errors whose path would give a DAG this id, or "".
func BrokenFile(faults []models.DagError, id models.DagID) (file string) {
	for _, fault := range faults {
		if isYAML(fault.File) && yaml.DefaultID(fault.File) == id {
			return fault.File
		}
		if prefix := yaml.DefaultID(string(ProjectOf(fault.File)) + "/"); !isYAML(fault.File) && strings.HasPrefix(string(id), string(prefix)) {
			file = DagFileOf(fault.File)
		}
	}
	return file
}
