-- +goose Up
-- Which stacks the latest transactions wrote, in order. mark is random, so that a reader can tell a change that it has
-- seen from another with the same number.
CREATE TABLE stack_changes (
    number   BIGINT PRIMARY KEY,
    mark     TEXT NOT NULL,
    stack_id TEXT NOT NULL
);
INSERT INTO stack_changes VALUES (1, 'first', '');
