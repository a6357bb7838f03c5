package notify

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These checks are functions of the text alone, and make no connection.
func TestMetadataServicesAreRefused(t *testing.T) {
	for host, want := range map[string]error{
		"169.254.169.254": errMetadata, "169.254.170.2": errMetadata, "::ffff:169.254.169.254": errMetadata, "fe80::1%eth0": errMetadata,
		"FD00:EC2:0::254": errMetadata, "::ffff:100.100.100.200": errMetadata, "168.63.129.16": errMetadata, "Metadata.Google.Internal.": errMetadata,
		"127.0.0.1": nil, "::1": nil, "10.0.0.7": nil, "fd00::1": nil, "chat.example.com": nil,
	} {
		assert.Equal(t, want, checkHost(host), host)
		assert.Equal(t, want, checkDial("tcp", net.JoinHostPort(host, "80"), nil), host)
	}
}
