package project

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Problem is an error or a warning, with a Kind for callers that treat some problems differently.
type Problem struct {
	dag.Problem
	Kind Kind `json:"kind"`
}

type Kind string

// The kinds of errors.
const (
	AmbiguousDependency  Kind = "ambiguous_dependency"
	Cycle                Kind = "cycle"
	DuplicateFlow        Kind = "duplicate_flow"
	DuplicateJob         Kind = "duplicate_job"
	DuplicateProjectFile Kind = "duplicate_project_file"
	EmbeddedCycle        Kind = "embedded_cycle"
	InvalidCallback      Kind = "invalid_callback"
	InvalidCondition     Kind = "invalid_condition"
	InvalidEncoding      Kind = "invalid_encoding"
	InvalidFlowFile      Kind = "invalid_flow_file"
	InvalidFlowVersion   Kind = "invalid_flow_version"
	InvalidProperties    Kind = "invalid_properties"
	InvalidTrigger       Kind = "invalid_trigger"
	MemoryLimit          Kind = "memory_limit"
	MissingDependency    Kind = "missing_dependency"
	MissingEmbeddedFlow  Kind = "missing_embedded_flow"
	MissingType          Kind = "missing_type"
	ReservedName         Kind = "reserved_name"
	SelfCycle            Kind = "self_cycle"
	TooLarge             Kind = "too_large"
)

// The kinds of warnings.
const (
	Ignored            Kind = "ignored"
	NoFlows            Kind = "no_flows"
	NoShell            Kind = "no_shell"
	SkippedCommand     Kind = "skipped_command"
	UnknownType        Kind = "unknown_type"
	UnsupportedTrigger Kind = "unsupported_trigger"
)

// problems collects errors or warnings. A problem that many jobs inherit is kept once.
type problems struct {
	list []Problem
	seen map[Problem]bool
	// full is set once MaxProblems is reached and further problems are dropped.
	full bool
}

func (p *problems) addf(kind Kind, at dag.Position, format string, args ...any) {
	if p.full {
		return
	}
	problem := Problem{Problem: dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)}, Kind: kind}
	if p.seen[problem] {
		return
	}
	if p.seen == nil {
		p.seen = map[Problem]bool{}
	}
	p.seen[problem] = true
	if p.full = len(p.list) == MaxProblems; p.full {
		problem.Kind = TooLarge
		problem.Message = fmt.Sprintf("only the first %d problems are shown: fix them to see the rest", MaxProblems)
	}
	p.list = append(p.list, problem)
}

// sorted orders the problems by position, and keeps the note about dropped problems at the end.
func (p *problems) sorted() []Problem {
	slices.SortStableFunc(p.list[:min(len(p.list), MaxProblems)], func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return p.list
}
