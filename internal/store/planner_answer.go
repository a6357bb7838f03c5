package store

import (
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// allSkipped computes plan.FoundRun.AllSkipped for the run r. A skip that a person asked for counts as a success.
const allSkipped = `CASE WHEN r.state = 'success' THEN NOT EXISTS
	(SELECT 1 FROM task_instances t WHERE t.run_key = r.run_key AND (t.state <> 'skipped' OR t.excused) AND t.map_index = -1)
	ELSE FALSE END AS all_skipped`

// Answer looks up what the planner asks about runs.
func (s Planner) Answer(ctx context.Context, questions []plan.Question) ([]plan.Answer, error) {
	var answers []plan.Answer
	// A mapped task may wait for thousands of runs by name, so those are read together.
	named := map[models.DagID][]models.RunID{}
	for _, q := range questions {
		if q.Run != "" {
			named[q.Dag] = append(named[q.Dag], q.Run)
			continue
		}
		findings, err := s.findByDate(ctx, q)
		if err != nil {
			return nil, wrap(err, "look up the runs of %s", q.Dag)
		}
		answers = append(answers, plan.Answer{Question: q, Runs: findings})
	}
	for id, runs := range named {
		query := s.read(ctx).Table("dag_runs r").Select("run_id, logical_date, state, cause, outputs, "+allSkipped).Where("dag_id = ?", id)
		findings, err := findIn[plan.FoundRun](query, "run_id", runs)
		if err != nil {
			return nil, wrap(err, "look up the runs of %s", id)
		}
		found := make(map[models.RunID][]plan.FoundRun, len(findings))
		for i := range findings {
			found[findings[i].RunID] = findings[i : i+1]
		}
		for _, run := range runs {
			answers = append(answers, plan.Answer{Question: plan.Question{Dag: id, Run: run}, Runs: found[run]})
		}
	}
	return answers, nil
}

func (s Planner) findByDate(ctx context.Context, q plan.Question) ([]plan.FoundRun, error) {
	query := s.read(ctx).Table("dag_runs r").
		Select("r.run_id, r.logical_date, r.state, r.cause, i.state AS task_state, i.excused, "+allSkipped).
		Joins("LEFT JOIN task_instances i ON i.run_key = r.run_key AND i.task_id = ? AND i.map_index = ?", q.Task, models.NoIndex).
		Where("r.dag_id = ? AND r.logical_date BETWEEN ? AND ?", q.Dag, q.From, q.To).
		Order("r.logical_date DESC, r.run_key DESC")
	if q.EndsOnly {
		query = query.Where("r.logical_date IN (?, ?)", q.From, q.To)
	}
	if q.SkipManual {
		query = query.Where("r.kind <> ?", models.ManualRun)
	}
	if q.Latest {
		query = query.Limit(1)
	}
	var findings []plan.FoundRun
	err := query.Scan(&findings).Error
	findings = slices.CompactFunc(findings, func(a, b plan.FoundRun) bool { return a.LogicalDate.Equal(b.LogicalDate) })
	slices.Reverse(findings)
	return findings, err
}
