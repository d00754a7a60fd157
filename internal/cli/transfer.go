package cli

import (
	"context"
	"fmt"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/view/words"
)

type releaseCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat."`
	Yes    bool        `short:"y" help:"Do not ask. With no terminal, this is needed."`
	Remote remoteFlags `embed:""`
}

func (c releaseCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		stack, err := s.confirmByName(ctx, c.Stack, c.Yes, "release", func(stack *client.Stack) string {
			if stack.LiveCost.Unpriced {
				return fmt.Sprintf("This forgets %s, and leaves it running.", stack.Ref())
			}
			return fmt.Sprintf("This forgets %s, and leaves it running at %s an hour.",
				stack.Ref(), priceText(&stack.LiveCost, words.Hourly))
		})
		if err != nil {
			return err
		}
		released, err := s.Release(ctx, stack.Ref())
		if err != nil {
			return err
		}
		s.printJSON(released.JSON)
		s.printf("%s is released. Stoker no longer manages it.", stack.Ref())
		for _, note := range released.Notes {
			s.printf("%s", note)
		}
		return nil
	})
}

type transferCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat."`
	Team   string      `arg:"" help:"The new owning team."`
	Remote remoteFlags `embed:""`
}

func (c transferCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		moved, err := s.Transfer(ctx, stack.Ref(), c.Team)
		if err != nil {
			return err
		}
		s.printJSON(moved.JSON)
		s.printf("%s belongs to team %s.", moved.Ref(), moved.Team)
		return nil
	})
}

type exportCommand struct {
	Stack   string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Format  string      `enum:"spec,cloudrun,state" default:"spec" help:"spec, cloudrun for gcloud run ... replace, or state for pulumi stack import."`
	Version int         `env:"STOKER_EXPORT_VERSION" help:"Left out, the applied version, or without one, the latest."`
	Remote  remoteFlags `embed:""`
}

func (c exportCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		data, err := s.Export(ctx, stack.Ref(), c.Format, c.Version)
		if err != nil {
			return err
		}
		return s.printFile(string(data))
	})
}
