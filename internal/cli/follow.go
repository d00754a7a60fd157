package cli

import (
	"context"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/stacks/event"
)

// waitFlags is the flags of each command that starts a run.
type waitFlags struct {
	Detach        bool `short:"d" help:"Return once the run is accepted."`
	AwaitApproval bool `help:"Go on waiting while the run awaits approval. Else that exits 3."`
}

// awaitRun follows a run that was just started, reports its result, and returns its exit code. err is the error from
// starting the run.
func (s *session) awaitRun(ctx context.Context, how waitFlags, run *client.Run, err error) error {
	if err != nil {
		return err
	}
	previewed := run.Preview != ""
	outline, err := s.follow(ctx, how, run.ID)
	if err != nil {
		return err
	}
	s.report(outline, (outline.BaseVersion > 0 && !previewed) || outline.Status == client.AwaitingApproval)
	return exitOf(outline.Status)
}

func exitOf(status client.Status) error {
	switch {
	case status == client.AwaitingApproval:
		return exitAwaiting
	case status.Ended() && status != client.Succeeded:
		return exitFailed
	default:
		return nil
	}
}

// follow shows a run's progress, until it ends or needs a person.
func (s *session) follow(ctx context.Context, how waitFlags, id string) (outline *client.Outline, err error) {
	defer func() {
		s.close()
		if err != nil {
			s.warnf("Run %s may still be going on. Follow it with stoker logs -f %[1]s, or end it with stoker cancel %[1]s.", id)
		}
	}()
	outline, err = s.Outline(ctx, id)
	if err != nil {
		return nil, err
	}
	s.printf("%s of %s (run %s)", outline.Title, outline.Stack, id)
	for _, warning := range outline.Warnings {
		s.warnf("warning: %s", oneLine(warning))
	}
	if how.Detach {
		return outline, nil
	}
	view := progress{screen: s.screen, previews: typeOf(outline.Run).Previews}
	for e, err := range s.Events(ctx, id, true) {
		if err != nil {
			return nil, err
		}
		view.show(e)
		if e.Status != client.AwaitingApproval || how.AwaitApproval {
			continue
		}
		outline, err = s.Outline(ctx, id)
		if err != nil || outline.Status == client.AwaitingApproval { // Else the event is from before the approval.
			return outline, err
		}
	}
	return s.Outline(ctx, id)
}

// progress turns events into lines. On a terminal, only the lines of finished steps stay on the screen.
type progress struct {
	*screen
	previews bool
}

func (p progress) show(e *client.Event) {
	now := func(activity string) {
		p.setStatus(activity)
		if p.terminal == nil {
			p.printf("  %s", activity)
		}
	}
	switch step := e.Step; {
	case e.Type == model.EventStatus:
		now(words.Status(e.Status))
	// Errors are summed up in the run's own error.
	case e.Type == event.TypeDiagnostic && e.Diagnostic.Severity != event.SeverityError:
		p.printf("  %s: %s", e.Diagnostic.Severity, oneLine(e.Diagnostic.Message))
	case step == nil || step.Op == event.OpSame:
	case e.Type == event.TypeStepStarted && (p.previews || step.Op == event.OpRefresh):
		p.setStatus("checking: " + words.Resource(step.Type))
	case e.Type == event.TypeStepStarted:
		now(stepText(step) + ": started")
	case step.Failed:
		p.printf("  %s: failed", stepText(step))
	case step.Op == event.OpRefresh:
	case p.previews:
		p.printf("  would %s", stepText(step))
	default:
		p.printf("  %s: done", stepText(step))
	}
}

func stepText(step *event.Step) string {
	verb := string(step.Op)
	if step.Op == event.OpDeleteReplaced {
		verb = "retire the old"
	}
	return strings.TrimSpace(verb + " " + strings.ToLower(words.Resource(step.Type)) + " " + cloudnames.PartOf(step.Name))
}

// stackRun is the arguments of a command that starts one run.
type stackRun struct {
	Stack   string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Waiting waitFlags   `embed:""`
	Remote  remoteFlags `embed:""`
}

func (c stackRun) start(
	ctx context.Context, shell *Shell, ask func(*client.Client, context.Context, string) (*client.Run, error),
) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		run, err := ask(s.Client, ctx, stack.Ref())
		return s.awaitRun(ctx, c.Waiting, run, err)
	})
}
