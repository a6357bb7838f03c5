package web

import (
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

type accountPage struct {
	ops.User
	Tokens []ops.Token
}

func (s *site) account(r *http.Request) (*view, error) {
	me, err := s.Ops.Me(r.Context())
	if err != nil {
		return nil, err
	}
	tokens, err := s.Ops.Tokens(r.Context(), ops.TokenQuery{User: me.Name, Paging: ops.Paging{Limit: ops.MaxPageSize}})
	return &view{Template: "account", Title: "Account", Data: accountPage{User: me, Tokens: tokens.Items}}, err
}
