package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

type sourceTab struct {
	Versions []ops.DagVersion
	// Shown is the version on the page, and Against the one that it is compared with, if any.
	Shown, Against models.Hash
	Lines          []sourceLine
}

type sourceLine struct {
	Text string
	// Class is "added", "removed" or "hunk" for the lines of a diff.
	Class string
}

func (s *site) source(r *http.Request) (*view, error) {
	return s.dagView(r, "dag-source", false, func(ctx context.Context, d *ops.DagDetail) (_ any, err error) {
		query := r.URL.Query()
		tab := sourceTab{Shown: cmp.Or(models.Hash(query.Get("version")), d.Version), Against: models.Hash(query.Get("against"))}
		if tab.Versions, err = s.Ops.Dags.Versions(ctx, d.ID); err != nil {
			return nil, err
		}
		text, err := s.Ops.Dags.Source(ctx, d.ID, tab.Shown)
		if err == nil && tab.Against != "" {
			var before string
			before, err = s.Ops.Dags.Source(ctx, d.ID, tab.Against)
			text = udiff.Unified("", "", before, text)
		}
		classes := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}
		for line := range strings.Lines(strings.ToValidUTF8(text, "\uFFFD")) {
			tab.Lines = append(tab.Lines, sourceLine{Text: strings.TrimRight(line, "\r\n")})
			if tab.Against != "" {
				tab.Lines[len(tab.Lines)-1].Class = classes[line[0]]
			}
		}
		if tab.Against != "" {
			// Drop the diff's two header lines, which would name the files.
			tab.Lines = tab.Lines[min(2, len(tab.Lines)):]
		}
		return tab, err
	})
}
