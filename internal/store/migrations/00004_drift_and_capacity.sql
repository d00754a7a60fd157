-- +goose Up
ALTER TABLE stacks ADD COLUMN lost_version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE stacks ADD COLUMN hourly_saved DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE stacks ADD COLUMN automation TEXT NOT NULL DEFAULT '{}';
ALTER TABLE stacks ADD COLUMN drift TEXT NOT NULL DEFAULT '{}';
ALTER TABLE stacks ADD COLUMN due_at BIGINT NOT NULL DEFAULT 1;
ALTER TABLE stacks ADD COLUMN deep_at BIGINT NOT NULL DEFAULT 0;
-- These two follow from the other columns, and are here to be searched.
ALTER TABLE stacks ADD COLUMN needs_attention BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE stacks ADD COLUMN has_finding BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE stacks SET needs_attention = status IN ('failed', 'incomplete', 'missing');
CREATE INDEX stacks_due ON stacks (due_at) WHERE due_at > 0;
CREATE INDEX stacks_deep ON stacks (deep_at) WHERE deep_at > 0;

ALTER TABLE runs ADD COLUMN cause TEXT NOT NULL DEFAULT 'request';
ALTER TABLE runs ADD COLUMN ordered TEXT NOT NULL DEFAULT 'null';
ALTER TABLE runs ADD COLUMN capacity TEXT NOT NULL DEFAULT '{}';

ALTER TABLE secrets ADD COLUMN deployed_sealed TEXT NOT NULL DEFAULT '';
UPDATE secrets SET deployed_sealed = sealed WHERE edition = deployed_edition;

ALTER TABLE environments ADD COLUMN watch TEXT NOT NULL DEFAULT '{}';

CREATE TABLE scans (
    id          TEXT PRIMARY KEY,
    env         TEXT NOT NULL,
    stack       TEXT NOT NULL,
    status      TEXT NOT NULL,
    replica_id  TEXT NOT NULL,
    actor       TEXT NOT NULL,
    report      TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    started_at  BIGINT NOT NULL,
    finished_at BIGINT NOT NULL
);
CREATE INDEX scans_by_end ON scans (finished_at);

-- It names no stack, so that it outlives those that are forgotten.
CREATE TABLE spend (
    day           BIGINT NOT NULL,
    team          TEXT NOT NULL,
    dollars_min   DOUBLE PRECISION NOT NULL,
    dollars_max   DOUBLE PRECISION NOT NULL,
    dollars_saved DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, team)
);
