package store

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/riverqueue/river/riverdriver"

	"github.com/stoker/stoker/internal/test/await"
)

const threeNumbers = `SELECT value + $1 FROM json_each('[1, 2, 3]')`

func TestAQueryCanRunInsideALoopOverItsOwnRows(t *testing.T) {
	t.Parallel()
	s := open(t, filepath.Join(t.TempDir(), "stoker.db"))
	write(t, s, func(ctx context.Context, tx *Tx) error {
		same(t, "the first use", found(all(ctx, tx.db, self[int], threeNumbers, 0)), []int{1, 2, 3})
		rows, err := tx.db.QueryContext(ctx, threeNumbers, 10)
		check(t, err)
		defer rows.Close()
		var outer []int
		for rows.Next() {
			var number int
			check(t, rows.Scan(&number))
			outer = append(outer, number)
			same(t, "the inner rows", found(all(ctx, tx.db, self[int], threeNumbers, 20)), []int{21, 22, 23})
		}
		same(t, "the outer rows", outer, []int{11, 12, 13})
		return rows.Err()
	})
}

func TestAConnectionKeepsALimitedNumberOfStatements(t *testing.T) {
	t.Parallel()
	s := open(t, filepath.Join(t.TempDir(), "stoker.db"))
	conn, err := s.readers.Conn(t.Context())
	check(t, err)
	defer conn.Close()
	most := 0
	for number := range 2 * mostPrepared {
		same(t, "the answer", found(all(t.Context(), conn, self[int], fmt.Sprint("SELECT ", number))), []int{number})
		check(t, conn.Raw(func(raw any) error {
			most = max(most, len(raw.(*preparingConn).idle))
			return nil
		}))
	}
	same(t, "the most statements", most, mostPrepared)
}

func TestAKeptStatementSeesNewRowsAfterItsRowsWereLeftUnread(t *testing.T) {
	t.Parallel()
	s := open(t, filepath.Join(t.TempDir(), "stoker.db"))
	s.readers.SetMaxOpenConns(1)
	for _, name := range []string{"a", "b", "c"} {
		addStack(t, s, name)
		var last string
		check(t, s.readers.QueryRowContext(t.Context(), `SELECT name FROM stacks ORDER BY name DESC`).Scan(&last))
		same(t, "the last name", last, name)
	}
}

func TestAnEmptyQueueIsPolledWithoutTheWriter(t *testing.T) {
	t.Parallel()
	s := open(t, filepath.Join(t.TempDir(), "stoker.db"))
	claim := func(queue string) int {
		params := &riverdriver.JobGetAvailableParams{ClientID: "replica", MaxAttemptedBy: 1, MaxToLock: 9, Queue: queue}
		result, err := s.queue.GetExecutor().JobGetAvailable(await.Context(t), params)
		check(t, err)
		return len(result.Jobs)
	}
	write(t, s, func(ctx context.Context, tx *Tx) error {
		same(t, "the jobs while a transaction has the writer", claim(RunQueue), 0)
		return tx.Enqueue(ctx, RunJob{RunID: "run"})
	})
	same(t, "the jobs of another queue, of its own, and of that again", []int{claim(ScanQueue), claim(RunQueue), claim(RunQueue)}, []int{0, 1, 0})
}
