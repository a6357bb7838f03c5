package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/web"
	"github.com/tideway-scheduler/tideway/models"
)

// provider is an OpenID provider that signs in whoever the test says.
type provider struct {
	*httptest.Server
	mu sync.Mutex
	// asked is the latest authorization request, and claims go into the ID token that answers it.
	asked  url.Values
	claims map[string]any
}

func startProvider(r *rig) *provider {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(r)
	p, mux := &provider{}, http.NewServeMux()
	reply := func(w http.ResponseWriter, value any) {
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(r, json.NewEncoder(w).Encode(value))
	}
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]any{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys",
			"id_token_signing_alg_values_supported": []string{"ES256"}, "userinfo_endpoint": p.URL + "/userinfo",
		})
	})
	mux.HandleFunc("/userinfo", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public()}}})
	})
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, request *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.asked = request.URL.Query()
		http.Redirect(w, request, p.asked.Get("redirect_uri")+"?code=granted&state="+p.asked.Get("state"), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, request *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		_, clientSecret, _ := request.BasicAuth()
		if clientSecret != "shh" || request.FormValue("code") != "granted" || oauth2.S256ChallengeFromVerifier(request.FormValue("code_verifier")) != p.asked.Get("code_challenge") {
			http.Error(w, "no", http.StatusBadRequest)
			return
		}
		standard := map[string]any{"iss": p.URL, "aud": "tideway", "exp": time.Now().Add(time.Hour).Unix(), "nonce": p.asked.Get("nonce")}
		signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil))(r)
		reply(w, map[string]any{"access_token": "x", "token_type": "Bearer", "id_token": must(jwt.Signed(signer).Claims(standard).Claims(p.claims).Serialize())(r)})
	})
	p.Server = httptest.NewServer(mux)
	r.Cleanup(p.Close)
	return p
}

// signIn goes through the flow as a browser would, and returns the last answer.
func (p *provider) signIn(r *rig, claims map[string]any) answer {
	p.mu.Lock()
	p.claims = claims
	p.mu.Unlock()
	start := r.call(nil, "GET /sign-in/oidc?next=/account", "")
	back := r.call(nil, "GET "+start.header.Get("Location"), "").header.Get("Location")
	require.Equal(r, http.StatusUnauthorized, r.call(nil, "GET "+back, "").status, "another browser cannot finish it")
	return r.call(start.session(), "GET "+back, "")
}

// serverFor starts a server whose users sign in at the provider, with the settings that the docs show.
func (p *provider) serverFor(r *rig) *rig {
	return r.another(func(c *Config) {
		c.OIDC = &auth.OIDC{
			Issuer: p.URL, ClientID: "tideway", ClientSecret: "shh", RedirectURL: c.Site.URL() + web.OIDCCallbackPath,
			Scopes: []string{"profile", "email", "groups"}, UserClaim: "email", GroupsClaim: "groups",
		}
	})
}

// user signs in, requires success, and returns the user who is signed in.
func (p *provider) user(r *rig, claims map[string]any) ops.User {
	r.Helper()
	got := p.signIn(r, claims)
	require.Equal(r, "/account", got.header.Get("Location"), got.body)
	return get[ops.User](r, got.session(), "GET me", "")
}

func TestOpenIDConnect(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	p := startProvider(r)
	r = p.serverFor(r)
	must(r.ops.Grants.Add(r.ctx, ops.RoleChange{Group: "Data Team", Roles: []models.Role{models.RoleRead}}))(r)
	first := p.user(r, map[string]any{"sub": "1", "email": "ann@example.com", "email_verified": true, "groups": []string{"Data Team"}})
	assert.Equal(r, []any{models.UserName("ann@example.com"), []ops.Grant{{Group: "Data Team", Role: models.RoleRead}}}, []any{first.Name, first.Grants})

	got := p.signIn(r, map[string]any{"sub": "1", "email": "ann@example.com", "nonce": "other"})
	assert.Equal(r, http.StatusUnauthorized, got.status)
	assert.Contains(r, got.body, "not for this request")
	assert.Equal(r, http.StatusBadGateway, p.signIn(r, map[string]any{"sub": "1"}).status, "userinfo is needed, and is down")
}
