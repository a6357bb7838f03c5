package azkabanapi_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const dummyPassword = "correct; horse"

func (r *rig) addAnn() {
	must(r.ops.Users.Create(r.ctx, ops.NewUser{Name: "ann", Password: dummyPassword, Roles: []models.Role{models.RoleRead, models.RoleExecute}}))(r)
}

func (r *rig) login(path, password string) answer {
	return r.nobody().post(path, "action=login", "username=ann", "password="+password)
}

func TestLoginGivesASessionUntilLogoutOrIdleness(t *testing.T) {
	r := newRig(t)
	r.addAnn()
	assert.Regexp(t, `^Incorrect Login\. `, r.login("/", "wrong").text("error"))
	r.nobody().post("/", "action=login", "username=ann").fails("Incorrect Login.")

	first, ann := r.login("/", dummyPassword), r.nobody()
	ann.session = first.text("session.id")
	assert.Equal(t, "{\n  \"session.id\" : \""+ann.session+"\",\n  \"status\" : \"success\"\n}", first.body)
	cookie := first.cookie("azkaban.browser.session.id")
	assert.Equal(t, ann.session, cookie.Value)
	assert.True(t, cookie.HttpOnly && cookie.SameSite == http.SameSiteStrictMode && !cookie.Secure)

	for _, c := range []client{ann, ann.byCookie()} {
		c.manager("getProjectId").is(`{"project": "sales", "projectId": %s}`, salesID)
		probe := c.post("/manager")
		assert.Equal(t, http.StatusOK, probe.status)
		assert.Empty(t, probe.body)
	}
	ann.with("Cookie", "azkaban.browser.session.id=stale").manager("getProjectId").fails("session")

	assert.Negative(t, ann.byCookie().get("/", "logout").cookie("azkaban.browser.session.id").MaxAge)
	ann.manager("getProjectId").fails("session")

	ann.session = r.login("/history", dummyPassword).text("session.id")
	r.wait(11 * time.Hour)
	ann.manager("getProjectId").fails("session")
	assert.Equal(t, []string{"ann session.start ann", "ann session.end ann", "ann session.start ann"}, r.audited())
}

func TestEachKindOfRequestIsToldToLogInInItsOwnWay(t *testing.T) {
	r := newRig(t)
	expired := r.nobody()
	expired.session = "expired"
	for _, c := range []client{r.nobody(), expired} {
		assert.Contains(t, c.executor("executeFlow").body, `"error" : "session"`)
		assert.Equal(t, "Login error. Need username and password", c.upload("sales", salesFiles...).body)
		c.with("X-Requested-With", "XMLHttpRequest").post("/executor", "ajax=executeFlow").
			is(`{"status": "error", "action": "login", "message": "Invalid Session. Need to re-login"}`)
		for _, page := range []answer{c.post("/manager"), c.post("/schedule", "ajax=setSla"), c.get("/index"), c.get("/manager", "project=sales", "download=true")} {
			assert.Equal(t, http.StatusOK, page.status)
			assert.Contains(t, page.body, "<!-- /.login -->")
			assert.Contains(t, strings.Split(page.body, "\n"), `  <script type="text/javascript" src="/js/azkaban/view/login.js"></script>`)
		}
	}
	assert.Empty(t, r.audited())
}

func TestAPostMayCarryAPasswordButNotInItsAddress(t *testing.T) {
	r := newRig(t)
	r.addAnn()
	const call = "ajax=executeFlow&project=sales&flow=daily&username=ann&password="
	assert.Regexp(t, `^Login error\. `, r.nobody().send(http.MethodPost, "/executor?"+call+"x", formType, "").body)
	assert.Regexp(t, `^Login error\. `, r.nobody().send(http.MethodPost, "/?action=login&username=ann&password=x", formType, "").body)
	assert.Regexp(t, `^Login error`, r.nobody().send(http.MethodPost, "/executor", formType, call+"x").body)
	assert.Equal(t, "1", r.nobody().send(http.MethodPost, "/executor", formType, call+dummyPassword).text("execid"))
	assert.Equal(t, []string{"ann session.start ann", "ann run.trigger sales.daily", "ann session.end ann"}, r.audited())
}

func TestFailedLoginsAreThrottled(t *testing.T) {
	r := newRig(t)
	r.addAnn()
	for range 5 {
		r.login("/", "wrong")
		r.nobody().post("/manager", "username=ann", "password=wrong")
	}
	assert.Contains(t, r.login("/", dummyPassword).text("error"), "too many sign-ins have failed")
	r.wait(16 * time.Minute)
	assert.Equal(t, "success", r.login("/", dummyPassword).text("status"))
}

func TestAnotherSiteChangesNothingWithTheCookie(t *testing.T) {
	r := newRig(t)
	for _, header := range [][2]string{
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Site", "none"},
		{"Origin", "http://other.example"}, {"Referer", "http://azkaban.example:8000/page"},
	} {
		browser := r.admin.byCookie().with(header[0], header[1])
		for _, refused := range []answer{
			browser.executor("executeFlow"), browser.executor("executeFlow", "session.id=guess"), browser.upload("sales", salesFiles...),
			browser.get("/manager", "project=sales", "delete=true"), browser.post("/schedule", "action=removeSched", "scheduleId=1"),
		} {
			assert.Equal(t, http.StatusForbidden, refused.status, header)
		}
		browser.executor("getRunning").is(`{}`)
	}
	assert.Empty(t, r.audited())

	assert.Equal(t, "1", r.admin.byCookie().with("Referer", "http://azkaban.example/manager").executor("executeFlow").text("execid"))
	r.admin.with("Origin", "http://other.example").executor("cancelFlow").is(`{}`)
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	r := newRig(t)
	r.admin.get("/manager", "ajax=fetchprojectflows").isMalformed("Missing required parameter 'project'.")
	r.admin.executor("cancelFlow", "execid=x").isMalformed("Parameter 'execid' is not a valid number.")
	r.admin.executor("executeFlow", "runtimeProperty[<b>]=1").isMalformed("runtimeProperty[&lt;b&gt;]")
	r.admin.manager("getProjectId", "project=a\x00").isMalformed("NUL byte")
	r.admin.manager("getProjectId", "project=\xff").isMalformed("not UTF-8")
	r.admin.send(http.MethodPost, "/", formType, "password=100%").isMalformed("not URL-encoded")
	r.admin.manager("dance").fails("Cannot execute command dance")
	assert.Equal(t, http.StatusRequestEntityTooLarge, r.nobody().post("/", "x="+strings.Repeat("x", 1<<20)).status)
	assert.Equal(t, http.StatusRequestEntityTooLarge, r.nobody().sendFile("p.zip", "application/zip", "", "x="+strings.Repeat("x", 1<<20)).status)
	cutOff := "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"p.zip\"\r\n\r\nPK"
	assert.Equal(t, http.StatusBadRequest, r.admin.send(http.MethodPost, "/manager", "multipart/form-data; boundary=b", cutOff).status)
	assert.Equal(t, http.StatusMethodNotAllowed, r.admin.send(http.MethodDelete, "/manager", "", "").status)
	assert.Equal(t, http.StatusNotFound, r.admin.get("/api/v1/dags").status)

	assert.Equal(t, "sales", r.admin.get("//manager/", "ajax=getProjectId", "project=sales").text("project"))
	assert.Equal(t, "ok\n", r.nobody().get("/readyz").body)
}

func TestLinksLeadToTheWebPages(t *testing.T) {
	r := newRig(t)
	r.admin.executor("executeFlow")
	browse := func(c client, address string) *httptest.ResponseRecorder {
		request, recorder := httptest.NewRequest(http.MethodGet, address, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+c.session)
		r.web.ServeHTTP(recorder, request)
		return recorder
	}
	run := "/base/dags/sales.daily/runs/" + string(must(r.store.Runs.Get(r.ctx, 1))(r).RunID)
	for link, page := range map[string]string{
		"/manager?project=sales":                     "/base/projects/sales",
		"/manager?project=sales&flow=daily&job=side": "/base/dags/sales.daily/graph",
		"/executor?execid=1":                         run,
		"/executor?execid=1&job=load%3Acheck":        run + "/tasks/load:check",
		"/executor?execid=1&job=side&attempt=0":      run + "/tasks/side?try=1",
	} {
		address := r.nobody().send(http.MethodGet, link, "", "").header.Get("Location")
		if strings.HasPrefix(link, "/executor") {
			assert.Equal(t, http.StatusNotFound, browse(r.stranger, address).Code)
			address = "https://tideway.example" + browse(r.admin, address).Header().Get("Location")
		}
		assert.Equal(t, "https://tideway.example"+page, address)
		assert.Equal(t, http.StatusOK, browse(r.admin, address).Code, address)
	}
	assert.Equal(t, http.StatusNotFound, browse(r.admin, webURL+"/runs/2").Code)
}
