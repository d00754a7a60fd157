// Package containerlogs shows what a stack's containers print. The log of a run is package runlog.
//
// Google allows a project 60 reads of Cloud Logging a minute, and Stoker takes under half of them (budget.go). So
// readers do not ask Google. A stack that someone reads gets a feed, and one call every few seconds copies the new lines
// of all of a project's feeds into the database (poll.go). Whichever reader finds the copy out of date makes that call,
// on any replica, so nothing runs while nobody reads.
//
// A line gets a number when it is stored, and the same line is never stored twice. A follower asks for the numbers after
// its last, and so gets a late line like any other. Only a question that reaches further back than the copy costs a call
// of its own (history.go). Lines are masked before they are stored.
package containerlogs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/singleflight"

	"github.com/stoker/stoker/internal/fleet/observe"
	"github.com/stoker/stoker/internal/fleet/secrets"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
)

const (
	// UsualLimit is how many lines a page has, unless its query says otherwise.
	UsualLimit = 200
	// LongestSince is how long Google keeps logs by default.
	LongestSince  = 30 * model.Day
	longestSearch = 200
	// linesAtOnce is how many are read from the database in one query.
	linesAtOnce = 1000
)

// Service reads containers' lines.
type Service struct {
	db *txn.DB
	// polls lets all readers of one project's logs share one wait for the next poll.
	polls   singleflight.Group
	history *txn.Memo[page]
	endings *txn.Memo[model.LastLines]
}

// New returns the service.
func New(db *txn.DB) *Service {
	return &Service{db: db, history: txn.NewMemo[page](100, time.Minute), endings: txn.NewMemo[model.LastLines](100, 20*time.Second)}
}

// Query asks for a stack's lines, in a person's own words. Each field but the stack's may be empty.
type Query struct {
	Env, Name string
	// Since is a length of time, or a time. It is an hour if it is empty.
	Since, Severity, Revision, Search string
	// After is the Next of a batch, and asks for the lines before that batch.
	After string
	Limit int
}

func (q Query) filter(now time.Time) (f model.LogFilter, err error) {
	f = model.LogFilter{Before: q.After, Revision: strings.ToLower(strings.TrimSpace(q.Revision)), Search: strings.TrimSpace(q.Search)}
	f.Severity, err = model.ParseSeverity(q.Severity)
	if err != nil {
		return f, err
	}
	for field, text := range map[string]string{"search": f.Search, "revision": f.Revision} {
		if len([]rune(text)) > longestSearch || strings.ContainsFunc(text, unicode.IsControl) {
			return f, model.Errorf(model.Invalid, "The %s must be one line of up to %d characters.", field, longestSearch).At(field)
		}
	}
	if q.After != "" {
		if _, err := model.TimeOfLogLine(q.After); err != nil {
			return f, err
		}
	}
	f.Since, err = model.ParseSince(cmp.Or(strings.TrimSpace(q.Since), "1h"), now, LongestSince)
	return f, err
}

// Batch is some lines, the oldest first.
type Batch struct {
	Lines []model.LogLine
	// Next is set if there may be older lines. Position is where a follower goes on.
	Next     string
	Position int
	// Trouble is why the lines may be out of date.
	Trouble *model.ReadFailure
	// HasWorkload is false while there is nothing that could print.
	HasWorkload bool
	Simulated   bool
}

// CanGoOn tells whether a batch of Latest has a position from which Newer misses nothing.
func (b Batch) CanGoOn() bool {
	return len(b.Lines) > 0 || b.Next != "" || (b.HasWorkload && b.Trouble == nil)
}

// open checks a query, and brings the stack's feed up to date. The feed is zero if there is no workload.
func (s *Service) open(ctx context.Context, actor model.Actor, q Query) (filter model.LogFilter, feed model.LogFeed, batch Batch, err error) {
	watched, err := observe.ReadWatched(ctx, s.db, actor, q.Env, q.Name)
	if err != nil {
		return filter, feed, batch, err
	}
	env, envErr := s.db.Settings().Environment(q.Env)
	filter, err = q.filter(s.db.Now())
	batch = Batch{Lines: []model.LogLine{}, HasWorkload: watched.Key != "", Simulated: env.Emulated()}
	if err := cmp.Or(err, envErr); err != nil || !batch.HasWorkload {
		return filter, feed, batch, err
	}
	feed, err = s.freshFeed(ctx, watched)
	batch.Trouble = troubleOf(err)
	if batch.Trouble != nil {
		err = nil
	}
	return filter, feed, batch, err
}

// Latest returns the newest lines that a query asks for.
func (s *Service) Latest(ctx context.Context, actor model.Actor, q Query) (Batch, error) {
	filter, feed, batch, err := s.open(ctx, actor, q)
	if err != nil || !batch.HasWorkload || batch.Trouble != nil {
		return batch, err
	}
	batch.Position, err = s.db.Store.LastLogSeq(ctx, feed.StackID)
	if err != nil {
		return batch, err
	}
	found, err := s.search(ctx, feed, filter, batch.Position, cmp.Or(q.Limit, UsualLimit))
	batch.Trouble = troubleOf(err)
	if batch.Trouble != nil {
		err = nil
	}
	batch.Lines = append(batch.Lines, found.lines...)
	slices.Reverse(batch.Lines)
	batch.Next = found.next
	return batch, err
}

// Newer returns the lines that have come since a batch's position, in the order in which they came.
func (s *Service) Newer(ctx context.Context, actor model.Actor, q Query, position int) (Batch, error) {
	filter, feed, batch, err := s.open(ctx, actor, q)
	batch.Position = position
	if err != nil || !batch.HasWorkload {
		return batch, err
	}
	if _, err := model.ParseSpan(cmp.Or(q.Since, "1h"), "since"); err == nil { // The window moves on, and must not leave a late line behind.
		filter.Since = filter.Since.Add(-longestDelay)
	}
	stored, err := s.db.Store.LogLinesAfter(ctx, feed.StackID, position, linesAtOnce)
	if err != nil || len(stored) == 0 {
		return batch, err
	}
	masker, err := secrets.MaskerOf(ctx, s.db.View(), feed.StackID)
	if err != nil {
		return batch, err
	}
	for _, line := range stored {
		batch.Position = line.Seq
		batch.Lines = appendIfKept(batch.Lines, line.LogLine, masker, filter)
	}
	return batch, nil
}

// appendIfKept masks a stored line again, since a value may have become a secret after the line was copied.
func appendIfKept(lines []model.LogLine, line model.LogLine, masker secrets.Masker, filter model.LogFilter) []model.LogLine {
	line.Text = masker.Mask(line.Text)
	if !filter.Keeps(line) {
		return lines
	}
	return append(lines, line)
}

// Follow delivers the latest lines, or if position is not 0 those after it, and then each new line once. It delivers a
// batch every few seconds, even if that is empty, until ctx is done or the actor may no longer see the stack.
func (s *Service) Follow(ctx context.Context, actor model.Actor, q Query, position int, deliver func(Batch) error) error {
	hasBegun := position > 0
	for {
		var batch Batch
		var err error
		if hasBegun {
			batch, err = s.Newer(ctx, actor, q, position)
		} else {
			batch, err = s.Latest(ctx, actor, q)
		}
		if err == nil {
			err = deliver(batch)
		}
		if err != nil {
			return err
		}
		hasBegun = hasBegun || batch.CanGoOn()
		isCatchingUp := batch.Position != position
		position = batch.Position
		if isCatchingUp {
			continue
		}
		select {
		case <-time.After(PollEvery / 2):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
