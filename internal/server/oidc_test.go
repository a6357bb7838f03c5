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
	// asked is the latest request for a code, and claims go into the token for it.
	asked  url.Values
	claims map[string]any
	signer *ecdsa.PrivateKey
}

func startProvider(r *rig) *provider {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(r)
	p, mux := &provider{signer: key}, http.NewServeMux()
	reply := func(w http.ResponseWriter, value any) {
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(r, json.NewEncoder(w).Encode(value))
	}
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]any{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys",
			"id_token_signing_alg_values_supported": []string{"ES256"},
		})
	})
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
		signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: p.signer}, nil))(r)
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

func TestOpenIDConnect(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		p := startProvider(r)
		r = r.another(func(c *Config) {
			c.OIDC = &auth.OIDC{Issuer: p.URL, ClientID: "tideway", ClientSecret: "shh", RedirectURL: c.Site.URL() + web.OIDCCallbackPath, UserClaim: "email", GroupsClaim: "groups"}
		})
		must(r.ops.Grant(r.ctx, ops.RoleChange{Group: "Data Team", Roles: []models.Role{models.RoleRead}}))(r)
		me := func(claims map[string]any) ops.User {
			got := p.signIn(r, claims)
			require.Equal(r, "/account", got.header.Get("Location"), got.body)
			return get[ops.User](r, got.session(), "GET me", "")
		}
		first := me(map[string]any{"sub": "1", "email": "ann@example.com", "groups": []string{"Data Team"}})
		assert.Equal(r, []any{models.UserName("ann@example.com"), []ops.Grant{{Group: "Data Team", Role: models.RoleRead}}}, []any{first.Name, first.Grants})
		renamed := me(map[string]any{"sub": "1", "email": "ann.b@example.com", "groups": "other"})
		assert.Equal(r, []any{first.Name, []models.GroupName{"other"}, []ops.Grant{}}, []any{renamed.Name, renamed.Groups, renamed.Grants})

		must(r.ops.CreateUser(r.ctx, ops.NewUser{Name: "new@example.com", Provider: models.OIDCProvider, Roles: []models.Role{models.RoleAdmin}}))(r)
		assert.Contains(r, p.signIn(r, map[string]any{"sub": "4", "email": "new@example.com"}).body, "does not say that it has verified")
		assert.Len(r, me(map[string]any{"sub": "2", "email": "new@example.com", "email_verified": true}).Grants, 1)

		r.user("local@example.com", "", models.RoleAdmin)
		for want, claims := range map[string]map[string]any{
			"another user is called local": {"sub": "3", "email": "local@example.com", "email_verified": true},
			"another user is called new":   {"sub": "3", "email": "new@example.com"},
			"has not verified":             {"sub": "3", "email": "x@example.com", "email_verified": false},
			"sent no claim":                {"sub": "3"},
			"not for this request":         {"sub": "1", "email": "ann@example.com", "nonce": "other"},
			"expected audience":            {"sub": "1", "email": "ann@example.com", "aud": "other"},
			"is expired":                   {"sub": "1", "email": "ann@example.com", "exp": 1},
		} {
			got := p.signIn(r, claims)
			assert.Equal(r, http.StatusUnauthorized, got.status, want)
			assert.Contains(r, got.body, want)
		}
		p.mu.Lock()
		p.signer = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(r)
		p.mu.Unlock()
		assert.Contains(r, p.signIn(r, map[string]any{"sub": "1", "email": "ann@example.com"}).body, "signature")
	})
}
