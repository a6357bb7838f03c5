package tool

import (
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Relation says where a program's work is done, and so whether the result of the client or of the cluster counts.
type Relation string

const (
	// Local means that the program starts no application on YARN, so its own exit status counts.
	Local Relation = ""
	// Submitted means that YARN applications do the work. Their result counts, whatever happens to the client.
	Submitted Relation = "submitted"
	// Driven means that the job's main program runs in the client and starts YARN applications. YARN does not learn
	// whether that program fails, so both must succeed. The applications are useless once the client is gone.
	Driven Relation = "driven"
	// Served means that a server such as HiveServer2 owns the applications. The client's result counts.
	Served Relation = "served"
	// Deployed work is done by a Spark driver on a standalone cluster or on Kubernetes. The driver's result counts.
	// The client prints that result, but its own exit status does not reflect it.
	Deployed Relation = "deployed"
	// Undecided is for a Spark job when no setting names a deploy mode. The client's output then shows the relation.
	// If the client prints nothing, the rules of both Driven and Submitted apply.
	Undecided Relation = "undecided"
)

// Followed reports whether the work may start applications that the task must follow and kill.
func (r Relation) Followed() bool { return r != Local && r != Served }

// ApplicationOutput is the output that names a task's latest application.
const ApplicationOutput = "application_id"

// yarnEvery is the pause between polls, each of which starts a JVM.
const yarnEvery = 10 * time.Second

// External returns the poll and cancel commands for a task's job on a cluster, or nil if there is no job to follow. The
// YARN steps also handle a Spark driver outside YARN, since where a driver runs is known only after the submit.
func (r Relation) External() *dag.External {
	if !r.Followed() {
		return nil
	}
	return &dag.External{
		JobKey: ApplicationOutput, Every: yarnEvery,
		Poll:   dag.Command{Step: &dag.Step{Name: dag.YARNPollStep, Input: map[string]dag.Expr{"relation": dag.Literal(string(r))}}},
		Cancel: &dag.Command{Step: &dag.Step{Name: dag.YARNCancelStep}},
	}
}
