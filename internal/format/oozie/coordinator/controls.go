package coordinator

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// The settings of a stock server.
const (
	defaultTimeout  = 2 * time.Hour
	maxTimeout      = 60 * 24 * time.Hour
	defaultThrottle = 12
	maxThrottle     = 500
)

func (r *reader) controls(e *xmltree.Element) Controls {
	c := Controls{Timeout: defaultTimeout, Concurrency: 1, Execution: FIFO, Throttle: defaultThrottle}
	number := func(name string, env *el.Env) (int, bool) {
		if e.TextOf(name) == "" {
			return 0, false
		}
		return r.number(content(e.Child(name)), env)
	}
	minutes := func(factor int) el.Function { return lengthFunction(factor, func() {}) }
	if n, given := number("timeout", extend(r.env, nil, el.Functions{
		"coord:minutes": minutes(1), "coord:hours": minutes(60), "coord:days": minutes(24 * 60), "coord:months": minutes(30 * 24 * 60),
	})); given {
		c.Timeout = maxTimeout
		if n >= 0 && n < int(maxTimeout/time.Minute) {
			c.Timeout = time.Duration(n) * time.Minute
		}
	}
	if n, given := number("concurrency", r.env); given {
		if c.Concurrency = max(n, Unlimited); n == 0 {
			r.report.Warnf(e.Child("concurrency").At, "with a concurrency of 0 no action ever runs: use 1 or more, or -1 for no limit")
		}
	}
	if n, given := number("throttle", r.env); given {
		if c.Throttle = n; n < 1 || n > maxThrottle {
			c.Throttle = maxThrottle
		}
	}
	if e.TextOf("execution") != "" {
		text, ok := r.text(content(e.Child("execution")), r.env)
		if c.Execution = Execution(text); ok && !slices.Contains([]Execution{FIFO, LIFO, LastOnly, None}, c.Execution) {
			r.report.Errorf(e.Child("execution").At, codeValue, "<execution> is %.40q: use FIFO, LIFO, LAST_ONLY or NONE", text)
		}
	}
	return c
}
