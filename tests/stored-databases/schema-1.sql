PRAGMA user_version = 1;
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
INSERT INTO runs VALUES ('@ROOM_RUN@', 3883, 'room', '#den', '@ROOT@/project/workspace/shop', 1799083877301, 'waiting', 1, 1, 'conversation', NULL, 0);
INSERT INTO runs VALUES ('20270104-173020-9kbc', 9700, 'review', 'Local changes', '@ROOT@/project', 1799083820758, 'done', 0, 0, 'findings', NULL, 1);
INSERT INTO runs VALUES ('20270104-173117-12eh', 4854, 'team-work', 'The list of crew', '@ROOT@/project', 1799083877562, 'done', 0, 0, 'work', NULL, 0);
INSERT INTO runs VALUES ('20270104-173117-74aw', 1541, 'send', 'Tom', '@ROOT@/project', 1799083877475, 'done', 0, 0, 'answer', NULL, 0);
INSERT INTO calls VALUES ('@ROOM_RUN@', 1799083877318, 'polly', 'polly', 'command', 0.012, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('@ROOM_RUN@', 1799083877372, 'polly', 'polly', 'command', 0.008, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173020-9kbc', 1799083820825, 'ann', 'ann', 'command', 0.013, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173020-9kbc', 1799083820827, 'bob', 'bob', 'command', 0.01, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173020-9kbc', 1799083820829, 'cy', 'cy', 'command', 0.01, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173020-9kbc', 1799083820860, 'mod', 'mod', 'command', 0.006, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173117-12eh', 1799083877592, 'ann', 'ann', 'command', 0.008, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173117-12eh', 1799083877594, 'bob', 'bob', 'command', 0.011, NULL, NULL, 0, NULL);
INSERT INTO calls VALUES ('20270104-173117-74aw', 1799083877490, 'own', 'own', 'command', 0.007, NULL, NULL, 0, NULL);
INSERT INTO scores VALUES ('20270104-173020-9kbc', '@ROOT@/project', 'cy', 1, 0, 0, NULL);
INSERT INTO scores VALUES ('20270104-173020-9kbc', '@ROOT@/project', 'ann', 1, 0, 0, NULL);
INSERT INTO scores VALUES ('20270104-173020-9kbc', '@ROOT@/project', 'bob', 1, 0, 0, NULL);
INSERT INTO scores VALUES ('20270104-173020-9kbc', '@ROOT@/project', 'mod', 0, 0, 0, NULL);
INSERT INTO teams VALUES ('crew', 'ann
bob', 'mod', 1799083877511);
INSERT INTO trust VALUES ('@ROOT@/project/magui.toml', '6062ffdcf86b24a57d4769f9aebdc492eaf76cccc263eda7673d926fb38193bf');
INSERT INTO trust VALUES ('@ROOT@/project/.env', '2d45386ea1d8d0070a7ded9bb3e97067155582962b6d9383e44d75d76eb38de9');
INSERT INTO sessions VALUES ('pets', 'own', '20270104-173117-74aw', 'ReadOnly in @ROOT@/project', 'Tom', 'words of own in answer', NULL);
INSERT INTO items VALUES (1, 'crew', NULL, 'ann', NULL, 'Cook', 1799083877525, 'done', 'ann', '20270104-173117-12eh', 'words of ann in task/1');
INSERT INTO items VALUES (2, 'crew', 'user', 'bob', NULL, 'Ready?', 1799083877538, 'done', 'bob', '20270104-173117-12eh', 'words of bob in mail/2');
INSERT INTO items VALUES (3, 'crew', 'bob', 'user', 2, 'words of bob in mail/2', 1799083877609, 'done', NULL, NULL, NULL);
INSERT INTO items VALUES (4, 'crew', NULL, 'bob', NULL, 'Wash', 1799083877623, 'pending', NULL, NULL, NULL);
INSERT INTO documents VALUES ('discord/900000000000000001/pass', 'user/800000000000000002', '{"holder":"User","id":800000000000000002,"added_by":"800000000000000001"}');
INSERT INTO documents VALUES ('discord/900000000000000001/project', '910000000000000005', '{"category":"910000000000000005","guild":"900000000000000002","name":"shop","workspace":"@ROOT@/project/workspace/shop","mode":"Default"}');
INSERT INTO documents VALUES ('discord/900000000000000001/room', '910000000000000008', '{"channel":"910000000000000008","guild":"900000000000000002","name":"den","agent":"polly","mode":"AcceptEdits","workspace":{"dir":"@ROOT@/project/workspace/shop","is_own":false},"project":null,"autosend":false,"created":"2027-01-04T17:31:17.286414736Z","creator":"800000000000000001","run":"@ROOM_RUN@","buffer":[{"message":"910000000000000021","author":"olga","text":"plums","files":[]}],"sending":null,"heard":"910000000000000021","uploads":[],"own_words":[]}');
INSERT INTO documents VALUES ('discord/900000000000000001/feed', '@ROOM_RUN@', '{"run":"@ROOM_RUN@","channel":"910000000000000008","told":24,"progress":null,"questions":{}}');
