// Package doctor checks everything that a Stoker server needs, without starting one.
//
// It checks the toolchain, the data folder, the database, the master key and Pulumi's state, and then each
// environment's credentials, APIs and permissions. It installs and migrates nothing, and changes nothing at Google: for what is
// missing there, it writes the gcloud commands.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/fleet/configuration"
	"github.com/stoker/stoker/internal/install/backend"
	"github.com/stoker/stoker/internal/install/installation"
	"github.com/stoker/stoker/internal/install/keys"
	"github.com/stoker/stoker/internal/install/toolchain"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// Verdict is how a check went.
type Verdict string

// The verdicts. After a warning Stoker serves, but not all of it may work.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failed  Verdict = "failed"
)

// Finding is the result of one check.
type Finding struct {
	Verdict       Verdict
	Subject, Text string
	// Commands are lines for a shell that supply what is missing. Several findings may have the same one.
	Commands []string
}

// Settings are the settings of the server to check.
type Settings struct {
	// In a sandbox, an environment that names no emulator gets an embedded one when the server starts.
	Environments []model.Environment
	Sandbox      bool
	Places       installation.Places
	Tools        toolchain.Options
}

type checker struct {
	Settings
	report func(Finding)
}

// Run runs every check, and reports each result as soon as it is known.
func Run(ctx context.Context, settings Settings, report func(Finding)) {
	c := checker{settings, report}
	checks := []func(context.Context){c.checkToolchain, c.checkFolder, c.checkData}
	for _, env := range c.Environments {
		checks = append(checks, func(ctx context.Context) { c.checkEnvironment(ctx, env) })
	}
	for _, check := range checks {
		limited, cancel := context.WithTimeout(ctx, time.Minute)
		check(limited)
		cancel()
	}
}

// reportResult reports err as a failure, or else detail as a success. It returns whether the check passed.
func (c checker) reportResult(subject, detail string, err error) bool {
	if err != nil {
		c.report(Finding{Verdict: Failed, Subject: subject, Text: err.Error()})
	} else {
		c.report(Finding{Verdict: OK, Subject: subject, Text: detail})
	}
	return err == nil
}

func (c checker) checkToolchain(ctx context.Context) {
	c.Tools.Emulated = c.Sandbox
	tools, err := toolchain.Find(c.Tools)
	if err == nil {
		version := exec.CommandContext(ctx, tools.CLI, "version")
		version.Env = []string{"PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_HOME=" + os.DevNull}
		if output, runErr := version.Output(); runErr != nil || !strings.Contains(string(output), toolchain.CLIVersion) {
			err = errors.Join(fmt.Errorf("%s does not run as version %s; remove its folder, and run `stoker tools install`",
				tools.CLI, toolchain.CLIVersion), runErr)
		}
	}
	provider := "pulumi-gcp " + toolchain.ProviderVersion
	if tools.Offline {
		provider = "the offline provider"
	}
	c.reportResult("toolchain", "Pulumi "+toolchain.CLIVersion+" and "+provider, err)
}

func (c checker) checkFolder(context.Context) {
	dir := c.Places.Dir
	for _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir) // serve would make it there.
	}
	c.reportResult("data folder", c.Places.Dir, installation.ProbeFolder(dir))
}

func (c checker) checkData(ctx context.Context) {
	db, err := store.Connect(ctx, c.Places.Database())
	format := 0
	if err == nil {
		defer db.Close()
		format, err = db.Format(ctx)
	} else if c.Places.DatabaseURL == "" && errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil || format == 0 {
		c.reportResult("database", "empty; the first start sets it up", err)
		if _, err := c.Places.ReadKey(); !errors.Is(err, keys.ErrNoKey) {
			c.reportResult("master key", "long enough", err)
		}
		c.checkState(ctx, nil)
		return
	}

	environments := make([]model.Environment, len(c.Environments))
	for i, env := range c.Environments {
		environments[i] = env
		if c.Sandbox && !env.Emulated() {
			environments[i].EmulatorURL = "embedded"
		}
	}
	detail := fmt.Sprintf("%s, format %d", db.Name, format)
	if format < store.CurrentFormat() {
		detail += fmt.Sprintf("; the next start migrates it to %d", store.CurrentFormat())
	}
	c.reportResult("database", detail, configuration.CheckEnvironments(ctx, db.Reads, environments, false))
	_, err = c.Places.FindKey(ctx, db.Reads)
	c.reportResult("master key", "the one that the data was written with", err)
	c.checkState(ctx, db)
}

// checkState checks Pulumi's state. db is nil if the database is empty.
func (c checker) checkState(ctx context.Context, db *store.Store) {
	state, err := backend.Open(ctx, c.Places.State())
	if err != nil {
		c.reportResult("state", "", err)
		return
	}
	defer state.Close()
	if db != nil {
		err = installation.CheckState(ctx, db.Reads, state)
	}
	if err == nil && c.Places.StateURL != "" { // Else the data folder's check covers it.
		if err = state.Probe(ctx); err != nil {
			err = fmt.Errorf("%s cannot be written: %w", state.Name, err)
		}
	}
	c.reportResult("state", state.Name, err)
}
