package web

import (
	"fmt"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/web/layout"
	"github.com/tideway-scheduler/tideway/models"
)

type assetsPage struct {
	*diagram
	Dependencies []ops.Dependency
	More         int
}

func (s *site) assets(r *http.Request) (*view, error) {
	const listed = 500
	dependencies, err := s.Ops.Dags.Dependencies(r.Context())
	page, places := assetsPage{diagram: &diagram{}, More: max(0, len(dependencies)-listed)}, map[string]int{}
	place := func(id models.DagID, asset models.AssetName) int {
		b := box{Key: string(id), Label: string(id), Note: "DAG", URL: s.dagURL(id)}
		if id == "" {
			b = box{Key: "/" + string(asset), Label: string(asset), Note: "asset", Class: "asset"}
		}
		if _, has := places[b.Key]; !has {
			places[b.Key], page.Boxes = len(page.Boxes), append(page.Boxes, b)
		}
		return places[b.Key]
	}
	for _, d := range dependencies {
		a := arrow{Edge: layout.Edge{From: place(d.DagID, ""), To: place(d.Other, d.Asset)}, Title: fmt.Sprint(d.DagID, " ", d.Relation, " ", d.Other, d.Asset)}
		// An arrow points from what runs first to what follows, so reverse the relations in which the DAG waits.
		if d.Relation == ops.OnAsset || d.Relation == ops.WaitsForDag {
			a.From, a.To = a.To, a.From
		}
		if d.Relation == ops.WaitsForDag {
			a.Class = "on-always"
		}
		page.Arrows = append(page.Arrows, a)
	}
	page.draw(r, 0)
	page.Dependencies = dependencies[:len(dependencies)-page.More]
	return &view{Template: "assets", Title: "Assets and dependencies", Live: true, Data: &page}, err
}
