package cli

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// clientCommand returns a command that works through the API.
func (a *app) clientCommand(s spec, run func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	return s.command(func(ctx context.Context, args []string) error {
		return a.withClient(ctx, func(c *client.Client) error { return run(ctx, c, args) })
	})
}

// withClient reaches the API over the network with --server, and else within this process.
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

// explainUnauthorized words for the command line what the server says to any client.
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

// listCommand returns a command that prints all of a list that takes no query.
func listCommand[Item any](a *app, s spec, route api.Route[ops.Paging, ops.Page[Item]], empty string, header []string, row func(*Item) []string) *cobra.Command {
	return a.clientCommand(s, func(ctx context.Context, c *client.Client, _ []string) error {
		items, err := client.List(ctx, c, route, ops.Paging{})
		if err != nil {
			return err
		}
		return showList(a, items, empty, header, row)
	})
}

func declareProject(command *cobra.Command, project *models.ProjectName, usage string) {
	command.Flags().Var(newName(project), "project", usage)
}
