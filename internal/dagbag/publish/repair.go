package publish

import (
	"context"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// verifiedVersion is a version whose stored row was found intact when its file had the stamp.
type verifiedVersion struct {
	version *models.DagVersion
	stamp   scan.Stamp
}

// verifySaved repairs the stored versions of the files that are new to this term, or have been saved since the last
// scan. Saving a file unchanged gives the same version, so publishing alone would leave a damaged row as it is.
func (p *Publisher) verifySaved(ctx context.Context, term *store.Term, plan *Plan) error {
	verified := make(map[models.DagID]verifiedVersion, len(p.verified))
	var due []models.DagVersion
	for _, src := range plan.folder.Sources {
		for i := range src.Dags {
			version := &src.Dags[i].Version
			if p.stored.dags[version.DagID].Version != version.Hash {
				continue
			}
			if before := p.verified[version.DagID]; before.version == nil || before.stamp != src.Stamp {
				due = append(due, *version)
			}
			verified[version.DagID] = verifiedVersion{version, src.Stamp}
		}
	}
	err := p.repair(ctx, term, due)
	if err == nil {
		p.verified = verified
	}
	return err
}

// verifyRequested repairs the stored versions of the DAGs that are about to be run.
func (p *Publisher) verifyRequested(ctx context.Context, term *store.Term, requests []models.ScanRequest) error {
	var due []models.DagVersion
	for _, request := range requests {
		if known := p.verified[request.DagID]; known.version != nil {
			due = append(due, *known.version)
		}
	}
	return p.repair(ctx, term, due)
}

func (p *Publisher) repair(ctx context.Context, term *store.Term, versions []models.DagVersion) error {
	repaired, err := term.RepairVersions(ctx, versions)
	if len(repaired) > 0 {
		p.log.Warn("stored DAGs were damaged, and are restored from their files", zap.String("dags", dag.JoinFew(repaired, maxLogged)))
	}
	return err
}
