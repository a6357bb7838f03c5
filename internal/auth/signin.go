package auth

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const errChanged DeniedError = "the link or the user has changed meanwhile: sign in again"

// Session is the result of a successful sign-in.
type Session struct {
	User models.UserName
	Text models.Token
}

// SignIn starts a session for the user whom a provider identifies. An OpenID user is created at their first sign-in.
func (a Authenticator) SignIn(ctx context.Context, provider Provider, proof Proof, address string) (Session, error) {
	identity, err := a.Identify(ctx, provider, proof, address)
	if err != nil {
		return Session{}, err
	}
	user, err := a.userOf(ctx, identity, address)
	if err != nil {
		return Session{}, err
	}
	user.Subject, user.PasswordHash, user.Email = identity.Subject, identity.passwordHash, cmp.Or(identity.Email, user.Email)
	in := store.SignIn{User: user}
	for _, group := range identity.Groups {
		in.Groups = append(in.Groups, models.Membership{UserName: user.Name, GroupName: group, FromProvider: true})
	}
	return a.startSession(ctx, in, string(identity.Provider), address)
}

func (a Authenticator) userOf(ctx context.Context, identity Identity, address string) (models.User, error) {
	user, err := a.Users.BySubject(ctx, identity.Provider, identity.Subject)
	if !errors.Is(err, store.ErrNotFound) {
		return user, err
	}
	user, err = a.Users.Like(ctx, identity.Name)
	switch {
	case errors.Is(err, store.ErrNotFound) && identity.Subject != "":
		return a.createUser(ctx, identity, address)
	case err == nil && (user.Provider != identity.Provider || user.Subject != ""):
		// Someone who can choose their name at the provider must not be able to take over another user.
		return user, denyf("another user is called %s here: ask an admin to delete that one", user.Name)
	case err == nil && identity.trust != nameVerified:
		return user, denyf("the sign-in provider does not say that it has verified the address %s, which a user here has: "+
			"ask an admin to have it verified there, or to delete that user", identity.Name)
	default:
		return user, err
	}
}

// unverifiedPrefix is put before a user name that is an unverified email address. Anyone could have entered the
// address, so the user must not get the roles and approvals that are meant for its real owner.
const unverifiedPrefix = "unverified:"

func (a Authenticator) createUser(ctx context.Context, identity Identity, address string) (models.User, error) {
	user := models.User{Name: identity.Name, Provider: identity.Provider, Subject: identity.Subject, CreatedAt: a.Credentials.Now()}
	if identity.trust == nameUnverified {
		user.Name = unverifiedPrefix + user.Name
	}
	if err := CheckName(user.Name); err != nil {
		return user, DeniedError(err.Error())
	}
	entry := models.AuditEntry{Actor: user.Name, Via: string(user.Provider), Address: address, Action: "user.create", Target: string(user.Name)}
	err := a.Users.Create(store.Audited(ctx, entry), user, nil, nil)
	if errors.Is(err, store.ErrExists) {
		err = denyf("a user called %s has been added already: sign in again, or ask an admin to delete that one", user.Name)
	}
	return user, err
}

const errUnknownLink DeniedError = "this link has been used or has expired: ask an admin to run `tideway users link`"

// LinkUser returns the user whom a link would sign in, without using the link up.
func (a Authenticator) LinkUser(ctx context.Context, link models.Token) (models.User, models.CredentialID, error) {
	credential, err := a.Credentials.Get(ctx, models.HashOf([]byte(link)))
	if errors.Is(err, store.ErrNotFound) || err == nil && credential.Kind != models.LinkCredential {
		err = errUnknownLink
	}
	if err != nil {
		return models.User{}, 0, err
	}
	user, err := a.Users.Get(ctx, credential.UserName)
	return user, credential.ID, err
}

// SignInByLink uses up a link and starts a session. If password is not "", it also becomes the user's password.
func (a Authenticator) SignInByLink(ctx context.Context, link models.Token, password, address string) (_ Session, err error) {
	var in store.SignIn
	if in.User, in.Link, err = a.LinkUser(ctx, link); err == nil && password != "" {
		in.NewPassword, err = HashPassword(password)
	}
	if err != nil {
		return Session{}, err
	}
	return a.startSession(ctx, in, string(models.LinkCredential), address)
}

func (a Authenticator) startSession(ctx context.Context, in store.SignIn, via, address string) (Session, error) {
	session := Session{User: in.User.Name}
	if in.User.Disabled {
		return session, denyf("user %s is disabled: ask an admin", session.User)
	}
	in.Session, session.Text = a.NewCredential(models.SessionCredential, session.User, sessionIdle)
	entry := models.AuditEntry{Actor: session.User, Via: via, Address: address, Action: "session.start", Target: string(session.User)}
	if in.NewPassword != "" {
		entry.Detail = "and set a password"
	}
	for _, membership := range in.Groups {
		entry.Detail = cmp.Or(entry.Detail, "in the groups") + " " + strconv.Quote(string(membership.GroupName))
	}
	err := a.Credentials.SignIn(store.Audited(ctx, entry), in)
	if errors.Is(err, store.ErrNotFound) {
		return Session{}, errChanged
	}
	return session, err
}
