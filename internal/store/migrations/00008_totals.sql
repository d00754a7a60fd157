-- +goose Up
-- These two follow from the other columns. near_expiry is the time of an expiry that is near.
ALTER TABLE stacks ADD COLUMN collection TEXT NOT NULL DEFAULT 'workloads';
UPDATE stacks SET collection = 'jobs' WHERE resource_key LIKE '%/jobs/%';
UPDATE stacks SET collection = 'edgeClusters' WHERE resource_key LIKE '%/edgeClusters/%';
ALTER TABLE stacks ADD COLUMN near_expiry BIGINT NOT NULL DEFAULT 0;
UPDATE stacks SET near_expiry = 1, due_at = 1 WHERE automation LIKE '%"near":true%';

CREATE INDEX stacks_of_team ON stacks (team, env, name);
CREATE INDEX stacks_to_attend ON stacks (env, name) WHERE needs_attention;
CREATE INDEX stacks_with_findings ON stacks (env, name) WHERE has_finding;
CREATE INDEX stacks_expiring ON stacks (near_expiry, env, name) WHERE near_expiry > 0;
CREATE INDEX stacks_expiring_of_team ON stacks (team, near_expiry, env, name) WHERE near_expiry > 0;
CREATE INDEX runs_unfinished_in_order ON runs (seq) WHERE finished_at = 0;

-- The sums of the stacks' columns. Money is in whole millionths of a dollar, so that what is added and taken off again leaves nothing.
CREATE TABLE totals (
    env             TEXT NOT NULL,
    team            TEXT NOT NULL,
    collection      TEXT NOT NULL,
    holds_resources BOOLEAN NOT NULL,
    stacks          INTEGER NOT NULL,
    need_attention  INTEGER NOT NULL,
    gpus_min        INTEGER NOT NULL,
    gpus_max        INTEGER NOT NULL,
    hourly_min      DOUBLE PRECISION NOT NULL,
    hourly_max      DOUBLE PRECISION NOT NULL,
    monthly_min     DOUBLE PRECISION NOT NULL,
    monthly_max     DOUBLE PRECISION NOT NULL,
    hourly_saved    DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (env, team, collection, holds_resources)
);
INSERT INTO totals
SELECT env, team, collection, holds_resources, count(*), count(*) FILTER (WHERE needs_attention), sum(gpus_min), sum(gpus_max),
    sum(round(hourly_min * 1e6)), sum(round(hourly_max * 1e6)), sum(round(monthly_min * 1e6)), sum(round(monthly_max * 1e6)),
    sum(round(hourly_saved * 1e6))
FROM stacks GROUP BY env, team, collection, holds_resources;
