package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// OfferScans tells other processes that this term reads a DAG folder, and so answers scan requests.
func (t *Term) OfferScans(ctx context.Context) error {
	return wrap(t.transact(ctx, func(tx *gorm.DB) error {
		return tx.Exec("UPDATE scheduler_lease SET scanning_fence = fence").Error
	}), "offer to scan the DAG folder")
}

// Offered reports whether a scheduler is active that answers scan requests.
func (s Scans) Offered(ctx context.Context) (bool, error) {
	var count int64
	err := s.read(ctx).Table("scheduler_lease").Where("scanning_fence = fence AND expires_at >= ?", s.dialect.clock(0)).
		Where("(fault_until IS NULL OR fault_kind <> ?)", models.SchedulerFolderDown).Count(&count).Error
	return count > 0, wrap(err, "read the scheduler's lease")
}

// Request stores a request, and sets its id.
func (s Scans) Request(ctx context.Context, request *models.ScanRequest) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Create(request).Error; err != nil {
			return err
		}
		return recordChange(tx, change{Kind: scanRequested})
	}), "ask for a scan of the DAG folder")
}

// Get returns a scan request, or nil if the scheduler has fulfilled it and therefore deleted it.
func (s Scans) Get(ctx context.Context, id int64) (*models.ScanRequest, error) {
	request, err := takePointer[models.ScanRequest](s.read(ctx).Where("id = ?", id), "read a scan request")
	return request, ignoreNotFound(err)
}

// Withdraw deletes a request that nobody waits for any longer.
func (s Scans) Withdraw(ctx context.Context, id int64) error {
	return wrap(s.db.WithContext(ctx).Delete(&models.ScanRequest{ID: id}).Error, "delete a scan request")
}

// Open returns the requests that have no answer yet, the oldest first.
func (s Scans) Open(ctx context.Context) ([]models.ScanRequest, error) {
	return findAll[models.ScanRequest](s.read(ctx).Order("id").Where("obstacle = ''"), "read the scan requests")
}

// AnswerScanRequests stores the obstacles of the requests that have one, and deletes the others.
func (t *Term) AnswerScanRequests(ctx context.Context, answers []models.ScanRequest) error {
	if len(answers) == 0 {
		return nil
	}
	return wrap(t.transact(ctx, func(tx *gorm.DB) error {
		var met []int64
		for _, answer := range answers {
			if answer.Obstacle == "" {
				met = append(met, answer.ID)
			} else if err := tx.Exec("UPDATE scan_requests SET obstacle = ?, file = ? WHERE id = ?", answer.Obstacle, cleanText(answer.File), answer.ID).Error; err != nil {
				return err
			}
		}
		return execIn(tx, "DELETE FROM scan_requests WHERE id IN ?", met)
	}), "answer the scan requests")
}
