package bench

import (
	"fmt"
	"slices"
	"strings"
)

// stampCommand is what every task runs. All figures about tasks come from the times that it writes, and not from
// Tideway's own records.
const stampCommand = `date +%s.%N >> "$STAMPS"`

// Workload is a set of DAGs that are triggered together.
type Workload struct {
	Name string
	// dags holds the YAML text of each DAG file.
	dags []string
	// tasks is the number of tasks, each of which writes one timestamp.
	tasks int
	// serial is set if the tasks run one after another.
	serial bool
}

// dagOf returns the text of a DAG with the tasks t0, t1 and so on, each depending on the tasks that upstreams names.
func dagOf(size int, upstreams func(task int) []int) string {
	var text strings.Builder
	text.WriteString("tasks:\n")
	for i := range size {
		var names []string
		for _, upstream := range upstreams(i) {
			names = append(names, fmt.Sprint("t", upstream))
		}
		fmt.Fprintf(&text, "  t%d: {depends_on: [%s], run: '%s'}\n", i, strings.Join(names, ", "), stampCommand)
	}
	return text.String()
}

func previous(task int) []int {
	if task == 0 {
		return nil
	}
	return []int{task - 1}
}

// Chain is one DAG in which each task depends on the one before.
func Chain(size int) Workload {
	return Workload{Name: "chain", dags: []string{dagOf(size, previous)}, tasks: size, serial: true}
}

// Fan returns one DAG in which size parallel tasks follow a first task and lead to a last task.
func Fan(size int) Workload {
	text := dagOf(size+2, func(task int) (upstreams []int) {
		if task > 0 && task <= size {
			return []int{0}
		}
		for i := 1; i < task; i++ {
			upstreams = append(upstreams, i)
		}
		return upstreams
	})
	return Workload{Name: "fan", dags: []string{text}, tasks: size + 2}
}

// Many returns a workload of size DAGs, each a chain of ten tasks.
func Many(size int) Workload {
	const length = 10
	return Workload{Name: "many", dags: slices.Repeat([]string{dagOf(length, previous)}, size), tasks: size * length}
}

// Layers is one DAG of ten layers, in which each task depends on three of the layer before.
func Layers(size int) Workload {
	width := max(3, size/10)
	text := dagOf(size, func(task int) (upstreams []int) {
		for step := 0; step < 3 && task >= width; step++ {
			upstreams = append(upstreams, (task/width-1)*width+(task+step)%width)
		}
		return upstreams
	})
	return Workload{Name: "layers", dags: []string{text}, tasks: size}
}

// Each is one task with a for_each of size items.
func Each(size int) Workload {
	text := fmt.Sprintf("tasks:\n  each: {for_each: '{{ 1..%d }}', run: '%s'}\n", size, stampCommand)
	return Workload{Name: "each", dags: []string{text}, tasks: size}
}
