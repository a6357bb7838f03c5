package queue

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkHandOff times a message from Send to the start of its handler, on an idle receiver, as in a chain of tasks.
func BenchmarkHandOff(b *testing.B) {
	const taskTime = 3 * time.Millisecond // about what the shortest process takes
	for name, newQueue := range implementations {
		b.Run(name, func(b *testing.B) {
			q := newQueue(b)
			r := receive(b, q, 16, "shared", "own")
			r.finishAll()
			var delays []time.Duration
			for b.Loop() {
				time.Sleep(taskTime)
				sent := time.Now()
				send(b, q, "shared", 1, 1)
				r.next()
				delays = append(delays, time.Since(sent))
			}
			slices.Sort(delays)
			b.ReportMetric(0, "ns/op") // hides a figure that includes the sleep
			b.ReportMetric(float64(delays[len(delays)/2].Microseconds()), "p50-µs")
			b.ReportMetric(float64(delays[len(delays)*99/100].Microseconds()), "p99-µs")
		})
	}
}

// BenchmarkThroughput sends batches to one receiver, as in a wide fan of tasks.
func BenchmarkThroughput(b *testing.B) {
	messages := batch("shared", 1, 500)
	for name, newQueue := range implementations {
		b.Run(name, func(b *testing.B) {
			q := newQueue(b)
			r := receive(b, q, 16, "shared", "own")
			r.finishAll()
			for b.Loop() {
				require.NoError(b, q.Send(b.Context(), messages))
				r.numbers(len(messages))
			}
			b.ReportMetric(float64(b.N*len(messages))/b.Elapsed().Seconds(), "messages/s")
		})
	}
}
