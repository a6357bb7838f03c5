package plan

import (
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// Question asks the store about the runs of a DAG. The planner holds only open runs, but depends_on_past, waits for
// DAGs and sub-DAGs also need finished ones.
type Question struct {
	Dag models.DagID
	// Run, when set, asks about that run alone.
	Run models.RunID
	// From and To bound the logical date, both included.
	From, To time.Time
	// EndsOnly asks only about the dates From and To, and not about those between them.
	EndsOnly bool
	// Latest asks only about the latest date.
	Latest bool
	// SkipManual leaves out the runs that people triggered.
	SkipManual bool
	// Task, when set, asks for that task's state in each run.
	Task models.TaskID
}

// Answer holds the newest run of each logical date that a Question asked about, in date order.
type Answer struct {
	Question
	Runs []FoundRun
}

// FoundRun is a run that matches a Question. TaskState is empty if the Question names no task, or the run lacks that
// task.
type FoundRun struct {
	RunID       models.RunID
	LogicalDate time.Time
	State       models.RunState
	Cause       *models.Cause
	Outputs     models.JSON
	TaskState   models.TaskState
	Excused     bool
	// AllSkipped is set for a run that succeeded only because all its tasks were skipped.
	AllSkipped bool
}

// openQuestion is a Question that task instances wait on. It is asked again whenever its answer may have changed.
type openQuestion struct {
	Answer
	answered, toAsk bool
	askers          map[*instance]bool
}

type questionIndex struct {
	all map[Question]*openQuestion
	// byDate indexes the questions about dates by their DAG and task.
	byDate     map[models.DagID]map[models.TaskID]map[*openQuestion]bool
	unanswered []*openQuestion
}

func newQuestionIndex() questionIndex {
	return questionIndex{all: map[Question]*openQuestion{}, byDate: map[models.DagID]map[models.TaskID]map[*openQuestion]bool{}}
}

// ask returns the answer to a question, or false if it has not come yet. The instance is marked for review whenever a
// new answer comes.
func (s *State) ask(ti *instance, q Question) ([]FoundRun, bool) {
	if ti.question == nil || ti.question.Question != q {
		s.dropQuestion(ti)
		ti.question = s.questions.add(q)
		ti.question.askers[ti] = true
		if !ti.question.answered && len(ti.question.askers) == 1 {
			// A run that is read again, as after a cancel, would otherwise ask about all its sub-DAG runs in one pass.
			s.spend(ti.run, stepsPerRow)
		}
	}
	return ti.question.Runs, ti.question.answered
}

func (index *questionIndex) add(q Question) *openQuestion {
	if known := index.all[q]; known != nil {
		return known
	}
	opened := &openQuestion{Answer: Answer{Question: q}, askers: map[*instance]bool{}}
	index.all[q] = opened
	index.askAgain(opened)
	if q.Run == "" {
		if index.byDate[q.Dag] == nil {
			index.byDate[q.Dag] = map[models.TaskID]map[*openQuestion]bool{}
		}
		include(index.byDate[q.Dag], q.Task, opened, +1)
	}
	return opened
}

// dropQuestion stops an instance from waiting on its question, and forgets a question that no instance waits on.
func (s *State) dropQuestion(ti *instance) {
	open := ti.question
	if open == nil {
		return
	}
	ti.question = nil
	if delete(open.askers, ti); len(open.askers) > 0 {
		return
	}
	delete(s.questions.all, open.Question)
	include(s.questions.byDate[open.Dag], open.Task, open, -1)
}

func (index *questionIndex) askAgain(open *openQuestion) {
	open.answered = false
	if !open.toAsk {
		open.toAsk = true
		index.unanswered = append(index.unanswered, open)
	}
}

func (index *questionIndex) takeUnanswered() []Question {
	var questions []Question
	for _, open := range index.unanswered {
		if open.toAsk = false; len(open.askers) > 0 {
			questions = append(questions, open.Question)
		}
	}
	index.unanswered = nil
	return questions
}

func (s *State) applyAnswer(answer Answer) {
	open := s.questions.all[answer.Question]
	if open == nil {
		return
	}
	open.Answer, open.answered = answer, true
	for ti := range open.askers {
		ti.markForReview(s)
	}
}

func (s *State) askAgainAboutTask(r *run, id models.TaskID) {
	for open := range s.questions.byDate[r.row.DagID][id] {
		if date := r.row.LogicalDate; !date.Before(open.From) && !date.After(open.To) {
			s.questions.askAgain(open)
		}
	}
}

func (s *State) askAgainAboutRun(r *run) {
	if open := s.questions.all[Question{Dag: r.row.DagID, Run: r.row.RunID}]; open != nil {
		s.questions.askAgain(open)
	}
	for id := range s.questions.byDate[r.row.DagID] {
		s.askAgainAboutTask(r, id)
	}
}

func (s *State) askAgainAboutDag(id models.DagID) {
	for _, byTask := range s.questions.byDate[id] {
		for open := range byTask {
			s.questions.askAgain(open)
		}
	}
}
