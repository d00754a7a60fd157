package costs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/programs/spec"
)

// paceOver is the recent past from which a forecast takes the pace of a workload that scales by itself.
const paceOver = 7 * model.Day

// load returns what an actor may see of a month's costs. For the present month, expected has what each stack is
// likely to add by its end.
func load(ctx context.Context, db txn.View, actor model.Actor, month time.Time) (spent, expected []model.Cost, err error) {
	end := month.AddDate(0, 1, 0)
	paceSince := db.Now.Add(-paceOver).Truncate(model.Day)
	from := month
	if db.Now.Before(end) {
		from = model.Earliest(month, paceSince)
	}
	all, periods, err := loadCosts(ctx, db, actor, from, end)
	if err != nil {
		return nil, nil, err
	}
	recent := map[string]float64{}
	for _, c := range all {
		if !c.Day.Before(month) && c.Day.Before(end) {
			spent = append(spent, c)
		}
		if !c.Day.Before(paceSince) {
			recent[c.StackID] += c.Dollars
		}
	}
	if !db.Now.Before(end) {
		return spent, nil, nil
	}
	hourly, err := paces(ctx, db, recent, paceSince)
	for _, period := range periods {
		if period.Until.IsZero() {
			expected = append(expected, period.Attribute(model.DayCost{Amounts: model.Amounts{Dollars: hourly[period.StackID] * end.Sub(db.Now).Hours()}}))
		}
	}
	return spent, expected, err
}

// loadCosts joins what is settled with what is not. It reads again if a period was settled in between, since those
// minutes would be in both.
func loadCosts(ctx context.Context, db txn.View, actor model.Actor, from, to time.Time) (all []model.Cost, periods []model.Period, err error) {
	isSame := func(a, b model.Period) bool { return a.ID == b.ID && a.SettledUntil.Equal(b.SettledUntil) }
	const mostTries = 5
	periods, err = db.Periods(ctx)
	for try := 0; try < mostTries && err == nil; try++ {
		before := periods
		var costsErr error
		all, costsErr = db.Costs(ctx, actor, from, to)
		periods, err = db.Periods(ctx)
		err = cmp.Or(costsErr, err)
		if slices.EqualFunc(before, periods, isSame) {
			break
		}
	}
	periods = slices.DeleteFunc(periods, func(p model.Period) bool { return !actor.Is(model.Viewer, p.Terms.Team, p.Env) })
	for _, period := range periods {
		for _, day := range period.Unsettled(db.Now) {
			all = append(all, period.Attribute(day))
		}
	}
	return all, periods, err
}

// paces returns the dollars an hour that each stack is likely to go on at. That is what its count and its schedule
// cost, or for a workload that scales by itself its recent pace, if that is higher.
func paces(ctx context.Context, db txn.View, recent map[string]float64, since time.Time) (map[string]float64, error) {
	var envs []string
	for _, env := range db.Settings.Environments {
		envs = append(envs, env.Name)
	}
	stacks, err := db.StacksIn(ctx, envs)
	hourly := map[string]float64{}
	for _, stack := range stacks {
		hourly[stack.ID] = stack.Footprint.MonthlyMin / cost.HoursPerMonth
		scalesItself := stack.Applied.Autoscales() || capacity.IsSetByAutoscaler(stack.Applied) || stack.Applied.Kind == spec.KindJob
		if scalesItself && stack.Intent == model.IntentRunning && !stack.SwitchedOffIdle {
			age := min(db.Now.Sub(since), db.Now.Sub(cmp.Or(stack.Observed.CreatedAt, stack.CreatedAt)))
			hourly[stack.ID] = max(hourly[stack.ID], recent[stack.ID]/max(age, model.Day).Hours())
		}
	}
	return hourly, err
}
