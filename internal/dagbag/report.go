package dagbag

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/bundle"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/publish"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// ErrTooLarge says that the files which a DAG ships are past the limits.
var ErrTooLarge = bundle.ErrTooLarge

// Report is the result of loading a path once. Its file paths are valid from the user's working directory.
type Report struct {
	// Root is the absolute path of the DAG folder that the files were read as part of.
	Root string
	// Dags holds the DAGs of the requested files that compiled. Their references or shipped files may have Errors.
	Dags []Entry
	// Others are the valid DAGs in the rest of Root. They are loaded only if one of Dags refers to another DAG.
	Others           []Entry
	Errors, Warnings []dag.Problem
	// StillBroken has the errors that ReadFolder has left out of Errors, because the DAG folder has them already.
	StillBroken []models.DagError
	// Ordinary lists the YAML files that hold no DAG.
	Ordinary []string
	Pools    []models.Pool

	at      *compile.Location
	catalog *compile.Catalog
	owners  map[models.DagID]*compile.Source
	// definitions holds the definition of each of Dags.
	definitions  []*dag.Definition
	hasPoolsFile bool
	// findings and tooLarge repeat some of Errors, so that ForOneRun can tell which errors to drop.
	findings []compile.Finding
	tooLarge []dag.Problem
}

// Entry is a valid DAG.
type Entry struct {
	DAG *dag.DAG
	// File is the file that the DAG begins in.
	File    string
	Project models.ProjectName
	// Main is set if the project's own files name this DAG as the one to run.
	Main bool

	source   *compile.Source
	compiled *compile.Dag
}

// Zipped reports whether the DAG is read from a zip file, and so has no folder to run in.
func (e *Entry) Zipped() bool { return e.source.ProjectTop() != nil && !e.source.IsDir }

// Publication returns what would be published of the DAG, without the files that it ships.
func (e *Entry) Publication() store.Publication {
	return publish.NewDag(e.source, e.compiled, nil).Publication
}

// addSources adds the files of its project that a DAG is made from.
func (r *Report) addSources(files map[string]bool, e *Entry) {
	for _, file := range e.compiled.Sources {
		files[r.at.Openable(path.Join(e.source.Path, file))] = true
	}
}

// ErrorsOf returns the errors in the files that a DAG is made from.
func (r *Report) ErrorsOf(e *Entry) []dag.Problem {
	files := map[string]bool{e.File: true}
	r.addSources(files, e)
	return slices.DeleteFunc(slices.Clone(r.Errors), func(problem dag.Problem) bool { return !files[problem.File] })
}

// Withhold keeps Tideway's own files and folders from being shipped.
func (r *Report) Withhold(private []string) { r.at.Files.Withhold(private) }

// ForOneRun drops the errors that do not prevent a run on a throwaway database. Errors about schedules and assets
// become warnings. If there is no pools file, an unknown pool becomes a warning too, and is added without a limit.
// Files past the shipping limits are left for Publish to report.
func (r *Report) ForOneRun() {
	excused := slices.Clone(r.tooLarge)
	for _, found := range r.findings {
		if found.OnlyScheduled || found.UnknownPool && !r.hasPoolsFile {
			excused, r.Warnings = append(excused, found.Problem), append(r.Warnings, found.Problem)
		}
	}
	r.Errors = slices.DeleteFunc(r.Errors, func(problem dag.Problem) bool { return slices.Contains(excused, problem) })
	if r.sort(); r.hasPoolsFile {
		return
	}
	for _, e := range slices.Concat(r.Dags, r.Others) {
		for _, use := range e.compiled.PoolUses {
			if pool := (models.Pool{Name: use.Pool, Slots: models.UnlimitedSlots}); !slices.Contains(r.Pools, pool) {
				r.Pools = append(r.Pools, pool)
			}
		}
	}
}

// Dirs returns, for each of Dags and Others that is not zipped, the absolute path of its file's folder or of its project.
func (r *Report) Dirs() map[models.DagID]string {
	dirs := map[models.DagID]string{}
	for _, e := range slices.Concat(r.Dags, r.Others) {
		if key, _ := bundle.KeyOf(e.source, e.DAG); !e.Zipped() {
			dirs[e.DAG.ID] = filepath.Join(r.Root, key.Dir)
		}
	}
	return dirs
}

// Publish stores Pools, Dags and Others, with all DAGs paused. If inPlace is set, tasks run in the DAG's own folder, so
// only the files of zipped DAGs are stored. If the error matches ErrTooLarge, nothing was stored.
func (r *Report) Publish(ctx context.Context, term *store.Term, inPlace bool) error {
	runnable := r.runnable()
	dags, err := r.bundled(func(e Entry) bool { return (!inPlace || e.Zipped()) && runnable[e.DAG.ID] })
	if err != nil {
		return err
	}
	return publish.Paused(ctx, term, r.Pools, dags)
}

// Trees returns the files that each DAG would ship, if it ships any.
func (r *Report) Trees() (map[models.DagID]*models.Tree, error) {
	dags, err := r.bundled(func(Entry) bool { return true })
	trees := map[models.DagID]*models.Tree{}
	for _, d := range dags {
		if d.Tree != "" {
			trees[d.Version.DagID] = d.Bundle.Tree
		}
	}
	return trees, err
}

// bundled returns r.Dags and r.Others ready to publish. Only those for which needsFiles is true get a bundle.
func (r *Report) bundled(needsFiles func(Entry) bool) (dags []publish.Dag, err error) {
	bundles, hashes := map[bundle.Key]*bundle.Bundle{}, bundle.Hashes{}
	for _, e := range slices.Concat(r.Dags, r.Others) {
		var files *bundle.Bundle
		if key, ships := bundle.KeyOf(e.source, e.DAG); ships && needsFiles(e) {
			if bundles[key] == nil {
				selected := r.selectFiles(e)
				if selected.Err != nil {
					return nil, fmt.Errorf("%s: %w", e.File, selected.Err)
				}
				bundles[key] = selected.Read(hashes)
			}
			files = bundles[key]
		}
		dags = append(dags, publish.NewDag(e.source, e.compiled, files))
	}
	return dags, nil
}

func (r *Report) selectFiles(e Entry) *bundle.Selection {
	levels := bundle.LevelsUp(e.DAG.Files)
	if !r.at.Standalone || levels == 0 {
		return bundle.Select(r.at.Folder, e.source, e.DAG)
	}
	// A standalone file has no known project, so the highest folder that its patterns reach with ../ counts as one.
	wider, err := r.at.Widen(e.source, levels+1)
	if err != nil {
		return &bundle.Selection{Err: err}
	}
	return bundle.SelectFrom(wider.Folder, wider.Target.Parent, e.DAG.Files)
}

// runnable returns the ids of Dags, and of the DAGs that they may run directly or indirectly.
func (r *Report) runnable() map[models.DagID]bool {
	others := map[models.DagID]Entry{}
	for _, e := range r.Others {
		others[e.DAG.ID] = e
	}
	runnable := map[models.DagID]bool{}
	for queue := slices.Clone(r.Dags); len(queue) > 0; queue = queue[1:] {
		d := queue[0].DAG
		runnable[d.ID] = true
		for i := range d.Tasks {
			id, literal := compile.CalledBy(&d.Tasks[i])
			if callee, waiting := others[id]; literal && waiting {
				queue = append(queue, callee)
				delete(others, id)
			} else if !literal && d.Tasks[i].SubDag != nil {
				queue = slices.AppendSeq(queue, maps.Values(others))
				clear(others)
			}
		}
	}
	return runnable
}
