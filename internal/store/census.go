package store

import (
	"context"

	"github.com/stoker/stoker/internal/model"
)

// StackCounts sums up the stacks by environment and status.
func (r Reads) StackCounts(ctx context.Context) ([]model.StackCount, error) {
	return all(ctx, r.db, func(c *model.StackCount) []any {
		f := &c.Footprint
		return []any{&c.Env, &c.Status, &c.Stacks, &c.NeedRepair, &c.NeedAttention, &f.GPUsMin, &f.GPUsMax, &f.HourlyMin, &f.HourlyMax}
	}, `SELECT env, status, count(*), count(*) FILTER (WHERE needs_repair AND status NOT IN ('deploying', 'destroying')),
		count(*) FILTER (WHERE needs_attention), sum(gpus_min), sum(gpus_max), sum(hourly_min), sum(hourly_max)
		FROM stacks WHERE `+saved("stacks")+` GROUP BY env, status`)
}

// UnfinishedCounts sums up the unfinished runs by status.
func (r Reads) UnfinishedCounts(ctx context.Context) ([]model.RunCount, error) {
	return all(ctx, r.db, func(c *model.RunCount) []any { return []any{&c.Status, &c.Runs, millis{&c.Oldest}} },
		`SELECT status, count(*), min(CASE WHEN started_at > 0 THEN started_at ELSE created_at END) FROM runs WHERE finished_at = 0 GROUP BY status`)
}

// UndeliveredCounts sums up the deliveries whose last try failed.
func (r Reads) UndeliveredCounts(ctx context.Context) ([]model.DeliveryCount, error) {
	return all(ctx, r.db, func(c *model.DeliveryCount) []any { return []any{&c.Target, &c.Status, &c.Count} },
		`SELECT target, status, count(*) FROM deliveries WHERE error <> '' GROUP BY target, status`)
}
