package web

import (
	"cmp"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

type usersPage struct {
	ops.Page[ops.User]
	Groups []ops.Group
	Grants []ops.Grant
	Tokens []ops.Token
}

func (s *site) users(r *http.Request) (*view, error) {
	ctx := r.Context()
	users, usersErr := s.Ops.Users.List(ctx, pagingOf(r, rowsPerPage))
	groups, groupsErr := s.Ops.Groups.List(ctx, fullPage)
	grants, grantsErr := s.Ops.Grants.List(ctx, ops.ProjectQuery{Paging: fullPage})
	tokens, tokensErr := s.Ops.Tokens.List(ctx, ops.TokenQuery{Paging: fullPage})
	page := usersPage{Page: users, Groups: groups.Items, Grants: grants.Items, Tokens: tokens.Items}
	return &view{Template: "users", Title: "Users", Live: true, Data: page}, cmp.Or(usersErr, groupsErr, grantsErr, tokensErr)
}

type accountPage struct {
	ops.User
	Tokens []ops.Token
}

func (s *site) account(r *http.Request) (*view, error) {
	me, err := s.Ops.Users.Me(r.Context())
	if err != nil {
		return nil, err
	}
	tokens, err := s.Ops.Tokens.List(r.Context(), ops.TokenQuery{User: me.Name, Paging: fullPage})
	return &view{Template: "account", Title: "Account", Data: accountPage{User: me, Tokens: tokens.Items}}, err
}
