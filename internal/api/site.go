package api

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/models"
)

const SessionCookie = "tideway_session"

// Site is a server's public base URL (--base-url), from which links and cookies are built.
type Site struct {
	// Origin is the scheme and the host. BasePath is "" or a path such as "/tideway", with no trailing slash.
	Origin, BasePath string
}

func ParseSite(base string) (Site, error) {
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery+u.Fragment != "" ||
		u.EscapedPath() != u.Path || strings.Contains(u.Path, "//") {
		return Site{}, errors.New("it is not a plain URL: write it as in https://example.com/tideway")
	}
	return Site{Origin: u.Scheme + "://" + u.Host, BasePath: strings.TrimSuffix(u.Path, "/")}, nil
}

// URL returns the base URL, with no slash at its end.
func (s Site) URL() string { return s.Origin + s.BasePath }

// Cookie returns a cookie that scripts cannot read and other sites' forms do not send. An empty value deletes it.
func (s Site) Cookie(name, value string, life time.Duration) *http.Cookie {
	cookie := &http.Cookie{
		Name: name, Value: value, Path: cmp.Or(s.BasePath, "/"), MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(s.Origin, "https:"),
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	return cookie
}

// Session returns the session cookie. An empty token deletes it.
func (s Site) Session(text models.Token) *http.Cookie {
	return s.Cookie(SessionCookie, string(text), auth.SessionLife)
}
