package azkabanapi

import (
	"context"
	"net/http"
	"net/url"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	sessionCookie    = "azkaban.browser.session.id"
	sessionParameter = "session.id"
)

// Clients detect an expired session by the HTML comment and the <script> line of loginPage, so both must stay as they
// are.
const loginPage = `<!DOCTYPE html>
<html lang="en">
<head>
  <title>Tideway</title>
  <script type="text/javascript" src="/js/azkaban/view/login.js"></script>
</head>
<body>
  <div class="login">This is Tideway's ajax API. Log in with a POST of action=login, username and password.</div><!-- /.login -->
</body>
</html>
`

func hasPasswordInAddress(r *http.Request) bool {
	query, _ := parseEncoded(r.URL.RawQuery) // readParameters has refused one that does not parse.
	return query.Has("password")
}

func login(c *call) error {
	if c.text("username") == "" || !c.has("password") {
		return failf("Incorrect Login.")
	}
	session, err := c.signIn()
	if err != nil {
		return wrapRefusal(err, failf, "Incorrect Login. %v")
	}
	c.setCookie(sessionCookie, string(session.Text))
	c.reply["status"], c.reply[sessionParameter] = "success", session.Text
	return nil
}

func (c *call) signIn() (auth.Session, error) {
	return c.Ops.Sessions.SignIn(c.ctx, ops.Credentials{User: models.UserName(c.text("username")), Password: c.text("password")})
}

func logout(c *call) error {
	if err := c.Ops.Sessions.SignOut(c.ctx); err != nil {
		return err
	}
	c.setCookie(sessionCookie, "")
	return c.redirect("/")
}

// identify authenticates the request by its session or its password. If that fails, it answers as Azkaban does for that
// kind of request.
func (c *call) identify() (known bool, err error) {
	if known, err = c.useSession(); known || err != nil {
		return known, err
	}
	switch {
	case c.isPost() && c.text("username") != "" && c.has("password"):
		if err = c.usePassword(); ops.RefusalOf(err) != 0 {
			return false, c.sendText("Login error: " + err.Error())
		}
		return err == nil, err
	case !c.isPost() && c.has("ajax"):
		return false, failf("session")
	case c.multipart:
		return false, c.sendText("Login error. Need username and password")
	case c.isPost() && c.r.Header.Get("X-Requested-With") == "XMLHttpRequest":
		c.reply["action"] = "login"
		return false, statusf("Invalid Session. Need to re-login")
	default:
		c.send(http.StatusOK, htmlType, loginPage)
		return false, nil
	}
}

func (c *call) useSession() (known bool, err error) {
	text := c.text(sessionParameter)
	if cookie, err := c.r.Cookie(sessionCookie); err == nil && cookie.Value != "" {
		// A request that repeats the session's id as a parameter cannot be forged, as other sites do not know the id.
		text, c.byCookie = cookie.Value, cookie.Value != text
	}
	if err = c.authenticate(models.Token(text)); ops.RefusalOf(err) != 0 {
		err = nil
	}
	return ops.NeedSomeone(c.ctx) == nil, err
}

// usePassword starts a session that ends with this call.
func (c *call) usePassword() error {
	session, err := c.signIn()
	if err != nil {
		return err
	}
	c.byCookie = false
	c.cleanups = append(c.cleanups, func() {
		// If this fails, the session expires unused, since its id was never sent.
		_ = c.Ops.Sessions.SignOut(context.WithoutCancel(c.ctx))
	})
	return c.authenticate(session.Text)
}

func (c *call) authenticate(text models.Token) (err error) {
	c.ctx, err = c.Ops.Sessions.Authenticate(c.ctx, text, ops.ActorOf(c.ctx).Address)
	return err
}

func (c *call) user() models.UserName { return ops.ActorOf(c.ctx).Name }

// isCrossSite reports whether a browser was led to the request from elsewhere, such as a link in a mail.
func (c *call) isCrossSite() bool {
	// CrossOriginProtection allows every GET, but in this API a GET can change things, so check it as a POST.
	asPost := *c.r
	asPost.Method = http.MethodPost
	site := c.r.Header.Get("Sec-Fetch-Site")
	if site == "" && c.r.Referer() != "" {
		// Over plain HTTP browsers send no Sec-Fetch-Site, and for a GET no Origin, which leaves only the Referer.
		if from, err := url.Parse(c.r.Referer()); err != nil || from.Host != c.r.Host {
			return true
		}
	}
	return site == "none" || c.origins.Check(&asPost) != nil
}

// setCookie sets a cookie, or deletes it if value is "".
func (c *call) setCookie(name, value string) {
	cookie := &http.Cookie{
		Name: name, Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: c.r.TLS != nil || c.r.Header.Get("X-Forwarded-Proto") == "https",
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(c.w, cookie)
}
