package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Audit is the log of the changes that people have made.
type Audit struct{ store store.Audit }

type AuditEntry struct {
	ID      int64              `json:"id"`
	At      time.Time          `json:"at"`
	Actor   models.UserName    `json:"actor"`
	Via     string             `json:"via" doc:"A session, a token, or the database itself, where actor is a user of the host"`
	Address string             `json:"address,omitempty"`
	Action  models.Action      `json:"action"`
	Project models.ProjectName `json:"project,omitempty"`
	Target  string             `json:"target"`
	Detail  string             `json:"detail,omitempty"`
}

type AuditQuery struct {
	Paging
	OfProject
	Actor  models.UserName `query:"actor"`
	Action models.Action   `query:"action" doc:"As in dag.pause"`
	Since  string          `query:"since" doc:"An ISO date, with or without a time; UTC unless it names a zone"`
}

// List returns the changes in the projects that the actor is an admin of, the newest first.
func (o Audit) List(ctx context.Context, query AuditQuery) (page Page[AuditEntry], err error) {
	projects, err := scopeOf(ctx, query.Project, models.RoleAdmin)
	if err := cmp.Or(err, needAnywhere(ctx, models.RoleAdmin)); err != nil {
		return page, err
	}
	filter := store.AuditFilter{Actor: query.Actor, Action: query.Action}
	if filter.Window, err = query.window(projects); err == nil && query.Since != "" {
		filter.Since, _, err = parseSpan("since", query.Since, "")
	}
	if err != nil {
		return page, err
	}
	rows, err := o.store.List(ctx, filter)
	return newPage(&query.Paging, rows, func(e *models.AuditEntry) int64 { return e.ID }, func(e *models.AuditEntry) AuditEntry { return AuditEntry(*e) }), err
}

// auditEvent describes a change for the audit log.
type auditEvent struct {
	action  models.Action
	project models.ProjectName
	target  string
	// detail is stored as JSON, unless it is a string. It must not hold a secret.
	detail any
}

// audited attaches an audit entry to ctx. A store write that gets this context commits the entry in its transaction.
func audited(ctx context.Context, event auditEvent) context.Context {
	const longestDetail = 1000
	detail, isText := event.detail.(string)
	if !isText && event.detail != nil {
		// This cannot fail, since the detail is a request that was decoded from JSON.
		encoded, _ := dag.EncodeValue(event.detail)
		detail = strings.TrimPrefix(string(encoded), "{}")
	}
	actor := ActorOf(ctx)
	return store.Audited(ctx, models.AuditEntry{
		Actor: actor.Name, Via: actor.Via(), Address: actor.Address,
		Action: event.action, Project: event.project, Target: event.target, Detail: fmt.Sprintf("%.*s", longestDetail, detail),
	})
}
