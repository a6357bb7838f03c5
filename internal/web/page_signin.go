package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	signInPath = "/sign-in"
	// OIDCCallbackPath is where the OpenID Connect provider redirects to after a sign-in.
	OIDCCallbackPath = signInPath + "/oidc/callback"

	challengeCookie = "tideway_challenge"
	challengeLife   = 10 * time.Minute
	maxForm         = 16 << 10
)

// signInForm is the data of the sign-in page. With ByLink, the user has come through a one-time link.
type signInForm struct {
	User    models.UserName
	ByLink  bool
	HasOIDC bool
	// Next is the page to go to after signing in.
	Next  string
	Error string
}

func (s *site) signInRoutes() routes {
	const link = ops.SignInPath + "{link}"
	all := routes{
		"GET " + signInPath:  s.passwordForm,
		"POST " + signInPath: s.signIn,
		"GET " + link:        s.linkForm,
		"POST " + link:       s.signIn,
		"POST /sign-out":     s.signOut,
	}
	if s.oidc != nil {
		all["GET "+signInPath+"/oidc"] = s.oidcRedirect
		all["GET "+OIDCCallbackPath] = s.oidcCallback
	}
	return all
}

func (s *site) passwordForm(w http.ResponseWriter, r *http.Request) {
	s.showSignIn(w, r, signInForm{Next: r.FormValue("next")}, nil)
}

// linkForm shows the sign-in form for a one-time link. Only submitting the form uses the link up, because chat and mail
// programs fetch links to preview them.
func (s *site) linkForm(w http.ResponseWriter, r *http.Request) {
	user, err := s.Ops.Users.OfLink(r.Context(), models.Token(r.PathValue("link")))
	s.showSignIn(w, r, signInForm{User: user, ByLink: err == nil}, err)
}

func (s *site) signOut(w http.ResponseWriter, r *http.Request) {
	s.finishSignIn(w, r, signInForm{Next: signInPath}, auth.Session{}, s.Ops.Sessions.SignOut(r.Context()))
}

func (s *site) showSignIn(w http.ResponseWriter, r *http.Request, form signInForm, err error) {
	status := http.StatusOK
	if err != nil {
		problem := s.Problem(r.Context(), err)
		status, form.Error = problem.Status, problem.Detail
		maps.Copy(w.Header(), problem.GetHeaders())
	}
	form.HasOIDC = s.oidc != nil
	s.render(w, r, status, &view{Template: "sign-in", Title: "Sign in", Data: form})
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	given := ops.Credentials{
		User: models.UserName(strings.TrimSpace(r.PostFormValue("user"))), Password: r.PostFormValue("password"), Link: models.Token(r.PathValue("link")),
	}
	session, err := s.Ops.Sessions.SignIn(r.Context(), given)
	// If only the new password was invalid, the link is still unused, so show its form again.
	form := signInForm{User: given.User, ByLink: given.Link != "" && ops.RefusalOf(err) == ops.Invalid, Next: r.PostFormValue("next")}
	s.finishSignIn(w, r, form, session, err)
}

func (s *site) finishSignIn(w http.ResponseWriter, r *http.Request, form signInForm, session auth.Session, err error) {
	if err != nil {
		s.showSignIn(w, r, form, err)
		return
	}
	http.SetCookie(w, s.Site.Session(session.Text))
	s.redirect(w, r, localPath(form.Next))
}

// localPath returns next if it is a path on this site, and otherwise "/". This prevents an open redirect.
func localPath(next string) string {
	u, err := url.Parse(next)
	if err != nil || u.Host != "" || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsAny(next, `\#`) || path.Clean(u.Path) != u.Path {
		return "/"
	}
	return next
}

func (s *site) oidcRedirect(w http.ResponseWriter, r *http.Request) {
	challenge := auth.NewChallenge()
	address, err := s.oidc.SignInURL(r.Context(), challenge)
	if err != nil {
		s.showSignIn(w, r, signInForm{Next: r.FormValue("next")}, &ops.Error{Refusal: ops.Unavailable, Message: err.Error()})
		return
	}
	kept := url.Values{"state": {challenge.State}, "nonce": {challenge.Nonce}, "verifier": {challenge.Verifier}, "next": {r.FormValue("next")}}
	http.SetCookie(w, s.Site.Cookie(challengeCookie, kept.Encode(), challengeLife))
	http.Redirect(w, r, address, http.StatusSeeOther)
}

func (s *site) oidcCallback(w http.ResponseWriter, r *http.Request) {
	var kept url.Values
	if cookie, err := r.Cookie(challengeCookie); err == nil {
		kept, _ = url.ParseQuery(cookie.Value) // A damaged cookie fails the check of the state below.
	}
	http.SetCookie(w, s.Site.Cookie(challengeCookie, "", 0))
	challenge := auth.Challenge{State: kept.Get("state"), Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier")}
	var session auth.Session
	var err error
	switch {
	case challenge.State == "" || challenge.State != r.FormValue("state"):
		err = &ops.Error{Refusal: ops.Unauthenticated, Message: "this sign-in did not begin in this browser, or took too long: try again"}
	case r.FormValue("error") != "":
		err = &ops.Error{Refusal: ops.Unauthenticated, Message: fmt.Sprintf("the sign-in provider refused: %.200s", cmp.Or(r.FormValue("error_description"), r.FormValue("error")))}
	default:
		session, err = s.Ops.Sessions.SignInWith(r.Context(), s.oidc, auth.Proof{Code: r.FormValue("code"), Challenge: challenge})
	}
	s.finishSignIn(w, r, signInForm{Next: kept.Get("next")}, session, err)
}
