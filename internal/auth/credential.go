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
	// SessionLife is when a session ends that has never gone unused for sessionIdle.
	SessionLife = 7 * 24 * time.Hour
	// LinkLife is how long a sign-in link works.
	LinkLife = 24 * time.Hour
	// touchEvery spares most requests a write.
	touchEvery = time.Minute

	// tokenPrefix lets scanners for leaked secrets find ours.
	tokenPrefix = "tw_"

	errUnknownCredential DeniedError = "the token or session is unknown, revoked or expired"
)

// Authenticator lets users in. All that it knows is in the database, so any number of servers share it.
type Authenticator struct{ Store *store.Store }

// NewCredential returns a random credential, and the text that stands for it. A life of 0 is endless.
func (g Authenticator) NewCredential(kind models.CredentialKind, user models.UserName, life time.Duration) (*models.Credential, models.Token) {
	text := tokenPrefix + rand.Text()
	credential := &models.Credential{Hash: models.HashOf([]byte(text)), Kind: kind, UserName: user, CreatedAt: g.Store.Now()}
	if life > 0 {
		credential.ExpiresAt = new(credential.CreatedAt.Add(life))
	}
	return credential, models.Token(text)
}

// Authenticate returns the actor that a token or a session stands for.
func (g Authenticator) Authenticate(ctx context.Context, text models.Token, address string) (Actor, error) {
	return g.actorOf(ctx, models.HashOf([]byte(text)), address)
}

// Refresh returns an actor as they are now, for a request that lasts.
func (g Authenticator) Refresh(ctx context.Context, actor Actor) (Actor, error) {
	if actor.Credential == nil {
		return actor, nil
	}
	return g.actorOf(ctx, actor.Credential.Hash, actor.Address)
}

func (g Authenticator) actorOf(ctx context.Context, hash models.Hash, address string) (Actor, error) {
	credential, err := g.Store.Credentials.Get(ctx, hash)
	if errors.Is(err, store.ErrNotFound) || credential.Kind == models.LinkCredential {
		return Actor{}, errUnknownCredential
	}
	if err == nil {
		err = g.touch(ctx, &credential)
	}
	if err != nil {
		return Actor{}, err
	}
	actor := Actor{Name: credential.UserName, Credential: &credential, Address: address}
	memberships, err := g.Store.Users.Memberships(ctx, actor.Name)
	if err != nil {
		return Actor{}, err
	}
	for _, membership := range memberships {
		actor.Groups = append(actor.Groups, membership.GroupName)
	}
	actor.Grants, err = g.Store.Grants.Of(ctx, actor.Name)
	return actor, err
}

func (g Authenticator) touch(ctx context.Context, credential *models.Credential) error {
	now := g.Store.Now()
	if credential.UsedAt != nil && now.Sub(*credential.UsedAt) < touchEvery {
		return nil
	}
	if credential.Kind == models.SessionCredential {
		credential.ExpiresAt = new(now.Add(min(sessionIdle, credential.CreatedAt.Add(SessionLife).Sub(now))))
	}
	return g.Store.Credentials.Touch(ctx, credential.ID, credential.ExpiresAt)
}
