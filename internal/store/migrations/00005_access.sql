-- +goose Up
CREATE TABLE users (
    email        TEXT PRIMARY KEY,
    issuer       TEXT NOT NULL,
    subject      TEXT NOT NULL,
    member_of    TEXT NOT NULL,
    disabled     BOOLEAN NOT NULL,
    signed_in_at BIGINT NOT NULL
);
CREATE INDEX users_account ON users (issuer, subject);

ALTER TABLE sessions ADD COLUMN email TEXT NOT NULL DEFAULT '';
CREATE INDEX sessions_of_user ON sessions (email);

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    hash       TEXT NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    team       TEXT NOT NULL,
    envs       TEXT NOT NULL,
    maker      TEXT NOT NULL,
    parent_id  TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    used_at    BIGINT NOT NULL,
    revoked_at BIGINT NOT NULL,
    actor      TEXT NOT NULL UNIQUE
);
CREATE INDEX tokens_of_maker ON tokens (maker);

-- A run that is approved goes to the end of its queue, so seq no longer gives the order.
ALTER TABLE runs ADD COLUMN place BIGINT NOT NULL DEFAULT 0;
UPDATE runs SET place = seq;
CREATE INDEX runs_order ON runs (stack_id, place);
ALTER TABLE runs ADD COLUMN claim TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN approval TEXT NOT NULL DEFAULT 'null';
ALTER TABLE runs ADD COLUMN revision TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN by_admin BOOLEAN NOT NULL DEFAULT TRUE;

-- It follows from automation, and is here to be searched.
ALTER TABLE stacks ADD COLUMN overlaps_itself BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX stacks_overlapping ON stacks (id) WHERE overlaps_itself;

-- It refers to no other table, so that it outlives what it names.
CREATE TABLE audit (
    seq    INTEGER PRIMARY KEY AUTOINCREMENT,
    at     BIGINT NOT NULL,
    actor  TEXT NOT NULL,
    person TEXT NOT NULL,
    via    TEXT NOT NULL,
    action TEXT NOT NULL,
    result TEXT NOT NULL,
    team   TEXT NOT NULL,
    env    TEXT NOT NULL,
    stack  TEXT NOT NULL,
    run_id TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX audit_of_team ON audit (team, seq);
CREATE INDEX audit_of_stack ON audit (stack, seq);
CREATE INDEX audit_of_person ON audit (person, seq);

-- sqlite: CREATE TRIGGER audit_keeps_text BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
-- sqlite: CREATE TRIGGER audit_keeps_rows BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
-- postgres: CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'the audit log is append-only'; END $$;
-- postgres: CREATE TRIGGER audit_is_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION refuse_audit_change();
