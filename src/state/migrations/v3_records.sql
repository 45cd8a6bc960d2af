-- Moves what format 2 kept in the plugin store to the tables of v3.sql.
-- The temporary table `running_sessions` has the ids of the sessions that run just now.

CREATE TEMP TABLE old AS
SELECT plugin AS owner, key, substr(key, instr(key, '/') + 1) AS rest, value FROM plugin_store
WHERE plugin GLOB 'pix/*' OR (plugin = 'delegate'
    AND substr(key, 1, instr(key, '/')) IN ('delegation/', 'child/', 'carried/', 'chosen/', 'spawned/'));

DELETE FROM plugin_store WHERE (plugin, key) IN (SELECT owner, key FROM old);

INSERT INTO unreadable_records SELECT owner, key, value FROM old WHERE CASE
    WHEN NOT json_valid(value) THEN 1
    WHEN key GLOB 'delegation/*' THEN value ->> 'name' IS NULL OR value ->> 'started_at' IS NULL
    WHEN owner = 'pix/budget' THEN coalesce(json_type(value, '$.spent'), '') NOT IN ('real', 'integer')
        OR coalesce(json_type(value, '$.limit'), 'null') NOT IN ('real', 'integer', 'null')
    WHEN key GLOB 'run/*' THEN value ->> 'id' IS NULL OR value ->> 'started_at' IS NULL
    ELSE 0 END;

DELETE FROM old WHERE (owner, key) IN (SELECT owner, key FROM unreadable_records);

INSERT INTO session_starts
SELECT key, json_object('flags', json(coalesce(value -> 'flags', '[]')), 'withheld', json(coalesce(value -> 'withheld', '[]'))),
    value ->> 'closed_at'
FROM old WHERE owner = 'pix/start';

INSERT INTO accounts
SELECT key, coalesce(value ->> 'name', ''), value ->> 'limit', value ->> 'spent', coalesce(value -> 'above', '[]'),
    coalesce(value -> 'payers', '{}'), CAST(value ->> 'counted' AS REAL), CAST(coalesce(value ->> 'changed_at', 0) AS INTEGER)
FROM old WHERE owner = 'pix/budget';

INSERT INTO workflows
SELECT rest, value ->> 'id', coalesce(value ->> 'state', 'running'), coalesce(value ->> 'script', ''),
    coalesce(value -> 'args', '[]'), nullif(value -> 'parsed_args', 'null'), coalesce(value ->> 'cwd', ''), value ->> 'step',
    value ->> 'error', value -> 'result', nullif(value -> 'process', 'null'), value ->> 'started_at',
    coalesce(value ->> 'updated_at', value ->> 'started_at')
FROM old WHERE owner = 'pix/workflow' AND key GLOB 'run/*';

INSERT INTO workflow_steps
SELECT substr(rest, 1, instr(rest, '/') - 1), substr(rest, instr(rest, '/') + 1), coalesce(value ->> 'name', ''),
    value ->> 'parent', coalesce(value ->> 'branch', ''), nullif(value -> 'results', 'null')
FROM old WHERE owner = 'pix/workflow' AND key GLOB 'step/*';

CREATE TEMP TABLE chosen (id TEXT PRIMARY KEY, asked_as TEXT);
INSERT OR IGNORE INTO chosen SELECT value ->> '$', rest FROM old WHERE owner = 'delegate' AND key GLOB 'chosen/*';

CREATE TEMP TABLE records AS
SELECT rest AS id, value AS r, chosen.asked_as,
    coalesce(value ->> 'agent', '') = '' AS is_plain,
    value ->> 'result' IS NOT NULL AS has_result,
    coalesce(value ->> 'gone', 0) AS is_gone,
    coalesce(value ->> 'closed', 0) AS is_closed,
    -- The message whose answer it was waiting for.
    CASE
        WHEN value ->> 'resumed' IS NOT NULL AND value ->> '$.resumed.round' IS value ->> '$.check.round'
            THEN format('resume-%s-%d', rest, value ->> '$.resumed.count')
        WHEN value ->> '$.check.round' IS NOT NULL THEN format('check-%s-%d', rest, value ->> '$.check.round')
        ELSE 'task-' || rest
    END AS message,
    NULL AS ended_at
FROM old LEFT JOIN chosen ON chosen.id = rest WHERE owner = 'delegate' AND key GLOB 'delegation/*';

UPDATE records SET ended_at = coalesce(
    CASE WHEN NOT has_result THEN r ->> 'gone_at' END,
    (SELECT strftime('%Y-%m-%dT%H:%M:%fZ', updated_at / 1000.0, 'unixepoch') FROM messages WHERE messages.id = message),
    r ->> 'started_at'
) WHERE has_result OR is_gone OR is_closed;

-- Patching an empty object leaves out the keys whose value is null.
INSERT INTO delegations
SELECT id, coalesce(r ->> 'session', id), asked_as, r ->> 'name', r ->> 'label', coalesce(r ->> 'agent', ''), r ->> 'parent',
    r ->> 'started_at', NULL, ended_at IS NULL, 1, 0, is_closed IS TRUE,
    r ->> 'worktree' IS NOT NULL AND r ->> '$.worktree.removed' IS NOT TRUE AND r ->> '$.worktree.kept' IS NULL,
    json_patch('{}', json_object(
        'id', id,
        'session', coalesce(r ->> 'session', id),
        'name', r -> 'name',
        'assignment', json_object(
            'asked_as', asked_as,
            'label', r -> 'label',
            'agent', r -> 'agent',
            'harness', coalesce(r ->> 'harness', 'pi'),
            'parent', r -> 'parent',
            'workflow', r -> 'workflow',
            'is_plain', json(iif(is_plain, 'true', 'false')),
            'auto_exit', r -> 'auto_exit',
            'tool_limits', r -> 'tool_limits',
            'cwd', coalesce(r ->> 'cwd', r ->> '$.worktree.path'),
            'check', json(iif(r ->> 'check' IS NULL, NULL,
                json_object('command', r -> '$.check.command', 'retries', r -> '$.check.retries')))
        ),
        'deadline', strftime('%Y-%m-%dT%H:%M:%SZ', r ->> 'deadline', 'unixepoch'),
        'has_had_turn', json('true'),
        'started_at', r -> 'started_at',
        'ended_at', ended_at,
        'is_started', json('true'),
        'is_closed', r -> 'closed',
        'programs', ended_at IS NOT NULL,
        'model', r -> 'model',
        'thinking', r -> 'thinking',
        'file', r -> 'file',
        'terminal', json(iif(r ->> '$.terminal.tmux_pane' IS NULL, r -> 'terminal',
            json_insert(r -> 'terminal', '$.layer', 'tmux', '$.marker', r ->> '$.terminal.tmux_marker'))),
        'cost', r -> '$.result.cost',
        'inherited_cost', r -> 'inherited_cost',
        'fork', r -> 'fork',
        'inherited_by', r -> 'inherited_by',
        -- Once its work was kept, its removal had begun.
        'worktree', json(iif(r ->> '$.worktree.kept' IS NULL OR r ->> '$.worktree.removed' IS TRUE, r -> 'worktree',
            json_set(r -> 'worktree', '$.removed', json('true'), '$.has_remains', json('true')))),
        'changes', json(iif(r ->> '$.result.changes' IS NULL, NULL, json_object(
            'text', r -> '$.result.changes',
            'branch', r -> '$.result.branch',
            'is_empty', json(iif(r ->> '$.result.changes' = 'no changes', 'true', 'false'))
        ))),
        'result', r -> 'result',
        'told', r -> 'told',
        'returned', r -> 'returned',
        'last_round', NOT is_plain
    ))
FROM records;

INSERT INTO delegation_texts
SELECT id, (SELECT text FROM message_texts JOIN messages USING (seq) WHERE messages.id = 'task-' || records.id), NULL,
    coalesce(r ->> 'role', '')
FROM records;

-- A fork's task followed an introduction, and the role followed that of another harness.
UPDATE delegation_texts SET task = substr(task, instr(task, char(10, 10) || 'Your task:' || char(10, 10)) + 14)
WHERE task GLOB 'You are now a fork of this session*';
UPDATE delegation_texts SET task = substr(task, 1, length(task) - length(role) - 2)
WHERE role != '' AND substr(task, -length(role) - 2) = char(10, 10) || role;

-- Format 2 knew of one round. Whatever the session has said since its result belongs to none.
INSERT INTO rounds
SELECT id, 1, json_patch('{}', json_object(
    'number', 1,
    'cause', 'task',
    'retry', r -> '$.check.round',
    'awaits', message,
    'is_sent', json('true'),
    'started_at', r -> 'started_at',
    'ending', json(iif(ended_at IS NULL, NULL, json_object('at', ended_at, 'how', iif(has_result, 'settled', 'cut_off')))),
    'answer', json(iif(ended_at IS NULL, NULL, json_object(
        'status', CASE
            WHEN NOT has_result THEN iif(is_gone, 'gone', 'stopped')
            WHEN r ->> '$.check.verdict' IS NOT NULL THEN 'done'
            ELSE r ->> '$.result.status'
        END,
        'text', coalesce(r ->> '$.result.text', ''),
        'stop_reason', r -> '$.result.stop_reason',
        'read_to', iif(has_result, strftime('%Y-%m-%dT%H:%M:%fZ'), ended_at)
    )))
))
FROM records WHERE NOT is_plain;

INSERT INTO checks
SELECT id, 1, r ->> '$.result.check.passed' IS TRUE, r ->> '$.result.check.skipped' IS TRUE,
    coalesce(r ->> '$.result.check.output', '')
FROM records WHERE r ->> '$.result.check' IS NOT NULL;

INSERT INTO landings
SELECT id, 0, NOT is_plain, coalesce(ended_at, r ->> 'started_at'), r ->> 'merged' IS NULL, r -> 'merged'
FROM records WHERE r ->> 'merged' IS NOT NULL OR r ->> '$.worktree.kept' IS NOT NULL;

INSERT OR IGNORE INTO carried_delegations
SELECT substr(rest, 1, instr(rest, '/') - 1), substr(rest, instr(rest, '/') + 1)
FROM old WHERE owner = 'delegate' AND key GLOB 'carried/*';

-- A watch did not note that its one run had begun. It has, if its session has been open since it was added.
UPDATE plugin_store SET value = json_set(value, '$.has_begun', json('true'))
WHERE plugin = 'watch' AND CASE WHEN json_valid(value) THEN
    value ->> 'every' IS NULL AND value ->> 'cron' IS NULL AND (
        value ->> 'session' IN (SELECT id FROM running_sessions)
        OR value ->> 'created_at' < (SELECT closed_at FROM session_starts WHERE session = value ->> 'session')
    )
END;

DROP TABLE old;
DROP TABLE chosen;
DROP TABLE records;

-- A pix that opened the file before this migration would write records that nothing reads any more.
CREATE TRIGGER no_records_of_format_2 BEFORE INSERT ON plugin_store
WHEN NEW.plugin GLOB 'pix/*' OR (NEW.plugin = 'delegate'
    AND substr(NEW.key, 1, instr(NEW.key, '/')) IN ('delegation/', 'child/', 'carried/', 'chosen/', 'spawned/'))
BEGIN
    SELECT RAISE(ABORT, 'pix has been upgraded since this process started, so start it again');
END;
