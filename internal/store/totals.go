package store

import (
	"context"
	"strings"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/kinds"
)

// Totals sums up the stacks that an actor may see. Its cost does not grow with their number.
func (r Reads) Totals(ctx context.Context, actor model.Actor) (model.Totals, error) {
	var c conditions
	c.seenBy(actor, "t")
	unpriced := c.in("collection", kinds.NamesWithout(kinds.Price))
	return one(ctx, r.db, "total", func(t *model.Totals) []any {
		f := &t.Footprint
		return []any{&t.Stacks, &t.Live, &t.Unpriced, &t.NeedAttention, &f.GPUsMin, &f.GPUsMax, &f.HourlyMin, &f.HourlyMax, &f.MonthlyMin, &f.MonthlyMax}
	}, `SELECT coalesce(sum(stacks), 0), coalesce(sum(stacks) FILTER (WHERE holds_resources), 0),
		coalesce(sum(stacks) FILTER (WHERE holds_resources AND `+unpriced+`), 0), coalesce(sum(need_attention), 0),
		coalesce(sum(gpus_min), 0), coalesce(sum(gpus_max), 0), coalesce(sum(hourly_min), 0) / 1e6, coalesce(sum(hourly_max), 0) / 1e6,
		coalesce(sum(monthly_min), 0) / 1e6, coalesce(sum(monthly_max), 0) / 1e6
		FROM totals t `+c.where(), c.args...)
}

// TeamsWithStacks lists the teams of the stacks that an actor may see.
func (r Reads) TeamsWithStacks(ctx context.Context, actor model.Actor) ([]string, error) {
	var c conditions
	c.seenBy(actor, "t")
	return all(ctx, r.db, self[string], `SELECT DISTINCT team FROM totals t `+c.where()+` AND stacks > 0 ORDER BY team`, c.args...)
}

// writeStack keeps the totals and the log of changes in step with a statement that adds, changes or removes one stack.
func (tx *Tx) writeStack(ctx context.Context, id string, write func() error) error {
	tx.written[id] = true
	if err := tx.tally(ctx, id, "-"); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	return tx.tally(ctx, id, "+")
}

// tally adds a stored stack to the totals if sign is "+", and subtracts it if sign is "-". A stack that is subtracted
// was added before, so its row of totals exists.
func (tx *Tx) tally(ctx context.Context, id, sign string) error {
	var sums []string
	for _, column := range []string{"stacks", "need_attention", "gpus_min", "gpus_max", "hourly_min", "hourly_max", "monthly_min", "monthly_max", "hourly_saved"} {
		sums = append(sums, column+" = totals."+column+sign+"excluded."+column)
	}
	return tx.exec(ctx, `INSERT INTO totals SELECT env, team, collection, holds_resources, 1, CASE WHEN needs_attention THEN 1 ELSE 0 END, gpus_min, gpus_max,
		round(hourly_min * 1e6), round(hourly_max * 1e6), round(monthly_min * 1e6), round(monthly_max * 1e6), round(hourly_saved * 1e6)
		FROM stacks WHERE id = $1 AND `+saved("stacks")+`
		ON CONFLICT (env, team, collection, holds_resources) DO UPDATE SET `+strings.Join(sums, ", "), id)
}
