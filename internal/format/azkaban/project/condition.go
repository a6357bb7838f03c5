package project

// Macro is the part of a condition that asks how the direct parents ended.
type Macro string

// The macros. Each is decided only when every parent has finished.
const (
	AllSuccess Macro = "all_success"
	AllDone    Macro = "all_done"
	AllFailed  Macro = "all_failed"
	OneSuccess Macro = "one_success"
	OneFailed  Macro = "one_failed"
)

var macros = []Macro{AllSuccess, AllDone, AllFailed, OneSuccess, OneFailed}

// Condition decides whether a node runs. Only ParseCondition makes one.
type Condition struct {
	// Source is the text without blanks round it.
	Source string
	// Macro is AllSuccess if the text has none.
	Macro Macro
	// Jobs are those whose output it reads, sorted and each once.
	Jobs []string
	root expression
}

// outputs returns a value that a job has put out.
type outputs = func(job, key string) (string, bool)

// expression computes a part of a condition.
type expression func(outputs) value

// Holds reports whether the node runs, given that its parents have met its macro, which counts as true in the text.
// An output that is missing reads as the text "null", and a result that is not a boolean is false.
func (c *Condition) Holds(output func(job, key string) (string, bool)) bool {
	return c.root(output) == boolean(true)
}
