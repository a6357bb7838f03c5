package auth

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLengthOfAPassword(t *testing.T) {
	for password, valid := range map[string]struct{ chosen, imported bool }{
		"1234567":               {false, true},
		"éééé":                  {false, true},
		"12345678":              {true, true},
		strings.Repeat("a", 72): {true, true},
		strings.Repeat("é", 37): {},
	} {
		assert.Equal(t, valid.chosen, CheckPassword(password) == nil, password)
		assert.Equal(t, valid.imported, CheckOldPassword(password) == nil, password)
	}
}

func TestOnlyTheRightPasswordSignsIn(t *testing.T) {
	t.Parallel()
	f, longest := onSQLite(t), strings.Repeat("a", longestPassword)
	f.addLocal("ann", longest)
	f.addLocal("new", "")
	for name, proof := range map[string]Proof{
		"wrong":                    {User: "ann", Password: "guess"},
		"beyond what bcrypt reads": {User: "ann", Password: longest + "b"},
		"unknown user":             {User: "bob", Password: longest},
		"user without a password":  {User: "new"},
	} {
		assert.ErrorIs(t, errOf(f.signIn(proof.User, proof.Password, "")), errWrongPassword, name)
	}
	assert.Empty(t, f.auditLog())

	assert.True(t, f.accepts(must(f.signIn("ann", longest, "192.0.2.7"))(t).Text))
	assert.Equal(t, []string{"session.start by ann via local from 192.0.2.7"}, f.auditLog())

	require.NoError(t, f.Users.Update(t.Context(), "ann", nil, new(true)))
	assert.EqualError(t, errOf(f.signIn("ann", longest, "")), "user ann is disabled: ask an admin")
}

// providerFunc is a Provider whose answer the test decides.
type providerFunc func(Proof) (Identity, error)

func (p providerFunc) Identify(_ context.Context, proof Proof) (Identity, error) { return p(proof) }

func TestASignInFailsIfThePasswordChangesMeanwhile(t *testing.T) {
	t.Parallel()
	f := onSQLite(t)
	f.addLocal("ann", "old")
	_, err := f.SignIn(t.Context(), providerFunc(func(proof Proof) (Identity, error) {
		identity, err := Passwords{f.Users}.Identify(t.Context(), proof)
		require.NoError(t, f.Users.SetPassword(t.Context(), "ann", "another hash", 0))
		return identity, err
	}), Proof{User: "ann", Password: "old"}, "")
	assert.ErrorIs(t, err, errChanged)
}
