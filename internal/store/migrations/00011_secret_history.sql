-- +goose Up
-- A stack gets a history with its next deployment. Until then its revisions read the latest value of each secret.
CREATE TABLE secret_histories (
    stack_id TEXT PRIMARY KEY REFERENCES stacks (id) ON DELETE CASCADE,
    history  TEXT NOT NULL
);

-- The values that a history names, encrypted as in the table secrets.
CREATE TABLE secret_editions (
    stack_id TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    edition  TEXT NOT NULL,
    sealed   TEXT NOT NULL,
    PRIMARY KEY (stack_id, edition)
);
