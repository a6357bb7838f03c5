package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

type Version struct {
	Version string `json:"version"`
}

// These routes manage the resources that all projects share, such as pools, variables and workers.
var (
	ListPools  = Route[ops.Paging, ops.Page[ops.Pool]]{"list-pools", http.MethodGet, Prefix + "/pools", "List the pools"}
	SetPool    = Route[ForNamed[ops.PoolSize], ops.Pool]{"set-pool", http.MethodPut, Prefix + "/pools/{name}", "Create or resize a pool"}
	DeletePool = Route[Named, ops.Pool]{"delete-pool", http.MethodDelete, Prefix + "/pools/{name}", "Delete a pool"}

	ListVariables  = Route[ops.Paging, ops.Page[ops.Variable]]{"list-vars", http.MethodGet, Prefix + "/vars", "List the variables"}
	GetVariable    = Route[Named, ops.Variable]{"get-var", http.MethodGet, Prefix + "/vars/{name}", "Read a variable"}
	SetVariable    = Route[ForNamed[ops.VariableValue], ops.Variable]{"set-var", http.MethodPut, Prefix + "/vars/{name}", "Set a variable"}
	DeleteVariable = Route[Named, ops.Variable]{"delete-var", http.MethodDelete, Prefix + "/vars/{name}", "Delete a variable"}

	ListWorkers  = Route[ops.Paging, ops.Page[ops.Worker]]{"list-workers", http.MethodGet, Prefix + "/workers", "List the workers"}
	DrainWorker  = Route[Named, ops.Worker]{"drain-worker", http.MethodPost, Prefix + "/workers/{name}/drain", "Have a worker take no new work"}
	ResumeWorker = Route[Named, ops.Worker]{"resume-worker", http.MethodPost, Prefix + "/workers/{name}/resume", "Let a drained worker take work again"}

	ListNotifications = Route[ops.NotificationQuery, ops.Page[ops.Notification]]{"list-notifications", http.MethodGet, Prefix + "/notifications", "List notifications, the newest first"}

	ListAudit  = Route[ops.AuditQuery, ops.Page[ops.AuditEntry]]{"list-audit", http.MethodGet, Prefix + "/audit", "Read the audit log, the newest first"}
	Clean      = Route[With[ops.Clean], ops.Cleaned]{"clean-db", http.MethodPost, Prefix + "/db/clean", "Delete old runs"}
	GetVersion = Route[None, Version]{"get-version", http.MethodGet, Prefix + "/version", "Get the server's version"}
)

func serveCluster(a *API, o *ops.Ops) {
	serve(a, ListPools, o.Pools.List)
	serve(a, SetPool, withNameAndBody(o.Pools.Set))
	serve(a, DeletePool, withName(o.Pools.Delete))
	serve(a, ListVariables, o.Variables.List)
	serve(a, GetVariable, withName(o.Variables.Get))
	serve(a, SetVariable, withNameAndBody(o.Variables.Set))
	serve(a, DeleteVariable, withName(o.Variables.Delete))
	serve(a, ListWorkers, o.Workers.List)
	serve(a, DrainWorker, func(ctx context.Context, in Named) (ops.Worker, error) {
		return o.Workers.SetDrained(ctx, models.WorkerName(in.Name), true)
	})
	serve(a, ResumeWorker, func(ctx context.Context, in Named) (ops.Worker, error) {
		return o.Workers.SetDrained(ctx, models.WorkerName(in.Name), false)
	})
	serve(a, ListNotifications, o.Notifications.List)
	serve(a, ListAudit, o.Audit.List)
	serve(a, Clean, func(ctx context.Context, in With[ops.Clean]) (ops.Cleaned, error) {
		return o.Cluster.Clean(ctx, in.Body, nil)
	})
	serve(a, GetVersion, func(context.Context, None) (Version, error) { return Version{a.Version}, nil })
}
