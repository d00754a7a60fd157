package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/stoker/stoker/internal/httputil/loopback"
	"github.com/stoker/stoker/internal/install/config"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/runner"
	"github.com/stoker/stoker/internal/server"
	"github.com/stoker/stoker/internal/server/logs"
)

type serveCommand struct {
	Fleet         fleetFlags    `embed:""`
	Listen        string        `default:"127.0.0.1:8080" help:"The address to listen on."`
	PublicURL     string        `placeholder:"URL" help:"Where browsers reach Stoker, as in https://stoker.example.com. Sign-in with an account needs it, unless Stoker listens on loopback."`
	Proxies       int           `default:"0" help:"How many proxies add to X-Forwarded-For before Stoker. Rate limits use the client's address that they report."`
	MetricsListen string        `placeholder:"ADDRESS" help:"A second address, which serves /metrics with no token."`
	Workers       int           `default:"4" help:"How many runs may be active at once in this process."`
	Spares        int           `default:"2" help:"How many providers are kept started, so that a run need not wait for one. They end after 9 idle minutes, and come back with the next run or form. With 0, the Pulumi CLI starts its own."`
	ShutdownGrace time.Duration `default:"25s" help:"How long active runs may go on after SIGTERM."`
	Lease         time.Duration `default:"20s" help:"With --database-url: how long a silent replica keeps its stacks."`
	KeepEvents    time.Duration `default:"2160h" help:"How long a run's log is kept. The default is 90 days."`
	KeepHistory   int           `default:"20" help:"How many of each stack's operations keep their history files in Pulumi's state."`
	RebuildState  bool          `help:"Accept any state, and repair each stack in it: what is missing or damaged is rebuilt from what is live."`
	SlackAPIURL   string        `name:"slack-api-url" default:"https://slack.com/api/" placeholder:"URL" help:"Where Slack's Web API is. GovSlack has another address."`
	LogFormat     logs.Format   `default:"json" enum:"json,text" help:"json or text."`
	LogLevel      slog.Level    `default:"info" help:"debug, info, warn or error."`
}

// Help names the secrets, which have no flags because other users can read a command line.
func (serveCommand) Help() string {
	return "STOKER_ADMIN_TOKEN and STOKER_MASTER_KEY give Stoker's two secrets. Each that is not set is made on first start, and kept in the data folder. " +
		config.ClientSecretVariable + " gives the secret of Stoker's client at the identity provider. " +
		"Slack takes STOKER_SLACK_BOT_TOKEN, with STOKER_SLACK_APP_TOKEN for Socket Mode or STOKER_SLACK_SIGNING_SECRET for HTTP."
}

func (c serveCommand) Validate() error {
	switch {
	case c.Workers < 1 || c.Workers > 1000:
		return errors.New("--workers must be from 1 to 1000")
	case c.Spares < 0 || c.Spares > 100:
		return errors.New("--spares must be from 0 to 100")
	case c.Lease < 4*time.Second || c.Lease > time.Hour:
		return errors.New("--lease must be from 4s to 1h")
	case c.KeepEvents <= 0 || c.KeepHistory < 1:
		return errors.New("--keep-events and --keep-history must be above 0")
	case c.Proxies < 0 || c.Proxies > 10:
		return errors.New("--proxies must be from 0 to 10")
	case !strings.HasPrefix(c.SlackAPIURL, "https://") && !loopback.URL(c.SlackAPIURL):
		return errors.New("--slack-api-url takes an https address")
	case c.PublicURL != "" && !originPattern.MatchString(c.publicURL()):
		return errors.New("--public-url takes an address with no path, as in https://stoker.example.com")
	}
	return c.Fleet.check()
}

var originPattern = regexp.MustCompile(`^https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d+)?$`)

func (c serveCommand) publicURL() string {
	return strings.TrimRight(strings.ToLower(strings.TrimSpace(c.PublicURL)), "/")
}

// parse adds the flags and the secrets to a config file, at the start and at each reload.
func (c serveCommand) parse(files model.ConfigFiles) (server.Loaded, error) {
	parsed, err := c.Fleet.parse(files)
	if err != nil {
		return server.Loaded{}, err
	}
	if oidc := parsed.Access.OIDC; oidc != nil {
		oidc.ClientSecret = secret(config.ClientSecretVariable)
		if address := cmp.Or(c.publicURL(), "http://"+c.Listen); !strings.HasPrefix(address, "https:") && !loopback.URL(address) {
			return server.Loaded{}, errors.New("signIn needs --public-url with an https address, unless Stoker listens on loopback")
		}
	}
	webhooks, err := c.webhooks(parsed)
	return server.Loaded{Config: parsed, Webhooks: webhooks}, err
}

func (c serveCommand) settings(log *slog.Logger) (server.Config, error) {
	loaded, loadErr := loadFile(c.Fleet.Config, c.parse)
	places, placesErr := c.Fleet.Data.places()
	chat := c.slack()
	if chat.Listens() && chat.BotToken == "" {
		log.Warn("without STOKER_SLACK_BOT_TOKEN, commands are answered, but runs get no message in Slack")
	}
	return server.Config{
		Loaded: loaded, ConfigPath: c.Fleet.Config, Parse: c.parse,
		Slack: chat, PublicURL: c.publicURL(), Proxies: c.Proxies, Places: places,
		RebuildState: c.RebuildState, Sandbox: c.Fleet.Data.Sandbox, Tools: c.Fleet.Tools.options(),
		Listen: c.Listen, MetricsListen: c.MetricsListen, Log: log,
		Workers: c.Workers, Spares: c.Spares, Lease: c.Lease, Retention: runner.Retention{Events: c.KeepEvents, History: c.KeepHistory},
		AdminToken: secret("STOKER_ADMIN_TOKEN"),
	}, errors.Join(loadErr, placesErr, chat.Check())
}

func secret(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

func (c serveCommand) Run(ctx context.Context) error {
	log := logs.New(os.Stderr, c.LogFormat, c.LogLevel)
	slog.SetDefault(log) // For libraries.
	settings, err := c.settings(log)
	if err != nil {
		return err
	}
	hangUps := make(chan os.Signal, 1)
	if c.Fleet.Config != "" { // With no file to read, SIGHUP keeps its usual meaning: the terminal has closed.
		signal.Notify(hangUps, syscall.SIGHUP)
		defer signal.Stop(hangUps)
	}
	running, err := server.Start(ctx, settings)
	if err != nil {
		return err
	}
	fmt.Print(greeting(running))
	err = serveUntilDone(ctx, running, hangUps)

	log.Info("stopping; signal again to interrupt active runs now", "grace", c.ShutdownGrace.String())
	secondSignal, stop := untilSignal(context.WithoutCancel(ctx))
	defer stop()
	grace, cancel := context.WithTimeout(secondSignal, c.ShutdownGrace)
	defer cancel()
	return errors.Join(err, running.Stop(grace))
}

func serveUntilDone(ctx context.Context, running *server.Server, hangUps <-chan os.Signal) error {
	for {
		select {
		case <-hangUps:
			running.Reload(ctx)
		case err := <-running.Failed():
			return err
		case <-ctx.Done():
			return nil
		}
	}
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
	if s.MetricsURL != "" {
		fmt.Fprintf(&text, "  metrics      %s\n", s.MetricsURL)
	}
	fmt.Fprintf(&text, "  admin token  in %s\n\n", cmp.Or(s.TokenFile, "STOKER_ADMIN_TOKEN"))
	return text.String()
}
