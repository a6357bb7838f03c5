package dag

import (
	"github.com/tideway-scheduler/tideway/models"
)

// ProjectFormat is a file format in which the files of a whole project define its DAGs together.
type ProjectFormat interface {
	// Name is the Syntax of its DAGs.
	Name() string
	// Marks reports whether a file with this slash-separated path makes the project that it lies in one of this format.
	// If the name does not tell, head gives the first HeadSize bytes.
	Marks(path string, head func() []byte) bool
	// Defines reports whether Read needs a file. It needs every mark.
	Defines(path string) bool
	// Read compiles a project. With any error there are no definitions.
	Read(project ProjectFiles) Parsed
}

// HeadSize is how much of a file may decide whether it is a mark.
const HeadSize = 16 << 10

// MaxProjectFileSize is how much of a file a ProjectFormat needs. It refuses one that is longer.
const MaxProjectFileSize = 4 << 20

// ProjectFiles is a project as a ProjectFormat is given it. Paths, also those of positions, lie within the project.
type ProjectFiles struct {
	Name models.ProjectName
	// Upload is nil for a project of the DAG folder.
	Upload *models.Upload
	// Dir is the absolute path of its folder or zip file in the DAG folder. It is empty for an upload, and no part of a DAG.
	Dir string
	// Named is set if someone has named the project itself, and not a folder of projects.
	Named bool
	// Files are those that the format Defines.
	Files []File
}

// File is a file of a project.
type File struct {
	Path    string
	Content []byte
}
