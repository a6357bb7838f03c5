package mail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/semaphore"
)

// oauthOptions are the options in a server's URL that select XOAUTH2.
var oauthOptions = []string{"token_url", "client_id", "client_secret", "refresh_token", "scope"}

// tokenSource gets access tokens from an OAuth provider, and keeps each until it expires.
type tokenSource struct {
	client clientcredentials.Config
	// lock guards the fields below. Unlike with a mutex, waiting for it ends when a task is stopped.
	lock *semaphore.Weighted
	// refreshToken is the newest refresh token, since a provider may replace it at each use. If it is empty, the client
	// credentials grant is used.
	refreshToken string
	token        *oauth2.Token
}

func newTokenSource(options url.Values) (*tokenSource, error) {
	t := &tokenSource{lock: semaphore.NewWeighted(1), refreshToken: options.Get("refresh_token"), client: clientcredentials.Config{
		TokenURL: options.Get("token_url"), ClientID: options.Get("client_id"), ClientSecret: options.Get("client_secret"),
		Scopes: strings.Fields(options.Get("scope")),
	}}
	switch u, err := url.Parse(t.client.TokenURL); {
	case err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())):
		return nil, errors.New("OAuth needs token_url: give the https:// URL at which the provider issues tokens")
	case t.client.ClientID == "" || t.client.ClientSecret+t.refreshToken == "":
		return nil, errors.New("OAuth needs client_id, and client_secret or refresh_token: add what is missing")
	}
	return t, nil
}

// accessToken returns a token that has not expired.
func (t *tokenSource) accessToken(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if err := t.lock.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer t.lock.Release(1)
	// A token whose lifetime the provider has not stated is used only once.
	if t.token.Valid() && !t.token.Expiry.IsZero() {
		return t.token.AccessToken, nil
	}
	client := t.client
	if t.refreshToken != "" {
		client.EndpointParams = url.Values{"grant_type": {"refresh_token"}, "refresh_token": {t.refreshToken}}
	}
	token, err := client.Token(ctx)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The library's own message quotes the whole answer, which may repeat the credentials.
		return "", fmt.Errorf("token_url answered %s: check client_id, client_secret, refresh_token and scope",
			strings.TrimSpace(refusal.Response.Status+" "+refusal.ErrorCode))
	} else if err != nil {
		return "", fmt.Errorf("get a token: %w", err)
	}
	if t.token = token; t.refreshToken != "" {
		t.refreshToken = cmp.Or(token.RefreshToken, t.refreshToken)
	}
	return token.AccessToken, nil
}

// forget drops the current token, which may have been revoked before it expired.
func (t *tokenSource) forget(ctx context.Context) {
	if t.lock.Acquire(ctx, 1) == nil {
		t.token = nil
		t.lock.Release(1)
	}
}
