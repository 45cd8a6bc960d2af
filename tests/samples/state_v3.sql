-- A dump of a state.db in format 3. Every later pix must open it, so it never changes.
PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    budget REAL,
    spent REAL NOT NULL,
    above TEXT NOT NULL, -- JSON
    payers TEXT NOT NULL, -- JSON
    counted REAL,
    changed_at INTEGER NOT NULL -- Unix seconds
) STRICT;
INSERT INTO "accounts" VALUES('message/cbbec223-2e89-4eba-9c3e-24fda3a9aaa5','',NULL,0.0,'["workflow/e41e75f5-b18a-44c4-82b9-934c3a97feb1"]','{}',NULL,1798703906);
INSERT INTO "accounts" VALUES('session/318d1195-1233-4baa-9ef5-9f577b4fe4c3','7b4fe4c3',NULL,1.232400000000000162e-02,'[]','{}',1.232400000000000162e-02,1798703904);
INSERT INTO "accounts" VALUES('session/8a609ebf-189d-4730-99a1-58f6d061345e','d061345e',NULL,0.012318,'[]','{}',0.012318,1798703906);
INSERT INTO "accounts" VALUES('workflow/e41e75f5-b18a-44c4-82b9-934c3a97feb1','night',3.0,0.007179,'[]','{}',NULL,1798703906);
INSERT INTO "accounts" VALUES('session/01a2cb1b-5f50-77a0-b715-ba9eacd3ac0c','acd3ac0c',5.0,0.029274,'[]','{}',0.029274,1798703911);
INSERT INTO "accounts" VALUES('session/86a1bd13-1a42-43c6-b1cd-2b0595e5be59','95e5be59',NULL,0.006039,'["session/01a2cb1b-6c5d-7730-b25c-b64e40b02f5a"]','{}',0.006039,1798703912);
INSERT INTO "accounts" VALUES('session/01a2cb1b-6c5d-7730-b25c-b64e40b02f5a','40b02f5a',NULL,0.03894,'[]','{}',0.032901,1798703913);
INSERT INTO "accounts" VALUES('session/01a2cb1b-706c-7311-bb97-ea76691c4c59','691c4c59',NULL,0.02169,'[]','{}',0.02169,1798703914);
INSERT INTO "accounts" VALUES('session/c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc','d5319cfc',NULL,0.019095,'[]','{}',0.019095,1798703916);
INSERT INTO "accounts" VALUES('day/2026-12-31','',NULL,0.133641,'[]','{}',NULL,1798703916);
INSERT INTO "accounts" VALUES('session/26fcc88b-1175-46c8-8f48-0ee5827b1238','827b1238',NULL,0.0,'[]','{}',0.0,1798703917);
CREATE TABLE announcements (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    event TEXT NOT NULL,
    subject TEXT NOT NULL, -- the delegation's or the workflow's id
    folder TEXT, -- whose project's plugins hear of it
    payload TEXT NOT NULL -- JSON
) STRICT;
CREATE TABLE carried_delegations (
    session TEXT NOT NULL,
    delegation TEXT NOT NULL,
    PRIMARY KEY (session, delegation)
) STRICT;
CREATE TABLE checks (
    delegation TEXT NOT NULL,
    round INTEGER NOT NULL,
    passed INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    output TEXT NOT NULL,
    PRIMARY KEY (delegation, round)
) STRICT;
INSERT INTO "checks" VALUES('8a609ebf-189d-4730-99a1-58f6d061345e',1,1,0,'');
INSERT INTO "checks" VALUES('86a1bd13-1a42-43c6-b1cd-2b0595e5be59',1,1,0,'');
INSERT INTO "checks" VALUES('c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc',1,0,0,'');
INSERT INTO "checks" VALUES('c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc',2,0,0,'');
CREATE TABLE delegation_texts (
    delegation TEXT PRIMARY KEY,
    task TEXT,
    digest TEXT, -- of the session that --from named
    role TEXT NOT NULL
) STRICT;
INSERT INTO "delegation_texts" VALUES('318d1195-1233-4baa-9ef5-9f577b4fe4c3','@tool bash {"command":"touch waiting"}',NULL,'You are a delegate. A shell command gave you the task, and cannot answer questions.

You work in a git worktree of your own, /home/user/.local/state/pix/worktrees/general-waiting-7b4fe4c3/shop, on the branch pix/general-waiting-7b4fe4c3. Change files only there, and commit your work.

You cannot delegate. Finish with one self-contained message: it is your result, and whoever gave you the task sees nothing else of this conversation.');
INSERT INTO "delegation_texts" VALUES('86a1bd13-1a42-43c6-b1cd-2b0595e5be59','@stall task
@say the delegate finished',NULL,'You are a delegate. Your parent, Pi session 01a2cb1b-6c5d-7730-b25c-b64e40b02f5a (web), gave you your task. If you cannot go on without asking it and you have send_to_session, call that with its sessionId and wait_until=turn_end. Do not send your result that way.

You cannot delegate. Finish with one self-contained message: it is your result, and whoever gave you the task sees nothing else of this conversation.');
INSERT INTO "delegation_texts" VALUES('8a609ebf-189d-4730-99a1-58f6d061345e','@tool bash {"command":"touch merged"}',NULL,'You are a delegate. A shell command gave you the task, and cannot answer questions.

You work in a git worktree of your own, /home/user/.local/state/pix/worktrees/general-merged-d061345e/shop, on the branch pix/general-merged-d061345e. Change files only there, and commit your work.

You cannot delegate. Finish with one self-contained message: it is your result, and whoever gave you the task sees nothing else of this conversation.');
INSERT INTO "delegation_texts" VALUES('c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc','@tool bash {"command":"touch third"}',NULL,'You are a delegate. A shell command gave you the task, and cannot answer questions.

You work in a git worktree of your own, /home/user/.local/state/pix/worktrees/general-third-d5319cfc/shop, on the branch pix/general-third-d5319cfc. Change files only there, and commit your work.

You cannot delegate. Finish with one self-contained message: it is your result, and whoever gave you the task sees nothing else of this conversation.');
INSERT INTO "delegation_texts" VALUES('26fcc88b-1175-46c8-8f48-0ee5827b1238','@stall last',NULL,'You are a delegate. A shell command gave you the task, and cannot answer questions.

You cannot delegate. Finish with one self-contained message: it is your result, and whoever gave you the task sees nothing else of this conversation.');
CREATE TABLE delegations (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    asked_as TEXT, -- the id that a workflow's step knows it by, if its harness chose another
    name TEXT NOT NULL,
    label TEXT,
    agent TEXT NOT NULL,
    parent TEXT,
    started_at TEXT NOT NULL,
    phase TEXT, -- NULL until the rules have first seen it
    is_running INTEGER NOT NULL, -- it has no result yet, and is neither gone nor closed
    is_active INTEGER NOT NULL, -- the runner has something to do or to watch for it
    is_open INTEGER NOT NULL, -- a program has its session open
    is_closed INTEGER NOT NULL,
    has_worktree INTEGER NOT NULL,
    details TEXT NOT NULL -- JSON
) STRICT;
INSERT INTO "delegations" VALUES('8a609ebf-189d-4730-99a1-58f6d061345e','8a609ebf-189d-4730-99a1-58f6d061345e',NULL,'general-merged','merged','general',NULL,'2026-12-31T07:58:24.800Z','landed',0,0,0,1,0,'{"id":"8a609ebf-189d-4730-99a1-58f6d061345e","session":"8a609ebf-189d-4730-99a1-58f6d061345e","name":"general-merged","assignment":{"asked_as":null,"label":"merged","agent":"general","harness":"pi","parent":null,"workflow":null,"is_plain":false,"auto_exit":true,"tool_limits":[],"cwd":"/home/user/.local/state/pix/worktrees/general-merged-d061345e/shop/","check":{"command":"true","retries":2},"deadline":null,"launch":{}},"started_at":"2026-12-31T07:58:24.8Z","ended_at":"2026-12-31T07:58:26.175Z","is_started":true,"program":null,"programs":1,"hold":null,"model":"scripted/completions","thinking":"off","file":"/home/user/.pi/agent/sessions/--home-user-.local-state-pix-worktrees-general-merged-d061345e-shop--/2026-12-31T07-58-25-656Z_8a609ebf-189d-4730-99a1-58f6d061345e.jsonl","terminal":{"tmux_socket":"/home/user/tmp/tmux-0/default","tmux_pane":"%4","tmux_window":"@4","tmux_marker":"be183f83e675924c","tmux_server":23975,"layer":"tmux","marker":"be183f83e675924c","term_program":"tmux"},"cost":0.012318,"inherited_cost":0.0,"fork":null,"inherited_by":null,"last_round":1,"worktree":{"path":"/home/user/.local/state/pix/worktrees/general-merged-d061345e/shop","branch":"pix/general-merged-d061345e","base":"0787b9d044f3a44415b494401b2c364856c8ef5e","target":"main","on_top_of":null,"repository":"/home/user/shop","git_dir":"/home/user/shop/.git","folder":"/home/user/shop","kept":"refs/pix/kept/1798703906-general-merged-d061345e","origin":"0787b9d044f3a44415b494401b2c364856c8ef5e","earlier_kept":[],"earlier_landings":0,"lacks_setup":false,"removed":true},"changes":{"text":"0 commits, and uncommitted changes\n untracked: merged","branch":"pix/general-merged-d061345e","files":null,"is_empty":false,"fingerprint":null},"result":{"status":"done","text":"result: (no output)","cost":0.012318,"stop_reason":"stop","changes":"0 commits, and uncommitted changes\n untracked: merged","branch":"pix/general-merged-d061345e","check":{"passed":true,"output":""}},"resumptions":0,"told":"result","returned":null,"is_closed":true,"is_withdrawn":false,"is_past_deadline":false,"was_asked_to_exit":false,"must_stop":false,"must_undo_start":false,"must_clean_up":false}');
INSERT INTO "delegations" VALUES('86a1bd13-1a42-43c6-b1cd-2b0595e5be59','86a1bd13-1a42-43c6-b1cd-2b0595e5be59',NULL,'general-busy','busy','general','01a2cb1b-6c5d-7730-b25c-b64e40b02f5a','2026-12-31T07:58:26.742Z','done',0,0,1,0,0,'{"id":"86a1bd13-1a42-43c6-b1cd-2b0595e5be59","session":"86a1bd13-1a42-43c6-b1cd-2b0595e5be59","name":"general-busy","assignment":{"asked_as":null,"label":"busy","agent":"general","harness":"pi","parent":"01a2cb1b-6c5d-7730-b25c-b64e40b02f5a","workflow":null,"is_plain":false,"auto_exit":false,"tool_limits":[],"cwd":"/home/user/shop","check":{"command":"true","retries":2},"deadline":null,"launch":{}},"started_at":"2026-12-31T07:58:26.742Z","ended_at":"2026-12-31T07:58:28.885Z","is_started":true,"program":{"pid":25055,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/791750"},"programs":1,"hold":null,"model":"scripted/completions","thinking":"off","file":"/home/user/.pi/agent/sessions/--home-user-shop--/2026-12-31T07-58-27-274Z_86a1bd13-1a42-43c6-b1cd-2b0595e5be59.jsonl","terminal":{"tmux_socket":"/home/user/tmp/tmux-0/default","tmux_pane":"%5","tmux_window":"@5","tmux_marker":"a065c8049c7fc774","tmux_server":23975,"layer":"tmux","marker":"a065c8049c7fc774","term_program":"tmux"},"cost":0.006039,"inherited_cost":0.0,"fork":null,"inherited_by":null,"last_round":1,"worktree":null,"changes":null,"result":{"status":"done","text":"the delegate finished","cost":0.006039,"stop_reason":"stop","check":{"passed":true,"output":""}},"resumptions":0,"told":"result","returned":null,"is_closed":false,"is_withdrawn":false,"is_past_deadline":false,"was_asked_to_exit":false,"must_stop":false,"must_undo_start":false,"must_clean_up":false}');
INSERT INTO "delegations" VALUES('318d1195-1233-4baa-9ef5-9f577b4fe4c3','318d1195-1233-4baa-9ef5-9f577b4fe4c3',NULL,'general-waiting','waiting','general',NULL,'2026-12-31T07:58:23.556Z','landed',0,0,0,1,0,'{"id":"318d1195-1233-4baa-9ef5-9f577b4fe4c3","session":"318d1195-1233-4baa-9ef5-9f577b4fe4c3","name":"general-waiting","assignment":{"asked_as":null,"label":"waiting","agent":"general","harness":"pi","parent":null,"workflow":null,"is_plain":false,"auto_exit":true,"tool_limits":[],"cwd":"/home/user/.local/state/pix/worktrees/general-waiting-7b4fe4c3/shop/","check":null,"deadline":null,"launch":{}},"started_at":"2026-12-31T07:58:23.556Z","ended_at":"2026-12-31T07:58:34.767Z","is_started":true,"program":null,"programs":1,"hold":null,"model":"scripted/completions","thinking":"off","file":"/home/user/.pi/agent/sessions/--home-user-.local-state-pix-worktrees-general-waiting-7b4fe4c3-shop--/2026-12-31T07-58-24-081Z_318d1195-1233-4baa-9ef5-9f577b4fe4c3.jsonl","terminal":{"tmux_socket":"/home/user/tmp/tmux-0/default","tmux_pane":"%3","tmux_window":"@3","tmux_marker":"a0f7acef421c79c8","tmux_server":23975,"layer":"tmux","marker":"a0f7acef421c79c8","term_program":"tmux"},"cost":0.012324000000000002,"inherited_cost":0.0,"fork":null,"inherited_by":null,"last_round":1,"worktree":{"path":"/home/user/.local/state/pix/worktrees/general-waiting-7b4fe4c3/shop","branch":"pix/general-waiting-7b4fe4c3","base":"0787b9d044f3a44415b494401b2c364856c8ef5e","target":"main","on_top_of":null,"repository":"/home/user/shop","git_dir":"/home/user/shop/.git","folder":"/home/user/shop","kept":"refs/pix/kept/1798703914-general-waiting-7b4fe4c3","origin":"0787b9d044f3a44415b494401b2c364856c8ef5e","earlier_kept":[],"earlier_landings":0,"lacks_setup":false,"removed":true},"changes":{"text":"0 commits, and uncommitted changes\n untracked: waiting","branch":"pix/general-waiting-7b4fe4c3","files":["waiting"],"is_empty":false,"fingerprint":"# branch.oid 0787b9d044f3a44415b494401b2c364856c8ef5e\n# branch.head pix/general-waiting-7b4fe4c3\n# branch.upstream main\n# branch.ab +0\n? waiting 0 2026-12-31T07:58:24.559Z"},"result":{"status":"done","text":"result: (no output)","cost":0.012324000000000002,"stop_reason":"stop","changes":"0 commits, and uncommitted changes\n untracked: waiting","branch":"pix/general-waiting-7b4fe4c3"},"resumptions":0,"told":"result","returned":null,"is_closed":true,"is_withdrawn":false,"is_past_deadline":false,"was_asked_to_exit":false,"must_stop":false,"must_undo_start":false,"must_clean_up":false}');
INSERT INTO "delegations" VALUES('c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc','c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc',NULL,'general-third','third','general',NULL,'2026-12-31T07:58:35.089Z','failed',0,0,1,0,1,'{"id":"c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc","session":"c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc","name":"general-third","assignment":{"asked_as":null,"label":"third","agent":"general","harness":"pi","parent":null,"workflow":null,"is_plain":false,"auto_exit":true,"tool_limits":[],"cwd":"/home/user/.local/state/pix/worktrees/general-third-d5319cfc/shop/","check":{"command":"test -e fixed","retries":1},"deadline":null,"launch":{}},"started_at":"2026-12-31T07:58:35.089Z","ended_at":"2026-12-31T07:58:36.393Z","is_started":true,"program":{"pid":25918,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/792587"},"programs":1,"hold":null,"model":"scripted/completions","thinking":"off","file":"/home/user/.pi/agent/sessions/--home-user-.local-state-pix-worktrees-general-third-d5319cfc-shop--/2026-12-31T07-58-35-622Z_c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc.jsonl","terminal":{"tmux_socket":"/home/user/tmp/tmux-0/default","tmux_pane":"%7","tmux_window":"@7","tmux_marker":"d2abfadb1f9941f2","tmux_server":23975,"layer":"tmux","marker":"d2abfadb1f9941f2","term_program":"tmux"},"cost":0.019095,"inherited_cost":0.0,"fork":null,"inherited_by":null,"last_round":2,"worktree":{"path":"/home/user/.local/state/pix/worktrees/general-third-d5319cfc/shop","branch":"pix/general-third-d5319cfc","base":"ad4038c306de1ea95d106475fce53afea2be7f48","target":"main","on_top_of":null,"repository":"/home/user/shop","git_dir":"/home/user/shop/.git","folder":"/home/user/shop","kept":null,"origin":null,"earlier_kept":[],"earlier_landings":0,"lacks_setup":false,"removed":false},"changes":{"text":"0 commits, and uncommitted changes\n untracked: third","branch":"pix/general-third-d5319cfc","files":["third"],"is_empty":false,"fingerprint":"# branch.oid ad4038c306de1ea95d106475fce53afea2be7f48\n# branch.head pix/general-third-d5319cfc\n# branch.upstream main\n# branch.ab +0\n? third 0 2026-12-31T07:58:36.103Z"},"result":{"status":"failed","text":"result: (no output)\n\necho: The check `test -e fixed` failed, so your task is not done. Fix the cause, and then give your result again.\n\n","cost":0.019095,"stop_reason":"stop","changes":"0 commits, and uncommitted changes\n untracked: third","branch":"pix/general-third-d5319cfc","check":{"passed":false,"output":""}},"resumptions":0,"told":"result","returned":null,"is_closed":false,"is_withdrawn":false,"is_past_deadline":false,"was_asked_to_exit":false,"must_stop":false,"must_undo_start":false,"must_clean_up":false}');
INSERT INTO "delegations" VALUES('26fcc88b-1175-46c8-8f48-0ee5827b1238','26fcc88b-1175-46c8-8f48-0ee5827b1238',NULL,'general-open','open','general',NULL,'2026-12-31T07:58:36.440Z','working',1,1,1,0,0,'{"id":"26fcc88b-1175-46c8-8f48-0ee5827b1238","session":"26fcc88b-1175-46c8-8f48-0ee5827b1238","name":"general-open","assignment":{"asked_as":null,"label":"open","agent":"general","harness":"pi","parent":null,"workflow":null,"is_plain":false,"auto_exit":true,"tool_limits":[],"cwd":"/home/user/shop","check":null,"deadline":null,"launch":{}},"started_at":"2026-12-31T07:58:36.44Z","ended_at":null,"is_started":true,"program":{"pid":26081,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/792721"},"programs":1,"hold":null,"model":"scripted/completions","thinking":"off","file":"/home/user/.pi/agent/sessions/--home-user-shop--/2026-12-31T07-58-37-098Z_26fcc88b-1175-46c8-8f48-0ee5827b1238.jsonl","terminal":{"tmux_socket":"/home/user/tmp/tmux-0/default","tmux_pane":"%8","tmux_window":"@8","tmux_marker":"3cd72f1177dd8900","tmux_server":23975,"layer":"tmux","marker":"3cd72f1177dd8900","term_program":"tmux"},"cost":0.0,"inherited_cost":0.0,"fork":null,"inherited_by":null,"last_round":1,"worktree":null,"changes":null,"result":null,"resumptions":0,"told":null,"returned":null,"is_closed":false,"is_withdrawn":false,"is_past_deadline":false,"was_asked_to_exit":false,"must_stop":false,"must_undo_start":false,"must_clean_up":false}');
CREATE TABLE effects (
    delegation TEXT NOT NULL,
    effect TEXT NOT NULL, -- JSON, which is its key too
    PRIMARY KEY (delegation, effect)
) STRICT;
CREATE TABLE landings (
    delegation TEXT NOT NULL,
    position INTEGER NOT NULL,
    round INTEGER NOT NULL,
    at TEXT NOT NULL,
    is_discarded INTEGER NOT NULL,
    merged TEXT, -- JSON, if pix merged it
    PRIMARY KEY (delegation, position)
) STRICT;
INSERT INTO "landings" VALUES('8a609ebf-189d-4730-99a1-58f6d061345e',0,1,'2026-12-31T07:58:26.175Z',0,'{"commit":"2383f5664f2e2c254d670b467be04a7a780878a5","committed":true,"content":"30f71da8aea5301d97bb10d934cfed6a82706fa4","into":"main","was_empty":false}');
INSERT INTO "landings" VALUES('318d1195-1233-4baa-9ef5-9f577b4fe4c3',0,1,'2026-12-31T07:58:34.767Z',0,'{"into":"main","commit":"ad4038c306de1ea95d106475fce53afea2be7f48","content":"1a643098644477a58c4d31b0221a88c2c5d65ea0","committed":true,"was_empty":false}');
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
INSERT INTO "message_texts" VALUES(9,'across versions');
INSERT INTO "message_texts" VALUES(10,'Watch 63315aaf was cut off, because its session or pix was ended: echo >>/home/user/runs; sleep 600

It is not run again. Its command may have finished, or may still be running.');
INSERT INTO "message_texts" VALUES(11,'from the new client');
INSERT INTO "message_texts" VALUES(12,'Delegate general-busy (86a1bd13-1a42-43c6-b1cd-2b0595e5be59) has a result. Status: done. Cost: $0.0060.
Session: /home/user/.pi/agent/sessions/--home-user-shop--/2026-12-31T07-58-27-274Z_86a1bd13-1a42-43c6-b1cd-2b0595e5be59.jsonl
Check: passed.

the delegate finished');
INSERT INTO "message_texts" VALUES(13,'awake');
INSERT INTO "message_texts" VALUES(14,'Watch 93539a3f has new output (exit code 0): [ ! -e /home/user/go ] || echo the watch fired

the watch fired

`pix watch cancel 93539a3f` ends it.');
INSERT INTO "message_texts" VALUES(15,'@tool bash {"command":"touch third"}');
INSERT INTO "message_texts" VALUES(16,'The check `test -e fixed` failed, so your task is not done. Fix the cause, and then give your result again.

');
INSERT INTO "message_texts" VALUES(17,'@stall last');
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
INSERT INTO "messages" VALUES(1,'m2509d286cabdda2','01a2cb1b-706c-7311-bb97-ea76691c4c59',NULL,'follow_up','answered','echo: first','stop','bba19162-7495-45a8-8f53-c793e1b0d609',1798703903164,1798703903354,'first',NULL,0);
INSERT INTO "messages" VALUES(2,'closed','01a2cb1b-706c-7311-bb97-ea76691c4c59',NULL,'steer','answered','echo: for the closed one','stop','ae3176c8-0b09-42eb-94bd-497e5f91b0c7',1798703903484,1798703914540,'for the closed one',NULL,0);
INSERT INTO "messages" VALUES(3,'task-318d1195-1233-4baa-9ef5-9f577b4fe4c3','318d1195-1233-4baa-9ef5-9f577b4fe4c3',NULL,'now','answered','result: (no output)','stop','ecbacfdc-9e6b-4494-b003-31a4b9572b57',1798703903572,1798703904612,'@tool bash {"command":"touch waiting"}',NULL,0);
INSERT INTO "messages" VALUES(4,'task-8a609ebf-189d-4730-99a1-58f6d061345e','8a609ebf-189d-4730-99a1-58f6d061345e',NULL,'now','answered','result: (no output)','stop','34aad6eb-ead6-41bb-8a1b-b076138c2aaa',1798703904818,1798703906175,'@tool bash {"command":"touch merged"}',NULL,0);
INSERT INTO "messages" VALUES(5,'cbbec223-2e89-4eba-9c3e-24fda3a9aaa5','01a2cb1b-5f50-77a0-b715-ba9eacd3ac0c',NULL,'follow_up','answered','echo: from the workflow','stop','e7971208-6ad0-4bfb-8641-b86b43b77bf7',1798703906604,1798703906707,'from the workflow',NULL,0);
INSERT INTO "messages" VALUES(6,'task-86a1bd13-1a42-43c6-b1cd-2b0595e5be59','86a1bd13-1a42-43c6-b1cd-2b0595e5be59',NULL,'now','answered','the delegate finished','stop','431d1599-93bc-41c7-b9f7-085137d6937a',1798703906749,1798703908753,'@stall task',NULL,1);
INSERT INTO "messages" VALUES(7,'running','01a2cb1b-5f50-77a0-b715-ba9eacd3ac0c',NULL,'steer','answered','the run ended','stop','e7971208-6ad0-4bfb-8641-b86b43b77bf7',1798703907511,1798703908684,'@stall run',NULL,0);
INSERT INTO "messages" VALUES(8,'behind','01a2cb1b-5f50-77a0-b715-ba9eacd3ac0c',NULL,'follow_up','answered','echo: behind the run','stop','e7971208-6ad0-4bfb-8641-b86b43b77bf7',1798703907761,1798703908878,'behind the run',NULL,0);
INSERT INTO "messages" VALUES(9,'mcf2a7948a37570c','01a2cb1b-6c5d-7730-b25c-b64e40b02f5a',NULL,'follow_up','answered','echo: across versions','stop','8a31816c-b44f-4377-8e1e-127d843ddfe4',1798703908304,1798703908503,'across versions',NULL,0);
INSERT INTO "messages" VALUES(10,'watch-63315aaf-1','01a2cb1b-6c5d-7730-b25c-b64e40b02f5a',NULL,'follow_up','answered','echo: Watch 63315aaf was cut off, because its session or pix was ended: echo >>/home/user/runs; sleep 600

It is not run again. Its command may have finished, or may still be running.','stop','8a31816c-b44f-4377-8e1e-127d843ddfe4',1798703908323,1798703908566,'Watch 63315aaf was cut off, because its session or pix was ended: echo >>/home/user/runs; sleep 600',NULL,0);
INSERT INTO "messages" VALUES(11,'new','01a2cb1b-5f50-77a0-b715-ba9eacd3ac0c',NULL,'follow_up','answered','echo: from the new client','stop','e7971208-6ad0-4bfb-8641-b86b43b77bf7',1798703908563,1798703909001,'from the new client',NULL,0);
INSERT INTO "messages" VALUES(12,'result-86a1bd13-1a42-43c6-b1cd-2b0595e5be59','01a2cb1b-6c5d-7730-b25c-b64e40b02f5a',NULL,'follow_up','answered','echo: Delegate general-busy (86a1bd13-1a42-43c6-b1cd-2b0595e5be59) has a result. Status: done. Cost: $0.0060.
Session: /home/user/.pi/agent/sessions/--home-user-shop--/2026-12-31T07-58-27-274Z_86a1bd13-1a42-43c6-b1cd-2b0595e5be59.jsonl
Check: passed.

the delegate finished','stop','c3227bd6-41ce-4f08-85e4-802f7d028854',1798703908946,1798703912465,'Delegate general-busy (86a1bd13-1a42-43c6-b1cd-2b0595e5be59) has a result. Status: done. Cost: $0.0060.',NULL,1);
INSERT INTO "messages" VALUES(13,'m89dea020caa632e','01a2cb1b-706c-7311-bb97-ea76691c4c59',NULL,'follow_up','answered','echo: awake','stop','ae3176c8-0b09-42eb-94bd-497e5f91b0c7',1798703912646,1798703914576,'awake',NULL,0);
INSERT INTO "messages" VALUES(14,'watch-93539a3f-11','01a2cb1b-6c5d-7730-b25c-b64e40b02f5a',NULL,'follow_up','answered','echo: Watch 93539a3f has new output (exit code 0): [ ! -e /home/user/go ] || echo the watch fired

the watch fired

`pix watch cancel 93539a3f` ends it.','stop','c3227bd6-41ce-4f08-85e4-802f7d028854',1798703913408,1798703913455,'Watch 93539a3f has new output (exit code 0): [ ! -e /home/user/go ] || echo the watch fired',NULL,0);
INSERT INTO "messages" VALUES(15,'task-c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc','c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc',NULL,'now','answered','result: (no output)','stop','a558221b-e9d8-42ee-a3fe-9e5cca113ee9',1798703915116,1798703916147,'@tool bash {"command":"touch third"}',NULL,0);
INSERT INTO "messages" VALUES(16,'round-c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc-2','c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc',NULL,'follow_up','answered','echo: The check `test -e fixed` failed, so your task is not done. Fix the cause, and then give your result again.

','stop','a558221b-e9d8-42ee-a3fe-9e5cca113ee9',1798703916278,1798703916319,'The check `test -e fixed` failed, so your task is not done. Fix the cause, and then give your result again.',NULL,NULL);
INSERT INTO "messages" VALUES(17,'task-26fcc88b-1175-46c8-8f48-0ee5827b1238','26fcc88b-1175-46c8-8f48-0ee5827b1238',NULL,'now','delivered',NULL,NULL,'b33f1d1b-0f85-48e7-9c3c-c08a152176de',1798703916449,1798703917553,'@stall last',NULL,0);
CREATE TABLE plugin_store (
    plugin TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, -- JSON
    PRIMARY KEY (plugin, key)
) STRICT;
INSERT INTO "plugin_store" VALUES('watch','93539a3f','{"command":["[ ! -e /home/user/go ] || echo the watch fired"],"created_at":"2026-12-31T07:58:23.519Z","cwd":"/home/user/shop","every":1,"id":"93539a3f","is_hop":false,"runs":15,"session":"01a2cb1b-6c5d-7730-b25c-b64e40b02f5a","last":"0\nthe watch fired\n","ran_at":1798703917,"report":"watch-93539a3f-11"}');
CREATE TABLE rounds (
    delegation TEXT NOT NULL,
    number INTEGER NOT NULL,
    details TEXT NOT NULL, -- JSON
    PRIMARY KEY (delegation, number)
) STRICT;
INSERT INTO "rounds" VALUES('318d1195-1233-4baa-9ef5-9f577b4fe4c3',1,'{"number":1,"cause":"task","awaits":"task-318d1195-1233-4baa-9ef5-9f577b4fe4c3","is_sent":true,"started_at":"2026-12-31T07:58:23.556Z","ending":{"at":"2026-12-31T07:58:24.612Z","how":"settled"},"answer":{"status":"done","text":"result: (no output)","stop_reason":"stop","read_to":"2026-12-31T07:58:28.004Z"}}');
INSERT INTO "rounds" VALUES('8a609ebf-189d-4730-99a1-58f6d061345e',1,'{"number":1,"cause":"task","awaits":"task-8a609ebf-189d-4730-99a1-58f6d061345e","is_sent":true,"started_at":"2026-12-31T07:58:24.800Z","ending":{"at":"2026-12-31T07:58:26.175Z","how":"settled"},"answer":{"status":"done","text":"result: (no output)","stop_reason":"stop","read_to":"2026-12-31T07:58:28.004Z"}}');
INSERT INTO "rounds" VALUES('86a1bd13-1a42-43c6-b1cd-2b0595e5be59',1,'{"number":1,"cause":"task","retry":0,"awaits":"task-86a1bd13-1a42-43c6-b1cd-2b0595e5be59","is_sent":true,"started_at":"2026-12-31T07:58:26.742Z","ending":{"how":"answered","at":"2026-12-31T07:58:28.739Z","message":"task-86a1bd13-1a42-43c6-b1cd-2b0595e5be59","text":null,"stop_reason":"stop"},"answer":{"status":"done","text":"the delegate finished","stop_reason":"stop","read_to":"2026-12-31T07:58:28.691Z"}}');
INSERT INTO "rounds" VALUES('c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc',1,'{"number":1,"cause":"task","retry":0,"awaits":"task-c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc","is_sent":true,"started_at":"2026-12-31T07:58:35.089Z","ending":{"how":"answered","at":"2026-12-31T07:58:36.145Z","message":"task-c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc","text":null,"stop_reason":"stop"},"answer":{"status":"done","text":"result: (no output)","stop_reason":"stop","read_to":"2026-12-31T07:58:36.126Z"}}');
INSERT INTO "rounds" VALUES('c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc',2,'{"number":2,"cause":"check","retry":1,"awaits":"round-c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc-2","is_sent":true,"started_at":"2026-12-31T07:58:36.251Z","ending":{"how":"answered","at":"2026-12-31T07:58:36.314Z","message":"round-c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc-2","text":null,"stop_reason":"stop"},"answer":{"status":"done","text":"echo: The check `test -e fixed` failed, so your task is not done. Fix the cause, and then give your result again.\n\n","stop_reason":"stop","read_to":"2026-12-31T07:58:36.308Z"}}');
INSERT INTO "rounds" VALUES('26fcc88b-1175-46c8-8f48-0ee5827b1238',1,'{"number":1,"cause":"task","retry":0,"awaits":"task-26fcc88b-1175-46c8-8f48-0ee5827b1238","is_sent":true,"started_at":"2026-12-31T07:58:36.44Z","ending":null,"answer":null}');
CREATE TABLE salvages (
    inode TEXT PRIMARY KEY,
    at INTEGER NOT NULL -- Unix seconds
) STRICT;
CREATE TABLE session_starts (
    session TEXT PRIMARY KEY,
    limits TEXT NOT NULL, -- JSON
    closed_at TEXT
) STRICT;
INSERT INTO "session_starts" VALUES('01a2cb1b-706c-7311-bb97-ea76691c4c59','{"flags":[],"withheld":[]}','2026-12-31T07:58:23.438638635Z');
INSERT INTO "session_starts" VALUES('318d1195-1233-4baa-9ef5-9f577b4fe4c3','{"flags":[],"withheld":[]}','2026-12-31T07:58:24.920861633Z');
INSERT INTO "session_starts" VALUES('8a609ebf-189d-4730-99a1-58f6d061345e','{"flags":[],"withheld":[]}','2026-12-31T07:58:26.372610493Z');
CREATE TABLE session_states (
    session TEXT PRIMARY KEY,
    state TEXT NOT NULL, -- starting, running, stopping or closed
    token TEXT NOT NULL, -- which start, or which running program, the state is about
    process TEXT, -- JSON: the process that will store the next state
    is_launched INTEGER NOT NULL DEFAULT 0, -- a start has got as far as its program
    window TEXT, -- JSON: where that program starts
    was_interrupted INTEGER NOT NULL DEFAULT 0, -- it was in a run when it began to stop
    changed_at INTEGER NOT NULL -- Unix seconds
) STRICT;
INSERT INTO "session_states" VALUES('01a2cb1b-5f50-77a0-b715-ba9eacd3ac0c','running','a8cfe764-f4a1-4c58-8425-1b031cb4900f','{"pid":25447,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/792189"}',0,NULL,0,1798703911);
INSERT INTO "session_states" VALUES('01a2cb1b-6c5d-7730-b25c-b64e40b02f5a','running','c3227bd6-41ce-4f08-85e4-802f7d028854','{"pid":25520,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/792301"}',0,NULL,0,1798703912);
INSERT INTO "session_states" VALUES('86a1bd13-1a42-43c6-b1cd-2b0595e5be59','running','6b1e0df8-da0b-4bd3-9306-12ffd998c5c7','{"pid":25534,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/792312"}',0,NULL,0,1798703912);
INSERT INTO "session_states" VALUES('01a2cb1b-706c-7311-bb97-ea76691c4c59','running','ae3176c8-0b09-42eb-94bd-497e5f91b0c7','{"pid":25711,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/792500"}',0,NULL,0,1798703914);
INSERT INTO "session_states" VALUES('c8cc265e-12ce-4d0a-b6e2-4abdd5319cfc','running','a558221b-e9d8-42ee-a3fe-9e5cca113ee9','{"pid":25977,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/792656"}',0,NULL,0,1798703915);
INSERT INTO "session_states" VALUES('26fcc88b-1175-46c8-8f48-0ee5827b1238','running','b33f1d1b-0f85-48e7-9c3c-c08a152176de','{"pid":26148,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/792805"}',0,NULL,0,1798703917);
CREATE TABLE unreadable_records (
    owner TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, key)
) STRICT;
CREATE TABLE workflow_steps (
    workflow TEXT NOT NULL, -- its id
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    parent TEXT,
    branch TEXT NOT NULL,
    results TEXT, -- JSON
    PRIMARY KEY (workflow, key)
) STRICT;
INSERT INTO "workflow_steps" VALUES('e41e75f5-b18a-44c4-82b9-934c3a97feb1','00000001','ask',NULL,'','["echo: from the workflow"]');
CREATE TABLE workflows (
    name TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    state TEXT NOT NULL,
    script TEXT NOT NULL,
    args TEXT NOT NULL, -- JSON
    parsed_args TEXT, -- JSON
    cwd TEXT NOT NULL,
    step TEXT,
    error TEXT,
    result TEXT, -- JSON
    process TEXT, -- JSON
    started_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
) STRICT;
INSERT INTO "workflows" VALUES('night','e41e75f5-b18a-44c4-82b9-934c3a97feb1','done','/home/user/shop/../flow.lua','[]',NULL,'/home/user/shop','ask',NULL,'"echo: from the workflow"','{"pid":25858,"birth":"f2f3e114-e8c9-42d9-a9aa-8b43326218bb/792567"}','2026-12-31T07:58:26.596338099Z','2026-12-31T07:58:34.952Z');
CREATE INDEX unfinished_messages ON messages (session, seq) WHERE state IN ('queued', 'accepted', 'delivered');
CREATE INDEX messages_by_session ON messages (session, seq);
CREATE TABLE places (
    delegation TEXT PRIMARY KEY,
    is_in_queue INTEGER NOT NULL,
    is_pending INTEGER NOT NULL, -- pix will begin a round for it
    backlog TEXT, -- its workflow's id
    place TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX places_in_queue ON places (is_pending) WHERE is_in_queue;
CREATE INDEX places_by_backlog ON places (backlog) WHERE backlog IS NOT NULL;
CREATE TABLE backlogs (
    workflow TEXT PRIMARY KEY, -- its id
    jobs INTEGER NOT NULL
) STRICT;
CREATE INDEX delegations_by_session ON delegations (session);
CREATE INDEX delegations_by_step ON delegations (asked_as) WHERE asked_as IS NOT NULL;
CREATE INDEX delegations_by_name ON delegations (name);
CREATE INDEX delegations_by_parent ON delegations (parent, is_running);
CREATE INDEX active_delegations ON delegations (id) WHERE is_active;
CREATE TRIGGER no_records_of_format_2 BEFORE INSERT ON plugin_store
WHEN NEW.plugin GLOB 'pix/*' OR (NEW.plugin = 'delegate'
    AND substr(NEW.key, 1, instr(NEW.key, '/')) IN ('delegation/', 'child/', 'carried/', 'chosen/', 'spawned/'))
BEGIN
    SELECT RAISE(ABORT, 'pix has been upgraded since this process started, so start it again');
END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('announcements',13);
COMMIT;
PRAGMA user_version = 3;
