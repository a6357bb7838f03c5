package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// SignedIn names the user who has signed in. The session's token is sent in a cookie.
type SignedIn struct {
	User models.UserName `json:"user,omitempty"`
}

type OfToken struct {
	ID models.CredentialID `path:"token_id"`
}

var (
	SignIn      = Route[With[ops.Credentials], SignedIn]{"sign-in", http.MethodPost, Prefix + "/session", "Start a session"}
	SignOut     = Route[None, SignedIn]{"sign-out", http.MethodDelete, Prefix + "/session", "End the session"}
	ListTokens  = Route[ops.TokenQuery, ops.Page[ops.Token]]{"list-tokens", http.MethodGet, Prefix + "/tokens", "List tokens"}
	CreateToken = Route[With[ops.NewToken], ops.Token]{"create-token", http.MethodPost, Prefix + "/tokens", "Create a token"}
	RevokeToken = Route[OfToken, ops.Token]{"revoke-token", http.MethodDelete, Prefix + "/tokens/{token_id}", "Revoke a token"}
)

type sessionResponse struct {
	Cookie string `header:"Set-Cookie"`
	Body   SignedIn
}

func serveSessions(a *API, sessions ops.Sessions, tokens ops.Tokens) {
	register(a, SignIn, "", func(ctx context.Context, in With[ops.Credentials]) (*sessionResponse, error) {
		session, err := sessions.SignIn(ctx, in.Body)
		return &sessionResponse{Cookie: a.Site.Session(session.Text).String(), Body: SignedIn{session.User}}, err
	})
	register(a, SignOut, "", func(ctx context.Context, _ None) (*sessionResponse, error) {
		return &sessionResponse{Cookie: a.Site.Session("").String()}, sessions.SignOut(ctx)
	})
	serve(a, ListTokens, tokens.List)
	serve(a, CreateToken, withBody(tokens.Create))
	serve(a, RevokeToken, func(ctx context.Context, in OfToken) (ops.Token, error) { return tokens.Revoke(ctx, in.ID) })
}
