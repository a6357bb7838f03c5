-- +goose Up

-- It equals fence while the active scheduler reads a DAG folder, and so answers scan requests.
ALTER TABLE scheduler_lease ADD COLUMN scanning_fence integer NOT NULL DEFAULT -1;

-- The DAG may not be published yet, so dag_id is no foreign key.
CREATE TABLE scan_requests (
    id       integer PRIMARY KEY AUTOINCREMENT,
    dag_id   text NOT NULL,
    run_id   text NOT NULL,
    params   text NOT NULL,
    obstacle text NOT NULL,
    file     text NOT NULL
);

ALTER TABLE dags ADD COLUMN copy_of text NOT NULL DEFAULT '';
ALTER TABLE dags ADD COLUMN seed text NOT NULL DEFAULT '';

-- The token with which a credential was made, or 0. It is no foreign key, so that deleting a user spares the tokens
-- that they made for others.
ALTER TABLE credentials ADD COLUMN made_with integer NOT NULL DEFAULT 0;

ALTER TABLE dags ADD COLUMN schedule_changed_at datetime;
UPDATE dags SET schedule_changed_at = scheduled_since;

-- A retry of a dag task reopens the run that an earlier attempt started.
ALTER TABLE attempts ADD COLUMN child_try integer NOT NULL DEFAULT 0;
ALTER TABLE task_instances ADD COLUMN child_try integer NOT NULL DEFAULT 0;
ALTER TABLE task_instances ADD COLUMN child_retry text NOT NULL DEFAULT '';
UPDATE task_instances SET child_try = tries
WHERE state IN ('waiting', 'up_for_retry', 'failed', 'cancelled') AND started_at IS NOT NULL AND EXISTS (
    SELECT 1 FROM attempts a
    WHERE a.run_key = task_instances.run_key AND a.task_id = task_instances.task_id AND a.map_index = task_instances.map_index
        AND a.number = task_instances.tries AND a.child <> '');

-- The attempts that failed through a fault of their worker's host, and used up no retry.
ALTER TABLE task_instances ADD COLUMN host_faults integer NOT NULL DEFAULT 0;

ALTER TABLE schedules ADD COLUMN keeps_day boolean NOT NULL DEFAULT FALSE;

-- The range of logical dates in which old scheduled and backfill runs were deleted.
CREATE TABLE deleted_ticks (
    dag_id     text PRIMARY KEY REFERENCES dags ON DELETE CASCADE,
    first_date datetime NOT NULL,
    last_date  datetime NOT NULL
);

-- The newest format of compiled DAGs that a worker reads. Those of the first release do not set it.
ALTER TABLE workers ADD COLUMN format integer NOT NULL DEFAULT 1;

-- The newest format that the compiler of a version knew. A new row must set it, so a process of the first release that
-- is still running cannot store a version, which migration 3 would miss.
ALTER TABLE dag_versions ADD COLUMN compiler_format integer;
UPDATE dag_versions SET compiler_format = 1;
ALTER TABLE dag_versions ALTER COLUMN compiler_format SET NOT NULL;

-- A cause is a JSON document, and the sentence beside it is derived from it. Migration 3 fills these columns
-- with the sentences of the first release, behind the mark 'sentence:'.
ALTER TABLE dag_runs ADD COLUMN cause text;
ALTER TABLE task_instances ADD COLUMN cause text;
ALTER TABLE attempts ADD COLUMN cause text;
ALTER TABLE attempts ADD COLUMN stop_cause text;
ALTER TABLE notifications ADD COLUMN full_cause text;

-- A result that a worker of the first release has left on its disk has a sentence and no cause. This trigger stores the
-- sentence as the cause, as migration 3 does for the rows that exist.
-- +goose StatementBegin
CREATE TRIGGER reason_alone AFTER UPDATE OF reason ON attempts WHEN NEW.reason <> '' AND NEW.cause IS NULL
BEGIN
    UPDATE attempts SET cause = 'sentence:' || reason
    WHERE run_key = NEW.run_key AND task_id = NEW.task_id AND map_index = NEW.map_index AND number = NEW.number;
END;
-- +goose StatementEnd

-- The advice in an error may tell of another project's DAG. Until the folder is scanned again, the advice in the errors
-- of the first release is shown only to readers of all projects.
ALTER TABLE dag_errors ADD COLUMN brief text NOT NULL DEFAULT '';
ALTER TABLE dag_errors ADD COLUMN about text NOT NULL DEFAULT '';
UPDATE dag_errors SET brief = substr(message, 1, instr(message, '": ')) WHERE message LIKE '%DAG "%": %';

-- What keeps the last holder of the lease from working. The fault holds until fault_until, which the scheduler keeps
-- moving, so the fault of a scheduler that was killed does not stay.
ALTER TABLE scheduler_lease ADD COLUMN fault_kind text NOT NULL DEFAULT '';
ALTER TABLE scheduler_lease ADD COLUMN fault_cause text NOT NULL DEFAULT '';
ALTER TABLE scheduler_lease ADD COLUMN fault_until datetime;

-- It equals fence unless the holder of the lease is of the first release, which names its queues by the cluster id alone.
ALTER TABLE scheduler_lease ADD COLUMN namespace_fence integer NOT NULL DEFAULT -1;

-- Runs of the first release keep the keys under which their external jobs were submitted. Later releases write FALSE.
ALTER TABLE dag_runs ADD COLUMN untimed_job_keys boolean NOT NULL DEFAULT TRUE;
