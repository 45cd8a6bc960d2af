-- One row: the digest of all files' keys and stamps, which tells at a glance that nothing has changed.
CREATE TABLE whole (digest INTEGER) STRICT;
INSERT INTO whole VALUES (NULL);

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    key INTEGER NOT NULL UNIQUE, -- a hash of the path
    stamp INTEGER -- a hash of inode, size and times; null while the file needs another look
) STRICT;

-- How far a file has been read.
CREATE TABLE positions (
    file INTEGER PRIMARY KEY,
    position TEXT NOT NULL -- JSON
) STRICT;

CREATE TABLE sessions (
    file INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    id TEXT NOT NULL,
    name TEXT,
    cwd TEXT,
    model TEXT,
    title TEXT,
    parent TEXT, -- a path
    messages INTEGER NOT NULL,
    cost REAL NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    started_at INTEGER,
    updated_at INTEGER NOT NULL,
    id_end TEXT NOT NULL, -- its last 8 characters
    delegator TEXT -- the id of the session that it is a delegate of
) STRICT;
CREATE INDEX sessions_by_time ON sessions (updated_at);
CREATE INDEX sessions_by_id ON sessions (id);
CREATE INDEX sessions_by_end ON sessions (id_end);
CREATE INDEX sessions_by_name ON sessions (name) WHERE name IS NOT NULL;
CREATE INDEX sessions_by_path ON sessions (path);

-- The words alone. A snippet is read from the session's file, at the offset that `places` has.
CREATE VIRTUAL TABLE words USING fts5(text, content = '', contentless_delete = 1, tokenize = 'ascii');
INSERT INTO words (words, rank) VALUES ('hashsize', 16777216);
INSERT INTO words (words, rank) VALUES ('crisismerge', 500);
INSERT INTO words (words, rank) VALUES ('pgsz', 16000);

-- A run of rowids in `words` that belong to one file. Packed, since a row for each would slow a build by a sixth.
CREATE TABLE places (
    last INTEGER PRIMARY KEY,
    first INTEGER NOT NULL,
    file INTEGER NOT NULL,
    packed BLOB NOT NULL -- see places.rs
) STRICT;
CREATE INDEX places_by_file ON places (file);

CREATE TABLE charges (
    file INTEGER NOT NULL,
    model TEXT NOT NULL,
    packed BLOB NOT NULL -- see stats.rs
) STRICT;
CREATE INDEX charges_by_file ON charges (file);

CREATE TABLE problems (
    file INTEGER NOT NULL,
    text TEXT NOT NULL,
    told INTEGER NOT NULL DEFAULT 0
) STRICT;
