package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/outage"
)

const (
	// A client has headerTimeout to send its headers, readTimeout for the whole request, and idleTimeout between
	// requests.
	headerTimeout = 10 * time.Second
	readTimeout   = time.Minute
	idleTimeout   = 2 * time.Minute
	maxHeaders    = 64 << 10
	shutdownGrace = 3 * time.Second
)

// Endpoint serves HTTP on one address. A process listens before it is ready, since a migration may take long: until
// Open is called, /healthz succeeds and every other request gets 503.
type Endpoint struct {
	Address *net.TCPAddr

	server  *http.Server
	handler atomic.Pointer[http.Handler]
	// waitingFor is why the endpoint is not open yet.
	waitingFor atomic.Pointer[error]
	serving    sync.WaitGroup
	log        *zap.Logger
}

// Listen starts an endpoint. certificate is nil for plain HTTP.
func Listen(address string, certificate *Certificate, log *zap.Logger) (*Endpoint, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	e := &Endpoint{Address: listener.Addr().(*net.TCPAddr), log: log}
	e.Waiting(&outage.Error{Cause: "the process is starting, and waits for the database or for Redis"})
	e.start(listener, certificate)
	return e, nil
}

func (e *Endpoint) start(listener net.Listener, certificate *Certificate) {
	// net/http logs every port scan and failed TLS handshake, so its messages are only for debugging.
	errorLog, _ := zap.NewStdLogAt(e.log, zap.DebugLevel) // The level is valid.
	e.server = &http.Server{
		Handler: e, ErrorLog: errorLog,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaders,
	}
	e.serving.Go(func() {
		var err error
		if certificate == nil {
			err = e.server.Serve(listener)
		} else {
			e.server.TLSConfig = &tls.Config{GetCertificate: certificate.get}
			err = e.server.ServeTLS(listener, "", "")
		}
		if !errors.Is(err, http.ErrServerClosed) {
			e.log.Error("cannot serve HTTP any more", zap.Error(err))
		}
	})
}

// Waiting sets the cause with which requests are refused until Open is called.
func (e *Endpoint) Waiting(cause error) { e.waitingFor.Store(&cause) }

// Open passes all further requests to handler.
func (e *Endpoint) Open(handler http.Handler) { e.handler.Store(&handler) }

// Close gives the requests in progress shutdownGrace to end, and then cuts them off. It is safe to call twice.
func (e *Endpoint) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if e.server.Shutdown(ctx) != nil {
		e.server.Close()
	}
	e.serving.Wait()
}

func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Log panics here, because net/http would log them through errorLog, which is only shown at the debug level.
	defer func() {
		if cause := recover(); cause != nil {
			if err, _ := cause.(error); !errors.Is(err, http.ErrAbortHandler) {
				e.log.Error("a request has panicked", zap.Any("cause", cause), zap.ByteString("stack", debug.Stack()))
			}
			panic(http.ErrAbortHandler)
		}
	}()
	switch handler := e.handler.Load(); {
	case handler != nil:
		(*handler).ServeHTTP(w, r)
	case path.Base(r.URL.Path) == "healthz":
		fmt.Fprintln(w, "ok")
	default:
		writeUnavailable(w, "not ready", *e.waitingFor.Load())
	}
}

// Certificate is a TLS certificate and its key in PEM files. The files are read for each connection, so that a renewal
// needs no restart.
type Certificate struct {
	certFile, keyFile string
	// last is the latest pair that loaded. It is used while the files do not match, as in the middle of a renewal.
	last atomic.Pointer[tls.Certificate]
}

func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	_, err := c.get(nil)
	return c, err
}

func (c *Certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.last.Store(&pair)
	}
	if last := c.last.Load(); last != nil {
		return last, nil
	}
	return nil, err
}
