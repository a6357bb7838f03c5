package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/server"
)

const (
	defaultListen = "127.0.0.1:8080"
	anyLocalPort  = "127.0.0.1:0"
)

// endpoints are the addresses of a server. azkaban is nil without --azkaban-listen.
type endpoints struct{ main, azkaban *server.Endpoint }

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
