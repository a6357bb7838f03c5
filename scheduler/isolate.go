package scheduler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// repeatWindow is the time within which a second failure of a run or a DAG counts as a repeat of the first.
const repeatWindow = 10 * time.Minute

// subjectError is an error that some runs or DAGs cause, and that would recur in every pass while they are scheduled.
type subjectError struct {
	subjects []plan.Subject
	// summary is shown to the owners of those runs and DAGs. err is only logged, since it may tell of other DAGs.
	summary string
	err     error
}

func (e *subjectError) Error() string { return e.summary + ": " + e.err.Error() }

// catchPanic calls the planner, and turns a panic into an error.
func catchPanic(call func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *plan.PanicError:
			err = &subjectError{subjects: []plan.Subject{cause.Subject}, summary: "the scheduler has met a bug in Tideway", err: cause}
		default:
			err = fmt.Errorf("the planner has panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	call()
	return nil
}

// findCause turns a permanent error in committing a plan into an error that names the runs and DAGs at fault, if any.
func (p *passLoop) findCause(ctx context.Context, refusedPlan *plan.Plan, err error) error {
	// Trying a written plan again would blame every run that has started an attempt, since that attempt exists.
	if !store.Permanent(err) || errors.Is(err, store.ErrPlanWritten) {
		return err
	}
	subjects, searchErr := p.term.FindRefused(ctx, refusedPlan)
	if searchErr != nil || len(subjects) == 0 {
		return errors.Join(searchErr, err)
	}
	return &subjectError{subjects: subjects, summary: "the database refuses what the scheduler must write", err: err}
}

// recoverFrom builds the planner again after a run or a DAG has caused err, and returns any other error as it is. The
// run or DAG is stopped only when it fails again, since the first time the planner's own state may have been at fault.
func (p *passLoop) recoverFrom(ctx context.Context, err error) error {
	for {
		fault, is := errors.AsType[*subjectError](err)
		if !is {
			return err
		}
		for _, subject := range fault.subjects {
			again := time.Since(p.failedAt[subject]) < repeatWindow
			p.failedAt[subject] = time.Now()
			p.Log.Error("a run or a DAG has made a pass fail", zap.String("dag", string(subject.Dag)),
				zap.Int64("run_key", int64(subject.Run)), zap.Bool("stopped", again), zap.Error(fault))
			if !again {
				continue
			}
			if err := p.stop(ctx, subject, fault.summary+", which its log describes"); err != nil {
				return err
			}
		}
		err = p.load(ctx)
	}
}

// stop fails a run, or locks a DAG. If the database refuses even that, the run or DAG is skipped for the rest of the
// term.
func (p *passLoop) stop(ctx context.Context, subject plan.Subject, why string) (err error) {
	if subject.Dag != "" {
		p.skipped[subject] = true
		err = p.term.LockDag(ctx, subject.Dag, why)
	} else {
		err = p.term.FailRun(ctx, subject.Run, models.Causef("%s", why))
	}
	if p.Notifier != nil {
		p.Notifier.Wake()
	}
	if store.Permanent(err) {
		p.Log.Error("cannot record that a run or a DAG is stopped", zap.Error(err))
		p.skipped[subject], err = true, nil
	}
	return err
}

// noteUnlocked gives a DAG that was skipped another chance once somebody has unlocked it.
func (p *passLoop) noteUnlocked(changed []plan.DagFacts) {
	for i := range changed {
		if d := &changed[i].Dag; d.Lock == nil {
			delete(p.skipped, plan.Subject{Dag: d.ID})
		}
	}
}

// withoutUnusable removes from the facts the DAGs and runs that are damaged or skipped, and fails the damaged runs.
func (p *passLoop) withoutUnusable(ctx context.Context, facts plan.Facts) (_ plan.Facts, err error) {
	facts.Dags = slices.DeleteFunc(facts.Dags, func(d plan.DagFacts) bool {
		if d.Graph.Unreadable != nil {
			p.Log.Error("a DAG cannot be scheduled", zap.String("dag", string(d.Dag.ID)), zap.Error(d.Graph.Unreadable))
		}
		return p.skipped[plan.Subject{Dag: d.Dag.ID}]
	})
	facts.Runs = slices.DeleteFunc(facts.Runs, func(run plan.RunFacts) bool {
		subject := plan.Subject{Run: run.Run.Key}
		why, unusable := whyUnusable(&run)
		if !unusable && !p.skipped[subject] {
			return false
		}
		if why != "" && !p.skipped[subject] && err == nil {
			err = p.stop(ctx, subject, why)
		}
		facts.GoneRuns = append(facts.GoneRuns, subject.Run)
		return true
	})
	return facts, err
}

// whyUnusable reports whether the planner cannot be given a run. why is the cause to fail the run with, or "" if the run
// is to wait for a scheduler of a later release.
func whyUnusable(facts *plan.RunFacts) (why string, unusable bool) {
	_, newer := errors.AsType[dag.NewerFormatError](facts.Graph.Unreadable)
	switch run := &facts.Run; {
	case newer && run.Ending == "":
		return "", true
	case facts.Graph.Unreadable != nil:
		return "the run's version of the DAG cannot be read from the database: retry the run on the latest version", true
	case run.Damaged != "" && run.Ending == "":
		return "the run's column " + run.Damaged + " is damaged in the database: trigger a new run", true
	case run.Params != "" && run.Ending == "" && !json.Valid([]byte(run.Params)):
		return "the run's parameters are damaged in the database: trigger a new run", true
	default:
		return "", false
	}
}
