package cli

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/api/client"
)

type credentialsCommand struct {
	List    listCredentialsCommand    `cmd:"" default:"withargs" help:"List the suspended credentials."`
	Confirm confirmCredentialsCommand `cmd:"" help:"Let suspended credentials work again."`
	Revoke  revokeCredentialsCommand  `cmd:"" help:"Disable suspended users, revoke tokens and end Slack links."`
}

type listCredentialsCommand struct {
	Remote remoteFlags `embed:""`
}

func (c listCredentialsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		suspended, err := s.SuspendedCredentials(ctx)
		if err != nil {
			return err
		}
		printJSONList(s.screen, suspended, func(credential *client.SuspendedCredential) json.RawMessage { return credential.JSON })
		s.printCredentials(suspended)
		return nil
	})
}

func (s *session) printCredentials(suspended []*client.SuspendedCredential) {
	if len(suspended) == 0 {
		s.printf("No credential is suspended.")
		return
	}
	rows := [][]string{{"ID", "NAME", "PERSON", "LAST USED", "DETAIL"}}
	for _, credential := range suspended {
		rows = append(rows, []string{credential.ID, credential.Name, credential.Person, dateIfAny(credential.LastUsedAt), credential.Detail})
	}
	s.table(rows)
}

type confirmCredentialsCommand struct {
	IDs    []string    `arg:"" optional:"" name:"id" help:"As stoker credentials lists them."`
	All    bool        `env:"-" help:"Confirm all that are suspended now. Revoke the others first."`
	Yes    bool        `short:"y" help:"With --all, do not ask on a terminal."`
	Remote remoteFlags `embed:""`
}

func (c confirmCredentialsCommand) Run(ctx context.Context, shell *Shell) error {
	if c.All == (len(c.IDs) > 0) {
		return errors.New("give either the ids of credentials or --all")
	}
	return c.Remote.connect(shell, func(s *session) error {
		ids := c.IDs
		if c.All {
			suspended, err := s.SuspendedCredentials(ctx)
			if err != nil {
				return err
			}
			s.printCredentials(suspended)
			if len(suspended) == 0 {
				return nil
			}
			if s.canAsk() && !c.Yes {
				if err := s.confirmYes(ctx, "Let all of these work again?"); err != nil {
					return err
				}
			}
			for _, credential := range suspended {
				ids = append(ids, credential.ID)
			}
		}
		if err := s.ConfirmCredentials(ctx, ids...); err != nil {
			return err
		}
		s.printf("Confirmed %s.", english.Plural(len(ids), "credential", ""))
		return nil
	})
}

type revokeCredentialsCommand struct {
	IDs    []string    `arg:"" name:"id" help:"As stoker credentials lists them."`
	Remote remoteFlags `embed:""`
}

func (c revokeCredentialsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		if err := s.RevokeCredentials(ctx, c.IDs...); err != nil {
			return err
		}
		s.printf("Revoked %s.", english.Plural(len(c.IDs), "credential", ""))
		return nil
	})
}
