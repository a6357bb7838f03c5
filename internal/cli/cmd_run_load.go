package cli

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/models"
)

// load reads the files, and picks the DAG.
func (r *localRun) load(path string, id models.DagID) (err error) {
	if r.report, err = r.loadPath(path, r.asProject, r.params); err != nil {
		return err
	}
	r.oozie.DagFolder = r.report.Root
	r.report.ForOneRun()
	printProblems(r.stderr, r.report.Errors, r.report.Warnings)
	if !r.inPlace {
		printLeftBehind(r.stderr, r.report.LeftBehind())
	}
	errs, meant := r.report.Errors, matchingDags(r.report.Dags, path, id)
	// Of a folder, another file's errors do not stand in the way of a DAG that is named.
	if id != "" && len(meant) == 1 {
		errs = r.report.ErrorsOf(&meant[0])
	}
	switch {
	case len(errs) > 0:
		return errFailed
	case len(meant) == 1:
		r.chosen = meant[0]
		return r.checkInPlace()
	case len(r.report.Dags) == 0:
		return fmt.Errorf("there is no DAG in %s", path)
	case id == "":
		return usagef("%s holds %d DAGs, so name one: %s", path, len(meant), dag.Suggest("", idsOf(meant)))
	case len(meant) > 1:
		return usagef("%d DAGs in %s are called %q, so name one: %s", len(meant), path, id, dag.Suggest("", idsOf(meant)))
	default:
		return fmt.Errorf("there is no DAG %q in %s: %s", id, path, dag.Suggest(id, idsOf(r.report.Dags)))
	}
}

// matchingDags returns the DAG with the id, or else those that their projects call so. With no id it returns those that
// begin in the file at path, or else those that the only project is there to run, or else all.
func matchingDags(all []dagbag.Entry, path string, id models.DagID) []dagbag.Entry {
	tests := []func(*dagbag.Entry) bool{
		func(e *dagbag.Entry) bool { return e.DAG.ID == id || id == "" && e.File == path },
		func(e *dagbag.Entry) bool {
			return e.Main && id == "" && e.Project == all[0].Project && e.Project == all[len(all)-1].Project
		},
		func(e *dagbag.Entry) bool { return e.DAG.Name == string(id) || id == "" },
	}
	for _, isMeant := range tests {
		if meant := slices.DeleteFunc(slices.Clone(all), func(e dagbag.Entry) bool { return !isMeant(&e) }); len(meant) > 0 {
			return meant
		}
	}
	return nil
}

func idsOf(entries []dagbag.Entry) (ids []models.DagID) {
	for i := range entries {
		ids = append(ids, entries[i].DAG.ID)
	}
	return ids
}

func (r *localRun) checkInPlace() error {
	if r.inPlace && r.chosen.Zipped() {
		return usagef("--in-place: DAG %s is in a zip file, so it has no folder to run in: unpack that, or leave out --in-place", r.chosen.DAG.ID)
	}
	return nil
}
