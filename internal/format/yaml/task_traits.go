package yaml

import "slices"

// trait is a set of properties of a task. A task key is refused on a task that lacks the trait which the key needs.
type trait uint16

const (
	onWorker trait = 1 << iota
	hasScript
	hasCommand
	takesTime
	isWait
	polls
	isEnd
	repeatable
	mapped
	hasTriggerRule
)

// whyLacking completes the sentence "KEY has no meaning here, as ..." for a task that lacks a trait.
var whyLacking = map[trait]string{
	onWorker:       "this task starts no process",
	hasScript:      "this task has no script (a list of arguments runs without a shell)",
	hasCommand:     "this task has no script or list of arguments",
	takesTime:      "this task has nothing to run or wait for",
	isWait:         "this task is not a wait",
	polls:          "this task is neither a wait nor external",
	isEnd:          `this task has no "end"`,
	repeatable:     "a switch or an end happens once",
	mapped:         `this task has no "for_each"`,
	hasTriggerRule: "a teardown runs once its upstream tasks are finished, whatever their results",
}

// kindTraits returns the traits that follow from a task's kind. If the kind is misspelt or empty it returns all traits
// that might apply, so that one mistake causes one error.
func (r *reader) kindTraits(task *node, kind string) trait {
	const process = onWorker | takesTime | repeatable
	value := task.get(kind)
	switch kind {
	case "":
		if slices.ContainsFunc(task.entries, func(e entry) bool { return !r.taskKeys.has(e.key.text) || slices.Contains(kindKeys, e.key.text) }) {
			return process | hasScript | hasCommand | isWait | polls | isEnd
		}
		return repeatable
	case "run":
		return process | commandTraits(value)
	case "external":
		return process | polls | commandTraits(value.get("submit"), value.get("poll"), value.get("cancel"))
	case "spark", "hive", "pig", "sqoop", "mapreduce", "distcp":
		return process | polls
	case "ssh":
		return process | hasCommand
	case "wait":
		gives := func(name string) bool { return value.given(name) != nil }
		switch {
		case slices.ContainsFunc(checkedKinds, gives):
			return process | isWait | polls | commandTraits(value.get("command"))
		case slices.ContainsFunc(waitKinds, gives) || value.get("approval") != nil:
			return takesTime | repeatable | isWait | polls
		default:
			return process | isWait | polls | hasScript | hasCommand
		}
	case "dag":
		return takesTime | repeatable
	case "switch":
		return 0
	case "end":
		return isEnd
	default:
		return process
	}
}

// commandTraits returns the traits that follow from the commands that are given.
func commandTraits(commands ...*node) (traits trait) {
	for _, command := range commands {
		switch {
		case command == nil || command.isNull():
		case command.kind == listNode:
			traits |= hasCommand
		default:
			traits |= hasCommand | hasScript
		}
	}
	return traits
}

// traitsOf returns the traits of a task, given its own keys and the defaults.
func (r *reader) traitsOf(own, defaults *node) trait {
	kind := r.exclusive(own, kindKeys, "a task does one thing, so make a task for each")
	traits := r.kindTraits(own, kind) | hasTriggerRule
	if written := own.given("teardown"); written != nil {
		if teardown, _ := r.isTeardown(written); teardown {
			traits &^= hasTriggerRule
		}
	}
	items := own.get("for_each")
	if (items == nil || items.isBlank()) && defaults != nil && traits&repeatable != 0 {
		items = defaults.get("for_each")
	}
	if items != nil && !items.isNull() {
		traits |= mapped
	}
	return traits
}

// lacks returns the trait that a key needs and a task does not have, or 0.
func (s *keySet) lacks(name string, traits trait) trait {
	if i := slices.Index(s.names, name); i >= 0 {
		return s.infos[i].needs &^ traits
	}
	return 0
}
