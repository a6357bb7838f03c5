package auth

import (
	"context"
	"fmt"

	"github.com/tideway-scheduler/tideway/models"
)

type Provider interface {
	// Identify returns the user who has given the proof, or a DeniedError.
	Identify(ctx context.Context, proof Proof) (Identity, error)
}

// Proof holds a password or an OpenID code, with which a user signs in. Each provider reads only its own fields.
type Proof struct {
	User     models.UserName
	Password string
	// Code is the authorization code that an OpenID provider returned for the sign-in that began with Challenge.
	Code      string
	Challenge Challenge
}

// Identity describes the user whom a provider has identified.
type Identity struct {
	Provider models.Provider
	Name     models.UserName
	// Subject is the provider's id for the user, which stays the same when the name changes. Local users have none.
	Subject string
	Email   string
	Groups  []models.GroupName
	trust   nameTrust
	// passwordHash is the hash that the password was checked against. The sign-in fails if it has changed since.
	passwordHash string
}

// nameTrust says how far a provider vouches that a name belongs to the user who signs in.
type nameTrust int

const (
	nameVerified nameTrust = iota
	// nameUnconfirmed means that the name is an email address, and the provider does not say whether it is verified.
	nameUnconfirmed
	// nameUnverified means that the name is an email address, and the provider says that it is not verified.
	nameUnverified
)

// DeniedError refuses a sign-in or a credential. Its text is meant for the person who was refused.
type DeniedError string

func (e DeniedError) Error() string { return string(e) }

func denyf(format string, args ...any) error { return DeniedError(fmt.Sprintf(format, args...)) }

// ProviderError says that a provider is down or is set up wrongly. It does not count as a failed sign-in.
type ProviderError struct{ error }

func providerErrorf(format string, args ...any) error {
	return ProviderError{fmt.Errorf(format, args...)}
}
