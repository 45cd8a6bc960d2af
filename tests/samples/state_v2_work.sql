-- A dump of a state.db in format 2, with delegations, budgets and a workflow. Every later pix must open it, so it never changes.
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
INSERT INTO "message_texts" VALUES(4,'@tool bash {"command":"touch merged"}');
INSERT INTO "message_texts" VALUES(5,'from the workflow');
INSERT INTO "message_texts" VALUES(6,'@stall task
@say the delegate finished');
INSERT INTO "message_texts" VALUES(7,'@stall run
@say the run ended');
INSERT INTO "message_texts" VALUES(8,'behind the run');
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
INSERT INTO "messages" VALUES(1,'meb0f41325a04a2f','01a2cb18-0325-777e-8118-e20a7732ab2f',NULL,'follow_up','answered','echo: first','stop','9c7895cf-f889-4fcb-8e71-728ebf5b5362',1798703678611,1798703678844,'first',NULL,0);
INSERT INTO "messages" VALUES(2,'closed','01a2cb18-0325-777e-8118-e20a7732ab2f',NULL,'steer','queued',NULL,NULL,NULL,1798703679021,1798703679021,'for the closed one',NULL,0);
INSERT INTO "messages" VALUES(3,'task-094e2cbd-95ac-415e-8a73-142c5af79d1a','094e2cbd-95ac-415e-8a73-142c5af79d1a',NULL,'now','answered','result: (no output)','stop','b8a0b5c3-c740-41a1-966c-dcefe87bfc61',1798703679140,1798703680354,'@tool bash {"command":"touch waiting"}',NULL,0);
INSERT INTO "messages" VALUES(4,'task-af5b8252-e608-406b-82d8-289488f8e308','af5b8252-e608-406b-82d8-289488f8e308',NULL,'now','answered','result: (no output)','stop','e2e7513d-232d-4aa9-875a-a0a666874ad8',1798703680509,1798703681615,'@tool bash {"command":"touch merged"}',NULL,0);
INSERT INTO "messages" VALUES(5,'e397da3f-21ca-4c99-b2a7-17f94dcd5b67','01a2cb17-ed77-77e4-b149-79ed59ae23f5',NULL,'follow_up','answered','echo: from the workflow','stop','04868802-7c82-45f6-b80b-d366517c62bd',1798703682016,1798703682173,'from the workflow',NULL,0);
INSERT INTO "messages" VALUES(6,'task-0cd59f41-53f5-45c9-b30b-bd7722ffe7e0','0cd59f41-53f5-45c9-b30b-bd7722ffe7e0',NULL,'now','delivered',NULL,NULL,'a65d00f6-c9f2-4a1c-a154-be0661c7ecaa',1798703682220,1798703683253,'@stall task',NULL,1);
INSERT INTO "messages" VALUES(7,'running','01a2cb17-ed77-77e4-b149-79ed59ae23f5',NULL,'steer','delivered',NULL,NULL,'04868802-7c82-45f6-b80b-d366517c62bd',1798703683055,1798703683100,'@stall run',NULL,0);
INSERT INTO "messages" VALUES(8,'behind','01a2cb17-ed77-77e4-b149-79ed59ae23f5',NULL,'follow_up','queued',NULL,NULL,'04868802-7c82-45f6-b80b-d366517c62bd',1798703683326,1798703683326,'behind the run',NULL,0);
CREATE TABLE plugin_store (
    plugin TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, -- JSON
    PRIMARY KEY (plugin, key)
) STRICT;
INSERT INTO "plugin_store" VALUES('pix/budget','session/01a2cb17-fdf1-738a-ae11-98186037a5c4','{"name":"6037a5c4","limit":null,"spent":0.0,"above":[],"payers":{},"counted":0.0,"changed_at":1798703677}');
INSERT INTO "plugin_store" VALUES('pix/budget','session/01a2cb18-0325-777e-8118-e20a7732ab2f','{"name":"7732ab2f","limit":null,"spent":0.007128,"above":[],"payers":{},"counted":0.007128,"changed_at":1798703678}');
INSERT INTO "plugin_store" VALUES('pix/start','01a2cb18-0325-777e-8118-e20a7732ab2f','{"flags":[],"withheld":[],"closed_at":"2026-12-31T07:54:38.942981644Z"}');
INSERT INTO "plugin_store" VALUES('watch','5f13d194','{"command":["echo >>/home/user/runs; sleep 600"],"created_at":"2026-12-31T07:54:39.044Z","cwd":"/home/user/shop","id":"5f13d194","is_hop":false,"runs":0,"session":"01a2cb17-fdf1-738a-ae11-98186037a5c4"}');
INSERT INTO "plugin_store" VALUES('delegate','child//094e2cbd-95ac-415e-8a73-142c5af79d1a','"094e2cbd-95ac-415e-8a73-142c5af79d1a"');
INSERT INTO "plugin_store" VALUES('pix/budget','session/094e2cbd-95ac-415e-8a73-142c5af79d1a','{"name":"5af79d1a","limit":null,"spent":0.012324000000000002,"above":[],"payers":{},"counted":0.012324000000000002,"changed_at":1798703680}');
INSERT INTO "plugin_store" VALUES('delegate','delegation/094e2cbd-95ac-415e-8a73-142c5af79d1a','{"agent":"general","auto_exit":true,"cwd":"/home/user/.local/state/pix/worktrees/general-waiting-5af79d1a/shop/","harness":"pi","id":"094e2cbd-95ac-415e-8a73-142c5af79d1a","label":"waiting","name":"general-waiting","role":"You are a delegate. A shell command gave you the task, and cannot answer questions.\n\nYou work in a git worktree of your own, /home/user/.local/state/pix/worktrees/general-waiting-5af79d1a/shop, on the branch pix/general-waiting-5af79d1a. Change files only there, and commit your work.\n\nYou cannot delegate. Finish with one self-contained message: it is your result, and whoever gave you the task sees nothing else of this conversation.","start_by":1798703799,"started_at":"2026-12-31T07:54:39.117Z","tool_limits":[],"worktree":{"base":"24bd6a85ff5dca5d06ac0f151085635fa0206740","branch":"pix/general-waiting-5af79d1a","folder":"/home/user/shop","git_dir":"/home/user/shop/.git","path":"/home/user/.local/state/pix/worktrees/general-waiting-5af79d1a/shop","repository":"/home/user/shop","target":"main"},"hops":0,"launched_at":1798703679,"file":"/home/user/.pi/agent/sessions/--home-user-.local-state-pix-worktrees-general-waiting-5af79d1a-shop--/2026-12-31T07-54-39-790Z_094e2cbd-95ac-415e-8a73-142c5af79d1a.jsonl","model":"scripted/completions","pid":7768,"terminal":{"tmux_socket":"/home/user/tmp/tmux-0/default","tmux_pane":"%3","tmux_window":"@3","tmux_marker":"2af64f6a774ebd7a","tmux_server":6987,"layer":"tmux","marker":"2af64f6a774ebd7a","term_program":"tmux"},"thinking":"off","result":{"branch":"pix/general-waiting-5af79d1a","changes":"0 commits, and uncommitted changes\n untracked: waiting","cost":0.012324000000000002,"status":"done","stop_reason":"stop","text":"result: (no output)"},"told":"result"}');
INSERT INTO "plugin_store" VALUES('delegate','child//af5b8252-e608-406b-82d8-289488f8e308','"af5b8252-e608-406b-82d8-289488f8e308"');
INSERT INTO "plugin_store" VALUES('pix/start','094e2cbd-95ac-415e-8a73-142c5af79d1a','{"flags":[],"withheld":[],"closed_at":"2026-12-31T07:54:40.531162185Z"}');
INSERT INTO "plugin_store" VALUES('pix/budget','session/af5b8252-e608-406b-82d8-289488f8e308','{"name":"88f8e308","limit":null,"spent":0.012318,"above":[],"payers":{},"counted":0.012318,"changed_at":1798703681}');
INSERT INTO "plugin_store" VALUES('pix/start','af5b8252-e608-406b-82d8-289488f8e308','{"flags":[],"withheld":[],"closed_at":"2026-12-31T07:54:41.806105248Z"}');
INSERT INTO "plugin_store" VALUES('delegate','delegation/af5b8252-e608-406b-82d8-289488f8e308','{"agent":"general","auto_exit":true,"check":{"command":"true","retries":2,"verdict":{"output":"","passed":true}},"cwd":"/home/user/.local/state/pix/worktrees/general-merged-88f8e308/shop/","harness":"pi","id":"af5b8252-e608-406b-82d8-289488f8e308","label":"merged","name":"general-merged","role":"You are a delegate. A shell command gave you the task, and cannot answer questions.\n\nYou work in a git worktree of your own, /home/user/.local/state/pix/worktrees/general-merged-88f8e308/shop, on the branch pix/general-merged-88f8e308. Change files only there, and commit your work.\n\nYou cannot delegate. Finish with one self-contained message: it is your result, and whoever gave you the task sees nothing else of this conversation.","start_by":1798703800,"started_at":"2026-12-31T07:54:40.490Z","tool_limits":[],"worktree":{"base":"24bd6a85ff5dca5d06ac0f151085635fa0206740","branch":"pix/general-merged-88f8e308","folder":"/home/user/shop","git_dir":"/home/user/shop/.git","path":"/home/user/.local/state/pix/worktrees/general-merged-88f8e308/shop","repository":"/home/user/shop","target":"main","origin":"24bd6a85ff5dca5d06ac0f151085635fa0206740","kept":"refs/pix/kept/1798703681-general-merged-88f8e308","removed":true},"hops":0,"launched_at":1798703680,"file":"/home/user/.pi/agent/sessions/--home-user-.local-state-pix-worktrees-general-merged-88f8e308-shop--/2026-12-31T07-54-41-050Z_af5b8252-e608-406b-82d8-289488f8e308.jsonl","model":"scripted/completions","pid":7929,"terminal":{"tmux_socket":"/home/user/tmp/tmux-0/default","tmux_pane":"%4","tmux_window":"@4","tmux_marker":"3565bef714a99457","tmux_server":6987,"layer":"tmux","marker":"3565bef714a99457","term_program":"tmux"},"thinking":"off","result":{"branch":"pix/general-merged-88f8e308","changes":"0 commits, and uncommitted changes\n untracked: merged","check":{"output":"","passed":true},"cost":0.012318,"status":"done","stop_reason":"stop","text":"result: (no output)"},"told":"result","merged":{"commit":"efdceb5d25ad4b0c149e07fecde3633722a3f5e7","committed":true,"content":"30f71da8aea5301d97bb10d934cfed6a82706fa4","into":"main","was_empty":false},"closed":true}');
INSERT INTO "plugin_store" VALUES('pix/budget','message/e397da3f-21ca-4c99-b2a7-17f94dcd5b67','{"name":"","limit":null,"spent":0.0,"above":["workflow/95dca309-2575-4192-98a0-3691a78af601"],"payers":{},"counted":null,"changed_at":1798703682}');
INSERT INTO "plugin_store" VALUES('pix/budget','workflow/95dca309-2575-4192-98a0-3691a78af601','{"name":"night","limit":3.0,"spent":0.007179,"above":[],"payers":{},"counted":null,"changed_at":1798703682}');
INSERT INTO "plugin_store" VALUES('pix/budget','day/2026-12-31','{"name":"","limit":null,"spent":0.038949,"above":[],"payers":{},"counted":null,"changed_at":1798703682}');
INSERT INTO "plugin_store" VALUES('pix/budget','session/01a2cb17-ed77-77e4-b149-79ed59ae23f5','{"name":"59ae23f5","limit":5.0,"spent":0.007179,"above":[],"payers":{},"counted":0.007179,"changed_at":1798703682}');
INSERT INTO "plugin_store" VALUES('pix/workflow','step/95dca309-2575-4192-98a0-3691a78af601/00000001','{"key":"00000001","name":"ask","parent":null,"branch":"","results":["echo: from the workflow"]}');
INSERT INTO "plugin_store" VALUES('pix/workflow','run/night','{"name":"night","id":"95dca309-2575-4192-98a0-3691a78af601","script":"/home/user/shop/../flow.lua","args":[],"parsed_args":null,"cwd":"/home/user/shop","state":"failed","step":"ask","error":"~/shop/../flow.lua:2: not yet","result":null,"process":{"pid":8150,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/769274"},"started_at":"2026-12-31T07:54:42.008040885Z","updated_at":"2026-12-31T07:54:42.180957599Z"}');
INSERT INTO "plugin_store" VALUES('delegate','child/01a2cb17-fdf1-738a-ae11-98186037a5c4/0cd59f41-53f5-45c9-b30b-bd7722ffe7e0','"0cd59f41-53f5-45c9-b30b-bd7722ffe7e0"');
INSERT INTO "plugin_store" VALUES('delegate','delegation/0cd59f41-53f5-45c9-b30b-bd7722ffe7e0','{"agent":"general","auto_exit":false,"check":{"command":"true","retries":2},"cwd":"/home/user/shop","harness":"pi","id":"0cd59f41-53f5-45c9-b30b-bd7722ffe7e0","label":"busy","model":"scripted/completions","name":"general-busy","parent":"01a2cb17-fdf1-738a-ae11-98186037a5c4","role":"You are a delegate. Your parent, Pi session 01a2cb17-fdf1-738a-ae11-98186037a5c4 (web), gave you your task. If you cannot go on without asking it and you have send_to_session, call that with its sessionId and wait_until=turn_end. Do not send your result that way.\n\nYou cannot delegate. Finish with one self-contained message: it is your result, and whoever gave you the task sees nothing else of this conversation.","start_by":1798703802,"started_at":"2026-12-31T07:54:42.205Z","thinking":"off","tool_limits":[],"hops":1,"launched_at":1798703682,"file":"/home/user/.pi/agent/sessions/--home-user-shop--/2026-12-31T07-54-42-808Z_0cd59f41-53f5-45c9-b30b-bd7722ffe7e0.jsonl","pid":8177,"terminal":{"tmux_socket":"/home/user/tmp/tmux-0/default","tmux_pane":"%5","tmux_window":"@5","tmux_marker":"e05b6d9b83c49cae","tmux_server":6987,"layer":"tmux","marker":"e05b6d9b83c49cae","term_program":"tmux"}}');
INSERT INTO "plugin_store" VALUES('pix/budget','session/0cd59f41-53f5-45c9-b30b-bd7722ffe7e0','{"name":"22ffe7e0","limit":null,"spent":0.0,"above":["session/01a2cb17-fdf1-738a-ae11-98186037a5c4"],"payers":{},"counted":0.0,"changed_at":1798703683}');
INSERT INTO "plugin_store" VALUES('watch','f3e1611c','{"command":["[ ! -e /home/user/go ] || echo the watch fired"],"created_at":"2026-12-31T07:54:39.067Z","cwd":"/home/user/shop","every":1,"id":"f3e1611c","is_hop":false,"runs":5,"session":"01a2cb17-fdf1-738a-ae11-98186037a5c4","last":"0\n","ran_at":1798703683}');
CREATE INDEX unfinished_messages ON messages (session, seq) WHERE state IN ('queued', 'accepted', 'delivered');
CREATE INDEX messages_by_session ON messages (session, seq);
COMMIT;
PRAGMA user_version = 2;
