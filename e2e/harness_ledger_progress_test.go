//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"
)

// resumeWithin is how soon work must resume after a fault has ended.
const resumeWithin = 30 * time.Second

// part is the name of a scheduler or a worker, or anyWorker.
type part string

// anyWorker stands for the cluster as a whole. It works whenever one of the workers does.
const anyWorker part = "any worker"

func (p part) isScheduler() bool { return strings.HasPrefix(string(p), "scheduler") }

// harm is what a fault does to the parts that it strikes.
type harm int

const (
	// harmOther leaves a worker able to run its tasks and to report them.
	harmOther harm = iota
	harmKilled
	harmFrozen
	// harmCutOff keeps a part from the database.
	harmCutOff
	harmDiskFull
)

// A strike is an entry of the fault log.
type strike struct {
	kind, target string
	harm         harm
	// parts are those that the fault struck. A fault of a server strikes all its clients.
	parts []part
	// to is zero while the fault lasts.
	from, to time.Time
}

func (s *strike) String() string {
	return fmt.Sprintf("%s of %s at %s", s.kind, s.target, clock(s.from))
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }

func (s *strike) overlaps(from, to time.Time) bool { return !s.from.After(to) && !s.to.Before(from) }

// mustResume returns the parts that have to show that they work once the fault has ended.
func (s *strike) mustResume() []part { return append(slices.Clone(s.parts), anyWorker) }

// hinders reports whether the fault may keep a part from working. No worker gets a task without a scheduler.
func (s *strike) hinders(p part) bool {
	return slices.Contains(s.parts, p) || !p.isScheduler() && slices.ContainsFunc(s.parts, part.isScheduler)
}

// A sighting shows that a part works. For a scheduler, a probe of /readyz that was sent at begun had passed at seen.
// For a worker, an attempt that was queued at begun was in the database as its success at seen, which takes a
// scheduler, the queue, that worker and the database.
type sighting struct{ begun, seen time.Time }

// sightings are in the order of begun, for each part.
type sightings map[part][]sighting

// resumed returns when a part was first seen to finish something that it had begun after a time.
func (s sightings) resumed(p part, after time.Time) (at time.Time, found bool) {
	all := s[p]
	first := sort.Search(len(all), func(i int) bool { return all[i].begun.After(after) })
	if first == len(all) {
		return time.Time{}, false
	}
	return all[first].seen, true
}

// A recovery is how long a part took to work again.
type recovery struct {
	took  time.Duration
	part  part
	after *strike
}

func (r recovery) String() string {
	return fmt.Sprintf("%s took %s after the %s", r.part, r.took.Round(100*time.Millisecond), r.after)
}

// checkProgress requires that every part that a fault struck, and the cluster as a whole, work again within
// resumeWithin. It returns the recoveries, the slowest first. Only another fault that hinders the same part stops the
// clock, which starts anew when that fault ends.
func checkProgress(strikes []*strike, seen sightings) (recoveries []recovery, faults []string) {
	for _, s := range strikes {
		slowest := recovery{after: s, part: anyWorker}
		for _, p := range s.mustResume() {
			at, found := seen.resumed(p, s.to)
			if !found {
				faults = append(faults, fmt.Sprintf("progress: %s never worked after the %s", p, s))
			} else if took := undisturbed(strikes, p, s.to, at); took > slowest.took {
				slowest.took, slowest.part = took, p
			}
		}
		if recoveries = append(recoveries, slowest); slowest.took > resumeWithin {
			faults = append(faults, "progress: "+slowest.String())
		}
	}
	slices.SortStableFunc(recoveries, func(a, b recovery) int { return int(b.took - a.took) })
	return recoveries, faults
}

// undisturbed returns the longest stretch between two times in which no fault hindered a part. The strikes are in the
// order of their beginning.
func undisturbed(strikes []*strike, p part, from, to time.Time) (longest time.Duration) {
	for _, other := range strikes {
		if other.to.After(from) && other.from.Before(to) && other.hinders(p) {
			longest, from = max(longest, other.from.Sub(from)), other.to
		}
	}
	return max(longest, to.Sub(from))
}
