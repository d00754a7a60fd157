-- +goose Up
ALTER TABLE stacks ADD COLUMN observed TEXT NOT NULL DEFAULT '{}';
-- Automation then asks Google about each stack, and gives each hold an end.
UPDATE stacks SET due_at = 1;

-- A stack has one running run, and one lease, in each lane.
ALTER TABLE runs ADD COLUMN lane TEXT NOT NULL DEFAULT '';
DROP INDEX runs_one_active;
CREATE UNIQUE INDEX runs_one_active ON runs (stack_id, lane) WHERE status = 'running';

CREATE TABLE leases_by_lane (
    id         TEXT PRIMARY KEY,
    replica_id TEXT NOT NULL REFERENCES replicas (id) ON DELETE CASCADE,
    stack_id   TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    run_id     TEXT NOT NULL,
    lane       TEXT NOT NULL DEFAULT '',
    UNIQUE (stack_id, lane)
);
INSERT INTO leases_by_lane (id, replica_id, stack_id, run_id) SELECT id, replica_id, stack_id, run_id FROM leases;
DROP TABLE leases;
ALTER TABLE leases_by_lane RENAME TO leases;

-- Each job's executions are now counted with what is observed of it.
DROP INDEX stacks_overlapping;
ALTER TABLE stacks DROP COLUMN overlaps_itself;

ALTER TABLE runs ADD COLUMN footprint_before TEXT NOT NULL DEFAULT 'null';
