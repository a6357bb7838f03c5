package oozie

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/models"
)

// addBundle compiles each enabled coordinator of a bundle to a DAG, whose id is the bundle's followed by the
// coordinator's name.
func (p *projectCompiler) addBundle(d *document) {
	a, sources := p.applicationOf(d)
	static, submitted := a.staticProperties(), p.isSubmitted(d)
	bundle := coordinator.ReadBundle(d.root, static, &p.report)
	if bundle == nil {
		return
	}
	if !submitted {
		p.report.Warnf(d.root.At, "this is not what job.properties submits, so the DAGs of its coordinators begin paused: start them with `tideway dags unpause`")
	}
	from := p.locator(d.dir(), folderOf(static.Get(job.BundlePath)))
	for _, member := range bundle.Coordinators {
		found := from.findOrOwn(member.AppPath, coordinatorKind)
		if p.bundled[found.file] = true; !member.Enabled {
			continue
		}
		file, err := p.read(found, fileOf(member.AppPath, coordinatorKind), member.AppPathAt)
		if err != nil {
			// This is only a warning, since Oozie accepts the bundle and fails only when it submits this coordinator.
			p.report.Warnf(member.AppPathAt, "the coordinator %s is not scheduled, as %v", member.Name, err)
			continue
		}
		own := &application{
			kind: coordinatorKind, project: a.project, uploaded: a.uploaded, user: a.user, submitted: member.Properties,
			file: cmp.Or(found.file, found.sibling, path.Join(d.dir(), coordinatorKind.file)),
		}
		own.home = own.dir()
		defaults := p.addDefaults(own, file)
		compiled, included := p.compileCoordinator(file, own, member.Name)
		if compiled == nil {
			continue
		}
		suffix := "." + dag.SanitizeName(member.Name)
		compiled.ID, compiled.Name = dagID(a.project, d.path)+models.DagID(suffix), nameOf(d.path)+suffix
		compiled.Description, compiled.Paused = member.Name+" of the bundle "+bundle.Name, compiled.Paused || !submitted
		waitForKickOff(compiled, bundle.KickOff)
		p.add(compiled, member.At, submitted, slices.Concat(sources, defaults, included, []string{file.path})...)
	}
}

// waitForKickOff adds a first task to d, so that no run proceeds before the bundle's kick-off time.
func waitForKickOff(d *dag.DAG, kickOff time.Time) {
	if !kickOff.After(d.Schedule.Start) {
		return
	}
	d.Tasks[0].Upstream = []dag.Edge{{From: kickOffTask}}
	d.Tasks = slices.Insert(d.Tasks, 0, dag.Task{
		ID: kickOffTask, ForeignTask: dag.ForeignTask{Precondition: true}, Wait: &dag.Wait{Until: dag.Literal(kickOff.Format(time.RFC3339))},
	})
}
