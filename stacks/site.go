package stacks

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/stoker/stoker/internal/runner/supervisor"
)

const (
	tempLink      = "tmp"
	sessionRecord = "session"
	// cliGarbageCollection takes a fifth off the CLI's start. A provider's heap is too large for it, so it is set only
	// for a CLI that starts none.
	cliGarbageCollection = "GOGC=400"
)

// site is the folder and the environment of one operation. It knows nothing of the stack, so it can be
// made ahead.
type site struct {
	supervisor.Place
	temp string
	// plugins are the providers' executables, under the names by which the CLI would start them.
	plugins []string
	// waiting, if set, has the providers started, and attach is the variable that tells the CLI where they are.
	waiting *supervisor.Session
	attach  string
	// needs are the files of the waiting providers. A cleaner of old temporary files may take them.
	needs []string
}

// newSite returns a site to remove, even with an error.
func (e *Engine) newSite(env []string) (*site, error) {
	dir := filepath.Join(e.WorkDir, rand.Text())
	// Providers put sockets in TMPDIR, and a socket's path may have about 100 bytes, so it cannot be under WorkDir.
	home := filepath.Join(dir, "home")
	temp := filepath.Join(os.TempDir(), "stoker-"+rand.Text()[:12])
	s := &site{temp: temp, Place: supervisor.Place{
		Dir: dir, Record: filepath.Join(dir, sessionRecord),
		Env: slices.Concat([]string{"HOME=" + home, "USER=stoker"}, env, []string{"TMPDIR=" + temp, "PULUMI_HOME=" + home}),
	}}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return s, err
	}
	// The link is made first: whenever the folder exists, Sweep can find it.
	if err := os.Symlink(temp, filepath.Join(dir, tempLink)); err != nil {
		return s, err
	}
	if err := os.Mkdir(temp, 0o700); err != nil {
		return s, err
	}
	for _, plugin := range e.Plugins {
		path := filepath.Join(home, "plugins", "resource-"+plugin.Name+"-v"+plugin.Version, "pulumi-resource-"+plugin.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return s, err
		}
		if err := os.Symlink(plugin.Path, path); err != nil {
			return s, err
		}
		s.plugins = append(s.plugins, path)
	}
	return s, nil
}

// run gives the providers that are waiting to the first command alone. Any later one starts its own.
func (s *site) run(ctx context.Context, command supervisor.Command) (exitCode int, _ error) {
	if session := s.waiting; session != nil {
		s.waiting = nil
		command.Env = append(command.Env, s.attach)
		if !slices.ContainsFunc(s.Env, func(variable string) bool { return strings.HasPrefix(variable, "GOGC=") }) {
			command.Env = append(command.Env, cliGarbageCollection)
		}
		return session.Run(ctx, command)
	}
	session, err := supervisor.Start(s.Place)
	if err != nil {
		return 0, err
	}
	return session.Run(ctx, command)
}

func (s *site) remove(ctx context.Context) (err error) {
	if s.waiting != nil {
		err = s.waiting.Close()
	}
	return errors.Join(err, removeSite(context.WithoutCancel(ctx), s.Dir), os.RemoveAll(s.temp))
}

func removeSite(ctx context.Context, dir string) error {
	if _, err := os.Lstat(dir); errors.Is(err, syscall.ENOTDIR) {
		return nil // It could never be made.
	}
	if err := supervisor.Reap(ctx, filepath.Join(dir, sessionRecord)); err != nil {
		return err
	}
	if temp, err := os.Readlink(filepath.Join(dir, tempLink)); err == nil {
		if err := os.RemoveAll(temp); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}

func (s *site) startProviders(ctx context.Context, plugins []Plugin) (err error) {
	s.waiting, err = supervisor.Start(s.Place)
	if err != nil {
		return err
	}
	ports, err := s.waiting.Park(ctx, s.plugins)
	if err != nil {
		return err
	}
	for i, port := range ports {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return err
		}
		ports[i] = plugins[i].Name + ":" + port
	}
	s.attach = "PULUMI_DEBUG_PROVIDERS=" + strings.Join(ports, ",")
	s.needs = []string{s.Record, s.temp}
	sockets, err := os.ReadDir(s.temp)
	for _, socket := range sockets {
		s.needs = append(s.needs, filepath.Join(s.temp, socket.Name()))
	}
	return err
}

// wake fails if the waiting providers have lost a file or a process.
func (s *site) wake(ctx context.Context) error {
	for _, path := range s.needs {
		if _, err := os.Lstat(path); err != nil {
			return err
		}
	}
	return s.waiting.Wake(ctx)
}
