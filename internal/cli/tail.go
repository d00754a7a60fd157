package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/stoker/stoker/api/client"
)

type tailCommand struct {
	Stack    string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Follow   bool        `short:"f" help:"Go on printing new lines, until interrupted."`
	Since    string      `default:"1h" help:"How far back: a length of time, up to 30d, or a time."`
	Severity string      `help:"The least severity, as in warning."`
	Revision string      `aliases:"execution" help:"Only this revision, or this execution of a job."`
	Search   string      `help:"Only lines that have this text, in any letter case."`
	Lines    int         `short:"n" default:"200" help:"How many earlier lines, from 1 to 1000."`
	Explain  bool        `env:"-" help:"With --revision: print its last lines, and the cause if it is a usual failure."`
	Remote   remoteFlags `embed:""`
}

func (c tailCommand) Run(ctx context.Context, shell *Shell) error {
	if c.Lines < 1 || c.Lines > 1000 {
		return errors.New("--lines must be from 1 to 1000")
	}
	if c.Explain && c.Revision == "" {
		return errors.New("--explain needs --revision; stoker revisions lists them")
	}
	query := client.LogQuery{Since: c.Since, Severity: c.Severity, Revision: c.Revision, Search: c.Search, Limit: c.Lines}
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		if c.Explain {
			return s.printExplanation(ctx, stack.Ref(), c.Revision)
		}
		if c.Follow {
			return s.followLines(ctx, stack.Ref(), query)
		}
		lines, hasOlder, err := s.Logs(ctx, stack.Ref(), query)
		if err != nil {
			return err
		}
		if hasOlder {
			s.warnf("There may be older lines. Raise --lines, or narrow the search.")
		} else if len(lines) == 0 {
			s.warnf("%s has no such lines since %s.", stack.Ref(), c.Since)
		}
		printJSONList(s.screen, lines, func(line *client.LogLine) json.RawMessage { return line.JSON })
		for _, line := range lines {
			s.printf("%s", lineText(*line))
		}
		return nil
	})
}

func (s *session) printExplanation(ctx context.Context, ref, revision string) error {
	last, err := s.LastLines(ctx, ref, revision)
	if err != nil {
		return err
	}
	s.printJSON(last.JSON)
	for _, line := range last.Lines {
		s.printf("%s", lineText(line))
	}
	s.printf("%s", cmp.Or(strings.TrimSpace(last.Cause+" "+last.Fix), "These lines show no failure that Stoker knows."))
	return nil
}

func (s *session) followLines(ctx context.Context, ref string, query client.LogQuery) error {
	for line, err := range s.FollowLogs(ctx, ref, query, func(message string) { s.warnf("%s", message) }) {
		if err != nil {
			return err
		}
		s.printJSON(line.JSON)
		s.printf("%s", lineText(*line))
	}
	return nil
}

// lineText indents a line's own line breaks, so that its text cannot pose as another line.
func lineText(line client.LogLine) string {
	severity := strings.TrimPrefix(line.Severity, "DEFAULT")
	text := strings.ReplaceAll(line.Text, "\n", "\n    ")
	return fmt.Sprintf("%s %-7s %s  %s", line.Time.Format("2006-01-02T15:04:05.000Z07:00"), severity, oneLine(line.Revision), text)
}

// printLastLines is for a failure.
func (s *screen) printLastLines(lines []client.LogLine) {
	if len(lines) > 0 {
		s.warnf("The container's last lines:")
	}
	for _, line := range lines {
		s.warnf("  %s", strings.ReplaceAll(line.Text, "\n", "\n  "))
	}
}
