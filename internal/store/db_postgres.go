package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/sethvargo/go-retry"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/internal/dburl"
)

const (
	connectTimeout = 5 * time.Second
	// stallTimeout ends a transaction whose process has frozen. It is below the scheduler's lease, so
	// that the locks are free by the time a standby takes over.
	stallTimeout = 4 * time.Second
	// lockTimeout is just long enough to wait for the locks of a frozen process, which stallTimeout releases.
	lockTimeout = 5 * time.Second
)

type postgresDialect struct {
	config *pgx.ConnConfig
	pool   *sql.DB
	// fakeClock, if not nil, replaces the database server's clock.
	fakeClock func() time.Time
}

func (s *database) openPostgres(ctx context.Context, options Options) error {
	config, err := dburl.ParsePostgres(options.URL)
	if err != nil {
		return fmt.Errorf("%s is not a valid URL: %w", setting, err)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	limited := config.Copy()
	limited.RuntimeParams["idle_in_transaction_session_timeout"] = strconv.FormatInt(stallTimeout.Milliseconds(), 10)
	limited.RuntimeParams["lock_timeout"] = strconv.FormatInt(lockTimeout.Milliseconds(), 10)

	pool := stdlib.OpenDB(*limited, stdlib.OptionAfterConnect(scanTimesAsUTC))
	pool.SetConnMaxIdleTime(time.Minute)
	s.dialect = &postgresDialect{config: config, pool: pool, fakeClock: options.Clock}
	if s.db, err = s.openPool(pool, cmp.Or(options.Connections, 8), postgres.New(postgres.Config{Conn: pool})); err != nil {
		return err
	}
	s.reader = s.db
	spare := stdlib.OpenDB(*limited, stdlib.OptionAfterConnect(scanTimesAsUTC))
	if s.heartbeats, err = s.openPool(spare, 1, postgres.New(postgres.Config{Conn: spare})); err != nil {
		return err
	}
	if err := pool.PingContext(ctx); err != nil {
		_, address := pgconn.NetworkAddress(config.Host, config.Port)
		return fmt.Errorf("cannot use the database at %s: %s; check %s, and that Postgres is running", address, connectCause(err), setting)
	}
	return nil
}

// connectCause picks the cause out of pgx's error, which lists every address and TLS mode that was tried.
func connectCause(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in time"
	}
	return strings.Join(strings.Fields(err.Error()), " ")
}

func scanTimesAsUTC(_ context.Context, conn *pgx.Conn) error {
	conn.TypeMap().RegisterType(&pgtype.Type{
		Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
	})
	return nil
}

func (d *postgresDialect) clock(offset time.Duration) clause.Expr {
	if d.fakeClock != nil {
		return gorm.Expr("?", stored(d.fakeClock().Add(offset)))
	}
	return gorm.Expr("(clock_timestamp() + make_interval(secs => ?))", offset.Seconds())
}

// channel returns the name for LISTEN and NOTIFY. It includes the schema, since installations may share a database.
func (d *postgresDialect) channel() string {
	return pgx.Identifier{"tideway_changes" + d.config.RuntimeParams["search_path"]}.Sanitize()
}

func (d *postgresDialect) notify(ctx context.Context) error {
	_, err := d.pool.ExecContext(ctx, "NOTIFY "+d.channel())
	return err
}

func (d *postgresDialect) listen(ctx context.Context, heard func()) {
	// No error is logged here: the scheduler also polls, and reports an outage itself.
	_ = retry.Constant(ctx, time.Second, func(ctx context.Context) error { return retry.RetryableError(d.listenOnce(ctx, heard)) })
}

func (d *postgresDialect) listenOnce(ctx context.Context, heard func()) error {
	conn, err := pgx.ConnectConfig(ctx, d.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "LISTEN "+d.channel())
	for err == nil {
		heard()
		_, err = conn.WaitForNotification(ctx)
	}
	return err
}

// migrate opens its own connections, since it may have to wait longer than lockTimeout. It does not use goose's lock,
// because goose creates its version table before it locks.
func (d *postgresDialect) migrate(ctx context.Context) error {
	holder, err := pgx.ConnectConfig(ctx, d.config)
	if err != nil {
		return err
	}
	defer holder.Close(ctx)
	if _, err := holder.Exec(ctx, "SELECT pg_advisory_lock(hashtext('tideway migrations'))"); err != nil {
		return err
	}
	pool := stdlib.OpenDB(*d.config)
	defer pool.Close()
	return applyMigrations(ctx, goose.DialectPostgres, "postgres", pool)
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
