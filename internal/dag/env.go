package dag

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Env lists environment variables in the order in which they were written, since a value may be made of earlier ones.
// Of two with one name, the later counts.
type Env []EnvEntry

// EnvEntry sets one environment variable.
type EnvEntry struct {
	Name  string `json:"name"`
	Value Expr   `json:"value"`
}

// TaskVariables returns the variables that tell a process which task it is, and are the same on any worker.
func (s *Scope) TaskVariables() map[string]string {
	return map[string]string{
		"TIDEWAY_DAG_ID": string(s.DagID), "TIDEWAY_RUN_ID": string(s.RunID), "TIDEWAY_TASK_ID": string(s.TaskID),
		"TIDEWAY_TRY": strconv.Itoa(s.Try), "TIDEWAY_LOGICAL_DATE": s.LogicalDate.Format(TimeLayout),
		"TIDEWAY_DS": s.LogicalDate.Format(time.DateOnly),
	}
}

// Env evaluates the environment variables that a task and its DAG set. The scope's Getenv gives those that it inherits.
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

// WithEnv returns a scope whose Getenv also knows the variables that a task and its DAG set. Each is evaluated when it
// is first read, so one that a later entry replaces reads no secret and cannot fail.
func (l Languages) WithEnv(d *DAG, t *Task, scope *Scope) *Scope {
	env := &envEvaluation{languages: l, scope: *scope, entries: slices.Concat(d.Env, t.Env), places: map[string][]int{}, values: map[int]string{}}
	for i, entry := range env.entries {
		env.places[entry.Name] = append(env.places[entry.Name], i)
	}
	return env.scopeBefore(len(env.entries))
}

type envEvaluation struct {
	languages Languages
	scope     Scope
	entries   Env
	// places holds the indexes of the entries with each name, and values those entries that have been evaluated.
	places map[string][]int
	values map[int]string
}

// scopeBefore returns a scope that sees the entries before an index.
func (e *envEvaluation) scopeBefore(end int) *Scope {
	scope := e.scope
	scope.Getenv = func(name string) (string, bool, error) {
		if earlier, _ := slices.BinarySearch(e.places[name], end); earlier > 0 {
			value, err := e.value(e.places[name][earlier-1])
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
