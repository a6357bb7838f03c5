package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/libtnb/sqlite"
	"github.com/pressly/goose/v3"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

type sqliteDialect struct {
	path           string
	writer, reader *sql.DB
	now            func() time.Time
}

func (s *database) openSQLite(ctx context.Context, path string, throwaway bool) error {
	d := &sqliteDialect{path: path, now: s.Now}
	s.dialect = d
	if err := s.connectSQLite(ctx, d, throwaway); err != nil {
		return fmt.Errorf("cannot use the SQLite database %s: %w; check %s", path, err, setting)
	}
	return nil
}

func (s *database) connectSQLite(ctx context.Context, d *sqliteDialect, throwaway bool) (err error) {
	if d.path, err = filepath.Abs(d.path); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(d.path), 0o700); err != nil {
		return err
	}
	// The file is created here because SQLite would make it readable by everyone, and it holds logs and password
	// hashes. An existing file must not be opened: closing it would drop this process's SQLite locks on it.
	if file, err := os.OpenFile(d.path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	}
	synchronous := "FULL"
	if throwaway {
		synchronous = "OFF"
	}
	dsn := (&url.URL{Scheme: "file", Path: d.path, RawQuery: url.Values{
		"_txlock":      {"immediate"},
		"_timezone":    {"UTC"},
		"_time_format": {"sqlite"},
		"_pragma":      {"busy_timeout(10000)", "foreign_keys(1)", "synchronous(" + synchronous + ")"},
	}.Encode()}).String()

	if d.writer, err = sql.Open(sqlite.DriverName, dsn); err != nil {
		return err
	}
	if s.db, err = s.openPool(d.writer, 1, sqlite.New(sqlite.Config{Conn: d.writer})); err != nil {
		return err
	}
	s.heartbeats = s.db
	// A file lock is needed because SQLite ignores busy_timeout when two processes switch a new file to WAL.
	if err := d.exclusively(func() error { return s.db.WithContext(ctx).Exec("PRAGMA journal_mode = WAL").Error }); err != nil {
		return err
	}
	if d.reader, err = sql.Open(sqlite.DriverName, dsn); err != nil {
		return err
	}
	s.reader, err = s.openPool(d.reader, 4, sqlite.New(sqlite.Config{Conn: d.reader}))
	return err
}

// File returns the absolute path of a SQLite database, and "" for Postgres.
func (s *database) File() string {
	if d, embedded := s.dialect.(*sqliteDialect); embedded {
		return d.path
	}
	return ""
}

// exclusively runs setUp while no other process sets the database up.
func (d *sqliteDialect) exclusively(setUp func() error) error {
	lock := flock.New(d.path + "-setup.lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return setUp()
}

// Reserve makes this process the only one that schedules and runs tasks on a SQLite database, until
// Close. On Postgres, leases do that job and it does nothing.
func (s *database) Reserve() error {
	d, embedded := s.dialect.(*sqliteDialect)
	if !embedded {
		return nil
	}
	lock := flock.New(d.path + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("lock %s: %w", d.path, err)
	}
	if !locked {
		return fmt.Errorf("another tideway process is running on %s: stop it, or give this one its own TIDEWAY_HOME", d.path)
	}
	s.closers, s.reserved = append(s.closers, lock), true
	return nil
}

func (d *sqliteDialect) clock(offset time.Duration) clause.Expr {
	return gorm.Expr("?", stored(d.now().Add(offset)))
}

// wakePipe is the named pipe through which other processes wake the scheduler.
func (d *sqliteDialect) wakePipe() string { return d.path + "-nudge" }

// notify writes a byte to the wake pipe. If no scheduler is listening, it fails and does not block.
func (d *sqliteDialect) notify(context.Context) error {
	pipe, err := syscall.Open(d.wakePipe(), syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	_, err = syscall.Write(pipe, []byte{0})
	return errors.Join(err, syscall.Close(pipe))
}

// listen reads the wake pipe. On a file system without named pipes it returns, and the scheduler relies on polling.
func (d *sqliteDialect) listen(ctx context.Context, heard func()) {
	_ = os.Remove(d.wakePipe())
	if syscall.Mkfifo(d.wakePipe(), 0o600) != nil {
		return
	}
	// The pipe is opened for writing too, so that a read never sees the end of the file.
	pipe, err := os.OpenFile(d.wakePipe(), os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer pipe.Close()
	// On macOS closing the pipe does not end a blocked read, so a byte is written.
	defer context.AfterFunc(ctx, func() { _, _ = pipe.Write([]byte{0}) })()
	for wakeups := make([]byte, 512); err == nil && ctx.Err() == nil; _, err = pipe.Read(wakeups) {
		heard()
	}
}

func (d *sqliteDialect) migrate(ctx context.Context) error {
	return d.exclusively(func() error { return applyMigrations(ctx, goose.DialectSQLite3, "sqlite", d.writer) })
}
