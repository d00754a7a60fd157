// Package server wires Stoker's parts into one running process.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/stoker/stoker/internal/auth"
	"github.com/stoker/stoker/internal/emulator"
	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/keys"
	"github.com/stoker/stoker/internal/loopback"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/runner"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/templates"
	"github.com/stoker/stoker/internal/toolchain"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks"
)

// Config is how to serve.
type Config struct {
	// Environments are all emulated, or none is.
	Environments []model.Environment
	Catalog      *spec.Catalog
	Templates    []templates.Template
	// Sandbox gives the environments an emulator of their own, if they name none.
	Sandbox bool
	Listen  string
	DataDir string
	Workers int
	// AdminToken and MasterKey are kept in DataDir if they are not given.
	AdminToken, MasterKey string
	Tools                 toolchain.Options
	Log                   *slog.Logger
}

// Server is a running Stoker.
type Server struct {
	URL          string
	Environments []model.Environment
	// TokenFile is empty if the token was given.
	TokenFile string
	OneClick  bool

	config  Config
	web     *Listener
	runner  *runner.Runner
	closers []func() error
}

// Start returns once the server takes requests.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	s := &Server{config: config, Environments: slices.Clone(config.Environments)}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	if err := s.claimDataDir(); err != nil {
		return nil, err
	}
	// First, so that a port in use is found before a long install and not after it.
	if s.web, err = Listen(ctx, config.Listen); err != nil {
		return nil, err
	}
	s.URL, s.OneClick = s.web.URL, config.Sandbox && loopback.Host(config.Listen)
	s.onClose(s.web.Close)
	if config.Sandbox && !s.emulated() {
		if err := s.embedEmulator(ctx); err != nil {
			return nil, err
		}
	}

	db, err := store.Open(ctx, s.path("stoker.db"))
	if err != nil {
		return nil, err
	}
	s.onClose(db.Close)
	key, err := keys.OpenMaster(ctx, db, config.MasterKey, s.path("master.key"))
	if err != nil {
		return nil, err
	}
	token := strings.TrimSpace(config.AdminToken)
	if token == "" {
		s.TokenFile = s.path("admin-token")
		if token, err = keys.ReadOrMake(s.TokenFile); err != nil {
			return nil, err
		}
	}
	f, err := fleet.Open(ctx, fleet.Config{Store: db, Catalog: config.Catalog, Environments: s.Environments, Templates: config.Templates, Key: key})
	if err != nil {
		return nil, err
	}
	if err := s.startRunner(ctx, f, db, key); err != nil {
		return nil, err
	}
	s.web.Serve(s.routes(f, db, auth.New(db, key, token, s.OneClick)), config.Log)
	return s, nil
}

func (s *Server) emulated() bool { return s.Environments[0].Emulated() }

func (s *Server) path(name string) string { return filepath.Join(s.config.DataDir, name) }

func (s *Server) onClose(closer func() error) { s.closers = append(s.closers, closer) }

func (s *Server) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// claimDataDir keeps a second Stoker out, which would take this one's runs for those of a dead process.
func (s *Server) claimDataDir() (err error) {
	if s.config.DataDir, err = filepath.Abs(s.config.DataDir); err != nil {
		return err
	}
	if err := os.MkdirAll(s.path("state"), 0o700); err != nil {
		return err
	}
	lock := flock.New(s.path("lock"))
	if got, err := lock.TryLock(); err != nil {
		return err
	} else if !got {
		return fmt.Errorf("another Stoker is using %s", s.config.DataDir)
	}
	s.onClose(lock.Unlock)
	return nil
}

func (s *Server) embedEmulator(ctx context.Context) error {
	const slowEnoughToWatch = 2
	api, err := emulator.Open(s.path("emulator"), slowEnoughToWatch)
	if err != nil {
		return err
	}
	listener, err := Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}
	listener.Serve(api, s.config.Log)
	s.onClose(listener.Close)
	for i := range s.Environments {
		s.Environments[i].EmulatorURL = listener.URL
	}
	return nil
}

func (s *Server) startRunner(ctx context.Context, f *fleet.Fleet, db *store.Store, key keys.Master) error {
	options := s.config.Tools
	options.Emulated = s.emulated()
	tools, err := toolchain.Ensure(ctx, options)
	if err != nil {
		return err
	}
	clouds := map[string]runner.Cloud{}
	for _, env := range s.Environments {
		if clouds[env.Name], err = runner.Connect(context.WithoutCancel(ctx), env, tools); err != nil {
			return err
		}
		s.onClose(clouds[env.Name].Reader.Close)
		f.Connect(env.Name, clouds[env.Name].Reader)
	}

	// Without metadata=skip, a crash can leave a side file cut short.
	state := url.URL{Scheme: "file", Path: s.path("state"), RawQuery: "metadata=skip"}
	s.runner, err = runner.Start(ctx, runner.Config{
		Fleet: f, Store: db, Workers: s.config.Workers, Log: s.config.Log,
		Clouds: clouds,
		Engine: &stacks.Engine{
			CLI:      tools.CLI,
			Plugins:  []stacks.Plugin{{Name: "gcp", Version: toolchain.ProviderVersion, Path: tools.Provider}},
			StateURL: state.String(), Passphrase: key.Passphrase(), WorkDir: s.path("work"),
		},
	})
	return err
}

// Failed gets the error if the server stops taking requests by itself.
func (s *Server) Failed() <-chan error { return s.web.Failed }

// Stop lets active runs finish until grace is done, and serves requests meanwhile.
func (s *Server) Stop(grace context.Context) error {
	err := s.runner.Stop(grace)
	s.web.Drain(time.Second) // Long enough for readers to get the last event of those runs.
	return errors.Join(err, s.close())
}
