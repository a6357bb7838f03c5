package ops

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	defaultPageSize = 100
	MaxPageSize     = 1000
)

type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"The most items on the page; 100 if absent"`
	Cursor string `query:"cursor" doc:"The next_cursor of the previous page"`
}

// Paged returns the Paging that a query embeds.
func (p *Paging) Paged() *Paging { return p }

type Page[Item any] struct {
	Items []Item `json:"items" nullable:"false"`
	Next  string `json:"next_cursor,omitempty" doc:"Asks for the next page; absent on the last"`
}

var errCursor = invalidf("cursor", "the cursor is not one of this list: pass on next_cursor as it is")

func (p *Paging) size() int { return cmp.Or(p.Limit, defaultPageSize) }

// cursorKey returns the key of the previous page's last item. Unlike an offset, it stays right if the list changes.
func (p *Paging) cursorKey() (string, error) {
	key, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return "", errCursor
	}
	return string(key), nil
}

// window returns the bounds of the store query for this page. It asks for one extra row, to learn if more follow.
func (p *Paging) window(projects []models.ProjectName) (store.Window, error) {
	window := store.Window{Projects: projects, Limit: p.size() + 1}
	key, err := p.cursorKey()
	if key != "" {
		if window.Before, err = strconv.ParseInt(key, 10, 64); err != nil {
			err = errCursor
		}
	}
	return window, err
}

// newPage makes a page of rows that were read from the cursor on. If there are more than fit, it sets the next cursor.
func newPage[Row, Item, Key any](p *Paging, rows []Row, key func(*Row) Key, view func(*Row) Item) Page[Item] {
	if len(rows) <= p.size() {
		return Page[Item]{Items: mapRows(rows, view)}
	}
	rows = rows[:p.size()]
	return Page[Item]{Items: mapRows(rows, view), Next: base64.RawURLEncoding.EncodeToString(fmt.Append(nil, key(&rows[len(rows)-1])))}
}

// paginate sorts a complete list by its keys, and returns the page that the cursor asks for.
func paginate[Item any, Key ~string](p *Paging, items []Item, key func(*Item) Key) (Page[Item], error) {
	after, err := p.cursorKey()
	items = slices.DeleteFunc(items, func(item Item) bool { return string(key(&item)) <= after })
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(key(&a), key(&b)) })
	return newPage(p, items, key, func(item *Item) Item { return *item }), err
}

// keyOf joins parts into a key that sorts by each part in turn. Numbers must not be negative.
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

// OfProject limits a list to one project.
type OfProject struct {
	Project models.ProjectName `query:"project" doc:"Only those of this project"`
}

type ProjectQuery struct {
	Paging
	OfProject
}
