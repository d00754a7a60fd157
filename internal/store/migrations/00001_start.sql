-- Times are milliseconds since 1970, and 0 where there is none yet.

-- +goose Up
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE environments (
    name     TEXT PRIMARY KEY,
    project  TEXT NOT NULL,
    emulated BOOLEAN NOT NULL
);

CREATE TABLE stacks (
    id              TEXT PRIMARY KEY,
    env             TEXT NOT NULL REFERENCES environments (name),
    name            TEXT NOT NULL,
    team            TEXT NOT NULL,
    resource_key    TEXT NOT NULL UNIQUE,
    intent          TEXT NOT NULL,
    status          TEXT NOT NULL,
    version         INTEGER NOT NULL,
    applied_version INTEGER NOT NULL,
    outputs         TEXT NOT NULL,
    holds_resources BOOLEAN NOT NULL,
    gpus_min        INTEGER NOT NULL,
    gpus_max        INTEGER NOT NULL,
    hourly_min      DOUBLE PRECISION NOT NULL,
    hourly_max      DOUBLE PRECISION NOT NULL,
    resource_uid    TEXT NOT NULL,
    state_created   BOOLEAN NOT NULL,
    state_serial    INTEGER NOT NULL,
    needs_repair    BOOLEAN NOT NULL,
    rollout         INTEGER NOT NULL,
    created_at      BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL,
    UNIQUE (env, name)
);

CREATE TABLE versions (
    stack_id   TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    number     INTEGER NOT NULL,
    parent     INTEGER NOT NULL,
    spec       TEXT NOT NULL,
    author     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (stack_id, number)
);

CREATE TABLE runs (
    seq             INTEGER PRIMARY KEY AUTOINCREMENT,
    id              TEXT NOT NULL UNIQUE,
    stack_id        TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    operation       TEXT NOT NULL,
    status          TEXT NOT NULL,
    version         INTEGER NOT NULL,
    base_version    INTEGER NOT NULL,
    preview_id      TEXT NOT NULL,
    basis           TEXT NOT NULL,
    cancellation    INTEGER NOT NULL,
    touched         BOOLEAN NOT NULL,
    changes         TEXT NOT NULL,
    error           TEXT NOT NULL,
    actor           TEXT NOT NULL,
    via             TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    started_at      BIGINT NOT NULL,
    finished_at     BIGINT NOT NULL
);
CREATE INDEX runs_history ON runs (stack_id, seq);
CREATE INDEX runs_unfinished ON runs (stack_id, seq) WHERE finished_at = 0;
CREATE UNIQUE INDEX runs_one_active ON runs (stack_id) WHERE status = 'running';
CREATE UNIQUE INDEX runs_idempotency ON runs (stack_id, actor, idempotency_key) WHERE idempotency_key <> '';

CREATE TABLE plans (
    run_id   TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    stack_id TEXT NOT NULL,
    plan     BLOB NOT NULL
);
CREATE INDEX plans_of_stack ON plans (stack_id);

CREATE TABLE events (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    id     INTEGER NOT NULL,
    body   TEXT NOT NULL,
    PRIMARY KEY (run_id, id)
);

CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    credential TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_expiry ON sessions (expires_at);
