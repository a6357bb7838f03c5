package notify

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// A cloud's metadata service gives the host's credentials to any process on that host, and the author of a DAG chooses
// which URLs the scheduler calls. The scheduler therefore refuses to call a metadata service.

var errMetadata = refusedError{errors.New("that is a link-local address or a cloud's metadata service, which the scheduler does not call: give another URL")}

// otherMetadataHosts are the metadata services of AWS, Google, Azure and Alibaba that have no link-local address.
var otherMetadataHosts = []string{"fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "metadata.google.internal", "168.63.129.16", "100.100.100.200"}

// checkHost refuses the name or the IP address of a metadata service.
func checkHost(host string) error {
	address, err := netip.ParseAddr(host)
	if err == nil {
		address = address.Unmap().WithZone("")
		host = address.String()
	}
	if address.IsLinkLocalUnicast() || slices.Contains(otherMetadataHosts, strings.ToLower(strings.TrimSuffix(host, "."))) {
		return errMetadata
	}
	return nil
}

// checkDial is called with the address that a name has resolved to, before any connection is made.
func checkDial(_, address string, _ syscall.RawConn) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	return checkHost(host)
}

var transport = sync.OnceValue(func() *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Control: checkDial}).DialContext, ForceAttemptHTTP2: true}
})
