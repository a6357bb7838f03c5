package web

import (
	"cmp"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// effectsShown limits the tasks that a confirmation lists.
const effectsShown = 200

// confirmation is the page that previews an action on a run or a task, with a button that carries it out.
type confirmation struct {
	// Ref has no TaskID if the action is on the whole run.
	Ref ops.TaskRef
	// Action is the last part of the page's path, and selects the options that the template shows.
	Action string
	// Route and Body are the API request that the button sends, and Back is the page to go to afterwards.
	Route, Body, Back string
	Button            string
	Effects           []ops.Effect
	// Total counts all effects, including those beyond effectsShown.
	Total         int
	Note, Refusal string
}

// confirm completes a confirmation with the request to send, or with the preview's refusal.
func (s *site) confirm(r *http.Request, c *confirmation, title, route string, request any, previewErr error) (_ *view, err error) {
	// Redirect to the run's real id, because "latest" or a date may come to mean another run while the page is open.
	if c.Ref.RunRef != runOf(r) {
		address := s.runURL(c.Ref.DagID, c.Ref.RunID) + "/" + c.Action
		if c.Ref.TaskID != "" {
			address = s.taskURL(ops.TaskRef{RunRef: c.Ref.RunRef, TaskID: c.Ref.TaskID}, c.Action)
		}
		return &view{RedirectTo: withQuery(address, r.URL.Query())}, nil
	}
	if c.Refusal, err = refusalMessage(previewErr); err != nil {
		return nil, err
	}
	c.Total, c.Effects, c.Body = len(c.Effects), c.Effects[:min(len(c.Effects), effectsShown)], jsonBody(request)
	if c.Ref.TaskID == "" {
		c.Back = s.runURL(c.Ref.DagID, c.Ref.RunID)
		c.Route, err = s.route(route, c.Ref.DagID, c.Ref.RunID)
	} else {
		c.Back = s.taskURL(c.Ref)
		c.Route, err = s.route(route, c.Ref)
	}
	return &view{Template: "confirm", Title: title, Live: true, Data: c}, err
}

func (s *site) cancel(r *http.Request) (_ *view, err error) {
	c := &confirmation{Action: "cancel", Button: "Cancel the run"}
	if c.Ref.RunRef, err = s.Ops.Runs.Pin(r.Context(), runOf(r)); err != nil {
		return nil, err
	}
	c.Effects, err = s.Ops.Runs.PreviewCancel(r.Context(), c.Ref.RunRef)
	return s.confirm(r, c, "Cancel the run", api.CancelRun.ID, api.None{}, err)
}

func retryOf(r *http.Request) ops.Retry {
	if r.URL.Query().Get("version") == string(ops.OriginalVersion) {
		return ops.Retry{Version: ops.OriginalVersion}
	}
	return ops.Retry{Version: ops.LatestVersion}
}

func (c *confirmation) addRerun(rerun *ops.Rerun) {
	for _, name := range rerun.Cleared {
		c.Effects = append(c.Effects, ops.Effect{TaskName: name, Result: "runs again"})
	}
	if rerun.VersionChanged {
		c.Note = "The run moves to the latest version of the DAG and its files, which differs from the one that it has."
	}
}

func (s *site) retry(r *http.Request) (_ *view, err error) {
	c, request := &confirmation{Action: "retry", Button: "Retry"}, retryOf(r)
	if c.Ref.RunRef, err = s.Ops.Runs.Pin(r.Context(), runOf(r)); err != nil {
		return nil, err
	}
	rerun, err := s.Ops.Runs.Retry(r.Context(), c.Ref.RunRef, ops.Retry{Version: request.Version, DryRun: true})
	c.addRerun(&rerun)
	return s.confirm(r, c, "Retry what failed", api.RetryRun.ID, request, err)
}

func (s *site) clear(r *http.Request) (_ *view, err error) {
	c := &confirmation{Action: "clear", Button: "Clear"}
	if c.Ref, err = s.pinnedTask(r); err != nil {
		return nil, err
	}
	request := ops.Clear{Retry: retryOf(r), Downstream: r.URL.Query().Get("scope") != "task"}
	dryRun := request
	dryRun.DryRun = true
	rerun, err := s.Ops.Tasks.Clear(r.Context(), c.Ref, dryRun)
	c.addRerun(&rerun)
	return s.confirm(r, c, "Clear "+c.Ref.Name().String(), api.ClearTask.ID, request, err)
}

func (s *site) mark(r *http.Request) (_ *view, err error) {
	request := ops.Mark{State: cmp.Or(models.TaskState(r.URL.Query().Get("state")), models.TaskSuccess)}
	c := &confirmation{Action: "mark", Button: "Mark as " + string(request.State)}
	if c.Ref, err = s.pinnedTask(r); err != nil {
		return nil, err
	}
	c.Effects, err = s.Ops.Tasks.PreviewMark(r.Context(), c.Ref, request)
	return s.confirm(r, c, "Mark "+c.Ref.Name().String(), api.MarkTask.ID, request, err)
}

func (s *site) decide(r *http.Request) (_ *view, err error) {
	c := &confirmation{Action: "decide", Button: "Approve"}
	if c.Ref, err = s.pinnedTask(r); err != nil {
		return nil, err
	}
	if c.Effects, err = s.Ops.Tasks.PreviewDecision(r.Context(), c.Ref); err == nil {
		var task ops.TaskDetail
		if task, err = s.Ops.Tasks.GetStored(r.Context(), c.Ref); len(task.Attempts) > 0 {
			c.Note = task.Attempts[len(task.Attempts)-1].Reason
		}
	}
	return s.confirm(r, c, "Approve or reject "+c.Ref.Name().String(), api.ApproveTask.ID, api.None{}, err)
}
