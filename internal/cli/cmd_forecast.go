package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) forecastCommand() *cobra.Command {
	var query ops.ForecastQuery
	var edited bool
	command := a.clientCommand(spec{
		use: "forecast [DAG_ID]", short: "Show when the coming runs will start and end, and which deadlines will be missed",
		long: "It plays the schedule forward with the real pools, worker slots and past durations.\n" +
			"With --dags on the command line it shows what that edited folder would change and start, and stores nothing.\n" +
			"With --project too, the folder is that project's, as deploy would read it.",
		example: "tideway forecast --hours 48\ntideway forecast --dags ./dags",
	}, func(ctx context.Context, c *client.Client, args []string) error {
		query.DagID = models.DagID(optionalArg(args, 0))
		forecast, err := a.fetchForecast(ctx, c, query, edited)
		if err != nil {
			return a.showFileErrors(err)
		}
		return a.show(forecast, func(w io.Writer) { printForecast(w, &forecast, edited) })
	})
	// Forecast an edited folder only if --dags is on the command line, since TIDEWAY_DAGS and settings files name the
	// live folder. loadSettings also marks flags as changed, so the flag must be checked first.
	command.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		edited = command.Flags().Changed("dags")
		return a.loadSettings(command)
	}
	command.Flags().Var(newRange(&query.Hours, ops.DefaultForecastHours, 1, ops.MaxForecastHours), "hours", "how many hours to look ahead")
	declareProject(command, &query.Project, "only the runs of this `PROJECT`")
	return a.withFormatSettings(command)
}

func (a *app) fetchForecast(ctx context.Context, c *client.Client, query ops.ForecastQuery, edited bool) (ops.Forecast, error) {
	if !edited {
		return client.Call(ctx, c, api.GetForecast, query)
	}
	content, err := a.packEdited(query.Project)
	if err != nil {
		return ops.Forecast{}, err
	}
	return client.Call(ctx, c, api.ForecastUpload, api.EditedFiles{ForecastQuery: query, Archive: bytes.NewReader(content)})
}

func (a *app) packEdited(project models.ProjectName) ([]byte, error) {
	if project != models.AllProjects {
		return a.readProject(a.dags, project)
	}
	if info, err := os.Stat(a.dags); err != nil || !info.IsDir() {
		return nil, usagef("--dags: %s is not a folder", a.dags)
	}
	return a.packer().Folder(ops.FolderInArchive)
}

func printForecast(w io.Writer, f *ops.Forecast, edited bool) {
	fmt.Fprintf(w, "From %s to %s, on %s: %s, and %s.\n",
		formatTime(&f.From), formatTime(&f.To), dag.Count(f.Slots, "worker slot"), dag.Count(len(f.Runs)+f.MoreRuns, "run"), dag.Count(f.Misses, "missed deadline"))
	changes := table{{"DAG", "CHANGE", "DETAIL"}}
	for _, change := range f.Changes {
		changes.add(string(change.DagID), string(change.Change), printable(change.Detail))
	}
	if printSection(w, changes); edited && len(f.Changes) == 0 {
		fmt.Fprintln(w, "\nThe files change no DAG.")
	}
	runs := table{{"DAG", "KIND", "DUE", "START", "END", "DEADLINE", "NOTE"}}
	for i := range f.Runs {
		runs.add(forecastRow(&f.Runs[i])...)
	}
	if printSection(w, runs); f.MoreRuns > 0 {
		fmt.Fprintf(w, "... and %d more: name a DAG or a project, or ask for fewer hours.\n", f.MoreRuns)
	}
	busiest := table{{"BUSIEST AT", "RUNNING", "WAITING", "DAGS"}}
	for _, load := range f.Busiest {
		names := convertAll[string](load.Dags)
		if load.AnotherProject {
			names = append(names, "another project")
		}
		busiest.add(formatTime(&load.At), strconv.Itoa(load.Running), strconv.Itoa(load.Waiting), strings.Join(names, ", "))
	}
	if printSection(w, busiest); len(f.Notes) > 0 {
		fmt.Fprintln(w, "\n"+printableLines(strings.Join(f.Notes, "\n")))
	}
}

// printSection prints an empty line and the table, unless the table has only its header.
func printSection(w io.Writer, rows table) {
	if len(rows) > 1 {
		fmt.Fprintln(w)
		rows.print(w)
	}
}

func forecastRow(r *ops.ForecastRun) []string {
	kind, deadline := string(r.Kind), formatShortTime(r.Deadline, r.Due)
	if r.Open {
		kind += ", open"
	}
	if r.MissesDeadline {
		deadline = coloured("missed") + " " + deadline
	}
	end := markGuess(formatShortTime(r.End, r.Due), r.Guessed)
	return []string{string(r.DagID), kind, formatTime(&r.Due), formatShortTime(r.Start, r.Due), end, deadline, printable(r.Note)}
}

func markGuess(end string, guessed bool) string {
	if guessed && end != "" {
		return end + " (guess)"
	}
	return end
}

// formatShortTime leaves out the date if t is on the same day as other.
func formatShortTime(t *time.Time, other time.Time) string {
	if t != nil && t.UTC().Format(time.DateOnly) == other.UTC().Format(time.DateOnly) {
		return t.UTC().Format(time.TimeOnly)
	}
	return formatTime(t)
}
