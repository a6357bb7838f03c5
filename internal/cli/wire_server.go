package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/server"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/web"
)

// openServer starts serving, creates the first admin if there is none, and prints that admin's sign-in link.
func (a *app) openServer(ctx context.Context, l *endpoints, db *store.Store, registry *metrics.Registry, log *zap.Logger) error {
	if err := a.startServing(ctx, l, db, registry, log); err != nil {
		return err
	}
	link, err := a.newOps(db).Users.Welcome(ctx)
	switch {
	case err != nil || link == nil:
	case isTerminal(a.stderr):
		fmt.Fprintf(a.stderr, "\n  Sign in as %s with this link. It works once, within a day:\n\n  %s\n\n", link.User, link.URL)
	default:
		// This is logged as a warning so that --log-level warn does not hide it.
		log.Warn("sign in with this link; it works once, within a day", zap.String("user", string(link.User)), zap.String("link", link.URL))
	}
	return err
}

// startServing gives the endpoints their handlers, and stores the server's URL for workers and notifications.
func (a *app) startServing(ctx context.Context, l *endpoints, db *store.Store, registry *metrics.Registry, log *zap.Logger) (err error) {
	config, address := server.Config{Config: a.apiConfig(db), Metrics: registry, Probes: l.probes}, l.main.Address
	config.Log = log
	if config.TrustedProxies, err = a.proxies(); err != nil {
		return err
	}
	if config.Site, err = api.ParseSite(cmp.Or(a.baseURL, a.urlOf(address))); err != nil {
		return fmt.Errorf("--base-url (TIDEWAY_BASE_URL): %w", err)
	}
	base := config.Site.URL()
	if config.OIDC, err = a.oidcProvider(base); err != nil {
		return err
	}
	handler, err := server.New(config)
	if err := cmp.Or(err, db.Cluster.SetServerURLs(ctx, base, base+api.CallbackPath)); err != nil {
		return err
	}
	l.main.Open(handler)
	log.Info("listening", zap.Stringer("address", address), zap.String("url", base+"/"))
	if !address.IP.IsLoopback() && !strings.HasPrefix(base, "https:") {
		log.Warn("passwords and tokens cross the network unencrypted: set --tls-cert and --tls-key, or an https --base-url behind a proxy")
	}
	if l.azkaban != nil {
		a.openAzkaban(l.azkaban, handler, log)
	}
	return nil
}

func (a *app) openAzkaban(l *server.Endpoint, handler *server.Server, log *zap.Logger) {
	l.Open(handler.Azkaban(a.azkaban.Zone))
	log.Info("serving Azkaban's ajax API", zap.Stringer("address", l.Address), zap.String("azkaban_url", a.urlOf(l.Address)))
	if !l.Address.IP.IsLoopback() && a.tlsCert == "" && !strings.HasPrefix(a.azkaban.URL, "https:") {
		log.Warn("passwords and sessions of the ajax API cross the network unencrypted: set --tls-cert and --tls-key, or an https azkaban.webserver.url behind a proxy")
	}
}

func (a *app) proxies() (prefixes []netip.Prefix, _ error) {
	for _, text := range a.trustedProxies {
		prefix, err := netip.ParsePrefix(text)
		if address, single := netip.ParseAddr(text); single == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("--trusted-proxies (TIDEWAY_TRUSTED_PROXIES): %.60q is not an address or a network: write it as in 10.0.0.0/8", text)
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes, nil
}

func (a *app) oidcProvider(base string) (*auth.OIDC, error) {
	switch {
	case a.oidc.Issuer == "" && a.oidc.ClientID == "":
		return nil, nil
	case a.oidc.Issuer == "" || a.oidc.ClientID == "":
		return nil, errors.New("--oidc-issuer and --oidc-client-id go together: give both")
	}
	a.oidc.RedirectURL = base + web.OIDCCallbackPath
	return &a.oidc, nil
}

const (
	defaultListen = "127.0.0.1:8080"
	anyLocalPort  = "127.0.0.1:0"
)

// endpoints holds the listeners of a server. azkaban is nil without --azkaban-listen.
type endpoints struct {
	main, azkaban *server.Endpoint
	// probes is set only in standalone, where the server also answers for the scheduler and the worker.
	probes server.Probes
}

func (l *endpoints) close() {
	var stopping sync.WaitGroup
	if l.azkaban != nil {
		stopping.Go(l.azkaban.Close)
	}
	l.main.Close()
	stopping.Wait()
}

// startHTTP listens on --listen and --azkaban-listen. With anyPort, it takes a free port if --listen is in use.
func (a *app) startHTTP(log *zap.Logger, anyPort bool) (*endpoints, error) {
	certificate, err := a.certificate()
	if err := cmp.Or(err, a.keys().Check()); err != nil {
		return nil, err
	}
	l, err := server.Listen(a.listen, certificate, log)
	if err != nil && anyPort {
		log.Warn("cannot listen on the default address, so a free port is used", zap.Error(err))
		l, err = server.Listen(anyLocalPort, certificate, log)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; check --listen (TIDEWAY_LISTEN)", err)
	}
	a.endpoint = l
	if a.azkabanListen == "" {
		return &endpoints{main: l}, nil
	}
	azkaban, err := server.Listen(a.azkabanListen, certificate, log)
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("%w; check --azkaban-listen (TIDEWAY_AZKABAN_LISTEN)", err)
	}
	return &endpoints{main: l, azkaban: azkaban}, nil
}

func (a *app) urlOf(address *net.TCPAddr) string {
	scheme, host := "http://", address.IP.String()
	if a.tlsCert != "" {
		scheme = "https://"
	}
	if name, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		host = name
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(address.Port))
}

func (a *app) certificate() (*server.Certificate, error) {
	switch {
	case a.tlsCert == "" && a.tlsKey == "":
		return nil, nil
	case a.tlsCert == "" || a.tlsKey == "":
		return nil, errors.New("--tls-cert and --tls-key go together: give both")
	}
	certificate, err := server.LoadCertificate(a.tlsCert, a.tlsKey)
	if err != nil {
		return nil, fmt.Errorf("%w; check that --tls-cert and --tls-key name PEM files that belong together", err)
	}
	return certificate, nil
}
