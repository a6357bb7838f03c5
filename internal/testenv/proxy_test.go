package testenv

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestProxyLeavesCutConnectionsSilentForGood(t *testing.T) {
	t.Parallel()
	proxy := NewProxy(t, StartRedis(t).address())
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", proxy.Address)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	ping := func(conn net.Conn, patience time.Duration) error {
		require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
		_, err := conn.Write([]byte("PING\r\n"))
		require.NoError(t, err)
		_, err = conn.Read(make([]byte, 16))
		return err
	}
	const moment = 50 * time.Millisecond

	old := dial()
	require.NoError(t, ping(old, time.Minute))
	proxy.Cut()
	require.ErrorIs(t, ping(old, moment), os.ErrDeadlineExceeded)
	require.ErrorIs(t, ping(dial(), moment), os.ErrDeadlineExceeded)
	proxy.Heal()
	require.NoError(t, ping(dial(), time.Minute))
	require.ErrorIs(t, ping(old, moment), os.ErrDeadlineExceeded)
}
