package worker

import (
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/models"
)

// Config holds a worker's dependencies and settings. It is only for the tideway command, and changes between releases.
type Config struct {
	DB        Database
	Runner    Runner
	Queue     queue.Queue
	Languages dag.Languages
	Log       *zap.Logger
	Metrics   interface {
		// Occupy adds to the number of slots in use.
		Occupy(slots int)
		Handled(claimed *models.Attempt, claimedAt time.Time, result models.AttemptState)
	}
	// Home is the folder under which the worker keeps its name and its files.
	Home string
	// Name, if set, replaces the name that the worker would make up and keep.
	Name    models.WorkerName
	Version string
	Slots   int
	Queues  []models.QueueName
	// Lease is how long the worker may be cut off from the database before its tasks are killed and called lost.
	Lease time.Duration
	// The worker takes no task while its host or container has fewer bytes of memory available than MinFreeMemory,
	// or a one-minute load average above MaxLoad. Zero means no limit.
	MinFreeMemory uint64
	MaxLoad       float64
	// RunAs, if set, lists the only users that tasks may run as. A task that names no user gets the first.
	RunAs []string
	// Projects, if set, lists the only projects whose tasks may run.
	Projects []models.ProjectName
	// LogLimit bounds the output that is kept of one attempt, in bytes.
	LogLimit int64
	// KillGrace is the time between SIGTERM and SIGKILL.
	KillGrace time.Duration
	// MailServer, if set, sends the mail that the MailSteps compose. MailFrom is the default sender, or "".
	MailServer *mail.Server
	MailFrom   string
	MailSteps  []dag.StepName
	// Keys decrypt the secrets that tasks name. Private lists the worker's own secrets, to be masked in all output.
	Keys    secret.Keys
	Private []string
	// InPlace maps a DAG to a folder in which its tasks run directly, without a copy of the DAG's files.
	InPlace map[models.DagID]string
	// Status, if set, is kept up to date for a readiness probe.
	Status *Status
	// Once Drain is closed the worker takes no new work, and ends when it has none left or DrainTimeout has passed.
	Drain        <-chan struct{}
	DrainTimeout time.Duration

	// host is set only by tests, to stand in for the real host.
	host hostMonitor
}
