package ops

import (
	"context"
	"errors"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/models"
)

func hashPassword(password string) (string, error) {
	if err := auth.CheckPassword(password); err != nil {
		return "", invalid("password", err)
	}
	return auth.HashPassword(password)
}

// NewPassword asks for a user to have a password.
type NewPassword struct {
	Password string `json:"password"`
	Current  string `json:"current_password,omitempty" doc:"Needed to change your own"`
}

// SetPassword replaces a user's password, and ends their other sessions.
func (o Users) SetPassword(ctx context.Context, name models.UserName, request NewPassword) (User, error) {
	if err := needSelfOrAdmin(ctx, name); err != nil {
		return User{}, err
	}
	user, err := o.findLocalUser(ctx, name)
	if err != nil {
		return User{}, err
	}
	hash, err := hashPassword(request.Password)
	if err != nil {
		return User{}, err
	}
	var keep models.CredentialID
	if actor := ActorOf(ctx); actor.Is(name) {
		if keep, err = actor.Credential.ID, o.checkCurrentPassword(ctx, &user, request.Current); err != nil {
			return User{}, err
		}
	}
	if err := o.store.SetPassword(audited(ctx, auditEvent{action: "user.password", target: string(name)}), name, hash, keep); err != nil {
		return User{}, refuseIfNoUser(err, name)
	}
	return o.Get(ctx, name)
}

// checkCurrentPassword keeps a stolen session or token from being turned into a password.
func (o Users) checkCurrentPassword(ctx context.Context, user *models.User, password string) error {
	actor := ActorOf(ctx)
	if user.PasswordHash == "" && actor.Credential.Kind == models.SessionCredential {
		return nil
	}
	if user.PasswordHash == "" {
		return refuse(Forbidden, "a token cannot give its own user a first password: use a link from `tideway users link`")
	}
	_, err := o.auth.Identify(ctx, auth.Passwords{Users: o.auth.Users}, auth.Proof{User: user.Name, Password: password}, actor.Address)
	if _, wrong := errors.AsType[auth.DeniedError](err); wrong {
		return invalidf("current_password", "the current password is wrong")
	}
	return asRefusal(err)
}
