package store

import (
	"context"

	"gorm.io/gorm"
)

// ID returns the random name that the database was given when it was created.
func (s Cluster) ID(ctx context.Context) (string, error) {
	var id string
	err := s.read(ctx).Raw("SELECT id FROM cluster").Scan(&id).Error
	return id, wrap(err, "read the cluster id")
}

// SetServerURLs records where people reach a server, and where it takes callbacks: the URL that a token is appended to.
func (s Cluster) SetServerURLs(ctx context.Context, base, callback string) error {
	return wrap(s.db.WithContext(ctx).Exec("UPDATE cluster SET base_url = ?, callback_url = ?", base, callback).Error, "record the server's address")
}

// BaseURL returns where people reach a server, with no slash at its end, or "" if none has started yet.
func (s Cluster) BaseURL(ctx context.Context) (url string, err error) {
	err = s.read(ctx).Raw("SELECT base_url FROM cluster").Scan(&url).Error
	return url, wrap(err, "read the server's address")
}

// lockCluster has the transactions that hold, publish or collect stored files take turns.
func lockCluster(tx *gorm.DB) error {
	return tx.Table("cluster").Clauses(forUpdate).Pluck("id", new([]string)).Error
}
