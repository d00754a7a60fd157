package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/stacks/event"
)

var runPattern = regexp.MustCompile(`^(?:https?://[^/]+/runs/)?([a-z2-7]{16})/?$`)

// runID returns the id of a run, given the id or the address of the run's page.
func runID(typed string) string {
	if parts := runPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(typed))); parts != nil {
		return parts[1]
	}
	return typed
}

// runsOf returns the run that typed names. If typed names a stack, it returns that stack's newest runs.
func (s *session) runsOf(ctx context.Context, typed string, count int) (runs []*client.Run, ofStack bool, err error) {
	if id := runID(typed); runPattern.MatchString(id) {
		outline, err := s.Outline(ctx, id)
		if err == nil {
			return []*client.Run{&outline.Run}, false, nil
		}
		if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusNotFound {
			return nil, false, err
		}
		if _, notStack := s.stack(ctx, typed); notStack != nil {
			return nil, false, err
		}
	}
	stack, err := s.stack(ctx, typed)
	if err == nil {
		runs, err = s.Runs(ctx, stack.Ref(), count)
	}
	if err == nil && len(runs) == 0 {
		err = fmt.Errorf("%s has had no run", stack.Ref())
	}
	return runs, true, err
}

type logsCommand struct {
	Of     string      `arg:"" name:"run" help:"A run's id, or a stack for its newest run."`
	Follow bool        `short:"f" help:"Go on until the run ends."`
	Remote remoteFlags `embed:""`
}

func (c logsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		runs, _, err := s.runsOf(ctx, c.Of, 1)
		if err != nil {
			return err
		}
		for e, err := range s.Events(ctx, runs[0].ID, c.Follow) {
			if err != nil {
				return err
			}
			s.setStatus("")
			s.printJSON(e.JSON)
			switch {
			case e.Type == event.TypeLog:
				s.printf("%s", e.Line)
			case e.Type == event.TypeDiagnostic:
				s.printf("%s: %s", e.Diagnostic.Severity, e.Diagnostic.Message)
			case e.Type == event.TypeStepFinished && !typeOf(*runs[0]).UsesEngine: // Such a run has no engine to log its changes.
				for _, change := range e.Step.Changes {
					s.printf("%s: %s → %s", change.Path, valueText(change.Old), valueText(change.New))
				}
			case e.Error != nil:
				s.printf("[%s] %s: %s", timeText(e.Time), e.Status, e.Error.Message)
			case e.Status != "":
				s.printf("[%s] %s", timeText(e.Time), words.Status(e.Status))
			}
		}
		return nil
	})
}

type cancelCommand struct {
	Of     string      `arg:"" name:"run" help:"A run's id, or a stack that has one unfinished run."`
	Force  bool        `help:"Kill the engine instead of letting its step finish. Stoker then repairs the stack."`
	Remote remoteFlags `embed:""`
}

func (c cancelCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		runs, ofStack, err := s.runsOf(ctx, c.Of, 200)
		if err != nil {
			return err
		}
		runs = slices.DeleteFunc(runs, func(run *client.Run) bool { return ofStack && run.Status.Ended() })
		if len(runs) == 0 {
			return fmt.Errorf("%s has no unfinished run", c.Of)
		}
		if len(runs) > 1 {
			s.table(runRows(runs))
			return fmt.Errorf("%s has %d unfinished runs; name one by its id", c.Of, len(runs))
		}
		run, err := s.Cancel(ctx, runs[0].ID, c.Force)
		if err != nil {
			return err
		}
		s.printJSON(run.JSON)
		if run.Status.Ended() {
			s.printf("Run %s of %s is %s.", run.ID, run.Stack, run.Status)
		} else {
			s.printf("Run %s of %s is stopping. Follow it with stoker logs -f %[1]s.", run.ID, run.Stack)
		}
		return nil
	})
}

func runRows(runs []*client.Run) [][]string {
	rows := [][]string{{"RUN", "STACK", "OPERATION", "STATUS", "BY", "SINCE", "AT MOST, AN HOUR"}}
	for _, run := range runs {
		price := ""
		if run.Approval != nil {
			price = peakText(run.Approval)
		}
		operation := run.Operation
		if t := typeOf(*run); t.Scales { // A park and a resume have the same operation as a new count.
			operation += " (" + run.Cause + ")"
		}
		rows = append(rows,
			[]string{run.ID, run.Stack, operation, string(run.Status), model.JoinAuthor(run.RequestedBy, run.ActingFor), timeText(run.CreatedAt), price})
	}
	return rows
}

type runsCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Limit  int         `short:"n" default:"20" help:"How many, up to 1000."`
	Remote remoteFlags `embed:""`
}

func (c runsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		runs, err := s.Runs(ctx, stack.Ref(), c.Limit)
		if err == nil {
			s.printRuns(runs)
		}
		return err
	})
}

func (s *screen) printRuns(runs []*client.Run) {
	printJSONList(s, runs, func(run *client.Run) json.RawMessage { return run.JSON })
	s.table(runRows(runs))
}

type approvalsCommand struct {
	ID     string      `arg:"" optional:"" name:"run" help:"Show what this run asks for."`
	Remote remoteFlags `embed:""`
}

func (s *session) printApproval(ctx context.Context, id string) error {
	request, err := s.Approval(ctx, id)
	if err != nil {
		return err
	}
	s.printJSON(request.JSON)
	s.table(runRows([]*client.Run{&request.Run}))
	outline, err := s.Outline(ctx, id)
	if err != nil {
		return err
	}
	s.printf("%s", oneLine(outline.Title))
	s.printDiff(request.Diff, false)
	for _, sentence := range slices.Concat(outline.Warnings, request.Approval.Reasons, []string{request.Obstacle}) {
		if sentence != "" {
			s.printf("%s", oneLine(sentence))
		}
	}
	return nil
}

func (c approvalsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		if c.ID != "" {
			return s.printApproval(ctx, runID(c.ID))
		}
		runs, err := s.Approvals(ctx)
		if err == nil {
			s.printRuns(runs)
		}
		return err
	})
}

type approveCommand struct {
	ID      string      `arg:"" name:"run" help:"A run's id. stoker approvals lists them."`
	Comment string      `help:"For the run's page and the audit log."`
	Yes     bool        `short:"y" help:"Do not show the change and ask, on a terminal."`
	Detach  bool        `short:"d" help:"Return once it is approved."`
	Remote  remoteFlags `embed:""`
}

func (c approveCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		if s.canAsk() && !c.Yes {
			outline, err := s.Outline(ctx, runID(c.ID))
			if err == nil && outline.Status == client.AwaitingApproval {
				s.printf("%s of %s, by %s", outline.Title, outline.Stack, model.JoinAuthor(outline.RequestedBy, outline.ActingFor))
				s.report(outline, true)
				err = s.confirmYes(ctx, "Approve it?")
			}
			if err != nil {
				return err
			}
		}
		run, err := s.Approve(ctx, runID(c.ID), c.Comment)
		return s.awaitRun(ctx, waitFlags{Detach: c.Detach}, run, err)
	})
}

type rejectCommand struct {
	ID     string      `arg:"" name:"run" help:"A run's id."`
	Reason string      `required:"" help:"For whoever asked."`
	Remote remoteFlags `embed:""`
}

func (c rejectCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		run, err := s.Reject(ctx, runID(c.ID), c.Reason)
		if err == nil {
			s.printJSON(run.JSON)
			s.printf("Run %s of %s is rejected.", run.ID, run.Stack)
		}
		return err
	})
}
