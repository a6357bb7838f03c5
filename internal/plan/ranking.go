package plan

import "container/heap"

// place is where an element stands in a heap, counted from 1. Zero means that it is not in it.
type place int

// ordering is how one kind of heap compares its elements, and where they keep their place.
type ordering[T any] interface {
	before(a, b T) bool
	place(T) *place
}

// ranking is a heap from which any element can be removed. Its zero value is empty.
type ranking[T any, O ordering[T]] struct {
	order    O
	elements []T
}

func (r *ranking[T, O]) empty() bool { return len(r.elements) == 0 }

func (r *ranking[T, O]) first() T { return r.elements[0] }

// add does nothing to an element that is there already.
func (r *ranking[T, O]) add(element T) {
	if *r.order.place(element) == 0 {
		heap.Push(r, element)
	}
}

// remove does nothing to an element that is not there.
func (r *ranking[T, O]) remove(element T) {
	if at := *r.order.place(element); at != 0 {
		heap.Remove(r, int(at)-1)
	}
}

func (r *ranking[T, O]) take() T {
	element := r.first()
	r.remove(element)
	return element
}

func (r *ranking[T, O]) Len() int { return len(r.elements) }

func (r *ranking[T, O]) Less(i, j int) bool { return r.order.before(r.elements[i], r.elements[j]) }

func (r *ranking[T, O]) Swap(i, j int) {
	r.elements[i], r.elements[j] = r.elements[j], r.elements[i]
	*r.order.place(r.elements[i]), *r.order.place(r.elements[j]) = place(i+1), place(j+1)
}

func (r *ranking[T, O]) Push(element any) {
	r.elements = append(r.elements, element.(T))
	*r.order.place(element.(T)) = place(len(r.elements))
}

func (r *ranking[T, O]) Pop() any {
	last := len(r.elements) - 1
	element := r.elements[last]
	clear(r.elements[last:])
	r.elements = r.elements[:last]
	*r.order.place(element) = 0
	return element
}
