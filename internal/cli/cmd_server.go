package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/metrics"
)

func (a *app) serverCommand() *cobra.Command {
	command := spec{
		use: "server", short: "Serve the web pages and the REST API",
		long: "It needs only --db. Start any number. The first start creates the user admin, and prints a link that signs them in.\n" +
			"Workers learn its address from the database, for the callbacks of external jobs and the links in notifications.",
		example: "tideway server --listen :8443 --tls-cert cert.pem --tls-key key.pem --base-url https://tideway.example.com:8443",
	}.command(func(ctx context.Context, _ []string) error {
		ctx, _, release := onSignals(ctx)
		defer release()
		log := a.newLogger(a.logLevel)
		hideProcess("server", log)
		h, err := a.startHTTP(log, false)
		if err != nil {
			return err
		}
		defer h.close()
		db, err := a.openStore(ctx)
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		defer db.Close()
		// Stop HTTP before the database closes, since requests in progress still use it.
		defer h.close()
		if err = awaitSchema(ctx, db, log); err == nil {
			err = a.openServer(ctx, h, db, metrics.New(), log)
		}
		if err == nil {
			<-ctx.Done()
		}
		return unlessInterrupted(ctx, err)
	})
	a.declare(command.Flags(), slices.Concat(serverSettings, logSettings, keySettings, formatSettings)...)
	return command
}
