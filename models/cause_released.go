package models

import (
	"regexp"
	"sync"
)

// releasedPrefix marks a stored cause that is only a sentence, because the first release wrote the row. The migrations
// set it, also on the rows that processes of that release write during an upgrade. No other sentence is ever parsed.
const releasedPrefix = "sentence:"

// sentencePatterns matches the wording of the first release.
type sentencePatterns struct {
	notChosen, taskFailed, suggestion, dagID *regexp.Regexp
	// In each pattern of data, the capture group matches private data.
	data []*regexp.Regexp
}

var released = sync.OnceValue(func() sentencePatterns {
	compile := func(pattern string) *regexp.Regexp { return regexp.MustCompile("(?s)" + pattern) }
	return sentencePatterns{
		notChosen:  compile(`^switch (\S+) chose another branch$`),
		taskFailed: compile(`^((?:the run has reached none of its ends: )?task \S+ failed): (.+)`),
		suggestion: compile(`^(.*?DAG ".*?"): (.+)`),
		// The release put the word DAG before the id of every DAG that it named.
		dagID: compile(`DAG ([\pL\pN\pM_.-]+)`),
		data: []*regexp.Regexp{
			compile(` gave \d{3}[^:]*: (.+)`),              // The body of an HTTP response.
			compile(` ended as \w+: (.+)`),                 // The diagnostics of a YARN application.
			compile(`\(SQLSTATE \w{5}\)\W+(.+)`),           // Postgres's detail, such as the row that broke a constraint.
			compile(`line \d+: (.+) \(SQLSTATE P0\w{3}\)`), // What a Postgres function has raised.
			compile(`\(45000\): (.+)`),                     // What a MySQL procedure has signalled.
			compile(`\bthe number (-?\d[\d.e+-]*)`),        // A value in the error of a template.
		},
	}
})

// parseReleased turns a sentence that the first release stored into a cause that prints the same sentence. It recovers
// only the parts that code acts on: the switch that skipped a task, the failed task's cause within a run's cause, the
// DAGs that are named, and private data.
func parseReleased(text string) *Cause {
	patterns := released()
	if match := patterns.notChosen.FindStringSubmatch(text); match != nil {
		return &Cause{Kind: CauseNotChosen, Task: InstanceKey{TaskID: TaskID(match[1]), MapIndex: NoIndex}}
	}
	if match := patterns.taskFailed.FindStringSubmatch(text); match != nil {
		return &Cause{Text: match[1], Inner: parseReleased(match[2])}
	}
	var suggestion *Cause
	if match := patterns.suggestion.FindStringSubmatch(text); match != nil {
		text, suggestion = match[1], &Cause{Kind: CauseSuggestion, Outside: match[2]}
	}
	var named []DagID
	for _, match := range patterns.dagID.FindAllStringSubmatch(text, -1) {
		named = append(named, DagID(match[1]))
	}
	excerpt := text
	for _, pattern := range patterns.data {
		if at := pattern.FindStringSubmatchIndex(excerpt); at != nil {
			excerpt = excerpt[:at[2]] + ellipsis + excerpt[at[3]:]
		}
	}
	return quote(text, excerpt, named).Because(suggestion)
}
