package server

import (
	"crypto/tls"
	"sync/atomic"
)

// Certificate is a pair of PEM files. They are read for each connection, so that a renewal needs no restart.
type Certificate struct {
	certFile, keyFile string
	// last stands in while the files do not match, as between the renewal of one and of the other.
	last atomic.Pointer[tls.Certificate]
}

// LoadCertificate checks that the files can be used.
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
