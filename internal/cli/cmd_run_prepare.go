package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// prepare fills the database: the DAGs, the variables, the secrets and the run.
func (r *localRun) prepare(ctx context.Context, db *store.Store, c *client.Client) (ops.RunRef, error) {
	request, err := r.request()
	if err != nil {
		return ops.RunRef{}, err
	}
	request.Options = r.options
	if request.Skip, err = r.tasksToSkip(request.Skip); err != nil {
		return ops.RunRef{}, err
	}
	variables, err := parsePairs("var", r.vars)
	if err != nil {
		return ops.RunRef{}, err
	}
	for name, value := range variables {
		if _, err := client.Call(ctx, c, api.SetVariable, api.ForNamed[ops.VariableValue]{Name: name, Body: ops.VariableValue{Value: value}}); err != nil {
			return ops.RunRef{}, fmt.Errorf("--var: %w", err)
		}
	}
	if err := cmp.Or(r.setSecrets(ctx, c), r.publish(ctx, db)); err != nil {
		return ops.RunRef{}, err
	}
	run, err := client.Call(ctx, c, api.TriggerDag, api.ForDag[ops.Trigger]{DagID: r.chosen.DAG.ID, Body: request})
	if err == nil {
		r.warnOfDagWaits(request.Skip)
	}
	return run.Ref(), err
}

func (r *localRun) setSecrets(ctx context.Context, c *client.Client) error {
	if r.secretsFile == "" {
		return nil
	}
	secrets, err := readSecretsFile(r.secretsFile)
	if err != nil {
		return fmt.Errorf("--secrets-file: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if _, err := client.Call(ctx, c, api.SetSecret, api.ForSecret{SecretRef: ops.SecretRef{Name: name}, Body: ops.SecretValue{Value: secrets[name]}}); err != nil {
			return fmt.Errorf("--secrets-file: %s: %w", name, err)
		}
	}
	return nil
}

// warnOfDagWaits warns about tasks that wait for another DAG, since `tideway run` never schedules that other DAG.
func (r *localRun) warnOfDagWaits(skip []models.TaskID) {
	for i := range r.chosen.DAG.Tasks {
		if task := &r.chosen.DAG.Tasks[i]; task.Kind() == dag.DagWait && !slices.Contains(skip, task.ID) {
			r.note("warning: task %s waits for DAG %s, which is not scheduled here: pass over it with --skip %[1]s", task.ID, task.Wait.Dag.ID)
		}
	}
}

func (r *localRun) tasksToSkip(skip []models.TaskID) ([]models.TaskID, error) {
	if len(r.only) == 0 {
		return skip, nil
	}
	var all []string
	for i := range r.chosen.DAG.Tasks {
		id := string(r.chosen.DAG.Tasks[i].ID)
		// A block is a task that contains other tasks. If --only names a block, its members run too, and if it names a
		// member, the member's block runs too.
		if all = append(all, id); !slices.ContainsFunc(r.only, func(name string) bool {
			return name == id || strings.HasPrefix(name, id+dag.MemberSeparator) || strings.HasPrefix(id, name+dag.MemberSeparator)
		}) {
			skip = append(skip, models.TaskID(id))
		}
	}
	for _, name := range r.only {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("--only: DAG %s has no task %q: %s", r.chosen.DAG.ID, name, dag.Suggest(name, all))
		}
	}
	return skip, nil
}

func (r *localRun) publish(ctx context.Context, db *store.Store) error {
	term, err := db.Cluster.Lead(ctx, "run", "", time.Minute)
	if err != nil {
		return err
	}
	if err = r.report.Publish(ctx, term, r.inPlace); errors.Is(err, dagbag.ErrTooLarge) {
		r.note("warning: running in place, without copies: %v", err)
		r.inPlace = true
		err = r.report.Publish(ctx, term, true)
	}
	return err
}
