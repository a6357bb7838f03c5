package queue

import (
	"context"
	"sync"
)

// changing holds a value that one goroutine sets and others depend on. Call set before the first get.
type changing[T comparable] struct {
	mu      sync.Mutex
	value   T
	current context.Context
	outdate context.CancelFunc
}

// get returns the value, and a context that ends when the value changes.
func (c *changing[T]) get() (T, context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value, c.current
}

// set reports whether the value differs from the previous value.
func (c *changing[T]) set(value T) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil {
		if value == c.value {
			return false
		}
		c.outdate()
	}
	c.value = value
	c.current, c.outdate = context.WithCancel(context.Background())
	return true
}
