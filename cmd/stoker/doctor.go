package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/internal/install/doctor"
)

type doctorCommand struct {
	Fleet  fleetFlags `embed:""`
	Script bool       `env:"-" help:"Print only the gcloud commands for what is missing, as a shell script. The findings go to the standard error."`
}

func (c doctorCommand) Validate() error { return c.Fleet.check() }

func (c doctorCommand) Run(ctx context.Context) error {
	loaded, loadErr := loadFile(c.Fleet.Config, c.Fleet.parse)
	places, placesErr := c.Fleet.Data.places()
	if err := cmp.Or(loadErr, placesErr); err != nil {
		return err
	}
	failed := 0
	settings := doctor.Settings{
		Environments: loaded.Environments, Sandbox: c.Fleet.Data.Sandbox, Places: places, Tools: c.Fleet.Tools.options(),
	}
	findings := os.Stdout
	if c.Script {
		findings = os.Stderr
	}
	var commands []string
	doctor.Run(ctx, settings, func(finding doctor.Finding) {
		fmt.Fprintf(findings, "%-8s %s: %s\n", finding.Verdict, finding.Subject, finding.Text)
		if finding.Verdict == doctor.Failed {
			failed++
		}
		for _, command := range finding.Commands {
			if !slices.Contains(commands, command) {
				commands = append(commands, command)
			}
		}
	})
	if len(commands) > 0 {
		fmt.Printf("\n# An owner of the project can run these. Leave out those for features that you will not use.\n%s\n", strings.Join(commands, "\n"))
	}
	if failed > 0 {
		return fmt.Errorf("%s failed", english.Plural(failed, "check", ""))
	}
	return nil
}
