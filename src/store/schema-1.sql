-- `runs`, `calls` and `scores` are a cache of the journals. Times are Unix milliseconds.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    journal_bytes INTEGER NOT NULL,
    workflow TEXT NOT NULL,
    title TEXT NOT NULL,
    dir TEXT NOT NULL,
    created INTEGER NOT NULL,
    status TEXT NOT NULL,
    -- The journal has no last word, so the status holds only while the run has a host.
    open INTEGER NOT NULL,
    resumable INTEGER NOT NULL,
    phase TEXT,
    cost_usd REAL,
    unresolved INTEGER NOT NULL
);

CREATE TABLE calls (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    at INTEGER NOT NULL,
    agent TEXT NOT NULL,
    base TEXT NOT NULL,
    cli TEXT NOT NULL,
    seconds REAL,
    input INTEGER,
    output INTEGER,
    -- Whether the agent itself failed. Null for a call that was cancelled or never ended.
    failed INTEGER,
    cost_usd REAL
);
CREATE INDEX calls_by_run ON calls (run);
CREATE INDEX calls_by_time ON calls (at);

CREATE TABLE scores (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    repository TEXT NOT NULL,
    agent TEXT NOT NULL,
    confirmed INTEGER NOT NULL,
    alone INTEGER NOT NULL,
    refuted INTEGER NOT NULL,
    cost_usd REAL
);
CREATE INDEX scores_by_run ON scores (run);

CREATE TABLE teams (name TEXT PRIMARY KEY COLLATE NOCASE, members TEXT NOT NULL, lead TEXT, created INTEGER NOT NULL);

CREATE TABLE trust (path TEXT PRIMARY KEY, digest TEXT NOT NULL);

-- The exchanges of each `send --session`. `conversation` is the CLI's id for all of them up to that one.
CREATE TABLE sessions (
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    run TEXT NOT NULL UNIQUE,
    place TEXT NOT NULL,
    prompt TEXT NOT NULL,
    answer TEXT NOT NULL,
    conversation TEXT
);
CREATE INDEX sessions_by_name ON sessions (name, agent);

-- The teams' tasks and messages. Only a message has a sender.
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    team TEXT NOT NULL COLLATE NOCASE,
    sender TEXT,
    owner TEXT,
    reply_to INTEGER,
    text TEXT NOT NULL,
    created INTEGER NOT NULL,
    status TEXT NOT NULL,
    -- Who took it last, and in which run. It is theirs only while that run has a host.
    worker TEXT,
    run TEXT,
    result TEXT
);
CREATE INDEX items_by_team ON items (team, status);
CREATE TABLE documents (shelf TEXT NOT NULL, key TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (shelf, key));
