package auth

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/tideway-scheduler/tideway/models"
)

// fakeProvider says how an OpenID provider on loopback answers.
type fakeProvider struct {
	// claims go into the ID token, over the standard ones.
	claims   claims
	wrongKey bool
	// tokenError is the error code with which the exchange fails, if any.
	tokenError string
	// Userinfo answers with its claims, or else with the status.
	userinfo claims
	status   int
	scopes   []string
}

var challenge = Challenge{State: "state", Nonce: "nonce", Verifier: "verifier"}

func (p fakeProvider) start(t *testing.T) *OIDC {
	t.Helper()
	newKey := func() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t) }
	key, mux := newKey(), http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	serve := func(path string, status int, body any) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if path == "/token" {
				assert.Equal(t, []string{"code", challenge.Verifier}, []string{r.FormValue("code"), r.FormValue("code_verifier")})
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			assert.NoError(t, json.NewEncoder(w).Encode(body))
		})
	}
	serve("/.well-known/openid-configuration", http.StatusOK, claims{
		"issuer": server.URL, "authorization_endpoint": server.URL + "/authorize", "token_endpoint": server.URL + "/token", "jwks_uri": server.URL + "/keys",
		"userinfo_endpoint": server.URL + "/userinfo", "id_token_signing_alg_values_supported": []string{"ES256"}, "scopes_supported": p.scopes,
	})
	serve("/keys", http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public()}}})
	serve("/userinfo", cmp.Or(p.status, http.StatusOK), p.userinfo)
	if p.wrongKey {
		key = newKey()
	}
	said := map[string]any{"iss": server.URL, "aud": "tideway", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": challenge.Nonce}
	maps.Copy(said, p.claims)
	token := must(jwt.Signed(must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil))(t)).Claims(said).Serialize())(t)
	if p.tokenError == "" {
		serve("/token", http.StatusOK, claims{"access_token": "x", "token_type": "Bearer", "id_token": token})
	} else {
		serve("/token", http.StatusBadRequest, claims{"error": p.tokenError, "error_description": "the secret shh is wrong"})
	}
	return &OIDC{Issuer: server.URL, ClientID: "tideway", ClientSecret: "shh", Scopes: []string{"email", "groups"}, UserClaim: emailClaim, GroupsClaim: "groups"}
}

func TestTheProvidersAnswerIsVerified(t *testing.T) {
	t.Parallel()
	whole := claims{"sub": "1", "email": "ann@example.com", "email_verified": true, "groups": []string{"staff"}}
	// A case with neither denied nor down signs in as ann, in the group staff.
	for name, c := range map[string]struct {
		provider     fakeProvider
		denied, down string
	}{
		"all in the token":       {provider: fakeProvider{claims: whole, status: http.StatusBadGateway}},
		"all in userinfo":        {provider: fakeProvider{userinfo: whole}},
		"userinfo is not for us": {provider: fakeProvider{claims: claims{"email": "ann@example.com", "groups": "staff"}, status: http.StatusUnauthorized}},
		"userinfo is down":       {provider: fakeProvider{claims: verified("ann@example.com"), status: http.StatusBadGateway}, down: "userinfo cannot be read"},
		"userinfo of another":    {provider: fakeProvider{claims: claims{"sub": "2"}, userinfo: whole}, denied: "about someone else"},
		"another nonce":          {provider: fakeProvider{claims: claims{"nonce": "other"}}, denied: "not for this request"},
		"no subject":             {provider: fakeProvider{claims: claims{"sub": ""}}, denied: "not for this request"},
		"another audience":       {provider: fakeProvider{claims: claims{"aud": "other"}}, denied: "expected audience"},
		"expired":                {provider: fakeProvider{claims: claims{"exp": 1}}, denied: "is expired"},
		"another key":            {provider: fakeProvider{claims: whole, wrongKey: true}, denied: "signature"},
		"used code":              {provider: fakeProvider{tokenError: "invalid_grant"}, denied: "refused the code"},
		"wrong client secret":    {provider: fakeProvider{tokenError: "invalid_client"}, down: "answered invalid_client: check --oidc-client-id"},
	} {
		t.Run(name, func(t *testing.T) {
			config := c.provider.start(t)
			identity, err := config.Identify(t.Context(), Proof{Code: "code", Challenge: challenge})
			if c.denied+c.down == "" {
				require.NoError(t, err)
				assert.Equal(t, []any{models.UserName("ann@example.com"), config.Issuer + " 1", []models.GroupName{"staff"}}, []any{identity.Name, identity.Subject, identity.Groups})
				return
			}
			require.ErrorContains(t, err, c.denied+c.down)
			assert.Equal(t, c.down != "", errors.As(err, new(ProviderError)))
			assert.NotContains(t, err.Error(), "shh")
		})
	}
}

func TestTheSignInURL(t *testing.T) {
	t.Parallel()
	for offered, want := range map[string]string{"": "openid email groups", "email groups": "openid email groups", "email": "openid email"} {
		random := NewChallenge()
		address := must(fakeProvider{scopes: strings.Fields(offered)}.start(t).SignInURL(t.Context(), random))(t)
		query := must(url.Parse(address))(t).Query()
		assert.Equal(t, want, query.Get("scope"), offered)
		assert.Equal(t, []string{random.State, random.Nonce, oauth2.S256ChallengeFromVerifier(random.Verifier)},
			[]string{query.Get("state"), query.Get("nonce"), query.Get("code_challenge")})
	}

	config := fakeProvider{}.start(t)
	config.Issuer += "/wrong"
	assert.ErrorAs(t, errOf(config.SignInURL(t.Context(), challenge)), new(ProviderError))
}
