package dag

import "github.com/tideway-scheduler/tideway/models"

// Format turns files into compiled DAGs and diagnostics. It does no I/O of its own on those files. Every format is
// either a ProjectFormat or a FileFormat, which says how its files are grouped for Read.
type Format interface {
	// Name is the Syntax of the format's DAGs.
	Name() string
	// Defines reports whether Read needs the file with this slash-separated path.
	Defines(path string) bool
	// Read compiles files that belong together. It may be called from several goroutines at once.
	Read(files FileSet) Parsed
}

// ProjectFormat is a format in which all files of a project define its DAGs together, as in Azkaban. If a project has
// any error, Read returns no definitions.
type ProjectFormat interface {
	Format
	// Marks reports whether a file is a mark: a file, such as workflow.xml, which shows that its project is in this
	// format. If the path is not enough to decide, head returns the first HeadSize bytes. Defines must accept marks.
	Marks(path string, head func() []byte) bool
}

// FileFormat is the format of DAG files, each of which is read on its own. The DefaultsFile and the PoolsFile are
// written in it too.
type FileFormat interface {
	Format
	// WithDefaults returns the format for the DAG files in and below the folder of a defaults file. That format is
	// usable even if there are errors, and repeats them for every DAG.
	WithDefaults(file File) (FileFormat, []Problem)
	// ReadPools returns the valid pools of a pools file, in the order in which they are written.
	ReadPools(file File) ([]models.Pool, []Problem)
	// SyntaxErrors checks a file in which Read has found no DAG, and which Read has therefore not checked.
	SyntaxErrors(file File) []Problem
	// Inspect looks for what would fail in a run of a valid file's DAGs, such as a missing script.
	Inspect(file File, find FindFile) Inspection
}

// HeadSize is the number of bytes at the start of a file that ProjectFormat.Marks may look at.
const HeadSize = 16 << 10

// MaxFileSize and MaxProjectFileSize bound the files of a FileFormat and of a ProjectFormat. A format is given one byte
// more, so that it can refuse a longer file.
const (
	MaxFileSize        = 16 << 20
	MaxProjectFileSize = 4 << 20
)

// FileSet is what a Format reads at once: a whole project, or one DAG file. The paths of a project, including
// those in positions, start at its top. The path of a DAG file starts at the DAG folder.
type FileSet struct {
	Name models.ProjectName
	// Upload is nil for a project of the DAG folder.
	Upload *models.Upload
	// Dir is the absolute path of the project's folder or zip file. It is empty for an upload, and must not end up in a DAG.
	Dir string
	// Named is set if the user gave the path of this project itself, and not of a folder of projects.
	Named bool
	// Files holds the files for which Format.Defines is true.
	Files []File
}

type File struct {
	Path    string
	Content []byte
}

// FindFile looks up a path, relative to the DAG file's folder, among the files that the DAG's tasks will get. It
// returns nil if the answer cannot be known.
type FindFile func(d *DAG, file string) *FoundFile

// FoundFile is a file or a folder as a task will find it.
type FoundFile struct {
	// WhyAbsent is "" if the file will be there. Otherwise it completes a sentence that begins with the file's name.
	WhyAbsent         string
	IsDir, Executable bool
	// Read returns up to limit bytes.
	Read func(limit int64) ([]byte, error)
}

// Inspection is the result of FileFormat.Inspect.
type Inspection struct {
	Warnings []Problem
	Lookups  []Lookup
}

// Lookup is a use of a secret or a variable that has no default, so that the DAG fails if it is not set.
type Lookup struct {
	IsSecret bool
	Name     string
	At       Position
}
