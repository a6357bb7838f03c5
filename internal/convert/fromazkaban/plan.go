package fromazkaban

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

// jobPlanner plans one job with placeholders, and then writes its task. The strings of its plans are marked text.
type jobPlanner struct {
	*placeholders
	flow *flowTranslator
	node *node
	info jobplan.RunInfo
	// written are the job's merged properties, before their variables are replaced.
	written jobplan.Properties
	// mayVary reports whether a defined property may become a placeholder in the plan that is being made.
	mayVary func(name string) bool
}

func (f *flowTranslator) newJobPlanner(n *node) (*jobPlanner, error) {
	layers, info := f.layersOf(n), f.runInfo(n)
	for key, value := range layers.Merge(jobplan.RunInfo{}) {
		if strings.ContainsAny(key+value, markStart+markEnd+"\x00") {
			return nil, &jobplan.PropertyError{Key: key, Problem: "it holds NUL or a noncharacter (U+FDD0, U+FDD1); remove that"}
		}
	}
	ps := &placeholders{numbers: map[placeholder]int{}}
	return &jobPlanner{placeholders: ps, flow: f, node: n, info: info, written: f.propertiesOf(layers, info, ps)}, nil
}

// planJob plans the job with a placeholder for as many properties as possible. A property is inlined instead if a
// placeholder would change the plan, as when its value is several arguments or decides which arguments there are.
func (j *jobPlanner) planJob() (*jobplan.Plan, error) {
	// The plan with every property inlined is what Azkaban would run, so plans with placeholders are compared with it.
	reference, err := j.planWith(func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	// try returns nil unless the plan, with the defaults of its placeholders filled in, equals the reference.
	try := func(mayVary func(name string) bool) *jobplan.Plan {
		plan, err := j.planWith(mayVary)
		if err != nil || !slices.EqualFunc(textsOf(plan), textsOf(reference), func(a, b string) bool { return j.withDefaults(a) == b }) {
			return nil
		}
		return plan
	}
	// First try placeholders for all the properties that the job uses, which usually works.
	candidates := map[string]bool{}
	if plan := try(func(name string) bool {
		candidates[name] = !j.flow.inlined[name]
		return candidates[name]
	}); plan != nil {
		return plan, nil
	}
	// Add placeholders one property at a time, and inline each property whose placeholder changes the plan.
	best, accepted := reference, map[string]bool{}
	for _, next := range slices.Sorted(maps.Keys(candidates)) {
		if !candidates[next] {
			continue
		}
		if plan := try(func(name string) bool { return accepted[name] || name == next }); plan != nil {
			best, accepted[next] = plan, true
		} else {
			j.flow.inlined[next] = true
		}
	}
	return best, nil
}

// planWith plans the job with a placeholder for each property that mayVary accepts. The plan's User is "" if the job
// runs as the worker's own user.
func (j *jobPlanner) planWith(mayVary func(name string) bool) (*jobplan.Plan, error) {
	j.mayVary = mayVary
	plan, err := jobplan.PrepareWithPlaceholders(j.written, j, j.info, j.flow.site.Site, j.flow.files)
	if err != nil {
		return nil, err
	}
	if plan.User = strings.TrimSpace(plan.User); j.flow.site.Proxying == azkaban.ProxyNone || hasMark(j.written[proxyUserKey]) {
		plan.User = ""
	}
	for _, args := range plan.Commands {
		for i := range args {
			args[i] = j.markRuntimeValues(args[i])
		}
	}
	for _, values := range []map[string]string{plan.Env, plan.Properties} {
		for key := range values {
			values[key] = j.markRuntimeValues(values[key])
		}
	}
	return plan, j.check(plan)
}

// builtName matches ${a${b}} once b has become a placeholder.
var builtName = regexp.MustCompile(`\$\{[\w.]*` + markStart)

// check returns an error if a plan cannot be written as a task.
func (j *jobPlanner) check(plan *jobplan.Plan) error {
	for _, key := range slices.Sorted(maps.Keys(plan.Properties)) {
		if j.affectsPlan(key) && hasMark(plan.Properties[key]) {
			return &jobplan.PropertyError{Key: key, Problem: "it decides what the task is, and has a value only as the job starts; write that value out"}
		}
	}
	texts := textsOf(plan)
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
		// Report the error at the property that holds the expression. The search uses only the text before the first
		// mark, because the property still has a ${variable} in place of each mark.
		start, _, _ := strings.Cut(p.written, markStart)
		if key, found := j.keyContaining("$(" + start); found && p.written != "" {
			return &jobplan.PropertyError{Key: key, Problem: p.source}
		}
		return errors.New(p.source)
	}
	return nil
}

// affectsPlan reports whether a property's value decides how the task is built, so that it cannot be a placeholder.
func (j *jobPlanner) affectsPlan(key string) bool {
	switch {
	case strings.HasPrefix(key, "flag."):
		return j.node.Type == "spark"
	case key == "debug":
		return slices.Contains([]string{"hive", "pig", "pig-0.12.0"}, j.node.Type)
	default:
		return key == "job.succeed.on.failure"
	}
}

// textsOf returns every string that the task is made from, in the same order for each plan of a job.
func textsOf(plan *jobplan.Plan) []string {
	texts := []string{plan.Dir, plan.User, fmt.Sprint(plan.SucceedOnFailure)}
	for _, args := range plan.Commands {
		texts = append(append(texts, args...), "\n")
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Env)) {
		texts = append(texts, plan.Env[name])
	}
	return texts
}
