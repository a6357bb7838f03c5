package dag

import (
	"path"
	"strings"

	"github.com/tideway-scheduler/tideway/models"
)

// The files that configure a DAG folder.
const (
	// DefaultsFile gives DAG keys to every DAG in its folder and below.
	DefaultsFile = "_defaults.yaml"
	// PoolsFile, at the root of the DAG folder, maps pool names to slots.
	PoolsFile = "_pools.yaml"
)

// IsYAML reports whether a file is named like a DAG file.
func IsYAML(file string) bool {
	extension := path.Ext(file)
	return extension == ".yaml" || extension == ".yml"
}

// DefaultID returns the id that a DAG file's path gives to its first DAG, unless that DAG has an id of its own.
func DefaultID(file string) models.DagID {
	return models.DagID(SanitizeName(strings.ReplaceAll(strings.TrimSuffix(file, path.Ext(file)), "/", ".")))
}

// SourceOf returns the models.Dag.File of the DAGs that an error in a file affects. For a DAG file that is the file
// itself, and for any other file it is the folder or zip file of its project.
func SourceOf(file string) string {
	if IsYAML(file) {
		return file
	}
	first, _, _ := strings.Cut(file, "/")
	return first
}

// ProblemIn returns a problem that is about a file as a whole.
func ProblemIn(file, message string) Problem {
	return Problem{Position: Position{File: file}, Message: message}
}
