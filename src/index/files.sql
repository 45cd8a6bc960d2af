-- For each harness, the digest of its files' keys and stamps, which tells at a glance that nothing has changed.
CREATE TABLE digests (harness TEXT PRIMARY KEY, digest INTEGER NOT NULL) STRICT;

CREATE TABLE files (
    file INTEGER PRIMARY KEY, -- a hash of the path, which is the same in both databases
    harness TEXT NOT NULL,
    stamp INTEGER -- a hash of inode, size and times; null while the file needs another look
) STRICT;

-- How far a file has been read.
CREATE TABLE positions (
    file INTEGER PRIMARY KEY,
    position TEXT NOT NULL -- JSON
) STRICT;

-- Has a row while the file's bytes may still hold text that was deleted from its tables.
CREATE TABLE erasures (only_row INTEGER PRIMARY KEY) STRICT;
