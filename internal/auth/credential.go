package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	sessionIdle = 10 * time.Hour
	// SessionLife is the longest that a session can last, even in constant use. Idle sessions end after sessionIdle.
	SessionLife = 7 * 24 * time.Hour
	// LinkLife is how long a sign-in link works.
	LinkLife = 24 * time.Hour
	// The use of a credential is recorded only once per touchEvery, so that most requests write nothing.
	touchEvery = time.Minute

	// tokenPrefix lets scanners for leaked secrets recognise Tideway's tokens.
	tokenPrefix = "tw_"

	errUnknownCredential DeniedError = "the token or session is unknown, revoked or expired"
)

// Authenticator signs users in and recognises their credentials. It keeps no state outside the database, so any number
// of servers can share the work.
type Authenticator struct {
	Users       store.Users
	Credentials store.Credentials
	Grants      store.Grants
}

// NewCredential returns a random credential and its text, which is never stored. With a life of 0 it never expires.
func (a Authenticator) NewCredential(kind models.CredentialKind, user models.UserName, life time.Duration) (*models.Credential, models.Token) {
	text := tokenPrefix + rand.Text()
	credential := &models.Credential{Hash: models.HashOf([]byte(text)), Kind: kind, UserName: user, CreatedAt: a.Credentials.Now()}
	if life > 0 {
		credential.ExpiresAt = new(credential.CreatedAt.Add(life))
	}
	return credential, models.Token(text)
}

// Authenticate returns the actor that a token or a session stands for.
func (a Authenticator) Authenticate(ctx context.Context, text models.Token, address string) (Actor, error) {
	return a.actorOf(ctx, models.HashOf([]byte(text)), address)
}

// Refresh authenticates an actor again, so that a long request notices a revoked token or role.
func (a Authenticator) Refresh(ctx context.Context, actor Actor) (Actor, error) {
	if actor.Credential == nil {
		return actor, nil
	}
	return a.actorOf(ctx, actor.Credential.Hash, actor.Address)
}

func (a Authenticator) actorOf(ctx context.Context, hash models.Hash, address string) (Actor, error) {
	credential, err := a.Credentials.Get(ctx, hash)
	if errors.Is(err, store.ErrNotFound) || credential.Kind == models.LinkCredential {
		return Actor{}, errUnknownCredential
	}
	if err == nil {
		err = a.touch(ctx, &credential)
	}
	if err != nil {
		return Actor{}, err
	}
	actor := Actor{Name: credential.UserName, Credential: &credential, Address: address}
	memberships, err := a.Users.Memberships(ctx, actor.Name)
	if err != nil {
		return Actor{}, err
	}
	for _, membership := range memberships {
		actor.Groups = append(actor.Groups, membership.GroupName)
	}
	actor.Grants, err = a.Grants.Of(ctx, actor.Name)
	return actor, err
}

func (a Authenticator) touch(ctx context.Context, credential *models.Credential) error {
	now := a.Credentials.Now()
	if credential.UsedAt != nil && now.Sub(*credential.UsedAt) < touchEvery {
		return nil
	}
	if credential.Kind == models.SessionCredential {
		credential.ExpiresAt = new(now.Add(min(sessionIdle, credential.CreatedAt.Add(SessionLife).Sub(now))))
	}
	return a.Credentials.Touch(ctx, credential.ID, credential.ExpiresAt)
}
