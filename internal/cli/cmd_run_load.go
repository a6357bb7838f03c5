package cli

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/models"
)

// load compiles the files at path, and chooses the DAG to run.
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
	errs, matching := r.report.Errors, matchingDags(r.report.Dags, path, id)
	// If the user has named a DAG, errors in the folder's other files do not stop it from running.
	if id != "" && len(matching) == 1 {
		errs = r.report.ErrorsOf(&matching[0])
	}
	switch {
	case len(errs) > 0:
		return errFailed
	case len(matching) == 1 && r.inPlace && matching[0].Zipped():
		return usagef("--in-place: DAG %s is in a zip file, so it has no folder to run in: unpack that, or leave out --in-place", matching[0].DAG.ID)
	case len(matching) == 1:
		r.chosen = matching[0]
		return nil
	case len(r.report.Dags) == 0:
		return fmt.Errorf("there is no DAG in %s", path)
	case id == "":
		return usagef("%s holds %d DAGs, so name one: %s", path, len(matching), dag.Suggest("", idsOf(matching)))
	case len(matching) > 1:
		return usagef("%d DAGs in %s are called %q, so name one: %s", len(matching), path, id, dag.Suggest("", idsOf(matching)))
	default:
		return fmt.Errorf("there is no DAG %q in %s: %s", id, path, dag.Suggest(id, idsOf(r.report.Dags)))
	}
}

// matchingDags returns the DAGs that the arguments of `tideway run` may refer to. An id matches a DAG's id, or else its
// name within a project. Without an id it tries in turn: the DAGs of the file at path, the main DAGs if there is only
// one project, and all DAGs.
func matchingDags(all []dagbag.Entry, path string, id models.DagID) []dagbag.Entry {
	tests := []func(*dagbag.Entry) bool{
		func(e *dagbag.Entry) bool { return e.DAG.ID == id || id == "" && e.File == path },
		func(e *dagbag.Entry) bool {
			return e.Main && id == "" && e.Project == all[0].Project && e.Project == all[len(all)-1].Project
		},
		func(e *dagbag.Entry) bool { return e.DAG.Name == string(id) || id == "" },
	}
	for _, matches := range tests {
		if matching := slices.DeleteFunc(slices.Clone(all), func(e dagbag.Entry) bool { return !matches(&e) }); len(matching) > 0 {
			return matching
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
