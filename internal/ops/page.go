package ops

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// The sizes of a page.
const (
	defaultPageSize = 100
	MaxPageSize     = 1000
)

// Paging asks for one page of a list.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"The most items on the page; 100 if absent"`
	Cursor string `query:"cursor" doc:"The next_cursor of the previous page"`
}

// Paged returns the Paging that a query embeds.
func (p *Paging) Paged() *Paging { return p }

// Page is a part of a list.
type Page[Item any] struct {
	Items []Item `json:"items" nullable:"false"`
	Next  string `json:"next_cursor,omitempty" doc:"Asks for the next page; absent on the last"`
}

func (p *Paging) size() int { return cmp.Or(p.Limit, defaultPageSize) }

func errCursor() error {
	return invalidf("cursor", "the cursor is not one of this list: pass on next_cursor as it is")
}

// cursorKey returns the key of the last item of the previous page. A key outlasts changes to the list, unlike an offset.
func (p *Paging) cursorKey() (string, error) {
	key, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return "", errCursor()
	}
	return string(key), nil
}

// window asks the store for the page, and for one more row that tells whether another page follows.
func (p *Paging) window(projects []models.ProjectName) (store.Window, error) {
	window := store.Window{Projects: projects, Limit: p.size() + 1}
	key, err := p.cursorKey()
	if key != "" {
		if window.Before, err = strconv.ParseInt(key, 10, 64); err != nil {
			err = errCursor()
		}
	}
	return window, err
}

// newPage makes a page of the rows that follow the cursor.
func newPage[Row, Item, Key any](p *Paging, rows []Row, key func(*Row) Key, view func(*Row) Item) Page[Item] {
	if len(rows) <= p.size() {
		return Page[Item]{Items: mapRows(rows, view)}
	}
	rows = rows[:p.size()]
	return Page[Item]{Items: mapRows(rows, view), Next: base64.RawURLEncoding.EncodeToString(fmt.Append(nil, key(&rows[len(rows)-1])))}
}

// paginate makes a page of a whole list, in the order of its keys.
func paginate[Item any, Key ~string](p *Paging, items []Item, key func(*Item) Key) (Page[Item], error) {
	after, err := p.cursorKey()
	items = slices.DeleteFunc(items, func(item Item) bool { return string(key(&item)) <= after })
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(key(&a), key(&b)) })
	return newPage(p, items, key, func(item *Item) Item { return *item }), err
}

// keyOf joins the parts of a key so that it sorts by each in turn. Numbers must not be negative.
func keyOf(parts ...any) string {
	var key strings.Builder
	for _, part := range parts {
		if number, ok := part.(int); ok {
			part = fmt.Sprintf("%019d", number)
		}
		fmt.Fprint(&key, part, "\x00")
	}
	return key.String()
}

// dagWindow returns the window of a list of what belongs to DAGs, and the zone of the one that it is limited to, if any.
func (o *core) dagWindow(ctx context.Context, paging *Paging, project models.ProjectName, id models.DagID) (_ store.Window, zone string, err error) {
	projects, err := scopeOf(ctx, project, models.RoleRead)
	if err == nil && id != "" {
		var d *plan.DagFacts
		if d, err = o.findDag(ctx, id, models.RoleRead); err == nil {
			zone = d.Graph.Schedule.Zone
		}
	}
	window, cursorErr := paging.window(projects)
	return window, zone, cmp.Or(err, cursorErr)
}

// OfProject limits a list to one project.
type OfProject struct {
	Project models.ProjectName `query:"project" doc:"Only those of this project"`
}

// ProjectQuery selects what belongs to projects.
type ProjectQuery struct {
	Paging
	OfProject
}
