// Package store holds all SQL, for Postgres and SQLite. [Store] has parts such as Runs and Dags, and each of their
// methods is one state change or one query. Files are named for their part; the db_ files are shared by all parts.
//
// Every state change, except the counting of sign-ins, is safe to repeat after an error that leaves its outcome unknown.
// A change that the scheduler must learn of adds a row to the changes table in the same transaction.
package store

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/models"
)

var (
	// ErrNotFound says that the row asked for does not exist.
	ErrNotFound = gorm.ErrRecordNotFound
	// ErrExists says that a row with the same key is already there.
	ErrExists = gorm.ErrDuplicatedKey
)

// Options say which database to open, and how.
type Options struct {
	// URL is a Postgres connection string, or the path of a SQLite file with an optional sqlite:// prefix.
	URL string
	// Connections bounds the Postgres pool, beside one connection for heartbeats. Zero means 8.
	Connections int
	// Throwaway gives up SQLite's durability for speed.
	Throwaway bool
	// Clock, if not nil, replaces both this host's clock and the database's clock.
	Clock func() time.Time
	// Statements, if not nil, counts the SQL statements that are sent.
	Statements *atomic.Int64
}

// observer is a gorm logger that logs nothing. It counts statements for Options.Statements, and keeps the latest fault
// of the disk for Cluster.Check.
type observer struct {
	logger.Interface
	statements *atomic.Int64
	diskFault  atomic.Pointer[diskFault]
}

func (o *observer) Trace(_ context.Context, _ time.Time, _ func() (string, int64), err error) {
	if o.statements != nil {
		o.statements.Add(1)
	}
	if err != nil && diskFailed(err) {
		o.diskFault.Store(&diskFault{err: err, at: time.Now()})
	}
}

// database holds the connections and caches that all parts of a Store share.
type database struct {
	// store lets one part call another.
	store *Store
	// On Postgres db and reader are one pool. On SQLite db is the one connection that writes.
	db, reader *gorm.DB
	// heartbeats renews leases, so that a busy pool cannot make a process look dead.
	heartbeats  *gorm.DB
	dialect     dialect
	waker       *waker
	observer    *observer
	graphs      *lru.Cache[models.Hash, *dag.Graph]
	claimedRuns *lru.Cache[models.RunKey, *claimedRun]
	// shared maps a version's hash to a weak pointer to the compiled DAG that was passed to Versions.Share.
	shared  *sync.Map
	closers []io.Closer
	clock   func() time.Time
	// reserved is set once Reserve has locked the SQLite file. No other scheduler or worker can then hold a lease.
	reserved bool
}

// dialect is what differs between the databases, beyond what gorm hides.
type dialect interface {
	// clock is the database's time, moved by offset.
	clock(offset time.Duration) clause.Expr
	// notify tells a scheduler in another process that there are changes.
	notify(ctx context.Context) error
	// listen calls heard after each notify, and whenever one may have been missed, until ctx ends.
	listen(ctx context.Context, heard func())
	// migrate applies the missing migrations, under a lock that keeps other processes from doing the same.
	migrate(ctx context.Context) error
}

// Open connects to the database, and creates a SQLite file that is missing. It leaves the schema alone.
// Its error is one line that names the setting and holds no password.
func Open(ctx context.Context, options Options) (*Store, error) {
	const cached = 256
	s := newStore(&database{shared: &sync.Map{}, clock: options.Clock, observer: &observer{Interface: logger.Discard, statements: options.Statements}})
	// These fail only for a size below 1.
	s.graphs, _ = lru.New[models.Hash, *dag.Graph](cached)
	s.claimedRuns, _ = lru.New[models.RunKey, *claimedRun](cached)
	var err error
	if s.clock == nil {
		s.clock = time.Now
	}
	switch path := strings.TrimPrefix(options.URL, "sqlite://"); {
	case dburl.IsPostgres(options.URL):
		err = s.openPostgres(ctx, options)
	case path == "" || strings.Contains(path, "://") || strings.ContainsAny(path, "=@") && !strings.HasPrefix(path, "/"):
		err = errors.New(setting + " is not understood: give postgres://USER:PASSWORD@HOST:PORT/DATABASE, or the path of a SQLite file")
	default:
		err = s.openSQLite(ctx, path, options.Throwaway)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.waker = startWaker(s.dialect)
	return s, nil
}

// setting is the name by which users know Options.URL, for error messages.
const setting = "--db (TIDEWAY_DB)"

// Embedded reports whether the database is SQLite.
func (s *database) Embedded() bool {
	_, embedded := s.dialect.(*sqliteDialect)
	return embedded
}

// Reserved reports whether Reserve has made this process the only scheduler and worker. No lease runs out then.
func (s *database) Reserved() bool { return s.reserved }

// Close sends a wake-up that is still due, and disconnects.
func (s *Store) Close() error {
	if s.waker != nil {
		s.waker.close()
	}
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer.Close())
	}
	return errors.Join(errs...)
}

// openPool returns a gorm handle for a connection pool, and registers the pool to be closed by Store.Close.
func (s *database) openPool(pool *sql.DB, connections int, dialector gorm.Dialector) (*gorm.DB, error) {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	s.closers = append(s.closers, pool)
	db, err := gorm.Open(dialector, &gorm.Config{
		SkipDefaultTransaction: true,
		DisableAutomaticPing:   true,
		TranslateError:         true,
		CreateBatchSize:        batchSize,
		Logger:                 s.observer,
		NowFunc:                s.Now,
	})
	if err != nil {
		return nil, err
	}
	return db, db.Callback().Create().Before("gorm:create").Register("tideway:sentences", deriveSentences)
}

func (s *database) read(ctx context.Context) *gorm.DB { return s.reader.WithContext(ctx) }

// write runs change in a transaction, and then wakes the scheduler. change must write only through tx: SQLite has one
// writing connection, so any other write would deadlock.
func (s *database) write(ctx context.Context, change func(tx *gorm.DB) error) error {
	if err := s.transact(ctx, change); err != nil {
		return err
	}
	s.waker.wake()
	return nil
}

// Now returns this host's time, in the form that both databases keep exactly.
func (s *database) Now() time.Time { return stored(s.clock()) }

func stored(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
