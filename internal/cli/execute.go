package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/view/words"
)

type executeCommand struct {
	Stack     string            `arg:"" predictor:"stack" help:"As in prod/train, or train if only one environment has it."`
	Args      []string          `arg:"" optional:"" sep:"none" help:"Arguments in place of the container's. Put -- before them."`
	Set       map[string]string `placeholder:"NAME=VALUE" mapsep:"none" help:"Override one of the container's environment variables."`
	Container string            `help:"The one that those are for. By default it has the GPU, or else is the first."`
	Wait      bool              `short:"w" help:"Wait for the execution to end, and exit 1 unless it succeeds."`
	Remote    remoteFlags       `embed:""`
}

func (c executeCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		overrides := client.Overrides{Container: c.Container, Env: c.Set}
		if len(c.Args) > 0 {
			overrides.Args = c.Args
		}
		execution, err := s.Execute(ctx, stack.Ref(), overrides)
		if err != nil {
			return err
		}
		s.printf("Started %s of %s.", execution.ID, stack.Ref())
		if !c.Wait {
			s.printJSON(execution.JSON)
			return nil
		}
		return s.awaitExecution(ctx, stack.Ref(), execution)
	})
}

func (s *session) awaitExecution(ctx context.Context, ref string, e *client.Execution) (err error) {
	ended := []string{"succeeded", "failed", "cancelled"}
	// Each poll uses some of the project's quota at Google, so the pauses grow.
	for pause := 500 * time.Millisecond; !slices.Contains(ended, e.Status); pause = min(2*pause, 10*time.Second) {
		s.setStatus(fmt.Sprintf("%s, with %d of %d tasks done", e.Status, e.Succeeded, e.Tasks))
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		id := e.ID
		e, err = s.Execution(ctx, ref, id)
		if err != nil {
			s.warnf("Execution %s may still be going on.", id)
			return err
		}
	}
	s.close()
	s.printJSON(e.JSON)
	if e.Status != "succeeded" {
		s.warnf("The execution ended as %s. %s %s", e.Status, e.Failure, e.LogURL)
		s.explainFailure(ctx, ref, e.ID)
		return exitFailed
	}
	s.printf("Succeeded.")
	return nil
}

func (s *session) explainFailure(ctx context.Context, ref, id string) {
	last, err := s.LastLines(ctx, ref, id)
	if err != nil {
		s.warnf("Its last lines cannot be read. %v", err)
		return
	}
	if last.Cause != "" {
		s.warnf("%s %s", last.Cause, last.Fix)
	}
	s.printLastLines(last.Lines)
}

type executionsCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/train, or train if only one environment has it."`
	ID     string      `arg:"" optional:"" name:"execution" help:"Show only this one. If it has failed, its last lines follow."`
	Limit  int         `short:"n" default:"20" help:"How many, up to 1000."`
	Remote remoteFlags `embed:""`
}

func (c executionsCommand) Run(ctx context.Context, shell *Shell) error {
	heading := []string{"EXECUTION", "STATUS", "TASKS DONE", "CREATED", "FAILURE"}
	describe := func(e *client.Execution) (client.Raw, []string) {
		return e.Raw, []string{e.ID, e.Status, fmt.Sprintf("%d of %d", e.Succeeded, e.Tasks), timeText(e.CreatedAt), e.Failure}
	}
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		if c.ID == "" {
			executions, err := s.Executions(ctx, stack.Ref(), c.Limit)
			if err == nil {
				printList(s.screen, executions, heading, describe)
			}
			return err
		}
		execution, err := s.Execution(ctx, stack.Ref(), c.ID)
		if err != nil {
			return err
		}
		raw, row := describe(execution)
		s.printJSON(raw.JSON)
		s.table([][]string{heading, row})
		if execution.Status == "failed" {
			s.explainFailure(ctx, stack.Ref(), execution.ID)
		}
		return nil
	})
}

type cancelExecutionsCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/train, or train if only one environment has it."`
	ID     *string     `arg:"" optional:"" name:"execution" help:"Left out, every one that has not ended, whoever started it."`
	Remote remoteFlags `embed:""`
}

func (c cancelExecutionsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) (err error) {
		cancelled := make([]*client.Execution, 1)
		if c.ID != nil {
			cancelled[0], err = s.CancelExecution(ctx, stack.Ref(), *c.ID)
		} else {
			cancelled, err = s.CancelExecutions(ctx, stack.Ref())
		}
		if err != nil {
			return err
		}
		printJSONList(s.screen, cancelled, func(e *client.Execution) json.RawMessage { return e.JSON })
		s.printf("%s", words.Cancelled(stack.Ref(), len(cancelled)))
		return nil
	})
}
