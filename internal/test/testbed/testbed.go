// Package testbed has what the tests of several packages share. Only tests import it.
//
// Most tests begin with two calls. NewCloud starts an emulator of Google Cloud, and returns it with Google's
// own clients, through which the test sees what really exists and changes it behind Stoker's back. Serve starts
// a whole Stoker in the test's process, with the real Pulumi CLI and provider, and returns a Client of its API.
// That client checks every reply against the OpenAPI document. Both stop when the test ends.
//
// The rest lets a test control what is otherwise a matter of luck. A Hold keeps one call to Google waiting, a
// Proxy spoils chosen calls, a Wire cuts a network path, and a Clock stands in for the time of day.
//
// Whatever needs the toolchain skips its test under go test -short.
package testbed

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/install/config"
	"github.com/stoker/stoker/internal/install/installation"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/notify"
	"github.com/stoker/stoker/internal/runner"
	"github.com/stoker/stoker/internal/server"
	"github.com/stoker/stoker/internal/server/logs"
	"github.com/stoker/stoker/internal/test/await"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/stacks"
)

// Patience is how long a test waits for something that must happen. It is no measure of speed.
const Patience = await.Patience

// Token is the admin token of every Stoker that a test starts.
const Token = "test-admin-token-7c1d"

// WebhookSecret signs every webhook of a Stoker that a test starts.
const WebhookSecret = "whsec_c3Rva2VyLXRlc3RzLXNpZ24td2l0aC10aGlzLWtleQ==" //nolint:gosec // It guards nothing.

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually returns once reached is true, and ends the test if it never is. It asks less often as the wait grows
// long, since asking takes CPU from the work that it waits for.
func Eventually(t testing.TB, what string, reached func() bool) {
	t.Helper()
	const shortestPause, longestPause = 25 * time.Millisecond, 250 * time.Millisecond
	began := time.Now()
	for !reached() {
		waited := time.Since(began)
		if waited > Patience {
			t.Fatalf("never happened: %s", what)
		}
		time.Sleep(min(shortestPause+waited/4, longestPause))
	}
}

// Serve starts a sandbox in this process. edit may change its configuration.
func Serve(t testing.TB, cloud *Cloud, edit ...func(*server.Config)) Client {
	t.Helper()
	return NewClient(t, Start(t, cloud, edit...).URL)
}

// Start is Serve for a test that needs the server itself.
func Start(t testing.TB, cloud *Cloud, edit ...func(*server.Config)) *server.Server {
	t.Helper()
	EngineHelper(t)
	loaded, err := config.Load("", []model.Environment{{Name: "sandbox", Project: Project, EmulatorURL: cloud.URL}}, "")
	Check(t, err)
	places := installation.Places{Dir: t.TempDir()}
	settings := server.Config{
		Loaded: server.Loaded{Config: loaded},
		Parse: func(files model.ConfigFiles) (parsed server.Loaded, err error) {
			parsed.Config, err = config.Parse(files, loaded.Environments, "")
			return parsed, err
		},
		Sandbox: true, Listen: "127.0.0.1:0", Places: places, AdminToken: Token,
		Workers: 2, Spares: stacks.OnDemand, Lease: 20 * time.Second, Retention: runner.Retention{Events: time.Hour, History: 20},
		Tools: toolOptions(), Log: logs.New(t.Output(), logs.Text, slog.LevelWarn),
	}
	for _, change := range edit {
		change(&settings)
	}
	// A test that chooses the place may have data there, or want Stoker to find none.
	if settings.Places == places {
		migrated.WriteSQLite(t, places.Database())
	}
	running, err := server.Start(t.Context(), settings)
	Check(t, err)
	// The test's context is done by then, so active runs get no grace.
	t.Cleanup(func() { Check(t, running.Stop(t.Context())) })
	return running
}

// Configure is an edit for Serve. It reads a config file's text, whose environments are all in this emulator.
func (c *Cloud) Configure(t testing.TB, text string) func(*server.Config) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	return c.ConfigureFrom(t, path)
}

// ConfigureFrom is Configure for a file that the test will change.
func (c *Cloud) ConfigureFrom(t testing.TB, path string) func(*server.Config) {
	return func(settings *server.Config) {
		given := settings.Environments
		settings.ConfigPath = path
		settings.Parse = func(files model.ConfigFiles) (loaded server.Loaded, err error) {
			loaded.Config, err = config.Parse(files, given, "")
			loaded.Webhooks = map[string]notify.Webhook{}
			for name, hook := range loaded.Config.Webhooks {
				loaded.Webhooks[name], err = notify.NewWebhook(hook.URL, WebhookSecret)
			}
			for i := range loaded.Environments {
				loaded.Environments[i].EmulatorURL = c.URL
			}
			return loaded, err
		}
		files, err := config.Read(path)
		Check(t, err)
		settings.Loaded, err = settings.Parse(files)
		Check(t, err)
	}
}

// AddProd is an edit for Serve. It adds the environment prod, as another project of this emulator.
func (c *Cloud) AddProd(settings *server.Config) {
	settings.Environments = append(settings.Environments, model.Environment{Name: "prod", Project: "acme-prod", EmulatorURL: c.URL})
}

// Entries lists the names in a folder.
func Entries(t testing.TB, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	Check(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
