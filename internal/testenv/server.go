package testenv

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 3 * time.Minute
	// readyLine is logged by both Postgres and Redis. Unlike an open port, it cannot come from another server.
	readyLine = "ready to accept connections"

	// Ports are taken from below the range that kernels use for outgoing connections, so that no connection occupies
	// the port of a stopped server.
	firstPort, portCount = 10000, 22000
	portTries            = 20
)

var errPortTaken = errors.New("the port is taken")

// A Server is a program that can be stopped and started again on one port. Call its methods from the test's goroutine.
type Server struct {
	// URL is what a client connects to.
	URL string

	tb         testing.TB
	box        *sandbox
	argv       func(port string) []string
	stopSignal string
	// ready, in lower case, is what the server logs once it accepts connections.
	ready   string
	port    string
	running *process // nil while stopped
}

// newServer returns a server that is not started yet, and is removed when the test ends.
func newServer(tb testing.TB, ready string) *Server {
	tb.Helper()
	box, err := newSandbox(nil)
	require.NoError(tb, err)
	s := &Server{tb: tb, box: box, stopSignal: "KILL", ready: ready}
	tb.Cleanup(s.remove)
	return s
}

func (s *Server) address() string { return net.JoinHostPort(loopback, s.port) }

func (s *Server) startOnFreePort(argv func(port string) []string) (err error) {
	s.argv = argv
	for range portTries {
		s.port = strconv.Itoa(firstPort + rand.IntN(portCount))
		if err = s.start(); !errors.Is(err, errPortTaken) {
			break
		}
	}
	return err
}

// start returns once the server accepts connections.
func (s *Server) start() error {
	if s.running != nil {
		return nil
	}
	argv := s.argv(s.port)
	p, err := s.box.start(s.stopSignal, argv...)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(startTimeout)
	for !strings.Contains(strings.ToLower(p.output()), s.ready) {
		if p.exited() || time.Now().After(deadline) {
			p.stop()
			if strings.Contains(p.output(), "already in use") {
				return fmt.Errorf("start %s on %s: %w", argv[0], s.address(), errPortTaken)
			}
			return fmt.Errorf("%s did not start:\n%s", argv[0], p.output())
		}
		time.Sleep(5 * time.Millisecond)
	}
	s.running = p
	return nil
}

// Start brings a stopped server back on the same port. Postgres then has its data, and Redis is empty.
func (s *Server) Start() {
	s.tb.Helper()
	require.NoError(s.tb, s.start())
}

// Stop ends the server as a crash would.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.stop()
		s.running = nil
	}
}

func (s *Server) remove() {
	s.Stop()
	s.box.remove()
}
