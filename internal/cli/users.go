package cli

import (
	"context"

	"github.com/stoker/stoker/api/client"
)

type usersCommand struct {
	List    listUsersCommand   `cmd:"" default:"withargs" help:"List the people who have signed in."`
	Disable disableUserCommand `cmd:"" help:"End a person's sessions, personal tokens, Slack link and waiting runs."`
	Enable  enableUserCommand  `cmd:"" help:"Let a disabled person sign in again."`
}

type listUsersCommand struct {
	Remote remoteFlags `embed:""`
}

func (c listUsersCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		users, err := s.Users(ctx)
		if err != nil {
			return err
		}
		printList(s.screen, users, []string{"USER", "STATUS", "ROLES", "SIGNED IN"}, func(u *client.User) (client.Raw, []string) {
			return u.Raw, []string{u.Name, userStatus(u), rightsText(u.Rights), timeIfAny(u.SignedInAt)}
		})
		return nil
	})
}

func userStatus(user *client.User) string {
	switch {
	case user.Disabled:
		return "disabled"
	case user.Suspended:
		return "suspended"
	default:
		return "enabled"
	}
}

// userChoice is the arguments of a command for one user.
type userChoice struct {
	User   string      `arg:"" help:"An address, a user's name, or id:OBJECT_ID."`
	Remote remoteFlags `embed:""`
}

func (c userChoice) edit(ctx context.Context, shell *Shell, ask func(*client.Client, context.Context, string) (*client.User, error)) error {
	return c.Remote.connect(shell, func(s *session) error {
		user, err := ask(s.Client, ctx, c.User)
		if err != nil {
			return err
		}
		s.printJSON(user.JSON)
		s.printf("%s is %s.", user.Name, userStatus(user))
		return nil
	})
}

type disableUserCommand struct{ userChoice }

func (c disableUserCommand) Run(ctx context.Context, shell *Shell) error {
	return c.edit(ctx, shell, (*client.Client).DisableUser)
}

type enableUserCommand struct{ userChoice }

func (c enableUserCommand) Run(ctx context.Context, shell *Shell) error {
	return c.edit(ctx, shell, (*client.Client).EnableUser)
}
