package cli

import (
	"context"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/install/config"
)

type configCommand struct {
	Check  checkConfigCommand  `cmd:"" help:"Show what a config file would change, and which stacks would break its policy. It exits 1 for errors, and 2 for such stacks."`
	Reload reloadConfigCommand `cmd:"" help:"Have Stoker read its config file again."`
	Status configStatusCommand `cmd:"" help:"Show which config each replica uses. It exits 1 if they disagree, or one has refused its file."`
}

type checkConfigCommand struct {
	File   string      `arg:"" help:"The config file, on this machine."`
	Remote remoteFlags `embed:""`
}

func (c checkConfigCommand) Run(ctx context.Context, shell *Shell) error {
	files, err := config.Read(c.File)
	if err != nil {
		return err
	}
	templates := map[string]string{}
	for name, text := range files.Templates {
		templates[name] = asUTF8(text)
	}
	return c.Remote.connect(shell, func(s *session) error {
		if files.TemplatesFault != "" {
			s.warnf("Only the folder that the server has now can stand in for %s", files.TemplatesFault)
			templates = nil
		}
		effect, err := s.CheckConfig(ctx, asUTF8(files.Text), templates)
		if err != nil {
			return err
		}
		s.printEffect(effect, "It would change nothing.", "It would put these in breach. They would go on running:")
		if len(effect.Breaches) > 0 {
			return exitBreached
		}
		return nil
	})
}

// asUTF8 is for JSON, which cannot carry the UTF-16 that PowerShell writes.
func asUTF8(text string) string {
	decoded, _, _ := transform.String(unicode.BOMOverride(transform.Nop), text) // What cannot be decoded is replaced.
	return decoded
}

func (s *session) printEffect(effect *client.ConfigEffect, ifSame, beforeBreaches string) {
	s.printJSON(effect.JSON)
	if len(effect.Changes) == 0 {
		s.printf("%s", ifSame)
	}
	for _, change := range effect.Changes {
		s.printf("%s", oneLine(change))
	}
	if len(effect.Breaches) > 0 {
		s.printf("\n%s", beforeBreaches)
	}
	for _, breach := range effect.Breaches {
		s.printf("  %s", strings.TrimPrefix(strings.Join(breach.Stacks, ", ")+": "+oneLine(breach.Message), ": "))
	}
}

type reloadConfigCommand struct {
	Remote remoteFlags `embed:""`
}

func (c reloadConfigCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		effect, err := s.ReloadConfig(ctx)
		if err == nil {
			s.printEffect(effect, "The file was already applied.", "These are now in breach. They go on running:")
		}
		return err
	})
}

type configStatusCommand struct {
	Remote remoteFlags `embed:""`
}

func (c configStatusCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		status, err := s.Config(ctx)
		if err != nil {
			return err
		}
		s.printJSON(status.JSON)
		rows := [][]string{{"REPLICA", "DIGEST", "IN FORCE SINCE"}}
		var problems []string
		for _, replica := range status.Replicas {
			rows = append(rows, []string{replica.Host, replica.Digest, replica.LoadedAt.Format(time.RFC3339)})
			for _, fault := range replica.Faults {
				problems = append(problems, replica.Host+" has refused its file: "+fault)
			}
		}
		s.table(rows)
		if !status.Agree {
			problems = append(problems, "The replicas use different config files.")
		}
		if len(problems) == 0 {
			return nil
		}
		s.warnf("%s", strings.Join(problems, "\n"))
		return exitFailed
	})
}
