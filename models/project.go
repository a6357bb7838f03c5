package models

import (
	"strings"
	"time"
)

// Project is a project that takes uploads, and may have none yet. A project of the DAG folder has no row.
type Project struct {
	Name ProjectName `gorm:"primaryKey"`
	// Folded is Name.Folded(), and is unique.
	Folded      string
	Description string
	CreatedBy   UserName
	CreatedAt   time.Time
}

// Folded returns the same text for names that differ only in case.
func (n ProjectName) Folded() string { return strings.ToLower(strings.ToUpper(string(n))) }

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
