-- costs.db at version 1, with one deleted session of each harness. Never change it: every later pix must read it.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE accounts (
    account INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    payer TEXT NOT NULL,
    calls BLOB NOT NULL
) STRICT;
INSERT INTO "accounts" VALUES(-5157566878819883852,'codex','{"harness":"codex","id":"of-codex","path":"/home/user/.codex/sessions/x.jsonl","cwd":"/home/user","is_fork":true,"origin":"other","owner":null,"delegator":null,"earlier_origins":[],"started_at":1772366400000,"updated_at":null}',X'0E6F70656E61692F6770742D352E35013BBA88F06B8360A20280A8A894956728073C000000000000');
INSERT INTO "accounts" VALUES(1020009200232725109,'pi','{"harness":"pi","id":"of-pi","path":"/home/user/.pi/agent/sessions/a/p.jsonl","cwd":"/home/user","is_fork":false,"origin":null,"owner":null,"delegator":null,"earlier_origins":[],"started_at":1772366400000,"updated_at":1772366400000}',X'03702F6D0158F1988F0225CD650180A8A89495670A0000000000000001000000000000F83F');
INSERT INTO "accounts" VALUES(8203695986473350165,'claude','{"harness":"claude","id":"of-claude","path":"/home/user/.claude/projects/a/c.jsonl","cwd":"/home/user","is_fork":false,"origin":null,"owner":null,"delegator":null,"earlier_origins":[],"started_at":1772366400000,"updated_at":1772366400000}',X'19616E7468726F7069632F636C617564652D6F7075732D342D3801BBBAC26C100000BB0080A8A8949567C0843D0000C0843DC0843D02010100');
CREATE INDEX accounts_by_harness ON accounts (harness);
COMMIT;
