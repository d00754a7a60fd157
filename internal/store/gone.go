package store

import (
	"context"

	"github.com/stoker/stoker/internal/model"
)

// CountGone counts the stacks that an actor may see which are recorded as holding resources, although Google has said
// that their workload is gone. Each of those has a finding.
func (r Reads) CountGone(ctx context.Context, actor model.Actor) (count int, err error) {
	where, args := StackFilter{Actor: actor, HasFinding: true}.where()
	// Most findings are of workloads that exist. Decoding all of those would slow the fleet page as the fleet grows.
	found, err := all(ctx, r.db, func(o *model.Observed) []any { return []any{jsonColumn(o)} },
		`SELECT s.observed FROM stacks s `+where+` AND s.holds_resources AND s.observed NOT LIKE '%"exists":true%'`, args...)
	for _, observed := range found {
		if observed.Gone() {
			count++
		}
	}
	return count, err
}
