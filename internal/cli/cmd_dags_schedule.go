package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

func (a *app) scheduleCommand() *cobra.Command {
	var request ops.NewSchedule
	var choices triggerFlags
	command := a.clientCommand(spec{
		use: "schedule DAG_ID", short: "Store a schedule in place of the file's, or show it",
		example: "tideway dags schedule sales --cron '30 2 * * *' --param region=us\ntideway dags schedule sales --at '2030-01-31 06:00' --period 1M\ntideway dags schedule sales",
		long:    "It outlasts edits and uploads, and its runs count as yours. Setting it again replaces all of it.\nWithout flags it is shown.",
	}, func(ctx context.Context, c *client.Client, args []string) error {
		chosen, err := choices.request()
		if err != nil {
			return err
		}
		if len(choices.params)+len(choices.skip) == 0 && reflect.ValueOf(request).IsZero() {
			return callAndShow(ctx, a, c, api.GetSchedule, ofDag(args), printSchedule)
		}
		request.Params, request.Skip = chosen.Params, chosen.Skip
		return a.setSchedule(ctx, c, forDag(args, request))
	})
	flags := command.Flags()
	flags.StringVar(&request.Cron, "cron", "", "fire by this cron `EXPR`, or a preset such as @daily")
	flags.StringVar(&request.Quartz, "quartz", "", "fire by this Quartz `EXPR`")
	flags.StringVar(&request.At, "at", "", "fire at this `TIME`: once, or first with --period")
	flags.StringVar(&request.Period, "period", "", "repeat --at after each `PERIOD`: a number and y, M, w, d, h, m or s")
	flags.StringVar(&request.End, "end", "", "the last logical `DATE`; without a time it includes that day")
	flags.StringVar(&request.Timezone, "timezone", "", "the `ZONE` in which these are read (default: the DAG's)")
	flags.StringVar((*string)(&request.Catchup), "catchup", "", "`WHICH` ticks get a run after no scheduler ran: newest (the default) or none")
	choices.declareParamsAndSkip(command)
	declareRunOptions(command, &request.Worker, &request.Options)
	return command
}

func (a *app) setSchedule(ctx context.Context, c *client.Client, request api.ForDag[ops.NewSchedule]) error {
	s, err := client.Call(ctx, c, api.SetSchedule, request)
	if err != nil {
		return err
	}
	// The error is ignored, because a user may have the schedule role without the read role that GetDag needs.
	if d, err := client.Call(ctx, c, api.GetDag, api.OfDag{DagID: request.DagID}); err == nil && d.Paused {
		defer a.note("The DAG is paused, so its ticks get no runs until `tideway dags unpause %s`.", d.ID)
	}
	return a.showLine(s, "DAG %s has the schedule %s (%s). Its next tick is at %s.", s.DagID, s.Text, s.Timezone, formatTime(s.NextRun))
}

func printSchedule(w io.Writer, s *ops.Schedule) {
	fields := table{{"DAG", string(s.DagID)}, {"Schedule", printable(s.Text) + " (" + s.Timezone + ")"}, {"Id", fmt.Sprint(s.ID)}}
	fields.addIfSet("Next tick", formatTime(s.NextRun))
	fields.add("Catchup", string(s.Catchup))
	describeSchedule(&fields, s)
	fields.print(w)
}

// describeSchedule adds the details of a stored schedule that `dags list` leaves out.
func describeSchedule(fields *table, s *ops.Schedule) {
	fields.add("Set by", printable(s.SetBy)+" at "+formatTime(&s.SetAt))
	fields.addIfSet("Ends", formatTime(s.End))
	if s.Params != "{}" {
		fields.addIfSet("Given", printable(s.Params))
	}
	fields.addIfSet("Skips", dag.Join(s.Skip))
	fields.addIfSet("Worker", printable(s.Worker))
	options := s.Options
	fields.addIfSet("Concurrency", string(options.Concurrency))
	fields.addIfSet("On failure", string(options.OnFailure))
	if options.Priority != 0 {
		fields.add("Priority", fmt.Sprint(options.Priority))
	}
	if options.MaxActiveTasks != 0 {
		fields.add("Active tasks", fmt.Sprint("at most ", options.MaxActiveTasks))
	}
	for _, event := range slices.Sorted(maps.Keys(options.Emails)) {
		fields.add("Mails", printable(fmt.Sprintf("%s: %s", event, cmp.Or(dag.Join(options.Emails[event]), "no one"))))
	}
	for _, limit := range options.Limits {
		fields.add("Time limit", fmt.Sprintf("%s for %s", timetable.FormatDuration(time.Duration(limit.Seconds)*time.Second), cmp.Or(limit.Task, "the run")))
	}
	fields.addIfSet("Passed over", printable(dag.Join(s.PassedOver)))
	fields.addIfSet("Error", printable(s.Fault))
}

func (a *app) unscheduleCommand() *cobra.Command {
	return actionCommand(a, spec{
		use: "unschedule DAG_ID", short: "Remove a stored schedule", example: "tideway dags unschedule sales",
		long: "The schedule of its file, if that has one, applies again. To stop all ticks, pause the DAG.",
	}, api.RemoveSchedule, ofDag, func(s *ops.Schedule) string {
		return fmt.Sprintf("The schedule %s is removed, and DAG %s follows its file again.", s.Text, s.DagID)
	})
}
