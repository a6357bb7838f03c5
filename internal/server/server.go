// Package server serves the REST API, the web pages, the Azkaban API, the health probes and /metrics over HTTP. It
// authenticates requests, and adds the timeouts and security headers that they all share.
package server

import (
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/azkabanapi"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/web"
)

// Config holds the dependencies of a Server. OIDC, TrustedProxies, Metrics and Probes are optional.
type Config struct {
	api.Config
	OIDC *auth.OIDC
	// TrustedProxies are the peers whose X-Forwarded-For header is believed.
	TrustedProxies []netip.Prefix
	Metrics        *metrics.Registry
	// Probes.Ready defaults to a check of the database, which is all that a server needs.
	Probes Probes
}

// Server is the handler for the main address, --listen.
type Server struct {
	Config
	api      *api.API
	routes   http.Handler
	requests *metrics.Requests
	origins  *http.CrossOriginProtection
}

func New(config Config) (*Server, error) {
	s := &Server{Config: config, api: api.New(config.Config), requests: config.Metrics.Requests(), origins: http.NewCrossOriginProtection()}
	// Trust the site's own origin explicitly, since it would look foreign behind a proxy that rewrites the Host header.
	if err := s.origins.AddTrustedOrigin(config.Site.Origin); err != nil {
		return nil, err
	}
	if s.Probes.Ready == nil {
		s.Probes.Ready = s.Ops.Cluster.Ready
	}
	mux := http.NewServeMux()
	s.Probes.serve(mux, s.Log)
	mux.Handle("GET /metrics", s.authenticated(http.HandlerFunc(s.serveMetrics)))
	mux.Handle("/api/", s.authenticated(s.api))
	mux.Handle("/", s.authenticated(web.New(s.api, config.OIDC)))
	s.routes = mux
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.serve(w, r, s.route) }

// Azkaban returns the handler for --azkaban-listen. Azkaban's ajax API reads and writes times in zone.
func (s *Server) Azkaban(zone *time.Location) http.Handler {
	mux := http.NewServeMux()
	s.Probes.serve(mux, s.Log)
	ajax := azkabanapi.New(s.api, zone)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Use the mux only for the probes. It would redirect a path such as //manager, and scripts do not follow that.
		next := ajax
		if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
			next = mux
		}
		s.serve(w, r.WithContext(ops.WithActor(r.Context(), auth.Actor{Address: s.clientAddress(r)})), next.ServeHTTP)
	})
}

// serve wraps next in what every request needs on either address: write timeouts, metrics and security headers.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
	began, out := time.Now(), newTimeoutWriter(w)
	defer func() {
		out.finish()
		s.requests.Observe(out.status, time.Since(began))
	}()
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	next(out, r)
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	// A proxy may or may not strip the base path, so both forms are accepted.
	switch base := s.Site.BasePath; {
	case base != "" && r.URL.Path == base:
		http.Redirect(w, r, base+"/", http.StatusTemporaryRedirect)
	case base != "" && strings.HasPrefix(r.URL.Path, base+"/"):
		http.StripPrefix(base, s.routes).ServeHTTP(w, r)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	snapshot, err := s.Ops.Cluster.Metrics(r.Context())
	if err != nil {
		s.api.Problem(r.Context(), err).Write(w)
		return
	}
	s.Metrics.Serve(w, r, snapshot)
}
