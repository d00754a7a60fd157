package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/view/words"
)

type backlogCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/transcriber, or transcriber if only one environment has it."`
	Since  string      `default:"24h" help:"The time that the saving is for, up to 7d."`
	Remote remoteFlags `embed:""`
}

func (c backlogCommand) Run(ctx context.Context, shell *Shell) error {
	const changesShown = 20
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		backlog, err := s.Backlog(ctx, stack.Ref(), c.Since)
		if err != nil {
			return err
		}
		s.printJSON(backlog.JSON)
		s.printf("%s: %s.", stack.Ref(), words.Backlog(backlog.Messages, backlog.OldestSeconds, backlog.Instances, backlog.Min, backlog.Max))
		if why := words.Outranked(backlog.OutrankedBy); why != "" {
			s.printf("%s", why)
		}
		s.table([][]string{
			{"Newest figure", timeText(backlog.ReadAt)},
			{"Saved against its maximum (" + c.Since + ")", words.Dollars(backlog.SavedDollars)},
		})
		rows := [][]string{{"WHEN", "CHANGE", "STATUS"}}
		for _, change := range backlog.Changes[:min(changesShown, len(backlog.Changes))] {
			rows = append(rows, []string{timeText(change.Time), change.Reason, change.Status})
		}
		if len(rows) > 1 {
			s.table(rows)
		}
		s.printBacklogTrouble(stack)
		return nil
	})
}

func (s *screen) printBacklogTrouble(stack *client.Stack) {
	if stack.BacklogTrouble != nil {
		s.warnf("warning: %s", oneLine(stack.BacklogTrouble.Message))
	}
}

type reportCommand struct {
	Stack    string        `arg:"" predictor:"stack" help:"With its environment, as in prod/transcriber."`
	Messages int           `arg:"" help:"Those that wait, and those that a worker has taken."`
	Oldest   time.Duration `help:"The age of the oldest, as in 90s."`
	Remote   remoteFlags   `embed:""`
}

// Run does not look the stack up, since a reporter's token may not.
func (c reportCommand) Run(ctx context.Context, shell *Shell) error {
	if !strings.Contains(c.Stack, "/") {
		return errors.New("name the stack with its environment, as in prod/" + c.Stack)
	}
	return c.Remote.connect(shell, func(s *session) error {
		receipt, err := s.ReportBacklog(ctx, c.Stack, c.Messages, c.Oldest)
		if err != nil {
			return err
		}
		s.printJSON(receipt.JSON)
		s.printf("%s will scale to %s.", oneLine(c.Stack), english.Plural(receipt.Instances, "instance", ""))
		return nil
	})
}
