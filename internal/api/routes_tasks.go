package api

import (
	"context"
	"io"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	taskPath = runPath + "/tasks/{task_id}"
	// CallbackPath is where an external job reports that its state has changed. The job's token follows it.
	CallbackPath = Prefix + "/callbacks/"
)

type ForTask[Body any] struct {
	ops.TaskRef
	Body Body
}

// ForDates identifies a task in all runs within a range of logical dates.
type ForDates struct {
	DagID  models.DagID  `path:"dag_id"`
	TaskID models.TaskID `path:"task_id"`
	Body   ops.ClearRange
}

// OfCallback identifies an external job by the token in its $TIDEWAY_CALLBACK_URL.
type OfCallback struct {
	Token models.Token `path:"token"`
}

var (
	GetTask     = Route[ops.TaskRef, ops.TaskDetail]{"get-task", http.MethodGet, taskPath, "Describe a task and its attempts"}
	GetLog      = Route[ops.LogQuery, ops.LogPage]{"get-log", http.MethodGet, taskPath + "/log", "Read a page of a log"}
	StreamLog   = Route[ops.LogStream, Stream]{"stream-log", http.MethodGet, taskPath + "/log.txt", "Read a log as text, or follow it"}
	RenderTask  = Route[ops.TaskRef, ops.Rendering]{"render-task", http.MethodGet, taskPath + "/rendering", "Evaluate a task's templates"}
	ClearTask   = Route[ForTask[ops.Clear], ops.Rerun]{"clear-task", http.MethodPost, taskPath + "/clear", "Run a task again"}
	ClearTasks  = Route[ForDates, ops.Page[ops.Rerun]]{"clear-tasks", http.MethodPost, dagPath + "/tasks/{task_id}/clear", "Run a task again for a range of dates"}
	MarkTask    = Route[ForTask[ops.Mark], ops.RunDetail]{"mark-task", http.MethodPost, taskPath + "/mark", "Give a task a result"}
	ApproveTask = Route[ForTask[ops.Answer], ops.RunDetail]{"approve-task", http.MethodPost, taskPath + "/approve", "Approve a task"}
	RejectTask  = Route[ForTask[ops.Answer], ops.RunDetail]{"reject-task", http.MethodPost, taskPath + "/reject", "Reject a task"}

	Callback      = Route[OfCallback, Stream]{"call-back", http.MethodPost, CallbackPath + "{token}", "Have an external job polled now"}
	CallbackByGet = Route[OfCallback, Stream]{"call-back-by-get", http.MethodGet, Callback.Path, "The same, for systems that can only GET"}
)

const plainText = "text/plain; charset=utf-8"

func serveTasks(a *API, tasks ops.Tasks, logs ops.Logs) {
	serve(a, GetTask, tasks.Get)
	serve(a, GetLog, logs.Read)
	serveStream(a, StreamLog, plainText, logs.Stream)
	serve(a, RenderTask, tasks.Render)
	serve(a, ClearTask, func(ctx context.Context, in ForTask[ops.Clear]) (ops.Rerun, error) {
		return tasks.Clear(ctx, in.TaskRef, in.Body)
	})
	serve(a, ClearTasks, func(ctx context.Context, in ForDates) (ops.Page[ops.Rerun], error) {
		reruns, err := tasks.ClearRange(ctx, in.DagID, in.TaskID, in.Body)
		return ops.Page[ops.Rerun]{Items: reruns}, err
	})
	serve(a, MarkTask, func(ctx context.Context, in ForTask[ops.Mark]) (ops.RunDetail, error) {
		return tasks.Mark(ctx, in.TaskRef, in.Body)
	})
	serve(a, ApproveTask, func(ctx context.Context, in ForTask[ops.Answer]) (ops.RunDetail, error) {
		return tasks.DecideApproval(ctx, in.TaskRef, true, in.Body)
	})
	serve(a, RejectTask, func(ctx context.Context, in ForTask[ops.Answer]) (ops.RunDetail, error) {
		return tasks.DecideApproval(ctx, in.TaskRef, false, in.Body)
	})
	for _, route := range []Route[OfCallback, Stream]{Callback, CallbackByGet} {
		serveStream(a, route, plainText, func(ctx context.Context, in OfCallback, w io.Writer) error {
			err := tasks.Callback(ctx, in.Token)
			if err == nil {
				_, err = io.WriteString(w, "the job will be polled now\n")
			}
			return err
		})
	}
}
