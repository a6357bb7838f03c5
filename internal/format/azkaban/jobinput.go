package azkaban

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// jobInput is a job with its properties resolved. It is the input of the job's step, and what `tasks render` shows.
type jobInput struct {
	Commands [][]string        `json:"commands"`
	Dir      string            `json:"dir"`
	Env      map[string]string `json:"env"`
	// Tool, if set, runs in place of Commands. Followed is set if the task follows the job on YARN.
	Tool     *tool.Invocation `json:"tool,omitempty"`
	Followed bool             `json:"followed,omitempty"`
	YARNCall *yarnCall        `json:"sequel,omitempty"`
	// SucceedOnFailure is the value of job.succeed.on.failure. HideFailure makes the step itself report a failure as a
	// success. It is needed if the task was compiled without AllowFailure, as when a run parameter sets the key.
	SucceedOnFailure bool `json:"succeed_on_failure,omitempty"`
	HideFailure      bool `json:"hide_failure,omitempty"`
	// Dump lists the job's properties for job.dump.properties. It is logged before the commands start.
	Dump      string                        `json:"dump,omitempty"`
	Callbacks map[jobplan.Status][]callback `json:"callbacks,omitempty"`
}

func (s Site) evaluateJob(source string, scope *dag.Scope) (dag.Value, error) {
	return s.resolve(source, scope)
}

// resolve resolves a job's properties and commands. Outside a worker the result is only displayed, so it reads no files
// and masks secret values.
func (s Site) resolve(source string, scope *dag.Scope) (jobInput, error) {
	layers, err := s.layersOf(scope)
	if err != nil {
		return jobInput{}, err
	}
	var files fs.FS
	if scope.Dir != "" {
		files = os.DirFS(scope.Dir)
	} else {
		layers.Masked = true
	}
	plan, err := jobplan.Prepare(layers, s.runInfo(scope), s.Site, s.jobClock(scope.Run, time.Now()), files)
	if err != nil {
		return jobInput{}, fmt.Errorf("%s: %w", source, err)
	}
	in := jobInput{
		Commands: plan.Commands, Dir: plan.Dir, Env: maps.Clone(plan.Env), Dump: plan.Dump, Callbacks: callbacksOf(plan),
		SucceedOnFailure: plan.SucceedOnFailure, HideFailure: plan.SucceedOnFailure && !scope.Graph.Task(scope.TaskID).AllowFailure,
	}
	// A run's parameters can change a job's type, so the task may lack the poll step that a tool on YARN needs. In that
	// case the plain command line runs in place of the tool.
	if in.Followed = scope.Graph.Task(scope.TaskID).External != nil; plan.Tool != nil && (in.Followed || !plan.Tool.Relation.Followed()) {
		in.Tool = plan.Tool
	}
	if in.Env[jobplan.PropFileVariable], err = scope.WriteFile(java.EncodeProperties(plan.Properties)); err != nil {
		return jobInput{}, err
	}
	if in.Env[jobplan.OutputFileVariable], err = scope.WriteFile(nil); err != nil {
		return jobInput{}, err
	}
	return in, nil
}
