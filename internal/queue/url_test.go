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

		"redis-sentinel://:sesame@?master=m":               "names no host",
		"redis-sentinel://:sesame@a,,b":                    "names no host",
		"redis-sentinel://a,b:sesame":                      "percent-encode",
		"redis-sentinel://me:4711/sesame@a,b":              "percent-encode",
		"redis-sentinel://me:4711,sesame?x@a,b":            "percent-encode",
		"redis-sentinel://a,b?sentinel_password=x#sesame":  "percent-encode",
		"redis-sentinel://a,b?sentinel_password=x&sesame":  "invalid option",
		"redis-sentinel://a,b?sentinel_password=sesame%zz": "invalid option",
		"redis-sentinel://a,b/sesame":                      "not a database number",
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

func TestSentinelURLs(t *testing.T) {
	u, err := parseURL("rediss-sentinel://me:p,w@s1,s2:5000,[::1]/3?master=main&sentinel_username=eye&sentinel_password=a%26b&skip_verify=true")
	require.NoError(t, err)
	assert.Equal(t, []string{"s1:26379", "s2:5000", "[::1]:26379"}, u.sentinels)
	assert.Equal(t, []any{"me", "p,w", 3, "main", "eye", "a&b", true},
		[]any{u.Username, u.Password, u.DB, u.master, u.sentinelUsername, u.sentinelPassword, u.TLSConfig.InsecureSkipVerify})

	u, err = parseURL("redis-sentinel://:shared@s1")
	require.NoError(t, err)
	assert.Equal(t, []string{"shared", "shared"}, []string{u.Password, u.sentinelPassword})
	assert.Nil(t, u.TLSConfig)
}

func TestAURLCannotTurnDeadlinesOff(t *testing.T) {
	u, err := parseURL("redis://cache?read_timeout=0&write_timeout=-1&dial_timeout=0")
	require.NoError(t, err)
	assert.Equal(t, []any{answerTimeout, answerTimeout, answerTimeout}, []any{u.ReadTimeout, u.WriteTimeout, u.DialTimeout})
}

func TestHoldsPassword(t *testing.T) {
	for text, want := range map[string]bool{
		"":                                  false,
		"redis://me@cache":                  false,
		"redis-sentinel://a:1,b:2?master=m": false,
		"redis://:sesame@cache":             true,
		"redis://cache?password=sesame":     true,
		"redis-sentinel://:sesame@a:1,b:2?sentinel_password=": true,
		"redis-sentinel://a:1,b:2?sentinel_password=sesame":   true,
	} {
		assert.Equal(t, want, HoldsPassword(text), text)
	}
}

func TestAnUnreachableServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())

	_, err = OpenRedis(t.Context(), "redis://:sesame@"+listener.Addr().String(), "test", zap.NewNop())
	assertRefusal(t, err, "cannot connect to Redis at "+listener.Addr().String())
	_, err = OpenRedis(t.Context(), "redis-sentinel://:sesame@"+listener.Addr().String(), "test", zap.NewNop())
	assertRefusal(t, err, "ask Sentinel for the master")
}

func TestADatabaseNumberThatDoesNotExist(t *testing.T) {
	_, err := OpenRedis(t.Context(), setup(t).server.URL+"/99", "test", zap.NewNop())
	assertRefusal(t, err, "DB index is out of range")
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
