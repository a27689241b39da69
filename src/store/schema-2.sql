-- Findings that the user dismissed with a reason. The last three columns are the stamp of the code around each.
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
