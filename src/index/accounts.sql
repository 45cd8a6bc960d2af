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
    cost REAL, -- with the tokens, what its harness has recorded; null if its calls need prices
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    started_at INTEGER,
    updated_at INTEGER NOT NULL,
    id_end TEXT NOT NULL, -- its last 8 characters
    part INTEGER NOT NULL, -- tells apart the files of one session, and is the same for copies of a file
    account INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_time ON sessions (updated_at);
CREATE INDEX sessions_by_id ON sessions (id);
CREATE INDEX sessions_by_end ON sessions (id_end);
CREATE INDEX sessions_by_name ON sessions (name) WHERE name IS NOT NULL;
CREATE INDEX sessions_by_owner ON sessions (owner) WHERE owner IS NOT NULL;
CREATE INDEX sessions_by_path ON sessions (path);

-- The tables from here to `subtotals` are those of costs/. Their blobs are packed by costs/account.rs.
CREATE TABLE accounts (
    account INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    file INTEGER, -- null once it has gone
    is_left_out INTEGER NOT NULL, -- its file is still there, in a folder that pix does not read now
    payer BLOB NOT NULL
) STRICT;
CREATE INDEX accounts_by_harness ON accounts (harness, is_left_out);

-- A row for each stretch of a file that was read, since a row for each call would be much of the time of a build.
CREATE TABLE calls (account INTEGER NOT NULL, packed BLOB NOT NULL) STRICT;
CREATE INDEX calls_by_account ON calls (account);

CREATE TABLE unsettled (account INTEGER PRIMARY KEY) STRICT;

CREATE TABLE settlements (
    account INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    marks BLOB NOT NULL, -- see costs/copies.rs
    counted BLOB NOT NULL -- for each call, false if it is a copy
) STRICT;

CREATE TABLE subtotals (
    harness TEXT NOT NULL,
    account INTEGER NOT NULL,
    packed BLOB NOT NULL,
    PRIMARY KEY (harness, account)
) STRICT, WITHOUT ROWID;

CREATE TABLE problems (
    file INTEGER NOT NULL,
    text TEXT NOT NULL,
    told INTEGER NOT NULL DEFAULT 0
) STRICT;
