package publish

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/bundle"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

// absenceTime is how long a file must be gone before its DAGs are missing.
const absenceTime = 5 * time.Minute

// Plan lists the changes that make the database match one scan of the folder.
type Plan struct {
	folder  *compile.Snapshot
	bundles *bundle.Tracker
	settler *scan.Settler
	stored  *stored

	// owners holds the source that each id belongs to.
	owners map[models.DagID]*compile.Source
	// arriving holds the DAG ids in sources that are still changing.
	arriving map[models.DagID]bool
	// current holds the valid definitions of settled sources, whether or not they differ from what is published.
	current []*dag.Definition
	// ready holds the current DAGs whose bundles are ready, and changed holds the ready DAGs that are to be published.
	ready, changed []Dag
	// These are the DAGs that no source defines. Only those in missing are marked as missing. The files of those in
	// absent have not been gone for long enough, and the files of those in damaged cannot be read as DAG files.
	missing, absent, damaged []models.DagID

	setPools                 []models.Pool
	removePools, absentPools []models.PoolName

	errors []dag.Problem
	// undecided holds the files whose stored errors are left as they are, since they or files they need are changing.
	undecided map[string]bool
}

// Plan compares a scan with the database, and writes nothing.
func (p *Publisher) Plan(folder *compile.Snapshot, bundles *bundle.Tracker, settler *scan.Settler) *Plan {
	plan := &Plan{
		folder: folder, bundles: bundles, settler: settler, stored: p.stored, errors: slices.Clone(folder.Errors),
		owners: map[models.DagID]*compile.Source{}, arriving: map[models.DagID]bool{}, undecided: maps.Clone(folder.Unsettled),
	}
	plan.planPools()
	plan.findOwners()
	for _, src := range folder.Sources {
		for i := range src.Dags {
			if src.Settled {
				plan.offer(src, &src.Dags[i])
			} else {
				// Start timing the bundle now, so that its wait for changes to stop overlaps with the source's wait.
				bundles.Of(src, src.Dags[i].DAG)
			}
		}
	}
	for _, d := range plan.ready {
		if d.Origin = plan.originOfCopy(&d); d.Origin.Kind != 0 || plan.difference(&d) != "" {
			plan.changed = append(plan.changed, d)
		}
	}
	plan.findMissing()
	plan.errors = append(plan.errors, bundles.Errors...)
	return plan
}

// planPools sets the pools of the pools file, and removes the pools that have been taken out of it. It removes none
// while the file is broken, or has only just gone.
func (p *Plan) planPools() {
	file := p.folder.Pools
	if p.undecided[dag.PoolsFile] || file.Unreadable != nil {
		return
	}
	stale := map[models.PoolName]models.Pool{}
	for _, pool := range p.stored.pools {
		if pool.FromFile {
			stale[pool.Name] = pool
		}
	}
	for _, pool := range file.Pools {
		if stale[pool.Name] != pool {
			p.setPools = append(p.setPools, pool)
		}
		delete(stale, pool.Name)
	}
	switch names := slices.Sorted(maps.Keys(stale)); {
	case len(names) == 0 || len(file.Errors) > 0:
	case file.File != nil || p.isLongGone(dag.PoolsFile):
		p.removePools = names
	default:
		p.absentPools = names
	}
}

// isLongGone notes that a file is gone, and reports whether it has been gone for absenceTime. An empty DAG folder is
// assumed to be a lost mount, and no file counts as gone while it is empty.
func (p *Plan) isLongGone(file string) bool {
	return p.folder.HasFiles && p.settler.Lasted(scan.Subject{Kind: scan.AbsentFile, Name: file}, absenceTime)
}

// findOwners keeps each DAG id with the source that published it, while that source defines it, is broken or changes.
func (p *Plan) findOwners() {
	for _, src := range p.folder.Sources {
		for _, definition := range src.Definitions {
			if !src.Settled {
				p.arriving[definition.DAG.ID] = true
			}
			if row, exists := p.stored.dags[definition.DAG.ID]; exists && row.File == src.Path && (!row.Missing || len(src.Errors) == 0) {
				p.owners[row.ID] = src
			}
		}
	}
	for id, row := range p.stored.dags {
		if src := p.folder.Source(row.File); src != nil && !row.Missing && (!src.Settled || len(src.Errors) > 0) {
			p.owners[id] = src
		}
	}
}

// offer adds a DAG of a valid, settled source to ready, unless something keeps it from being published.
func (p *Plan) offer(src *compile.Source, d *compile.Dag) {
	switch owner, clash := p.owners[d.DAG.ID], p.clashWithUpload(src.Project, d.DAG.ID); {
	case clash != "":
		p.errors = append(p.errors, dag.Problem{Position: d.At, Message: clash})
	case owner != nil && !owner.Settled:
		p.undecided[src.Path] = true
	case owner != nil && owner != src:
		p.errors = append(p.errors, compile.DuplicateID(d.Definition, owner.Path))
	default:
		p.owners[d.DAG.ID], p.current = src, append(p.current, d.Definition)
		if files := p.bundles.Of(src, d.DAG); files.Err != nil {
			p.errors = append(p.errors, dag.Problem{Position: cmp.Or(d.FilesAt, d.At), Message: files.Err.Error()})
		} else if files.Ready && !p.isEarly(d.Definition) {
			p.ready = append(p.ready, NewDag(src, d, files.Bundle))
		}
	}
}

// clashWithUpload says why an upload keeps a DAG of the folder from being published, or returns "". One of the two would
// otherwise get the other's secrets, roles or runs.
func (p *Plan) clashWithUpload(project models.ProjectName, id models.DagID) string {
	switch row := cmp.Or(p.stored.uploaded[id], p.stored.dags[id]); {
	case slices.ContainsFunc(p.stored.uploads, func(upload models.Upload) bool { return upload.Project == project }):
		return fmt.Sprintf("there is an uploaded project %s too: rename this one, or remove that with `tideway projects delete`", project)
	case row.Uploaded && row.Project != project:
		return fmt.Sprintf("the id %q belongs to a DAG of the uploaded project %s: give this one another id, or free it with `tideway dags delete`", id, row.Project)
	default:
		return ""
	}
}

// isEarly reports whether a DAG needs a pool or a sub-DAG that is about to be published, and so must wait for it.
func (p *Plan) isEarly(definition *dag.Definition) bool {
	if p.undecided[dag.PoolsFile] && slices.ContainsFunc(definition.PoolUses, func(use dag.PoolUse) bool {
		return !slices.ContainsFunc(p.stored.pools, func(pool models.Pool) bool { return pool.Name == use.Pool })
	}) {
		return true
	}
	return slices.ContainsFunc(definition.DAG.Tasks, func(task dag.Task) bool {
		callee, literal := compile.CalledBy(&task)
		return literal && p.arriving[callee] && !p.stored.isScheduled(callee)
	})
}

// difference says how a DAG differs from its row, or returns "".
func (p *Plan) difference(d *Dag) string {
	switch row := p.stored.dags[d.id()]; {
	case row.ID == "" || row.Missing:
		return "is not published"
	case row.File != d.File:
		return "is published from " + row.File
	case row.Version != d.Version.Hash:
		return "differs from the published version"
	case row.Tree != d.Tree:
		return "goes with other files than the published ones"
	default:
		return ""
	}
}

// findMissing decides about the published DAGs that no source owns.
func (p *Plan) findMissing() {
	byFile := map[string][]models.DagID{}
	for id, row := range p.stored.dags {
		if !row.Missing && p.owners[id] == nil && !p.arriving[id] {
			byFile[row.File] = append(byFile[row.File], id)
		}
	}
	for file, ids := range byFile {
		src := p.folder.Source(file)
		gone, damage := src == nil, []dag.Problem(nil)
		if src != nil && !src.HoldsDags() {
			gone, damage = src.WhyNoDags(file)
		}
		switch {
		case len(damage) > 0 || p.isUnsearched(file):
			p.errors, p.damaged = append(p.errors, damage...), append(p.damaged, ids...)
		case !gone || p.isLongGone(file):
			p.missing = append(p.missing, ids...)
		default:
			p.absent = append(p.absent, ids...)
		}
	}
}

// isUnsearched reports whether the file lies in a folder that could not be searched.
func (p *Plan) isUnsearched(file string) bool {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if p.folder.Unsearched[dir] != nil {
			return true
		}
	}
	return false
}

// isUndecided reports whether a file keeps its stored errors for now, on its own or as part of a project.
func (p *Plan) isUndecided(file string) bool {
	return p.undecided[file] || p.undecided[dag.SourceOf(file)]
}

// Describe says, in one sorted line each, what applying the plan would change.
func (p *Plan) Describe() (lines []string) {
	for _, d := range p.changed {
		lines = append(lines, fmt.Sprintf("%s: the DAG %s %s", d.File, d.id(), p.difference(&d)))
	}
	for _, id := range slices.Concat(p.missing, p.absent) {
		lines = append(lines, fmt.Sprintf("%s: the DAG %s is published, but is not in this folder", p.stored.dags[id].File, id))
	}
	for _, pool := range p.setPools {
		lines = append(lines, fmt.Sprintf("%s: the pool %s is not published with %d slots", dag.PoolsFile, pool.Name, pool.Slots))
	}
	for _, name := range slices.Concat(p.removePools, p.absentPools) {
		lines = append(lines, fmt.Sprintf("%s: the pool %s is published, but is not in this folder", dag.PoolsFile, name))
	}
	for _, problem := range p.errors {
		if file := storable(problem.File); len(p.stored.errors[file]) == 0 && !p.isUndecided(problem.File) {
			lines = append(lines, file+": the file has errors only in this folder")
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
