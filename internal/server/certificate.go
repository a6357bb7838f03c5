package server

import (
	"crypto/tls"
	"sync/atomic"
)

// Certificate is a TLS certificate and its key in PEM files. The files are read for each connection, so that a renewal
// needs no restart.
type Certificate struct {
	certFile, keyFile string
	// last is the latest pair that loaded. It is used while the files do not match, as in the middle of a renewal.
	last atomic.Pointer[tls.Certificate]
}

// LoadCertificate returns an error if the files cannot be used.
func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	_, err := c.get(nil)
	return c, err
}

func (c *Certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.last.Store(&pair)
	}
	if last := c.last.Load(); last != nil {
		return last, nil
	}
	return nil, err
}
