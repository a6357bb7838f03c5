package api

import (
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// Route is one operation of the API. The server and the client are both made from it. In has fields that are
// tagged path or query, and may have a Body.
type Route[In, Out any] struct {
	ID, Method, Path, Summary string
}

// Prefix begins the path of every route.
const Prefix = "/api/v1"

const (
	dagPath      = Prefix + "/dags/{dag_id}"
	runPath      = dagPath + "/runs/{run_id}"
	taskPath     = runPath + "/tasks/{task_id}"
	backfillPath = Prefix + "/backfills/{backfill_id}"
	// CallbackPath is followed by a token.
	CallbackPath = Prefix + "/callbacks/"
)

// The inputs of the routes.
type (
	// None is the input of a route that has none.
	None struct{}
	// OfDag names a DAG.
	OfDag struct {
		DagID models.DagID `path:"dag_id"`
	}
	// ForDag is a request about a DAG.
	ForDag[Body any] struct {
		DagID models.DagID `path:"dag_id"`
		Body  Body
	}
	// ForRun is a request about a run.
	ForRun[Body any] struct {
		ops.RunRef
		Body Body
	}
	// ForTask is a request about a task instance.
	ForTask[Body any] struct {
		ops.TaskRef
		Body Body
	}
	// ForDates is a request about a task in a range of runs.
	ForDates struct {
		DagID  models.DagID  `path:"dag_id"`
		TaskID models.TaskID `path:"task_id"`
		Body   ops.ClearRange
	}
	// ProgressQuery asks how far a run has come.
	ProgressQuery struct {
		ops.RunRef
		Explain bool `query:"explain" doc:"Also say what the run and its active tasks wait for"`
	}
	// BackfillsQuery selects backfills.
	BackfillsQuery struct {
		DagID models.DagID `query:"dag_id"`
	}
	// OfBackfill names a backfill.
	OfBackfill struct {
		ID models.BackfillID `path:"backfill_id"`
	}
	// BackfillQuery asks about a backfill.
	BackfillQuery struct {
		OfBackfill
		Dates bool `query:"dates" doc:"List each of its dates"`
	}
	// Named names a pool, a variable or a worker.
	Named struct {
		Name string `path:"name"`
	}
	// ForNamed is a request about a pool or a variable.
	ForNamed[Body any] struct {
		Name string `path:"name"`
		Body Body
	}
)

// The routes.
var (
	ListDags   = Route[None, []ops.Dag]{"list-dags", http.MethodGet, Prefix + "/dags", "List the DAGs"}
	DagErrors  = Route[None, []dag.Problem]{"list-dag-errors", http.MethodGet, Prefix + "/dag-errors", "List the errors of the DAG folder"}
	GetDag     = Route[OfDag, ops.DagDetail]{"get-dag", http.MethodGet, dagPath, "Describe a DAG"}
	DeleteDag  = Route[OfDag, ops.Dag]{"delete-dag", http.MethodDelete, dagPath, "Delete a DAG and its history"}
	PauseDag   = Route[OfDag, ops.Dag]{"pause-dag", http.MethodPost, dagPath + "/pause", "Pause a DAG"}
	UnpauseDag = Route[OfDag, ops.Dag]{"unpause-dag", http.MethodPost, dagPath + "/unpause", "Unpause a DAG"}
	TriggerDag = Route[ForDag[ops.Trigger], ops.RunDetail]{"trigger-dag", http.MethodPost, dagPath + "/runs", "Start a manual run"}

	ListRuns    = Route[ops.RunQuery, []ops.Run]{"list-runs", http.MethodGet, Prefix + "/runs", "List runs"}
	GetRun      = Route[ops.RunRef, ops.RunDetail]{"get-run", http.MethodGet, runPath, "Describe a run"}
	GetProgress = Route[ProgressQuery, ops.Progress]{"get-progress", http.MethodGet, runPath + "/progress", "Say how far a run has come"}
	CancelRun   = Route[ops.RunRef, ops.RunDetail]{"cancel-run", http.MethodPost, runPath + "/cancel", "Cancel a run"}
	PauseRun    = Route[ops.RunRef, ops.RunDetail]{"pause-run", http.MethodPost, runPath + "/pause", "Pause a run"}
	ResumeRun   = Route[ops.RunRef, ops.RunDetail]{"resume-run", http.MethodPost, runPath + "/resume", "Resume a run"}
	RetryRun    = Route[ForRun[ops.Retry], ops.Rerun]{"retry-run", http.MethodPost, runPath + "/retry", "Run again what failed"}

	GetTask     = Route[ops.TaskRef, ops.TaskDetail]{"get-task", http.MethodGet, taskPath, "Describe a task and its attempts"}
	GetLog      = Route[ops.LogQuery, ops.LogPage]{"get-log", http.MethodGet, taskPath + "/log", "Read a page of a log"}
	RenderTask  = Route[ops.TaskRef, ops.Rendering]{"render-task", http.MethodGet, taskPath + "/rendering", "Evaluate a task's templates"}
	ClearTask   = Route[ForTask[ops.Clear], ops.Rerun]{"clear-task", http.MethodPost, taskPath + "/clear", "Run a task again"}
	ClearTasks  = Route[ForDates, []ops.Rerun]{"clear-tasks", http.MethodPost, dagPath + "/tasks/{task_id}/clear", "Run a task again for a range of dates"}
	MarkTask    = Route[ForTask[ops.Mark], ops.RunDetail]{"mark-task", http.MethodPost, taskPath + "/mark", "Give a task a result"}
	ApproveTask = Route[ForTask[ops.Answer], ops.RunDetail]{"approve-task", http.MethodPost, taskPath + "/approve", "Approve a task"}
	RejectTask  = Route[ForTask[ops.Answer], ops.RunDetail]{"reject-task", http.MethodPost, taskPath + "/reject", "Reject a task"}

	CreateBackfill = Route[ForDag[ops.NewBackfill], ops.Backfill]{"create-backfill", http.MethodPost, dagPath + "/backfills", "Start a backfill"}
	ListBackfills  = Route[BackfillsQuery, []ops.Backfill]{"list-backfills", http.MethodGet, Prefix + "/backfills", "List backfills"}
	GetBackfill    = Route[BackfillQuery, ops.Backfill]{"get-backfill", http.MethodGet, backfillPath, "Describe a backfill"}
	CancelBackfill = Route[OfBackfill, ops.Backfill]{"cancel-backfill", http.MethodPost, backfillPath + "/cancel", "Cancel a backfill"}

	ListPools  = Route[None, []ops.Pool]{"list-pools", http.MethodGet, Prefix + "/pools", "List the pools"}
	SetPool    = Route[ForNamed[ops.PoolSize], ops.Pool]{"set-pool", http.MethodPut, Prefix + "/pools/{name}", "Create or resize a pool"}
	DeletePool = Route[Named, ops.Pool]{"delete-pool", http.MethodDelete, Prefix + "/pools/{name}", "Delete a pool"}

	ListVariables  = Route[None, []ops.Variable]{"list-vars", http.MethodGet, Prefix + "/vars", "List the variables"}
	GetVariable    = Route[Named, ops.Variable]{"get-var", http.MethodGet, Prefix + "/vars/{name}", "Read a variable"}
	SetVariable    = Route[ForNamed[ops.VariableValue], ops.Variable]{"set-var", http.MethodPut, Prefix + "/vars/{name}", "Set a variable"}
	DeleteVariable = Route[Named, ops.Variable]{"delete-var", http.MethodDelete, Prefix + "/vars/{name}", "Delete a variable"}

	ListWorkers  = Route[None, []ops.Worker]{"list-workers", http.MethodGet, Prefix + "/workers", "List the workers"}
	DrainWorker  = Route[Named, ops.Worker]{"drain-worker", http.MethodPost, Prefix + "/workers/{name}/drain", "Have a worker take no new work"}
	ResumeWorker = Route[Named, ops.Worker]{"resume-worker", http.MethodPost, Prefix + "/workers/{name}/resume", "Let a drained worker take work again"}
)
