package models

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

type (
	DagID string
	// RunID names a run among the runs of its DAG. It is the name that people see and type.
	RunID string
	// RunKey identifies a run in the database.
	RunKey int64
	// TaskID names a task within its DAG.
	TaskID    string
	UserName  string
	GroupName string
	// ProjectName names a first-level folder of DAGs, or an upload.
	ProjectName string
	PoolName    string
	// QueueName names a queue that workers serve.
	QueueName string
	// AssetName names data that one DAG produces and others are scheduled on.
	AssetName  string
	BackfillID int64
	ScheduleID int64
	// WorkerName names a worker, and stays the same across its restarts.
	WorkerName string
	// Token is a random value that proves who made a claim.
	Token string
	// Hash is the SHA-256 of some content, in hexadecimal.
	Hash string
)

const (
	// DefaultProject holds the DAGs at the top of the DAG folder.
	DefaultProject ProjectName = "default"
	// AllProjects is the scope of a role or a secret that is not limited to one project.
	AllProjects ProjectName = ""
	// DefaultQueue is the queue of tasks and workers that name none.
	DefaultQueue QueueName = "default"
	// NoIndex is the map index of a task instance that is not an item of a mapped task.
	NoIndex = -1
)

// HashOf returns the hash of content.
func HashOf(content []byte) Hash {
	sum := sha256.Sum256(content)
	return Hash(hex.EncodeToString(sum[:]))
}

// InstanceKey identifies a task instance.
type InstanceKey struct {
	RunKey   RunKey `json:"run" gorm:"primaryKey;autoIncrement:false"`
	TaskID   TaskID `json:"task" gorm:"primaryKey"`
	MapIndex int    `json:"index" gorm:"primaryKey;autoIncrement:false"`
}

// Name names the instance within its run, as in load or load[2].
func (k InstanceKey) Name() string {
	if k.MapIndex == NoIndex {
		return string(k.TaskID)
	}
	return fmt.Sprintf("%s[%d]", k.TaskID, k.MapIndex)
}

func (k InstanceKey) String() string { return fmt.Sprintf("%d/%s", k.RunKey, k.Name()) }

// AttemptKey identifies an attempt. Numbers start at 1 and are never reused.
type AttemptKey struct {
	InstanceKey
	Number int `json:"attempt" gorm:"primaryKey;autoIncrement:false"`
}

func (k AttemptKey) String() string {
	return fmt.Sprintf("%s#%d", k.InstanceKey, k.Number)
}
