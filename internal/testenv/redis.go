package testenv

import (
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// RedisServer is a Redis that one test has to itself.
type RedisServer struct{ *Server }

// StartRedis starts a server without persistence, and removes it when the test ends.
func StartRedis(tb testing.TB) *RedisServer {
	tb.Helper()
	program, srv := findProgram(tb, "redis-server", "redis-server", "redis"), newServer(tb, readyLine)
	require.NoError(tb, srv.startOnFreePort(func(port string) []string {
		return []string{program, "--bind", loopback, "--port", port, "--save", "", "--appendonly", "no"}
	}))
	srv.URL = "redis://" + srv.address()
	return &RedisServer{srv}
}

// Flush deletes every key and leaves connections open.
func (r *RedisServer) Flush() {
	r.tb.Helper()
	client := redis.NewClient(&redis.Options{Addr: r.address()})
	defer client.Close()
	require.NoError(r.tb, client.FlushAll(r.tb.Context()).Err())
}

// Freeze suspends a running server until Thaw: connections open, but get no answer.
func (r *RedisServer) Freeze() { r.signal(syscall.SIGSTOP) }

func (r *RedisServer) Thaw() { r.signal(syscall.SIGCONT) }

func (r *RedisServer) signal(sig syscall.Signal) {
	require.NoError(r.tb, r.running.cmd.Process.Signal(sig))
}
