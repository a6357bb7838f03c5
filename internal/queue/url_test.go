package queue

import (
	"crypto/tls"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

// assertRefusal checks an error about a URL whose password holds "4711" or "sesame".
func assertRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	require.ErrorContains(t, err, cause)
	assert.ErrorContains(t, err, "--redis or TIDEWAY_REDIS")
	assert.NotRegexp(t, `\b4711\b|sesame|\n`, err.Error())
}

func TestMalformedURLs(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                  "must start with redis://",
		"cache:6379":                        "must start with redis://",
		"sesame@cache":                      "must start with redis://",
		"sesame:4711@cache":                 "must start with redis://",
		"postgres://me:sesame@cache":        "must start with redis://",
		"redis://":                          "names no host",
		"redis://:4711":                     "names no host",
		"redis://:sesame@":                  "names no host",
		"redis://me:sesame":                 "percent-encode",
		"redis://me:sesame@cache:port":      "percent-encode",
		"redis://me:sesame%zz@cache":        "percent-encode",
		"redis://me:open sesame@cache":      "percent-encode",
		"redis://me:sesame\n@cache":         "percent-encode",
		"redis://me:sesame/x@cache":         "percent-encode",
		"redis://me:4711/sesame@cache":      "percent-encode",
		"redis://me:4711?sesame@cache":      "percent-encode",
		"redis://me:4711#sesame@cache":      "percent-encode",
		"redis://me:x@sesame#x@cache":       "percent-encode",
		"redis://cache/0,password=sesame":   "not a database number",
		"redis://cache/0?password=sesame":   "invalid option",
		"rediss://cache?dial_timeout=4711x": "invalid option",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := parseURL(text)
			assertRefusal(t, err, cause)
		})
	}
}

func TestURLsAsPeopleTypeThem(t *testing.T) {
	options, err := parseURL(" REDISS://me:p%2Fa@ss@[::1]:7000/3?read_timeout=1s\r\n")
	require.NoError(t, err)
	assert.Equal(t, []any{"me", "p/a@ss", "[::1]:7000", 3, "1s"},
		[]any{options.Username, options.Password, options.Addr, options.DB, options.ReadTimeout.String()})
	assert.NotNil(t, options.TLSConfig)
}

func TestAnUnreachableServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())

	_, err = OpenRedis(t.Context(), "redis://:sesame@"+listener.Addr().String(), "test", zap.NewNop())
	assertRefusal(t, err, "cannot connect to Redis at "+listener.Addr().String())
}

func TestPasswords(t *testing.T) {
	f := setup(t)
	const password = "a/b#c?d@e"
	require.NoError(t, f.client.ConfigSet(t.Context(), "requirepass", password).Err())

	_, err := OpenRedis(t.Context(), f.server.URL, "test", zap.NewNop())
	assertRefusal(t, err, "NOAUTH")
	_, err = OpenRedis(t.Context(), strings.Replace(f.server.URL, "//", "//:sesame@", 1), "test", zap.NewNop())
	assertRefusal(t, err, "WRONGPASS")

	right := url.URL{Scheme: "redis", User: url.UserPassword("", password), Host: f.options.Addr, Path: "/2"}
	deliversInOrder(t, open(t, right.String(), "test", zap.NewNop()))
}

func TestTLS(t *testing.T) {
	address := tlsProxy(t, setup(t).options.Addr)

	_, err := OpenRedis(t.Context(), "rediss://"+address, "test", zap.NewNop())
	assertRefusal(t, err, "certificate")

	deliversInOrder(t, open(t, "rediss://"+address+"?skip_verify=true", "test", zap.NewNop()))
}

// tlsProxy returns the address of a proxy for backend, with a certificate that nobody trusts.
func tlsProxy(t *testing.T, backend string) string {
	t.Helper()
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: donor.TLS.Certificates})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })

	forward := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			back, err := net.Dial("tcp", backend)
			if !assert.NoError(t, err) {
				return
			}
			go forward(front, back)
			go forward(back, front)
		}
	}()
	return listener.Addr().String()
}
