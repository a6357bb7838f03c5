package store

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/tideway-scheduler/tideway/models"
)

// sentenceColumns lists where the first release stored sentences, and the column that gets the cause of each.
var sentenceColumns = []struct{ table, sentence, cause string }{
	{"dag_runs", "reason", "cause"},
	{"task_instances", "reason", "cause"},
	{"attempts", "reason", "cause"},
	{"attempts", "stop_reason", "stop_cause"},
	{"notifications", "cause", "full_cause"},
}

// migrateCauses gives a cause to every sentence that the first release stored. Most sentences occur many times, so
// each distinct one is parsed once, in a temporary table, and then one statement fills each column.
func migrateCauses(ctx context.Context, tx *sql.Tx) error {
	var selects, updates []string
	for _, c := range sentenceColumns {
		selects = append(selects, fmt.Sprintf("SELECT %s AS sentence FROM %s WHERE %[1]s <> ''", c.sentence, c.table))
		updates = append(updates, fmt.Sprintf("UPDATE %s SET %s = s.parsed FROM sentences s WHERE %s <> '' AND %[3]s = s.sentence;", c.table, c.cause, c.sentence))
	}
	_, err := tx.ExecContext(ctx, `
		CREATE TEMPORARY TABLE sentences (id integer PRIMARY KEY, sentence text, parsed text);
		INSERT INTO sentences (id, sentence) SELECT row_number() OVER (), sentence FROM (`+strings.Join(selects, " UNION ")+`) s`)
	for last, more := 0, true; more && err == nil; last += sentencesPerBatch {
		more, err = parseSentences(ctx, tx, last)
	}
	if err == nil {
		_, err = tx.ExecContext(ctx, "ANALYZE sentences; "+strings.Join(updates, " ")+" DROP TABLE sentences")
	}
	return wrap(err, "give causes to the stored sentences")
}

const sentencesPerBatch = 100

// parseSentences parses the batch of sentences after an id. It reports whether there were any.
func parseSentences(ctx context.Context, tx *sql.Tx, after int) (bool, error) {
	rows, err := tx.QueryContext(ctx, "SELECT id, sentence FROM sentences WHERE id > $1 AND id <= $2", after, after+sentencesPerBatch)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	var tuples []string
	var args []any
	for rows.Next() {
		var id int
		var text string
		if err := rows.Scan(&id, &text); err != nil {
			return false, err
		}
		args = append(args, id, parseSentence(text))
		tuples = append(tuples, fmt.Sprintf("($%d, $%d)", len(args)-1, len(args)))
	}
	if rows.Err() != nil || len(args) == 0 {
		return false, rows.Err()
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO sentences (id, parsed) VALUES "+strings.Join(tuples, ", ")+
		" ON CONFLICT (id) DO UPDATE SET parsed = excluded.parsed", args...)
	return true, err
}

// sentencePatterns matches the wording of the first release.
type sentencePatterns struct {
	notChosen, taskFailed, suggestion, dagID *regexp.Regexp
	// The one group of each of these is private data.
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

// parseSentence returns a cause whose words are exactly the sentence. It recovers only what code decides by: the switch
// that skipped a task, the task's cause within its run's, the DAGs that are named, and the data that is quoted.
func parseSentence(text string) *models.Cause {
	patterns := released()
	if match := patterns.notChosen.FindStringSubmatch(text); match != nil {
		return &models.Cause{Kind: models.CauseNotChosen, Task: models.InstanceKey{TaskID: models.TaskID(match[1]), MapIndex: models.NoIndex}}
	}
	if match := patterns.taskFailed.FindStringSubmatch(text); match != nil {
		return &models.Cause{Text: match[1], Inner: parseSentence(match[2])}
	}
	var suggestion, named *models.Cause
	if match := patterns.suggestion.FindStringSubmatch(text); match != nil {
		text, suggestion = match[1], &models.Cause{Kind: models.CauseSuggestion, Text: match[2]}
	}
	for _, match := range patterns.dagID.FindAllStringSubmatch(text, -1) {
		named = &models.Cause{Dag: models.DagID(match[1]), Next: named}
	}
	excerpt := text
	for _, pattern := range patterns.data {
		if at := pattern.FindStringSubmatchIndex(excerpt); at != nil {
			excerpt = excerpt[:at[2]] + "..." + excerpt[at[3]:]
		}
	}
	// Quotef also takes the values in quotes out of the excerpt.
	excerpt = models.Quotef("%s", &models.Cause{Outside: text, Excerpt: excerpt}).Redacted()
	return &models.Cause{Outside: text, Excerpt: excerpt, Repeats: named, Inner: suggestion}
}
