package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stoker/stoker/api/client"
)

type secretsCommand struct {
	List   listSecretsCommand  `cmd:"" default:"withargs" help:"List a stack's stored secrets, without their values."`
	Set    setSecretCommand    `cmd:"" help:"Give a secret its value, from a pipe or a prompt. It reaches the workload with the next up or redeploy."`
	Delete deleteSecretCommand `cmd:"" help:"Delete the value of a secret that is not in use."`
}

type listSecretsCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Remote remoteFlags `embed:""`
}

func (c listSecretsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		secrets, err := s.Secrets(ctx, stack.Ref())
		if err != nil {
			return err
		}
		printList(s.screen, secrets, []string{"SECRET", "STATE", "SET BY", "SET AT"}, func(secret *client.Secret) (client.Raw, []string) {
			return secret.Raw, []string{secret.Name, secretState(secret), secret.Author, timeIfAny(secret.UpdatedAt)}
		})
		return nil
	})
}

func secretState(secret *client.Secret) string {
	switch {
	case !secret.HasValue:
		return "has no value"
	case !secret.InUse:
		return "not in use"
	case !secret.Deployed:
		return "not deployed yet"
	default:
		return "deployed"
	}
}

type setSecretCommand struct {
	Stack string `arg:"" predictor:"stack" help:"As in prod/chat."`
	Name  string `arg:"" help:"As the spec has it under stored."`
	// The parser's own error would repeat a value that is typed here.
	Misplaced []string    `arg:"" optional:"" hidden:"" name:"value" help:"Never given here, since other users can read a command line."`
	Remote    remoteFlags `embed:""`
}

func (c setSecretCommand) Run(ctx context.Context, shell *Shell) error {
	if len(c.Misplaced) > 0 || strings.Contains(c.Name, "=") {
		return errors.New("give the value through a pipe or at the prompt, since other users can read a command line")
	}
	return c.Remote.withExactStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		value, err := s.readValue(ctx, "The value of "+c.Name+": ")
		if err != nil {
			return err
		}
		if err := s.SetSecret(ctx, stack.Ref(), c.Name, value); err != nil {
			return err
		}
		if !slices.Contains(stack.Spec.StoredSecrets(), c.Name) {
			s.printf("%s of %s is set. The saved spec does not name it, so nothing uses it yet.", c.Name, stack.Ref())
			return nil
		}
		s.printf("%s of %s is set. It reaches the workload with the next up or redeploy.", c.Name, stack.Ref())
		return nil
	})
}

// readValue drops the line break that echo or an editor puts after a value of one line. Several lines, as of a key, stay whole.
func (s *screen) readValue(ctx context.Context, question string) (string, error) {
	if terminalOf(s.shell.In) != nil {
		return s.askSecret(ctx, question)
	}
	const enoughToBeRefused = 256 << 10
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(s.shell.In, enoughToBeRefused), unicode.BOMOverride(transform.Nop)))
	value := string(data)
	if line := strings.TrimRight(value, "\r\n"); !strings.Contains(line, "\n") {
		value = line
	}
	return value, err
}

type deleteSecretCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat."`
	Name   string      `arg:"" help:"The secret's name."`
	Remote remoteFlags `embed:""`
}

func (c deleteSecretCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withExactStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		if err := s.DeleteSecret(ctx, stack.Ref(), c.Name); err != nil {
			return err
		}
		s.printf("%s of %s is deleted.", c.Name, stack.Ref())
		return nil
	})
}
