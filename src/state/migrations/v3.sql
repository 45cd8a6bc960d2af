-- Times are RFC 3339 text unless a column says otherwise.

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

CREATE TABLE session_starts (
    session TEXT PRIMARY KEY,
    limits TEXT NOT NULL, -- JSON
    closed_at TEXT
) STRICT;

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

CREATE TABLE workflow_steps (
    workflow TEXT NOT NULL, -- its id
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    parent TEXT,
    branch TEXT NOT NULL,
    results TEXT, -- JSON
    PRIMARY KEY (workflow, key)
) STRICT;

-- `details` is the state that the rules work on. The other columns repeat what queries look for.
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

CREATE INDEX delegations_by_session ON delegations (session);
CREATE INDEX delegations_by_step ON delegations (asked_as) WHERE asked_as IS NOT NULL;
CREATE INDEX delegations_by_name ON delegations (name);
CREATE INDEX delegations_by_parent ON delegations (parent, is_running);
CREATE INDEX active_delegations ON delegations (id) WHERE is_active;

-- What the queue knows of each delegation. The other columns repeat what queries look for.
CREATE TABLE places (
    delegation TEXT PRIMARY KEY,
    is_in_queue INTEGER NOT NULL,
    is_pending INTEGER NOT NULL, -- pix will begin a round for it
    backlog TEXT, -- its workflow's id
    place TEXT NOT NULL -- JSON
) STRICT;

CREATE INDEX places_in_queue ON places (is_pending) WHERE is_in_queue;
CREATE INDEX places_by_backlog ON places (backlog) WHERE backlog IS NOT NULL;

-- The workflows that are backlogs. Their `script` is the Markdown file, and each of their steps is one of its items.
CREATE TABLE backlogs (
    workflow TEXT PRIMARY KEY, -- its id
    jobs INTEGER NOT NULL
) STRICT;

-- Apart from the delegation, so that a change of phase does not rewrite megabytes.
CREATE TABLE delegation_texts (
    delegation TEXT PRIMARY KEY,
    task TEXT,
    digest TEXT, -- of the session that --from named
    role TEXT NOT NULL
) STRICT;

CREATE TABLE rounds (
    delegation TEXT NOT NULL,
    number INTEGER NOT NULL,
    details TEXT NOT NULL, -- JSON
    PRIMARY KEY (delegation, number)
) STRICT;

CREATE TABLE checks (
    delegation TEXT NOT NULL,
    round INTEGER NOT NULL,
    passed INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    output TEXT NOT NULL,
    PRIMARY KEY (delegation, round)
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

-- The delegations that a session sees because the person left their parent for it.
CREATE TABLE carried_delegations (
    session TEXT NOT NULL,
    delegation TEXT NOT NULL,
    PRIMARY KEY (session, delegation)
) STRICT;

-- What the runner has yet to do.
CREATE TABLE effects (
    delegation TEXT NOT NULL,
    effect TEXT NOT NULL, -- JSON, which is its key too
    PRIMARY KEY (delegation, effect)
) STRICT;

-- The changes that plugins' handlers have yet to hear of.
CREATE TABLE announcements (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    event TEXT NOT NULL,
    subject TEXT NOT NULL, -- the delegation's or the workflow's id
    folder TEXT, -- whose project's plugins hear of it
    payload TEXT NOT NULL -- JSON
) STRICT;

-- When rows were first copied from a state.db that had been deleted.
CREATE TABLE salvages (
    inode TEXT PRIMARY KEY,
    at INTEGER NOT NULL -- Unix seconds
) STRICT;

-- Damaged rows of an earlier format, which a person may still be able to read.
CREATE TABLE unreadable_records (
    owner TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, key)
) STRICT;
