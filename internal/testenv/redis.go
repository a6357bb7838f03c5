package testenv

import (
	"context"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// RedisServer is a Redis that one test has to itself.
type RedisServer struct{ *Server }

// StartRedis starts a server without persistence, and removes it when the test ends. The options are added to its
// command line.
func StartRedis(tb testing.TB, options ...string) *RedisServer {
	tb.Helper()
	return startRedis(tb, findProgram(tb, "redis-server", "redis-server", "redis"), options)
}

// StartValkey is StartRedis for Valkey.
func StartValkey(tb testing.TB, options ...string) *RedisServer {
	tb.Helper()
	return startRedis(tb, findProgram(tb, "valkey-server", "valkey-server", "valkey"), options)
}

func startRedis(tb testing.TB, program string, options []string) *RedisServer {
	tb.Helper()
	srv := newServer(tb, readyLine)
	require.NoError(tb, srv.startOnFreePort(func(port string) []string {
		return append([]string{program, "--bind", loopback, "--port", port, "--save", "", "--appendonly", "no"}, options...)
	}))
	srv.URL = "redis://" + srv.address()
	return &RedisServer{srv}
}

// Address returns the server's host and port.
func (r *RedisServer) Address() string { return r.address() }

// Do runs a command as the default user.
func (r *RedisServer) Do(command ...any) *redis.Cmd {
	client := redis.NewClient(&redis.Options{Addr: r.address(), Protocol: 2})
	defer client.Close()
	return client.Do(context.Background(), command...)
}

// Flush deletes every key and leaves connections open.
func (r *RedisServer) Flush() {
	r.tb.Helper()
	require.NoError(r.tb, r.Do("FLUSHALL").Err())
}

// Freeze suspends a running server until Thaw: connections open, but get no answer.
func (r *RedisServer) Freeze() { r.signal(syscall.SIGSTOP) }

func (r *RedisServer) Thaw() { r.signal(syscall.SIGCONT) }

func (r *RedisServer) signal(sig syscall.Signal) {
	require.NoError(r.tb, r.running.cmd.Process.Signal(sig))
}
