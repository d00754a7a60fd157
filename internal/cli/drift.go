package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/kinds"
)

type driftCommand struct {
	Scan     scanCommand        `cmd:"" default:"withargs" help:"Scan for drift; the word scan may be left out. It exits 0 if there is none, 2 if there is, and 1 if the check failed or saw no stack."`
	Findings findingsCommand    `cmd:"" help:"List what the last checks found, and start none."`
	Revert   revertDriftCommand `cmd:"" help:"Give drifted fields the values of the spec."`
	Adopt    adoptDriftCommand  `cmd:"" help:"Save their live values as a new version."`
	Accept   acceptDriftCommand `cmd:"" help:"Let them keep their live values for a while."`
}

type scanCommand struct {
	Stack  string      `arg:"" optional:"" predictor:"stack" help:"Only this stack. Left out, all that you may see, or those of --env."`
	Deep   bool        `env:"-" help:"First check the stack with the engine, which also reads its secrets, grants and cron."`
	Remote remoteFlags `embed:""`
}

func (c scanCommand) Run(ctx context.Context, shell *Shell) error {
	if c.Deep && c.Stack == "" {
		return errors.New("--deep is for one stack; name it")
	}
	return c.Remote.connect(shell, func(s *session) error {
		env, ref := s.env, ""
		if c.Stack != "" {
			stack, err := s.stack(ctx, c.Stack)
			if err != nil {
				return err
			}
			env, ref = stack.Env, stack.Ref()
			if c.Deep || !kinds.Has(stack.Spec, kinds.Readable) {
				if err := s.runDeepCheck(ctx, ref); err != nil {
					return err
				}
			}
		}
		s.setStatus("scanning")
		scan, err := s.Scan(ctx, env, ref)
		s.close()
		if err != nil {
			return err
		}
		s.printJSON(scan.JSON)
		s.printScan(scan, ref != "")
		if scan.Warning != "" {
			s.warnf("%s", scan.Warning)
		}
		switch model.Verdict(scan.Verdict) {
		case model.ScanClean:
			return nil
		case model.ScanDrifted:
			return exitDrifted
		default:
			return exitFailed
		}
	})
}

// runDeepCheck runs a drift run, whose finding the following scan then reports.
func (s *session) runDeepCheck(ctx context.Context, ref string) error {
	run, err := s.Start(ctx, ref, "drift")
	if err != nil {
		return err
	}
	outline, err := s.follow(ctx, waitFlags{}, run.ID)
	if err != nil || outline.Status == client.Succeeded {
		return err
	}
	s.report(outline, false)
	return exitFailed
}

func (s *session) printScan(scan *client.Scan, checkedDeeply bool) {
	s.printFindings(scan)
	for _, ref := range scan.Skipped {
		s.printf("%s: skipped, since Stoker is changing it", ref)
	}
	checked := scan.Checked
	for _, ref := range scan.DeepOnly {
		if checkedDeeply {
			checked++
		} else {
			s.printf("%s: only a deep check reads it, and this is as of the last; for one now, run stoker drift %[1]s", ref)
		}
	}
	unknown := 0
	for _, finding := range scan.Findings {
		if finding.Status != string(model.DriftUnknown) {
			continue
		}
		unknown++
		if checkedDeeply || !slices.Contains(scan.DeepOnly, finding.Stack) {
			checked--
		}
	}
	s.printf("Checked %s: %s.", english.Plural(checked, "stack", ""), english.Plural(len(scan.Findings)-unknown, "finding", ""))
	if unknown > 0 {
		s.printf("%s could not be checked.", english.Plural(unknown, "stack", ""))
	}
}

func (s *session) printFindings(scan *client.Scan) {
	for _, finding := range scan.Findings {
		s.printFinding(finding.Stack, finding)
	}
	for _, u := range scan.Unreadable {
		s.warnf("%s: %s in %s could not be read: %s", u.Env, u.Kind, u.Region, oneLine(u.Message))
	}
	for _, u := range scan.Unhealthy {
		s.printf("%s: %s: %s", u.Stack, u.Problem, oneLine(u.Message))
	}
	for _, u := range scan.Unmanaged {
		s.printf("%s: %s %s in %s belongs to no stack, and costs %s an hour",
			u.Env, u.Kind, u.ResourceName, u.Region, priceText(&u.Cost, words.Hourly))
	}
}

func (s *session) printFinding(ref string, f client.Finding) {
	switch f.Status {
	case "unknown":
		s.warnf("%s: could not be checked: %s", ref, oneLine(f.Error))
	case "missing":
		s.printf("%s: deleted outside Stoker", ref)
	case "drifted":
		if f.ChangedBy != "" {
			s.printf("%s: drifted, last changed by %s", ref, oneLine(f.ChangedBy))
		} else {
			s.printf("%s: drifted", ref)
		}
		for _, field := range f.Fields {
			s.printf("    %s: want %s, live %s", oneLine(field.Path), valueText(field.Want), valueText(field.Live))
		}
	}
}
