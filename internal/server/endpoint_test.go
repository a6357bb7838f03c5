package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/models"
)

// pipeListener hands out connections in memory, whose timeouts pass on a fake clock.
type pipeListener struct {
	net.Listener
	conns chan net.Conn
}

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l.conns; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error {
	close(l.conns)
	return nil
}

func TestSlowClientsAreCutOff(t *testing.T) {
	for request, want := range map[string]time.Duration{
		"GET / HTTP/1.1\r\nHost: x\r\n":                           headerTimeout,
		"PUT / HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n1": readTimeout,
		"GET / HTTP/1.1\r\nHost: x\r\n\r\n":                       time.Hour + writeTimeout,
	} {
		synctest.Test(t, func(t *testing.T) {
			began, listener := time.Now(), pipeListener{conns: make(chan net.Conn)}
			gaveUp := make(chan time.Duration, 1)
			handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				out := newTimeoutWriter(w)
				defer out.finish()
				if _, err := io.ReadAll(r.Body); err == nil {
					// A live log may be silent for long.
					<-time.After(time.Hour)
					assert.NoError(t, r.Context().Err())
					_, err = out.Write(make([]byte, 1<<20))
					assert.Error(t, err)
				}
				gaveUp <- time.Since(began)
			})
			endpoint := &Endpoint{log: zap.NewNop()}
			endpoint.start(listener, nil)
			endpoint.Open(handler)
			ours, theirs := net.Pipe()
			listener.conns <- theirs
			_, err := io.WriteString(ours, request)
			require.NoError(t, err)
			if want == headerTimeout {
				_, _ = io.ReadAll(ours)
				gaveUp <- time.Since(began)
			}
			assert.Equal(t, want, <-gaveUp)
			require.NoError(t, ours.Close())
			endpoint.Close()
			// The server lingers over a connection that it closes.
			<-time.After(time.Second)
		})
	}
}

// writeCertificate writes a new self-signed pair, and returns the pool that trusts it.
func writeCertificate(r *rig, certFile, keyFile string) *x509.CertPool {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(r)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(r)})
	require.NoError(r, os.WriteFile(certFile, cert, 0o600))
	require.NoError(r, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))(r)}), 0o600))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(cert)
	return pool
}

func TestTLSTakesUpARenewedCertificate(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	token := models.Token(strings.TrimPrefix(r.user("ann", "")["Authorization"], "Bearer "))
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	first := writeCertificate(r, certFile, keyFile)
	endpoint := must(Listen("127.0.0.1:0", must(LoadCertificate(certFile, keyFile))(r), zap.NewNop()))(r)
	t.Cleanup(endpoint.Close)
	base := "https://" + endpoint.Address.String()
	endpoint.Open(must(New(Config{Config: api.Config{Ops: r.ops, Site: api.Site{Origin: base}}}))(r))
	reach := func(roots *x509.CertPool) error {
		_, err := client.Call(t.Context(), client.Remote(base, token, roots), api.GetMe, api.None{})
		return err
	}
	require.NoError(t, reach(first))
	require.NoError(t, os.WriteFile(keyFile, nil, 0o600))
	require.NoError(t, reach(first), "half a renewal")
	require.NoError(t, reach(writeCertificate(r, certFile, keyFile)))
	assert.ErrorContains(t, reach(first), "--tls-ca")
}

func TestAnEndpointIsAliveButNotReadyUntilItIsOpened(t *testing.T) {
	t.Parallel()
	endpoint, err := Listen("127.0.0.1:0", nil, zap.NewNop())
	require.NoError(t, err)
	defer endpoint.Close()
	status := func(path string) int {
		response, err := http.Get("http://" + endpoint.Address.String() + path)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	assert.Equal(t, http.StatusOK, status("/base/healthz"))
	assert.Equal(t, http.StatusServiceUnavailable, status("/readyz"))
	endpoint.Open(http.NotFoundHandler())
	assert.Equal(t, http.StatusNotFound, status("/readyz"))
	endpoint.Close()
	assert.Zero(t, status("/healthz"), "the address is still served")
}
