package plan

import "container/heap"

// heapIndex is an element's position in a heap, counted from 1. Zero means that the element is not in the heap.
type heapIndex int

// ordering says how one kind of heap compares its elements, and in which field an element keeps its heapIndex.
type ordering[T any] interface {
	before(a, b T) bool
	index(T) *heapIndex
}

// indexedHeap is a priority queue from which any element can be removed. Its zero value is empty.
type indexedHeap[T any, O ordering[T]] struct {
	order    O
	elements []T
}

func (r *indexedHeap[T, O]) empty() bool { return len(r.elements) == 0 }

func (r *indexedHeap[T, O]) peek() T { return r.elements[0] }

// add does nothing if the element is in the heap already.
func (r *indexedHeap[T, O]) add(element T) {
	if *r.order.index(element) == 0 {
		heap.Push(r, element)
	}
}

// remove does nothing if the element is not in the heap.
func (r *indexedHeap[T, O]) remove(element T) {
	if at := *r.order.index(element); at != 0 {
		heap.Remove(r, int(at)-1)
	}
}

func (r *indexedHeap[T, O]) pop() T {
	element := r.peek()
	r.remove(element)
	return element
}

func (r *indexedHeap[T, O]) clear() {
	for _, element := range r.elements {
		*r.order.index(element) = 0
	}
	r.elements = nil
}

func (r *indexedHeap[T, O]) Len() int { return len(r.elements) }

func (r *indexedHeap[T, O]) Less(i, j int) bool { return r.order.before(r.elements[i], r.elements[j]) }

func (r *indexedHeap[T, O]) Swap(i, j int) {
	r.elements[i], r.elements[j] = r.elements[j], r.elements[i]
	*r.order.index(r.elements[i]), *r.order.index(r.elements[j]) = heapIndex(i+1), heapIndex(j+1)
}

func (r *indexedHeap[T, O]) Push(element any) {
	r.elements = append(r.elements, element.(T))
	*r.order.index(element.(T)) = heapIndex(len(r.elements))
}

func (r *indexedHeap[T, O]) Pop() any {
	last := len(r.elements) - 1
	element := r.elements[last]
	clear(r.elements[last:])
	r.elements = r.elements[:last]
	*r.order.index(element) = 0
	return element
}
