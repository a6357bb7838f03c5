package plan

import (
	"fmt"
	"runtime/debug"

	"github.com/tideway-scheduler/tideway/models"
)

// Subject is the run or the DAG that a part of a pass is about. One field is set.
type Subject struct {
	Run models.RunKey
	Dag models.DagID
}

// PanicError is the value that the planner panics with if a bug strikes while it works on one run or DAG. The scheduler
// can then stop that subject and go on with the others. The State must not be used again.
type PanicError struct {
	Subject Subject
	cause   any
	stack   []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n%s", e.cause, e.stack) }

// nameInPanic must be deferred. It adds the subject to a panic that is under way.
func (s Subject) nameInPanic() {
	if cause := recover(); cause != nil {
		panic(&PanicError{Subject: s, cause: cause, stack: debug.Stack()})
	}
}
