// Package models holds the rows of the metadata database, their ids and their states. It does no I/O.
//
// A [Dag] has a [DagRun] for each execution, a run has a [TaskInstance] for each task, and an instance has an
// [Attempt] for each try. A program may use these types to read the tables, but should change them only through the
// REST API: a scheduler does not notice rows that are written behind its back.
//
// A row stores the reason for its state in two forms: a [Cause], which Tideway reads, and the same as a sentence,
// for other programs. The sentence is derived whenever the row is stored, and may name the DAGs of any project.
//
// A release may add fields to a row, and values to a state.
package models
