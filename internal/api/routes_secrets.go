package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

type ForSecret struct {
	ops.SecretRef
	Body ops.SecretValue
}

// No route returns the value of a secret.
var (
	ListSecrets   = Route[ops.ProjectQuery, ops.Page[ops.Secret]]{"list-secrets", http.MethodGet, Prefix + "/secrets", "List the names of secrets"}
	SetSecret     = Route[ForSecret, ops.Secret]{"set-secret", http.MethodPut, Prefix + "/secrets/{name}", "Set a secret"}
	DeleteSecret  = Route[ops.SecretRef, ops.Secret]{"delete-secret", http.MethodDelete, Prefix + "/secrets/{name}", "Delete a secret"}
	RotateSecrets = Route[None, ops.Rotation]{"rotate-secrets", http.MethodPost, Prefix + "/secrets/rotate", "Encrypt all secrets with the newest key"}
)

func serveSecrets(a *API, secrets ops.Secrets) {
	serve(a, ListSecrets, secrets.List)
	serve(a, SetSecret, func(ctx context.Context, in ForSecret) (ops.Secret, error) {
		return secrets.Set(ctx, in.SecretRef, in.Body)
	})
	serve(a, DeleteSecret, secrets.Delete)
	serve(a, RotateSecrets, func(ctx context.Context, _ None) (ops.Rotation, error) { return secrets.Rotate(ctx) })
}
