// Stoker is a self-service platform for GPU workloads on Google Cloud Run.
//
// This package has only flags and wiring. The operator's commands, such as serve and backup, are defined here. The
// commands that use a server are in internal/cli. The same executable also runs as the offline Pulumi provider, and
// as the supervisor of each engine process.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/adrg/xdg"
	"github.com/alecthomas/kong"

	"github.com/stoker/stoker/internal/cli"
	"github.com/stoker/stoker/internal/install/toolchain/offline"
)

type commands struct {
	cli.Commands `embed:""`

	Serve     serveCommand     `cmd:"" group:"Operate a server" help:"Serve the portal and the API."`
	Doctor    doctorCommand    `cmd:"" group:"Operate a server" help:"Check the toolchain, the data, the credentials and the permissions that serve would use."`
	Backup    backupCommand    `cmd:"" group:"Operate a server" help:"Write the database, Pulumi's state and the key to one file. Stoker may be running."`
	Restore   restoreCommand   `cmd:"" group:"Operate a server" help:"Fill an empty data folder or database from a backup."`
	PulumiEnv pulumiEnvCommand `cmd:"" group:"Operate a server" help:"Print the variables with which the stock Pulumi CLI opens the state. They hold its passphrase."`
	Emulator  emulatorCommand  `cmd:"" group:"Operate a server" help:"Serve the Cloud Run emulator alone."`
	Tools     struct {
		Install installCommand `cmd:"" help:"Install the Pulumi CLI and the Google Cloud provider."`
	} `cmd:"" group:"Operate a server" help:"Manage the toolchain."`
	Version versionCommand `cmd:"" group:"Operate a server" help:"Print the version and the commit of this executable."`
}

func main() {
	offline.ServeIfPlugin()

	ctx, stop := untilSignal(context.Background())
	shell := &cli.Shell{
		In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Getenv: os.Getenv,
		LoginFile: filepath.Join(xdg.ConfigHome, "stoker", "login.json"), SandboxDir: dataDir(os.Getenv("STOKER_DATA_DIR"), "sandbox"),
	}
	parser := newParser(kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(shell))
	shell.Complete(ctx, parser)
	command, err := parser.Parse(withHelp(os.Args[1:]))
	parser.FatalIfErrorf(err)
	err = command.Run()
	stop()
	if code := shell.Finish(err); code != 0 {
		os.Exit(code)
	}
}

// withHelp reads "stoker" and "stoker help up" as requests for help.
func withHelp(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(slices.Clone(args[1:]), "--help")
	default:
		return args
	}
}

func newParser(options ...kong.Option) *kong.Kong {
	return kong.Must(new(commands), append(options,
		kong.Name("stoker"), kong.Description("GPU workloads on Google Cloud Run."), kong.DefaultEnvars("STOKER"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}))...)
}

func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}
