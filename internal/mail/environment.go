package mail

import (
	"fmt"
	"os"
)

// FromEnvironment returns the server that a worker gives to its steps, and the default sender, which may be "".
func FromEnvironment() (server *Server, sender string, err error) {
	address := os.Getenv("TIDEWAY_SMTP")
	if address == "" {
		return nil, "", fmt.Errorf("no mail server is set: give the worker TIDEWAY_SMTP, as in %s", URLForm)
	}
	if server, err = ParseServer(address); err != nil {
		return nil, "", fmt.Errorf("TIDEWAY_SMTP: %w", err)
	}
	return server, os.Getenv("TIDEWAY_SMTP_FROM"), nil
}
