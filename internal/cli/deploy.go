package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/stacks/event"
)

type previewCommand struct {
	Source specSource  `embed:""`
	Life   ttlFlag     `embed:""`
	Format string      `env:"-" enum:"text,markdown" default:"text" help:"text, or markdown for a pull request's comment."`
	Remote remoteFlags `embed:""`
}

func (c previewCommand) Run(ctx context.Context, shell *Shell) error {
	if c.Format == "markdown" {
		return c.printComment(ctx, shell)
	}
	return c.Remote.connect(shell, func(s *session) error {
		targets, isBatch, err := c.Source.targets(ctx, s, c.Life.TTL)
		if err != nil {
			return s.reportUnreadable(err)
		}
		if isBatch {
			return newBatch(s, targets).preview(ctx)
		}
		preview, err := s.followPreview(ctx, targets[0])
		if err != nil {
			return err
		}
		s.report(preview, true)
		return exitOf(preview.Status)
	})
}

// followPreview previews one stack, and shows the progress.
func (s *session) followPreview(ctx context.Context, t target) (*client.Outline, error) {
	run, err := s.Preview(ctx, t.ref, t.request)
	if err != nil && t.file != nil {
		s.printSpecError(t.file, err)
		return nil, exitFailed
	}
	if err != nil {
		return nil, err
	}
	return s.follow(ctx, waitFlags{}, run.ID)
}

type upCommand struct {
	Source  specSource  `embed:""`
	Life    ttlFlag     `embed:""`
	Yes     bool        `short:"y" help:"Do not ask. With no terminal, only a deployment that replaces or deletes the workload needs this."`
	Waiting waitFlags   `embed:""`
	Remote  remoteFlags `embed:""`
}

func (c upCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		targets, isBatch, err := c.Source.targets(ctx, s, c.Life.TTL)
		switch {
		case err != nil:
			return s.reportUnreadable(err)
		case isBatch:
			return newBatch(s, targets).up(ctx, c.Yes, c.Waiting)
		default:
			return c.deployOne(ctx, s, targets[0])
		}
	})
}

func (c upCommand) deployOne(ctx context.Context, s *session, t target) error {
	preview, err := s.followPreview(ctx, t)
	if err != nil {
		return err
	}
	needless, err := s.isNoOp(ctx, t, preview)
	if err != nil {
		return err
	}
	if preview.Status != client.Succeeded || needless {
		s.report(preview, true)
		return exitOf(preview.Status)
	}
	if !s.json {
		s.report(preview, true)
	}
	if preview.WouldBeRefused == "" { // Otherwise there is nothing to agree to, and the server's refusal follows.
		if err := s.confirmDeployment(ctx, c.Yes, harmOf(preview), "this to "+preview.Stack); err != nil {
			return err
		}
	}
	if preview.Version == 0 {
		if err := s.saveForSecrets(ctx, t); err != nil {
			return err
		}
	}
	run, err := s.Apply(ctx, preview.Stack, preview.ID)
	return s.awaitRun(ctx, c.Waiting, run, err)
}

// isNoOp tells whether deploying a preview would change nothing in the cloud, and nothing in the stack.
func (s *session) isNoOp(ctx context.Context, t target, preview *client.Outline) (bool, error) {
	changesSpec := preview.BaseVersion != preview.Version || len(preview.Diff) > 0
	if preview.Status != client.Succeeded || preview.Changes != (event.Changes{}) || changesSpec || t.request.TTL != nil {
		return false, nil
	}
	stack, err := s.Find(ctx, preview.Stack)
	return err == nil && stack.Status == "deployed" && (t.request.Git == nil || stack.Git != nil), err
}

// saveForSecrets handles the first deployment of a spec that names stored secrets. They can get values only once the
// stack exists, so it saves the stack and stops with an error that says what to do next.
func (s *session) saveForSecrets(ctx context.Context, t target) error {
	secrets := t.file.Decoded().StoredSecrets()
	if len(secrets) == 0 {
		return nil
	}
	_, err := s.Save(ctx, t.ref, t.request.Team, []byte(*t.request.Spec))
	if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Status == http.StatusForbidden {
		return fmt.Errorf("%s is new and has stored secrets, so a developer must save it, and then %s", t.ref, askForSecrets(t.ref, secrets))
	}
	if err != nil {
		return fmt.Errorf("%s must be saved before its stored secrets (%s) can get values: %w", t.ref, strings.Join(secrets, ", "), err)
	}
	return fmt.Errorf("%s is saved, and not deployed; %s", t.ref, askForSecrets(t.ref, secrets))
}

func askForSecrets(ref string, names []string) string {
	return fmt.Sprintf("give a value to each of its stored secrets (%s) with stoker secrets set %s NAME, and run this again", strings.Join(names, ", "), ref)
}

var errDeclined = errors.New("nothing was changed")

// harmOf completes "this would". It is empty for a preview that takes nothing down.
func harmOf(preview *client.Outline) string {
	switch {
	case preview.Disruption != "":
		return preview.Disruption + " the workload"
	case preview.RemovesParts:
		return "delete a part of the workload"
	default:
		return ""
	}
}

// confirmDeployment asks a person, if there is one. A script needs --yes only for a harm.
func (s *session) confirmDeployment(ctx context.Context, yes bool, harm, what string) error {
	switch {
	case yes || (!s.canAsk() && harm == ""):
		return nil
	case !s.canAsk():
		return fmt.Errorf("this would %s; to go ahead, give --yes", harm)
	}
	return s.confirmYes(ctx, "Deploy "+what+"?")
}

func (s *session) confirmYes(ctx context.Context, question string) error {
	answer, err := s.ask(ctx, question+" [y/N] ", s.readLine)
	if err == nil && !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return errDeclined
	}
	return err
}

type destroyCommand struct {
	Stack   string      `arg:"" predictor:"stack" help:"As in prod/chat."`
	Yes     bool        `short:"y" help:"Do not ask. With no terminal, this is needed."`
	Waiting waitFlags   `embed:""`
	Remote  remoteFlags `embed:""`
}

func (c destroyCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		stack, err := s.confirmByName(ctx, c.Stack, c.Yes, "destroy", func(stack *client.Stack) string {
			if stack.LiveCost.Unpriced {
				return fmt.Sprintf("This deletes all that %s has in the cloud.", stack.Ref())
			}
			return strings.TrimSpace(fmt.Sprintf("This deletes all that %s has in the cloud, now %s an hour. %s",
				stack.Ref(), priceText(&stack.LiveCost, words.Hourly), s.callerWarning(ctx, stack)))
		})
		if err != nil {
			return err
		}
		run, err := s.Start(ctx, stack.Ref(), "destroy")
		return s.awaitRun(ctx, c.Waiting, run, err)
	})
}

// confirmByName finds the stack for an action that cannot be undone. Unless yes is set, it asks the person to type the
// stack's name.
func (s *session) confirmByName(
	ctx context.Context, name string, yes bool, verb string, consequence func(*client.Stack) string,
) (*client.Stack, error) {
	ref, err := s.exactRef(ctx, name)
	if err != nil {
		return nil, err
	}
	stack, err := s.Find(ctx, ref)
	if err != nil || yes {
		return stack, err
	}
	if !s.canAsk() {
		return nil, fmt.Errorf("to %s %s with no terminal, give --yes", verb, stack.Ref())
	}
	answer, err := s.ask(ctx, consequence(stack)+" Type its name to go ahead: ", s.readLine)
	if err == nil && answer != stack.Name && answer != stack.Ref() {
		err = errDeclined
	}
	return stack, err
}

type forgetCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat."`
	Yes    bool        `short:"y" help:"Do not ask. With no terminal, this is needed."`
	Remote remoteFlags `embed:""`
}

func (c forgetCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		stack, err := s.confirmByName(ctx, c.Stack, c.Yes, "forget", func(stack *client.Stack) string {
			return fmt.Sprintf("This removes the versions, runs and secrets of %s.", stack.Ref())
		})
		if err != nil {
			return err
		}
		if err := s.Forget(ctx, stack.Ref()); err != nil {
			return err
		}
		s.printf("%s is forgotten.", stack.Ref())
		return nil
	})
}
