package publish

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

// obstacle says why the published version of a DAG is behind its files: they are broken, gone or still being written.
type obstacle struct {
	kind models.Obstacle
	// file is the source at fault. If it is empty, a trigger waits for the obstacle but is never refused for it.
	file string
	// since is when the first shipped file changed. It is set only if nothing but shipped files is still changing.
	since time.Time
}

// obstacles records which DAGs a scan could not bring up to date, and why.
type obstacles struct {
	byDag map[models.DagID]obstacle
	// settling is set while any source that holds DAGs is still changing.
	settling bool
}

// findObstacles compares the folder with the database, after the plan has been applied.
func (p *Plan) findObstacles() obstacles {
	found := obstacles{byDag: map[models.DagID]obstacle{}}
	for _, src := range p.folder.Sources {
		found.settling = found.settling || !src.Settled && src.HoldsDags()
		for i := range src.Dags {
			d := &src.Dags[i]
			if owner := p.owners[d.DAG.ID]; owner == src || owner == nil && !src.Settled {
				if o := p.obstacleOf(src, d); o.kind != "" {
					found.byDag[d.DAG.ID] = o
				}
			}
		}
	}
	for id, src := range p.owners {
		switch {
		case !src.Settled && !slices.ContainsFunc(src.Dags, func(d compile.Dag) bool { return d.DAG.ID == id }):
			found.byDag[id] = obstacle{kind: models.FileChanging, file: src.Path}
		case len(src.Errors) > 0:
			found.byDag[id] = obstacle{kind: models.FileBroken, file: src.Path}
		}
	}
	for _, id := range p.damaged {
		found.byDag[id] = obstacle{kind: models.FileBroken, file: p.stored.dags[id].File}
	}
	for _, id := range p.absent {
		// An empty DAG folder is assumed to be a lost mount, so its DAGs can still be triggered.
		if row := p.stored.dags[id]; p.folder.HasFiles && !row.Missing {
			found.byDag[id] = p.obstacleOfAbsent(row.File)
		}
	}
	return found
}

func (p *Plan) obstacleOf(src *compile.Source, compiled *compile.Dag) obstacle {
	files := p.bundles.Of(src, compiled.DAG)
	switch d := NewDag(src, compiled, files.Bundle); {
	case files.Err != nil && src.Settled:
		return obstacle{kind: models.FileBroken, file: src.Path}
	case !files.Ready || p.difference(&d) != "":
		return obstacle{kind: models.FileChanging, file: src.Path}
	case !files.EditedAt.IsZero():
		return obstacle{kind: models.FileChanging, file: src.Path, since: files.EditedAt}
	default:
		return obstacle{}
	}
}

// obstacleOfAbsent gives a file a moment to come back, as some editors delete a file in order to save it.
func (p *Plan) obstacleOfAbsent(file string) obstacle {
	if back := p.settler.Since(scan.Subject{Kind: scan.AbsentFile, Name: file}).Add(scan.SettleTime); p.settler.Start.Before(back) {
		p.settler.WakeBy(back)
		return obstacle{kind: models.FileChanging, file: file}
	}
	return obstacle{kind: models.FileGone, file: file}
}
