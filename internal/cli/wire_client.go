package cli

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/models"
)

// withClient calls use with a client for --server, or without that flag for an in-process API on the database.
func (a *app) withClient(ctx context.Context, use func(*client.Client) error) error {
	if a.server != "" {
		c, err := a.remoteClient()
		if err != nil {
			return err
		}
		return a.explainUnauthorized(use(c))
	}
	db, err := a.openForClient(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	return use(client.InProcess(api.New(a.apiConfig(db))))
}

func (a *app) remoteClient() (*client.Client, error) {
	site, err := api.ParseSite(strings.TrimSuffix(strings.TrimSuffix(a.server, "/"), api.Prefix))
	if err != nil {
		return nil, fmt.Errorf("--server (TIDEWAY_SERVER): %w", err)
	}
	var roots *x509.CertPool
	if a.tlsCA != "" {
		content, err := os.ReadFile(a.tlsCA)
		if err != nil {
			return nil, fmt.Errorf("%w; check --tls-ca (TIDEWAY_TLS_CA)", err)
		}
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(content) {
			return nil, fmt.Errorf("%s holds no PEM certificate; check --tls-ca (TIDEWAY_TLS_CA)", a.tlsCA)
		}
	}
	return client.Remote(site.URL(), models.Token(strings.TrimSpace(a.token)), roots), nil
}

var errNoToken = errors.New("the server needs a token: set TIDEWAY_TOKEN or --token; `tideway tokens create NAME --user YOU` makes one")

// explainUnauthorized adds a hint about --token to a 401 error, since the server's message does not mention flags.
func (a *app) explainUnauthorized(err error) error {
	refusal, ok := errors.AsType[*api.Problem](err)
	switch {
	case !ok || refusal.Status != http.StatusUnauthorized || a.usesPassword:
		return err
	case a.token == "":
		return errNoToken
	default:
		return fmt.Errorf("%w: check --token (TIDEWAY_TOKEN)", err)
	}
}

// hasDatabase reports whether withClient would reach a database that exists, and not create a SQLite file.
func (a *app) hasDatabase() bool {
	file, _ := a.defaultDatabase() // Without a home there is no such file.
	_, err := os.Stat(cmp.Or(strings.TrimPrefix(a.db, "sqlite://"), file))
	return a.server != "" || dburl.IsPostgres(a.db) || err == nil
}
