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
	Root *Term
}

// outputs returns a value that a job has put out.
type outputs = func(job, key string) (string, bool)

// Term is a part of a condition: an operator with its operands, the output of a job, or a constant.
type Term struct {
	// Operator is as it is written. ! has no Right.
	Operator    string
	Left, Right *Term
	Job, Key    string
	constant    value
}

// Constant returns a string, a float64 or a bool, or nil if the term is no constant. A macro is true.
func (t *Term) Constant() any {
	switch constant := t.constant.(type) {
	case text:
		return string(constant)
	case numeral:
		return float64(constant)
	case boolean:
		return bool(constant)
	default:
		return nil
	}
}

// Holds reports whether the node runs, given that its parents have met its macro, which counts as true in the text.
// An output that is missing reads as the text "null", and a result that is not a boolean is false.
func (c *Condition) Holds(output func(job, key string) (string, bool)) bool {
	return c.Root.evaluate(output) == boolean(true)
}
