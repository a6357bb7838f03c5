package testenv

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Proxy forwards TCP connections to a server, and can drop their traffic as a broken network does: neither end is
// told. The proxy's kernel still answers TCP keep-alives, so only a deadline of the program ends a silent connection.
type Proxy struct {
	// Address is the host and port on loopback that clients connect to.
	Address string

	target atomic.Pointer[string]
	// silent is shared by all connections that were accepted since the last Heal.
	silent atomic.Pointer[atomic.Bool]
}

// NewProxy starts a proxy to address. The proxy and its connections are closed when the test ends.
func NewProxy(tb testing.TB, address string) *Proxy {
	tb.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	require.NoError(tb, err)
	p := &Proxy{Address: listener.Addr().String()}
	p.Redirect(address)
	p.silent.Store(new(atomic.Bool))

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			silent := p.silent.Load()
			running.Go(func() { p.serve(ctx, client, silent) })
		}
	})
	tb.Cleanup(func() {
		cancel()
		_ = listener.Close()
		running.Wait()
	})
	return p
}

// Cut makes every open connection silent for good. Until Heal, new connections open but are silent too.
func (p *Proxy) Cut() { p.silent.Load().Store(true) }

// Heal lets new connections work.
func (p *Proxy) Heal() {
	if current := p.silent.Load(); current.Load() {
		p.silent.CompareAndSwap(current, new(atomic.Bool))
	}
}

// Redirect sends new connections to another address, as a load balancer does after a failover.
func (p *Proxy) Redirect(address string) { p.target.Store(&address) }

func (p *Proxy) serve(ctx context.Context, client net.Conn, silent *atomic.Bool) {
	if silent.Load() {
		forward(ctx, client, nil, silent)
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", *p.target.Load())
	if err != nil {
		_ = client.Close()
		return
	}
	var replies sync.WaitGroup
	replies.Go(func() { forward(ctx, server, client, silent) })
	forward(ctx, client, server, silent)
	replies.Wait()
}

// forward copies one direction of a connection until its sender closes it. A silent connection passes on neither the
// data nor the close.
func forward(ctx context.Context, from, to net.Conn, silent *atomic.Bool) {
	defer from.Close()
	defer context.AfterFunc(ctx, func() { _ = from.Close() })()
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if !silent.Load() {
			// A failed write needs no handling, since the other direction's read fails too.
			_, _ = to.Write(buffer[:n])
			if err != nil {
				_ = to.Close()
			}
		}
		if err != nil {
			return
		}
	}
}
