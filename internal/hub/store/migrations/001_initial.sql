-- This is SQLite's dialect. PostgreSQL reads it through postgresTypes, which needs the types in capitals.
-- Times are milliseconds since the epoch. A `doc` is JSON that no query looks inside.

CREATE TABLE definitions (
    hash TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
);

CREATE TABLE versions (
    name       TEXT    NOT NULL,
    version    INTEGER NOT NULL,
    definition TEXT    NOT NULL,
    PRIMARY KEY (name, version)
) WITHOUT ROWID;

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
CREATE INDEX instances_by_root ON instances (root) WHERE root IS NOT NULL;
CREATE INDEX instances_by_tag ON instances (tag, seq) WHERE tag IS NOT NULL;
CREATE INDEX instances_by_due ON instances (scope, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX instances_unfinished ON instances (seq) WHERE NOT finished;

CREATE TABLE artifacts (
    instance INTEGER NOT NULL,
    path     TEXT    NOT NULL,
    version  INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    doc      TEXT    NOT NULL,
    PRIMARY KEY (instance, path)
) WITHOUT ROWID;
CREATE INDEX artifacts_by_revision ON artifacts (instance, revision);

-- A value is written once, so a change of state never copies it and an order can refer to it.
CREATE TABLE artifact_values (
    instance INTEGER NOT NULL,
    path     TEXT    NOT NULL,
    version  INTEGER NOT NULL,
    value    TEXT    NOT NULL,
    PRIMARY KEY (instance, path, version)
);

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
CREATE INDEX runs_by_revision ON runs (instance, revision);
CREATE INDEX runs_by_request ON runs (request) WHERE request IS NOT NULL;
CREATE INDEX runs_by_session ON runs (session) WHERE session IS NOT NULL;

-- What can be claimed, and from when: a row for each step and each queue that it is on.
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
CREATE INDEX offers_by_queue ON offers (scope, queue, ready_at, instance, position);

CREATE TABLE presence (
    principal TEXT    NOT NULL,
    name      TEXT    NOT NULL,
    seen_at   INTEGER NOT NULL,
    doc       TEXT    NOT NULL,
    PRIMARY KEY (principal, name)
) WITHOUT ROWID;

-- The pools that each row of presence serves, so that finding one proxy for a pool does not read them all.
CREATE TABLE attendance (
    principal TEXT    NOT NULL,
    name      TEXT    NOT NULL,
    pool      TEXT    NOT NULL,
    seen_at   INTEGER NOT NULL,
    PRIMARY KEY (principal, name, pool)
) WITHOUT ROWID;
CREATE INDEX attendance_by_pool ON attendance (pool, seen_at);

-- A code and a token are stored only as their SHA-256.
CREATE TABLE principals (
    name  TEXT PRIMARY KEY,
    code  TEXT NOT NULL UNIQUE,
    token TEXT UNIQUE,
    doc   TEXT NOT NULL
);

-- What a run printed, in pieces. A piece's data is masked, so it may be shorter than ends - begins.
CREATE TABLE logs (
    instance INTEGER NOT NULL,
    run      INTEGER NOT NULL,
    ends     INTEGER NOT NULL,
    begins   INTEGER NOT NULL,
    data     BLOB    NOT NULL,
    PRIMARY KEY (instance, run, ends)
);

-- The steps and inputs that only a person can move on.
CREATE TABLE needs (
    instance INTEGER NOT NULL,
    step     TEXT    NOT NULL,
    state    TEXT    NOT NULL,
    since    INTEGER NOT NULL,
    PRIMARY KEY (instance, step)
) WITHOUT ROWID;
CREATE INDEX needs_by_age ON needs (since, instance, step);

-- Each instance that no other has called, in one line: enough to list it without loading it.
CREATE TABLE overviews (
    instance INTEGER PRIMARY KEY,
    name     TEXT NOT NULL,
    state    TEXT NOT NULL,
    doc      TEXT NOT NULL
);
CREATE INDEX overviews_by_state ON overviews (state, instance);
CREATE INDEX overviews_by_name ON overviews (name, state, instance);

-- The dashboard's one-time links, and the sessions that they become. A secret is stored only as its SHA-256.
CREATE TABLE passes (
    secret     TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    doc        TEXT    NOT NULL
);
CREATE INDEX passes_by_expiry ON passes (expires_at);

-- One row at most: where browsers reach the hub, as `hub serve` last said.
CREATE TABLE dashboard (
    id     INTEGER PRIMARY KEY,
    origin TEXT NOT NULL
);

-- One row at most: until when a hub with --notify wants notices kept.
CREATE TABLE subscription (
    id   INTEGER PRIMARY KEY,
    ends INTEGER NOT NULL
);

-- What is still to be posted. A hub that takes one moves its due_at, which keeps the others off.
CREATE TABLE notices (
    seq    INTEGER PRIMARY KEY AUTOINCREMENT,
    due_at INTEGER NOT NULL,
    tries  INTEGER NOT NULL,
    doc    TEXT    NOT NULL
);
CREATE INDEX notices_by_due ON notices (due_at, seq);
