package ops

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAMappedTaskRunsWhileAnyItemDoes(t *testing.T) {
	span := func(from, to int64) Span { return Span{Start: time.Unix(from, 0), End: new(time.Unix(to, 0))} }
	var task TimedTask
	for _, item := range []Span{span(0, 5), span(1, 2), span(4, 7), span(20, 22), {Start: time.Unix(21, 0)}, span(30, 31)} {
		task.add(item)
	}
	assert.Equal(t, []Span{span(0, 7), {Start: time.Unix(20, 0)}}, task.Spans)
}
