package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/stoker/stoker/internal/model"
)

// lane chooses the queue of a run that is being accepted, given the stack's unfinished runs.
func (a Assignment) lane(queue []model.Run, now time.Time) model.Lane {
	switch run := a.Run; {
	case run.GoesBack() && run.Operation == model.OpSplit:
		return model.RollbackLane
	case run.Operation == model.OpScale && a.Refusal == nil && !run.Approval.Wanted() && a.lowers(queue, now):
		return model.LoweringLane
	default:
		return model.MainLane
	}
}

// lowers tells whether a scale run asks for less than the stack has, or is about to have.
func (a Assignment) lowers(queue []model.Run, now time.Time) bool {
	stack, target := a.Stack, a.targetAt(now)
	switch {
	case target.Source == model.Parked:
		return true
	case stack.Intent == model.IntentParked:
		return false
	case target.Below(a.Want.Capacity) || (stack.Observed.Exceeds(target) && !stack.Observed.Outdated):
		return true
	case stack.Unsure && target.Same(a.Want.Capacity) && !stack.Observed.FallsShortOf(target): // A raise may have reached Google.
		return true
	}
	return !a.Run.Automatic() && slices.ContainsFunc(queue, func(other model.Run) bool {
		setsCount := other.Cause == model.CauseScale || other.Cause == model.CauseOverride
		return (other.Writes() && target.Below(other.Capacity)) || (setsCount && target.Instances < other.Order.Instances)
	})
}

func inLane(queue []model.Run, lane model.Lane) []model.Run {
	return slices.DeleteFunc(slices.Clone(queue), func(run model.Run) bool { return run.Lane != lane })
}

// runningInMainLane is the zero Run if there is none.
func runningInMainLane(queue []model.Run) model.Run {
	for _, run := range queue {
		if run.Lane == model.MainLane && run.Status == model.RunRunning {
			return run
		}
	}
	return model.Run{}
}

// supersede cancels the earlier runs that a lowering passes, and that would undo it or hold it up.
func (c *change) supersede(ctx context.Context, lowering model.Run, queue []model.Run) error {
	decides := !lowering.Automatic() || lowering.Cause == model.CauseExpiry
	for _, run := range queue {
		setsCount := run.Operation == model.OpScale && (run.Automatic() || (decides && !run.Lowers() && !run.Parks()))
		// It would take the cron's new state for drift.
		checksCron := run.Operation == model.OpDrift && run.Status == model.RunRunning && lowering.Parks()
		if !setsCount && !checksCron {
			continue
		}
		if _, err := c.cancel(ctx, &run, true, "The run gives way to a lower count, asked for by "+lowering.Actor+"."); err != nil {
			return err
		}
	}
	return nil
}
