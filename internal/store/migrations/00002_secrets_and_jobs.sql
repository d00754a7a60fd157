-- +goose Up
-- A job's month is not 730 of its hours.
ALTER TABLE stacks ADD COLUMN monthly_min DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE stacks ADD COLUMN monthly_max DOUBLE PRECISION NOT NULL DEFAULT 0;
UPDATE stacks SET monthly_min = round(hourly_min * 73000) / 100, monthly_max = round(hourly_max * 73000) / 100;

CREATE TABLE secrets (
    stack_id         TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    name             TEXT NOT NULL,
    sealed           TEXT NOT NULL,
    edition          TEXT NOT NULL,
    deployed_edition TEXT NOT NULL,
    author           TEXT NOT NULL,
    updated_at       BIGINT NOT NULL,
    PRIMARY KEY (stack_id, name)
);

CREATE TABLE execution_requests (
    stack_id        TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    actor           TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    digest          TEXT NOT NULL,
    execution       TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    PRIMARY KEY (stack_id, actor, idempotency_key)
);
