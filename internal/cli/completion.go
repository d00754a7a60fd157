package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCommand) Help() string {
	return `Put eval "$(stoker completion bash)" in ~/.bashrc, the same with zsh in ~/.zshrc, or stoker completion fish | source in config.fish.`
}

// completionScripts have the shell call stoker with the line so far in COMP_LINE.
var completionScripts = map[string]string{
	"bash": "complete -o default -C stoker stoker",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C stoker stoker",
	"fish": "complete -c stoker -a '(env COMP_LINE=(commandline -cp) stoker)'",
}

func (c completionCommand) Run(shell *Shell) error {
	_, err := fmt.Fprintln(shell.Out, completionScripts[c.Shell])
	return err
}

// Complete answers a shell that asks how a line can go on, and then exits. Otherwise it does nothing.
func (s *Shell) Complete(ctx context.Context, parser *kong.Kong) {
	if s.Getenv("COMP_LINE") == "" {
		return
	}
	kongplete.Complete(parser, kongplete.WithPredictor("stack", complete.PredictFunc(func(complete.Args) []string {
		return s.stackNames(ctx)
	})))
}

// stackNames gives up quickly and in silence, since someone is typing.
func (s *Shell) stackNames(ctx context.Context) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	s.Err = io.Discard
	found, err := s.findServer(s.Getenv("STOKER_URL"), iapLogin{})
	if err != nil {
		return nil
	}
	stacks, _ := found.client().Stacks(ctx, "", "")
	for _, stack := range stacks {
		names = append(names, stack.Ref(), stack.Name)
	}
	return names
}
