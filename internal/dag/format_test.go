package dag

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/timetable"
)

func TestADagGetsTheLowestFormatThatExpressesIt(t *testing.T) {
	template := Expr{Language: "template", Source: "{{ ds }}"}
	withTask := func(task Task) DAG { return DAG{Tasks: []Task{{ID: "first"}, task}} }
	for format, dags := range map[int]map[string]DAG{
		1: {
			"a schedule":        {Schedule: timetable.Spec{Crons: []string{"@daily"}}, Params: []Param{{Name: "p", Type: StringParam}}},
			"a wait for a DAG":  withTask(Task{Wait: &Wait{Dag: &Target{ID: "other"}}}),
			"a plain sub-DAG":   withTask(Task{SubDag: &SubDag{ID: Literal("other"), Params: map[string]Expr{"p": Literal("v")}}}),
			"a plain recipient": {Notify: MailTo([]string{"a@example.com"})},
		},
		2: {
			"a command":          withTask(Task{Commands: []Command{{Script: Literal("true")}}}),
			"a template":         withTask(Task{SubDag: &SubDag{ID: Literal("other"), Params: map[string]Expr{"p": template}}}),
			"an offset":          withTask(Task{Wait: &Wait{Dag: &Target{Offset: timetable.CalendarDuration{Days: -1}}}}),
			"if_skipped":         withTask(Task{Wait: &Wait{Dag: &Target{IfSkipped: PassIfSkipped}}}),
			"a number":           {Params: []Param{{Name: "p", Type: NumberParam}}},
			"a deadline":         {TimeLimits: []TimeLimit{{TimeOfDay: "06:00:00"}}},
			"an env":             {Env: Env{{"A", Literal("b")}}},
			"shared files":       {SharesFiles: true},
			"a schedule in days": {Schedule: timetable.Spec{InDays: true}},
			"a quoted log":       {Notify: []Notify{{LogLines: 20}}},
		},
	} {
		for name, d := range dags {
			text, err := d.Encode()
			require.NoError(t, err)
			decoded, err := Decode(text)
			require.NoError(t, err)
			assert.Equal(t, format, d.Format, name)
			assert.Equal(t, &d, decoded, name)
		}
	}
}

func TestANewerFormatIsNotMisread(t *testing.T) {
	_, err := Decode(`{"format":99,"tasks":"of another shape"}`)
	assert.Equal(t, NewerFormatError{Format: 99}, err)
}

func TestTheStoredKeysAreKnown(t *testing.T) {
	known, err := os.ReadFile("testdata/keys.txt")
	require.NoError(t, err)
	lines := keysOf(reflect.TypeFor[DAG]())
	slices.Sort(lines)
	assert.Equal(t, string(known), strings.Join(slices.Compact(lines), ""),
		"a new key needs a case in formatOf, and then a place in testdata/keys.txt; a released key must not change")
}

// keysOf returns a line with the JSON keys of each struct that a type consists of.
func keysOf(t reflect.Type) (lines []string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return keysOf(t.Elem())
	case reflect.Struct:
		var keys []string
		for field := range t.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				keys = append(keys, key)
			}
			if field.IsExported() {
				lines = append(lines, keysOf(field.Type)...)
			}
		}
		if len(keys) > 0 {
			lines = append(lines, t.String()+": "+strings.Join(keys, " ")+"\n")
		}
	default:
	}
	return lines
}
