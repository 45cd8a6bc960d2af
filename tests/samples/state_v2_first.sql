-- A dump of a state.db in format 2, as the first release wrote it. Every later pix must open it, so it never changes.
PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE message_texts (
    seq INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    text TEXT NOT NULL
) STRICT;
INSERT INTO "message_texts" VALUES(1,'first');
INSERT INTO "message_texts" VALUES(2,'for the closed one');
INSERT INTO "message_texts" VALUES(3,'@tool bash {"command":"touch waiting"}');
INSERT INTO "message_texts" VALUES(4,'@stall task
@say the delegate finished');
INSERT INTO "message_texts" VALUES(5,'@stall run
@say the run ended');
INSERT INTO "message_texts" VALUES(6,'behind the run');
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
, title TEXT, expires_at INTEGER, hops INTEGER) STRICT;
INSERT INTO "messages" VALUES(1,'mea854e35aae165e','01a2cb1a-6470-77cd-b496-48b40a18c225',NULL,'follow_up','answered','echo: first',NULL,'c4f50621-468f-4135-bdfe-41bab9600af6',1798703834590,1798703834866,'first',NULL,0);
INSERT INTO "messages" VALUES(2,'closed','01a2cb1a-6470-77cd-b496-48b40a18c225',NULL,'steer','queued',NULL,NULL,NULL,1798703835013,1798703835013,'for the closed one',NULL,0);
INSERT INTO "messages" VALUES(3,'task-3d713a61-f123-4cd9-92fa-feeefd320d8f','3d713a61-f123-4cd9-92fa-feeefd320d8f',NULL,'now','answered','result: (no output)',NULL,'db4b6e74-16a7-4d8e-b945-efc2dfd59d4b',1798703835109,1798703836504,'@tool bash {"command":"touch waiting"}',NULL,NULL);
INSERT INTO "messages" VALUES(4,'task-d866bef7-fb8e-4ff1-9245-171bbff40caa','d866bef7-fb8e-4ff1-9245-171bbff40caa',NULL,'now','delivered',NULL,NULL,'fb7abd88-b948-408f-a5a9-59fd77c1d695',1798703836628,1798703837757,'@stall task',NULL,NULL);
INSERT INTO "messages" VALUES(5,'running','01a2cb1a-5465-7396-a616-8845c0f67dc3',NULL,'steer','delivered',NULL,NULL,'a686264b-0f7f-4e81-89bf-e3cda73c664e',1798703837548,1798703837666,'@stall run',NULL,0);
INSERT INTO "messages" VALUES(6,'behind','01a2cb1a-5465-7396-a616-8845c0f67dc3',NULL,'follow_up','queued',NULL,NULL,'a686264b-0f7f-4e81-89bf-e3cda73c664e',1798703837817,1798703837817,'behind the run',NULL,0);
CREATE TABLE plugin_store (
    plugin TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, -- JSON
    PRIMARY KEY (plugin, key)
) STRICT;
INSERT INTO "plugin_store" VALUES('watch','e5e9f84a','{"command":["echo >>/home/user/runs; sleep 600"],"created_at":"2026-12-31T07:57:15.033Z","cwd":"/home/user/shop","id":"e5e9f84a","runs":0,"session":"01a2cb1a-5fbe-74cf-8316-fa16f302525f"}');
INSERT INTO "plugin_store" VALUES('delegate','child//3d713a61-f123-4cd9-92fa-feeefd320d8f','"3d713a61-f123-4cd9-92fa-feeefd320d8f"');
INSERT INTO "plugin_store" VALUES('delegate','delegation/3d713a61-f123-4cd9-92fa-feeefd320d8f','{"agent":"general","auto_exit":true,"id":"3d713a61-f123-4cd9-92fa-feeefd320d8f","name":"general-waiting","role":"You are a delegate. A shell command gave you the task, and cannot answer questions.\n\nYou work in a git worktree of your own, /home/user/.local/state/pix/worktrees/general-waiting-3d713a61/shop, on the branch pix/general-waiting-3d713a61. Change files only there, and commit your work.\n\nYou cannot delegate. Finish with one self-contained message: it is your result, and whoever gave you the task sees nothing else of this conversation.","start_by":1798703955,"started_at":"2026-12-31T07:57:15.092Z","tool_limits":[],"worktree":{"base":"1b9c8cd4d358b9459e5456376d5b3fbe5062e9da","branch":"pix/general-waiting-3d713a61","path":"/home/user/.local/state/pix/worktrees/general-waiting-3d713a61/shop","repository":"/home/user/shop"},"file":"/home/user/.pi/agent/sessions/--home-user-.local-state-pix-worktrees-general-waiting-3d713a61-shop--/2026-12-31T07-57-15-864Z_3d713a61-f123-4cd9-92fa-feeefd320d8f.jsonl","model":"scripted/completions","pid":19377,"terminal":{"tmux_socket":"/home/user/tmp/tmux-0/default","tmux_pane":"%3","tmux_window":"@3","tmux_marker":"b46f83a8f305a32f","term_program":"tmux"},"thinking":"off","result":{"changes":"0 commits, and uncommitted changes\n untracked: waiting","cost":0.01236,"status":"done","text":"result: (no output)"},"told":"result"}');
INSERT INTO "plugin_store" VALUES('delegate','child/01a2cb1a-5fbe-74cf-8316-fa16f302525f/d866bef7-fb8e-4ff1-9245-171bbff40caa','"d866bef7-fb8e-4ff1-9245-171bbff40caa"');
INSERT INTO "plugin_store" VALUES('watch','466f087e','{"command":["[ ! -e /home/user/go ] || echo the watch fired"],"created_at":"2026-12-31T07:57:15.058Z","cwd":"/home/user/shop","every":1,"id":"466f087e","runs":3,"session":"01a2cb1a-5fbe-74cf-8316-fa16f302525f","last":"0\n","ran_at":1798703837}');
INSERT INTO "plugin_store" VALUES('delegate','delegation/d866bef7-fb8e-4ff1-9245-171bbff40caa','{"agent":"general","auto_exit":false,"id":"d866bef7-fb8e-4ff1-9245-171bbff40caa","model":"scripted/completions","name":"general-busy","parent":"01a2cb1a-5fbe-74cf-8316-fa16f302525f","role":"You are a delegate. Your parent, Pi session 01a2cb1a-5fbe-74cf-8316-fa16f302525f (web), gave you your task. If you cannot go on without asking it and you have send_to_session, call that with its sessionId and wait_until=turn_end. Do not send your result that way.\n\nYou cannot delegate. Finish with one self-contained message: it is your result, and whoever gave you the task sees nothing else of this conversation.","start_by":1798703956,"started_at":"2026-12-31T07:57:16.616Z","thinking":"off","tool_limits":[],"file":"/home/user/.pi/agent/sessions/--home-user-shop--/2026-12-31T07-57-17-259Z_d866bef7-fb8e-4ff1-9245-171bbff40caa.jsonl","pid":19516,"terminal":{"tmux_socket":"/home/user/tmp/tmux-0/default","tmux_pane":"%4","tmux_window":"@4","tmux_marker":"10142a5d06a9f85d","term_program":"tmux"}}');
CREATE INDEX unfinished_messages ON messages (session, seq) WHERE state IN ('queued', 'accepted', 'delivered');
CREATE INDEX messages_by_session ON messages (session, seq);
COMMIT;
PRAGMA user_version = 2;
