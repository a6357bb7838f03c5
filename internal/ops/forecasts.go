package ops

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/forecast"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Forecasts say what is expected to run, and when.
type Forecasts struct {
	*core
	// forecasting bounds the forecasts that are made at once, since each takes a core and holds all DAGs in memory.
	forecasting *semaphore.Weighted
	ends        *forecast.EndsCache
}

const (
	// DefaultForecastHours and MaxForecastHours apply to ForecastQuery.Hours.
	DefaultForecastHours = 24
	MaxForecastHours     = 168
	// FolderInArchive is the name of the top folder that the archive of a DAG folder may have.
	FolderInArchive = "dags"
)

type (
	Forecast    = forecast.Forecast
	ForecastRun = forecast.ForecastRun
)

// ForecastQuery asks for a forecast. Its filters only limit what is listed: all DAGs are simulated.
type ForecastQuery struct {
	Hours   int                `query:"hours" minimum:"0" maximum:"168" doc:"24 if absent"`
	Project models.ProjectName `query:"project" doc:"List only the runs of this project. An archive is then that project's"`
	DagID   models.DagID       `query:"dag_id" doc:"List only the runs of this DAG"`
}

func (q ForecastQuery) request() (forecast.Request, error) {
	if q.Hours < 0 || q.Hours > MaxForecastHours {
		return forecast.Request{}, invalidf("hours", "a forecast cannot be for %d hours: ask for 1 to %d", q.Hours, MaxForecastHours)
	}
	return forecast.Request{Horizon: time.Duration(cmp.Or(q.Hours, DefaultForecastHours)) * time.Hour, Project: q.Project, DagID: q.DagID}, nil
}

// OfSchedule simulates the coming schedule with the real pools, workers and past durations.
func (o Forecasts) OfSchedule(ctx context.Context, query ForecastQuery) (Forecast, error) {
	request, err := query.request()
	_, scopeErr := scopeOf(ctx, query.Project, models.RoleRead)
	if err = cmp.Or(needAnywhere(ctx, models.RoleRead), scopeErr, err); err == nil && query.DagID != "" {
		_, err = o.findDag(ctx, query.DagID, models.RoleRead)
	}
	if err == nil {
		err = o.forecasting.Acquire(ctx, 1)
	}
	if err != nil {
		return Forecast{}, err
	}
	defer o.forecasting.Release(1)
	return o.forecaster(ctx).Forecast(ctx, request)
}

// OfUpload forecasts the schedule as if a zip file had replaced the DAG folder. If query.Project is set, the zip file
// replaces only that project. Nothing is stored.
func (o Forecasts) OfUpload(ctx context.Context, query ForecastQuery, zipped io.Reader) (Forecast, error) {
	request, err := query.request()
	if err = cmp.Or(need(ctx, models.RoleWrite, query.Project), err); err == nil && query.Project != models.AllProjects {
		err = o.checkUploadable(ctx, query.Project)
	}
	if err != nil {
		return Forecast{}, err
	}
	// The upload goes to a file before the semaphore is taken, so that a slow sender does not block other forecasts.
	file, err := archive.Receive(zipped)
	if err != nil {
		return Forecast{}, asRefusal(err)
	}
	defer file.Close()
	if err := o.forecasting.Acquire(ctx, 1); err != nil {
		return Forecast{}, err
	}
	defer o.forecasting.Release(1)
	if request.Edit, err = o.readEdit(ctx, query.Project, file); err != nil {
		return Forecast{}, err
	}
	result, err := o.forecaster(ctx).Forecast(ctx, request)
	if !mayRead(ctx, query.Project) {
		result.Notes = append(result.Notes, "Only the runs and changes of projects that you may read are listed.")
	}
	return result, err
}

func (o Forecasts) checkUploadable(ctx context.Context, project models.ProjectName) error {
	dags, err := o.store.Dags.List(ctx, store.DagFilter{Projects: []models.ProjectName{project}})
	if slices.ContainsFunc(dags, func(d models.Dag) bool { return !d.OpenTo(project) }) {
		return refuse(Conflict, "project %s is in the DAG folder, whose defaults and pools it needs: forecast the whole folder, and name no project", project)
	}
	return cmp.Or(err, CheckProjectName(project))
}

func (o Forecasts) readEdit(ctx context.Context, project models.ProjectName, file io.Reader) (*forecast.Edit, error) {
	content, err := archive.Read(file)
	if err != nil {
		return nil, asRefusal(err)
	}
	root, err := os.MkdirTemp("", "tideway-forecast-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	var report *dagbag.Report
	if project == models.AllProjects {
		report, err = o.readFolder(ctx, filepath.Join(root, FolderInArchive), content)
	} else {
		report, err = o.readEditedProject(ctx, root, project, content)
	}
	if err != nil {
		return nil, err
	}
	trees, err := report.Trees()
	keeps := func(file string) bool { return len(dagbag.ErrorsOf(report.StillBroken, file)) > 0 }
	return &forecast.Edit{Project: project, Pools: report.Pools, Keeps: keeps, Dags: mapRows(report.Dags, func(e *dagbag.Entry) forecast.EditedDag {
		return forecast.EditedDag{Publication: e.Publication(), DAG: e.DAG, Files: trees[e.DAG.ID]}
	})}, err
}

// readEditedProject compiles an archive as if it had the version number of the deployed upload. A compiled DAG can
// contain that number, so a new number would make unchanged DAGs look changed.
func (o Forecasts) readEditedProject(ctx context.Context, root string, name models.ProjectName, content []byte) (*dagbag.Report, error) {
	uploads, err := o.store.Projects.Uploads(ctx, name)
	if err != nil {
		return nil, err
	}
	uploads = append(uploads, models.Upload{Project: name, Number: 1, CreatedBy: ActorOf(ctx).Name, CreatedAt: o.store.Now()})
	project, err := o.readUpload(ctx, root, uploads[0], content)
	if err != nil {
		return nil, err
	}
	return project.Report, nil
}

func (o Forecasts) readFolder(ctx context.Context, dir string, content []byte) (*dagbag.Report, error) {
	if err := archive.Unpack(content, dir); err != nil {
		return nil, asRefusal(err)
	}
	if err := archive.Unwrap(dir); err != nil {
		return nil, err
	}
	switch report, err := dagbag.ReadFolder(ctx, o.store, dir, o.formats...); {
	case err != nil:
		return nil, err
	case len(report.Errors) > 0:
		return nil, &Error{Refusal: Invalid, Message: "the folder has errors, so there is no forecast", Problems: report.Errors}
	case len(report.Dags) == 0:
		return nil, &Error{Refusal: Invalid, Message: "the folder holds no DAG: check the path", Problems: report.Warnings}
	default:
		return report, nil
	}
}

func (o Forecasts) forecaster(ctx context.Context) forecast.Forecaster {
	return forecast.Forecaster{Store: o.store, Languages: o.languages, Visible: readable(ctx)}
}

// ExpectedEnds sets ExpectedEnd on the unfinished runs. It takes about a second at most, and may leave a run without an
// estimate, for instance if the run is only seconds old.
func (o Forecasts) ExpectedEnds(ctx context.Context, runs []Run) error {
	if !slices.ContainsFunc(runs, func(r Run) bool { return !r.State.Finished() }) {
		return nil
	}
	if err := NeedSomeone(ctx); err != nil {
		return err
	}
	ends, err := o.ends.Get(ctx, o.forecaster(ctx))
	for i := range runs {
		run := &runs[i]
		if end, known := ends[forecast.RunName{DagID: run.DagID, RunID: run.RunID}]; known && !run.State.Finished() && mayRead(ctx, end.Project) {
			// The forecast may be some seconds old, but a run that is still open cannot end in the past.
			run.ExpectedEnd, run.ExpectedGuessed = new(slices.MaxFunc([]time.Time{end.At, o.store.Now()}, time.Time.Compare)), end.Guessed
		}
	}
	return err
}

// ExpectedEnd sets run.ExpectedEnd if the run is unfinished and has an estimate.
func (o Forecasts) ExpectedEnd(ctx context.Context, run *Run) error {
	runs := []Run{*run}
	err := o.ExpectedEnds(ctx, runs)
	*run = runs[0]
	return err
}
