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

// jobPlanner plans one job with placeholders.
type jobPlanner struct {
	variables
	info job.RunInfo
}

// jobPlan is a job.Plan whose strings are marked text. Its User is "" for the worker's own user.
type jobPlan struct{ *job.Plan }

func (f *flowTranslator) newJobPlanner(n *node) (*jobPlanner, error) {
	layers, info := f.layersOf(n), f.runInfo(n)
	for key, value := range layers.Merge(job.RunInfo{}) {
		if strings.ContainsAny(key+value, markStart+markEnd+"\x00") {
			return nil, &job.PropertyError{Key: key, Problem: "it holds NUL or a noncharacter (U+FDD0, U+FDD1); remove that"}
		}
	}
	ps := &placeholders{numbers: map[placeholder]int{}}
	return &jobPlanner{variables: variables{placeholders: ps, flow: f, node: n, written: f.propertiesOf(layers, info, ps)}, info: info}, nil
}

// planJob plans the job with a placeholder for as many properties as possible. A property is inlined instead if a
// placeholder would change the plan, as when its value is several arguments or decides which arguments there are.
func (j *jobPlanner) planJob() (jobPlan, error) {
	defaults, err := j.planWith(func(string) bool { return false })
	if err != nil {
		return jobPlan{}, err
	}
	fixed, asked := j.flow.inlined, map[string]bool{}
	unfixed := func(name string) bool { asked[name] = true; return !fixed[name] }
	if open, err := j.planWith(unfixed); err == nil && j.sameByDefault(open, defaults) {
		return open, nil
	}
	accepted, best := map[string]bool{}, defaults
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if accepted[name] = !fixed[name]; !accepted[name] {
			continue
		}
		if open, err := j.planWith(func(name string) bool { return accepted[name] }); err == nil && j.sameByDefault(open, defaults) {
			best = open
		} else {
			accepted[name], fixed[name] = false, true
		}
	}
	return best, nil
}

// builtName matches ${a${b}} once b has become a placeholder.
var builtName = regexp.MustCompile(`\$\{[\w.]*` + markStart)

func (j *jobPlanner) planWith(mayVary func(name string) bool) (jobPlan, error) {
	j.mayVary = mayVary
	prepared, err := job.PrepareWithPlaceholders(j.written, &j.variables, j.info, j.flow.site.Site, j.flow.files)
	if err != nil {
		return jobPlan{}, err
	}
	plan := jobPlan{prepared}
	if plan.User = strings.TrimSpace(plan.User); j.flow.site.Proxying == azkaban.ProxyNone || hasMark(j.written[proxyUserKey]) {
		plan.User = ""
	}
	for _, args := range plan.Commands {
		for i := range args {
			args[i] = markRuntimeValues(args[i], j.node, j.written, j.placeholders)
		}
	}
	for _, values := range []map[string]string{plan.Env, plan.Properties} {
		for key := range values {
			values[key] = markRuntimeValues(values[key], j.node, j.written, j.placeholders)
		}
	}
	return plan, j.check(plan)
}

// check returns an error if a plan cannot be written as a task.
func (j *jobPlanner) check(plan jobPlan) error {
	for _, key := range slices.Sorted(maps.Keys(plan.Properties)) {
		if j.affectsPlan(key) && hasMark(plan.Properties[key]) {
			return &job.PropertyError{Key: key, Problem: "it decides what the task is, and has a value only as the job starts; write that value out"}
		}
	}
	texts := plan.texts()
	if slices.ContainsFunc(texts, builtName.MatchString) {
		return errors.New("it builds the name of a variable, as in ${a${b}}, from a value that is only known as it starts: choose in the task's script")
	}
	return j.checkTranslatable(texts...)
}

// checkTranslatable returns the first reason why marked texts cannot be translated, or nil.
func (j *jobPlanner) checkTranslatable(texts ...string) error {
	for _, p := range j.usedIn(texts...) {
		if len(p.source) > maxExpression {
			return fmt.Errorf("${%s} may come from too many parents for one expression: read it from the one that sets it", p.name)
		}
		if p.kind != untranslatable {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(j.written)) {
			if start, _, _ := strings.Cut(p.written, markStart); p.written != "" && strings.Contains(j.written[key], "$("+start) {
				return &job.PropertyError{Key: key, Problem: p.source}
			}
		}
		return errors.New(p.source)
	}
	return nil
}

// affectsPlan reports whether planning branches on a property's value, and does not only pass the value on.
func (j *jobPlanner) affectsPlan(key string) bool {
	switch j.node.Type {
	case "spark":
		return strings.HasPrefix(key, "flag.") || key == succeedOnFailureKey
	case "hive", "pig", "pig-0.12.0":
		return key == "debug" || key == succeedOnFailureKey
	default:
		return key == succeedOnFailureKey
	}
}

const succeedOnFailureKey = "job.succeed.on.failure"

// texts returns every string that the task is made from, in the same order for each plan of a job.
func (plan jobPlan) texts() []string {
	texts := []string{plan.Dir, plan.User, fmt.Sprint(plan.SucceedOnFailure)}
	for _, args := range plan.Commands {
		texts = append(append(texts, args...), "\n")
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Env)) {
		texts = append(texts, plan.Env[name])
	}
	return texts
}

// sameByDefault reports whether open, with the defaults of its placeholders filled in, equals the plan without them.
func (j *jobPlanner) sameByDefault(open, defaults jobPlan) bool {
	return slices.EqualFunc(open.texts(), defaults.texts(), func(a, b string) bool { return j.withDefaults(a) == b })
}
