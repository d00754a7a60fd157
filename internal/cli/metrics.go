package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/view/words"
)

type metricsCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Since  string      `default:"24h" help:"How far back: a length of time, up to 30d, or a time."`
	Remote remoteFlags `embed:""`
}

func (c metricsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		metrics, err := s.Metrics(ctx, stack.Ref(), c.Since)
		if err != nil {
			return err
		}
		s.printJSON(metrics.JSON)
		rows := [][]string{{"METRIC", "LATEST", "MEAN", "LEAST", "MOST", "AS OF"}}
		for _, series := range metrics.Series {
			rows = append(rows, seriesRow(series))
		}
		s.table(rows)
		if metrics.Simulated {
			s.printf("%s", words.Simulated)
		}
		return nil
	})
}

func seriesRow(series client.Series) []string {
	if len(series.Points) == 0 {
		return []string{series.Name, words.Unknown, "", "", "", ""}
	}
	var values []float64
	var sum float64
	for _, point := range series.Points {
		values = append(values, point.Value)
		sum += point.Value
	}
	last := series.Points[len(values)-1]
	row := []string{series.Name}
	for _, figure := range []float64{last.Value, sum / float64(len(values)), slices.Min(values), slices.Max(values)} {
		row = append(row, figureText(&figure, series.Unit))
	}
	return append(row, timeText(last.Time))
}

var unitSuffixes = map[string]string{"perMinute": "/min", "ms": " ms", "seconds": " s"}

func figureText(figure *float64, unit string) string {
	switch {
	case figure == nil:
		return words.Unknown
	case unit == "ratio":
		return words.Percent(*figure)
	default:
		return humanize.FtoaWithDigits(*figure, 1) + unitSuffixes[unit]
	}
}

func (s *session) compareCanary(ctx context.Context, ref string) error {
	health, err := s.CompareCanary(ctx, ref)
	if err != nil {
		return err
	}
	s.printJSON(health.JSON)
	rows := [][]string{{"REVISION", "REQUESTS", "ERRORS", "LATENCY (P95)", "GPU USE"}}
	for _, r := range health.Revisions {
		rows = append(rows, []string{
			r.Revision, figureText(r.Requests, ""), figureText(r.ErrorRate, "ratio"), figureText(r.Latency, "ms"), figureText(r.GPUUtilization, "ratio"),
		})
	}
	s.table(rows)
	return nil
}

type suggestionsCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Save   string      `env:"-" placeholder:"KIND" help:"Save the suggestion of this kind as a draft. It deploys nothing."`
	Remote remoteFlags `embed:""`
}

func (c suggestionsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		if c.Save != "" {
			saved, err := s.SaveSuggestion(ctx, stack.Ref(), c.Save)
			return s.printEdited(saved, err, func(saved *client.Stack) string {
				return fmt.Sprintf("Saved as version %d. To deploy it, run stoker up %s.", saved.Version, saved.Ref())
			})
		}
		suggestions, err := s.Suggestions(ctx, stack.Ref())
		if err != nil {
			return err
		}
		printList(s.screen, suggestions, []string{"KIND", "SAVES A MONTH", "SUGGESTION"}, func(one *client.Suggestion) (client.Raw, []string) {
			return one.Raw, []string{one.Kind, words.Dollars(one.MonthlySaving), one.Summary}
		})
		return nil
	})
}
