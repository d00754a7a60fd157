package cli

import (
	"context"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
)

type auditCommand struct {
	Stack  string      `arg:"" optional:"" predictor:"stack" help:"Only this stack, as in prod/chat."`
	Actor  string      `env:"-" help:"A person's address, or a part of any name."`
	Team   string      `help:"Only this team."`
	Action string      `env:"-" help:"As in deploy."`
	Result string      `env:"-" help:"As in refused."`
	Since  string      `env:"-" help:"A date in UTC, or a time with its zone."`
	Until  string      `env:"-" help:"A date, which is included, or a time."`
	Limit  int         `short:"n" default:"50" help:"How many of the newest, up to 1000."`
	Export bool        `env:"-" help:"Print every entry as JSON Lines, the oldest first."`
	After  int64       `env:"-" placeholder:"SEQ" help:"With --export: only those after this one."`
	Remote remoteFlags `embed:""`
}

func (c auditCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		query := client.AuditQuery{
			Actor: c.Actor, Team: c.Team, Env: s.env, Stack: c.Stack, Action: c.Action, Result: c.Result, Since: c.Since, Until: c.Until,
		}
		if c.Export {
			return s.ExportAudit(ctx, query, c.After, shell.Out)
		}
		entries, err := s.Audit(ctx, query, c.Limit)
		if err != nil {
			return err
		}
		heading := []string{"WHEN", "WHO", "ACTION", "STACK", "RESULT", "DETAIL"}
		printList(s.screen, entries, heading, func(e *client.AuditEntry) (client.Raw, []string) {
			stack := strings.Trim(e.Env+"/"+e.Stack, "/")
			return e.Raw, []string{timeText(e.Time), model.JoinAuthor(e.Actor, e.ActingFor), e.Action, stack, e.Result, e.Detail}
		})
		return nil
	})
}

type notificationsCommand struct {
	List  listNotificationsCommand `cmd:"" default:"withargs" help:"List the newest notifications."`
	Retry retryNotificationCommand `cmd:"" help:"Try a failed one again now."`
}

type listNotificationsCommand struct {
	Failing bool        `help:"Only those whose last try failed."`
	Limit   int         `short:"n" default:"50" help:"How many, up to 1000."`
	Remote  remoteFlags `embed:""`
}

func (c listNotificationsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		sent, err := s.Notifications(ctx, c.Failing, c.Limit)
		if err != nil {
			return err
		}
		heading := []string{"ID", "WHEN", "TYPE", "STACK", "TO", "STATUS", "ERROR"}
		printList(s.screen, sent, heading, func(n *client.Notification) (client.Raw, []string) {
			return n.Raw, []string{n.ID, timeText(n.CreatedAt), n.Type, n.Stack, n.Target, n.Status, n.Error}
		})
		return nil
	})
}

type retryNotificationCommand struct {
	ID     string      `arg:"" help:"As stoker notifications lists it."`
	Remote remoteFlags `embed:""`
}

func (c retryNotificationCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		notification, err := s.RetryNotification(ctx, c.ID)
		if err != nil {
			return err
		}
		s.printJSON(notification.JSON)
		s.printf("It is sent to %s again.", notification.Target)
		return nil
	})
}
