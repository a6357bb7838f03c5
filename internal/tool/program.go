// Package tool turns a description of a Spark, Hive or other job into that tool's command line, and reads what the
// tools print. It starts nothing and opens no file: package step does that.
//
// Each tool has a file with a type that gives an Invocation. clientstate.go, yarn.go and sparkdriver.go read output.
package tool

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Program is the name by which a tool is found on PATH, and in Locations.
type Program string

// The path of each of these programs can be set with --tools.
const (
	SparkSubmitProgram Program = "spark-submit"
	HiveProgram        Program = "hive"
	BeelineProgram     Program = "beeline"
	PigProgram         Program = "pig"
	SqoopProgram       Program = "sqoop"
	MapredProgram      Program = "mapred"
	HadoopProgram      Program = "hadoop"
	HDFSProgram        Program = "hdfs"
	YARNProgram        Program = "yarn"
	JavaProgram        Program = "java"
	SSHProgram         Program = "ssh"
	GitProgram         Program = "git"
)

var programs = []Program{
	SparkSubmitProgram, HiveProgram, BeelineProgram, PigProgram, SqoopProgram, MapredProgram,
	HadoopProgram, HDFSProgram, YARNProgram, JavaProgram, SSHProgram, GitProgram,
}

// IsJava reports whether the program is known to run in a JVM.
func (p Program) IsJava() bool {
	return slices.Contains(programs, p) && p != SSHProgram && p != GitProgram
}

// LocationsVariable holds the Locations in the environment of a step.
const LocationsVariable = "TIDEWAY_TOOLS"

// Locations are the paths of the programs that are not to be taken from PATH.
type Locations map[Program]string

// ParseLocations reads NAME=PATH pairs with commas or line breaks between them.
func ParseLocations(text string) (Locations, error) {
	locations := Locations{}
	for pair := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' || c == '\n' }) {
		name, path, _ := strings.Cut(pair, "=")
		switch name, path = strings.TrimSpace(name), strings.TrimSpace(path); {
		case name == "" && path == "":
		case path == "":
			return nil, fmt.Errorf("write NAME=PATH, as in hive=/opt/hive/bin/hive, not %.60q", pair)
		case !slices.Contains(programs, Program(name)):
			return nil, fmt.Errorf("unknown tool %.60q: %s", name, dag.Suggest(Program(name), programs))
		default:
			locations[Program(name)] = path
		}
	}
	return locations, nil
}

// String writes what ParseLocations reads.
func (l Locations) String() string {
	var pairs []string
	for _, program := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, string(program)+"="+l[program])
	}
	return strings.Join(pairs, ",")
}
