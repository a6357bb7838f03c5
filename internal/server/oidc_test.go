package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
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
	signer *ecdsa.PrivateKey
	// scopes are the only ones that the provider accepts. Its userinfo endpoint answers with userinfo, or else with
	// status.
	scopes   []string
	userinfo map[string]any
	status   int
}

func startProvider(r *rig) *provider {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(r)
	p, mux := &provider{signer: key, scopes: []string{"openid", "profile", "email"}, status: http.StatusUnauthorized}, http.NewServeMux()
	reply := func(w http.ResponseWriter, value any) {
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(r, json.NewEncoder(w).Encode(value))
	}
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]any{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys",
			"id_token_signing_alg_values_supported": []string{"ES256"}, "userinfo_endpoint": p.URL + "/userinfo", "scopes_supported": p.scopes,
		})
	})
	mux.HandleFunc("/userinfo", func(w http.ResponseWriter, request *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if assert.Equal(r, "Bearer x", request.Header.Get("Authorization")); p.userinfo == nil {
			w.WriteHeader(p.status)
			return
		}
		reply(w, p.userinfo)
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public()}}})
	})
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, request *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.asked = request.URL.Query()
		assert.Subset(r, p.scopes, strings.Fields(p.asked.Get("scope")))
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

func (p *provider) setUserinfo(status int, claims map[string]any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status, p.userinfo = status, claims
}

func TestOpenIDConnect(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		p := startProvider(r)
		r = p.serverFor(r)
		must(r.ops.Grants.Add(r.ctx, ops.RoleChange{Group: "Data Team", Roles: []models.Role{models.RoleRead}}))(r)
		first := p.user(r, map[string]any{"sub": "1", "email": "ann@example.com", "groups": []string{"Data Team"}})
		assert.Equal(r, []any{models.UserName("ann@example.com"), []ops.Grant{{Group: "Data Team", Role: models.RoleRead}}}, []any{first.Name, first.Grants})
		renamed := p.user(r, map[string]any{"sub": "1", "email": "ann.b@example.com", "groups": "other"})
		assert.Equal(r, []any{first.Name, []models.GroupName{"other"}, []ops.Grant{}}, []any{renamed.Name, renamed.Groups, renamed.Grants})

		must(r.ops.Users.Create(r.ctx, ops.NewUser{Name: "new@example.com", Provider: models.OIDCProvider, Roles: []models.Role{models.RoleAdmin}}))(r)
		assert.Contains(r, p.signIn(r, map[string]any{"sub": "4", "email": "new@example.com"}).body, "does not say that it has verified")
		assert.Len(r, p.user(r, map[string]any{"sub": "2", "email": "new@example.com", "email_verified": true}).Grants, 1)

		r.user("local@example.com", "", models.RoleAdmin)
		for want, claims := range map[string]map[string]any{
			"another user is called local": {"sub": "3", "email": "local@example.com", "email_verified": true},
			"another user is called new":   {"sub": "3", "email": "new@example.com"},
			"more groups than":             {"sub": "3", "email": "x@example.com", "_claim_names": map[string]any{"groups": "src1"}, "_claim_sources": map[string]any{"src1": map[string]any{"endpoint": p.URL + "/groups"}}},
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

func TestClaimsComeFromUserinfoWhereTheTokenLacksThem(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	p := startProvider(r)
	p.scopes = append(p.scopes, "groups")
	r = p.serverFor(r)
	groups := []models.GroupName{"/Vertrieb/Süd", "CN=R&D (EU),OU=Groups", `CORP\Data #1`}
	for _, name := range []models.UserName{"ann@example.com", "boss@example.com"} {
		must(r.ops.Users.Create(r.ctx, ops.NewUser{Name: name, Provider: models.OIDCProvider}))(r)
	}
	must(r.ops.Grants.Add(r.ctx, ops.RoleChange{Group: groups[1], Roles: []models.Role{models.RoleRead}}))(r)

	p.setUserinfo(0, map[string]any{"sub": "1", "email": "ann@example.com", "email_verified": "true", "groups": groups})
	ann := p.user(r, map[string]any{"sub": "1"})
	assert.Equal(t, "openid profile email groups", p.asked.Get("scope"))
	assert.Equal(t, []any{models.UserName("ann@example.com"), groups, 1}, []any{ann.Name, ann.Groups, len(ann.Grants)})
	assert.Contains(t, p.signIn(r, map[string]any{"sub": "2"}).body, "about someone else")

	p.setUserinfo(0, map[string]any{"sub": "2", "email": "eve@example.com", "email_verified": true})
	assert.Contains(t, p.signIn(r, map[string]any{"sub": "2", "email": "boss@example.com"}).body, "does not say that it has verified")

	p.setUserinfo(http.StatusBadGateway, nil)
	assert.Equal(t, http.StatusBadGateway, p.signIn(r, map[string]any{"sub": "1", "email": "ann@example.com"}).status)
	assert.Equal(t, groups, must(r.ops.Users.Get(r.ctx, ann.Name))(r).Groups)
}

func TestOnlyAVerifiedAddressBecomesAUserWhoWasMadeBeforehand(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	p := startProvider(r)
	r = p.serverFor(r)
	// The tenant of Entra ID is a part of its issuer.
	tenant := p.Listener.Addr().String()
	for name, c := range map[string]struct {
		claims map[string]any
		passes bool
	}{
		"keycloak":       {map[string]any{"email_verified": false}, false},
		"entra-member":   {map[string]any{"tid": tenant, "preferred_username": "Entra-Member@example.com"}, true},
		"entra-domain":   {map[string]any{"tid": tenant, "preferred_username": "x@example.com", "xms_edov": true}, true},
		"entra-typed":    {map[string]any{"tid": tenant, "preferred_username": "eve@example.com"}, false},
		"entra-guest":    {map[string]any{"tid": tenant, "preferred_username": "entra-guest@example.com", "idp": "https://other"}, false},
		"other-provider": {map[string]any{"preferred_username": "other-provider@example.com"}, false},
	} {
		address := models.UserName(name + "@example.com")
		must(r.ops.Users.Create(r.ctx, ops.NewUser{Name: address, Provider: models.OIDCProvider}))(r)
		c.claims["sub"], c.claims["email"] = name, address
		assert.Equal(t, c.passes, p.signIn(r, c.claims).status == http.StatusSeeOther, name)
	}

	// An address that is not verified lets its user in, and leaves its name to the owner.
	unverified := map[string]any{"sub": "1", "email": "ann@example.com", "email_verified": false, "groups": []string{"staff"}}
	assert.Equal(t, models.UserName("unverified:ann@example.com"), p.user(r, unverified).Name)
	assert.Equal(t, models.UserName("ann@example.com"), p.user(r, map[string]any{"sub": "2", "email": "ann@example.com", "email_verified": true}).Name)
	assert.Equal(t, []models.GroupName{"staff"}, p.user(r, unverified).Groups)
}

func TestAnAddressIsOneUserInAnyLetterCase(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		p := startProvider(r)
		r = p.serverFor(r)
		nameOf := func(subject, address string) string {
			return string(p.user(r, map[string]any{"sub": subject, "email": address, "email_verified": true}).Name)
		}
		for _, name := range []models.UserName{"Ann.Lee@example.com", "kim@example.com"} {
			must(r.ops.Users.Create(r.ctx, ops.NewUser{Name: name, Provider: models.OIDCProvider}))(r)
		}
		assert.Equal(r, "Ann.Lee@example.com", nameOf("1", "ann.lee@EXAMPLE.com"))
		assert.Equal(r, "bob@example.com", nameOf("2", "Bob@Example.com"))
		assert.Equal(r, "\u212aim@example.com", nameOf("3", "\u212aim@example.com"), "the Kelvin sign is not a k")
		assert.Contains(r, p.signIn(r, map[string]any{"sub": "4", "email": "BOB@example.com", "email_verified": true}).body, "another user is called bob@")

		_, err := r.ops.Users.Create(r.ctx, ops.NewUser{Name: "BOB@example.com", Provider: models.OIDCProvider})
		assert.Equal(r, ops.Conflict, ops.RefusalOf(err))
		must(r.ops.Grants.Add(r.ctx, ops.RoleChange{User: "Bob@Example.com", Roles: []models.Role{models.RoleRead}}))(r)
		assert.Len(r, must(r.ops.Users.Get(r.ctx, "bob@example.com"))(r).Grants, 1)

		// An earlier release could store one address twice.
		require.NoError(r, r.store.Users.Create(r.ctx, models.User{Name: "Bob@example.com", Provider: models.OIDCProvider, Subject: p.URL + " 5"}, nil, nil))
		assert.Equal(r, "Bob@example.com", nameOf("5", "Bob@example.com"))
		assert.Equal(r, "bob@example.com", nameOf("2", "Bob@example.com"))
	})
}
