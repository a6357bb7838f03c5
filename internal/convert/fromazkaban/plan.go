package fromazkaban

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/job"
)

// sketcher plans one job.
type sketcher struct {
	unknowns
	facts job.Facts
}

// sketch is a plan with marks in its texts. Its User is empty for the worker's own.
type sketch struct{ *job.Plan }

func (f *flow) newSketcher(n *node) (*sketcher, error) {
	layers, facts := f.layersOf(n), f.factsOf(n)
	for key, value := range layers.Merge(job.Facts{}) {
		if strings.ContainsAny(key+value, markStart+markEnd+"\x00") {
			return nil, &job.PropertyError{Key: key, Problem: "it holds NUL or a noncharacter (U+FDD0, U+FDD1); remove that"}
		}
	}
	hs := &holes{numbers: map[hole]int{}}
	return &sketcher{unknowns: unknowns{holes: hs, flow: f, node: n, written: f.propertiesOf(layers, facts, hs)}, facts: facts}, nil
}

// best plans the job with a hole for each property that can be one. Any other is fixed from then on: its value does
// more than fill a place, as when it is several arguments, or decides which there are.
func (s *sketcher) best() (sketch, error) {
	usual, err := s.sketch(func(string) bool { return false })
	if err != nil {
		return sketch{}, err
	}
	fixed, asked := s.flow.fixed, map[string]bool{}
	unfixed := func(name string) bool { asked[name] = true; return !fixed[name] }
	if open, err := s.sketch(unfixed); err == nil && s.same(open, usual) {
		return open, nil
	}
	accepted, best := map[string]bool{}, usual
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if accepted[name] = !fixed[name]; !accepted[name] {
			continue
		}
		if open, err := s.sketch(func(name string) bool { return accepted[name] }); err == nil && s.same(open, usual) {
			best = open
		} else {
			accepted[name], fixed[name] = false, true
		}
	}
	return best, nil
}

// builtName matches ${a${b}} once b has become a hole.
var builtName = regexp.MustCompile(`\$\{[\w.]*` + markStart)

func (s *sketcher) sketch(opens func(name string) bool) (sketch, error) {
	s.opens = opens
	plan, err := job.Sketch(s.written, &s.unknowns, s.facts, s.flow.site.Site, s.flow.files)
	if err != nil {
		return sketch{}, err
	}
	k := sketch{plan}
	if k.User = strings.TrimSpace(k.User); s.flow.site.Proxying == azkaban.ProxyNone || hasMark(s.written[proxyUserKey]) {
		k.User = ""
	}
	for _, args := range k.Commands {
		for i := range args {
			args[i] = rehome(args[i], s.node, s.written, s.holes)
		}
	}
	for _, values := range []map[string]string{k.Env, k.Properties} {
		for key := range values {
			values[key] = rehome(values[key], s.node, s.written, s.holes)
		}
	}
	return k, s.check(k)
}

// check returns why a sketch cannot be written as a task.
func (s *sketcher) check(k sketch) error {
	for _, key := range slices.Sorted(maps.Keys(k.Properties)) {
		if s.decides(key) && hasMark(k.Properties[key]) {
			return &job.PropertyError{Key: key, Problem: "it decides what the task is, and has a value only as the job starts; write that value out"}
		}
	}
	texts := k.texts()
	if slices.ContainsFunc(texts, builtName.MatchString) {
		return errors.New("it builds the name of a variable, as in ${a${b}}, from a value that is only known as it starts: choose in the task's script")
	}
	return s.faultIn(texts...)
}

// faultIn returns the first reason for which marked texts cannot be translated.
func (s *sketcher) faultIn(texts ...string) error {
	for _, h := range s.in(texts...) {
		if len(h.source) > maxExpression {
			return fmt.Errorf("${%s} may come from too many parents for one expression: read it from the one that sets it", h.name)
		}
		if h.kind != faultyHole {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(s.written)) {
			if start, _, _ := strings.Cut(h.written, markStart); h.written != "" && strings.Contains(s.written[key], "$("+start) {
				return &job.PropertyError{Key: key, Problem: h.source}
			}
		}
		return errors.New(h.source)
	}
	return nil
}

// decides reports whether planning looks at a property's value, and does not only pass it on.
func (s *sketcher) decides(key string) bool {
	switch s.node.Type {
	case "spark":
		return strings.HasPrefix(key, "flag.") || key == forgiveKey
	case "hive", "pig", "pig-0.12.0":
		return key == "debug" || key == forgiveKey
	default:
		return key == forgiveKey
	}
}

const forgiveKey = "job.succeed.on.failure"

// texts returns all that a task is made from, in an order that is the same for each sketch of a job.
func (k sketch) texts() []string {
	texts := []string{k.Dir, k.User, fmt.Sprint(k.SucceedOnFailure)}
	for _, args := range k.Commands {
		texts = append(append(texts, args...), "\n")
	}
	for _, name := range slices.Sorted(maps.Keys(k.Env)) {
		texts = append(texts, k.Env[name])
	}
	return texts
}

// same reports whether a sketch does what another does, unless a run or a parent says otherwise.
func (s *sketcher) same(open, usual sketch) bool {
	return slices.EqualFunc(open.texts(), usual.texts(), func(a, b string) bool { return s.usually(a) == b })
}
