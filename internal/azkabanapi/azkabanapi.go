// Package azkabanapi serves the operations of package ops as Azkaban's ajax API, including the exact messages that its
// clients match. Permissions and all other rules live in ops.
//
// routes.go lists every call. call.go reads a request's parameters, and reply.go and errors.go write the response.
// options.go and status.go translate between Azkaban's terms and ours. The other files hold the calls, by subject.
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
	// zone is the time zone in which the API reads and writes times. It stands for the Azkaban server's own zone.
	zone    *time.Location
	origins *http.CrossOriginProtection
	// anonymousUploads limits the uploads that are buffered on disk before their sender has been authenticated.
	anonymousUploads *semaphore.Weighted
}

// New returns the handler of the whole ajax API. The handler authenticates requests itself: from the actor in a
// request's context it takes only the client's address.
func New(a *api.API, zone *time.Location) http.Handler {
	const maxAnonymousUploads = 4
	return &service{API: a, zone: zone, origins: http.NewCrossOriginProtection(), anonymousUploads: semaphore.NewWeighted(maxAnonymousUploads)}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodPost {
		w.Header().Set("Allow", "GET, POST")
		http.Error(w, "The ajax API takes only GET and POST.", http.StatusMethodNotAllowed)
		return
	}
	// Clean the path, because scripts often produce a double slash when they join it to a base URL.
	c := &call{service: s, ctx: r.Context(), w: w, r: r, path: path.Clean(r.URL.Path), reply: object{}}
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
	if known, err := c.identify(); !known {
		return err
	}
	chosen := c.route()
	if err := chosen.check(c); err != nil {
		return err
	}
	return chosen.do(c)
}
