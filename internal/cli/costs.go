package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/view/words"
)

type costsCommand struct {
	Month  string      `help:"As in 2027-01, in UTC. The default is the present one."`
	By     string      `default:"team" help:"team, stack, env, day, or label:KEY."`
	Team   string      `help:"Only this team."`
	Format string      `enum:"table,csv" default:"table" help:"table, or csv for a spreadsheet."`
	Remote remoteFlags `embed:""`
}

func (c costsCommand) Run(ctx context.Context, shell *Shell) error {
	if c.Format == "csv" && c.Remote.JSON {
		return errors.New("give --json or --format csv, and not both")
	}
	return c.Remote.connect(shell, func(s *session) error {
		query := client.CostQuery{Month: c.Month, By: c.By, Env: s.env, Team: c.Team}
		if c.Format == "csv" {
			text, err := s.CostsCSV(ctx, query)
			return cmp.Or(err, s.printFile(string(text)))
		}
		report, err := s.Costs(ctx, query)
		if err != nil {
			return err
		}
		s.printJSON(report.JSON)
		rows := [][]string{{strings.ToUpper(report.By), "COST", "GPU HOURS", "IDLE GPU HOURS", "FORECAST", "SOURCE"}}
		for _, row := range report.Items {
			rows = append(rows, costRow(cmp.Or(row.Key, words.NoLabel), row))
		}
		s.table(append(rows, costRow("All of "+report.Month, report.Total)))
		for _, warning := range report.Warnings {
			s.warnf("%s", warning)
		}
		if report.Simulated {
			s.printf("%s", words.Simulated)
		}
		return nil
	})
}

func costRow(name string, row client.CostRow) []string {
	var forecast string
	if row.Forecast != nil {
		forecast = words.Dollars(*row.Forecast)
	}
	hours := func(amount float64) string { return fmt.Sprintf("%.1f", amount) }
	return []string{
		name, words.Dollars(row.Dollars), hours(row.GPUHours), hours(row.IdleGPUHours), forecast, words.CostSource(row.Dollars, row.EstimatedDollars),
	}
}

type spendCommand struct {
	Days   int         `default:"30" help:"How many days, up to 366."`
	Remote remoteFlags `embed:""`
}

func (c spendCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		days, err := s.Spend(ctx, c.Days)
		if err != nil {
			return err
		}
		printList(s.screen, days, []string{"DAY", "TEAM", "ESTIMATE", "SAVED BY SCHEDULES"}, func(day *client.Spend) (client.Raw, []string) {
			return day.Raw, []string{day.Day, day.Team, words.Range(day.Min, day.Max, words.Dollars), words.Dollars(day.Saved)}
		})
		return nil
	})
}
