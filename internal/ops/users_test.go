package ops_test

import (
	"context"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/models"
)

const password = "correct horse"

func signIn(e *env, given ops.Credentials) models.Token {
	return must(e.Sessions.SignIn(e.Context(), given))(e).Text
}

func works(e *env, token models.Token) bool {
	return errOf(e.Sessions.Authenticate(e.Context(), token, "")) == nil
}

func TestRolesAndAuditOfUsersGroupsAndGrants(t *testing.T) {
	member, grant := ops.Member{Group: "g", User: "bob"}, ops.RoleChange{Group: "g", Project: "sales", Roles: needs(read, write)}
	checkOperations(withSales(t),
		operation{all, needs(admin), `user.create bob {"name":"bob"}`, func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Users.Create(ctx, ops.NewUser{Name: "bob", Password: password}))
		}},
		operation{all, needs(admin), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Users.List(ctx, ops.Paging{}))
		}},
		operation{all, needs(admin), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Users.Get(ctx, "bob"))
		}},
		operation{all, needs(admin), `user.update bob {"email":"b@example.com"}`, func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Users.Update(ctx, "bob", ops.UserChange{Email: new("b@example.com")}))
		}},
		operation{all, needs(admin), "user.password bob", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Users.SetPassword(ctx, "bob", ops.NewPassword{Password: password}))
		}},
		operation{all, needs(admin), "user.link bob", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Users.CreateLink(ctx, "bob"))
		}},
		operation{all, needs(admin), "token.create bob ci", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tokens.Create(ctx, ops.NewToken{Name: "ci", User: "bob"}))
		}},
		operation{all, needs(admin), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tokens.List(ctx, ops.TokenQuery{User: "bob"}))
		}},
		operation{all, needs(admin), "group.add g bob", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Groups.AddMember(ctx, member))
		}},
		operation{all, needs(admin), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Groups.List(ctx, ops.Paging{}))
		}},
		operation{all, needs(admin), "group.remove g bob", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Groups.RemoveMember(ctx, member))
		}},
		operation{"sales", needs(admin), "role.grant group g read, write", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Grants.Add(ctx, grant))
		}},
		operation{"sales", needs(admin), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Grants.List(ctx, ops.ProjectQuery{OfProject: ops.OfProject{Project: "sales"}}))
		}},
		operation{"sales", needs(admin), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Audit.List(ctx, ops.AuditQuery{OfProject: ops.OfProject{Project: "sales"}}))
		}},
		operation{"sales", needs(admin), "role.revoke group g read, write", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Grants.Revoke(ctx, grant))
		}},
		operation{all, needs(admin), "user.delete bob", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Users.Delete(ctx, "bob"))
		}},
	)
}

func TestRefusalsOfUsersGroupsAndGrants(t *testing.T) {
	e := withSales(t)
	boss, bob := addUser(e, "boss", all, admin), addUser(e, "bob", all)
	must(e.Users.Create(boss, ops.NewUser{Name: "kim@example.com", Provider: models.OIDCProvider}))(e)
	must(e.Users.Update(boss, "bob", ops.UserChange{Disabled: new(true)}))(e)
	checkRefusals(e,
		refusal{errOf(e.Users.Create(boss, ops.NewUser{Name: "a&b"})), ops.Invalid, "cannot name a user"},
		refusal{errOf(e.Users.Create(boss, ops.NewUser{Name: "a", Groups: []models.GroupName{" "}})), ops.Invalid, "cannot name a group"},
		refusal{errOf(e.Users.Create(boss, ops.NewUser{Name: "a", Password: "short"})), ops.Invalid, "a password takes"},
		refusal{errOf(e.Users.Create(boss, ops.NewUser{Name: "a", Password: password, Provider: models.OIDCProvider})), ops.Invalid, "has no password"},
		refusal{errOf(e.Users.Create(boss, ops.NewUser{Name: "KIM@example.com"})), ops.Conflict, "there is a user kim@example.com already"},
		refusal{errOf(e.Users.CreateLink(boss, "kim@example.com")), ops.Conflict, "signs in through OpenID Connect"},
		refusal{errOf(e.Users.CreateLink(boss, "bob")), ops.Conflict, "is disabled"},
		refusal{errOf(e.Users.Update(boss, "boss", ops.UserChange{Disabled: new(true)})), ops.Conflict, "cannot disable yourself"},
		refusal{errOf(e.Users.Delete(boss, "boss")), ops.Conflict, "cannot delete yourself"},
		refusal{errOf(e.Users.SetPassword(boss, "boss", ops.NewPassword{Password: password})), ops.Forbidden, "a token cannot give its own user a first password"},
		refusal{errOf(e.Groups.AddMember(boss, ops.Member{Group: "g", User: "eve"})), ops.NotFound, `there is no user "eve"`},
		refusal{errOf(e.Groups.RemoveMember(boss, ops.Member{Group: "g", User: "bob"})), ops.NotFound, "is not in group"},
		refusal{errOf(e.Grants.Add(boss, ops.RoleChange{User: "eve", Roles: needs(read)})), ops.NotFound, `there is no user "eve"`},
		refusal{errOf(e.Grants.Add(boss, ops.RoleChange{User: "bob", Group: "g", Roles: needs(read)})), ops.Invalid, "either a user or a group"},
		refusal{errOf(e.Grants.Add(boss, ops.RoleChange{User: "bob", Roles: needs("reed")})), ops.Invalid, `did you mean "read"`},
		refusal{errOf(e.Grants.Add(boss, ops.RoleChange{User: "bob", Roles: needs(read), Project: "*"})), ops.Invalid, "cannot be a project"},
		refusal{errOf(e.Grants.Revoke(boss, ops.RoleChange{User: "bob", Roles: needs(read)})), ops.NotFound, "was not granted all"},
		refusal{errOf(e.Grants.Revoke(boss, ops.RoleChange{User: "boss", Roles: needs(admin)})), ops.Conflict, "from yourself"},
		refusal{errOf(e.Tokens.Create(e.Ctx, ops.NewToken{Name: "a"})), ops.Invalid, "with --user"},
		refusal{errOf(e.Tokens.Create(boss, ops.NewToken{Name: "a", ExpiresIn: "-1d"})), ops.Invalid, "is not a time to come"},
		refusal{errOf(e.Tokens.Revoke(bob, 1)), ops.NotFound, "there is no token 1"},
		refusal{errOf(e.Sessions.SignIn(e.Context(), ops.Credentials{})), ops.Invalid, "give a user and a password"},
		refusal{errOf(e.Sessions.SignIn(e.Context(), ops.Credentials{Link: "tw_x", Password: "short"})), ops.Invalid, "a password takes"},
		refusal{errOf(e.Users.OfLink(e.Context(), "tw_x")), ops.Unauthenticated, "has been used or has expired"},
	)
}

func TestRolesComeThroughGroupsAndGoAtOnce(t *testing.T) {
	opstest.Each(t, func(e *env) {
		e.Deploy("sales", "daily.yaml", dailyFile)
		must(e.Users.Create(e.Ctx, ops.NewUser{Name: "bob@example.com", Groups: []models.GroupName{"idle"}}))(e)
		token := must(e.Tokens.Create(e.Ctx, ops.NewToken{Name: "a", User: "bob@example.com"}))(e).Token
		reads := func() bool { return errOf(e.Dags.Get(with(e, token), "sales.daily")) == nil }
		grant := ops.RoleChange{Group: "analysts", Roles: needs(read), Project: "sales"}
		must(e.Grants.Add(e.Ctx, grant))(e)
		must(e.Grants.Add(e.Ctx, ops.RoleChange{Group: "others", Roles: needs(write), Project: "sales"}))(e)
		assert.False(e, reads())

		must(e.Groups.AddMember(e.Ctx, ops.Member{Group: "analysts", User: "bob@example.com"}))(e)
		assert.True(e, reads())
		bob, own, others := []models.UserName{"bob@example.com"}, ops.Grant{Group: "analysts", Role: read, Project: "sales"}, ops.Grant{Group: "others", Role: write, Project: "sales"}
		assert.Equal(e, []ops.Group{
			{Name: "analysts", Members: bob, Grants: []ops.Grant{own}},
			{Name: "idle", Members: bob, Grants: []ops.Grant{}},
			{Name: "others", Members: []models.UserName{}, Grants: []ops.Grant{others}},
		}, must(e.Groups.List(e.Ctx, ops.Paging{}))(e).Items)
		assert.Equal(e, []ops.Grant{own}, must(e.Users.List(e.Ctx, ops.Paging{}))(e).Items[0].Grants)
		assert.Equal(e, []ops.Grant{own}, must(e.Grants.Visible(with(e, token), all))(e))
		assert.Equal(e, []ops.Grant{own, others}, must(e.Grants.Visible(as(e, "sales", admin), all))(e))
		assert.Empty(e, must(e.Grants.List(as(e, "hr", admin), ops.ProjectQuery{}))(e).Items)
		assert.Empty(e, must(e.Audit.List(as(e, "hr", admin), ops.AuditQuery{}))(e).Items)

		must(e.Grants.Revoke(e.Ctx, grant))(e)
		assert.False(e, reads())
		must(e.Grants.Add(e.Ctx, ops.RoleChange{User: "Bob@Example.com", Roles: needs(read)}))(e)
		assert.True(e, reads(), "an address names its user in any letter case")
	})
}

func TestTheFirstAdminGetsLinksUntilTheySignIn(t *testing.T) {
	opstest.Each(t, func(e *env) {
		require.NotNil(e, must(e.Users.Welcome(e.Ctx))(e))
		link := models.Token(path.Base(must(e.Users.Welcome(e.Ctx))(e).URL))
		assert.Equal(e, models.UserName("admin"), must(e.Users.OfLink(e.Context(), link))(e))
		session := signIn(e, ops.Credentials{Link: link})
		assert.Equal(e, []ops.Grant{{User: "admin", Role: admin}}, must(e.Users.Me(with(e, session)))(e).Grants)
		assert.Nil(e, must(e.Users.Welcome(e.Ctx))(e))

		require.NoError(e, e.Sessions.SignOut(with(e, session)))
		assert.False(e, works(e, session))
		assert.Equal(e, models.Action("session.end"), auditLog(e)[0].Action)
	})
}

func TestNoFirstAdminIsMadeIfThereIsAnAdmin(t *testing.T) {
	e := withSales(t)
	addUser(e, "boss", all, admin)
	assert.Nil(t, must(e.Users.Welcome(e.Ctx))(e))
	assert.Len(t, must(e.Users.List(e.Ctx, ops.Paging{}))(e).Items, 1)
}

func TestANewPasswordEndsTheOtherSessions(t *testing.T) {
	e := withSales(t)
	must(e.Users.Create(e.Ctx, ops.NewUser{Name: "ann", Password: "short", Imported: true}))(e)
	old := ops.Credentials{User: "ann", Password: "short"}
	here, elsewhere := signIn(e, old), signIn(e, old)
	token := must(e.Tokens.Create(with(e, here), ops.NewToken{Name: "a"}))(e).Token
	checkRefusals(e, refusal{errOf(e.Users.SetPassword(with(e, here), "ann", ops.NewPassword{Password: password})), ops.Invalid, "the current password is wrong"})

	must(e.Users.SetPassword(with(e, here), "ann", ops.NewPassword{Password: password, Current: "short"}))(e)
	assert.Equal(t, []bool{true, false, true}, []bool{works(e, here), works(e, elsewhere), works(e, token)})
	checkRefusals(e, refusal{errOf(e.Sessions.SignIn(e.Context(), old)), ops.Unauthenticated, "the name or the password is wrong"})

	for _, disabled := range []bool{true, false} {
		must(e.Users.Update(e.Ctx, "ann", ops.UserChange{Disabled: &disabled}))(e)
	}
	assert.Equal(t, []bool{false, true}, []bool{works(e, here), works(e, token)}, "disabling a user ends their sessions for good")
}

func TestATokenLimitsWhatIsMadeWithIt(t *testing.T) {
	opstest.Each(t, func(e *env) {
		boss, ann := addUser(e, "boss", all, admin), addUser(e, "ann", all)
		create := func(ctx context.Context, request ops.NewToken) ops.Token {
			return must(e.Tokens.Create(ctx, request))(e)
		}
		leaked, sibling := create(boss, ops.NewToken{Name: "a", ExpiresIn: "1h"}), create(boss, ops.NewToken{Name: "b"})
		child := create(with(e, leaked.Token), ops.NewToken{Name: "c", ExpiresIn: "90d"})
		grandchild := create(with(e, child.Token), ops.NewToken{Name: "d", User: "ann"})
		link := must(e.Users.CreateLink(with(e, child.Token), "ann"))(e)
		assert.WithinDuration(e, *leaked.ExpiresAt, *grandchild.ExpiresAt, 0)
		assert.Equal(e, []string{"test", "d"}, each(must(e.Tokens.List(ann, ops.TokenQuery{}))(e).Items, func(t ops.Token) string { return t.Name + string(t.Token) }))

		assert.Equal(e, []models.CredentialID{child.ID, grandchild.ID}, must(e.Tokens.Revoke(boss, leaked.ID))(e).AlsoRevoked)
		assert.Equal(e, []any{models.Action("token.revoke"), "token 1 (test)"}, []any{auditLog(e)[0].Action, auditLog(e)[0].Via})
		assert.Equal(e, []bool{false, false, false, true}, each([]ops.Token{leaked, child, grandchild, sibling}, func(t ops.Token) bool { return works(e, t.Token) }))
		assert.Error(e, errOf(e.Users.OfLink(e.Context(), models.Token(path.Base(link.URL)))))
	})
}
