package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/stoker/stoker/api/client"
)

type scaleCommand struct {
	On    stackRun `embed:""`
	Count int      `arg:"" help:"How many instances."`
	For   *string  `placeholder:"2h" help:"Go back after this long. Left out, the count is saved as a new version."`
}

func (c scaleCommand) Run(ctx context.Context, shell *Shell) error {
	return c.On.setCapacity(ctx, shell, func(api *client.Client, ctx context.Context, ref string) (*client.Run, error) {
		return api.Scale(ctx, ref, c.Count, c.For)
	})
}

// stackOrTeam is the arguments of park and resume. The flag has no variable, since STOKER_TEAM names the owner of new stacks.
type stackOrTeam struct {
	Stack   string      `arg:"" optional:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	AllOf   string      `env:"-" placeholder:"TEAM" help:"In place of a stack: all of this team's, or with --env, those in that environment."`
	Waiting waitFlags   `embed:""`
	Remote  remoteFlags `embed:""`
}

// Validate is called by the parser.
func (c stackOrTeam) Validate() error {
	if (c.Stack == "") == (c.AllOf == "") {
		return errors.New("name a stack, or give --all-of with a team")
	}
	return nil
}

func (c stackOrTeam) one() stackRun {
	return stackRun{Stack: c.Stack, Waiting: c.Waiting, Remote: c.Remote}
}

type parkCommand struct{ stackOrTeam }

func (c parkCommand) Run(ctx context.Context, shell *Shell) error {
	if c.AllOf != "" {
		return c.forTeam(ctx, shell, (*client.Client).ParkTeam)
	}
	return c.one().setCapacity(ctx, shell, (*client.Client).Park)
}

type resumeCommand struct{ stackOrTeam }

func (c resumeCommand) Run(ctx context.Context, shell *Shell) error {
	if c.AllOf != "" {
		return c.forTeam(ctx, shell, (*client.Client).ResumeTeam)
	}
	return c.one().start(ctx, shell, (*client.Client).Resume)
}

// forTeam exits 1 if any stack was skipped or has failed, and else 3 if any awaits approval.
func (c stackOrTeam) forTeam(
	ctx context.Context, shell *Shell, ask func(*client.Client, context.Context, string, string) (*client.TeamRuns, error),
) error {
	return c.Remote.connect(shell, func(s *session) (exit error) {
		started, err := ask(s.Client, ctx, c.AllOf, s.env)
		if err != nil {
			return err
		}
		s.printJSON(started.JSON)
		rows := [][]string{{"STACK", "RESULT"}}
		for _, run := range started.Runs {
			if !c.Waiting.Detach {
				run, err = s.Await(ctx, run.ID, c.Waiting.AwaitApproval)
			}
			if err != nil {
				return err
			}
			if !errors.Is(exit, exitFailed) {
				exit = cmp.Or(exitOf(run.Status), exit)
			}
			rows = append(rows, []string{run.Stack, endingText(*run)})
		}
		for _, skipped := range started.Skipped {
			exit = exitFailed
			rows = append(rows, []string{skipped.Stack, "skipped: " + skipped.Reason})
		}
		s.table(rows)
		return exit
	})
}

type keepCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	For    string      `default:"24h" help:"How long, up to 30d."`
	Remote remoteFlags `embed:""`
}

func (c keepCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		kept, err := s.Keep(ctx, stack.Ref(), c.For)
		if err != nil {
			return err
		}
		s.printJSON(kept.JSON)
		s.printf("Until %s, the GPUs of %s are neither reported nor parked for being idle.", timeText(kept.KeptUntil), kept.Ref())
		return nil
	})
}

// setCapacity is like start, for a run that may lower the count. It prints the stack's warnings afterwards, because the
// run's result does not say that Stoker keeps trying, or that a job's executions still run.
func (c stackRun) setCapacity(
	ctx context.Context, shell *Shell, ask func(*client.Client, context.Context, string) (*client.Run, error),
) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, before *client.Stack) error {
		run, err := ask(s.Client, ctx, before.Ref())
		outcome := s.awaitRun(ctx, c.Waiting, run, err)
		if c.Waiting.Detach || (outcome != nil && !errors.Is(outcome, exitFailed)) {
			return outcome
		}
		if after, err := s.Find(ctx, before.Ref()); err != nil {
			s.warnf("%s could not be read after the run: %v", before.Ref(), err)
		} else {
			s.printWarnings(after)
		}
		return outcome
	})
}
