package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

type Tokens struct{ auth auth.Authenticator }

// Token lets a program act as a user, with whatever roles the user has at the time of each request.
type Token struct {
	ID        models.CredentialID `json:"id"`
	Name      string              `json:"name"`
	User      models.UserName     `json:"user"`
	Token     models.Token        `json:"token,omitempty" doc:"Shown only when it is created"`
	CreatedAt time.Time           `json:"created_at"`
	UsedAt    *time.Time          `json:"used_at,omitempty"`
	ExpiresAt *time.Time          `json:"expires_at,omitempty"`

	AlsoRevoked []models.CredentialID `json:"also_revoked,omitempty" doc:"When it is revoked, the tokens that were made with it and have ended too"`
}

func tokenView(c *models.Credential) Token {
	return Token{ID: c.ID, Name: c.Name, User: c.UserName, CreatedAt: c.CreatedAt, UsedAt: c.UsedAt, ExpiresAt: c.ExpiresAt}
}

type TokenQuery struct {
	Paging
	User models.UserName `query:"user" doc:"If absent, everyone's for an admin, and else your own"`
}

// List returns tokens, the oldest first.
func (o Tokens) List(ctx context.Context, query TokenQuery) (page Page[Token], err error) {
	if query.User == "" && needAdmin(ctx) != nil {
		query.User = ActorOf(ctx).Name
	}
	if err := needSelfOrAdmin(ctx, query.User); err != nil {
		return page, err
	}
	rows, err := o.auth.Credentials.Tokens(ctx, models.Credential{UserName: query.User})
	if err != nil {
		return page, err
	}
	return paginate(&query.Paging, mapRows(rows, tokenView), func(t *Token) string { return keyOf(int(t.ID)) })
}

type NewToken struct {
	Name      string          `json:"name" minLength:"1" maxLength:"100" doc:"What it is for"`
	User      models.UserName `json:"user,omitempty" doc:"Yourself if absent"`
	ExpiresIn string          `json:"expires_in,omitempty" doc:"A duration such as 90d; never if absent"`
}

// Create makes a token. If the request came with a token, the new token expires no later than that token does, and is
// revoked together with it.
func (o Tokens) Create(ctx context.Context, request NewToken) (Token, error) {
	actor := ActorOf(ctx)
	if request.User == "" && actor.Credential == nil && actor.Name != "" {
		return Token{}, invalidf("user", "say which user the token is for, with --user")
	}
	request.User = cmp.Or(request.User, actor.Name)
	if err := needSelfOrAdmin(ctx, request.User); err != nil {
		return Token{}, err
	}
	if _, err := findUser(ctx, o.auth.Users, request.User); err != nil {
		return Token{}, err
	}
	var life time.Duration
	if request.ExpiresIn != "" {
		var err error
		if life, err = timetable.ParseDuration(request.ExpiresIn); err != nil || life <= 0 {
			return Token{}, invalidf("expires_in", "%.60q is not a time to come: write it as in 90d or 12h", request.ExpiresIn)
		}
	}
	credential, text := o.auth.NewCredential(models.TokenCredential, request.User, life)
	credential.Name, credential.MadeWith = request.Name, actor.Token()
	if parent := actor.Credential; credential.MadeWith != 0 && parent.ExpiresAt != nil &&
		(credential.ExpiresAt == nil || credential.ExpiresAt.After(*parent.ExpiresAt)) {
		credential.ExpiresAt = parent.ExpiresAt
	}
	if err := o.auth.Credentials.Create(audited(ctx, auditEvent{action: "token.create", target: string(request.User), detail: request.Name}), credential); err != nil {
		return Token{}, refuseIfNoUser(err, request.User)
	}
	view := tokenView(credential)
	view.Token = text
	return view, nil
}

// Revoke ends a token and the tokens that were made with it, and returns it as it was.
func (o Tokens) Revoke(ctx context.Context, id models.CredentialID) (Token, error) {
	if err := NeedSomeone(ctx); err != nil {
		return Token{}, err
	}
	rows, err := o.auth.Credentials.Tokens(ctx, models.Credential{ID: id})
	if err == nil && (id == 0 || len(rows) == 0 || needSelfOrAdmin(ctx, rows[0].UserName) != nil) {
		err = store.ErrNotFound
	}
	var others []models.CredentialID
	if err == nil {
		others, err = o.auth.Credentials.RevokeToken(audited(ctx, auditEvent{action: "token.revoke", target: string(rows[0].UserName), detail: rows[0].Name}), id)
	}
	if err != nil {
		return Token{}, refuseIf(err, store.ErrNotFound, NotFound, "there is no token %d: see `tideway tokens list`", id)
	}
	view := tokenView(&rows[0])
	view.AlsoRevoked = others
	return view, nil
}
