package cli

import (
	"cmp"
	"context"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/api/client"
)

type findingsCommand struct {
	Remote remoteFlags `embed:""`
}

func (c findingsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		found, err := s.Findings(ctx)
		if err != nil {
			return err
		}
		s.printJSON(found.JSON)
		s.printFindings(found)
		s.printf("The last checks left %s.", english.Plural(len(found.Findings), "finding", ""))
		return nil
	})
}

// driftChoice is the arguments of a command that resolves drift.
type driftChoice struct {
	Stack       string      `arg:"" predictor:"stack" help:"As in prod/chat."`
	Fields      []string    `arg:"" optional:"" sep:"none" name:"field" help:"Paths, as a scan prints them. Left out, all that are not accepted."`
	Fingerprint string      `env:"-" help:"Be refused if the finding no longer has this one, from --json."`
	Waiting     waitFlags   `embed:""`
	Remote      remoteFlags `embed:""`
}

// resolve shows the finding first. Its fingerprint then keeps the request to what was shown.
func (c driftChoice) resolve(ctx context.Context, shell *Shell, ask func(s *session, ref string, chosen client.Resolution) error) error {
	return c.Remote.withExactStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		s.printFinding(stack.Ref(), stack.Drift)
		return ask(s, stack.Ref(), client.Resolution{Fields: c.Fields, Fingerprint: cmp.Or(c.Fingerprint, stack.Drift.Fingerprint)})
	})
}

// report is for an adoption or an acceptance, which has a run only if it needs approval.
func (c driftChoice) report(ctx context.Context, s *session, resolved *client.Resolved, err error, done string) error {
	if err != nil {
		return err
	}
	if resolved.Run != nil {
		return s.awaitRun(ctx, c.Waiting, resolved.Run, nil)
	}
	s.printJSON(resolved.JSON)
	s.printf("%s. The applied version of %s is %d.", done, resolved.Ref(), resolved.AppliedVersion)
	return nil
}

type revertDriftCommand struct{ driftChoice }

func (c revertDriftCommand) Run(ctx context.Context, shell *Shell) error {
	return c.resolve(ctx, shell, func(s *session, ref string, chosen client.Resolution) error {
		run, err := s.RevertDrift(ctx, ref, chosen)
		return s.awaitRun(ctx, c.Waiting, run, err)
	})
}

type adoptDriftCommand struct{ driftChoice }

func (c adoptDriftCommand) Run(ctx context.Context, shell *Shell) error {
	return c.resolve(ctx, shell, func(s *session, ref string, chosen client.Resolution) error {
		resolved, err := s.AdoptDrift(ctx, ref, chosen)
		if err == nil && resolved.Git != nil {
			s.warnf("warning: make the same change in %s, or the next deployment from there undoes it.", resolved.Git.Repository)
		}
		return c.report(ctx, s, resolved, err, "Adopted")
	})
}

type acceptDriftCommand struct {
	driftChoice
	For   *string `env:"-" xor:"when" required:"" placeholder:"7d" help:"For this long."`
	Until *string `env:"-" xor:"when" required:"" placeholder:"2027-01-31" help:"Until a time with its zone, or the end of a date in UTC."`
}

func (c acceptDriftCommand) Run(ctx context.Context, shell *Shell) error {
	return c.resolve(ctx, shell, func(s *session, ref string, chosen client.Resolution) error {
		chosen.For = c.For
		chosen.Until = c.Until
		resolved, err := s.AcceptDrift(ctx, ref, chosen)
		return c.report(ctx, s, resolved, err, "Accepted")
	})
}

type refreshCommand struct {
	On stackRun `embed:""`
}

func (c refreshCommand) Run(ctx context.Context, shell *Shell) error {
	return c.On.start(ctx, shell, func(api *client.Client, ctx context.Context, ref string) (*client.Run, error) {
		return api.Start(ctx, ref, "refresh")
	})
}
