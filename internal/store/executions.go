package store

import (
	"context"
	"time"

	"github.com/stoker/stoker/internal/model"
)

const sameExecutionRequest = ` WHERE stack_id = $1 AND actor = $2 AND idempotency_key = $3`

// ExecutionRequest finds the request that an actor made on a stack with an idempotency key.
func (r Reads) ExecutionRequest(ctx context.Context, stackID, actor, key string) (model.ExecutionRequest, error) {
	return one(ctx, r.db, "request", func(q *model.ExecutionRequest) []any {
		return []any{&q.StackID, &q.Actor, &q.Key, &q.Digest, &q.Execution}
	},
		`SELECT stack_id, actor, idempotency_key, digest, execution FROM execution_requests`+sameExecutionRequest, stackID, actor, key)
}

// PutExecutionRequest adds a request, or records its execution.
func (tx *Tx) PutExecutionRequest(ctx context.Context, q model.ExecutionRequest, now time.Time) error {
	return tx.exec(ctx, `INSERT INTO execution_requests (stack_id, actor, idempotency_key, digest, execution, created_at) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (stack_id, actor, idempotency_key) DO UPDATE SET execution = excluded.execution`,
		q.StackID, q.Actor, q.Key, q.Digest, q.Execution, millis{&now})
}

// DeleteExecutionRequest frees a request's key.
func (tx *Tx) DeleteExecutionRequest(ctx context.Context, q model.ExecutionRequest) error {
	return tx.exec(ctx, `DELETE FROM execution_requests`+sameExecutionRequest, q.StackID, q.Actor, q.Key)
}
