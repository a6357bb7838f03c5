package azkabanapi

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// These cookies carry the outcome of a call across its redirect, to the page that shows it.
const (
	successCookie = "azkaban.success.message"
	failureCookie = "azkaban.failure.message"
)

// redirectWith ends a call as Azkaban's own forms do: it puts the outcome in a cookie and redirects. Scripts read that
// cookie, or the page that follows.
func (c *call) redirectWith(success string, err error) error {
	const longest = 1000
	name, message := successCookie, success
	if _, isAjax := errors.AsType[*ajaxError](err); isAjax || ops.RefusalOf(err) != 0 {
		name, message = failureCookie, err.Error()
	} else if err != nil {
		return err
	}
	c.setCookie(name, strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune(`";\`, r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.*s", longest, message)))
	return c.redirect("/")
}

// showPage stands in for all of Azkaban's pages. It is plain text, so that scripts find a message unescaped.
func showPage(c *call) error {
	var page strings.Builder
	for _, name := range []string{successCookie, failureCookie} {
		if cookie, err := c.r.Cookie(name); err == nil {
			c.setCookie(name, "")
			fmt.Fprintln(&page, cookie.Value)
		}
	}
	fmt.Fprintf(&page, "This is Tideway's ajax API. The web pages are at %s/\n", c.Site.URL())
	if c.path != "/index" && c.path != "/manager" {
		c.send(http.StatusNotFound, textType, page.String())
		return nil
	}
	return c.sendText(page.String())
}

// linkTarget returns the URL of our page for a link to one of Azkaban's, such as azkaban.link.execution.url, or "". It
// reads no data and so needs no session: the target page asks for a sign-in itself.
func (c *call) linkTarget() string {
	if c.isPost() || c.has("ajax") || slices.ContainsFunc(flagRoutes, func(flag flagRoute) bool { return c.has(flag.parameter) }) {
		return ""
	}
	project := models.ProjectName(c.text("project"))
	switch {
	case c.path == "/executor" && c.number("execid") > 0:
		address := fmt.Sprintf("%s/runs/%d", c.Site.URL(), c.number("execid"))
		if c.has("job") {
			address += "?task=" + url.QueryEscape(string(azkaban.TaskID(c.text("job"))))
			if attempt, err := c.count("attempt", -1); err == nil && attempt >= 0 {
				address += "&try=" + strconv.Itoa(attempt+1)
			}
		}
		return address
	case c.path != "/manager" || project == "":
		return ""
	case c.has("flow"):
		return c.Site.URL() + "/dags/" + url.PathEscape(string(azkaban.DagID(project, c.text("flow")))) + "/graph"
	default:
		return c.Site.URL() + "/projects/" + url.PathEscape(string(project))
	}
}
