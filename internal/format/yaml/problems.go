package yaml

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// problems collects errors or warnings. A value that many tasks share gives its problem once.
type problems struct {
	seen map[dag.Problem]bool
	// full is set once a problem was dropped.
	full bool
}

func (p *problems) add(list ...dag.Problem) {
	for _, problem := range list {
		switch {
		case p.seen[problem]:
		case len(p.seen) == maxProblems:
			p.full = true
		case p.seen == nil:
			p.seen = map[dag.Problem]bool{problem: true}
		default:
			p.seen[problem] = true
		}
	}
}

func (p *problems) addf(at dag.Position, format string, args ...any) {
	if !p.full {
		p.add(dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)})
	}
}

// sorted lists the problems by their place.
func (p *problems) sorted() []dag.Problem {
	return slices.SortedFunc(maps.Keys(p.seen), dag.CompareProblems)
}

// report lists the problems found in reading a file, and says so if there are more.
func (p *problems) report(file string) []dag.Problem {
	list := p.sorted()
	if p.full {
		list = append(list, dag.Problem{
			Position: dag.Position{File: file},
			Message:  fmt.Sprintf("only %d problems are listed: fix these to see the rest", maxProblems),
		})
	}
	return list
}
