package server

import (
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const annsPassword = `{"user":"ann","password":"correct horse"}`

func (r *rig) createAnn() {
	must(r.ops.Users.Create(r.ctx, ops.NewUser{Name: "ann", Password: "correct horse", Roles: []models.Role{models.RoleWrite}}))(r)
}

func (r *rig) signIn(who caller, body string) caller {
	r.Helper()
	got := r.call(who, "POST session", body)
	require.Equal(r, http.StatusOK, got.status, got.body)
	return got.session()
}

func TestTheFirstAdminSignsInByALinkOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	stale, link := must(r.ops.Users.Welcome(r.ctx))(r), must(r.ops.Users.Welcome(r.ctx))(r)
	r.refused(http.StatusUnauthorized, nil, "POST session", `{"user":"admin","password":""}`)
	r.refused(http.StatusUnauthorized, bearer(models.Token(path.Base(link.URL))), "GET me", "")
	assert.Contains(r, r.call(nil, "GET "+link.URL, "").body, "Welcome, admin")
	assert.Contains(r, r.call(nil, "POST "+link.URL, "password=short").body, "a password takes")

	got := r.call(nil, "POST "+link.URL, "password=long+enough")
	require.Equal(r, http.StatusSeeOther, got.status, got.body)
	assert.Equal(r, []ops.Grant{{User: "admin", Role: models.RoleAdmin}}, get[ops.User](r, got.session(), "GET me", "").Grants)
	for _, used := range []*ops.Link{link, stale} {
		assert.Equal(r, http.StatusUnauthorized, r.call(nil, "POST "+used.URL, "").status)
	}
	r.signIn(nil, `{"user":"admin","password":"long enough"}`)
	assert.Nil(r, must(r.ops.Users.Welcome(r.ctx))(r))
}

func TestASessionWorksOnEveryServerUntilItEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.createAnn()
	other, session := r.another(nil), r.signIn(nil, annsPassword)
	assert.Equal(r, models.UserName("ann"), get[ops.User](other, session, "GET me", "").Name)
	get[api.SignedIn](other, session, "DELETE session", "")
	r.refused(http.StatusUnauthorized, session, "GET me", "")
}

func TestNoPasswordTokenOrSecretIsStoredInTheClear(t *testing.T) {
	t.Parallel()
	database := sqliteURL(t)
	r := newRig(t, database, nil)
	r.createAnn()
	here, elsewhere := r.signIn(nil, annsPassword), r.signIn(nil, annsPassword)
	token := get[ops.Token](r, here, "POST tokens", `{"name":"a","expires_in":"1h"}`)
	assert.NotContains(t, r.call(here, "GET tokens", "").body, "tw_")

	r.refused(http.StatusUnprocessableEntity, here, "PUT users/ann/password", `{"password":"battery staple"}`)
	get[ops.User](r, here, "PUT users/ann/password", `{"password":"battery staple","current_password":"correct horse"}`)
	get[ops.User](r, here, "GET me", "")
	r.refused(http.StatusUnauthorized, elsewhere, "GET me", "")

	must(r.ops.Secrets.Set(r.ctx, ops.SecretRef{Name: "s"}, ops.SecretValue{Value: "hunter2!"}))(r)
	stored := string(must(os.ReadFile(database))(r)) + string(must(os.ReadFile(database+"-wal"))(r))
	require.Contains(t, stored, "token.create")
	for _, clear := range []string{"correct horse", "battery staple", "hunter2", string(token.Token), here["Cookie"][len(api.SessionCookie)+1:]} {
		assert.NotContains(t, stored, clear)
	}

}

func TestFailedSignInsAreLimitedAcrossServers(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.createAnn()
	proxied := r.another(func(c *Config) { c.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")} })
	var wrong atomic.Int64
	var guesses sync.WaitGroup
	for i := range 14 {
		guesses.Go(func() {
			if []*rig{r, proxied}[i%2].call(nil, "POST session", `{"user":"ann","password":"guess"}`).status == http.StatusUnauthorized {
				wrong.Add(1)
			}
		})
	}
	guesses.Wait()
	assert.EqualValues(r, 10, wrong.Load())

	forwarded := caller{"X-Forwarded-For": "198.51.100.1, 192.0.2.7"}
	got := r.call(forwarded, "POST session", annsPassword)
	assert.Equal(r, []any{http.StatusTooManyRequests, "901"}, []any{got.status, got.header.Get("Retry-After")})
	proxied.signIn(forwarded, annsPassword)
	assert.Equal(r, "192.0.2.7", r.audit()[0].Address)
	r.wait(15 * time.Minute)
	r.signIn(nil, annsPassword)
}

func TestOtherSitesCannotUseACookie(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.createAnn()
	got := r.call(nil, "POST session", annsPassword)
	assert.Contains(t, got.header.Get("Set-Cookie"), "HttpOnly; SameSite=Lax")
	for name, value := range map[string]string{"Origin": "https://elsewhere.example", "Sec-Fetch-Site": "same-site"} {
		r.refused(http.StatusForbidden, got.session().with(name, value), "PUT vars/v", `{"value":"x"}`)
		r.refused(http.StatusForbidden, caller{name: value}, "POST /sign-in", "user=ann&password=correct+horse")
	}
	get[ops.Variable](r, got.session().with("Origin", r.url), "PUT vars/v", `{"value":"x"}`)
	for next, want := range map[string]string{"/account?a=1": "/account?a=1", "//elsewhere.example": "/", `/\elsewhere.example`: "/", "https://elsewhere.example": "/", `/#/../\elsewhere.example`: "/"} {
		assert.Equal(t, want, r.call(nil, "POST /sign-in", "user=ann&password=correct+horse&next="+url.QueryEscape(next)).header.Get("Location"))
	}
}

func TestABasePathWorksWhetherOrNotTheProxyTakesItOff(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), func(c *Config) { c.Site = api.Site{Origin: "https://example.com", BasePath: "/ops/tideway"} })
	r.createAnn()
	for _, base := range []string{"/ops/tideway", ""} {
		got := r.call(caller{"Origin": "https://example.com"}, "POST "+base+"/api/v1/session", annsPassword)
		assert.Regexp(t, "Path=/ops/tideway; .*Secure", got.header.Get("Set-Cookie"))
		assert.Equal(t, "/ops/tideway/sign-in?next=%2Faccount", r.call(nil, "GET "+base+"/account", "").header.Get("Location"))
		assert.Contains(t, r.call(got.session(), "GET "+base+"/account", "").body, `href="/ops/tideway/static/`)
		assert.Contains(t, r.call(nil, "GET "+base+"/api/v1/openapi.json", "").body, `"url":"/ops/tideway"`)
		assert.Equal(t, "ok\n", r.call(nil, "GET "+base+"/readyz", "").body)
	}
}
