package runner

import (
	"context"
	"sync"
)

// stackLocks keeps a repair and a run from working on one stack at once. Runs are ordered by the queue.
type stackLocks struct{ held sync.Map }

func (l *stackLocks) lock(ctx context.Context, stackID string) (unlock func(), err error) {
	released := make(chan struct{})
	for {
		holder, taken := l.held.LoadOrStore(stackID, released)
		if !taken {
			return func() {
				l.held.Delete(stackID)
				close(released)
			}, nil
		}
		select {
		case <-holder.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
