PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE schema_versions (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO schema_versions VALUES(1,0,1,'2027-01-01 04:32:19');
INSERT INTO schema_versions VALUES(2,1,1,'2027-01-01 04:32:19');
INSERT INTO schema_versions VALUES(3,2,1,'2027-01-01 04:32:19');
INSERT INTO schema_versions VALUES(4,3,1,'2027-01-01 04:32:19');
CREATE TABLE cluster (
    id           text PRIMARY KEY,
    base_url     text NOT NULL DEFAULT '',
    callback_url text NOT NULL DEFAULT ''
);
INSERT INTO cluster VALUES('90347cf1aaca21a8','','');
CREATE TABLE scheduler_lease (
    fence      integer PRIMARY KEY,
    holder     text NOT NULL,
    host       text NOT NULL,
    expires_at datetime
, scanning_fence integer NOT NULL DEFAULT -1, fault_kind text NOT NULL DEFAULT '', fault_cause text NOT NULL DEFAULT '', fault_until datetime, namespace_fence integer NOT NULL DEFAULT -1);
INSERT INTO scheduler_lease VALUES(1,'test','test','2026-01-05 11:30:00+00:00',-1,'','',NULL,1);
CREATE TABLE blobs (
    hash       text PRIMARY KEY,
    content    blob NOT NULL,
    created_at datetime NOT NULL
);
INSERT INTO blobs VALUES('06eb7d6a69ee19e5fbdf749018d3d2abfa04bcbd1365db312eb86dc7169389b8',X'00ff','2026-01-05 10:30:00.000002+00:00');
CREATE TABLE trees (
    hash       text PRIMARY KEY,
    dir        text NOT NULL,
    created_at datetime NOT NULL
);
INSERT INTO trees VALUES('tree','.','2026-01-05 10:30:00.000002+00:00');
CREATE TABLE tree_files (
    tree text NOT NULL REFERENCES trees ON DELETE CASCADE,
    path text NOT NULL,
    mode integer NOT NULL,
    blob text NOT NULL,
    PRIMARY KEY (tree, path)
);
INSERT INTO tree_files VALUES('tree','x.sh',493,'06eb7d6a69ee19e5fbdf749018d3d2abfa04bcbd1365db312eb86dc7169389b8');
CREATE TABLE dag_versions (
    hash       text PRIMARY KEY,
    dag_id     text NOT NULL,
    format     integer NOT NULL,
    compiled   text NOT NULL,
    source     text NOT NULL,
    created_at datetime NOT NULL
, compiler_format integer NOT NULL);
INSERT INTO dag_versions VALUES('0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','d',2,'{"format":2,"id":"d","syntax":"yaml","schedule":{"crons":["@daily"],"seed":"d","start":"2026-01-05T00:00:00Z","catchup":"all"},"params":[{"name":"region","type":"string","default":"eu"}],"max_active_runs":16,"tasks":[{"id":"list","rule":"all_success","commands":[{"script":{"source":"emit {\"items\":[\"a\",\"b\",\"c\"]}"}}],"produces":["listed"],"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"},{"id":"each","upstream":[{"from":"list"}],"rule":"all_success","for_each":{"language":"expr","source":"tasks.list.outputs.items"},"max_parallel":2,"commands":[{"args":[{"source":"until"},{"language":"template","source":"{{ item }}"}]}],"retry":{"delay":300000000000,"lost_limit":2},"pools":[{"pool":"p","slots":1}],"priority":1,"queue":"default"},{"id":"flaky","rule":"all_success","commands":[{"script":{"source":"need go"}}],"retry":{"limit":1,"delay":30000000000,"lost_limit":2},"priority":1,"queue":"default"},{"id":"sensor","rule":"all_success","commands":[{"script":{"source":"need go"}}],"wait":{"every":60000000000},"retry":{"delay":300000000000,"lost_limit":2},"timeout":604800000000000,"priority":1,"queue":"default"},{"id":"job","rule":"all_success","commands":[{"script":{"source":"ok"}}],"external":{"poll":{"script":{"source":"need go"}},"every":60000000000},"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"},{"id":"ask","rule":"all_success","wait":{"every":60000000000,"approval":{"message":{"source":"Ready?"}}},"retry":{"delay":300000000000,"lost_limit":2},"timeout":604800000000000,"priority":1,"queue":"default"},{"id":"child","rule":"all_success","sub_dag":{"id":{"source":"e"}},"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"},{"id":"last","upstream":[{"from":"each"},{"from":"flaky"},{"from":"sensor"},{"from":"job"},{"from":"ask"},{"from":"child"}],"rule":"all_success","commands":[{"args":[{"source":"emit"},{"language":"template","source":"{\"said\":\"{{ params.region }} {{ vars.v }} {{ tasks.job.outputs.id }}\"}"}]}],"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"}]}','','2026-01-05 10:30:00+00:00',2);
INSERT INTO dag_versions VALUES('14bb621ffb487db2ee6363a4ae34d9257b3787ef13d6b64868ffe39e28ec405a','e',2,'{"format":2,"id":"e","syntax":"yaml","schedule":{"seed":"e"},"max_active_runs":16,"sticky":true,"shares_files":true,"tasks":[{"id":"a","rule":"all_success","commands":[{"script":{"source":"need go"}}],"wait":{"every":60000000000},"retry":{"delay":300000000000,"lost_limit":2},"timeout":604800000000000,"priority":1,"queue":"default"}]}','','2026-01-05 10:30:00+00:00',2);
INSERT INTO dag_versions VALUES('98da0ecb039aa4013efa737b1e4adbf50f189b4d99fff51d5f573da14e586e67','other',1,'{"format":1,"id":"other","syntax":"yaml","paused":true,"schedule":{"crons":["@daily"],"seed":"other"},"max_active_runs":1,"tasks":[{"id":"a","rule":"all_success","wait":{"every":60000000000,"delay":{"source":"10s"}},"produces":["other"],"retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"}]}','','2026-01-05 10:30:00+00:00',2);
INSERT INTO dag_versions VALUES('be4fdde81655b016587017a492bc880dd2866bdecf3b87f3110c61fa8a403663','report',1,'{"format":1,"id":"report","syntax":"yaml","schedule":{"seed":"report"},"assets":["listed","other"],"max_active_runs":16,"tasks":[{"id":"a","rule":"all_success","retry":{"delay":300000000000,"lost_limit":2},"priority":1,"queue":"default"}]}','','2026-01-05 10:30:00+00:00',2);
INSERT INTO dag_versions VALUES('b67fb0af6cefa21048b9667eff0a705cdc5f933a15e7ba52b2396a02d5dff6ad','p.f',2,'{"format":2,"id":"p.f","syntax":"azkaban","max_active_runs":30,"overlap":"skip","on_failure":"finish_running","sticky":true,"max_active_tasks":10,"timeout":864000000000000,"tasks":[{"id":"a","commands":[{"step":{"name":"azkaban","whole":{"language":"azkaban-job","source":"f.flow:3:5"}}}],"run_as":{"language":"azkaban-user","source":"f.flow:3:5"},"retry":{"lost_limit":2},"type":"command","await_all":true,"cancel_unmet":true},{"id":"b","upstream":[{"from":"a"}],"type":"flow","block":{"name":"f:b"},"await_all":true,"cancel_unmet":true},{"id":"b:x","commands":[{"step":{"name":"azkaban","whole":{"language":"azkaban-job","source":"f.flow:7:13"}}}],"run_as":{"language":"azkaban-user","source":"f.flow:7:13"},"retry":{"lost_limit":2},"type":"command","within":"b","await_all":true,"cancel_unmet":true}],"name":"f","open_params":true,"option_params":{"max_active_tasks":"flow.num.job.threads","worker":"useExecutor","priority":"flowPriority","usual_priority":5},"tables":{"config":{"who":"world"},"task a":{"command":"until go","type":"command"},"task b":{"type":"flow"},"task b:x":{"command":"emit ''{\"said\":\"${who}\"}''","type":"command"},"upload":{"project":"p"}}}','','2026-01-05 10:30:00+00:00',2);
INSERT INTO dag_versions VALUES('026c345163d27efe9f8f88cf9afc88aede78c47d9a3aeadaacd03a9d19098a5d','o.workflow',2,'{"format":2,"id":"o.workflow","syntax":"oozie","description":"w","notify":[{"when":["start","success","failure","cancel"],"channel":"webhook","to":{"language":"oozie-url","source":"oozie.wf.workflow.notification.url"},"request":{"method":{"source":"GET"}},"param":"oozie.wf.workflow.notification.url"}],"tasks":[{"id":"fork","notify":[{"when":["start","success","failure"],"channel":"webhook","to":{"language":"oozie-url","source":"oozie.wf.action.notification.url"},"request":{"method":{"source":"GET"}},"param":"oozie.wf.action.notification.url"}],"type":"fork"},{"id":"join","upstream":[{"from":"a","when":"success"},{"from":"check","when":"chosen"}],"notify":[{"when":["start","success","failure"],"channel":"webhook","to":{"language":"oozie-url","source":"oozie.wf.action.notification.url"},"request":{"method":{"source":"GET"}},"param":"oozie.wf.action.notification.url"}],"type":"join","quorum":2},{"id":"a","upstream":[{"from":"fork","when":"success"}],"commands":[{"step":{"name":"oozie","whole":{"language":"oozie-action","source":"workflow.xml:2"}}}],"notify":[{"when":["start","success","failure"],"channel":"webhook","to":{"language":"oozie-url","source":"oozie.wf.action.notification.url"},"request":{"method":{"source":"GET"}},"param":"oozie.wf.action.notification.url"}],"retry":{"lost_limit":2},"type":"shell","quorum":1},{"id":"b","upstream":[{"from":"fork","when":"success"}],"commands":[{"step":{"name":"oozie","whole":{"language":"oozie-action","source":"workflow.xml:3"}}}],"notify":[{"when":["start","success","failure"],"channel":"webhook","to":{"language":"oozie-url","source":"oozie.wf.action.notification.url"},"request":{"method":{"source":"GET"}},"param":"oozie.wf.action.notification.url"}],"retry":{"lost_limit":2},"type":"shell","quorum":1},{"id":"check","upstream":[{"from":"b","when":"success"}],"switch":[{"if":{"language":"oozie-case","source":"${wf:name() eq ''w''}"},"then":["join"]},{"then":["kill"]}],"notify":[{"when":["start","success","failure"],"channel":"webhook","to":{"language":"oozie-url","source":"oozie.wf.action.notification.url"},"request":{"method":{"source":"GET"}},"param":"oozie.wf.action.notification.url"}],"type":"decision","quorum":1},{"id":"kill","upstream":[{"from":"a","when":"failure"},{"from":"b","when":"failure"},{"from":"check","when":"default"}],"end":{"result":"failed","message":{"language":"oozie-message","source":"workflow.xml:4"}},"type":"kill","quorum":1},{"id":"end","upstream":[{"from":"join","when":"success"}],"end":{"result":"success","message":{"source":"the workflow has reached its end"}},"type":"end","quorum":1}],"name":"workflow","open_params":true,"must_end":true,"tables":{"application":{"file":"workflow.xml","home":".","kind":"workflow-app","project":"o","uploaded":"false","user":"tideway"},"parts":{"":"{\"name\":\"w\",\"global\":{\"name\":\"global\",\"children\":[{\"name\":\"resource-manager\",\"text\":\"r\"},{\"name\":\"name-node\",\"text\":\"file:///\"}]}}","a":"{\"at\":\"workflow.xml:2\",\"transitions\":[\"join\",\"kill\"],\"body\":{\"name\":\"shell\",\"children\":[{\"name\":\"exec\",\"text\":\"until\"},{\"name\":\"argument\",\"text\":\"go\"}]}}","b":"{\"at\":\"workflow.xml:3\",\"transitions\":[\"check\",\"kill\"],\"body\":{\"name\":\"shell\",\"children\":[{\"name\":\"exec\",\"text\":\"ok\"},{\"name\":\"argument\"}]}}","check":"{\"at\":\"workflow.xml:4\",\"transitions\":[\"join\",\"kill\"],\"texts\":[\"${wf:name() eq ''w''}\"]}","end":"{\"at\":\"workflow.xml:4\"}","fork":"{\"at\":\"workflow.xml:2\",\"transitions\":[\"a\",\"b\"]}","join":"{\"at\":\"workflow.xml:2\",\"transitions\":[\"end\"]}","kill":"{\"at\":\"workflow.xml:4\",\"texts\":[\"${wf:lastErrorNode()}: ${wf:errorMessage(wf:lastErrorNode())}\"]}"},"sla":{}}}','','2026-01-05 10:30:00+00:00',2);
CREATE TABLE holds (
    hash  text PRIMARY KEY,
    until datetime NOT NULL
) WITHOUT ROWID;
INSERT INTO holds VALUES('026c345163d27efe9f8f88cf9afc88aede78c47d9a3aeadaacd03a9d19098a5d','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('14bb621ffb487db2ee6363a4ae34d9257b3787ef13d6b64868ffe39e28ec405a','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('98da0ecb039aa4013efa737b1e4adbf50f189b4d99fff51d5f573da14e586e67','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('b67fb0af6cefa21048b9667eff0a705cdc5f933a15e7ba52b2396a02d5dff6ad','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('be4fdde81655b016587017a492bc880dd2866bdecf3b87f3110c61fa8a403663','2026-01-05 10:45:00+00:00');
INSERT INTO holds VALUES('tree','2026-01-05 10:45:00.000002+00:00');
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
, copy_of text NOT NULL DEFAULT '', seed text NOT NULL DEFAULT '', schedule_changed_at datetime);
INSERT INTO dags VALUES('d','default','d.yaml','0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','',0,0,0,NULL,'87c7bc67453d509f6f538901339252cf6f5d5702ed3a47184fa67294e30cf755','2026-01-05 10:30:00+00:00','2026-01-05 00:00:00+00:00',1,'2026-01-05 10:30:00+00:00','','','2026-01-05 10:30:00+00:00');
INSERT INTO dags VALUES('e','default','d.yaml','14bb621ffb487db2ee6363a4ae34d9257b3787ef13d6b64868ffe39e28ec405a','',0,0,0,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00','','','2026-01-05 10:30:00+00:00');
INSERT INTO dags VALUES('other','default','d.yaml','98da0ecb039aa4013efa737b1e4adbf50f189b4d99fff51d5f573da14e586e67','',0,1,0,NULL,'87c7bc67453d509f6f538901339252cf6f5d5702ed3a47184fa67294e30cf755','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00','','','2026-01-05 10:30:00+00:00');
INSERT INTO dags VALUES('report','default','d.yaml','be4fdde81655b016587017a492bc880dd2866bdecf3b87f3110c61fa8a403663','',0,0,0,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00','','','2026-01-05 10:30:00+00:00');
INSERT INTO dags VALUES('p.f','default','d.yaml','b67fb0af6cefa21048b9667eff0a705cdc5f933a15e7ba52b2396a02d5dff6ad','',0,0,0,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00','','','2026-01-05 10:30:00+00:00');
INSERT INTO dags VALUES('o.workflow','default','d.yaml','026c345163d27efe9f8f88cf9afc88aede78c47d9a3aeadaacd03a9d19098a5d','',0,0,0,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','2026-01-05 10:30:00+00:00',NULL,1,'2026-01-05 10:30:00+00:00','','','2026-01-05 10:30:00+00:00');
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
, keeps_day boolean NOT NULL DEFAULT FALSE);
CREATE TABLE dag_errors (
    file    text NOT NULL,
    line    integer NOT NULL,
    col     integer NOT NULL,
    message text NOT NULL
, brief text NOT NULL DEFAULT '', about text NOT NULL DEFAULT '');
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
    ended_at       datetime, cause text, untimed_job_keys boolean NOT NULL DEFAULT TRUE,
    UNIQUE (dag_id, run_id)
);
INSERT INTO dag_runs VALUES(1,'d','scheduled__2026-01-05T00:00:00+00:00','scheduled','running','','',0,'0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','','{"region":"eu"}',NULL,'{}','null',0,'',0,0,'waived',NULL,'','','','2026-01-05 00:00:00+00:00','2026-01-04 00:00:00+00:00','2026-01-05 00:00:00+00:00','2026-01-05 10:30:00+00:00','2026-01-05 10:30:00+00:00',NULL,NULL,0);
INSERT INTO dag_runs VALUES(2,'other','backfill__2026-01-01T00:00:00+00:00','backfill','running','','',0,'98da0ecb039aa4013efa737b1e4adbf50f189b4d99fff51d5f573da14e586e67','','{}',NULL,'{}','null',0,'',1,1,'',NULL,'','','','2026-01-01 00:00:00+00:00','2025-12-31 00:00:00+00:00','2026-01-01 00:00:00+00:00','2026-01-05 10:30:00+00:00','2026-01-05 10:30:00+00:00',NULL,NULL,0);
INSERT INTO dag_runs VALUES(3,'e','sub__1:child:1','sub','running','','',0,'14bb621ffb487db2ee6363a4ae34d9257b3787ef13d6b64868ffe39e28ec405a','','{}',NULL,'{}','null',0,'',0,0,'','{"run":1,"task":"child","index":-1,"attempt":1,"dag_id":"d","run_id":"scheduled__2026-01-05T00:00:00+00:00","depth":1,"tick_date":"2026-01-05T00:00:00Z"}','','w1','','2026-01-05 00:00:00+00:00','2026-01-04 00:00:00+00:00','2026-01-05 00:00:00+00:00','2026-01-05 10:30:00+00:00','2026-01-05 10:30:00+00:00',NULL,NULL,0);
INSERT INTO dag_runs VALUES(4,'p.f','manual__2026-01-05T10:30:00.000001+00:00','manual','running','','',0,'b67fb0af6cefa21048b9667eff0a705cdc5f933a15e7ba52b2396a02d5dff6ad','','{}',NULL,'{}','null',0,'ann',0,0,'',NULL,'','w1','','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00','2026-01-05 10:30:00.000001+00:00',NULL,NULL,0);
INSERT INTO dag_runs VALUES(5,'o.workflow','manual__2026-01-05T10:30:00.000002+00:00','manual','running','','',0,'026c345163d27efe9f8f88cf9afc88aede78c47d9a3aeadaacd03a9d19098a5d','','{}',NULL,'{}','null',0,'ann',0,0,'',NULL,'','','','2026-01-05 10:30:00.000002+00:00','2026-01-05 10:30:00.000002+00:00','2026-01-05 10:30:00.000002+00:00','2026-01-05 10:30:00.000002+00:00','2026-01-05 10:30:00.000002+00:00',NULL,NULL,0);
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
    ended_at   datetime, child_try integer NOT NULL DEFAULT 0, child_retry text NOT NULL DEFAULT '', host_faults integer NOT NULL DEFAULT 0, cause text,
    PRIMARY KEY (run_key, task_id, map_index)
) WITHOUT ROWID;
INSERT INTO task_instances VALUES(1,'ask',-1,'waiting','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00+00:00',NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(1,'child',-1,'waiting','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00+00:00',NULL,1,'',0,NULL);
INSERT INTO task_instances VALUES(1,'each',-1,'running','',0,3,'',0,0,0,'',NULL,'2026-01-05 10:30:00+00:00',NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(1,'each',0,'success','',0,0,'"a"',1,0,0,'',NULL,'2026-01-05 10:30:00+00:00','2026-01-05 10:30:00+00:00',0,'',0,NULL);
INSERT INTO task_instances VALUES(1,'each',1,'running','',0,0,'"b"',1,0,0,'',NULL,'2026-01-05 10:30:00+00:00',NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(1,'each',2,'running','',0,0,'"c"',1,0,0,'',NULL,'2026-01-05 10:30:00+00:00',NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(1,'flaky',-1,'up_for_retry','exit status 1',0,0,'',1,1,0,'','2026-01-05 10:30:30+00:00','2026-01-05 10:30:00+00:00',NULL,0,'',0,'{"outside":"exit status 1","excerpt":"exit status 1"}');
INSERT INTO task_instances VALUES(1,'job',-1,'waiting','',0,0,'',1,0,0,'{"id":"7"}',NULL,'2026-01-05 10:30:00+00:00',NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(1,'last',-1,'pending','',0,0,'',0,0,0,'',NULL,NULL,NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(1,'list',-1,'success','',0,0,'',1,0,0,'{"items":["a","b","c"]}',NULL,'2026-01-05 10:30:00+00:00','2026-01-05 10:30:00+00:00',0,'',0,NULL);
INSERT INTO task_instances VALUES(1,'sensor',-1,'waiting','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00+00:00',NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(2,'a',-1,'waiting','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00+00:00',NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(3,'a',-1,'waiting','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00+00:00',NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(4,'a',-1,'running','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00.000001+00:00',NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(4,'b',-1,'pending','',0,0,'',0,0,0,'',NULL,NULL,NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(4,'b:x',-1,'pending','',0,0,'',0,0,0,'',NULL,NULL,NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(5,'a',-1,'running','',0,0,'',1,0,0,'',NULL,'2026-01-05 10:30:00.000002+00:00',NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(5,'b',-1,'queued','',0,0,'',1,0,0,'',NULL,NULL,NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(5,'check',-1,'pending','',0,0,'',0,0,0,'',NULL,NULL,NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(5,'end',-1,'pending','',0,0,'',0,0,0,'',NULL,NULL,NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(5,'fork',-1,'success','',0,0,'',0,0,0,'',NULL,'2026-01-05 10:30:00.000002+00:00','2026-01-05 10:30:00.000002+00:00',0,'',0,NULL);
INSERT INTO task_instances VALUES(5,'join',-1,'pending','',0,0,'',0,0,0,'',NULL,NULL,NULL,0,'',0,NULL);
INSERT INTO task_instances VALUES(5,'kill',-1,'pending','',0,0,'',0,0,0,'',NULL,NULL,NULL,0,'',0,NULL);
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
    ended_at    datetime, child_try integer NOT NULL DEFAULT 0, cause text, stop_cause text,
    PRIMARY KEY (run_key, task_id, map_index, number)
) WITHOUT ROWID;
INSERT INTO attempts VALUES(1,'ask',-1,1,'waiting','idle','0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','','',NULL,'','','','','','Ready?',0,0,NULL,'','2026-01-05 10:30:00+00:00',NULL,'2026-01-05 10:30:00+00:00',NULL,0,'{"outside":"Ready?","excerpt":"Ready?"}',NULL);
INSERT INTO attempts VALUES(1,'child',-1,1,'waiting','child','0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','','',NULL,'e','','','','','',0,0,NULL,'','2026-01-05 10:30:00+00:00',NULL,'2026-01-05 10:30:00+00:00',NULL,0,NULL,NULL);
INSERT INTO attempts VALUES(1,'each',0,1,'success','run','0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','','default','[{"pool":"p","slots":1}]','','w1','IQSOSZCAHJLVK6QTGWNHGSYXDD','','','',0,0,NULL,'','2026-01-05 10:30:00+00:00',NULL,'2026-01-05 10:30:00+00:00','2026-01-05 10:30:00+00:00',0,NULL,NULL);
INSERT INTO attempts VALUES(1,'each',1,1,'running','run','0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','','default','[{"pool":"p","slots":1}]','','w1','KAOU5WHO2JQZLU3EZ3OFXOVY54','','','',0,0,NULL,'','2026-01-05 10:30:00+00:00',NULL,'2026-01-05 10:30:00+00:00',NULL,0,NULL,NULL);
INSERT INTO attempts VALUES(1,'each',2,1,'running','run','0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','','default','[{"pool":"p","slots":1}]','','w1','LQ6N2XBYDPCLMCQ3ZPJOTNXZSL','','','',0,0,NULL,'','2026-01-05 10:30:00+00:00',NULL,'2026-01-05 10:30:00+00:00',NULL,0,NULL,NULL);
INSERT INTO attempts VALUES(1,'flaky',-1,1,'failed','run','0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','','default',NULL,'','w1','LLJ4BYG4VM5QYGERAC27GV3J4J','','','exit status 1',0,0,NULL,'','2026-01-05 10:30:00+00:00',NULL,'2026-01-05 10:30:00+00:00','2026-01-05 10:30:00+00:00',0,'{"outside":"exit status 1","excerpt":"exit status 1"}',NULL);
INSERT INTO attempts VALUES(1,'job',-1,1,'waiting','poll','0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','','default',NULL,'','w1','EHYXCGLGLFRII2QKAPVH6I3ECV','','','',0,0,NULL,'{"id":"7"}','2026-01-05 10:30:00+00:00','2026-01-05 10:31:00+00:00','2026-01-05 10:30:00+00:00',NULL,0,NULL,NULL);
INSERT INTO attempts VALUES(1,'list',-1,1,'success','run','0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','','default',NULL,'','w1','Q3QTOCIYMESLOETQW635YQQAQ7','','','',0,0,NULL,'{"items":["a","b","c"]}','2026-01-05 10:30:00+00:00',NULL,'2026-01-05 10:30:00+00:00','2026-01-05 10:30:00+00:00',0,NULL,NULL);
INSERT INTO attempts VALUES(1,'sensor',-1,1,'waiting','check','0350c0ce49b0aa796903975bab4426a660df14f9c485a0020403368270c2bf73','','default',NULL,'','w1','QAOSGW2WYMKNCGZVILFKVWZWV5','','','',0,0,NULL,'','2026-01-05 10:30:00+00:00','2026-01-05 10:31:00+00:00','2026-01-05 10:30:00+00:00',NULL,0,NULL,NULL);
INSERT INTO attempts VALUES(2,'a',-1,1,'waiting','idle','98da0ecb039aa4013efa737b1e4adbf50f189b4d99fff51d5f573da14e586e67','','',NULL,'','','','','','',0,0,NULL,'','2026-01-05 10:30:00+00:00','2026-01-05 10:30:10+00:00','2026-01-05 10:30:00+00:00',NULL,0,NULL,NULL);
INSERT INTO attempts VALUES(3,'a',-1,1,'waiting','check','14bb621ffb487db2ee6363a4ae34d9257b3787ef13d6b64868ffe39e28ec405a','','@w1',NULL,'','w1','IXISIMZINZFJUCSA7H5F577RBW','','','',0,0,NULL,'','2026-01-05 10:30:00+00:00','2026-01-05 10:31:00+00:00','2026-01-05 10:30:00+00:00',NULL,0,NULL,NULL);
INSERT INTO attempts VALUES(4,'a',-1,1,'running','run','b67fb0af6cefa21048b9667eff0a705cdc5f933a15e7ba52b2396a02d5dff6ad','','@w1',NULL,'','w1','CEXCIMHVTG6TONFD2ESIYHRIA7','','','',0,0,NULL,'','2026-01-05 10:30:00.000001+00:00',NULL,'2026-01-05 10:30:00.000001+00:00',NULL,0,NULL,NULL);
INSERT INTO attempts VALUES(5,'a',-1,1,'running','run','026c345163d27efe9f8f88cf9afc88aede78c47d9a3aeadaacd03a9d19098a5d','','default',NULL,'','w1','4PHA746URQGE5VRLAIVIET36FO','','','',0,0,NULL,'','2026-01-05 10:30:00.000002+00:00',NULL,'2026-01-05 10:30:00.000002+00:00',NULL,0,NULL,NULL);
INSERT INTO attempts VALUES(5,'b',-1,1,'queued','run','026c345163d27efe9f8f88cf9afc88aede78c47d9a3aeadaacd03a9d19098a5d','','default',NULL,'','','','','','',0,0,NULL,'','2026-01-05 10:30:00.000002+00:00',NULL,NULL,NULL,0,NULL,NULL);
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
INSERT INTO log_chunks VALUES(1,'each',1,1,0,X'736f2066617220ff0a');
CREATE TABLE pools (
    name      text PRIMARY KEY,
    slots     integer NOT NULL,
    from_file boolean NOT NULL
);
INSERT INTO pools VALUES('p',2,0);
CREATE TABLE variables (
    name  text PRIMARY KEY,
    value text NOT NULL
);
INSERT INTO variables VALUES('v','größe');
CREATE TABLE asset_marks (
    dag_id text NOT NULL REFERENCES dags ON DELETE CASCADE,
    asset  text NOT NULL,
    PRIMARY KEY (dag_id, asset)
);
INSERT INTO asset_marks VALUES('report','listed');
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
INSERT INTO backfills VALUES(1,'other','running','2026-01-01 00:00:00+00:00','2026-01-02 23:59:59.999999+00:00','none',0,1,'{}','','2026-01-05 10:30:00+00:00',NULL);
CREATE TABLE backfill_dates (
    backfill       integer NOT NULL REFERENCES backfills ON DELETE CASCADE,
    position       integer NOT NULL,
    logical_date   datetime NOT NULL,
    interval_start datetime NOT NULL,
    interval_end   datetime NOT NULL,
    action         text NOT NULL,
    PRIMARY KEY (backfill, position)
) WITHOUT ROWID;
INSERT INTO backfill_dates VALUES(1,0,'2026-01-01 00:00:00+00:00','2025-12-31 00:00:00+00:00','2026-01-01 00:00:00+00:00','create');
INSERT INTO backfill_dates VALUES(1,1,'2026-01-02 00:00:00+00:00','2026-01-01 00:00:00+00:00','2026-01-02 00:00:00+00:00','');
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
, format integer NOT NULL DEFAULT 1);
INSERT INTO workers VALUES('w1','MRKQ6OCU2IOFKCZWKPJWP7K4S6','','','active',4,'["default"]',60000000000,0,'','2026-01-05 10:30:00+00:00','2026-01-05 10:30:00+00:00','2026-01-05 10:31:00+00:00',2);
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
, full_cause text);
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
, made_with integer NOT NULL DEFAULT 0);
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
INSERT INTO audit_entries VALUES(1,'2026-01-05 10:30:00+00:00','ann','database','','backfill.create','default','other','{"from":"2026-01-01","to":"2026-01-02"}');
INSERT INTO audit_entries VALUES(2,'2026-01-05 10:30:00.000001+00:00','ann','database','','run.trigger','default','p.f manual__2026-01-05T10:30:00.000001+00:00','');
INSERT INTO audit_entries VALUES(3,'2026-01-05 10:30:00.000002+00:00','ann','database','','run.trigger','default','o.workflow manual__2026-01-05T10:30:00.000002+00:00','');
CREATE TABLE changes (
    id        integer PRIMARY KEY,
    kind      text NOT NULL,
    dag_id    text,
    run_key   integer,
    task_id   text,
    map_index integer,
    number    integer
);
CREATE TABLE scan_requests (
    id       integer PRIMARY KEY AUTOINCREMENT,
    dag_id   text NOT NULL,
    run_id   text NOT NULL,
    params   text NOT NULL,
    obstacle text NOT NULL,
    file     text NOT NULL
);
INSERT INTO scan_requests VALUES(1,'p.f','manual__2026-01-05T10:30:00.000001+00:00','{}','','');
INSERT INTO scan_requests VALUES(2,'o.workflow','manual__2026-01-05T10:30:00.000002+00:00','{}','','');
CREATE TABLE deleted_ticks (
    dag_id     text PRIMARY KEY REFERENCES dags ON DELETE CASCADE,
    first_date datetime NOT NULL,
    last_date  datetime NOT NULL
);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('schema_versions',4);
INSERT INTO sqlite_sequence VALUES('backfills',1);
INSERT INTO sqlite_sequence VALUES('audit_entries',3);
INSERT INTO sqlite_sequence VALUES('dag_runs',5);
INSERT INTO sqlite_sequence VALUES('scan_requests',2);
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
CREATE TRIGGER reason_alone AFTER UPDATE OF reason ON attempts WHEN NEW.reason <> '' AND NEW.cause IS NULL
BEGIN
    UPDATE attempts SET cause = 'sentence:' || reason
    WHERE run_key = NEW.run_key AND task_id = NEW.task_id AND map_index = NEW.map_index AND number = NEW.number;
END;
COMMIT;
