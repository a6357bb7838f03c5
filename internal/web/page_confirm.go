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
	Title, Button     string
	Effects           []ops.Effect
	// Total counts all effects, including those beyond effectsShown.
	Total         int
	Note, Refusal string
}

// previewer fills in the confirmation for one kind of action, and returns the API route ID and the request body that
// carry the action out. If it returns a refusal, the page shows the refusal in place of the button.
type previewer func(*http.Request, *confirmation) (route string, request any, err error)

// confirm returns the loader of an action's confirmation page.
func (s *site) confirm(action string, preview previewer) loader {
	return func(r *http.Request) (*view, error) {
		ref, err := s.pinnedRef(r)
		if err != nil {
			return nil, err
		}
		c := &confirmation{Ref: ref, Action: action, Back: s.runURL(ref.DagID, ref.RunID)}
		address, target := c.Back+"/"+action, []any{ref.DagID, ref.RunID}
		if ref.TaskID != "" {
			c.Back, target = s.taskURL(ref), []any{ref}
			address = s.taskURL(ops.TaskRef{RunRef: ref.RunRef, TaskID: ref.TaskID}, action)
		}
		// Redirect to the run's id, since "latest" or a date may come to mean another run while the page is open.
		if ref.RunRef != runOf(r) {
			return &view{RedirectTo: withQuery(address, r.URL.Query())}, nil
		}
		route, request, err := preview(r, c)
		if c.Refusal, err = refusalMessage(err); err != nil {
			return nil, err
		}
		c.Total, c.Effects, c.Body = len(c.Effects), c.Effects[:min(len(c.Effects), effectsShown)], jsonBody(request)
		c.Route, err = s.route(route, target...)
		return &view{Template: "confirm", Title: c.Title, Live: true, Data: c}, err
	}
}

func (s *site) cancel(r *http.Request, c *confirmation) (_ string, _ any, err error) {
	c.Title, c.Button = "Cancel the run", "Cancel the run"
	c.Effects, err = s.Ops.Runs.PreviewCancel(r.Context(), c.Ref.RunRef)
	return api.CancelRun.ID, api.None{}, err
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

func (s *site) retry(r *http.Request, c *confirmation) (string, any, error) {
	c.Title, c.Button = "Retry what failed", "Retry"
	request := retryOf(r)
	rerun, err := s.Ops.Runs.Retry(r.Context(), c.Ref.RunRef, ops.Retry{Version: request.Version, DryRun: true})
	c.addRerun(&rerun)
	return api.RetryRun.ID, request, err
}

func (s *site) clear(r *http.Request, c *confirmation) (string, any, error) {
	c.Title, c.Button = "Clear "+c.Ref.Name().String(), "Clear"
	request := ops.Clear{Retry: retryOf(r), Downstream: r.URL.Query().Get("scope") != "task"}
	dryRun := request
	dryRun.DryRun = true
	rerun, err := s.Ops.Tasks.Clear(r.Context(), c.Ref, dryRun)
	c.addRerun(&rerun)
	return api.ClearTask.ID, request, err
}

func (s *site) mark(r *http.Request, c *confirmation) (_ string, _ any, err error) {
	request := ops.Mark{State: cmp.Or(models.TaskState(r.URL.Query().Get("state")), models.TaskSuccess)}
	c.Title, c.Button = "Mark "+c.Ref.Name().String(), "Mark as "+string(request.State)
	c.Effects, err = s.Ops.Tasks.PreviewMark(r.Context(), c.Ref, request)
	return api.MarkTask.ID, request, err
}

func (s *site) decide(r *http.Request, c *confirmation) (_ string, _ any, err error) {
	c.Title, c.Button = "Approve or reject "+c.Ref.Name().String(), "Approve"
	if c.Effects, err = s.Ops.Tasks.PreviewDecision(r.Context(), c.Ref); err == nil {
		var task ops.TaskDetail
		task, err = s.Ops.Tasks.GetStored(r.Context(), c.Ref)
		c.Note = task.LastAttempt().Reason
	}
	return api.ApproveTask.ID, api.None{}, err
}
