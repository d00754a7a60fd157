package store

import (
	"context"
	"database/sql"

	"github.com/riverqueue/river/riverdriver"
)

// sqliteQueue is River's driver for SQLite, but for one thing: it reads whether a queue has a job before it claims one.
//
// River polls each queue at least once a second with a large UPDATE. SQLite plans that statement anew each time, and
// runs it on the one connection that can write. That would be half of the CPU of an idle Stoker.
type sqliteQueue struct {
	riverdriver.Driver[*sql.Tx]
	readers *sql.DB
}

type readFirstExecutor struct {
	riverdriver.Executor
	readers *sql.DB
}

func (q sqliteQueue) GetExecutor() riverdriver.Executor {
	return readFirstExecutor{q.Driver.GetExecutor(), q.readers}
}

func (e readFirstExecutor) JobGetAvailable(
	ctx context.Context, params *riverdriver.JobGetAvailableParams,
) (*riverdriver.JobGetAvailableResult, error) {
	waiting, err := all(ctx, e.readers, self[int], `SELECT 1 FROM river_job WHERE state = 'available' AND queue = $1 LIMIT 1`, params.Queue)
	if err != nil {
		return nil, err
	}
	if len(waiting) == 0 {
		return &riverdriver.JobGetAvailableResult{}, nil
	}
	return e.Executor.JobGetAvailable(ctx, params)
}
