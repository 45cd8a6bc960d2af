CREATE TABLE sessions (
    file INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    path TEXT NOT NULL,
    id TEXT NOT NULL,
    name TEXT,
    cwd TEXT,
    model TEXT,
    title TEXT,
    origin_file TEXT, -- the session that it is a fork of, by its path
    origin TEXT, -- or by its id
    delegator TEXT, -- the id of the session that it is a delegate of
    owner TEXT, -- the id of the session that it is a subagent of
    messages INTEGER NOT NULL,
    cost REAL NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    started_at INTEGER,
    updated_at INTEGER NOT NULL,
    id_end TEXT NOT NULL -- its last 8 characters
) STRICT;
CREATE INDEX sessions_by_time ON sessions (updated_at);
CREATE INDEX sessions_by_id ON sessions (id);
CREATE INDEX sessions_by_end ON sessions (id_end);
CREATE INDEX sessions_by_name ON sessions (name) WHERE name IS NOT NULL;
CREATE INDEX sessions_by_owner ON sessions (owner) WHERE owner IS NOT NULL;
CREATE INDEX sessions_by_path ON sessions (path);

CREATE TABLE charges (
    file INTEGER NOT NULL,
    model TEXT NOT NULL,
    packed BLOB NOT NULL -- see charges.rs
) STRICT;
CREATE INDEX charges_by_file ON charges (file);

CREATE TABLE problems (
    file INTEGER NOT NULL,
    text TEXT NOT NULL,
    told INTEGER NOT NULL DEFAULT 0
) STRICT;
