package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const providerTimeout = 15 * time.Second

// OIDC is the Provider of users who sign in through OpenID Connect, by the code flow with PKCE.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// RedirectURL is the Tideway URL to which the provider redirects the browser after a sign-in.
	RedirectURL string
	// Scopes are requested in addition to openid.
	Scopes []string
	// UserClaim and GroupsClaim name the claims that hold a user's name and groups.
	UserClaim, GroupsClaim string

	// provider is discovered on first use, so that a server can start while the provider is down.
	provider atomic.Pointer[oidc.Provider]
}

// Challenge ties a provider's answer to the browser that began the sign-in. The browser keeps it in a cookie, so that
// any server can finish the sign-in.
type Challenge struct{ State, Nonce, Verifier string }

func NewChallenge() Challenge {
	return Challenge{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
}

func withTimeout(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout})
}

func (o *OIDC) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := o.provider.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(withTimeout(ctx), o.Issuer); err != nil {
			return nil, nil, providerErrorf("the sign-in provider cannot be used: %.300v; check --oidc-issuer (TIDEWAY_OIDC_ISSUER)", err)
		}
		o.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: o.ClientID, ClientSecret: o.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: o.RedirectURL, Scopes: o.scopesFor(provider),
	}, nil
}

// scopesFor returns the scopes to request. The scope "groups" is not standard: some providers need it, and others
// reject the sign-in. So it is left out if the provider's list of supported scopes lacks it.
func (o *OIDC) scopesFor(provider *oidc.Provider) []string {
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	listsScopes := provider.Claims(&offered) == nil && len(offered.Scopes) > 0
	return slices.DeleteFunc(append([]string{oidc.ScopeOpenID}, o.Scopes...), func(scope string) bool {
		return scope == "groups" && listsScopes && !slices.Contains(offered.Scopes, scope)
	})
}

// SignInURL returns the provider's page to which the browser is sent.
func (o *OIDC) SignInURL(ctx context.Context, challenge Challenge) (string, error) {
	_, config, err := o.discover(ctx)
	if err != nil {
		return "", err
	}
	return config.AuthCodeURL(challenge.State, oidc.Nonce(challenge.Nonce), oauth2.S256ChallengeOption(challenge.Verifier)), nil
}

// Identify exchanges a code for an ID token, verifies the token, and asks userinfo for the claims that it lacks.
func (o *OIDC) Identify(ctx context.Context, proof Proof) (Identity, error) {
	provider, config, err := o.discover(ctx)
	if err != nil {
		return Identity{}, err
	}
	tokens, err := config.Exchange(withTimeout(ctx), proof.Code, oauth2.VerifierOption(proof.Challenge.Verifier))
	// Only the code or status of a refusal is shown, since its body may quote the client secret.
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_grant" {
		return Identity{}, DeniedError("the sign-in provider refused the code: sign in again")
	} else if ok {
		return Identity{}, providerErrorf("the sign-in provider answered %.60s: check --oidc-client-id and --oidc-client-secret", cmp.Or(refusal.ErrorCode, refusal.Response.Status))
	} else if err != nil {
		return Identity{}, providerErrorf("the sign-in provider cannot be used: %.300v", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: o.ClientID}).Verify(withTimeout(ctx), raw)
	if err != nil {
		return Identity{}, denyf("the sign-in provider's answer is not valid: %.300v", err)
	}
	var said claims
	if token.Nonce != proof.Challenge.Nonce || token.Subject == "" || token.Claims(&said) != nil {
		return Identity{}, DeniedError("the sign-in provider's answer is not for this request: sign in again")
	}
	// An ID token may hold only the subject, so ask the userinfo endpoint if a needed claim is missing.
	isWhole := said[o.UserClaim] != nil && said[o.GroupsClaim] != nil && (o.UserClaim != emailClaim || said.addressVerified())
	if !isWhole && provider.UserInfoEndpoint() != "" {
		userinfo, err := askUserinfo(ctx, provider, tokens, token.Subject)
		if err != nil {
			return Identity{}, err
		}
		said.complete(userinfo)
	}
	return o.identityOf(token.Subject, said)
}

func askUserinfo(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, subject string) (said claims, _ error) {
	userinfo, err := provider.UserInfo(withTimeout(ctx), oauth2.StaticTokenSource(tokens))
	switch {
	case err != nil && (strings.HasPrefix(err.Error(), "401 ") || strings.HasPrefix(err.Error(), "403 ")):
		// Some providers, such as AD FS, deny access to userinfo. Go on with the claims of the ID token alone.
		return nil, nil
	case err != nil:
		// Fail the sign-in, since going on without the groups from userinfo would remove the user from those groups.
		return nil, providerErrorf("the sign-in provider's userinfo cannot be read: %.300v", err)
	case userinfo.Subject != subject || userinfo.Claims(&said) != nil:
		return nil, DeniedError("the sign-in provider's userinfo is about someone else: sign in again")
	default:
		return said, nil
	}
}
