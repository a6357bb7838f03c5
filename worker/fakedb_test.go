package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

var errNoRow = errors.New("no such row")

// fakeAttempt is an attempt as the database holds it.
type fakeAttempt struct {
	claim.Assignment
	// result is the last one that was taken.
	result claim.Result
	chunks []models.LogChunk
}

func (a *fakeAttempt) log() (text string) {
	for _, chunk := range a.chunks {
		text += string(chunk.Content)
	}
	return text
}

func (a *fakeAttempt) logEnd() int64 {
	if len(a.chunks) == 0 {
		return 0
	}
	last := a.chunks[len(a.chunks)-1]
	return last.Position + int64(len(last.Content))
}

// fakeDB is a Database in memory. A test uses its fields directly while the worker's goroutines are blocked.
type fakeDB struct {
	mu       sync.Mutex
	attempts map[models.AttemptKey]*fakeAttempt
	state    models.WorkerState
	sticky   []models.RunKey
	location string
	// overloads lists each overload that the worker has written, from the one with which it registered.
	overloads []string
	// down makes every call fail, filesDown the calls for files, and finishDown those that bring a result.
	down, filesDown, finishDown bool
	drained, replaced           bool
	// lostAnswers is how many claims are to fail after they have taken effect.
	lostAnswers int
	// refused names the methods that fail permanently, and refusals counts those failures.
	refused  []string
	refusals int
}

var errDown = errors.New("the database is down")

func isPermanent(err error) bool { return !errors.Is(err, errDown) }

// refusal returns a permanent error if a method is among those that are refused.
func (db *fakeDB) refusal(method string) (err error) {
	db.change(func() {
		if slices.Contains(db.refused, method) {
			db.refusals++
			err = errors.New(method + " is refused")
		}
	})
	return err
}

// do makes one call of the database.
func (db *fakeDB) do(ctx context.Context, call func()) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.down || ctx.Err() != nil {
		return errDown
	}
	call()
	return nil
}

// change alters the database while the worker runs.
func (db *fakeDB) change(alter func()) {
	db.mu.Lock()
	defer db.mu.Unlock()
	alter()
}

func (db *fakeDB) lose(which func(*fakeAttempt) bool) {
	for _, a := range db.attempts {
		if a.State == models.AttemptRunning && which(a) {
			a.State = models.AttemptLost
		}
	}
}

func (db *fakeDB) ID(ctx context.Context) (string, error) { return "cluster", db.do(ctx, func() {}) }

func (db *fakeDB) Location(ctx context.Context) (string, error) {
	return cmp.Or(db.location, "here"), db.do(ctx, func() {})
}

func (db *fakeDB) Reserved() bool { return false }

func (db *fakeDB) Register(ctx context.Context, worker *models.Worker, _ models.Token) error {
	return db.do(ctx, func() {
		db.state, db.overloads = models.WorkerActive, []string{worker.Overload}
		db.lose(func(*fakeAttempt) bool { return true })
	})
}

func (db *fakeDB) Heartbeat(ctx context.Context, _ *models.Worker) (drained bool, err error) {
	var replaced bool
	if err = db.do(ctx, func() { drained, replaced = db.drained, db.replaced }); replaced {
		err = claim.ErrReplaced
	}
	return drained, err
}

func (db *fakeDB) SetOverload(ctx context.Context, _ *models.Worker, overload string) error {
	return db.do(ctx, func() { db.overloads = append(db.overloads, overload) })
}

func (db *fakeDB) Drain(ctx context.Context, _ *models.Worker) error {
	return db.do(ctx, func() { db.state = models.WorkerDraining })
}

func (db *fakeDB) Stop(ctx context.Context, _ *models.Worker) error {
	return db.do(ctx, func() { db.state = models.WorkerStopped })
}

func (db *fakeDB) StickyRuns(ctx context.Context, _ models.WorkerName) (runs []models.RunKey, err error) {
	err = db.do(ctx, func() { runs = db.sticky })
	return runs, err
}

func (db *fakeDB) KeptDirectories(ctx context.Context, name models.WorkerName, _ []models.RunKey, _ time.Time) ([]models.RunKey, error) {
	return db.StickyRuns(ctx, name)
}

func (db *fakeDB) Claim(ctx context.Context, key models.AttemptKey, _ *models.Worker, token models.Token) (given *claim.Assignment, err error) {
	if err := db.refusal("Claim"); err != nil {
		return nil, err
	}
	var answerLost bool
	err = db.do(ctx, func() {
		if a := db.attempts[key]; a.State == models.AttemptQueued || a.State == models.AttemptRunning && a.Token == token {
			a.State, a.Token, a.StartedAt, a.LogEnd = models.AttemptRunning, token, new(time.Now()), a.logEnd()
			given, answerLost = new(a.Assignment), db.lostAnswers > 0
			db.lostAnswers--
		}
	})
	if answerLost {
		return nil, errDown
	}
	return given, err
}

func (db *fakeDB) Finish(ctx context.Context, result claim.Result, log ...models.LogChunk) (stands bool, err error) {
	var down bool
	if db.change(func() { down = db.finishDown }); down {
		return false, errDown
	}
	if err := db.refusal("Finish"); err != nil {
		return false, err
	}
	if err := db.Append(ctx, log...); err != nil {
		return false, err
	}
	err = db.do(ctx, func() {
		a := db.attempts[result.Attempt]
		if stands = a.State == models.AttemptRunning && a.Token == result.Token; stands {
			a.result, a.State, a.Phase, a.Outputs = result, result.State, result.Phase, result.Outputs
		}
	})
	return stands, err
}

func (db *fakeDB) Fail(ctx context.Context, result claim.Result) error {
	if err := db.refusal("Fail"); err != nil {
		return err
	}
	return db.do(ctx, func() {
		db.attempts[result.Attempt].result, db.attempts[result.Attempt].State = result, models.AttemptFailed
	})
}

func (db *fakeDB) RunningOn(ctx context.Context, _ *models.Worker) (map[models.Token]*models.Cause, error) {
	running := map[models.Token]*models.Cause{}
	return running, db.do(ctx, func() {
		for _, a := range db.attempts {
			if a.State == models.AttemptRunning {
				running[a.Token] = a.StopCause
			}
		}
	})
}

func (db *fakeDB) Disown(ctx context.Context, claims []models.Token) error {
	return db.do(ctx, func() { db.lose(func(a *fakeAttempt) bool { return slices.Contains(claims, a.Token) }) })
}

func (db *fakeDB) ExpectCallback(ctx context.Context, key models.AttemptKey, _ models.Token, callback models.Hash) (string, error) {
	return "callback/", db.do(ctx, func() { db.attempts[key].Callback = callback })
}

func (db *fakeDB) SaveOutputs(ctx context.Context, key models.AttemptKey, _ models.Token, outputs models.JSON) error {
	return db.do(ctx, func() { db.attempts[key].Outputs = outputs })
}

func (db *fakeDB) Append(ctx context.Context, chunks ...models.LogChunk) error {
	if err := db.refusal("Append"); err != nil {
		return err
	}
	return db.do(ctx, func() {
		for _, chunk := range chunks {
			a := db.attempts[chunk.AttemptKey]
			if !slices.ContainsFunc(a.chunks, func(c models.LogChunk) bool { return c.Position == chunk.Position }) {
				a.chunks = append(a.chunks, chunk)
			}
		}
	})
}

func (db *fakeDB) Cut(ctx context.Context, key models.AttemptKey, from, to int64) error {
	return db.do(ctx, func() {
		a := db.attempts[key]
		a.chunks = slices.DeleteFunc(a.chunks, func(c models.LogChunk) bool { return c.Position >= from && c.Position+int64(len(c.Content)) <= to })
	})
}

func (db *fakeDB) End(ctx context.Context, key models.AttemptKey) (end int64, err error) {
	if err := db.refusal("End"); err != nil {
		return 0, err
	}
	err = db.do(ctx, func() { end = db.attempts[key].logEnd() })
	return end, err
}

func fakeFile(hash models.Hash) []byte {
	if hash == "large" {
		return make([]byte, smallBlob+1)
	}
	return []byte(hash)
}

// Tree knows one tree, which holds a small file and a large one.
func (db *fakeDB) Tree(ctx context.Context, hash models.Hash) (*models.Tree, error) {
	var down bool
	switch err := db.do(ctx, func() { down = db.filesDown }); {
	case err != nil || down:
		return nil, errDown
	case hash != "tree":
		return nil, errNoRow
	}
	return &models.Tree{Dir: ".", Files: []models.TreeFile{{Path: "job.sh", Mode: 0o755, Blob: "script"}, {Path: "lib/data", Mode: 0o644, Blob: "large"}}}, nil
}

func (db *fakeDB) SmallBlobs(ctx context.Context, hashes []models.Hash, largest int) (blobs []models.Blob, err error) {
	for _, hash := range hashes {
		if content := fakeFile(hash); len(content) <= largest {
			blobs = append(blobs, models.Blob{Hash: hash, Content: content})
		}
	}
	return blobs, db.do(ctx, func() {})
}

func (db *fakeDB) Scope(
	run *models.DagRun, graph *dag.Graph, key models.AttemptKey, _ models.JSON, opener dag.Opener, _ func(func(context.Context) error) error,
) (*dag.Scope, error) {
	scope, err := dag.NewScope(run, time.UTC, key, opener)
	if err == nil {
		scope.Run, scope.Graph = run, graph
	}
	return scope, err
}
