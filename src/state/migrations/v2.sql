ALTER TABLE messages ADD COLUMN title TEXT; -- the text's first line, for lists
ALTER TABLE messages ADD COLUMN expires_at INTEGER;
ALTER TABLE messages ADD COLUMN hops INTEGER;

CREATE INDEX messages_by_session ON messages (session, seq);
