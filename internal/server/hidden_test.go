package server

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// A user of the project hr makes every request on two servers, only one of which has the project sales. The answers
// must not differ.
func TestAnotherProjectAnswersAsIfItDidNotExist(t *testing.T) {
	t.Parallel()
	callers, fresh := fixture(t)
	with, without := fresh(t), newRig(t, sqliteURL(t), nil)
	without.deploy("hr", "a.yaml", "tasks: {a: }")
	stranger := holder{models.RoleAdmin, "hr"}
	without.user("ann", "")
	twin := without.user(stranger.name(), stranger.project, stranger.role)

	requests := []step{{line: "GET /runs/1"}, {line: "GET /runs/1?task=ask"}, {line: "GET dags/sales.dail"}, {line: "GET /projects/SALES"}}
	for _, s := range steps() {
		if !s.may(stranger) {
			requests = append(requests, s)
		} else if s.action == "" {
			assert.NotContains(t, with.call(callers[stranger], s.line, s.body).body, "sales", s.line)
		}
	}
	for address := range with.crawl(callers[holder{models.RoleAdmin, models.AllProjects}]) {
		if strings.Contains(address, "sales") {
			requests = append(requests, step{line: "GET " + address})
		} else {
			assert.NotContains(t, with.call(callers[stranger], "GET "+address, "").body, "sales", address)
		}
	}
	for _, s := range requests {
		got, want := with.call(callers[stranger], s.line, s.body), without.call(twin, s.line, s.body)
		assert.Equal(t, want.status, got.status, s.line)
		assert.Equal(t, want.body, got.body, s.line)
	}
}

// publish adds a DAG of the DAG folder, which unlike an upload may run those of other projects.
func (r *rig) publish(project models.ProjectName, id models.DagID, text string) {
	parsed := yaml.Parse(string(id)+".yaml", []byte(text), nil)
	require.Empty(r, parsed.Errors)
	compiled := must(parsed.Definitions[0].DAG.Encode())(r)
	source := models.Blob{Hash: models.HashOf([]byte(text)), Content: []byte(text)}
	require.NoError(r, r.store.Files.PutBlobs(r.ctx, []models.Blob{source}))
	version := models.DagVersion{Hash: models.HashOf([]byte(compiled)), DagID: id, Source: source.Hash, Format: dag.CurrentFormat, Compiled: compiled}
	publication := store.Publication{Version: version, Project: project, File: string(project) + "/" + string(id) + ".yaml"}
	require.NoError(r, storetest.Lead(r, r.store).PublishDags(r.ctx, []store.Publication{publication}, r.store.Now()))
}

func TestRunsAndErrorsNameNoDagOfAnotherProject(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.publish("hr", "layoffs", "tasks: {a: {end: failed, message: 40 people}}")
	r.publish("sales", "takeover", `tasks: {call: {dag: "{{ vars.callee }}"}, typo: {dag: "{{ 'layofs' }}"}}`)
	must(r.ops.Variables.Set(r.ctx, "callee", ops.VariableValue{Value: "layoffs"}))(r)
	require.NoError(r, storetest.Lead(r, r.store).ReplaceDagErrors(r.ctx, map[string][]models.DagError{
		"sales/takeover.yaml": {{Message: `there is no DAG "layofs": did you mean "layoffs"? If not, add its file to the DAG folder`, Brief: `there is no DAG "layofs"`, About: "layoffs"}},
	}))
	must(r.ops.Runs.Trigger(r.ctx, "takeover", ops.Trigger{RunID: "first"}))(r)
	for range 4 {
		r.passUntilAnswered()
	}
	// Every reader may see the variables, and what a task of theirs renders to.
	must(r.ops.Variables.Set(r.ctx, "callee", ops.VariableValue{Value: "other"}))(r)

	const run = "dags/takeover/runs/first"
	everyone := r.user("adam", models.AllProjects, models.RoleRead)
	require.Contains(r, r.call(everyone, "GET "+run+"/tasks/call", "").body, "of DAG layoffs did not succeed: 40 people")
	require.Contains(r, r.call(everyone, "GET runs?dag_id=layoffs", "").body, "takeover")

	for project, hidden := range map[models.ProjectName]string{"sales": "layoffs|40 people", "hr": "takeover"} {
		reader := r.user(models.UserName(project), project, models.RoleRead)
		paths := []string{
			"dags", "dag-errors", "runs", "forecast", "dags/takeover", "dags/takeover/why", "dags/takeover/why?run_id=first", run, run + "/progress",
			run + "/tasks/call", run + "/tasks/call/log", run + "/tasks/typo", "dags/layoffs", "dags/layoffs/why", "dags/layoffs/runs/latest",
		}
		for _, path := range slices.Concat(paths, slices.Collect(maps.Keys(r.crawl(reader)))) {
			// A refusal repeats the id that was asked for.
			if !strings.Contains(path, strings.Split(hidden, "|")[0]) {
				assert.NotRegexp(r, hidden, r.call(reader, "GET "+path, "").body, "%s: %s", project, path)
			}
		}
	}
}

// passUntilAnswered makes passes with one planner, so that it hears the answers to its questions.
func (r *rig) passUntilAnswered() {
	term := storetest.Lead(r, r.store)
	planner := plan.New(must(r.store.Planner.Snapshot(r.ctx))(r), template.Languages(), r.store.Now())
	for asked := true; asked; {
		next := planner.Next(r.store.Now())
		planner.Apply(must(term.Commit(r.ctx, next, must(r.store.Planner.Changes(r.ctx))(r)))(r))
		asked = len(next.Questions) > 0
	}
}
