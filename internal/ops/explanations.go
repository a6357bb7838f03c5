package ops

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/why"
	"github.com/tideway-scheduler/tideway/models"
)

// Explanations say why a DAG, a run or a task is not running.
type Explanations struct{ *core }

// WhyQuery names a DAG, and optionally one of its runs and a task of that run.
type WhyQuery struct {
	DagID  models.DagID  `path:"dag_id"`
	RunID  models.RunID  `query:"run_id" doc:"A run id, latest, or a logical date"`
	TaskID models.TaskID `query:"task_id" doc:"Needs run_id"`
	Index  Index         `query:"index" doc:"The item of a mapped task"`
	// WithHeading asks for Why.Heading. Only the command line and the web pages use it, so it is undocumented. It is a
	// header because an older server would refuse an unknown query parameter.
	WithHeading bool `header:"Tideway-Heading" hidden:"true"`
}

type Why struct {
	Summary string `json:"summary"`
	// Heading is the summary without the first reason, for showing above the reasons. It is set only with WithHeading.
	Heading string   `json:"heading,omitempty" hidden:"true"`
	Reasons []Reason `json:"reasons" doc:"The root causes first. Tasks that wait alike are one reason"`
}

type Reason struct {
	RunID   models.RunID `json:"run_id,omitempty" doc:"The run that it is about, if a DAG was asked about"`
	Task    *TaskName    `json:"task,omitempty" doc:"The task that it is about, unless that was asked about"`
	Child   *Child       `json:"child,omitempty" doc:"The run of a sub-DAG, below that task, in which the cause lies"`
	Text    string       `json:"text"`
	Release string       `json:"release,omitempty" doc:"What would release it; absent if only time will"`
	Log     []string     `json:"log,omitempty" doc:"The last lines of a try that failed, without colours"`
}

func reasonView(r *why.Reason) Reason {
	view := Reason{RunID: r.RunID, Text: r.Text, Release: r.Remedy, Log: r.Log}
	if r.Task != nil {
		view.Task = new(nameOf(*r.Task))
	}
	if r.Child != nil {
		view.Child = &Child{DagID: r.Child.DagID, RunID: r.Child.RunID}
	}
	return view
}

func (o *core) explainer(ctx context.Context) why.Explainer {
	return why.Explainer{Planners: o.planners, Store: o.store, Languages: o.languages, Visible: readable(ctx), ShowsDag: o.viewer(ctx).shows}
}

// Why says why a DAG, a run or a task is not running, and what a person can do about it.
func (o Explanations) Why(ctx context.Context, query WhyQuery) (Why, error) {
	switch {
	case query.TaskID != "" && query.RunID == "":
		return Why{}, invalidf("run_id", "a task belongs to a run: name one, as with latest")
	case query.Index.given && query.TaskID == "":
		return Why{}, invalidf("index", "an index belongs to a task: name one, or leave the index out")
	}
	answer, err := o.answer(ctx, query)
	if err != nil {
		return Why{}, refuseIfDeleted(err)
	}
	return whyView(answer, query.WithHeading), nil
}

func whyView(answer why.Answer, withHeading bool) Why {
	if !withHeading {
		answer.Heading = ""
	}
	return Why{Summary: answer.Summary, Heading: answer.Heading, Reasons: mapRows(answer.Reasons, reasonView)}
}

// ClusterWhyQuery asks about the installation as a whole.
type ClusterWhyQuery struct {
	WithHeading bool `header:"Tideway-Heading" hidden:"true"`
}

// WhyCluster says whether the installation can run tasks, and what is wrong with its parts.
func (o Explanations) WhyCluster(ctx context.Context, query ClusterWhyQuery) (Why, error) {
	if err := needAnywhere(ctx, models.RoleRead); err != nil {
		return Why{}, err
	}
	answer, err := o.explainer(ctx).Cluster(ctx)
	return whyView(answer, query.WithHeading), err
}

func (o Explanations) answer(ctx context.Context, query WhyQuery) (why.Answer, error) {
	ref := RunRef{DagID: query.DagID, RunID: query.RunID}
	switch {
	case query.TaskID != "":
		found, err := o.findTask(ctx, TaskRef{RunRef: ref, TaskID: query.TaskID, Index: query.Index}, wholeOrItem, models.RoleRead)
		if err != nil {
			return why.Answer{}, err
		}
		return o.explainer(ctx).Task(ctx, found.run, found.row)
	case query.RunID != "":
		found, err := o.findRun(ctx, ref, models.RoleRead)
		if err != nil {
			return why.Answer{}, err
		}
		return o.explainer(ctx).Run(ctx, found.run)
	default:
		return o.whyDag(ctx, query.DagID)
	}
}

func (o Explanations) whyDag(ctx context.Context, id models.DagID) (why.Answer, error) {
	d, refusal := o.findDag(ctx, id, models.RoleRead)
	if refusal != nil && RefusalOf(refusal) != NotFound {
		return why.Answer{}, refusal
	}
	fileErrors, err := o.readableErrors(ctx)
	if err != nil {
		return why.Answer{}, err
	}
	if d != nil {
		return o.explainer(ctx).Dag(ctx, d, dagbag.ErrorsOf(fileErrors, d.Dag.File))
	}
	if file := dagbag.BrokenFile(fileErrors, id); file != "" {
		return why.Unloaded(id, dagbag.ErrorsOf(fileErrors, file)), nil
	}
	return why.Answer{}, refusal
}

// UnpausePreview says in one sentence what unpausing a DAG now would start.
func (o Explanations) UnpausePreview(ctx context.Context, id models.DagID) (string, error) {
	d, err := o.findDag(ctx, id, models.RoleRead, models.RoleSchedule)
	if err != nil {
		return "", err
	}
	return o.explainer(ctx).Unpause(ctx, d)
}

// addWaits sets WaitingFor on the given tasks of a run, and returns what the run itself waits for. This loads all open
// runs, which is too slow for the reply to a write.
func (o *core) addWaits(ctx context.Context, run *models.DagRun, tasks []Task) (string, error) {
	if run.State.Finished() {
		return "", nil
	}
	waits, err := o.explainer(ctx).Waits(ctx, run.Key, mapRows(tasks, func(t *Task) models.InstanceKey { return t.key(run.Key) }))
	for i, wait := range waits.Tasks {
		if !tasks[i].State.Finished() {
			tasks[i].WaitingFor = wait
		}
	}
	return waits.Run, err
}
