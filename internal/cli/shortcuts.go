package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
)

// shortcutFlags is the flags of a command that makes a new revision.
type shortcutFlags struct {
	Canary  *string     `placeholder:"10%" help:"Give the new revision only this share. Then use stoker canary."`
	Waiting waitFlags   `embed:""`
	Remote  remoteFlags `embed:""`
}

// start runs a shortcut. The stack's environment must be unambiguous, so that a script cannot deploy to another one.
func (c shortcutFlags) start(
	ctx context.Context, shell *Shell, stack string, ask func(s *session, ref string, canary *int) (*client.Run, error),
) error {
	var canary *int
	if c.Canary != nil {
		percent, err := model.ParseShare(*c.Canary)
		canary = &percent
		if err != nil {
			return err
		}
	}
	return c.Remote.withExactStack(ctx, shell, stack, func(s *session, found *client.Stack) error {
		run, err := ask(s, found.Ref(), canary)
		return s.awaitRun(ctx, c.Waiting, run, err)
	})
}

type deployCommand struct {
	Stack string        `arg:"" predictor:"stack" help:"As in prod/chat."`
	Image []string      `required:"" sep:"none" placeholder:"[CONTAINER=]REF" help:"The new image. Give it once for each container that changes."`
	How   shortcutFlags `embed:""`
}

func (c deployCommand) Run(ctx context.Context, shell *Shell) error {
	images, err := model.ParseImages(c.Image)
	if err != nil {
		return err
	}
	return c.How.start(ctx, shell, c.Stack, func(s *session, ref string, canary *int) (*client.Run, error) {
		return s.Deploy(ctx, ref, images, canary)
	})
}

type redeployCommand struct {
	Stack string        `arg:"" predictor:"stack" help:"As in prod/chat."`
	How   shortcutFlags `embed:""`
}

func (c redeployCommand) Run(ctx context.Context, shell *Shell) error {
	return c.How.start(ctx, shell, c.Stack, func(s *session, ref string, canary *int) (*client.Run, error) {
		return s.Redeploy(ctx, ref, canary)
	})
}

type promoteCommand struct {
	From string        `arg:"" predictor:"stack" help:"As in dev/chat."`
	To   string        `arg:"" predictor:"stack" help:"As in prod/chat."`
	How  shortcutFlags `embed:""`
}

func (c promoteCommand) Run(ctx context.Context, shell *Shell) error {
	return c.How.start(ctx, shell, c.To, func(s *session, ref string, canary *int) (*client.Run, error) {
		from, err := s.stack(ctx, c.From)
		if err != nil {
			return nil, err
		}
		return s.Promote(ctx, from.Ref(), ref, canary)
	})
}

type canaryCommand struct {
	On   stackRun `embed:""`
	Move string   `arg:"" default:"compare" name:"compare|finish|abort|percent" help:"Compare the canary with the revision before it, give it all the work, roll it back, or change its share."`
}

func (c canaryCommand) Run(ctx context.Context, shell *Shell) error {
	switch strings.ToLower(c.Move) {
	case "compare":
		return c.On.Remote.withStack(ctx, shell, c.On.Stack, func(s *session, stack *client.Stack) error {
			return s.compareCanary(ctx, stack.Ref())
		})
	case "finish":
		return c.On.start(ctx, shell, (*client.Client).FinishCanary)
	case "abort":
		return c.On.start(ctx, shell, (*client.Client).AbortCanary)
	}
	percent, err := model.ParseShare(c.Move)
	if err != nil {
		return errors.New("after the stack's name, give compare, finish, abort, or a share such as 50%")
	}
	return c.On.start(ctx, shell, func(api *client.Client, ctx context.Context, ref string) (*client.Run, error) {
		return api.ShiftCanary(ctx, ref, percent)
	})
}

type rollbackCommand struct {
	On        stackRun `embed:""`
	To        *string  `placeholder:"REVISION|VERSION" help:"Left out, the last revision that was ready before the latest deployment. stoker revisions lists them."`
	LetFinish bool     `help:"Wait for the run in progress, which is else stopped at once."`
}

func (c rollbackCommand) Run(ctx context.Context, shell *Shell) error {
	to := client.Rollback{Revision: c.To, LetFinish: c.LetFinish}
	if c.To != nil {
		if number, isVersion := model.ParseVersion(*c.To); isVersion {
			to.Revision, to.Version = nil, &number
		}
	}
	return c.On.start(ctx, shell, func(api *client.Client, ctx context.Context, ref string) (*client.Run, error) {
		return api.RollBack(ctx, ref, to)
	})
}

type revisionsCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Remote remoteFlags `embed:""`
}

func (c revisionsCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		live, err := s.Live(ctx, stack.Ref())
		if err != nil {
			return err
		}
		s.printJSON(live.JSON)
		if live.Error != "" {
			s.warnf("%s This is as of %s.", live.Error, timeText(live.AsOf))
		}
		s.printf("%s", strings.TrimSpace(fmt.Sprintf("%s is %s. %s", stack.Ref(), words.Status(live.Readiness), oneLine(live.Reason))))
		rows := [][]string{{"REVISION", "SHARE", "STATE", "VERSION", "CREATED", "IMAGES"}}
		for _, r := range live.Revisions {
			rows = append(rows, []string{
				r.Name, fmt.Sprint(r.Percent, "%"), r.Readiness, strings.TrimLeft(strconv.Itoa(r.Version), "0"),
				timeText(r.CreatedAt), strings.Join(r.Images, " "),
			})
		}
		if len(rows) > 1 {
			s.table(rows)
		}
		if live.LogsURL != "" {
			s.table([][]string{{"Logs", live.LogsURL}, {"Metrics", live.MetricsURL}})
		}
		return nil
	})
}
