package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store"
)

const (
	defaultListen = "127.0.0.1:8080"
	anyLocalPort  = "127.0.0.1:0"
	httpTimeout   = 30 * time.Second
)

func (a *app) serverCommand() *cobra.Command {
	command := spec{
		use: "server", short: "Take the callbacks of external jobs",
		long:    "Workers learn its address from the database, and give it to jobs as $TIDEWAY_CALLBACK_URL. It also answers /healthz.",
		example: "tideway server --listen 10.0.0.5:8080",
	}.command(func(ctx context.Context, _ []string) error {
		ctx, _, release := onSignals(ctx)
		defer release()
		log := a.newLogger(a.logLevel)
		db, err := a.openStore(ctx)
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		defer db.Close()
		if err := awaitSchema(ctx, db, log); err != nil {
			return unlessInterrupted(ctx, err)
		}
		listener, err := a.openListener(log, false)
		if err != nil {
			return err
		}
		if err := a.announce(ctx, db, listener); err != nil {
			return unlessInterrupted(ctx, err)
		}
		return serve(ctx, db, listener, log)
	})
	a.declare(command.Flags(), slices.Concat(serverSettings, logSettings)...)
	return command
}

// openListener listens on --listen. With anyPort it takes a free port if that one is in use.
func (a *app) openListener(log *zap.Logger, anyPort bool) (net.Listener, error) {
	if base, err := url.Parse(a.baseURL); a.baseURL != "" && (err != nil || base.Host == "" || !strings.HasPrefix(base.Scheme, "http")) {
		return nil, errors.New("--base-url (TIDEWAY_BASE_URL) is not a valid URL: write it as in https://tideway.example.com")
	}
	listener, err := net.Listen("tcp", a.listen)
	if err != nil && anyPort {
		log.Warn("cannot listen on the default address, so a free port is used", zap.Error(err))
		listener, err = net.Listen("tcp", anyLocalPort)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; check --listen (TIDEWAY_LISTEN)", err)
	}
	log.Info("listening", zap.Stringer("address", listener.Addr()))
	return listener, nil
}

// announce tells workers, through the database, where external jobs can call back.
func (a *app) announce(ctx context.Context, db *store.Store, listener net.Listener) error {
	base := strings.TrimSuffix(a.baseURL, "/")
	if address, isTCP := listener.Addr().(*net.TCPAddr); base == "" && isTCP {
		host := address.IP.String()
		if name, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
			host = name
		}
		base = "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
	}
	return db.SetServerURLs(ctx, base, base+api.CallbackPath)
}

// serve answers HTTP until ctx ends.
func serve(ctx context.Context, db *store.Store, listener net.Listener, log *zap.Logger) error {
	server := &http.Server{
		Handler: api.Public(ops.New(db, languages()), log), ErrorLog: zap.NewStdLog(log),
		ReadTimeout: httpTimeout, WriteTimeout: httpTimeout,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
