package ops

import (
	"context"
	"errors"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Sessions sign people in and out, and find out who makes a request.
type Sessions struct{ auth auth.Authenticator }

// Credentials sign someone in: a user and a password, or a link.
type Credentials struct {
	User     models.UserName `json:"user,omitempty" maxLength:"250"`
	Password string          `json:"password,omitempty" maxLength:"1000" doc:"With link, a new password to set"`
	Link     models.Token    `json:"link,omitempty" maxLength:"100" doc:"The last part of a sign-in link"`
}

// Authenticate returns a context whose actor owns the token or session in text, or is anonymous if text is "".
func (o Sessions) Authenticate(ctx context.Context, text models.Token, address string) (context.Context, error) {
	nobody := WithActor(ctx, auth.Actor{Address: address})
	if text == "" {
		return nobody, nil
	}
	actor, err := o.auth.Authenticate(ctx, text, address)
	if err != nil {
		return nobody, asRefusal(err)
	}
	return WithActor(ctx, actor), nil
}

// SignIn starts a session from a local user's password, or from a sign-in link.
func (o Sessions) SignIn(ctx context.Context, given Credentials) (auth.Session, error) {
	switch {
	case given.Link == "" && given.User == "":
		return auth.Session{}, invalidf("user", "give a user and a password, or a link")
	case given.Link == "":
		return o.SignInWith(ctx, auth.Passwords{Users: o.auth.Users}, auth.Proof{User: given.User, Password: given.Password})
	case given.Password != "":
		if err := auth.CheckPassword(given.Password); err != nil {
			return auth.Session{}, invalid("password", err)
		}
	}
	session, err := o.auth.SignInByLink(ctx, given.Link, given.Password, ActorOf(ctx).Address)
	return session, asRefusal(err)
}

// SignInWith starts a session for the user whom a provider identifies.
func (o Sessions) SignInWith(ctx context.Context, provider auth.Provider, proof auth.Proof) (auth.Session, error) {
	session, err := o.auth.SignIn(ctx, provider, proof, ActorOf(ctx).Address)
	return session, asRefusal(err)
}

// SignOut ends the actor's session. It does nothing for a token.
func (o Sessions) SignOut(ctx context.Context) error {
	actor := ActorOf(ctx)
	if actor.Credential == nil || actor.Credential.Kind != models.SessionCredential {
		return nil
	}
	err := o.auth.Credentials.Delete(audited(ctx, auditEvent{action: "session.end", target: string(actor.Name)}), actor.Credential.ID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
