// Package yaml turns the text of DAG files into compiled DAGs. It does no file I/O.
package yaml

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// The files that configure a DAG folder.
const (
	DefaultsFile = "_defaults.yaml"
	PoolsFile    = "_pools.yaml"
)

// MaxFileSize bounds a file, in bytes.
const MaxFileSize = 32 << 20

// Defaults is a parsed defaults file.
type Defaults struct{}

func unsupported(file string) []dag.Problem {
	return []dag.Problem{{Position: dag.Position{File: file}, Message: "this build cannot read YAML files"}}
}

// ParseDefaults reads a defaults file.
func ParseDefaults(file string, _ []byte) (*Defaults, []dag.Problem) {
	return &Defaults{}, unsupported(file)
}

// Parse reads the DAGs of one file.
func Parse(file string, _ []byte, _ []*Defaults) dag.Parsed {
	return dag.Parsed{Errors: unsupported(file)}
}

// ParsePools reads a pools file.
func ParsePools(file string, _ []byte) ([]models.Pool, []dag.Problem) { return nil, unsupported(file) }
