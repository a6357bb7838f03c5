// Package azkabanapi offers the operations of package ops as Azkaban's ajax API, down to the texts that its clients
// match. It has no rules of its own.
package azkabanapi

import (
	"net/http"
	"path"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tideway-scheduler/tideway/internal/api"
)

type service struct {
	*api.API
	// zone is the one that Azkaban's server would have.
	zone    *time.Location
	origins *http.CrossOriginProtection
	// anonymousUploads bounds the files that are kept for senders who have yet to say who they are.
	anonymousUploads *semaphore.Weighted
}

// New returns the handler of all paths. It signs people in itself: a request's context gives only their address.
func New(a *api.API, zone *time.Location) http.Handler {
	const strangersAtOnce = 4
	return &service{API: a, zone: zone, origins: http.NewCrossOriginProtection(), anonymousUploads: semaphore.NewWeighted(strangersAtOnce)}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodPost {
		w.Header().Set("Allow", "GET, POST")
		http.Error(w, "The ajax API takes only GET and POST.", http.StatusMethodNotAllowed)
		return
	}
	// Scripts join a base that ends in a slash to a path that begins with one.
	c := &call{service: s, ctx: r.Context(), w: w, r: r, path: path.Clean(r.URL.Path), status: http.StatusOK, reply: object{}}
	if c.path == "/" {
		c.path = "/index"
	}
	defer c.cleanUp()
	err := c.readParameters()
	if err == nil {
		err = c.serve()
	}
	c.finish(err)
}

func (c *call) serve() error {
	switch target := c.linkTarget(); {
	case c.isPost() && hasPasswordInAddress(c.r):
		return c.sendText("Login error. Must pass username and password in request body")
	case c.isPost() && c.text("action") == loginAction:
		return login(c)
	case target != "":
		return c.redirect(target)
	}
	if admitted, err := c.identify(); !admitted {
		return err
	}
	chosen := c.route()
	if err := chosen.check(c); err != nil {
		return err
	}
	return chosen.do(c)
}
