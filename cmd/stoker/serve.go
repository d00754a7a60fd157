package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/adrg/xdg"

	"github.com/stoker/stoker/internal/config"
	"github.com/stoker/stoker/internal/loopback"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/server"
)

type serveCommand struct {
	Sandbox     bool   `help:"Run everything on this machine against an emulator, with no cloud account."`
	EmulatorURL string `placeholder:"URL" help:"With --sandbox: use this emulator instead of an embedded one."`
	Project     string `placeholder:"ID" help:"Deploy to this Google Cloud project, with Application Default Credentials."`
	Config      string `placeholder:"FILE" help:"Read environments, additions to the catalog and a folder of templates from this file. With --sandbox its environments are emulated."`
	Environment string `default:"default" help:"With --project: the name under which the project appears."`

	Listen        string        `default:"127.0.0.1:8080" help:"The address to listen on."`
	DataDir       string        `placeholder:"DIR" help:"Where the database, Pulumi's state and the keys are kept. The default is under stoker in the user's data folder."`
	Workers       int           `default:"4" help:"How many runs may be active at once."`
	ShutdownGrace time.Duration `default:"25s" help:"How long active runs may go on after SIGTERM."`
	Tools         toolFlags     `embed:""`
}

// Help names the secrets, which have no flags because other users can read a command line.
func (serveCommand) Help() string {
	return "STOKER_ADMIN_TOKEN and STOKER_MASTER_KEY give the two secrets. Each that is not set is made on first start, and kept in the data folder."
}

func (c serveCommand) Validate() error {
	switch {
	case (c.Sandbox && c.Project != "") || (!c.Sandbox && c.Project == "" && c.Config == ""):
		return errors.New("give either --sandbox, or --project with a Google Cloud project, or --config with a file that has environments")
	case c.EmulatorURL != "" && !c.Sandbox:
		return errors.New("--emulator-url goes with --sandbox")
	case c.EmulatorURL != "" && !loopback.URL(c.EmulatorURL):
		return errors.New("--emulator-url must be an http address on this machine, as in http://127.0.0.1:8085")
	case c.Project != "" && !config.IsProject(c.Project):
		return errors.New("--project takes the project's id, as in acme-ml-prod, not its name or number")
	case !config.IsEnvironmentName(c.Environment):
		return errors.New("--environment begins with a letter, and holds up to 31 lower-case letters, digits and hyphens")
	case c.Workers < 1 || c.Workers > 1000:
		return errors.New("--workers must be from 1 to 1000")
	}
	return nil
}

func dataDir(given, name string) string {
	return cmp.Or(given, filepath.Join(xdg.DataHome, "stoker", name))
}

func (c serveCommand) settings(log *slog.Logger) (server.Config, error) {
	var fromFlags []model.Environment
	folder := "server"
	if c.Sandbox {
		fromFlags, folder = []model.Environment{{Name: "sandbox", Project: "sandbox-project"}}, "sandbox"
	} else if c.Project != "" {
		fromFlags = []model.Environment{{Name: c.Environment, Project: c.Project}}
	}
	loaded, err := config.Load(c.Config, fromFlags)
	for i := range loaded.Environments {
		loaded.Environments[i].EmulatorURL = strings.TrimRight(c.EmulatorURL, "/")
	}
	return server.Config{
		Environments: loaded.Environments, Catalog: loaded.Catalog, Templates: loaded.Templates, DataDir: dataDir(c.DataDir, folder),
		Sandbox: c.Sandbox, Listen: c.Listen, Workers: c.Workers, Tools: c.Tools.options(), Log: log,
		AdminToken: os.Getenv("STOKER_ADMIN_TOKEN"), MasterKey: os.Getenv("STOKER_MASTER_KEY"),
	}, err
}

func (c serveCommand) Run(ctx context.Context) error {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	settings, err := c.settings(log)
	if err != nil {
		return err
	}
	running, err := server.Start(ctx, settings)
	if err != nil {
		return err
	}
	fmt.Print(greeting(running))
	select {
	case err = <-running.Failed():
	case <-ctx.Done():
	}

	log.Info("stopping; signal again to interrupt active runs now", "grace", c.ShutdownGrace)
	impatience, stop := untilSignal(context.WithoutCancel(ctx))
	defer stop()
	grace, cancel := context.WithTimeout(impatience, c.ShutdownGrace)
	defer cancel()
	return errors.Join(err, running.Stop(grace))
}

func greeting(s *server.Server) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\nStoker is ready at %s\n", s.URL)
	for _, env := range s.Environments {
		fmt.Fprintf(&text, "  environment  %s, project %s\n", env.Name, env.Project)
	}
	if env := s.Environments[0]; env.Emulated() {
		fmt.Fprintf(&text, "  emulator     %s (it starts no containers)\n", env.EmulatorURL)
	}
	fmt.Fprintf(&text, "  admin token  in %s\n\n", cmp.Or(s.TokenFile, "STOKER_ADMIN_TOKEN"))
	return text.String()
}
