package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"runtime/debug"
	"time"

	"go.uber.org/zap"
)

const (
	// A client has headerTimeout to send its headers, readTimeout for the whole request, and idleTimeout between
	// requests.
	headerTimeout = 10 * time.Second
	readTimeout   = time.Minute
	idleTimeout   = 2 * time.Minute
	maxHeaders    = 64 << 10
	// shutdownGrace is how long requests in progress may take to finish when the server stops.
	shutdownGrace = 3 * time.Second
)

// Serve answers on a listener until ctx ends. certificate is nil for plain HTTP.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, certificate *Certificate, log *zap.Logger) error {
	// net/http logs every port scan and failed TLS handshake, so its messages are only for debugging.
	errorLog, err := zap.NewStdLogAt(log, zap.DebugLevel)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: loggingPanics(handler, log), ErrorLog: errorLog,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaders,
	}
	served := make(chan error, 1)
	go func() {
		if certificate == nil {
			served <- server.Serve(listener)
			return
		}
		server.TLSConfig = &tls.Config{GetCertificate: certificate.get}
		served <- server.ServeTLS(listener, "", "")
	}()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

func loggingPanics(next http.Handler, log *zap.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause != nil {
				if err, _ := cause.(error); !errors.Is(err, http.ErrAbortHandler) {
					log.Error("a request has panicked", zap.Any("cause", cause), zap.ByteString("stack", debug.Stack()))
				}
				panic(http.ErrAbortHandler)
			}
		}()
		next.ServeHTTP(w, r)
	})
}
