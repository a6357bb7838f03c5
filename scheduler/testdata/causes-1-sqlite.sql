PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE schema_versions (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO schema_versions VALUES(1,0,1,'2027-01-01 00:39:21');
INSERT INTO schema_versions VALUES(2,1,1,'2027-01-01 00:39:21');
CREATE TABLE cluster (
    id           text PRIMARY KEY,
    base_url     text NOT NULL DEFAULT '',
    callback_url text NOT NULL DEFAULT ''
);
INSERT INTO cluster VALUES('52994bb9f830bf60','','');
CREATE TABLE scheduler_lease (
    fence      integer PRIMARY KEY,
    holder     text NOT NULL,
    host       text NOT NULL,
    expires_at datetime
);
INSERT INTO scheduler_lease VALUES(1,'test','test','2026-01-05 11:30:00+00:00');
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
CREATE TABLE dag_versions (
    hash       text PRIMARY KEY,
    dag_id     text NOT NULL,
    format     integer NOT NULL,
    compiled   text NOT NULL,
    source     text NOT NULL,
    created_at datetime NOT NULL
);
INSERT INTO dag_versions VALUES('495268c43592c156be3a9f83582578d5fc8af531144684c639c3f3a253b26e45','hr.boss',1,'{"format":1,"id":"hr.boss","syntax":"yaml","schedule":{"seed":"hr.boss"},"max_active_runs":16,"tasks":[{"id":"call","rule":"all_success","sub_dag":{"id":{"source":"sales.serves"}},"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"}]}','','2026-01-05 10:30:00+00:00');
INSERT INTO dag_versions VALUES('4c39731df804deb42776cc76fe25c19a51e58753e1d6334f969d2df2ec8920a4','hr.layoffs',1,'{"format":1,"id":"hr.layoffs","syntax":"yaml","schedule":{"seed":"hr.layoffs"},"max_active_runs":16,"tasks":[{"id":"plan","rule":"all_success","commands":[{"script":{"source":"fail"}}],"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"}]}','','2026-01-05 10:30:00+00:00');
INSERT INTO dag_versions VALUES('f7aa55f8c5721c3f98e9064a2175bc3f288a669a75ef728b8188931c023226cd','sales.calls',1,'{"format":1,"id":"sales.calls","syntax":"yaml","schedule":{"seed":"sales.calls"},"max_active_runs":16,"notify":[{"when":["failure"],"channel":"webhook","to":{"source":"http://localhost/hook"}}],"tasks":[{"id":"call","rule":"all_success","sub_dag":{"id":{"source":"hr.layoffs"}},"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"}]}','','2026-01-05 10:30:00+00:00');
INSERT INTO dag_versions VALUES('18415a94cebf7991c0ee5f287d12d0e1c0680951b9ec6dc08bbcf0316fcc56cd','sales.picks',1,'{"format":1,"id":"sales.picks","syntax":"yaml","schedule":{"seed":"sales.picks"},"max_active_runs":16,"tasks":[{"id":"pick","rule":"all_success","switch":[{"if":{"language":"expr","source":"vars.side == ''a''"},"then":["a"]},{"then":["b"]}],"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"},{"id":"a","upstream":[{"from":"pick"}],"rule":"all_success","commands":[{"script":{"source":"ok"}}],"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"},{"id":"b","upstream":[{"from":"pick"}],"rule":"all_success","commands":[{"script":{"source":"ok"}}],"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"},{"id":"broken","rule":"all_success","commands":[{"script":{"source":"fail"}}],"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"},{"id":"sensor","rule":"all_success","commands":[{"script":{"source":"need go"}}],"wait":{"every":60000000000},"retry":{"delay":300000000000,"lost_limit":2},"timeout":604800000000000,"priority":1,"queue":"default"}]}','','2026-01-05 10:30:00+00:00');
INSERT INTO dag_versions VALUES('894128b906e8cb5ef6d28b75883f00f7bf40fade56a43d9925686437449ac596','sales.serves',1,'{"format":1,"id":"sales.serves","syntax":"yaml","schedule":{"seed":"sales.serves"},"max_active_runs":16,"tasks":[{"id":"work","rule":"all_success","commands":[{"script":{"source":"until never"}}],"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"}]}','','2026-01-05 10:30:00+00:00');
INSERT INTO dag_versions VALUES('065eb447cec25fa390b18a250c5ed7a5546095c88c0a1308d2f8fe98a8132508','sales.typo',1,'{"format":1,"id":"sales.typo","syntax":"yaml","schedule":{"seed":"sales.typo"},"max_active_runs":16,"tasks":[{"id":"call","rule":"all_success","sub_dag":{"id":{"source":"hr.layofs"}},"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"}]}','','2026-01-05 10:30:00+00:00');
CREATE TABLE holds (
    hash  text PRIMARY KEY,
    until datetime NOT NULL
) WITHOUT ROWID;
INSERT INTO holds VALUES('065eb447cec25fa390b18a250c5ed7a5546095c88c0a1308d2f8fe98a8132508','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('18415a94cebf7991c0ee5f287d12d0e1c0680951b9ec6dc08bbcf0316fcc56cd','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('495268c43592c156be3a9f83582578d5fc8af531144684c639c3f3a253b26e45','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('4c39731df804deb42776cc76fe25c19a51e58753e1d6334f969d2df2ec8920a4','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('894128b906e8cb5ef6d28b75883f00f7bf40fade56a43d9925686437449ac596','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('f7aa55f8c5721c3f98e9064a2175bc3f288a669a75ef728b8188931c023226cd','2026-01-05 10:45:00+00:00');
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
INSERT INTO dags VALUES('hr.boss','hr','d.yaml','495268c43592c156be3a9f83582578d5fc8af531144684c639c3f3a253b26e45','',0,0,0,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00');
INSERT INTO dags VALUES('hr.layoffs','hr','d.yaml','4c39731df804deb42776cc76fe25c19a51e58753e1d6334f969d2df2ec8920a4','',0,0,0,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00');
INSERT INTO dags VALUES('sales.calls','sales','d.yaml','f7aa55f8c5721c3f98e9064a2175bc3f288a669a75ef728b8188931c023226cd','',0,0,0,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00');
INSERT INTO dags VALUES('sales.picks','sales','d.yaml','18415a94cebf7991c0ee5f287d12d0e1c0680951b9ec6dc08bbcf0316fcc56cd','',0,0,0,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00');
INSERT INTO dags VALUES('sales.serves','sales','d.yaml','894128b906e8cb5ef6d28b75883f00f7bf40fade56a43d9925686437449ac596','',0,0,0,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00');
INSERT INTO dags VALUES('sales.typo','sales','d.yaml','065eb447cec25fa390b18a250c5ed7a5546095c88c0a1308d2f8fe98a8132508','',0,0,0,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00');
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
INSERT INTO dag_errors VALUES('sales/typo.yaml',1,0,'there is no DAG "hr.layofs": did you mean "hr.layoffs"? If not, add its file to the DAG folder');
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
INSERT INTO dag_runs VALUES(1,'sales.calls','manual__2026-01-05T10:30:00.000001+00:00','manual','failed','','task call failed: run sub__1:call:1 of DAG hr.layoffs did not succeed: task plan failed: exit status 1',0,'f7aa55f8c5721c3f98e9064a2175bc3f288a669a75ef728b8188931c023226cd','','{}',NULL,'{}','null',0,'ann',0,0,'',NULL,'','','','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00');
INSERT INTO dag_runs VALUES(2,'hr.layoffs','sub__1:call:1','sub','failed','','task plan failed: exit status 1',0,'4c39731df804deb42776cc76fe25c19a51e58753e1d6334f969d2df2ec8920a4','','{}',NULL,'{}','null',0,'',0,0,'','{"run":1,"task":"call","index":-1,"attempt":1,"dag_id":"sales.calls","run_id":"manual__2026-01-05T10:30:00.000001+00:00","depth":1}','','','','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00');
INSERT INTO dag_runs VALUES(3,'sales.typo','manual__2026-01-05T10:30:00.000002+00:00','manual','failed','','task call failed: dag: there is no DAG "hr.layofs": did you mean "hr.layoffs"?',0,'065eb447cec25fa390b18a250c5ed7a5546095c88c0a1308d2f8fe98a8132508','','{}',NULL,'{}','null',0,'ann',0,0,'',NULL,'','','','2026-01-05 10:30:00.000002+00:00','2026-01-05 10:30:00.000002+00:00','2026-01-05 10:30:00.000002+00:00','2026-01-05 10:30:00.000002+00:00','2026-01-05 10:30:00.000002+00:00','2026-01-05 10:30:00.000002+00:00');
INSERT INTO dag_runs VALUES(4,'sales.picks','manual__2026-01-05T10:30:00.000003+00:00','manual','running','','',0,'18415a94cebf7991c0ee5f287d12d0e1c0680951b9ec6dc08bbcf0316fcc56cd','','{}',NULL,'{}','null',0,'ann',0,0,'',NULL,'','','','2026-01-05 10:30:00.000003+00:00','2026-01-05 10:30:00.000003+00:00','2026-01-05 10:30:00.000003+00:00','2026-01-05 10:30:00.000003+00:00','2026-01-05 10:30:00.000003+00:00',NULL);
INSERT INTO dag_runs VALUES(5,'hr.boss','manual__2026-01-05T10:30:00.000004+00:00','manual','running','cancelled','cancelled by ann',1,'495268c43592c156be3a9f83582578d5fc8af531144684c639c3f3a253b26e45','','{}',NULL,'{}','null',0,'ann',0,0,'',NULL,'','','','2026-01-05 10:30:00.000004+00:00','2026-01-05 10:30:00.000004+00:00','2026-01-05 10:30:00.000004+00:00','2026-01-05 10:30:00.000004+00:00','2026-01-05 10:30:00.000004+00:00',NULL);
INSERT INTO dag_runs VALUES(6,'sales.serves','sub__5:call:1','sub','running','cancelled','task call of DAG hr.boss was stopped: cancelled by ann',0,'894128b906e8cb5ef6d28b75883f00f7bf40fade56a43d9925686437449ac596','','{}',NULL,'{}','null',0,'',0,0,'','{"run":5,"task":"call","index":-1,"attempt":1,"dag_id":"hr.boss","run_id":"manual__2026-01-05T10:30:00.000004+00:00","depth":1}','','','','2026-01-05 10:30:00.000004+00:00','2026-01-05 10:30:00.000004+00:00','2026-01-05 10:30:00.000004+00:00','2026-01-05 10:30:00.000004+00:00','2026-01-05 10:30:00.000004+00:00',NULL);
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
INSERT INTO task_instances VALUES(1,'call',-1,'failed','run sub__1:call:1 of DAG hr.layoffs did not succeed: task plan failed: exit status 1',0,0,'',1,1,0,'',NULL,'2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00');
INSERT INTO task_instances VALUES(2,'plan',-1,'failed','exit status 1',0,0,'',1,1,0,'',NULL,'2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00');
INSERT INTO task_instances VALUES(3,'call',-1,'failed','dag: there is no DAG "hr.layofs": did you mean "hr.layoffs"?',0,0,'',1,1,0,'',NULL,NULL,'2026-01-05 10:30:00.000002+00:00');
INSERT INTO task_instances VALUES(4,'a',-1,'success','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00.000003+00:00','2026-01-05 10:30:00.000003+00:00');
INSERT INTO task_instances VALUES(4,'b',-1,'skipped','switch pick chose another branch',0,0,'',0,0,0,'',NULL,NULL,'2026-01-05 10:30:00.000003+00:00');
INSERT INTO task_instances VALUES(4,'broken',-1,'failed','exit status 1',0,0,'',1,1,0,'',NULL,'2026-01-05 10:30:00.000003+00:00','2026-01-05 10:30:00.000003+00:00');
INSERT INTO task_instances VALUES(4,'pick',-1,'success','',0,0,'',0,0,0,'{"chosen":["a"]}',NULL,'2026-01-05 10:30:00.000003+00:00','2026-01-05 10:30:00.000003+00:00');
INSERT INTO task_instances VALUES(4,'sensor',-1,'waiting','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00.000003+00:00',NULL);
INSERT INTO task_instances VALUES(5,'call',-1,'waiting','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00.000004+00:00',NULL);
INSERT INTO task_instances VALUES(6,'work',-1,'running','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00.000004+00:00',NULL);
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
INSERT INTO attempts VALUES(1,'call',-1,1,'failed','child','f7aa55f8c5721c3f98e9064a2175bc3f288a669a75ef728b8188931c023226cd','','',NULL,'hr.layoffs','','','','','run sub__1:call:1 of DAG hr.layoffs did not succeed: task plan failed: exit status 1',0,0,NULL,'','2026-01-05 10:30:00.000001+00:00',NULL,'2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00');
INSERT INTO attempts VALUES(2,'plan',-1,1,'failed','run','4c39731df804deb42776cc76fe25c19a51e58753e1d6334f969d2df2ec8920a4','','default',NULL,'','w1','YFOXBB4LJLSB76AO2PXVGQUCEG','','','exit status 1',0,0,NULL,'','2026-01-05 10:30:00.000001+00:00',NULL,'2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00');
INSERT INTO attempts VALUES(3,'call',-1,1,'failed','idle','065eb447cec25fa390b18a250c5ed7a5546095c88c0a1308d2f8fe98a8132508','','',NULL,'','','','','','dag: there is no DAG "hr.layofs": did you mean "hr.layoffs"?',1,0,NULL,'','2026-01-05 10:30:00.000002+00:00',NULL,NULL,'2026-01-05 10:30:00.000002+00:00');
INSERT INTO attempts VALUES(4,'a',-1,1,'success','run','18415a94cebf7991c0ee5f287d12d0e1c0680951b9ec6dc08bbcf0316fcc56cd','','default',NULL,'','w1','Z6KG6AC3PLPEKXKP4PPHOMKMPP','','','',0,0,NULL,'','2026-01-05 10:30:00.000003+00:00',NULL,'2026-01-05 10:30:00.000003+00:00','2026-01-05 10:30:00.000003+00:00');
INSERT INTO attempts VALUES(4,'broken',-1,1,'failed','run','18415a94cebf7991c0ee5f287d12d0e1c0680951b9ec6dc08bbcf0316fcc56cd','','default',NULL,'','w1','MNFRRRJ5CEYBVDDN2TANWKWZ47','','','exit status 1',0,0,NULL,'','2026-01-05 10:30:00.000003+00:00',NULL,'2026-01-05 10:30:00.000003+00:00','2026-01-05 10:30:00.000003+00:00');
INSERT INTO attempts VALUES(4,'sensor',-1,1,'waiting','check','18415a94cebf7991c0ee5f287d12d0e1c0680951b9ec6dc08bbcf0316fcc56cd','','default',NULL,'','w1','76BIWAM5KU7UM2ABUAEVUSCE32','','','',0,0,NULL,'','2026-01-05 10:30:00.000003+00:00','2026-01-05 10:31:00.000003+00:00','2026-01-05 10:30:00.000003+00:00',NULL);
INSERT INTO attempts VALUES(5,'call',-1,1,'waiting','child','495268c43592c156be3a9f83582578d5fc8af531144684c639c3f3a253b26e45','','',NULL,'sales.serves','','','','cancelled by ann','',0,0,NULL,'','2026-01-05 10:30:00.000004+00:00',NULL,'2026-01-05 10:30:00.000004+00:00',NULL);
INSERT INTO attempts VALUES(6,'work',-1,1,'running','run','894128b906e8cb5ef6d28b75883f00f7bf40fade56a43d9925686437449ac596','','default',NULL,'','w1','GLJVD3OYRAHHJS7YBGN7BRYA5I','','task call of DAG hr.boss was stopped: cancelled by ann','',0,0,NULL,'','2026-01-05 10:30:00.000004+00:00',NULL,'2026-01-05 10:30:00.000004+00:00',NULL);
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
INSERT INTO variables VALUES('side','a');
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
CREATE TABLE backfill_dates (
    backfill       integer NOT NULL REFERENCES backfills ON DELETE CASCADE,
    position       integer NOT NULL,
    logical_date   datetime NOT NULL,
    interval_start datetime NOT NULL,
    interval_end   datetime NOT NULL,
    action         text NOT NULL,
    PRIMARY KEY (backfill, position)
) WITHOUT ROWID;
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
INSERT INTO workers VALUES('w1','BK2P3LFAA6WW34QEYVTNFYGSDS','','','active',4,'["default"]',60000000000,0,'','2026-01-05 10:30:00+00:00','2026-01-05 10:30:00+00:00','2026-01-05 10:31:00+00:00');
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
INSERT INTO notifications VALUES(1,'sales.calls',1,'manual__2026-01-05T10:30:00.000001+00:00','',-1,'failure','task call failed: run sub__1:call:1 of DAG hr.layoffs did not succeed: task plan failed: exit status 1','{"run":1,"task":"call","index":-1,"attempt":1}','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00',NULL,'webhook','{"when":["failure"],"channel":"webhook","to":{"source":"http://localhost/hook"}}','pending',0,'2026-01-05 10:30:00.000001+00:00','','2026-01-05 10:30:00.000001+00:00',NULL);
CREATE TABLE missed_deadlines (
    dag_id       text NOT NULL REFERENCES dags ON DELETE CASCADE,
    run_id       text NOT NULL,
    logical_date datetime NOT NULL,
    deadline     datetime NOT NULL,
    PRIMARY KEY (dag_id, run_id, logical_date)
);
CREATE TABLE secrets (
    project text NOT NULL,
    name    text NOT NULL,
    key_id  text NOT NULL,
    sealed  blob NOT NULL,
    set_by  text NOT NULL,
    set_at  datetime NOT NULL,
    PRIMARY KEY (project, name)
);
CREATE TABLE projects (
    name        text PRIMARY KEY,
    folded      text NOT NULL UNIQUE,
    description text NOT NULL,
    created_by  text NOT NULL,
    created_at  datetime NOT NULL
);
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
CREATE TABLE memberships (
    user_name     text NOT NULL REFERENCES users ON DELETE CASCADE,
    group_name    text NOT NULL,
    from_provider boolean NOT NULL,
    PRIMARY KEY (user_name, group_name)
);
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
INSERT INTO audit_entries VALUES(1,'2026-01-05 10:30:00.000001+00:00','ann','database','','run.trigger','sales','sales.calls manual__2026-01-05T10:30:00.000001+00:00','');
INSERT INTO audit_entries VALUES(2,'2026-01-05 10:30:00.000002+00:00','ann','database','','run.trigger','sales','sales.typo manual__2026-01-05T10:30:00.000002+00:00','');
INSERT INTO audit_entries VALUES(3,'2026-01-05 10:30:00.000003+00:00','ann','database','','run.trigger','sales','sales.picks manual__2026-01-05T10:30:00.000003+00:00','');
INSERT INTO audit_entries VALUES(4,'2026-01-05 10:30:00.000004+00:00','ann','database','','run.trigger','hr','hr.boss manual__2026-01-05T10:30:00.000004+00:00','');
INSERT INTO audit_entries VALUES(5,'2026-01-05 10:30:00.000004+00:00','ann','database','','run.cancel','hr','hr.boss manual__2026-01-05T10:30:00.000004+00:00','');
CREATE TABLE changes (
    id        integer PRIMARY KEY,
    kind      text NOT NULL,
    dag_id    text,
    run_key   integer,
    task_id   text,
    map_index integer,
    number    integer
);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('schema_versions',2);
INSERT INTO sqlite_sequence VALUES('dag_runs',6);
INSERT INTO sqlite_sequence VALUES('audit_entries',5);
INSERT INTO sqlite_sequence VALUES('notifications',1);
CREATE INDEX tree_files_by_blob ON tree_files (blob);
CREATE INDEX dag_versions_by_dag ON dag_versions (dag_id);
CREATE INDEX dag_errors_by_file ON dag_errors (file);
CREATE UNIQUE INDEX dag_runs_one_per_tick ON dag_runs (dag_id, logical_date) WHERE kind IN ('scheduled', 'backfill');
CREATE INDEX dag_runs_by_date ON dag_runs (dag_id, logical_date);
CREATE INDEX dag_runs_by_age ON dag_runs (dag_id, run_key);
CREATE INDEX dag_runs_by_state ON dag_runs (state, run_key);
CREATE INDEX dag_runs_queued ON dag_runs (dag_id) WHERE state = 'queued';
CREATE INDEX dag_runs_open ON dag_runs (run_key) WHERE state IN ('queued', 'running', 'paused');
CREATE UNIQUE INDEX attempts_one_open ON attempts (run_key, task_id, map_index) WHERE state IN ('queued', 'running', 'waiting');
CREATE INDEX attempts_by_callback ON attempts (callback) WHERE callback <> '';
CREATE UNIQUE INDEX backfills_one_running ON backfills (dag_id) WHERE state = 'running';
CREATE INDEX backfill_dates_to_do ON backfill_dates (backfill, position) WHERE action = '';
CREATE INDEX notifications_by_dag ON notifications (dag_id, id);
CREATE INDEX notifications_by_state ON notifications (state, id);
CREATE INDEX notifications_due ON notifications (next_try_at, id) WHERE next_try_at IS NOT NULL;
CREATE INDEX missed_deadlines_by_time ON missed_deadlines (deadline);
CREATE UNIQUE INDEX users_by_subject ON users (provider, subject) WHERE subject <> '';
CREATE INDEX credentials_by_user ON credentials (user_name);
CREATE INDEX audit_entries_by_project ON audit_entries (project, id);
CREATE TRIGGER attempt_changed AFTER UPDATE OF state ON attempts WHEN OLD.state <> NEW.state
BEGIN
    INSERT INTO changes (kind, run_key, task_id, map_index, number)
    VALUES ('attempt', NEW.run_key, NEW.task_id, NEW.map_index, NEW.number);
END;
COMMIT;
