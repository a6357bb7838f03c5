package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/tideway-scheduler/tideway/models"
)

const providerTimeout = 15 * time.Second

// OIDC is the Provider of users who sign in through OpenID Connect, by the code flow with PKCE.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// RedirectURL is where the provider sends people back to.
	RedirectURL string
	// Scopes are asked for beside openid.
	Scopes []string
	// UserClaim and GroupsClaim name the claims of the ID token that hold a user's name and groups.
	UserClaim, GroupsClaim string

	// provider is discovered when first needed, so that a server starts while the provider is down.
	provider atomic.Pointer[oidc.Provider]
}

// Challenge ties the answer of a provider to the browser that asked. That keeps it, so that any server can go on.
type Challenge struct{ State, Nonce, Verifier string }

// NewChallenge returns a random Challenge.
func NewChallenge() Challenge {
	return Challenge{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
}

func bounded(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout})
}

func (o *OIDC) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := o.provider.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(bounded(ctx), o.Issuer); err != nil {
			return nil, nil, providerErrorf("the sign-in provider cannot be used: %.300v; check --oidc-issuer (TIDEWAY_OIDC_ISSUER)", err)
		}
		o.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: o.ClientID, ClientSecret: o.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: o.RedirectURL, Scopes: append([]string{oidc.ScopeOpenID}, o.Scopes...),
	}, nil
}

// SignInURL returns where to send a browser.
func (o *OIDC) SignInURL(ctx context.Context, challenge Challenge) (string, error) {
	_, config, err := o.discover(ctx)
	if err != nil {
		return "", err
	}
	return config.AuthCodeURL(challenge.State, oidc.Nonce(challenge.Nonce), oauth2.S256ChallengeOption(challenge.Verifier)), nil
}

// Identify exchanges a code for an ID token, and verifies that.
func (o *OIDC) Identify(ctx context.Context, proof Proof) (Identity, error) {
	provider, config, err := o.discover(ctx)
	if err != nil {
		return Identity{}, err
	}
	tokens, err := config.Exchange(bounded(ctx), proof.Code, oauth2.VerifierOption(proof.Challenge.Verifier))
	// The rest of a refusal may quote the client's secret.
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_grant" {
		return Identity{}, DeniedError("the sign-in provider refused the code: sign in again")
	} else if ok {
		return Identity{}, providerErrorf("the sign-in provider answered %.60s: check --oidc-client-id and --oidc-client-secret", cmp.Or(refusal.ErrorCode, refusal.Response.Status))
	} else if err != nil {
		return Identity{}, providerErrorf("the sign-in provider cannot be used: %.300v", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: o.ClientID}).Verify(bounded(ctx), raw)
	if err != nil {
		return Identity{}, denyf("the sign-in provider's answer is not valid: %.300v", err)
	}
	var claims map[string]any
	if token.Nonce != proof.Challenge.Nonce || token.Subject == "" || token.Claims(&claims) != nil {
		return Identity{}, DeniedError("the sign-in provider's answer is not for this request: sign in again")
	}
	return o.identityOf(token.Subject, claims)
}

func (o *OIDC) identityOf(subject string, claims map[string]any) (Identity, error) {
	name, _ := claims[o.UserClaim].(string)
	identity := Identity{Provider: models.OIDCProvider, Name: models.UserName(name), Subject: o.Issuer + " " + subject}
	identity.Email, _ = claims["email"].(string)
	identity.unverified = o.UserClaim == "email" && fmt.Sprint(claims["email_verified"]) != "true"
	switch err := CheckName(name); {
	case name == "":
		return identity, denyf("the sign-in provider sent no claim %q: check --oidc-user-claim and --oidc-scopes", o.UserClaim)
	case err != nil:
		return identity, DeniedError(err.Error())
	case o.UserClaim == "email" && fmt.Sprint(claims["email_verified"]) == "false":
		return identity, denyf("the sign-in provider has not verified the address %s", name)
	}
	groups, isList := claims[o.GroupsClaim].([]any)
	if !isList {
		groups = []any{claims[o.GroupsClaim]}
	}
	for _, group := range groups {
		// No role can be granted to a group with any other name.
		if name, _ := group.(string); CheckName(name) == nil {
			identity.Groups = append(identity.Groups, models.GroupName(name))
		}
	}
	return identity, nil
}
