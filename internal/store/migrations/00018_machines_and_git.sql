-- +goose Up
-- A token is a person's, a team's or a CI job's. Stoker gives each personal one its suspends_at when it next starts.
ALTER TABLE tokens ADD COLUMN owner TEXT NOT NULL DEFAULT 'person';
ALTER TABLE tokens ADD COLUMN suspends_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tokens ADD COLUMN warned BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE tokens ADD COLUMN ci_job TEXT NOT NULL DEFAULT 'null';
CREATE INDEX tokens_by_end ON tokens (expires_at);

ALTER TABLE audit ADD COLUMN acts_for TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN acts_for TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN by_proposer BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE versions ADD COLUMN git TEXT NOT NULL DEFAULT 'null';
ALTER TABLE stacks ADD COLUMN git TEXT NOT NULL DEFAULT 'null';
ALTER TABLE stacks ADD COLUMN is_temporary BOOLEAN NOT NULL DEFAULT FALSE;
