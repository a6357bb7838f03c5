-- +goose Up

-- One row. The id keeps clusters apart that share a Redis or a host.
CREATE TABLE cluster (
    id           text PRIMARY KEY,
    base_url     text NOT NULL DEFAULT '',
    callback_url text NOT NULL DEFAULT ''
);
INSERT INTO cluster (id) VALUES (lower(hex(randomblob(8))));

-- One row. A file lock decides who schedules; this tells other processes whether anyone does.
CREATE TABLE scheduler_lease (
    fence      integer PRIMARY KEY,
    holder     text NOT NULL,
    host       text NOT NULL,
    expires_at datetime
);
INSERT INTO scheduler_lease VALUES (0, '', '', NULL);

CREATE TABLE blobs (
    hash       text PRIMARY KEY,
    content    blob NOT NULL,
    created_at datetime NOT NULL
);

CREATE TABLE trees (
    hash       text PRIMARY KEY,
    dir        text NOT NULL,
    created_at datetime NOT NULL
);

CREATE TABLE tree_files (
    tree text NOT NULL REFERENCES trees ON DELETE CASCADE,
    path text NOT NULL,
    mode integer NOT NULL,
    blob text NOT NULL,
    PRIMARY KEY (tree, path)
);
CREATE INDEX tree_files_by_blob ON tree_files (blob);

CREATE TABLE dag_versions (
    hash       text PRIMARY KEY,
    dag_id     text NOT NULL,
    format     integer NOT NULL,
    compiled   text NOT NULL,
    source     text NOT NULL,
    created_at datetime NOT NULL
);
CREATE INDEX dag_versions_by_dag ON dag_versions (dag_id);

-- Blobs, trees and versions that nothing may name yet, or that a run may be about to, and that must not be collected.
CREATE TABLE holds (
    hash  text PRIMARY KEY,
    until datetime NOT NULL
) WITHOUT ROWID;

CREATE TABLE dags (
    id              text PRIMARY KEY,
    project         text NOT NULL,
    file            text NOT NULL,
    version         text NOT NULL REFERENCES dag_versions,
    tree            text NOT NULL,
    uploaded        boolean NOT NULL,
    paused          boolean NOT NULL,
    missing         boolean NOT NULL,
    locked          text,
    schedule_hash   text NOT NULL,
    scheduled_since datetime NOT NULL,
    last_tick       datetime,
    revision        integer NOT NULL,
    created_at      datetime NOT NULL
);

CREATE TABLE schedules (
    id           integer PRIMARY KEY AUTOINCREMENT,
    dag_id       text NOT NULL UNIQUE REFERENCES dags ON DELETE CASCADE,
    cron         text NOT NULL,
    quartz       text NOT NULL,
    period       text NOT NULL,
    first_at     datetime,
    end_at       datetime,
    zone         text NOT NULL,
    drops_missed boolean NOT NULL,
    params       text NOT NULL,
    skip         text,
    waived       text,
    options      text NOT NULL,
    pinned_to    text NOT NULL,
    set_by       text NOT NULL,
    set_at       datetime NOT NULL
);

CREATE TABLE dag_errors (
    file    text NOT NULL,
    line    integer NOT NULL,
    col     integer NOT NULL,
    message text NOT NULL
);
CREATE INDEX dag_errors_by_file ON dag_errors (file);

CREATE TABLE dropped_ticks (
    dag_id     text NOT NULL REFERENCES dags ON DELETE CASCADE,
    first_tick datetime NOT NULL,
    last_tick  datetime NOT NULL,
    reason     text NOT NULL,
    PRIMARY KEY (dag_id, first_tick)
);

CREATE TABLE dag_runs (
    run_key        integer PRIMARY KEY AUTOINCREMENT,
    dag_id         text NOT NULL REFERENCES dags ON DELETE CASCADE,
    run_id         text NOT NULL,
    kind           text NOT NULL,
    state          text NOT NULL,
    ending         text NOT NULL,
    reason         text NOT NULL,
    revision       integer NOT NULL,
    version        text NOT NULL,
    tree           text NOT NULL,
    params         text NOT NULL,
    skip           text,
    options        text NOT NULL,
    lapsed         text,
    reruns         integer NOT NULL,
    triggered_by   text NOT NULL,
    backfill       integer NOT NULL,
    ignore_past    boolean NOT NULL,
    deadline_watch text NOT NULL,
    parent         text,
    outputs        text NOT NULL,
    worker         text NOT NULL,
    pinned_to      text NOT NULL,
    logical_date   datetime NOT NULL,
    interval_start datetime NOT NULL,
    interval_end   datetime NOT NULL,
    created_at     datetime NOT NULL,
    started_at     datetime,
    ended_at       datetime,
    UNIQUE (dag_id, run_id)
);
CREATE UNIQUE INDEX dag_runs_one_per_tick ON dag_runs (dag_id, logical_date) WHERE kind IN ('scheduled', 'backfill');
CREATE INDEX dag_runs_by_date ON dag_runs (dag_id, logical_date);
CREATE INDEX dag_runs_by_age ON dag_runs (dag_id, run_key);
CREATE INDEX dag_runs_by_state ON dag_runs (state, run_key);
CREATE INDEX dag_runs_queued ON dag_runs (dag_id) WHERE state = 'queued';
CREATE INDEX dag_runs_open ON dag_runs (run_key) WHERE state IN ('queued', 'running', 'paused');

CREATE TABLE task_instances (
    run_key    integer NOT NULL REFERENCES dag_runs ON DELETE CASCADE,
    task_id    text NOT NULL,
    map_index  integer NOT NULL,
    state      text NOT NULL,
    reason     text NOT NULL,
    excused    boolean NOT NULL,
    items      integer NOT NULL,
    item       text NOT NULL,
    tries      integer NOT NULL,
    failures   integer NOT NULL,
    losses     integer NOT NULL,
    outputs    text NOT NULL,
    wake_at    datetime,
    started_at datetime,
    ended_at   datetime,
    PRIMARY KEY (run_key, task_id, map_index)
) WITHOUT ROWID;

CREATE TABLE attempts (
    run_key     integer NOT NULL REFERENCES dag_runs ON DELETE CASCADE,
    task_id     text NOT NULL,
    map_index   integer NOT NULL,
    number      integer NOT NULL,
    state       text NOT NULL,
    phase       text NOT NULL,
    version     text NOT NULL,
    tree        text NOT NULL,
    queue       text NOT NULL,
    pools       text,
    child       text NOT NULL,
    worker      text NOT NULL,
    token       text NOT NULL,
    callback    text NOT NULL,
    stop_reason text NOT NULL,
    reason      text NOT NULL,
    final       boolean NOT NULL,
    fatal       boolean NOT NULL,
    exit_code   integer,
    outputs     text NOT NULL,
    queued_at   datetime NOT NULL,
    wake_at     datetime,
    started_at  datetime,
    ended_at    datetime,
    PRIMARY KEY (run_key, task_id, map_index, number)
) WITHOUT ROWID;
CREATE UNIQUE INDEX attempts_one_open ON attempts (run_key, task_id, map_index) WHERE state IN ('queued', 'running', 'waiting');
CREATE INDEX attempts_by_callback ON attempts (callback) WHERE callback <> '';

CREATE TABLE log_chunks (
    run_key   integer NOT NULL,
    task_id   text NOT NULL,
    map_index integer NOT NULL,
    number    integer NOT NULL,
    position  integer NOT NULL,
    content   blob NOT NULL,
    PRIMARY KEY (run_key, task_id, map_index, number, position),
    FOREIGN KEY (run_key, task_id, map_index, number) REFERENCES attempts ON DELETE CASCADE
);

CREATE TABLE pools (
    name      text PRIMARY KEY,
    slots     integer NOT NULL,
    from_file boolean NOT NULL
);

CREATE TABLE variables (
    name  text PRIMARY KEY,
    value text NOT NULL
);

CREATE TABLE asset_marks (
    dag_id text NOT NULL REFERENCES dags ON DELETE CASCADE,
    asset  text NOT NULL,
    PRIMARY KEY (dag_id, asset)
);

CREATE TABLE backfills (
    id              integer PRIMARY KEY AUTOINCREMENT,
    dag_id          text NOT NULL REFERENCES dags ON DELETE CASCADE,
    state           text NOT NULL,
    first_date      datetime NOT NULL,
    last_date       datetime NOT NULL,
    reprocess       text NOT NULL,
    reverse         boolean NOT NULL,
    max_active_runs integer NOT NULL,
    params          text NOT NULL,
    reason          text NOT NULL,
    created_at      datetime NOT NULL,
    ended_at        datetime
);
CREATE UNIQUE INDEX backfills_one_running ON backfills (dag_id) WHERE state = 'running';

CREATE TABLE backfill_dates (
    backfill       integer NOT NULL REFERENCES backfills ON DELETE CASCADE,
    position       integer NOT NULL,
    logical_date   datetime NOT NULL,
    interval_start datetime NOT NULL,
    interval_end   datetime NOT NULL,
    action         text NOT NULL,
    PRIMARY KEY (backfill, position)
) WITHOUT ROWID;
CREATE INDEX backfill_dates_to_do ON backfill_dates (backfill, position) WHERE action = '';

CREATE TABLE workers (
    name         text PRIMARY KEY,
    session      text NOT NULL,
    host         text NOT NULL,
    version      text NOT NULL,
    state        text NOT NULL,
    slots        integer NOT NULL,
    queues       text NOT NULL,
    lease        integer NOT NULL,
    drained      boolean NOT NULL,
    overload     text NOT NULL,
    started_at   datetime NOT NULL,
    heartbeat_at datetime NOT NULL,
    expires_at   datetime NOT NULL
);

-- The outbox. A row may outlive its run, so run_key is no foreign key.
CREATE TABLE notifications (
    id             integer PRIMARY KEY AUTOINCREMENT,
    dag_id         text NOT NULL REFERENCES dags ON DELETE CASCADE,
    run_key        integer NOT NULL,
    run_id         text NOT NULL,
    task_id        text NOT NULL,
    map_index      integer NOT NULL,
    event          text NOT NULL,
    cause          text NOT NULL,
    attempt        text,
    logical_date   datetime NOT NULL,
    interval_start datetime NOT NULL,
    interval_end   datetime NOT NULL,
    deadline       datetime,
    channel        text NOT NULL,
    rule           text NOT NULL,
    state          text NOT NULL,
    tries          integer NOT NULL,
    next_try_at    datetime,
    last_error     text NOT NULL,
    created_at     datetime NOT NULL,
    sent_at        datetime
);
CREATE INDEX notifications_by_dag ON notifications (dag_id, id);
CREATE INDEX notifications_by_state ON notifications (state, id);
CREATE INDEX notifications_due ON notifications (next_try_at, id) WHERE next_try_at IS NOT NULL;

CREATE TABLE missed_deadlines (
    dag_id       text NOT NULL REFERENCES dags ON DELETE CASCADE,
    run_id       text NOT NULL,
    logical_date datetime NOT NULL,
    deadline     datetime NOT NULL,
    PRIMARY KEY (dag_id, run_id, logical_date)
);
CREATE INDEX missed_deadlines_by_time ON missed_deadlines (deadline);

CREATE TABLE secrets (
    project text NOT NULL,
    name    text NOT NULL,
    key_id  text NOT NULL,
    sealed  blob NOT NULL,
    set_by  text NOT NULL,
    set_at  datetime NOT NULL,
    PRIMARY KEY (project, name)
);

-- The projects that take uploads. One of the DAG folder has no row.
CREATE TABLE projects (
    name        text PRIMARY KEY,
    folded      text NOT NULL UNIQUE,
    description text NOT NULL,
    created_by  text NOT NULL,
    created_at  datetime NOT NULL
);

-- The newest upload of a project is the one in use. Its archive is a blob.
CREATE TABLE uploads (
    project    text NOT NULL,
    number     integer NOT NULL,
    archive    text NOT NULL,
    size       integer NOT NULL,
    dags       integer NOT NULL,
    restores   integer NOT NULL,
    created_by text NOT NULL,
    created_at datetime NOT NULL,
    PRIMARY KEY (project, number)
);

CREATE TABLE users (
    name          text PRIMARY KEY,
    provider      text NOT NULL,
    subject       text NOT NULL,
    password_hash text NOT NULL,
    email         text NOT NULL,
    disabled      boolean NOT NULL,
    created_at    datetime NOT NULL,
    signed_in_at  datetime
);
CREATE UNIQUE INDEX users_by_subject ON users (provider, subject) WHERE subject <> '';

CREATE TABLE memberships (
    user_name     text NOT NULL REFERENCES users ON DELETE CASCADE,
    group_name    text NOT NULL,
    from_provider boolean NOT NULL,
    PRIMARY KEY (user_name, group_name)
);

-- One of user_name and group_name is empty.
CREATE TABLE grants (
    user_name  text NOT NULL,
    group_name text NOT NULL,
    project    text NOT NULL,
    role       text NOT NULL,
    PRIMARY KEY (user_name, group_name, project, role)
);

CREATE TABLE credentials (
    id         integer PRIMARY KEY AUTOINCREMENT,
    hash       text NOT NULL UNIQUE,
    kind       text NOT NULL,
    user_name  text NOT NULL REFERENCES users ON DELETE CASCADE,
    name       text NOT NULL,
    created_at datetime NOT NULL,
    used_at    datetime,
    expires_at datetime
);
CREATE INDEX credentials_by_user ON credentials (user_name);

-- Sign-ins that have failed or are under way, counted by who or where they came from.
CREATE TABLE sign_in_counts (
    source text PRIMARY KEY,
    count  integer NOT NULL,
    until  datetime NOT NULL
);

CREATE TABLE audit_entries (
    id      integer PRIMARY KEY AUTOINCREMENT,
    at      datetime NOT NULL,
    actor   text NOT NULL,
    via     text NOT NULL,
    address text NOT NULL,
    action  text NOT NULL,
    project text NOT NULL,
    target  text NOT NULL,
    detail  text NOT NULL
);
CREATE INDEX audit_entries_by_project ON audit_entries (project, id);

-- What the scheduler has yet to look at. The kind says which of the other columns are set.
CREATE TABLE changes (
    id        integer PRIMARY KEY,
    kind      text NOT NULL,
    dag_id    text,
    run_key   integer,
    task_id   text,
    map_index integer,
    number    integer
);

-- The trigger lets a claim or a result be a single statement.
-- +goose StatementBegin
CREATE TRIGGER attempt_changed AFTER UPDATE OF state ON attempts WHEN OLD.state <> NEW.state
BEGIN
    INSERT INTO changes (kind, run_key, task_id, map_index, number)
    VALUES ('attempt', NEW.run_key, NEW.task_id, NEW.map_index, NEW.number);
END;
-- +goose StatementEnd
