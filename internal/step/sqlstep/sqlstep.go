// Package sqlstep is the sql step, and writes the queries of the hive step.
//
// A query arrives as parts: SQL text, and the names and values that templates gave. It passes through these files:
//
//   - split.go cuts it into statements of tokens, and tokens.go tells what surrounds a value there.
//   - list.go and literal.go write values as literals, or bind them if they are secret.
//   - session.go runs the statements within transactions, and result.go makes outputs of the rows.
//
// What differs between databases is in dialect.go, and in the files named for each database.
package sqlstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// Task is one run of the step.
type Task struct {
	Input stepio.Input
	// Sensor is set if the step is the check of a sensor.
	Sensor bool
	// Outputs is filled in by Run, even if that fails.
	Outputs dag.Values
	Logf    func(format string, args ...any)
}

// Run runs the query and then the check, and commits only if both went well.
func Run(ctx context.Context, task Task) error {
	address, d, err := parseDatabaseURL(task.Input.Text("url"))
	if err != nil {
		return err
	}
	query, queryErr := task.statements("query", "query", d)
	checkQuery, checkErr := task.statements("check_query", "check", d)
	checked, flagErr := task.Input.Flag("check")
	if err := cmp.Or(queryErr, checkErr, flagErr); err != nil {
		return err
	}
	if len(query)+len(checkQuery) == 0 {
		return errors.New(`sql has nothing to run: add "query" or "file"`)
	}
	markCountsThatAreRead(query, checkQuery)
	checked = len(query) > 0 && (checked || task.Sensor && len(checkQuery) == 0)

	conn, err := d.connect(ctx, address, task)
	if err != nil {
		return err
	}
	defer conn.close()
	s := &session{
		Task: task, conn: conn, dialect: d, checks: checked || len(checkQuery) > 0,
		writes: slices.ContainsFunc(slices.Concat(query, checkQuery), func(s statement) bool { return s.verb != "SELECT" }),
	}
	defer s.rollBack(ctx)

	// The outputs are those of the query, or of the check if there is no query.
	runAndCheck := func(statements []statement, givesOutputs, isChecked bool) error {
		result, err := s.runAll(ctx, statements)
		if err == nil && givesOutputs {
			task.setResult(result)
		}
		if err == nil && isChecked {
			err = result.check(!task.Sensor)
		}
		return err
	}
	if err := runAndCheck(query, len(query) > 0, checked); err != nil {
		return err
	}
	if err := runAndCheck(checkQuery, len(query) == 0, len(checkQuery) > 0); err != nil {
		return err
	}
	return s.commit(ctx)
}

// statements splits the SQL in the input key into statements. name is what the DAG file and messages call that key.
func (task Task) statements(key, name string, d *dialect) ([]statement, error) {
	if !task.Input.Has(key) {
		return nil, nil
	}
	statements, err := splitSQL(name, template.SQLParts(task.Input[key]), d.syntax)
	if err == nil && len(statements) == 0 {
		err = fmt.Errorf("the %s holds no statement, only comments or blanks: write one", name)
	}
	return statements, err
}

// markCountsThatAreRead sets countIsRead on each statement whose successor calls ROW_COUNT or FOUND_ROWS.
func markCountsThatAreRead(queries ...[]statement) {
	previous := &statement{}
	for _, statements := range queries {
		for i, s := range statements {
			previous.countIsRead = slices.ContainsFunc(s.tokens, func(t token) bool { return t.is("ROW_COUNT", "FOUND_ROWS") })
			previous = &statements[i]
		}
	}
}
