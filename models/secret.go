package models

import "time"

// RetiredKeys is the Project of the rows that hold old keys and not users' secrets. Each such row is named after the id
// of a key with which outputs were encrypted before a rotation. No real project can have this name.
const RetiredKeys ProjectName = "(retired keys)"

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
