package ops

import (
	"fmt"
	"strconv"

	"github.com/tideway-scheduler/tideway/models"
)

// Index names one item of a mapped task. Its zero value names none, so that it cannot be taken for item 0.
type Index struct {
	item  int
	given bool
}

// Given reports whether an item is named.
func (i Index) Given() bool { return i.given }

func (i Index) mapIndex() int {
	if !i.given {
		return models.NoIndex
	}
	return i.item
}

func (i Index) String() string {
	if !i.given {
		return ""
	}
	return strconv.Itoa(i.item)
}

// MarshalText is the reverse of UnmarshalText.
func (i Index) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText reads the number of an item.
func (i *Index) UnmarshalText(text []byte) error {
	item, err := strconv.ParseUint(string(text), 10, 31)
	if err != nil {
		return fmt.Errorf("%.60q is not the number of an item, which begin with 0", text)
	}
	*i = Index{item: int(item), given: true}
	return nil
}
