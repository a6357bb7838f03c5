package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
	gormpostgres "gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store/postgres"
)

var (
	usualLimits = postgres.Limits{
		// Stall is below the scheduler's lease, so that the locks of a frozen scheduler are free by the time a standby
		// takes over. Lock is just long enough to wait for those locks.
		Stall: 4 * time.Second, Lock: 5 * time.Second,
		Silence: 8 * time.Second,
	}
	// A migration waits for every other process, and may load the server so much that it is slow to answer.
	migrationLimits = postgres.Limits{Stall: time.Minute, Silence: time.Minute}
)

// These are the pauses between two polls of the changes table, where notifications do not arrive.
const (
	// busyPoll is the pause for the first busyPolls polls after a change, since one change tends to follow another.
	busyPoll, busyPolls = 10 * time.Millisecond, 100
	idlePoll            = 50 * time.Millisecond
	// failedPoll is the pause after a poll has failed.
	failedPoll = time.Second
)

type postgresDialect struct {
	server *postgres.Server
	pool   postgres.Pool
	// fakeClock, if not nil, replaces the database server's clock.
	fakeClock func() time.Time
}

func (s *database) openPostgres(ctx context.Context, options Options) error {
	server, err := postgres.New(options.URL, usualLimits)
	if err != nil {
		return fmt.Errorf("%s is not a valid URL: %w", setting, err)
	}
	s.closers = append(s.closers, server)
	pool := server.Pool()
	pool.SetConnMaxIdleTime(time.Minute)
	s.dialect = &postgresDialect{server: server, pool: pool, fakeClock: options.Clock}
	if s.db, err = s.openPool(pool.DB, cmp.Or(options.Connections, 8), gormpostgres.New(gormpostgres.Config{Conn: pool})); err != nil {
		return err
	}
	s.reader = s.db
	spare := server.Pool()
	if s.heartbeats, err = s.openPool(spare.DB, 1, gormpostgres.New(gormpostgres.Config{Conn: spare})); err != nil {
		return err
	}
	var encoding string
	if err := s.read(ctx).Raw("SELECT current_setting('server_encoding')").Scan(&encoding).Error; err != nil {
		return fmt.Errorf("%w; check %s, and that Postgres is running", err, setting)
	}
	// SQL_ASCII converts nothing, so it keeps the UTF-8 that it is sent.
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the database has the encoding %s, which cannot hold all text: make one with "+
			"`createdb --encoding=UTF8 --locale=C --template=template0 --owner=USER NEW`, copy any data with `pg_dump OLD | psql NEW`, and name it in %s",
			encoding, setting)
	}
	return nil
}

func (d *postgresDialect) clock(offset time.Duration) clause.Expr {
	if d.fakeClock != nil {
		return gorm.Expr("?", stored(d.fakeClock().Add(offset)))
	}
	return gorm.Expr("(clock_timestamp() + make_interval(secs => ?))", offset.Seconds())
}

// channel returns the name for LISTEN and NOTIFY. It includes the schema, since installations may share a database.
func (d *postgresDialect) channel() string { return "tideway_changes" + d.server.SearchPath() }

func (d *postgresDialect) notify(ctx context.Context) error { return d.pool.Notify(ctx, d.channel()) }

// listen polls for changes whenever notifications are not known to arrive.
func (d *postgresDialect) listen(ctx context.Context, heard func()) {
	var notified atomic.Bool
	ceased := make(chan struct{}, 1)
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() {
		d.server.Listen(ctx, d.pool, d.channel(), heard, func(works bool) {
			if notified.Store(works); works {
				heard()
			} else {
				signal(ceased)
			}
		})
	})
	for ctx.Err() == nil {
		d.poll(ctx, heard, &notified)
		select {
		case <-ceased:
		case <-ctx.Done():
		}
	}
}

// poll calls heard whenever the changes table has a row, until stop is set or ctx ends.
func (d *postgresDialect) poll(ctx context.Context, heard func(), stop *atomic.Bool) {
	for empty, pause := 0, busyPoll; sleep.For(ctx, pause) && !stop.Load(); {
		found, err := d.anyChange(ctx)
		if empty++; found {
			heard()
			empty = 0
		}
		switch {
		case err != nil:
			pause = failedPoll
		case empty < busyPolls:
			pause = busyPoll
		default:
			pause = idlePoll
		}
	}
}

func (d *postgresDialect) anyChange(ctx context.Context) (bool, error) {
	rows, err := d.pool.QueryContext(ctx, "SELECT id FROM changes ORDER BY id LIMIT 1")
	if err != nil {
		return false, err
	}
	defer rows.Close()
	return rows.Next(), rows.Err()
}

// migrate does not use goose's lock, because goose creates its version table before it locks.
func (d *postgresDialect) migrate(ctx context.Context) error {
	server := d.server.WithLimits(migrationLimits)
	defer server.Close()
	return server.Exclusively(ctx, "tideway migrations", func(ctx context.Context) error {
		pool := server.Pool()
		defer pool.Close()
		return applyMigrations(ctx, goose.DialectPostgres, "postgres", pool.DB)
	})
}

// Scratch creates an empty schema in a Postgres database. It returns a database URL that uses only that schema, and a
// function that drops the schema.
func Scratch(ctx context.Context, databaseURL string) (scratchURL string, drop func() error, err error) {
	schema := "tideway_scratch_" + strings.ToLower(rand.Text()[:10])
	execute := func(ctx context.Context, statement string) error {
		s, err := Open(ctx, Options{URL: databaseURL, Connections: 1})
		if err != nil {
			return err
		}
		defer s.Close()
		if err := s.db.WithContext(ctx).Exec(statement).Error; err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
		return nil
	}
	if err := execute(ctx, "CREATE SCHEMA "+schema); err != nil {
		return "", nil, err
	}
	drop = func() error { return execute(context.WithoutCancel(ctx), "DROP SCHEMA "+schema+" CASCADE") }
	return dburl.WithOption(databaseURL, "search_path", schema), drop, nil
}
