package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

// ErrOutcomeUnknown says that a person's change may or may not have been committed.
var ErrOutcomeUnknown = errors.New("the database was lost while it committed the change, which may have taken effect: see `tideway audit` before you repeat it")

// After a commit of unknown outcome, its audit entry is looked for every confirmEvery. The search ends after confirmFor,
// which is enough for most failovers, or once the database has said confirmMisses times that it has no such entry.
const (
	confirmEvery  = 100 * time.Millisecond
	confirmFor    = 15 * time.Second
	confirmMisses = 10
)

type auditKey struct{}

// pendingEntry is an audit entry that is yet to be written together with its change.
type pendingEntry struct {
	entry    models.AuditEntry
	recorded bool
}

// Audited returns a context that carries an audit entry. The first change made with that context writes the entry in
// its own transaction, so that either both are stored or neither is.
func Audited(ctx context.Context, entry models.AuditEntry) context.Context {
	return context.WithValue(ctx, auditKey{}, &pendingEntry{entry: entry})
}

// transact runs change in a transaction, which also writes the audit entry that Audited has put in ctx.
func (s *database) transact(ctx context.Context, change func(tx *gorm.DB) error) error {
	due, _ := ctx.Value(auditKey{}).(*pendingEntry)
	if due == nil || due.recorded {
		return s.db.WithContext(ctx).Transaction(change)
	}
	entry := due.entry
	err := s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := change(tx); err != nil {
			return err
		}
		entry.At, entry.Target, entry.Detail = s.Now(), cleanText(entry.Target), cleanText(entry.Detail)
		return tx.Create(&entry).Error
	})
	// With the entry written, only the commit can have failed. Postgres may have carried it out and lost the reply.
	if err != nil && entry.ID != 0 && !s.Embedded() && !Permanent(err) {
		err = s.confirmCommit(ctx, &entry, err)
	}
	if due.recorded = err == nil; errors.Is(err, gorm.ErrForeignKeyViolated) {
		// The row that the change refers to has just been deleted.
		return ErrNotFound
	}
	return err
}

// confirmCommit finds out whether a commit that failed with commitErr has taken effect after all, by looking for the
// audit entry that was part of it. It returns nil if so, and otherwise ErrOutcomeUnknown, since a commit that is still
// under way shows no entry either.
func (s *database) confirmCommit(ctx context.Context, entry *models.AuditEntry, commitErr error) error {
	ctx, cancel := context.WithTimeout(ctx, confirmFor)
	defer cancel()
	for misses := 0; misses < confirmMisses && sleep.For(ctx, confirmEvery); {
		var found int64
		// The id alone is not enough, since a new primary may give out the id of a lost row again.
		err := s.read(ctx).Model(&models.AuditEntry{}).Where("id = ? AND at = ? AND action = ?", entry.ID, entry.At, entry.Action).Count(&found).Error
		if found > 0 {
			return nil
		}
		if err == nil {
			misses++
		}
	}
	return fmt.Errorf("%w: %w", ErrOutcomeUnknown, commitErr)
}

// Record writes the audit entry in ctx on its own. It is called before a change that takes many transactions.
func (s Audit) Record(ctx context.Context) error {
	return wrap(s.transact(ctx, func(*gorm.DB) error { return nil }), "write to the audit log")
}

// Last returns the newest audit entry with the project, action and target of like, or nil.
func (s Audit) Last(ctx context.Context, like models.AuditEntry) (*models.AuditEntry, error) {
	query := s.read(ctx).Where("project = ? AND action = ? AND target = ?", like.Project, like.Action, like.Target).Order("id DESC")
	entry, err := takePointer[models.AuditEntry](query, "read the audit log")
	return entry, ignoreNotFound(err)
}

// AuditFilter selects audit entries. Its zero value selects all.
type AuditFilter struct {
	Window
	Actor  models.UserName
	Action models.Action
	Since  time.Time
}

// List returns audit entries, the newest first.
func (s Audit) List(ctx context.Context, filter AuditFilter) ([]models.AuditEntry, error) {
	query := filter.apply(s.read(ctx).Where(&models.AuditEntry{Actor: filter.Actor, Action: filter.Action}), "id", "project IN ?")
	if !filter.Since.IsZero() {
		query = query.Where("at >= ?", stored(filter.Since))
	}
	return findAll[models.AuditEntry](query, "read the audit log")
}
