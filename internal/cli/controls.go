package cli

import (
	"context"
	"fmt"

	"github.com/stoker/stoker/api/client"
)

// printEdited reports a change of a stack. err is the error from making it.
func (s *session) printEdited(stack *client.Stack, err error, describe func(*client.Stack) string) error {
	if err == nil {
		s.printJSON(stack.JSON)
		s.printf("%s", describe(stack))
	}
	return err
}

type holdCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	For    string      `default:"24h" help:"How long, up to a year."`
	Reason string      `help:"For the stack's page and the audit log."`
	End    bool        `env:"-" help:"End the hold, so that automation catches up."`
	Remote remoteFlags `embed:""`
}

func (c holdCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) (err error) {
		if c.End {
			stack, err = s.EndHold(ctx, stack.Ref())
		} else {
			stack, err = s.Hold(ctx, stack.Ref(), c.For, c.Reason)
		}
		return s.printEdited(stack, err, func(stack *client.Stack) string {
			if stack.Hold == nil {
				return stack.Ref() + " is not on hold."
			}
			return fmt.Sprintf("%s is on hold until %s.", stack.Ref(), timeText(stack.Hold.Until))
		})
	})
}

type expiryCommand struct {
	Set    setExpiryCommand    `cmd:"" help:"Have a stack parked or destroyed at a time."`
	Extend extendExpiryCommand `cmd:"" help:"Postpone its expiry."`
	Clear  clearExpiryCommand  `cmd:"" help:"Remove its expiry."`
}

func expiryText(stack *client.Stack) string {
	if stack.Expiry == nil {
		return stack.Ref() + " has no expiry."
	}
	return fmt.Sprintf("Stoker will %s %s at %s.", stack.Expiry.Action, stack.Ref(), timeText(stack.Expiry.At))
}

type setExpiryCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat."`
	In     *string     `env:"-" xor:"when" required:"" placeholder:"7d" help:"After this long."`
	At     *string     `env:"-" xor:"when" required:"" placeholder:"2027-01-31" help:"At a time with its zone, or at the end of a date in UTC."`
	Action string      `env:"-" enum:"park,destroy" default:"park" help:"park or destroy."`
	Remote remoteFlags `embed:""`
}

func (c setExpiryCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withExactStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		edited, err := s.SetExpiry(ctx, stack.Ref(), client.ExpiryRequest{Action: c.Action, At: c.At, In: c.In})
		return s.printEdited(edited, err, expiryText)
	})
}

type extendExpiryCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	By     string      `env:"-" default:"24h" help:"How much later."`
	Remote remoteFlags `embed:""`
}

func (c extendExpiryCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		edited, err := s.ExtendExpiry(ctx, stack.Ref(), c.By)
		return s.printEdited(edited, err, expiryText)
	})
}

type clearExpiryCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Remote remoteFlags `embed:""`
}

func (c clearExpiryCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		edited, err := s.ClearExpiry(ctx, stack.Ref())
		return s.printEdited(edited, err, expiryText)
	})
}
