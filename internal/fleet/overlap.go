package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stoker/stoker/internal/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// A job's claim covers one execution. Where limits apply, each further one at the same time needs its own.

// answerTime is longer than Google may take to answer a request to start one.
const answerTime = 2 * time.Minute

// headcount is how many of a job's executions may be running, and what the stack knew before they were counted.
type headcount struct{ active, admitted int }

// upTo adds those that were admitted since.
func (h headcount) upTo(now model.Executions) int { return h.active + now.Admitted - h.admitted }

func (f *Fleet) countExecutions(ctx context.Context, stack model.Stack, job liveJob) (headcount, error) {
	const keptByGoogle = 1000
	count := headcount{admitted: stack.Executions.Admitted}
	for _, since := range stack.Executions.Starting {
		if f.Now().Sub(since) < answerTime {
			count.active++
		}
	}
	executions, _, err := job.client.Executions(ctx, job.name, "", keptByGoogle)
	for _, execution := range executions {
		if execution.Status.Cancellable() || execution.Status == cloudrun.ExecutionCancelling {
			count.active++
		}
	}
	return count, fromGoogle(err)
}

// admitExecution makes room for one more, or refuses.
func (f *Fleet) admitExecution(ctx context.Context, c *change, stack model.Stack, applied spec.Spec, count headcount) error {
	stack.Executions.Active = count.upTo(stack.Executions)
	has, err := f.claimOf(ctx, c.Reads, stack, applied, c.now)
	if err != nil {
		return err
	}
	e := &stack.Executions
	e.Active, e.Admitted, e.CountedAt = e.Active+1, e.Admitted+1, c.now
	e.Starting = append(slices.DeleteFunc(e.Starting, func(since time.Time) bool { return c.now.Sub(since) >= answerTime }), c.now)
	wants, err := f.claimOf(ctx, c.Reads, stack, applied, c.now)
	if err != nil {
		return err
	}
	if excess, err := f.excess(ctx, c.Reads, stack, []model.Claim{has}, wants, c.now); err != nil {
		return err
	} else if excess != "" {
		return model.Errorf(model.Conflict, "The job is already running. %s", excess)
	}
	return c.UpdateStack(ctx, stack)
}

// executionAnswered follows admitExecution once Google lists the execution, or has refused it.
func (c *change) executionAnswered(ctx context.Context, stackID string, admittedAt time.Time) error {
	stack, err := c.StackByID(ctx, stackID)
	at := slices.IndexFunc(stack.Executions.Starting, admittedAt.Equal)
	if err != nil || at < 0 {
		return err
	}
	stack.Executions.Starting = slices.Delete(stack.Executions.Starting, at, at+1)
	return c.UpdateStack(ctx, stack)
}

// recountExecutions frees what executions that have ended held. While Google cannot be read, the counts stand.
func (f *Fleet) recountExecutions(ctx context.Context) error {
	stacks, failure := f.store.OverlappingJobs(ctx)
	asking, cancel := context.WithTimeout(ctx, 10*time.Second) // The next tick waits for this one.
	defer cancel()
	for _, stack := range stacks {
		if f.Now().Sub(stack.Executions.CountedAt) < 30*time.Second {
			continue
		}
		count := headcount{admitted: stack.Executions.Admitted}
		job, err := f.liveJob(asking, stack)
		if err == nil {
			count, err = f.countExecutions(asking, stack, job)
		}
		known := err == nil || stack.ResourceUID == "" || stack.Drift.Gone()
		failure = errors.Join(failure, f.change(ctx, func(c *change) error {
			stack, err := c.StackByID(ctx, stack.ID)
			if err != nil {
				return err
			}
			if stack.Executions.CountedAt = c.now; known {
				stack.Executions.Active = count.upTo(stack.Executions)
			}
			return c.UpdateStack(ctx, stack)
		}))
	}
	return failure
}
