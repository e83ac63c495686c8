PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO goose_db_version VALUES(1,0,1,'2027-01-04 17:26:53');
INSERT INTO goose_db_version VALUES(2,1,1,'2027-01-04 17:26:53');
CREATE TABLE definitions (
    hash TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
);
INSERT INTO definitions VALUES('aac4ed5fb4f5d4f3','{"name":"batch","steps":[{"name":"list","produces":[{"name":"item.sealed","collection":"item","maxAttempts":3,"maxSchemaFailures":5}],"executor":"command","command":"echo ''[{\"n\":1},{\"n\":2},{\"n\":3}]'' \u003e\"$OWENWORK_OUTPUT\"","maxAttempts":3,"maxRuns":1,"parallel":1},{"name":"each","over":{"collection":"item"},"produces":[{"name":"item[].out","collection":"item","suffix":".out","maxAttempts":3,"maxSchemaFailures":5}],"executor":"command","command":"test $OWENWORK_ITEM_N != 2","maxAttempts":3,"maxRuns":1,"parallel":1},{"name":"sum","over":{"collection":"item","suffix":".out","reduce":true},"produces":[{"name":"total","maxAttempts":3,"maxSchemaFailures":5}],"executor":"command","command":"true","maxAttempts":3,"maxRuns":1,"parallel":1}]}');
INSERT INTO definitions VALUES('af9646050c2cb841','{"name":"inner","inputs":[{"name":"q","seedOwed":true,"producer":"human"}],"steps":[{"name":"solve","consumes":["q"],"produces":[{"name":"r","maxAttempts":3,"maxSchemaFailures":5}],"executor":"command","command":"true","capabilities":["gpu"],"maxAttempts":3,"maxRuns":1,"parallel":1}],"outputs":["r"]}');
INSERT INTO definitions VALUES('48516902d0bcc8a1','{"name":"outer","steps":[{"name":"ask","produces":[{"name":"question","maxAttempts":3,"maxSchemaFailures":5}],"executor":"command","command":"true","maxAttempts":3,"maxRuns":1,"parallel":1},{"name":"call","consumes":["question"],"produces":[{"name":"answer","maxAttempts":1,"maxSchemaFailures":5}],"call":{"def":"inner","inputs":{"q":"question"}},"maxAttempts":1,"maxRuns":1,"parallel":1},{"name":"use","consumes":["answer"],"produces":[{"name":"used","maxAttempts":3,"maxSchemaFailures":5}],"executor":"command","command":"true","maxAttempts":3,"maxRuns":1,"parallel":1}]}');
INSERT INTO definitions VALUES('f68b5893cf7b1bdc','{"name":"release","inputs":[{"name":"version","seedOwed":true,"producer":"human"}],"steps":[{"name":"build","consumes":["version"],"produces":[{"name":"binary","schema":{"required":["exitCode"],"type":"object"},"maxAttempts":3,"maxSchemaFailures":5}],"executor":"command","command":"echo built $OWENWORK_IN_VERSION_TAG","maxAttempts":3,"maxRuns":1,"parallel":1},{"name":"approve","consumes":["binary"],"produces":[{"name":"approval","maxAttempts":3,"maxSchemaFailures":5}],"executor":"human","body":"Ship it?","maxAttempts":3,"maxRuns":1,"parallel":1},{"name":"ship","consumes":["approval"],"produces":[{"name":"shipped","maxAttempts":3,"maxSchemaFailures":5}],"executor":"command","command":"echo shipped","maxAttempts":3,"maxRuns":1,"effect":{"idempotent":false},"parallel":1}]}');
CREATE TABLE versions (
    name       TEXT    NOT NULL,
    version    INTEGER NOT NULL,
    definition TEXT    NOT NULL,
    PRIMARY KEY (name, version)
) WITHOUT ROWID;
INSERT INTO versions VALUES('batch',1,'aac4ed5fb4f5d4f3');
INSERT INTO versions VALUES('inner',1,'af9646050c2cb841');
INSERT INTO versions VALUES('outer',1,'48516902d0bcc8a1');
INSERT INTO versions VALUES('release',1,'f68b5893cf7b1bdc');
CREATE TABLE instances (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT    NOT NULL UNIQUE,
    -- For a called instance, the one that began its family. That row's revision is the whole family's.
    root       INTEGER,
    -- Who serves it: '' for any hub, or its own id for the `up` that holds its lock.
    scope      TEXT    NOT NULL,
    -- What finds it again: a start's request id, or the file that `up` ran.
    tag        TEXT,
    definition TEXT    NOT NULL,
    -- The revision of the family that last changed it, as in artifacts and runs, and when that was.
    revision   INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    finished   BOOLEAN NOT NULL,
    -- No lease of this instance lapses sooner.
    due_at     INTEGER,
    doc        TEXT    NOT NULL
);
INSERT INTO instances VALUES(1,'wf_b7ec5622a8d55a8df97f9264',NULL,'wf_b7ec5622a8d55a8df97f9264',replace('up:..\n../batch.yaml','\n',char(10)),'aac4ed5fb4f5d4f3',6,1799083613480,0,NULL,'{"createdAt":"2027-01-04T17:26:53.362Z","up":{"dir":"/home/user/project","file":"batch.yaml"},"library":{}}');
INSERT INTO instances VALUES(2,'wf_e26f06a90f7e460d39e0461f',NULL,'','start:local/95d706ee2ef3de75fb38add7','f68b5893cf7b1bdc',7,1799083618129,1,NULL,'{"createdAt":"2027-01-04T17:26:53.797Z","heard":"+8pfjQtJtXQZ/GqhHKIh"}');
INSERT INTO instances VALUES(3,'wf_e3ddd3192db7523523d2beae',NULL,'','start:local/859e79243113b23dc5bc7d5f','f68b5893cf7b1bdc',3,1799083613937,0,1799083733922,'{"createdAt":"2027-01-04T17:26:53.899Z"}');
INSERT INTO instances VALUES(4,'wf_392f3c7f2b75c11f4a580bea',NULL,'','start:local/e246ea7769d005f1e4098e0c','aac4ed5fb4f5d4f3',6,1799083614077,0,1799083734022,'{"createdAt":"2027-01-04T17:26:53.95Z"}');
INSERT INTO instances VALUES(5,'wf_a609f657ffee34be32b23aab',NULL,'','start:local/81ddb64b031a88bbae03d3fe','48516902d0bcc8a1',3,1799083614053,0,1799083734022,'{"createdAt":"2027-01-04T17:26:54.001Z"}');
INSERT INTO instances VALUES(6,'wf_a194243bc8a258b010074993',5,'',NULL,'af9646050c2cb841',3,1799083614053,0,NULL,'{"createdAt":"2027-01-04T17:26:54.053Z","parent":"wf_a609f657ffee34be32b23aab","call":"answer"}');
CREATE TABLE artifacts (
    instance INTEGER NOT NULL,
    path     TEXT    NOT NULL,
    version  INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    doc      TEXT    NOT NULL,
    PRIMARY KEY (instance, path)
) WITHOUT ROWID;
INSERT INTO artifacts VALUES(1,'item.sealed',1,3,'{"state":"green","producer":"list"}');
INSERT INTO artifacts VALUES(1,'item[0]',1,3,'{"state":"green","producer":"list","emitter":1}');
INSERT INTO artifacts VALUES(1,'item[0].out',1,4,'{"state":"green","producer":"each","fingerprint":{"item[0]":1}}');
INSERT INTO artifacts VALUES(1,'item[1]',1,3,'{"state":"green","producer":"list","emitter":1}');
INSERT INTO artifacts VALUES(1,'item[1].out',0,5,'{"state":"rejected","producer":"each","reasons":[{"at":"2027-01-04T17:26:53.47Z","action":"hold","kind":"failure","by":"engine","text":"it exited with code 1"}]}');
INSERT INTO artifacts VALUES(1,'item[2]',1,3,'{"state":"green","producer":"list","emitter":1}');
INSERT INTO artifacts VALUES(1,'item[2].out',1,6,'{"state":"green","producer":"each","fingerprint":{"item[2]":1}}');
INSERT INTO artifacts VALUES(1,'total',0,1,'{"state":"owed","producer":"sum"}');
INSERT INTO artifacts VALUES(2,'approval',1,4,'{"state":"green","producer":"approve","fingerprint":{"binary":1}}');
INSERT INTO artifacts VALUES(2,'binary',1,3,'{"state":"green","producer":"build","fingerprint":{"version":1}}');
INSERT INTO artifacts VALUES(2,'shipped',1,7,'{"state":"green","producer":"ship","fingerprint":{"approval":1}}');
INSERT INTO artifacts VALUES(2,'version',1,1,'{"state":"green","producer":"human"}');
INSERT INTO artifacts VALUES(3,'approval',0,1,'{"state":"owed","producer":"approve"}');
INSERT INTO artifacts VALUES(3,'binary',1,3,'{"state":"green","producer":"build","fingerprint":{"version":1}}');
INSERT INTO artifacts VALUES(3,'shipped',0,1,'{"state":"owed","producer":"ship"}');
INSERT INTO artifacts VALUES(3,'version',1,1,'{"state":"green","producer":"human"}');
INSERT INTO artifacts VALUES(4,'item.sealed',1,3,'{"state":"green","producer":"list"}');
INSERT INTO artifacts VALUES(4,'item[0]',1,3,'{"state":"green","producer":"list","emitter":1}');
INSERT INTO artifacts VALUES(4,'item[0].out',1,4,'{"state":"green","producer":"each","fingerprint":{"item[0]":1}}');
INSERT INTO artifacts VALUES(4,'item[1]',1,3,'{"state":"green","producer":"list","emitter":1}');
INSERT INTO artifacts VALUES(4,'item[1].out',0,5,'{"state":"rejected","producer":"each","reasons":[{"at":"2027-01-04T17:26:54.063Z","action":"hold","kind":"failure","by":"engine","text":"it exited with code 1"}]}');
INSERT INTO artifacts VALUES(4,'item[2]',1,3,'{"state":"green","producer":"list","emitter":1}');
INSERT INTO artifacts VALUES(4,'item[2].out',1,6,'{"state":"green","producer":"each","fingerprint":{"item[2]":1}}');
INSERT INTO artifacts VALUES(4,'total',0,1,'{"state":"owed","producer":"sum"}');
INSERT INTO artifacts VALUES(5,'answer',0,1,'{"state":"owed","producer":"call"}');
INSERT INTO artifacts VALUES(5,'question',1,3,'{"state":"green","producer":"ask"}');
INSERT INTO artifacts VALUES(5,'used',0,1,'{"state":"owed","producer":"use"}');
INSERT INTO artifacts VALUES(6,'q',1,3,'{"state":"green","producer":"human"}');
INSERT INTO artifacts VALUES(6,'r',0,3,'{"state":"owed","producer":"solve"}');
CREATE TABLE artifact_values (
    instance INTEGER NOT NULL,
    path     TEXT    NOT NULL,
    version  INTEGER NOT NULL,
    value    TEXT    NOT NULL,
    PRIMARY KEY (instance, path, version)
);
INSERT INTO artifact_values VALUES(1,'item.sealed',1,'{"kind":"command-receipt","command":"echo ''[{\"n\":1},{\"n\":2},{\"n\":3}]'' >\"$OWENWORK_OUTPUT\"","exitCode":0,"outputHash":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","stdoutBytes":0,"stderrBytes":0,"outputTail":"","startedAt":1799083613421,"finishedAt":1799083613424,"durationMs":3,"orchestrator":"box:23498","workflow":"wf_b7ec5622a8d55a8df97f9264","run":"run_57998eacfb7977b53c15817d","step":"list"}');
INSERT INTO artifact_values VALUES(1,'item[0]',1,'{"n":1}');
INSERT INTO artifact_values VALUES(1,'item[1]',1,'{"n":2}');
INSERT INTO artifact_values VALUES(1,'item[2]',1,'{"n":3}');
INSERT INTO artifact_values VALUES(1,'item[0].out',1,'{"kind":"command-receipt","command":"test $OWENWORK_ITEM_N != 2","exitCode":0,"outputHash":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","stdoutBytes":0,"stderrBytes":0,"outputTail":"","startedAt":1799083613440,"finishedAt":1799083613450,"durationMs":10,"orchestrator":"box:23498","workflow":"wf_b7ec5622a8d55a8df97f9264","run":"run_749dae1d96fe7d48c7500340","step":"each"}');
INSERT INTO artifact_values VALUES(1,'item[2].out',1,'{"kind":"command-receipt","command":"test $OWENWORK_ITEM_N != 2","exitCode":0,"outputHash":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","stdoutBytes":0,"stderrBytes":0,"outputTail":"","startedAt":1799083613475,"finishedAt":1799083613479,"durationMs":4,"orchestrator":"box:23498","workflow":"wf_b7ec5622a8d55a8df97f9264","run":"run_926e3279907e50f7183a30dd","step":"each"}');
INSERT INTO artifact_values VALUES(2,'version',1,'{"tag":"v1"}');
INSERT INTO artifact_values VALUES(2,'binary',1,'{"kind":"command-receipt","command":"echo built $OWENWORK_IN_VERSION_TAG","exitCode":0,"outputHash":"sha256:6fec691160297f71272ab9481799f3071fb6cdebe878b7496466a7de9ab93324","stdoutBytes":9,"stderrBytes":0,"outputTail":"built v1\n","startedAt":1799083613849,"finishedAt":1799083613850,"durationMs":1,"orchestrator":"box:23554","workflow":"wf_e26f06a90f7e460d39e0461f","run":"run_4fefdc3b75443501592aaddf","step":"build"}');
INSERT INTO artifact_values VALUES(3,'version',1,'{"tag":"v2"}');
INSERT INTO artifact_values VALUES(3,'binary',1,'{"kind":"command-receipt","command":"echo built $OWENWORK_IN_VERSION_TAG","exitCode":0,"outputHash":"sha256:065404f68066cd46ef19ba623cdb2e63d58df72c02c4529580a5759f041980c5","stdoutBytes":9,"stderrBytes":0,"outputTail":"built v2\n","startedAt":1799083613929,"finishedAt":1799083613933,"durationMs":4,"orchestrator":"box:23554","workflow":"wf_e3ddd3192db7523523d2beae","run":"run_2c88da6c3ff7ab18cf7eeaf1","step":"build"}');
INSERT INTO artifact_values VALUES(4,'item.sealed',1,'{"kind":"command-receipt","command":"echo ''[{\"n\":1},{\"n\":2},{\"n\":3}]'' >\"$OWENWORK_OUTPUT\"","exitCode":0,"outputHash":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","stdoutBytes":0,"stderrBytes":0,"outputTail":"","startedAt":1799083614027,"finishedAt":1799083614030,"durationMs":3,"orchestrator":"box:23554","workflow":"wf_392f3c7f2b75c11f4a580bea","run":"run_5b072198397ab855f30a2617","step":"list"}');
INSERT INTO artifact_values VALUES(4,'item[0]',1,'{"n":1}');
INSERT INTO artifact_values VALUES(4,'item[1]',1,'{"n":2}');
INSERT INTO artifact_values VALUES(4,'item[2]',1,'{"n":3}');
INSERT INTO artifact_values VALUES(4,'item[0].out',1,'{"kind":"command-receipt","command":"test $OWENWORK_ITEM_N != 2","exitCode":0,"outputHash":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","stdoutBytes":0,"stderrBytes":0,"outputTail":"","startedAt":1799083614037,"finishedAt":1799083614042,"durationMs":5,"orchestrator":"box:23554","workflow":"wf_392f3c7f2b75c11f4a580bea","run":"run_785b82a22b7eabac8f838694","step":"each"}');
INSERT INTO artifact_values VALUES(5,'question',1,'{"kind":"command-receipt","command":"true","exitCode":0,"outputHash":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","stdoutBytes":0,"stderrBytes":0,"outputTail":"","startedAt":1799083614043,"finishedAt":1799083614044,"durationMs":1,"orchestrator":"box:23574","workflow":"wf_a609f657ffee34be32b23aab","run":"run_30f358265e909eedfb6b157e","step":"ask"}');
INSERT INTO artifact_values VALUES(6,'q',1,'{"kind":"command-receipt","command":"true","exitCode":0,"outputHash":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","stdoutBytes":0,"stderrBytes":0,"outputTail":"","startedAt":1799083614043,"finishedAt":1799083614044,"durationMs":1,"orchestrator":"box:23574","workflow":"wf_a609f657ffee34be32b23aab","run":"run_30f358265e909eedfb6b157e","step":"ask"}');
INSERT INTO artifact_values VALUES(4,'item[2].out',1,'{"kind":"command-receipt","command":"test $OWENWORK_ITEM_N != 2","exitCode":0,"outputHash":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","stdoutBytes":0,"stderrBytes":0,"outputTail":"","startedAt":1799083614070,"finishedAt":1799083614072,"durationMs":2,"orchestrator":"box:23574","workflow":"wf_392f3c7f2b75c11f4a580bea","run":"run_92c944fd3a83322d15291a79","step":"each"}');
INSERT INTO artifact_values VALUES(2,'approval',1,'{"approved":true}');
INSERT INTO artifact_values VALUES(2,'shipped',1,'{"kind":"command-receipt","command":"echo shipped","exitCode":0,"outputHash":"sha256:cfa43394289d895d668f05b6cc2566b2b404bf643d6c7632dbc88383aaab16b3","stdoutBytes":8,"stderrBytes":0,"outputTail":"shipped\n","startedAt":1799083618127,"finishedAt":1799083618128,"durationMs":1,"orchestrator":"box:23574","workflow":"wf_e26f06a90f7e460d39e0461f","run":"run_82ec43901594b2789fd1830b","step":"ship"}');
CREATE TABLE runs (
    instance INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    -- These two are set only while the run is live.
    request  TEXT,
    session  TEXT,
    revision INTEGER NOT NULL,
    doc      TEXT    NOT NULL,
    PRIMARY KEY (instance, seq)
) WITHOUT ROWID;
INSERT INTO runs VALUES(1,1,NULL,NULL,3,'{"id":"run_57998eacfb7977b53c15817d","step":"list","claimedAt":"2027-01-04T17:26:53.375Z","heartbeatAt":"2027-01-04T17:26:53.426Z","endedAt":"2027-01-04T17:26:53.426Z","outcome":"ok","principal":"up","holder":{"kind":"exec","id":"box:23498"},"contacted":true,"replies":{"item.sealed":{"digest":"aoDRTUGEYTSZNXUZKug8","outcome":"green"}},"emitted":3}');
INSERT INTO runs VALUES(1,2,NULL,NULL,4,'{"id":"run_749dae1d96fe7d48c7500340","step":"each","key":"item[0]","claimedAt":"2027-01-04T17:26:53.426Z","heartbeatAt":"2027-01-04T17:26:53.458Z","endedAt":"2027-01-04T17:26:53.458Z","outcome":"ok","principal":"up","holder":{"kind":"exec","id":"box:23498"},"contacted":true,"replies":{"item[0].out":{"digest":"N/QaTLgNB/cme71Pee+V","outcome":"green"}}}');
INSERT INTO runs VALUES(1,3,NULL,NULL,5,'{"id":"run_305f0929368e6991b5d48a23","step":"each","key":"item[1]","claimedAt":"2027-01-04T17:26:53.458Z","heartbeatAt":"2027-01-04T17:26:53.47Z","endedAt":"2027-01-04T17:26:53.47Z","outcome":"failed","principal":"up","holder":{"kind":"exec","id":"box:23498"},"contacted":true,"replies":{"item[1].out":{"digest":"B1biDSA6WQUBYHKMssmQ","outcome":"submitted"}},"note":"it exited with code 1","setback":{"kind":"failed","receipt":{"kind":"command-receipt","command":"test $OWENWORK_ITEM_N != 2","exitCode":1,"outputHash":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","stdoutBytes":0,"stderrBytes":0,"outputTail":"","startedAt":1799083613461,"finishedAt":1799083613468,"durationMs":7,"orchestrator":"box:23498","workflow":"wf_b7ec5622a8d55a8df97f9264","run":"run_305f0929368e6991b5d48a23","step":"each"},"settled":true}}');
INSERT INTO runs VALUES(1,4,NULL,NULL,6,'{"id":"run_926e3279907e50f7183a30dd","step":"each","key":"item[2]","claimedAt":"2027-01-04T17:26:53.47Z","heartbeatAt":"2027-01-04T17:26:53.48Z","endedAt":"2027-01-04T17:26:53.48Z","outcome":"ok","principal":"up","holder":{"kind":"exec","id":"box:23498"},"contacted":true,"replies":{"item[2].out":{"digest":"KyTsRYuIF05Pdjl9LGRJ","outcome":"green"}}}');
INSERT INTO runs VALUES(2,1,NULL,NULL,3,'{"id":"run_4fefdc3b75443501592aaddf","step":"build","claimedAt":"2027-01-04T17:26:53.817Z","heartbeatAt":"2027-01-04T17:26:53.854Z","endedAt":"2027-01-04T17:26:53.854Z","outcome":"ok","principal":"runner","holder":{"kind":"exec","id":"box:23554"},"contacted":true,"replies":{"binary":{"digest":"6/koFgos4DMEoG5fI/bC","outcome":"green"}},"note":"built v1"}');
INSERT INTO runs VALUES(2,2,NULL,NULL,7,'{"id":"run_82ec43901594b2789fd1830b","step":"ship","claimedAt":"2027-01-04T17:26:58.121Z","heartbeatAt":"2027-01-04T17:26:58.129Z","endedAt":"2027-01-04T17:26:58.129Z","outcome":"ok","principal":"runner","holder":{"kind":"exec","id":"box:23574"},"contacted":true,"replies":{"shipped":{"digest":"/1Nwut+gG1Xb6Vun7OzJ","outcome":"green"}},"note":"shipped"}');
INSERT INTO runs VALUES(3,1,NULL,NULL,3,'{"id":"run_2c88da6c3ff7ab18cf7eeaf1","step":"build","claimedAt":"2027-01-04T17:26:53.922Z","heartbeatAt":"2027-01-04T17:26:53.937Z","endedAt":"2027-01-04T17:26:53.937Z","outcome":"ok","principal":"runner","holder":{"kind":"exec","id":"box:23554"},"contacted":true,"replies":{"binary":{"digest":"N3dg/wdik2n9oHWkFeLd","outcome":"green"}},"note":"built v2"}');
INSERT INTO runs VALUES(4,1,NULL,NULL,3,'{"id":"run_5b072198397ab855f30a2617","step":"list","claimedAt":"2027-01-04T17:26:54.022Z","heartbeatAt":"2027-01-04T17:26:54.034Z","endedAt":"2027-01-04T17:26:54.034Z","outcome":"ok","principal":"runner","holder":{"kind":"exec","id":"box:23554"},"contacted":true,"replies":{"item.sealed":{"digest":"LnBw6fdMRp2J0YyFkBYK","outcome":"green"}},"emitted":3}');
INSERT INTO runs VALUES(4,2,NULL,NULL,4,'{"id":"run_785b82a22b7eabac8f838694","step":"each","key":"item[0]","claimedAt":"2027-01-04T17:26:54.034Z","heartbeatAt":"2027-01-04T17:26:54.045Z","endedAt":"2027-01-04T17:26:54.045Z","outcome":"ok","principal":"runner","holder":{"kind":"exec","id":"box:23554"},"contacted":true,"replies":{"item[0].out":{"digest":"HkYD7XnISJiAbZeY9kro","outcome":"green"}}}');
INSERT INTO runs VALUES(4,3,NULL,NULL,5,'{"id":"run_ee3a9265c03b6577aeac0dbc","step":"each","key":"item[1]","claimedAt":"2027-01-04T17:26:54.045Z","heartbeatAt":"2027-01-04T17:26:54.063Z","endedAt":"2027-01-04T17:26:54.063Z","outcome":"failed","principal":"runner","holder":{"kind":"exec","id":"box:23554"},"contacted":true,"replies":{"item[1].out":{"digest":"ci9HexVvCBZWuz2VNFcH","outcome":"submitted"}},"note":"it exited with code 1","setback":{"kind":"failed","receipt":{"kind":"command-receipt","command":"test $OWENWORK_ITEM_N != 2","exitCode":1,"outputHash":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","stdoutBytes":0,"stderrBytes":0,"outputTail":"","startedAt":1799083614061,"finishedAt":1799083614062,"durationMs":1,"orchestrator":"box:23554","workflow":"wf_392f3c7f2b75c11f4a580bea","run":"run_ee3a9265c03b6577aeac0dbc","step":"each"},"settled":true}}');
INSERT INTO runs VALUES(4,4,NULL,NULL,6,'{"id":"run_92c944fd3a83322d15291a79","step":"each","key":"item[2]","claimedAt":"2027-01-04T17:26:54.063Z","heartbeatAt":"2027-01-04T17:26:54.077Z","endedAt":"2027-01-04T17:26:54.077Z","outcome":"ok","principal":"runner","holder":{"kind":"exec","id":"box:23574"},"contacted":true,"replies":{"item[2].out":{"digest":"NxCeqywDGWHnPuLVUZYd","outcome":"green"}}}');
INSERT INTO runs VALUES(5,1,NULL,NULL,3,'{"id":"run_30f358265e909eedfb6b157e","step":"ask","claimedAt":"2027-01-04T17:26:54.022Z","heartbeatAt":"2027-01-04T17:26:54.053Z","endedAt":"2027-01-04T17:26:54.053Z","outcome":"ok","principal":"runner","holder":{"kind":"exec","id":"box:23574"},"contacted":true,"replies":{"question":{"digest":"F5me6E/luEFmoIc/ZTQl","outcome":"green"}}}');
CREATE TABLE offers (
    instance INTEGER NOT NULL,
    step     TEXT    NOT NULL,
    queue    TEXT    NOT NULL,
    scope    TEXT    NOT NULL,
    ready_at INTEGER NOT NULL,
    position INTEGER NOT NULL,
    -- Whether the step is a map that several runs may work on at once.
    several  BOOLEAN NOT NULL,
    PRIMARY KEY (instance, step, queue)
) WITHOUT ROWID;
INSERT INTO offers VALUES(6,'solve',':gpu:command','',1799083614053,0,0);
CREATE TABLE presence (
    principal TEXT    NOT NULL,
    name      TEXT    NOT NULL,
    seen_at   INTEGER NOT NULL,
    doc       TEXT    NOT NULL,
    PRIMARY KEY (principal, name)
) WITHOUT ROWID;
INSERT INTO presence VALUES('runner','box/work',1799083613808,'{"name":"box/work","serve_pools":["default"],"conductor_id":"cnd_f683ffdd-6e63-4c5e-b5b9-c67684a5607e","started_at":1799083613798}');
CREATE TABLE attendance (
    principal TEXT    NOT NULL,
    name      TEXT    NOT NULL,
    pool      TEXT    NOT NULL,
    seen_at   INTEGER NOT NULL,
    PRIMARY KEY (principal, name, pool)
) WITHOUT ROWID;
INSERT INTO attendance VALUES('runner','box/work','default',1799083613808);
CREATE TABLE principals (
    name  TEXT PRIMARY KEY,
    code  TEXT NOT NULL UNIQUE,
    token TEXT UNIQUE,
    doc   TEXT NOT NULL
);
INSERT INTO principals VALUES('runner','eff0f690ac8ecc01e65bc6ffbd133c255b0bd7ff7e094f60d19a2122e7bf6465','df6f33dc6f64965f13d45ecc62276982012b70960192fa9e19432f317dd9d8b8','{"role":"agent","pools":["default"],"expiresAt":"2027-01-05T17:26:53.712Z","joinedAt":"2027-01-04T17:26:53.749Z","device":{"hostname":"box","platform":"linux"}}');
CREATE TABLE logs (
    instance INTEGER NOT NULL,
    run      INTEGER NOT NULL,
    ends     INTEGER NOT NULL,
    begins   INTEGER NOT NULL,
    data     BLOB    NOT NULL,
    PRIMARY KEY (instance, run, ends)
);
INSERT INTO logs VALUES(2,1,9,0,X'6275696c742076310a');
INSERT INTO logs VALUES(3,1,9,0,X'6275696c742076320a');
INSERT INTO logs VALUES(2,2,8,0,X'736869707065640a');
CREATE TABLE needs (
    instance INTEGER NOT NULL,
    step     TEXT    NOT NULL,
    state    TEXT    NOT NULL,
    since    INTEGER NOT NULL,
    PRIMARY KEY (instance, step)
) WITHOUT ROWID;
INSERT INTO needs VALUES(1,'each','failed',1799083613470);
INSERT INTO needs VALUES(3,'approve','approval',1799083613937);
INSERT INTO needs VALUES(4,'each','failed',1799083614063);
CREATE TABLE overviews (
    instance INTEGER PRIMARY KEY,
    name     TEXT NOT NULL,
    state    TEXT NOT NULL,
    doc      TEXT NOT NULL
);
INSERT INTO overviews VALUES(1,'batch','failed','{"workflow":"wf_b7ec5622a8d55a8df97f9264","def":"batch","state":"failed","createdAt":1799083613362,"stepsDone":1,"stepCount":3,"since":"2027-01-04T17:26:53.48Z","ofUp":true}');
INSERT INTO overviews VALUES(2,'release','done','{"workflow":"wf_e26f06a90f7e460d39e0461f","def":"release","state":"done","createdAt":1799083613797,"stepsDone":3,"stepCount":3,"since":"2027-01-04T17:26:58.129Z"}');
INSERT INTO overviews VALUES(3,'release','waiting','{"workflow":"wf_e3ddd3192db7523523d2beae","def":"release","state":"waiting","createdAt":1799083613899,"stepsDone":1,"stepCount":3,"since":"2027-01-04T17:26:53.937Z"}');
INSERT INTO overviews VALUES(4,'batch','failed','{"workflow":"wf_392f3c7f2b75c11f4a580bea","def":"batch","state":"failed","createdAt":1799083613950,"stepsDone":1,"stepCount":3,"since":"2027-01-04T17:26:54.077Z"}');
INSERT INTO overviews VALUES(5,'outer','running','{"workflow":"wf_a609f657ffee34be32b23aab","def":"outer","state":"running","createdAt":1799083614001,"stepsDone":0,"stepCount":3,"since":"2027-01-04T17:26:54.001Z"}');
CREATE TABLE passes (
    secret     TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    doc        TEXT    NOT NULL
);
INSERT INTO passes VALUES('fc7815f8450b9ad14779393a1a38f1919014463ed7077c75d1ce977521a43425',1799170013612,'{}');
CREATE TABLE dashboard (
    id     INTEGER PRIMARY KEY,
    origin TEXT NOT NULL
);
INSERT INTO dashboard VALUES(1,'http://127.0.0.1:44243');
CREATE TABLE subscription (
    id   INTEGER PRIMARY KEY,
    ends INTEGER NOT NULL
);
CREATE TABLE notices (
    seq    INTEGER PRIMARY KEY AUTOINCREMENT,
    due_at INTEGER NOT NULL,
    tries  INTEGER NOT NULL,
    doc    TEXT    NOT NULL
);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('goose_db_version',2);
INSERT INTO sqlite_sequence VALUES('instances',6);
INSERT INTO sqlite_sequence VALUES('notices',0);
CREATE INDEX instances_by_root ON instances (root) WHERE root IS NOT NULL;
CREATE INDEX instances_by_tag ON instances (tag, seq) WHERE tag IS NOT NULL;
CREATE INDEX instances_by_due ON instances (scope, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX instances_unfinished ON instances (seq) WHERE NOT finished;
CREATE INDEX artifacts_by_revision ON artifacts (instance, revision);
CREATE INDEX runs_by_revision ON runs (instance, revision);
CREATE INDEX runs_by_request ON runs (request) WHERE request IS NOT NULL;
CREATE INDEX runs_by_session ON runs (session) WHERE session IS NOT NULL;
CREATE INDEX offers_by_queue ON offers (scope, queue, ready_at, instance, position);
CREATE INDEX attendance_by_pool ON attendance (pool, seen_at);
CREATE INDEX needs_by_age ON needs (since, instance, step);
CREATE INDEX overviews_by_state ON overviews (state, instance);
CREATE INDEX overviews_by_name ON overviews (name, state, instance);
CREATE INDEX passes_by_expiry ON passes (expires_at);
CREATE INDEX notices_by_due ON notices (due_at, seq);
COMMIT;
