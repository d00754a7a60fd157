package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
)

type versionsCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Number string      `arg:"" optional:"" name:"version" help:"Print this version's spec."`
	Limit  int         `short:"n" default:"20" help:"How many, up to 1000."`
	Remote remoteFlags `embed:""`
}

func (c versionsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		if c.Number != "" {
			return s.printVersion(ctx, stack.Ref(), c.Number)
		}
		versions, err := s.Versions(ctx, stack.Ref(), c.Limit)
		if err != nil {
			return err
		}
		printList(s.screen, versions, []string{"VERSION", "SAVED", "BY", "AN HOUR", "FROM GIT"}, func(v *client.Version) (client.Raw, []string) {
			number := strconv.Itoa(v.Number)
			if v.Number == stack.AppliedVersion {
				number += " (applied)"
			}
			return v.Raw, []string{number, timeText(v.CreatedAt), v.Author, priceText(&v.Cost, words.Hourly), gitText(v.Git)}
		})
		return nil
	})
}

func (s *session) printVersion(ctx context.Context, ref, typed string) error {
	number, ok := model.ParseVersion(typed)
	if !ok {
		return errors.New("give a version's number, as in 7")
	}
	version, err := s.Version(ctx, ref, number)
	if err != nil {
		return err
	}
	if s.json {
		s.printJSON(version.JSON)
		return nil
	}
	return s.printSpec(version.Spec)
}

type diffCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	From   int         `arg:"" optional:"" help:"A version. Left out, the applied one, or if that is the latest, the one before."`
	To     int         `arg:"" optional:"" help:"Left out, the latest."`
	Remote remoteFlags `embed:""`
}

func (c diffCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		found, err := s.Compare(ctx, stack.Ref(), c.From, c.To)
		if err != nil {
			return err
		}
		s.printJSON(found.JSON)
		s.printf("Version %d → %d of %s: %s.", found.From.Number, found.To.Number, stack.Ref(),
			words.Per(words.FromTo(priceText(&found.From.Cost, words.Hourly), priceText(&found.To.Cost, words.Hourly)), "an hour"))
		s.printDiff(found.Diff, false)
		return nil
	})
}

type cloneCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	To     string      `arg:"" help:"The new stack, as in dev/chat. A name alone stays in the same environment."`
	Team   string      `help:"The team that owns it. The default is the original's."`
	Remote remoteFlags `embed:""`
}

func (c cloneCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		to := strings.ToLower(strings.TrimSpace(c.To))
		if !strings.Contains(to, "/") {
			to = stack.Env + "/" + to
		}
		clone, err := s.Clone(ctx, stack.Ref(), to, c.Team)
		if err != nil {
			return err
		}
		s.printJSON(clone.JSON)
		s.printFileWarnings(clone.Ref(), clone.Warnings)
		s.printf("%s is saved. To deploy it, run stoker up %[1]s.", clone.Ref())
		return nil
	})
}
