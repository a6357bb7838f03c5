package store_test

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// commitCutter is a proxy that can close the client's connection at the next COMMIT.
type commitCutter struct {
	armed atomic.Bool
	// delivers says whether the server still gets that COMMIT.
	delivers bool
}

func (c *commitCutter) forward(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	for buffer := make([]byte, 1<<16); err == nil; {
		var n int
		n, err = client.Read(buffer)
		if bytes.Contains(buffer[:n], []byte("commit\x00")) && c.armed.CompareAndSwap(true, false) {
			if client.Close(); !c.delivers {
				return
			}
		}
		_, _ = server.Write(buffer[:n])
	}
}

func TestACommitWhoseReplyIsLostIsLookedUpInTheAuditLog(t *testing.T) {
	t.Parallel()
	for _, delivers := range []bool{true, false} {
		database, err := url.Parse(testenv.Postgres(t))
		require.NoError(t, err)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { listener.Close() })
		cutter, address := &commitCutter{delivers: delivers}, database.Host
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go cutter.forward(client, address)
			}
		}()
		database.Host = listener.Addr().String()
		s := storetest.Open(t, store.Options{URL: database.String()})

		cutter.armed.Store(true)
		err = s.Variables.Set(store.Audited(t.Context(), models.AuditEntry{Action: "var.set"}), models.Variable{Name: "a", Value: "1"})
		require.False(t, cutter.armed.Load(), "no commit was cut")
		if delivers {
			assert.NoError(t, err)
		} else {
			assert.ErrorIs(t, err, store.ErrOutcomeUnknown)
		}
	}
}
