package plan

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// choice is what a switch stores as its outputs, so that the decision survives a restart of the scheduler.
type choice struct {
	Chosen []models.TaskID `json:"chosen"`
}

// choose runs a switch: it picks the first case whose condition is true.
func (s *State) choose(ti *instance) error {
	made := choice{Chosen: []models.TaskID{}}
	for _, c := range ti.task.Switch {
		holds, err := true, error(nil)
		if !c.If.IsZero() {
			holds, err = evaluate(s, ti, c.If, dag.Languages.Bool)
		}
		if err != nil {
			return fmt.Errorf("switch: %w", err)
		}
		if holds {
			made.Chosen = append(made.Chosen, c.Then...)
			break
		}
	}
	outputs, err := dag.EncodeValue(made)
	if err != nil {
		return err
	}
	s.setOutputs(ti, outputs)
	s.markStarted(ti)
	s.finish(ti, models.TaskSuccess, nil)
	return nil
}

// Chosen returns the tasks that a switch with these outputs chose, or false if it made no choice.
func Chosen(outputs models.JSON) ([]models.TaskID, bool) {
	var made choice
	err := json.Unmarshal([]byte(outputs), &made)
	return made.Chosen, err == nil && made.Chosen != nil
}

// skipUnchosen marks for skipping the direct children that switch t did not choose, unless they are also downstream of
// a chosen task. A switch that a person marked as a success has made no choice, and skips nothing.
func skipUnchosen(t *task) {
	ids, made := Chosen(t.whole.row.Outputs)
	if !made {
		return
	}
	r := t.whole.run
	chosen := dag.TaskSet{}
	for _, id := range ids {
		if i, ok := r.graph.Index(id); ok {
			chosen[i] = true
		}
	}
	var behindChosen dag.TaskSet
	for _, link := range r.graph.Children(t.index) {
		child := &r.tasks[link.To]
		if link.When == dag.OnChosen || link.When == dag.OnDefault {
			continue
		}
		if behindChosen == nil && !chosen[link.To] && len(child.Upstream) > 1 {
			behindChosen = r.graph.Descendants(chosen.Sorted()...)
		}
		if !chosen[link.To] && !behindChosen[link.To] {
			child.skippedBySwitch = t
		}
	}
}

// resultOnEdge returns what the result of the finished task t counts as for one of its downstream tasks.
func (t *task) resultOnEdge(when dag.EdgeCondition, to *task) models.TaskState {
	outcome := outcomeOf(&t.whole.row)
	if when != dag.OnChosen && when != dag.OnDefault || outcome != models.TaskSuccess {
		return resultAcrossEdge(when, outcome)
	}
	if ids, made := Chosen(t.whole.row.Outputs); slices.Contains(ids, to.ID) || !made && when == dag.OnDefault {
		return models.TaskSuccess
	}
	return models.TaskSkipped
}

// notChosenBy is the cause of a task that a switch did not choose.
func notChosenBy(id models.TaskID) *models.Cause {
	return &models.Cause{Kind: models.CauseNotChosen, Task: models.InstanceKey{TaskID: id, MapIndex: models.NoIndex}}
}

// Decider returns the instance to clear so that a skipped instance is decided again. That is the switch that skipped
// it, if there is one, and otherwise the skipped instance itself.
func Decider(row *models.TaskInstance) models.InstanceKey {
	if row.Cause == nil || row.Cause.Kind != models.CauseNotChosen {
		return row.InstanceKey
	}
	return models.InstanceKey{RunKey: row.RunKey, TaskID: row.Cause.Task.TaskID, MapIndex: models.NoIndex}
}
