PRAGMA user_version = 3;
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
, details TEXT);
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
CREATE TABLE dismissals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repository TEXT NOT NULL,
    path TEXT,
    line INTEGER,
    title TEXT NOT NULL,
    detail TEXT NOT NULL,
    reason TEXT NOT NULL,
    created INTEGER NOT NULL,
    digest TEXT NOT NULL,
    length INTEGER,
    lines_before INTEGER NOT NULL
);
INSERT INTO runs VALUES ('@ROOM_RUN@', 4337, 'room', '#den', '@ROOT@/project/workspace/shop', 1799466679521, 'waiting', 1, 1, 'conversation', NULL, 0, '{"agents":["polly"],"branch":null,"checks":null,"diff":null,"has_work":false,"repository":"shop","tests":null,"updated":"2027-01-09T03:51:19.643575872Z"}');
INSERT INTO runs VALUES ('20270109-035120-w8kt', 5166, 'team-work', 'The list of crew', '@ROOT@/project', 1799466680823, 'done', 0, 0, 'work', NULL, 0, '{"agents":["ann","bob"],"branch":null,"checks":null,"diff":null,"has_work":false,"repository":"project","tests":null,"updated":"2027-01-09T03:51:20.894366023Z"}');
INSERT INTO runs VALUES ('20270104-173020-9kbc', 9700, 'review', 'Local changes', '@ROOT@/project', 1799083820758, 'done', 0, 0, 'findings', NULL, 1, '{"agents":["ann","bob","cy"],"branch":null,"checks":null,"diff":null,"has_work":false,"repository":"project","tests":null,"updated":"2027-01-04T17:30:20.895996443Z"}');
INSERT INTO runs VALUES ('20270109-035120-pvh2', 1656, 'send', 'Tom', '@ROOT@/project', 1799466680685, 'done', 0, 0, 'answer', NULL, 0, '{"agents":["own"],"branch":null,"checks":null,"diff":null,"has_work":false,"repository":"project","tests":null,"updated":"2027-01-09T03:51:20.732972178Z"}');
INSERT INTO calls VALUES ('@ROOM_RUN@', 1799466679572, 'polly', 'polly', 'command', 0.014, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('@ROOM_RUN@', 1799466679622, 'polly', 'polly', 'command', 0.015, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270109-035120-w8kt', 1799466680866, 'ann', 'ann', 'command', 0.012, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270109-035120-w8kt', 1799466680872, 'bob', 'bob', 'command', 0.011, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173020-9kbc', 1799083820825, 'ann', 'ann', 'command', 0.013, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173020-9kbc', 1799083820827, 'bob', 'bob', 'command', 0.01, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173020-9kbc', 1799083820829, 'cy', 'cy', 'command', 0.01, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173020-9kbc', 1799083820860, 'mod', 'mod', 'command', 0.006, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270109-035120-pvh2', 1799466680717, 'own', 'own', 'command', 0.009, NULL, NULL, 0, NULL);
INSERT INTO scores VALUES ('20270104-173020-9kbc', '@ROOT@/project', 'mod', 0, 0, 0, NULL);
INSERT INTO scores VALUES ('20270104-173020-9kbc', '@ROOT@/project', 'cy', 1, 0, 0, NULL);
INSERT INTO scores VALUES ('20270104-173020-9kbc', '@ROOT@/project', 'ann', 1, 0, 0, NULL);
INSERT INTO scores VALUES ('20270104-173020-9kbc', '@ROOT@/project', 'bob', 1, 0, 0, NULL);
INSERT INTO teams VALUES ('crew', 'ann
bob', 'mod', 1799466680756);
INSERT INTO trust VALUES ('@ROOT@/project/magui.toml', '6062ffdcf86b24a57d4769f9aebdc492eaf76cccc263eda7673d926fb38193bf');
INSERT INTO trust VALUES ('@ROOT@/project/.env', '2d45386ea1d8d0070a7ded9bb3e97067155582962b6d9383e44d75d76eb38de9');
INSERT INTO sessions VALUES ('pets', 'own', '20270109-035120-pvh2', 'ReadOnly in @ROOT@/project', 'Tom', 'words of own in answer', NULL);
INSERT INTO items VALUES (1, 'crew', NULL, 'ann', NULL, 'Cook', 1799466680777, 'done', 'ann', '20270109-035120-w8kt', 'words of ann in task/1');
INSERT INTO items VALUES (2, 'crew', 'user', 'bob', NULL, 'Ready?', 1799466680798, 'done', 'bob', '20270109-035120-w8kt', 'words of bob in mail/2');
INSERT INTO items VALUES (3, 'crew', 'bob', 'user', 2, 'words of bob in mail/2', 1799466680888, 'done', NULL, NULL, NULL);
INSERT INTO items VALUES (4, 'crew', NULL, 'bob', NULL, 'Wash', 1799466680915, 'pending', NULL, NULL, NULL);
INSERT INTO documents VALUES ('discord/900000000000000001/pass', 'user/800000000000000002', '{"added_by":"800000000000000001","holder":"User","id":800000000000000002}');
INSERT INTO documents VALUES ('discord/900000000000000001/project', '910000000000000005', '{"category":"910000000000000005","guild":"900000000000000002","mode":"Default","name":"shop","workspace":"@ROOT@/project/workspace/shop"}');
INSERT INTO documents VALUES ('discord/900000000000000001/room', '910000000000000008', '{"agent":"polly","autosend":false,"buffer":[{"author":"olga","files":[],"message":"910000000000000022","text":"plums"}],"channel":"910000000000000008","created":"2027-01-09T03:51:19.507097483Z","creator":"800000000000000001","guild":"900000000000000002","heard":"910000000000000022","mode":"AcceptEdits","name":"den","own_words":[],"project":null,"run":"@ROOM_RUN@","sending":null,"uploads":[],"workspace":{"dir":"@ROOT@/project/workspace/shop","is_own":false}}');
INSERT INTO documents VALUES ('discord/900000000000000001/feed', '@ROOM_RUN@', '{"channel":"910000000000000008","progress":null,"questions":{},"run":"@ROOM_RUN@","told":26}');
INSERT INTO dismissals VALUES (1, 'acme/demo', 'a.rs', 3, 'A leak', '', 'Freed at exit', 0, '00', 13, 2);
