package store

import (
	"context"
	"time"

	"github.com/stoker/stoker/internal/model"
)

// AddSpend charges each team for some hours of a day at what its stacks now cost. Jobs count with the mean of their
// month, or with the executions that are seen to run if those cost more.
func (tx *Tx) AddSpend(ctx context.Context, day time.Time, hours, hoursPerMonth float64) error {
	const isJob, span, month = `collection = 'jobs'`, `CAST($2 AS DOUBLE PRECISION) / 1e6`, `CAST($3 AS DOUBLE PRECISION)`
	ofJobs := func(monthly string) string {
		mean := monthly + ` / ` + month
		return `CASE WHEN hourly_min > ` + mean + ` THEN hourly_min ELSE ` + mean + ` END`
	}
	return tx.exec(ctx, `INSERT INTO spend (day, team, dollars_min, dollars_max, dollars_saved)
		SELECT CAST($1 AS BIGINT), team,
			`+span+` * sum(CASE WHEN `+isJob+` THEN `+ofJobs("monthly_min")+` ELSE hourly_min END),
			`+span+` * sum(CASE WHEN `+isJob+` THEN `+ofJobs("monthly_max")+` ELSE hourly_max END),
			`+span+` * sum(hourly_saved)
		FROM totals WHERE holds_resources AND stacks > 0 GROUP BY team
		ON CONFLICT (day, team) DO UPDATE SET dollars_min = spend.dollars_min + excluded.dollars_min,
			dollars_max = spend.dollars_max + excluded.dollars_max, dollars_saved = spend.dollars_saved + excluded.dollars_saved`,
		millis{&day}, hours, hoursPerMonth)
}

// Spend lists the teams' days from one on.
func (r Reads) Spend(ctx context.Context, from time.Time) ([]model.Spend, error) {
	return all(ctx, r.db, func(s *model.Spend) []any { return []any{millis{&s.Day}, &s.Team, &s.Least, &s.Most, &s.Saved} },
		`SELECT day, team, dollars_min, dollars_max, dollars_saved FROM spend WHERE day >= $1 ORDER BY day, team`, millis{&from})
}
