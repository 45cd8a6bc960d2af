CREATE TABLE messages (
    seq INTEGER PRIMARY KEY, -- the order of arrival
    id TEXT NOT NULL UNIQUE,
    session TEXT NOT NULL,
    sender TEXT,
    mode TEXT NOT NULL,
    state TEXT NOT NULL,
    answer TEXT,
    reason TEXT,
    owner TEXT, -- the running Pi that is to deliver it, as one session can be open twice
    created_at INTEGER NOT NULL, -- Unix milliseconds
    updated_at INTEGER NOT NULL
) STRICT;

CREATE INDEX unfinished_messages ON messages (session, seq) WHERE state IN ('queued', 'accepted', 'delivered');

-- Apart from the message, so that a change of state does not rewrite megabytes.
CREATE TABLE message_texts (
    seq INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE plugin_store (
    plugin TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, -- JSON
    PRIMARY KEY (plugin, key)
) STRICT;
