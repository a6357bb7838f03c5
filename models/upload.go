package models

import "time"

// Upload is one version of an uploaded project. The newest is the one in use.
type Upload struct {
	Project ProjectName `gorm:"primaryKey"`
	// Number counts from 1.
	Number int `gorm:"primaryKey;autoIncrement:false"`
	// Archive names the blob that holds the zip file, and Size is its length.
	Archive Hash
	Size    int64
	Dags    int
	// Restores is the earlier version that this version is a copy of, or 0.
	Restores  int
	CreatedBy UserName
	CreatedAt time.Time
}
