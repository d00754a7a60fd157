-- +goose Up
-- A restore suspends each credential from the backup, until an admin confirms or revokes it.
ALTER TABLE tokens ADD COLUMN suspended BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE users ADD COLUMN suspended BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE chat_links ADD COLUMN suspended BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX tokens_suspended ON tokens (id) WHERE suspended;
CREATE INDEX users_suspended ON users (email) WHERE suspended;
CREATE INDEX chat_links_suspended ON chat_links (person) WHERE suspended;
