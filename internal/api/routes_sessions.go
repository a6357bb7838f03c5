package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// SignedIn says whose session has begun. The session itself is in a cookie.
type SignedIn struct {
	User models.UserName `json:"user,omitempty"`
}

// OfToken names a token.
type OfToken struct {
	ID models.CredentialID `path:"token_id"`
}

// The routes of sessions and tokens.
var (
	SignIn      = Route[With[ops.Credentials], SignedIn]{"sign-in", http.MethodPost, Prefix + "/session", "Start a session"}
	SignOut     = Route[None, SignedIn]{"sign-out", http.MethodDelete, Prefix + "/session", "End the session"}
	GetMe       = Route[None, ops.User]{"get-me", http.MethodGet, Prefix + "/me", "Describe the user who asks"}
	ListTokens  = Route[ops.TokenQuery, ops.Page[ops.Token]]{"list-tokens", http.MethodGet, Prefix + "/tokens", "List tokens"}
	CreateToken = Route[With[ops.NewToken], ops.Token]{"create-token", http.MethodPost, Prefix + "/tokens", "Create a token"}
	RevokeToken = Route[OfToken, ops.Token]{"revoke-token", http.MethodDelete, Prefix + "/tokens/{token_id}", "Revoke a token"}
)

type sessionResponse struct {
	Cookie string `header:"Set-Cookie"`
	Body   SignedIn
}

func serveSessions(a *API, o *ops.Ops) {
	register(a, SignIn, nil, func(ctx context.Context, in With[ops.Credentials]) (*sessionResponse, error) {
		session, err := o.Sessions.SignIn(ctx, in.Body)
		return &sessionResponse{Cookie: a.Site.Session(session.Text).String(), Body: SignedIn{session.User}}, err
	})
	register(a, SignOut, nil, func(ctx context.Context, _ None) (*sessionResponse, error) {
		return &sessionResponse{Cookie: a.Site.Session("").String()}, o.Sessions.SignOut(ctx)
	})
	serve(a, GetMe, func(ctx context.Context, _ None) (ops.User, error) { return o.Users.Me(ctx) })
	serve(a, ListTokens, o.Tokens.List)
	serve(a, CreateToken, func(ctx context.Context, in With[ops.NewToken]) (ops.Token, error) {
		return o.Tokens.Create(ctx, in.Body)
	})
	serve(a, RevokeToken, func(ctx context.Context, in OfToken) (ops.Token, error) { return o.Tokens.Revoke(ctx, in.ID) })
}
