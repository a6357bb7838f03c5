package dag

import (
	"cmp"
	"fmt"

	"github.com/tideway-scheduler/tideway/models"
)

// Position is a place in a file of the DAG folder. Line and Column start at 1; 0 means unknown.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	default:
		return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
	}
}

// Problem is an error or a warning about a file. Its message gives the cause and then the fix.
type Problem struct {
	Position
	Message string `json:"message"`
	// Brief is set if Message gives advice that mentions the DAG About. Readers who may not see that DAG get Brief.
	Brief string       `json:"-"`
	About models.DagID `json:"-"`
}

func (p Problem) String() string { return p.Position.String() + ": " + p.Message }

// CompareProblems orders problems by their position, and then by their message.
func CompareProblems(a, b Problem) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
}
