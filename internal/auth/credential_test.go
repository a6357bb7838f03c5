package auth

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

func TestASessionEndsWhenIdleOrOld(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		f.addLocal("ann", "secret")
		busy, idle := must(f.signIn("ann", "secret", ""))(f).Text, must(f.signIn("ann", "secret", ""))(f).Text
		const step = sessionIdle - time.Hour
		for range SessionLife / step {
			f.advance(step)
			require.True(f, f.accepts(busy))
		}
		assert.False(f, f.accepts(idle))
		f.advance(step)
		assert.False(f, f.accepts(busy))
	})
}

func TestWhichCredentialsAuthenticate(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		f.addLocal("ann", "")
		endless, hourly := f.issue(models.TokenCredential, 0), f.issue(models.TokenCredential, time.Hour)
		assert.Regexp(f, `^tw_\w{26}$`, endless)
		assert.False(f, f.accepts("tw_unknown"))
		assert.False(f, f.accepts(models.Token(models.HashOf([]byte(endless)))), "the stored hash is not a token")
		assert.False(f, f.accepts(f.issue(models.LinkCredential, LinkLife)), "a link only starts a session")

		for _, disabled := range []bool{true, false} {
			require.NoError(f, f.Users.Update(f.Context(), "ann", nil, &disabled))
			assert.Equal(f, !disabled, f.accepts(hourly))
		}
		f.advance(time.Hour)
		assert.False(f, f.accepts(hourly), "using a token does not extend it")
		assert.True(f, f.accepts(endless))
	})
}

func TestAnActorHasTheirCurrentRoles(t *testing.T) {
	t.Parallel()
	f, ctx := onSQLite(t), t.Context()
	f.addLocal("ann", "")
	actor := must(f.Authenticate(ctx, f.issue(models.TokenCredential, 0), "192.0.2.7"))(t)
	assert.Empty(t, actor.Grants)

	grants := []models.Grant{{UserName: "ann", Role: models.RoleWrite}, {GroupName: "analysts", Role: models.RoleRead}, {GroupName: "others", Role: models.RoleAdmin}}
	require.NoError(t, errors.Join(f.Grants.Add(ctx, grants), f.Users.AddMember(ctx, "analysts", "ann")))
	actor = must(f.Refresh(ctx, actor))(t)
	assert.ElementsMatch(t, grants[:2], actor.Grants)
	assert.Equal(t, []any{[]models.GroupName{"analysts"}, "192.0.2.7"}, []any{actor.Groups, actor.Address})

	must(f.Credentials.RevokeToken(ctx, actor.Token()))(t)
	assert.ErrorIs(t, errOf(f.Refresh(ctx, actor)), errUnknownCredential)
	assert.Equal(t, Operator("root"), must(f.Refresh(ctx, Operator("root")))(t))
}
