package containerlogs

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/stoker/stoker/internal/fleet/observe"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

const (
	// PollEvery is how old the copy may be before a reader renews it. It leaves a third of the budget for history.
	PollEvery = 3 * time.Second
	// wantedFor is how long a feed goes on being copied after its last reader.
	wantedFor = 2 * time.Minute
	// readerPatience is how long a reader waits for a poll.
	readerPatience = 10 * time.Second
)

var errSlow = &model.ReadFailure{Code: string(model.Upstream), Message: "Cloud Logging is slow to answer, so these lines may be out of date."}

// polled is signalled when a poll of a project has ended.
func polled(project string) store.Topic { return store.Topic("logs/" + project) }

// freshFeed returns a stack's feed once it has been polled lately. With a *model.ReadFailure, it returns the feed as it is.
func (s *Service) freshFeed(ctx context.Context, watched observe.Watched) (model.LogFeed, error) {
	freshSince := s.db.Now().Add(-PollEvery)
	limit := time.After(readerPatience)
	for {
		feed, err := s.want(ctx, watched)
		if err != nil || feed.PolledAt.After(freshSince) {
			return feed, err
		}
		select {
		case poll := <-s.nextPoll(ctx, watched.Key.Project()):
			if poll.Err != nil {
				return feed, poll.Err
			}
		case <-limit:
			return feed, errSlow
		case <-ctx.Done():
			return feed, ctx.Err()
		}
	}
}

// nextPoll answers when a project's feeds may have been renewed. All of a process's readers share one wait, which does
// not end with the first one's request. If each watched the database, a crowd would starve the poll that it waits for.
func (s *Service) nextPoll(ctx context.Context, project string) <-chan singleflight.Result {
	return s.polls.DoChan(project, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pollLimit)
		defer cancel()
		return nil, s.makeOrAwaitPoll(ctx, project)
	})
}

// makeOrAwaitPoll polls if that is due, and otherwise waits for the poll of another replica. It returns the last poll's
// failure until the next try is due.
func (s *Service) makeOrAwaitPoll(ctx context.Context, project string) error {
	wake, stop := s.db.Store.Listen(polled(project))
	defer stop()
	for {
		budget, err := budgetOf(project).Read(ctx, s.db.Store.Reads)
		if err != nil {
			return err
		}
		untilPoll := budget.NextPollAt.Sub(s.db.Now())
		if untilPoll <= 0 {
			if hasPolled, err := s.poll(ctx, project); hasPolled || err != nil {
				return err
			}
			continue
		}
		if budget.Failure != nil {
			return budget.Failure
		}
		select {
		case <-wake:
			return nil
		case <-time.After(PollEvery / 6):
		case <-ctx.Done():
			return errSlow
		}
		// With no poll under way, the last one may have ended just before this wait began.
		if isUnderWay := untilPoll > PollEvery; !isUnderWay {
			return nil
		}
	}
}

// want makes the feed, or has it copied for longer. A stack that has a new workload starts anew.
func (s *Service) want(ctx context.Context, watched observe.Watched) (model.LogFeed, error) {
	isWanted := func(feed model.LogFeed) bool {
		return feed.Same(watched.Lifespan) && feed.WantedUntil.Sub(s.db.Now()) > wantedFor/2
	}
	feed, err := s.db.Store.LogFeed(ctx, watched.Stack.ID)
	if isWanted(feed) || (err != nil && !model.Is(err, model.NotFound)) {
		return feed, err
	}
	err = s.db.Write(ctx, func(tx *txn.Tx) (err error) {
		feed, err = tx.LogFeed(ctx, watched.Stack.ID)
		if isWanted(feed) || (err != nil && !model.Is(err, model.NotFound)) {
			return err
		}
		if feed.Key != watched.Key || feed.Kind != watched.Kind || tx.Now.Sub(feed.PolledAt) > longestDelay || holdsEarlierWorkload(feed, watched) {
			if err := tx.DeleteLogFeed(ctx, watched.Stack.ID); err != nil {
				return err
			}
			feed = model.LogFeed{StackID: watched.Stack.ID, Env: watched.Stack.Env}
		}
		feed.Lifespan = watched.Lifespan
		feed.WantedUntil = tx.Now.Add(wantedFor)
		return tx.PutLogFeed(ctx, feed)
	})
	return feed, err
}

// holdsEarlierWorkload lets a feed go on when a first deployment ends, and its lifespan moves from the start of the run to
// the making of the workload. Its followers would otherwise get its lines twice.
func holdsEarlierWorkload(feed model.LogFeed, watched observe.Watched) bool {
	hasJustBeenMade := feed.IsProvisional && !watched.IsProvisional && watched.Since.Sub(feed.Since).Abs() < longestDelay
	return !feed.Same(watched.Lifespan) && !hasJustBeenMade
}

// poll reads a project's feeds, unless another replica has begun to.
func (s *Service) poll(ctx context.Context, project string) (hasPolled bool, err error) {
	const afterFailure = 10 * time.Second
	var began time.Time
	err = editBudget(ctx, s.db, project, func(budget *model.LogBudget, now time.Time) bool {
		if now.Before(budget.NextPollAt) {
			return false
		}
		began = now
		budget.Failure = nil // Readers wait for this try.
		budget.NextPollAt = now.Add(turnLimit)
		return true
	})
	if err != nil || began.IsZero() {
		return false, err
	}
	pollErr := pollFeeds(ctx, s.db, project, began)
	ctx = context.WithoutCancel(ctx)
	err = editBudget(ctx, s.db, project, func(budget *model.LogBudget, now time.Time) bool {
		budget.Failure = troubleOf(pollErr)
		budget.NextPollAt = began.Add(PollEvery)
		if pollErr != nil {
			budget.NextPollAt = now.Add(afterFailure)
		}
		return true
	})
	return true, cmp.Or(err, s.db.Write(ctx, func(tx *txn.Tx) error {
		tx.Announce(polled(project))
		return nil
	}))
}
