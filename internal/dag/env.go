package dag

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Env lists environment variables in the order in which they were written, since a value may refer to earlier
// variables. If two entries have the same name, the later one wins.
type Env []EnvEntry

type EnvEntry struct {
	Name  string `json:"name"`
	Value Expr   `json:"value"`
}

// TaskVariables returns the environment variables that tell a process which task it runs. They are the same on any
// worker.
func (s *Scope) TaskVariables() map[string]string {
	return map[string]string{
		"TIDEWAY_DAG_ID": string(s.DagID), "TIDEWAY_RUN_ID": string(s.RunID), "TIDEWAY_TASK_ID": string(s.TaskID),
		"TIDEWAY_TRY": strconv.Itoa(s.Try), "TIDEWAY_LOGICAL_DATE": s.LogicalDate.Format(TimeLayout),
		"TIDEWAY_DS": s.LogicalDate.Format(time.DateOnly),
	}
}

// Env evaluates the environment variables that a task and its DAG set. The scope's Getenv gives the inherited
// variables.
func (l Languages) Env(d *DAG, t *Task, scope *Scope) (map[string]string, error) {
	getenv, values := l.WithEnv(d, t, scope).Getenv, map[string]string{}
	for _, entry := range slices.Concat(d.Env, t.Env) {
		value, _, err := getenv(entry.Name)
		if err != nil {
			return nil, err
		}
		values[entry.Name] = value
	}
	return values, nil
}

// WithEnv returns a scope whose Getenv also knows the variables that a task and its DAG set. An entry is evaluated when
// it is first read, so an entry that a later one replaces reads no secret and cannot fail.
func (l Languages) WithEnv(d *DAG, t *Task, scope *Scope) *Scope {
	env := &envEvaluation{languages: l, scope: *scope, entries: slices.Concat(d.Env, t.Env), indexes: map[string][]int{}, values: map[int]string{}}
	for i, entry := range env.entries {
		env.indexes[entry.Name] = append(env.indexes[entry.Name], i)
	}
	return env.scopeBefore(len(env.entries))
}

type envEvaluation struct {
	languages Languages
	scope     Scope
	entries   Env
	// indexes lists the entries that set each name, and values holds the entries that have been evaluated.
	indexes map[string][]int
	values  map[int]string
}

// scopeBefore returns a scope that sees the entries before an index.
func (e *envEvaluation) scopeBefore(end int) *Scope {
	scope := e.scope
	scope.Getenv = func(name string) (string, bool, error) {
		if earlier, _ := slices.BinarySearch(e.indexes[name], end); earlier > 0 {
			value, err := e.value(e.indexes[name][earlier-1])
			return value, true, err
		}
		if e.scope.Getenv == nil {
			return "", false, nil
		}
		return e.scope.Getenv(name)
	}
	return &scope
}

func (e *envEvaluation) value(index int) (string, error) {
	if value, known := e.values[index]; known {
		return value, nil
	}
	entry := e.entries[index]
	value, err := e.languages.Text(entry.Value, e.scopeBefore(index))
	if err != nil {
		return "", fmt.Errorf("env %s: %w", entry.Name, err)
	}
	e.values[index] = value
	return value, nil
}
