package store

import (
	"cmp"
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Claim gives a queued attempt to a worker. It returns nil when the attempt is taken, stopped or gone, when its DAG is
// too new for this binary, or when the worker's lease has run out. Repeating a successful claim with the same token
// succeeds again, even if the lease has run out since.
func (s Attempts) Claim(ctx context.Context, key models.AttemptKey, worker *models.Worker, token models.Token) (*claim.Assignment, error) {
	var claimed []struct {
		models.Attempt
		RunRevision  int64
		RunCreatedAt time.Time
		Item         models.JSON
	}
	// The attempt's queue is checked, because it may have changed since the message was sent to this worker.
	queues := append([]models.QueueName{worker.Name.Queue()}, worker.Queues...)
	err := s.db.WithContext(ctx).Raw(`
		UPDATE attempts SET state = 'running', worker = ?, token = ?, wake_at = NULL, started_at = coalesce(started_at, ?)
		WHERE ? AND (state = 'running' AND token = ? OR state = 'queued' AND token <> ? AND queue IN ?
			AND (SELECT format FROM dag_versions WHERE hash = attempts.version) <= ?
			AND EXISTS (SELECT 1 FROM workers WHERE name = ? AND session = ? AND state <> 'stopped' AND ?))
		RETURNING *,
			(SELECT revision FROM dag_runs WHERE run_key = ?) AS run_revision,
			(SELECT created_at FROM dag_runs WHERE run_key = ?) AS run_created_at,
			(SELECT item FROM task_instances WHERE ?) AS item`,
		worker.Name, token, s.Now(), isAttempt(key), token, token, queues, dag.CurrentFormat, worker.Name, worker.Session, s.leaseIsValid(),
		key.RunKey, key.RunKey, isInstance(key.InstanceKey)).Scan(&claimed).Error
	if err != nil || len(claimed) == 0 {
		return nil, wrap(err, "claim attempt %s", key)
	}
	s.waker.wakeSoon()
	row := &claimed[0]
	run, err := s.claimedRun(ctx, key.RunKey, row.RunRevision, row.RunCreatedAt)
	if err != nil {
		return nil, err
	}
	assignment := &claim.Assignment{Attempt: row.Attempt, Item: row.Item, Run: &run.DagRun, Project: run.Project, Uploaded: run.Uploaded}
	assignment.Graph, err = s.store.Versions.Graph(ctx, row.Version)
	if err == nil && assignment.Graph.Unreadable != nil {
		assignment.Graph, assignment.GraphError = nil, assignment.Graph.Unreadable
	}
	if err == nil && row.Phase != models.PhaseRun {
		assignment.LogEnd, err = s.store.Logs.End(ctx, key)
	}
	if err != nil {
		return nil, err
	}
	return assignment, nil
}

// claimedRun is a run with its DAG's project, and whether that DAG was uploaded.
type claimedRun struct {
	models.DagRun
	Project  models.ProjectName
	Uploaded bool
}

// claimedRun reads a run, and caches it until its revision changes, so that most claims in a run need no extra query.
// The time of creation is compared too, since a failover that loses commits can give a run's key to another run.
func (s Attempts) claimedRun(ctx context.Context, key models.RunKey, revision int64, createdAt time.Time) (*claimedRun, error) {
	if run, cached := s.claimedRuns.Get(key); cached && run.Revision == revision && run.CreatedAt.Equal(createdAt) {
		return run, nil
	}
	var run claimedRun
	err := needRows(s.read(ctx).Raw("SELECT dag_runs.*, project, uploaded FROM dag_runs JOIN dags ON id = dag_id WHERE run_key = ?", key).Scan(&run))
	if err == nil {
		s.claimedRuns.Add(key, &run)
	}
	return &run, wrap(err, "read run %d", key)
}

// Finish records an attempt's result together with its last log chunks. It returns false if the worker's claim is no
// longer valid, because the attempt was marked as lost, was deleted, or has had its result recorded already. A late
// result is still taken where that saves work, and is otherwise noted on the attempt: see finishLate.
func (s Attempts) Finish(ctx context.Context, result claim.Result, log ...models.LogChunk) (stands bool, err error) {
	finish := func(tx *gorm.DB) error {
		if err := appendLog(tx, log); err != nil {
			return err
		}
		stands, err = s.finish(tx, &result)
		return err
	}
	if db := s.db.WithContext(ctx); len(log) == 0 {
		err = finish(db)
	} else {
		err = db.Transaction(finish)
	}
	if err == nil && !stands {
		stands, err = s.finishLate(ctx, &result)
	}
	if err != nil {
		return false, wrap(err, "record the result of attempt %s", result.Attempt)
	}
	s.waker.wake()
	return stands, nil
}

func (s *database) finish(tx *gorm.DB, result *claim.Result) (bool, error) {
	if result.State == models.AttemptQueued {
		// The attempt becomes waiting and not queued, so that the scheduler queues it again and sends a new message.
		update := tx.Exec("UPDATE attempts SET state = 'waiting', started_at = NULL WHERE ? AND token = ? AND state = 'running'", isAttempt(result.Attempt), result.Token)
		return update.RowsAffected == 1, update.Error
	}
	var endedAt, wakeAt *time.Time
	if !result.State.Open() {
		endedAt = new(stored(result.EndedAt))
	} else if result.Due {
		wakeAt = new(stored(result.EndedAt.Add(result.DueIn)))
	}
	update := tx.Exec(`
		UPDATE attempts SET state = ?, phase = ?, cause = ?, reason = ?, final = ?, fatal = ?, exit_code = ?, outputs = ?,
			wake_at = coalesce(wake_at, ?), ended_at = ?
		WHERE ? AND token = ? AND state = 'running'`,
		result.State, result.Phase, result.Cause, cmp.Or(sentence(result.Cause), cleanText(result.Reason)),
		result.Final, result.Fatal, result.ExitCode, cleanText(string(result.Outputs)), wakeAt, endedAt,
		isAttempt(result.Attempt), result.Token)
	return update.RowsAffected == 1, update.Error
}

// SaveOutputs stores what a running attempt has written so far, so that it outlasts the worker.
func (s Attempts) SaveOutputs(ctx context.Context, key models.AttemptKey, token models.Token, outputs models.JSON) error {
	err := s.db.WithContext(ctx).Exec("UPDATE attempts SET outputs = ? WHERE ? AND token = ? AND state = 'running'",
		cleanText(string(outputs)), isAttempt(key), token).Error
	return wrap(err, "store the outputs of attempt %s", key)
}

// RunningOn returns the claim tokens of a worker's running attempts. Each maps to the attempt's stop cause, or to nil.
func (s Attempts) RunningOn(ctx context.Context, worker *models.Worker) (map[models.Token]*models.Cause, error) {
	db := s.heartbeats
	if s.Embedded() {
		db = s.reader
	}
	var rows []models.Attempt
	err := db.WithContext(ctx).Select("token, stop_cause").
		Where(openAttempt+" AND state = 'running' AND worker = (SELECT name FROM workers WHERE ?)", isSession(worker)).Find(&rows).Error
	held := make(map[models.Token]*models.Cause, len(rows))
	for i := range rows {
		held[rows[i].Token] = rows[i].StopCause
	}
	return held, wrap(err, "list the attempts of worker %s", worker.Name)
}

// Disown treats as lost the running attempts with these claim tokens. A worker calls it for attempts that it has
// finished, but whose results the database has lost, as in a failover.
func (s Attempts) Disown(ctx context.Context, claims []models.Token) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		return s.loseAttempts(tx, "reported a result that the database has lost", gorm.Expr("token IN ?", claims))
	}), "give up attempts")
}
