package cli

import (
	"context"

	"github.com/stoker/stoker/api/client"
)

type scaleCommand struct {
	On    stackRun `embed:""`
	Count int      `arg:"" help:"How many instances."`
	For   *string  `placeholder:"2h" help:"Go back after this long. Left out, the count is saved as a new version."`
}

func (c scaleCommand) Run(ctx context.Context, shell *Shell) error {
	return c.On.start(ctx, shell, func(api *client.Client, ctx context.Context, ref string) (*client.Run, error) {
		return api.Scale(ctx, ref, c.Count, c.For)
	})
}

type parkCommand struct {
	On stackRun `embed:""`
}

func (c parkCommand) Run(ctx context.Context, shell *Shell) error {
	return c.On.start(ctx, shell, (*client.Client).Park)
}

type resumeCommand struct {
	On stackRun `embed:""`
}

func (c resumeCommand) Run(ctx context.Context, shell *Shell) error {
	return c.On.start(ctx, shell, (*client.Client).Resume)
}
