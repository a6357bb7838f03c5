package jobplan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

// Site holds the job types that an installation defines. The zero value has only the built-in types.
type Site struct {
	// Types maps a job type to a command line, which is resolved against the job's properties and split like command.
	// It replaces a built-in type of the same name.
	Types map[string]string
}

// Knows reports whether jobs of a type can run. It is false for the type flow, which only embeds other jobs.
func (s Site) Knows(jobType string) bool {
	_, defined := s.Types[jobType]
	return defined || builtinTypes[jobType] != nil
}

// Relation says whether jobs of a type start applications on YARN, and how.
func (s Site) Relation(jobType string) tool.Relation {
	if _, defined := s.Types[jobType]; defined {
		return tool.Local
	}
	return map[string]tool.Relation{"spark": tool.Submitted, "hive": tool.Driven, "pig": tool.Driven, "pig-0.12.0": tool.Driven}[jobType]
}

var builtinTypes = map[string]func(commandBuilder) ([][]string, error){
	"noop":        func(commandBuilder) ([][]string, error) { return nil, nil },
	"command":     commandBuilder.commands,
	"hadoopShell": commandBuilder.commands,
	"javaprocess": commandBuilder.javaProcess,
	"python":      interpreter("python"),
	"ruby":        interpreter("ruby"),
	"script":      commandBuilder.script,
	"spark":       commandBuilder.spark,
	"hive":        commandBuilder.hive,
	"pig":         commandBuilder.pig,
	"pig-0.12.0":  commandBuilder.pig,
}

func unknownType(jobType string, site Site) error {
	const define = "define it as a site type, with the command that runs it"
	switch {
	case jobType == "":
		return errorf("type", "it is missing or empty; set it, for example to command")
	case jobType == "flow":
		return errorf("type", "an embedded flow runs no command of its own; prepare the jobs inside it")
	case jobType == "hadoopJava" || jobType == "java":
		return errorf("type", "%s jobs need Azkaban's own classes; give the class a main method "+
			"and use type=javaprocess with java.class, or %s", jobType, define)
	case site.Knows(strings.TrimSpace(jobType)):
		return errorf("type", "%q has blanks around it; remove them", jobType)
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(builtinTypes)), maps.Keys(site.Types))
	slices.Sort(known)
	return errorf("type", "%.100q is not a known job type; use one of %s, or %s", jobType, strings.Join(slices.Compact(known), ", "), define)
}

func siteCommand(r *resolver, jobType, template string) ([][]string, error) {
	line, err := r.resolveText("type", template)
	if e, ok := errors.AsType[*PropertyError](err); ok {
		e.Problem = fmt.Sprintf("in the site's command for %s jobs: %s", jobType, e.Problem)
	}
	if err != nil {
		return nil, err
	}
	args := SplitCommand(line)
	if len(args) == 0 {
		return nil, errorf("type", "the site's command for %s jobs is empty; give it a program to run", jobType)
	}
	return [][]string{args}, nil
}
