-- +goose Up
-- The fingerprint of the request that came with an idempotency key. It is empty for runs of earlier releases.
ALTER TABLE runs ADD COLUMN request_fingerprint TEXT NOT NULL DEFAULT '';
-- The spec that a preview was given, in place of a saved version.
ALTER TABLE runs ADD COLUMN proposal TEXT NOT NULL DEFAULT 'null';

-- A stack at version 0 is a placeholder: it holds the previews of a stack that has not been saved.
CREATE INDEX stacks_placeholders ON stacks (env, team) WHERE version = 0;
