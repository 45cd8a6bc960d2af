-- A dump of a state.db in format 1. Every later pix must open it, so it never changes.
PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE message_texts (
    seq INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    text TEXT NOT NULL
) STRICT;
INSERT INTO "message_texts" VALUES(2,'Grüße, still there?');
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
INSERT INTO "messages" VALUES(1,'done','0199aaaa-0000-7000-8000-000000000001',NULL,'steer','answered','Port 8080.',NULL,NULL,1790000000000,1790000001000);
INSERT INTO "messages" VALUES(2,'waiting','0199aaaa-0000-7000-8000-000000000001',NULL,'follow_up','queued',NULL,NULL,NULL,1790000002000,1790000002000);
CREATE TABLE plugin_store (
    plugin TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, -- JSON
    PRIMARY KEY (plugin, key)
) STRICT;
INSERT INTO "plugin_store" VALUES('watch','3fa91c20','{"id":"3fa91c20","session":"0199aaaa-0000-7000-8000-000000000001","command":["date","+%Y"],"every":3600,"created_at":"2026-09-21T14:13:20.000Z","runs":0}');
CREATE INDEX unfinished_messages ON messages (session, seq) WHERE state IN ('queued', 'accepted', 'delivered');
COMMIT;
PRAGMA user_version = 1;
