package models

// SchedulerFault is what keeps a scheduler from doing all of its work. The zero value means that nothing does.
type SchedulerFault struct {
	Kind SchedulerFaultKind
	// Cause is a sentence with the fix. It names no host, user or path, so anybody may see it.
	Cause string
}

type SchedulerFaultKind string

const (
	// SchedulerStuck means that a pass or a takeover does not end.
	SchedulerStuck SchedulerFaultKind = "stuck"
	// SchedulerFailing means that the last term has ended with an error, and no pass has succeeded since.
	SchedulerFailing SchedulerFaultKind = "failing"
	// SchedulerQueueDown means that tasks are queued, but that the workers cannot be told of them.
	SchedulerQueueDown SchedulerFaultKind = "queue"
	// SchedulerFolderDown means that the published DAGs are scheduled, but that changes to their files are not published.
	SchedulerFolderDown SchedulerFaultKind = "folder"
)
