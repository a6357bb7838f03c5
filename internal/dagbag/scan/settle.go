package scan

import (
	"errors"
	"hash/maphash"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const (
	// SettleTime is how long a file must stay unchanged to count as settled. Only settled files are published, so that
	// a half-written file never is.
	SettleTime = time.Second
	// MaxSettleWait is how long DAGs wait for the files that they ship to stop changing.
	MaxSettleWait = 10 * time.Second
	// RetryTime is the pause before a file that could not be read is tried again.
	RetryTime = 10 * time.Second
	// recheckTime is the longest pause between scans. Some checks depend on the date.
	recheckTime = time.Hour
)

// Signature is a hash of a series of values. It can be compared only within one process.
type Signature uint64

var signatureSeed = maphash.MakeSeed()

// Sign adds a value to a signature.
func Sign[T comparable](before Signature, value T) Signature {
	return Signature(maphash.Comparable(signatureSeed, struct {
		before Signature
		value  T
	}{before, value}))
}

// SignFile adds the path and the content of a file to a signature.
func SignFile(before Signature, file dag.File) Signature {
	return Sign(Sign(before, file.Path), maphash.Bytes(signatureSeed, file.Content))
}

// Subject names something whose changes a Settler times.
type Subject struct {
	Kind SubjectKind
	Name string
}

// SubjectKind keeps apart subjects of the same name.
type SubjectKind int

const (
	ParsedFile SubjectKind = iota
	ShippedFile
	Bundle
	AbsentFile
	CopiedDag
)

// observation records how long a Subject, such as a file or a bundle, has had the same signature.
type observation struct {
	signature Signature
	// since is zero during the scan that first sees the signature.
	since time.Time
	// changingSince is when the subject was first seen unsettled. It is zero while the subject is settled.
	changingSince time.Time
}

// History carries a Settler's observations from one scan to the next. It may be nil.
type History map[Subject]observation

// Settler decides which files have settled, that is, stayed unchanged for SettleTime, by comparing each scan with the
// one before. It uses its own clock, since mtimes are set by tools and by the clocks of file servers.
type Settler struct {
	// Start is when the scan began, and Wake is when to scan again even if nothing changes.
	Start, Wake   time.Time
	trustMtimes   bool
	earlier, seen History
	// shortestWait is the shortest wait of any subject first seen in this scan. Finish sets the next scan by it.
	shortestWait time.Duration
}

// NewSettler begins a scan. With trustMtimes, a file whose mtime is old is settled at once, which spares a scheduler
// that has just started from waiting.
func NewSettler(start time.Time, trustMtimes bool, earlier History) *Settler {
	return &Settler{
		Start: start, Wake: start.Add(recheckTime), trustMtimes: trustMtimes, shortestWait: recheckTime,
		earlier: earlier, seen: make(History, len(earlier)),
	}
}

func (s *Settler) History() History { return s.seen }

// Settled reports whether a subject has had this signature for SettleTime. modified is its newest mtime.
func (s *Settler) Settled(subject Subject, signature Signature, modified int64) bool {
	seen := s.earlier[subject]
	if seen.signature != signature {
		seen.signature, seen.since = signature, time.Time{}
	}
	if mtime := time.Unix(0, modified); s.trustMtimes && !mtime.After(s.Start) && (seen.since.IsZero() || mtime.Before(seen.since)) {
		seen.since = mtime
	}
	return s.observe(subject, seen, SettleTime)
}

// Lasted notes that this scan sees a subject, and reports whether every scan has seen it for the wanted time.
func (s *Settler) Lasted(subject Subject, wanted time.Duration) bool {
	return s.observe(subject, s.earlier[subject], wanted)
}

func (s *Settler) observe(subject Subject, seen observation, wanted time.Duration) bool {
	lasted := !seen.since.IsZero() && s.Start.Sub(seen.since) >= wanted
	switch {
	case lasted:
		seen.changingSince = time.Time{}
	case seen.since.IsZero():
		s.shortestWait = min(s.shortestWait, wanted)
	default:
		s.WakeBy(seen.since.Add(wanted))
	}
	if !lasted && seen.changingSince.IsZero() {
		seen.changingSince = s.Start
	}
	s.seen[subject] = seen
	return lasted
}

// Since returns when the subject was first seen in its current state. Call it after Finish.
func (s *Settler) Since(subject Subject) time.Time { return s.seen[subject].since }

// Changing returns when an unsettled subject began to change, and whether that is MaxSettleWait ago or more.
func (s *Settler) Changing(subject Subject) (since time.Time, tooLong bool) {
	since = s.seen[subject].changingSince
	return since, s.Start.Sub(since) >= MaxSettleWait
}

// WakeBy asks for another scan no later than the given time.
func (s *Settler) WakeBy(latest time.Time) {
	if latest.Before(s.Wake) {
		s.Wake = latest
	}
}

func (s *Settler) WakeAfter(pause time.Duration) { s.WakeBy(s.Start.Add(pause)) }

// Retry asks for another scan if reading the unusable files again may succeed. It returns the errors to show, which
// leave out files that merely changed while they were read.
func (s *Settler) Retry(files Unusable) (problems []dag.Problem) {
	for file, err := range files {
		if errors.Is(err, ErrChanged) {
			s.WakeAfter(SettleTime)
			continue
		}
		if _, permanent := errors.AsType[LayoutError](err); !permanent {
			s.WakeAfter(RetryTime)
		}
		problems = append(problems, dag.ProblemIn(file, Describe(err)))
	}
	return problems
}

// Finish records end, the end of the scan, as the time at which the scan's new signatures were first seen. The start would
// not do, since a file may have been written during the scan.
func (s *Settler) Finish(end time.Time) {
	for subject, seen := range s.seen {
		if seen.since.IsZero() {
			seen.since = end
			s.seen[subject] = seen
		}
	}
	s.WakeBy(end.Add(s.shortestWait))
}
