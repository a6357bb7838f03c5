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
