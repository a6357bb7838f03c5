package store

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// These conditions must be spelt exactly as in the partial indexes, or SQLite would not use those indexes.
const (
	openRun     = "state IN ('queued', 'running', 'paused')"
	openAttempt = "state IN ('queued', 'running', 'waiting')"
)

// rowsToRead names the rows to load for the planner. They need not be read in one transaction, because a run's row is
// read before its task instances. If someone writes in between, the plan has an old revision and is skipped, and the
// row in the changes table makes the scheduler read the run again.
type rowsToRead struct {
	dags                      []models.DagID
	runs                      []models.RunKey
	pools, workers, variables bool
}

// Snapshot reads all DAGs, open runs, pools, workers and variables, from which a new plan.State is built.
func (s Planner) Snapshot(ctx context.Context) (facts plan.Facts, err error) {
	wanted := rowsToRead{pools: true, workers: true, variables: true}
	if wanted.runs, err = s.openRuns(ctx); err != nil {
		return facts, err
	}
	if err := s.read(ctx).Model(&models.Dag{}).Pluck("id", &wanted.dags).Error; err != nil {
		return facts, wrap(err, "list DAGs")
	}
	err = s.loadFacts(ctx, wanted, &facts)
	return facts, err
}

// OpenSnapshot is Snapshot with only the DAGs that open runs belong to or wait for. It is enough to explain any wait.
func (s Planner) OpenSnapshot(ctx context.Context) (facts plan.Facts, err error) {
	wanted := rowsToRead{pools: true, workers: true}
	if wanted.runs, err = s.openRuns(ctx); err != nil {
		return facts, err
	}
	if err := s.loadFacts(ctx, wanted, &facts); err != nil {
		return facts, err
	}
	var dags []models.DagID
	seen := map[*dag.Graph]bool{}
	for i := range facts.Runs {
		graph := facts.Runs[i].Graph
		for j := 0; j < len(graph.Tasks) && !seen[graph]; j++ {
			if task := &graph.Tasks[j]; task.Kind() == dag.DagWait {
				dags = append(dags, task.Wait.Dag.ID)
			}
		}
		dags, seen[graph] = append(dags, facts.Runs[i].Run.DagID), true
	}
	err = s.loadFacts(ctx, rowsToRead{dags: dags}, &facts)
	return facts, err
}

func (s Planner) openRuns(ctx context.Context) ([]models.RunKey, error) {
	return findAll[models.RunKey](s.read(ctx).Raw("SELECT run_key FROM dag_runs WHERE "+openRun), "list open runs")
}

func (s *database) loadFacts(ctx context.Context, wanted rowsToRead, facts *plan.Facts) (err error) {
	if err := s.loadDags(ctx, wanted.dags, facts); err != nil {
		return wrap(err, "read DAGs")
	}
	if err := s.loadRuns(ctx, wanted.runs, facts); err != nil {
		return wrap(err, "read runs")
	}
	if wanted.pools {
		if facts.Pools, err = s.store.Pools.List(ctx); err != nil {
			return err
		}
	}
	if wanted.variables {
		if facts.Variables, err = s.store.Variables.List(ctx); err != nil {
			return err
		}
	}
	if wanted.workers {
		facts.Workers, err = s.store.Workers.List(ctx)
	}
	return err
}

func (s *database) loadDags(ctx context.Context, ids []models.DagID, facts *plan.Facts) error {
	if len(ids) == 0 {
		return nil
	}
	gone := setOf(ids)
	rows, err := findIn[models.Dag](s.read(ctx), "id", slices.Sorted(maps.Keys(gone)))
	if err != nil {
		return err
	}
	graphs, err := s.loadGraphs(s.read(ctx), mapRows(rows, func(d *models.Dag) models.Hash { return d.Version }))
	if err != nil {
		return err
	}
	marks, err := s.loadMarks(ctx, rows, graphs)
	if err != nil {
		return err
	}
	// Schedules are read after the DAGs. If one changes in between, the DAG's revision is old and its plan is skipped.
	schedules, err := s.store.Schedules.Of(ctx, ids)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if graph := graphs[row.Version]; graph != nil {
			delete(gone, row.ID)
			facts.Dags = append(facts.Dags, plan.DagFacts{Dag: row, Graph: graph, Schedule: schedules[row.ID], Marks: marks[row.ID]})
		}
	}
	facts.GoneDags = slices.Sorted(maps.Keys(gone))
	return nil
}

func (s *database) loadMarks(ctx context.Context, dags []models.Dag, graphs map[models.Hash]*dag.Graph) (map[models.DagID][]models.AssetName, error) {
	var consumers []models.DagID
	for i := range dags {
		if graph := graphs[dags[i].Version]; graph != nil && len(graph.Assets) > 0 {
			consumers = append(consumers, dags[i].ID)
		}
	}
	rows, err := findIn[models.AssetMark](s.read(ctx), "dag_id", consumers)
	marks := map[models.DagID][]models.AssetName{}
	for _, row := range rows {
		marks[row.DagID] = append(marks[row.DagID], row.Asset)
	}
	return marks, err
}

func (s *database) loadRuns(ctx context.Context, keys []models.RunKey, facts *plan.Facts) error {
	if len(keys) == 0 {
		return nil
	}
	gone := setOf(keys)
	rows, err := findIn[models.DagRun](s.read(ctx).Where(openRun), "run_key", slices.Sorted(maps.Keys(gone)))
	if err != nil {
		return err
	}
	runs, err := s.runFacts(s.read(ctx), rows)
	if err != nil {
		return err
	}
	for i := range runs {
		delete(gone, runs[i].Run.Key)
	}
	facts.Runs = append(facts.Runs, runs...)
	facts.GoneRuns = slices.Sorted(maps.Keys(gone))
	return nil
}

// runFacts completes runs with their versions, instances and attempts. It leaves out a run whose DAG
// has been deleted meanwhile.
func (s *database) runFacts(db *gorm.DB, runs []models.DagRun) ([]plan.RunFacts, error) {
	keys := mapRows(runs, func(run *models.DagRun) models.RunKey { return run.Key })
	graphs, err := s.loadGraphs(db, mapRows(runs, func(run *models.DagRun) models.Hash { return run.Version }))
	if err != nil {
		return nil, err
	}
	instances, err := findIn[models.TaskInstance](db, "run_key", keys)
	if err != nil {
		return nil, err
	}
	attempts, err := findIn[models.Attempt](db.Table("attempts a").Select("a.*").
		Joins("JOIN task_instances i ON i.run_key = a.run_key AND i.task_id = a.task_id AND i.map_index = a.map_index AND i.tries = a.number").
		Where("(a."+openAttempt+" OR i.state IN ('queued', 'running', 'waiting'))"), "a.run_key", keys)
	if err != nil {
		return nil, err
	}

	facts := make([]plan.RunFacts, len(runs))
	byKey := make(map[models.RunKey]*plan.RunFacts, len(runs))
	for i, run := range runs {
		facts[i] = plan.RunFacts{Run: run, Graph: graphs[run.Version]}
		byKey[run.Key] = &facts[i]
	}
	for _, instance := range instances {
		run := byKey[instance.RunKey]
		run.Instances = append(run.Instances, instance)
	}
	for _, attempt := range attempts {
		run := byKey[attempt.RunKey]
		run.Attempts = append(run.Attempts, attempt)
	}
	return slices.DeleteFunc(facts, func(run plan.RunFacts) bool { return run.Graph == nil }), nil
}
