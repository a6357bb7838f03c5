package auth

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

func TestALinkSignsInOnce(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		f.addLocal("ann", "")
		use := func(link models.Token, password string) (Session, error) {
			return f.SignInByLink(f.Context(), link, password, "192.0.2.7")
		}
		older, link := f.issue(models.LinkCredential, LinkLife), f.issue(models.LinkCredential, LinkLife)
		assert.True(f, f.accepts(must(use(link, "long enough"))(f).Text))
		assert.Equal(f, []string{"session.start by ann via link from 192.0.2.7 and set a password"}, f.auditLog())
		must(f.signIn("ann", "long enough", ""))(f)

		expired := f.issue(models.LinkCredential, LinkLife)
		f.advance(LinkLife)
		for name, link := range map[string]models.Token{"used": link, "older": older, "expired": expired, "a token": f.issue(models.TokenCredential, 0)} {
			assert.ErrorIs(f, errOf(use(link, "")), errUnknownLink, name)
		}
	})
}

// signInWith signs in as if an OpenID provider had sent the claims.
func (f *fixture) signInWith(subject string, said claims) (Session, error) {
	config := &OIDC{Issuer: "issuer", UserClaim: emailClaim, GroupsClaim: "groups"}
	return f.SignIn(f.Context(), providerFunc(func(Proof) (Identity, error) { return config.identityOf(subject, said) }), Proof{}, "192.0.2.7")
}

func verified(address string) claims { return claims{"email": address, "email_verified": true} }

func TestWhichUserAnOpenIDIdentityBecomes(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		f.addLocal("local@example.com", "")
		for _, user := range []models.User{
			{Name: "Made.Before@example.com"}, {Name: "kim@example.com"},
			// An earlier release could store one address twice.
			{Name: "Twice@example.com", Subject: "issuer 8"}, {Name: "twice@example.com", Subject: "issuer 9"},
		} {
			user.Provider = models.OIDCProvider
			require.NoError(f, f.Users.Create(f.Context(), user, nil, nil))
		}
		// The steps build on each other.
		for _, step := range []struct {
			name, subject string
			said          claims
			user          models.UserName
			denied        string
		}{
			{"a new address is stored in lower case", "1", verified("Bob@Example.com"), "bob@example.com", ""},
			{"the subject outlasts a new address", "1", verified("robert@example.com"), "bob@example.com", ""},
			{"another subject cannot take the name", "2", verified("BOB@example.com"), "", "another user is called bob@"},
			{"nor that of a local user", "2", verified("local@example.com"), "", "another user is called local@"},
			{"a prepared user needs a verified address", "3", claims{"email": "made.before@example.com"}, "", "does not say that it has verified"},
			{"which matches in any case", "3", verified("made.before@EXAMPLE.com"), "Made.Before@example.com", ""},
			{"the Kelvin sign is not a k", "4", verified("\u212aim@example.com"), "\u212aim@example.com", ""},
			{"an unverified address gets a prefix", "5", claims{"email": "ann@example.com", "email_verified": false}, "unverified:ann@example.com", ""},
			{"which only one subject can have", "6", claims{"email": "ann@example.com", "email_verified": false}, "", "has been added already"},
			{"and leaves the name to its owner", "6", verified("ann@example.com"), "ann@example.com", ""},
			{"a new name must be valid", "7", verified("a&b@example.com"), "", "cannot name a user"},
			{"stored twins stay apart", "8", verified("Twice@example.com"), "Twice@example.com", ""},
			{"each by its subject", "9", verified("Twice@example.com"), "twice@example.com", ""},
		} {
			session, err := f.signInWith(step.subject, step.said)
			if assert.Equal(f, step.user, session.User, "%s: %v", step.name, err); step.denied != "" {
				assert.ErrorAs(f, err, new(DeniedError), step.name)
				assert.ErrorContains(f, err, step.denied, step.name)
			}
		}
	})
}

func TestEachSignInReplacesTheProvidersGroups(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		groupsAfter := func(groups any) []models.GroupName {
			session := must(f.signInWith("1", claims{"email": "ann@example.com", "groups": groups}))(f)
			return must(f.Authenticate(f.Context(), session.Text, ""))(f).Groups
		}
		assert.Equal(f, []models.GroupName{"Data Team", "staff"}, groupsAfter([]any{"Data Team", "staff"}))
		assert.Equal(f, []string{
			`session.start by ann@example.com via oidc from 192.0.2.7 in the groups "Data Team" "staff"`,
			"user.create by ann@example.com via oidc from 192.0.2.7",
		}, f.auditLog())
		require.NoError(f, f.Users.AddMember(f.Context(), "added", "ann@example.com"))
		assert.Equal(f, []models.GroupName{"added", "other"}, groupsAfter("other"))
	})
}
