package models

import "time"

// Secret is an encrypted value that templates read as secrets.NAME.
type Secret struct {
	// Project is AllProjects for a global secret.
	Project ProjectName `gorm:"primaryKey"`
	Name    string      `gorm:"primaryKey"`
	// KeyID names the key that Sealed was encrypted with.
	KeyID  string
	Sealed []byte
	SetBy  UserName
	SetAt  time.Time
}
