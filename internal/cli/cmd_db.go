package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

func (a *app) dbCommand() *cobra.Command {
	return group("db", "Migrate and clean the database",
		spec{
			use: "migrate", short: "Bring the database's schema up to date", example: "tideway db migrate --db postgres://tideway@db/tideway",
			long: "A scheduler does this too when it starts. It is safe to run from several places at once.",
		}.command(a.migrateDatabase),
		a.cleanCommand(),
	)
}

func (a *app) migrateDatabase(ctx context.Context, _ []string) error {
	if a.server != "" && a.db == "" {
		return errors.New("a server cannot migrate its database: name that with --db")
	}
	db, err := a.openStore(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	before, err := db.Migrate(ctx)
	if err != nil {
		return err
	}
	result := struct {
		From int64 `json:"from"`
		To   int64 `json:"to"`
	}{before.Have, before.Want}
	if before.Have == before.Want {
		return a.showLine(result, "The database is up to date, at schema version %d.", before.Want)
	}
	return a.showLine(result, "Migrated the database from schema version %d to %d.", before.Have, before.Want)
}

func (a *app) cleanCommand() *cobra.Command {
	var age time.Duration
	var dryRun bool
	var command *cobra.Command
	command = spec{
		use: "clean", short: "Delete old runs with their logs, and the files that nothing uses",
		long: "It spares open runs, and the runs that depends_on_past would look at, among them each DAG's latest.\n" +
			"It works in small batches beside a running cluster, and is safe to interrupt.",
		example: "tideway db clean --older-than 90d",
	}.command(func(ctx context.Context, _ []string) error {
		if !command.Flags().Changed("older-than") && a.retention == 0 {
			return usagef("say which runs to delete, with --older-than or the retention setting")
		}
		if !command.Flags().Changed("older-than") {
			age = a.retention
		}
		return a.clean(ctx, ops.Clean{OlderThan: timetable.FormatDuration(age), DryRun: dryRun})
	})
	command.Flags().Var(newDuration(&age, "", 0), "older-than", "delete the runs that ended longer ago than this (default: the retention setting)")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only count the runs")
	a.declare(command.Flags(), "retention")
	return command
}

func (a *app) clean(ctx context.Context, request ops.Clean) error {
	ctx, _, release := onSignals(ctx)
	defer release()
	cleaned, err := a.cleanRuns(ctx, request)
	switch {
	case err != nil && cleaned.Runs > 0:
		return fmt.Errorf("%w, after deleting %s: run it again to go on", cmp.Or(context.Cause(ctx), err), dag.Count(cleaned.Runs, "run"))
	case err != nil:
		return cmp.Or(context.Cause(ctx), err)
	case request.DryRun:
		return a.showLine(cleaned, "This would delete %s.", dag.Count(cleaned.Runs, "run"))
	default:
		return a.showLine(cleaned, "Deleted %s, %s and %s.", dag.Count(cleaned.Runs, "run"), dag.Count(cleaned.Versions, "DAG version"), dag.Count(cleaned.Files, "file"))
	}
}

// cleanRuns deletes old runs. Without --server it calls ops directly, because the API cannot report progress.
func (a *app) cleanRuns(ctx context.Context, request ops.Clean) (cleaned ops.Cleaned, err error) {
	if a.server != "" {
		err = a.withClient(ctx, func(c *client.Client) (err error) {
			cleaned, err = client.Call(ctx, c, api.Clean, api.With[ops.Clean]{Body: request})
			return err
		})
		return cleaned, err
	}
	db, err := a.openForClient(ctx)
	if err != nil {
		return ops.Cleaned{}, err
	}
	defer db.Close()
	view := a.newScreen()
	defer view.clear()
	return a.newOps(db).Cluster.Clean(ctx, request, func(runs, total int) { view.draw(progressBar(runs, total) + " runs\n") })
}
