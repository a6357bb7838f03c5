package dagbag

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Project is an upload that has been unpacked and read.
type Project struct {
	// Report has paths that begin with the project's name.
	*Report
	// Whole is set if it is in a project format, which may define no DAG at all.
	Whole bool
	store *store.Store
}

// ReadProject unpacks an archive into the empty folder root, and checks it against the DAGs and the pools that are
// published. What is wrong in the files is in the report.
func ReadProject(ctx context.Context, s *store.Store, root string, upload models.Upload, content []byte, formats ...dag.ProjectFormat) (*Project, error) {
	name := upload.Project
	if err := unpack(content, filepath.Join(root, string(name)), formats); err != nil {
		return nil, err
	}
	at := &location{typed: string(name), formats: formats}
	if err := at.open(root, string(name), maxEntries); err != nil {
		return nil, err
	}
	at.folder.upload = &upload
	l := newLoader(at)
	l.loadBelow(l.target)
	dags, _, err := s.Dags.Published(ctx)
	if err != nil {
		return nil, err
	}
	if l.catalog.pools, err = s.Pools.List(ctx); err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(dags, func(row models.Dag) bool { return row.OpenTo(name) })
	l.checkOwnership(others)
	if err := l.catalog.addPublished(ctx, s, slices.Values(others), l.definitions); err != nil {
		return nil, err
	}
	l.checkAssetOwnership()
	if pools := at.folder.child(at.target, yaml.PoolsFile); pools != nil {
		l.warnings = append(l.warnings, dag.Problem{
			Position: dag.Position{File: pools.path}, Message: "an upload cannot define pools: have an admin run `tideway pools set`",
		})
	}
	l.finish(s.Now())
	return &Project{Report: l.report, Whole: at.folder.marking(at.target) != nil, store: s}, nil
}

func unpack(content []byte, dir string, formats []dag.ProjectFormat) error {
	// The paths in a whole project start at the top of its archive.
	if err := archive.Unpack(content, dir); err != nil || isWholeProject(dir, formats...) {
		return err
	}
	return archive.Unwrap(dir)
}

// checkOwnership keeps an upload from replacing or running the DAGs of others.
func (l *loader) checkOwnership(others []models.Dag) {
	taken := make(map[models.DagID]bool, len(others))
	for i := range others {
		taken[others[i].ID] = true
	}
	l.catalog.foreign = taken
	for _, definition := range l.definitions {
		if id := definition.DAG.ID; taken[id] {
			l.errors = append(l.errors, dag.Problem{Position: definition.At, Message: fmt.Sprintf(
				"the id %q belongs to a DAG of another project or of the DAG folder: give this one another id", id)})
		}
		for i := range definition.DAG.Tasks {
			task := &definition.DAG.Tasks[i]
			if id, literal := calledBy(task); literal && taken[id] {
				l.errors = append(l.errors, dag.Problem{Position: targetAt(definition, task.ID), Message: fmt.Sprintf(
					"an upload may run only its own DAGs, and %q is not one: wait for that DAG, or schedule it on an asset", id)})
			}
		}
	}
}

// checkAssetOwnership keeps an upload from producing an asset that others produce, which would start the DAGs that are
// scheduled on it before their data is there.
func (l *loader) checkAssetOwnership() {
	taken := map[models.AssetName]bool{}
	for id, d := range l.catalog.dags {
		for i := range d.Tasks {
			for _, asset := range d.Tasks[i].Produces {
				taken[asset] = taken[asset] || l.catalog.foreign[id]
			}
		}
	}
	for _, definition := range l.definitions {
		for i := range definition.DAG.Tasks {
			task := &definition.DAG.Tasks[i]
			if at := slices.IndexFunc(task.Produces, func(asset models.AssetName) bool { return taken[asset] }); at >= 0 {
				l.errors = append(l.errors, dag.Problem{Position: definition.At, Message: fmt.Sprintf(
					"task %s produces the asset %q, which belongs to another project or to the DAG folder: give it another name", task.ID, task.Produces[at])})
			}
		}
	}
}

// Advise adds the warnings of Inspect, with those about secrets and variables.
func (p *Project) Advise(ctx context.Context) (err error) {
	var defined Defined
	if defined.Secrets, err = p.store.Secrets.List(ctx); err != nil {
		return err
	}
	defined.Variables, err = p.store.Variables.List(ctx)
	p.CheckLookups(p.Inspect(), defined)
	return err
}

// Stage stores the archive and the files of the DAGs, and returns what to publish. The report must have no errors.
func (p *Project) Stage(ctx context.Context, zipped models.Blob) ([]store.Publication, error) {
	releases, err := p.releases(func(Entry) bool { return true })
	if err == nil {
		err = p.findMoves(ctx, releases)
	}
	if err != nil {
		return nil, err
	}
	if _, err := stageBlobs(ctx, p.store.Files, map[models.Hash][]byte{zipped.Hash: zipped.Content}, nil); err != nil {
		return nil, err
	}
	staged, lost, err := stageReleases(ctx, p.store.Files, releases)
	return publicationsOf(staged), cmp.Or(err, errLost(lost))
}
