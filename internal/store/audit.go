package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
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
	err := s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := change(tx); err != nil {
			return err
		}
		entry := due.entry
		entry.At, entry.Target, entry.Detail = s.Now(), cleanText(entry.Target), cleanText(entry.Detail)
		return tx.Create(&entry).Error
	})
	if due.recorded = err == nil; errors.Is(err, gorm.ErrForeignKeyViolated) {
		// The row that the change refers to has just been deleted.
		return ErrNotFound
	}
	return err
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
