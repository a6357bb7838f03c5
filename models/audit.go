package models

import "time"

// Action names a kind of change in the audit log, as in "dag.pause".
type Action string

// AuditEntry records one change that someone asked for.
type AuditEntry struct {
	ID    int64 `gorm:"primaryKey"`
	At    time.Time
	Actor UserName
	// Via says how the actor was authenticated: by a session, a token, or direct access to the database.
	Via string
	// Address is where the request came from, if it came over the network.
	Address string
	Action  Action
	// Project is AllProjects for a change that belongs to no single project.
	Project ProjectName
	Target  string
	Detail  string
}
