package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// delivery is a notification that is being prepared, with the scope of its templates.
type delivery struct {
	*Config
	row    *models.Notification
	rule   *dag.Notify
	scope  *dag.Scope
	masker secret.Masker
	// content is complete once compose has run.
	content content
	// notified holds the addresses to which an earlier notification has reported this failure.
	notified map[string]bool
	// outage is set when a query within a template has failed. The template's own error does not show that.
	outage error
}

func (c *Config) destinationOf(ctx context.Context, id models.NotificationID) (destination, error) {
	row, err := c.Store.Notifications.Get(ctx, id)
	if err != nil {
		return destination{}, asOutage(err)
	}
	d := &delivery{Config: c, row: row}
	if err := d.load(ctx); err != nil {
		return destination{}, err
	}
	if d.rule.Channel == models.EmailChannel {
		recipients, err := d.recipients()
		return destination{path: strings.Join(recipients, ",")}, err
	}
	address, err := d.url()
	if err != nil {
		return destination{}, err
	}
	return destination{host: address.Host, path: address.Path}, nil
}

// asOutage wraps an error of the store in an outageError, unless trying again would not help.
func asOutage(err error) error {
	if err == nil || store.Permanent(err) {
		return err
	}
	return outageError{err}
}

// load reads the rule, and sets up the scope of its templates.
func (d *delivery) load(ctx context.Context) (err error) {
	if d.rule, err = dag.DecodeNotify(d.row.Rule); err != nil {
		return err
	}
	run, graph, err := d.run(ctx)
	if err != nil {
		return asOutage(err)
	}
	query := func(read func(context.Context) error) error {
		err := read(ctx)
		if outage, is := errors.AsType[outageError](asOutage(err)); is {
			d.outage = outage
		}
		return err
	}
	key := models.AttemptKey{InstanceKey: models.InstanceKey{RunKey: run.Key, TaskID: d.row.TaskID, MapIndex: models.NoIndex}}
	if attempt := d.row.Attempt; attempt != nil {
		key.TaskID, key.Number = attempt.TaskID, attempt.Number
	}
	lookup := &secret.Lookup{Store: d.Store.Secrets, Keys: d.Keys, Dag: d.row.DagID, Masker: &d.masker, Query: query}
	if d.scope, err = d.Store.Tasks.Scope(run, graph, key, "", lookup, query); err != nil {
		return cmp.Or(d.outage, err)
	}
	d.scope.Secret = lookup.Secret
	d.content = newContent(d.row, d.scope.LogicalDate.Location())
	d.content.cause = d.cause(ctx)
	d.scope.Notification = d.content.values()
	return nil
}

// run returns the notification's run. If the run was never created or has been deleted, it returns a stand-in with the
// DAG's current version and default parameters.
func (d *delivery) run(ctx context.Context) (*models.DagRun, *dag.Graph, error) {
	row := d.row
	run, err := d.Store.Runs.Get(ctx, row.RunKey)
	if err == nil {
		if !json.Valid([]byte(run.Params)) {
			// A run that has failed for its damaged parameters must still send its alert.
			run.Params = ""
		}
		graph, err := d.Store.Versions.Graph(ctx, run.Version)
		return run, graph, err
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, nil, err
	}
	current, err := d.Store.Dags.Get(ctx, row.DagID)
	if err != nil {
		return nil, nil, err
	}
	// A parameter with no default is no error here. It only fails a template that reads parameters.
	params, _ := current.Graph.ResolveParams(nil)
	return &models.DagRun{
		DagID: row.DagID, RunID: row.RunID, Params: params,
		LogicalDate: row.LogicalDate, IntervalStart: row.IntervalStart, IntervalEnd: row.IntervalEnd,
	}, current.Graph, nil
}

// evaluate evaluates a template of the rule with a method of dag.Languages. key names the template in errors.
func evaluate[T any](d *delivery, key string, e dag.Expr, as func(dag.Languages, dag.Expr, *dag.Scope) (T, error)) (T, error) {
	value, err := as(d.Languages, e, d.scope)
	if d.outage != nil {
		return value, d.outage
	} else if err != nil {
		return value, fmt.Errorf("%s: %w", key, err)
	}
	return value, nil
}
