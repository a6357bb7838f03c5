package template

import (
	"reflect"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const (
	// shortList is the length up to which searching a list is as fast as using an index.
	shortList = 16
	// stepsToIndex is the work of adding one element to an index.
	stepsToIndex = 8
)

// listID identifies a list by its memory. Values are never changed, and the pointer keeps that memory from being reused.
type listID struct {
	first  *any
	length int
}

// listIndex lets a loop such as filter(all, # not in done) take linear time.
type listIndex struct {
	searches int
	// elements is nil unless the list holds only strings or only ints. For other values, equality in an expression
	// differs from equality in a Go map.
	elements map[any]bool
}

// lookUpIn reports whether a list holds value. indexed is false if the list must be searched instead. A list is indexed
// at its second search, since a single search is cheaper than building the index.
func (e *evaluation) lookUpIn(list []any, value any) (found, indexed bool, err error) {
	if kind := reflect.TypeOf(value); len(list) <= shortList || kind != reflect.TypeOf(list[0]) {
		return false, false, nil
	}
	if e.indexes == nil {
		e.indexes = map[listID]listIndex{}
	}
	id := listID{&list[0], len(list)}
	index := e.indexes[id]
	if index.searches++; index.searches == 2 {
		index.elements, err = e.elementsOf(list)
	}
	e.indexes[id] = index
	if index.elements == nil {
		return false, false, err
	}
	return index.elements[value], true, e.budget.Spend(stepsToIndex + stepsToRead(value, copyWeight))
}

func (e *evaluation) elementsOf(list []any) (map[any]bool, error) {
	kind := reflect.TypeOf(list[0])
	if kind != reflect.TypeFor[string]() && kind != reflect.TypeFor[int]() {
		return nil, nil
	}
	if err := e.budget.Spend(stepsToIndex * dag.Steps(len(list))); err != nil {
		return nil, err
	}
	elements := make(map[any]bool, len(list))
	for _, element := range list {
		if err := e.budget.Spend(stepsToRead(element, copyWeight)); err != nil || reflect.TypeOf(element) != kind {
			return nil, err
		}
		elements[element] = true
	}
	return elements, nil
}
