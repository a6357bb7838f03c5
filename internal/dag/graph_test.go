package dag

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

// graphOf reads tasks such as "c:a,b", which depends on a and b.
func graphOf(tasks ...string) *Graph {
	d := &DAG{}
	for _, text := range tasks {
		id, upstreams, _ := strings.Cut(text, ":")
		task := Task{ID: models.TaskID(id), Priority: 1}
		for from := range strings.FieldsFuncSeq(upstreams, func(r rune) bool { return r == ',' }) {
			task.Upstream = append(task.Upstream, Edge{From: models.TaskID(from)})
		}
		d.Tasks = append(d.Tasks, task)
	}
	return NewGraph(d)
}

func TestADiamondCountsEachDescendantOnce(t *testing.T) {
	g := graphOf("join:left,right", "left:top", "right:top", "top")
	assert.Equal(t, []int{1, 2, 2, 4}, g.Weights())
	assert.Equal(t, []int{3, 1, 2, 0}, g.Ranks())
	assert.Empty(t, g.Cycles())
}

func TestWeightsAreTheSumOverDescendants(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	tasks := []string{"0"}
	for i := 1; i < 200; i++ {
		tasks = append(tasks, fmt.Sprintf("%d:%d,%d", i, random.IntN(i), random.IntN(i)))
	}
	g := graphOf(tasks...)
	for i := range g.Tasks {
		g.Tasks[i].Priority = random.IntN(4) - 1
	}
	for i, weight := range g.Weights() {
		want := g.Tasks[i].Priority
		for j := range g.Descendants(i) {
			want += g.Tasks[j].Priority
		}
		assert.Equal(t, want, weight)
	}
}

func TestCyclesNameOnlyTheirOwnTasks(t *testing.T) {
	assert.Equal(t, [][]models.TaskID{{"a", "b"}, {"self"}}, graphOf("behind:a", "a:b,fine", "b:a", "fine", "self:self").Cycles())
}

func TestABracketHoldsWhatLiesBetween(t *testing.T) {
	g := graphOf("up", "a:up", "b:a", "beside:up", "before", "down:up,b,before")
	g.Tasks[5].Teardown = &Teardown{Setup: "up"}
	assert.Equal(t, []SetupTeardown{{Setup: 0, Teardown: 5, Between: []int{1, 2}}}, g.SetupTeardowns())
}
