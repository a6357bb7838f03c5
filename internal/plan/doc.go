// Package plan makes every scheduling decision. It does no I/O and reads no clock. A [State] is built from rows,
// [State.Apply] tells it of rows that changed, [State.Next] returns the [Plan] to write, and [State.Explain] says why
// something waits.
//
// The first word of a file's name is its part. A pass goes through the parts in about this order:
//
//	state         loading rows, alarms, questions about finished runs, and collecting the plan
//	dag           which runs to create: ticks, assets and backfills
//	run           when a run starts, when it is stopped, and its result
//	task          when a task instance starts: trigger rules, switches, for_each and retries
//	wait          tasks that wait without a worker slot: times, sensors, external jobs, other DAGs and sub-DAGs
//	admission     which ready task instances are queued, within pools and limits, and how DAGs share the slots
//	worker        lost workers, sticky runs, and the messages that tell workers of queued attempts
//	notification  which notifications a change causes
//	budget        what one DAG may make a pass do, and may make the planner hold
//
// Two more parts run outside of passes:
//
//	action        what people ask for, such as cancel, clear and mark, as functions of one run's rows
//	explain       why a run or a task waits, and where a failure arose
package plan
