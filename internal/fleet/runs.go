package fleet

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/stacks/event"
)

const (
	maxQueuePerStack = 50
	maxKeyBytes      = 255
)

var operations = []model.Operation{model.OpPreview, model.OpUp, model.OpRefresh, model.OpDestroy, model.OpDrift}

// RunRequest asks for an operation on a stack.
type RunRequest struct {
	Env, Name string
	Operation model.Operation
	// PreviewID makes an up apply that preview, or nothing.
	PreviewID string
	// IdempotencyKey makes a repeated request return the first one's run.
	IdempotencyKey string
}

func keyTooLong() error {
	return model.Errorf(model.Invalid, "An idempotency key may have %d bytes.", maxKeyBytes)
}

// RequestRun puts a run at the end of its stack's queue.
func (f *Fleet) RequestRun(ctx context.Context, actor model.Actor, request RunRequest) (run model.Run, err error) {
	switch {
	case !slices.Contains(operations, request.Operation):
		return run, model.Errorf(model.Invalid, "The operation must be one of %v.", operations).At("operation")
	case request.PreviewID != "" && request.Operation != model.OpUp:
		return run, model.Errorf(model.Invalid, "Only an up can name a preview.").At("preview")
	}
	return f.submit(ctx, actor, Ask{request.Env, request.Name, request.IdempotencyKey},
		model.Run{Operation: request.Operation, Cause: model.CauseRequest, PreviewID: request.PreviewID})
}

// submit takes a run that has its operation, its cause, and its order or preview.
func (f *Fleet) submit(ctx context.Context, actor model.Actor, ask Ask, run model.Run) (model.Run, error) {
	repeats := func(first model.Run) bool {
		return first.Operation == run.Operation && first.Cause == run.Cause && first.PreviewID == run.PreviewID && reflect.DeepEqual(first.Order, run.Order)
	}
	return f.once(ctx, actor, ask, repeats, func(*change, model.Stack) (model.Run, error) { return run, nil })
}

// once accepts the run that draw makes, unless the request's key has made one before.
func (f *Fleet) once(ctx context.Context, actor model.Actor, ask Ask, repeats func(model.Run) bool, draw func(*change, model.Stack) (model.Run, error)) (run model.Run, err error) {
	if len(ask.IdempotencyKey) > maxKeyBytes {
		return run, keyTooLong()
	}
	err = f.change(ctx, func(c *change) error {
		stack, err := stackFor(ctx, c.Reads, actor, ask.Env, ask.Name)
		if err != nil {
			return err
		}
		if run, err = c.RunByKey(ctx, stack.ID, actor.Name, ask.IdempotencyKey); err == nil && !repeats(run) {
			return model.Errorf(model.Invalid, "This idempotency key was used for another request, which made run %s.", run.ID)
		} else if !model.Is(err, model.NotFound) {
			return err
		}
		if run, err = draw(c, stack); err == nil {
			run.IdempotencyKey = ask.IdempotencyKey
			run, err = f.accept(ctx, c, actor, stack, run)
		}
		return err
	})
	return run, err
}

func (f *Fleet) accept(ctx context.Context, c *change, actor model.Actor, stack model.Stack, run model.Run) (model.Run, error) {
	run.ID, run.StackID, run.Status, run.Version = model.NewID(), stack.ID, model.RunQueued, stack.Version
	run.Actor, run.Via, run.CreatedAt = actor.Name, actor.Via, c.now
	if run.PreviewID != "" {
		switch preview, err := c.Run(ctx, run.PreviewID); {
		case err != nil && !model.Is(err, model.NotFound):
			return run, err
		case preview.StackID != stack.ID || preview.Operation != model.OpPreview:
			return run, model.Errorf(model.Invalid, "That is not a preview of %s.", stack.Ref()).At("preview")
		case preview.Status != model.RunSucceeded:
			return run, model.Errorf(model.Conflict, "That preview is %s; only one that succeeded can be deployed.", preview.Status).At("preview")
		default:
			run.Version = preview.Version
		}
	}
	assignment, err := f.assign(ctx, c, stack, run)
	if err != nil {
		return run, err
	}
	queue, err := c.Queue(ctx, stack.ID)
	// What is deployed may be another by the time that such a run starts.
	mayPass := run.FromApplied() && slices.ContainsFunc(queue, model.Run.Writes)
	switch run.Version = assignment.Run.Version; {
	case err != nil:
		return run, err
	case run.Automatic(): // Nobody would hear of a refusal, so the run fails in the history. A stack has one at a time.
	case assignment.Refusal != nil && !mayPass:
		return run, model.Errorf(model.Conflict, "%s", assignment.Refusal.Message)
	case len(queue) >= maxQueuePerStack:
		return run, model.Errorf(model.Busy, "%s already has %d runs waiting.", stack.Ref(), len(queue))
	}
	if err := c.InsertRun(ctx, run); err != nil {
		return run, err
	}
	if len(queue) == 0 {
		if err := c.EnqueueRun(ctx, run); err != nil {
			return run, err
		}
	}
	if run, err = c.Run(ctx, run.ID); err != nil {
		return run, err
	}
	return run, c.announceStatus(ctx, run)
}

// withdraw cancels a queued run that nobody asked to cancel, and says why.
func (c *change) withdraw(ctx context.Context, run model.Run, severity event.Severity, reason string) error {
	return errors.Join(run.Cancel(false, c.now), c.log(ctx, run.ID, model.Event{Time: c.now, Event: model.Note(severity, reason)}),
		c.saveStatus(ctx, run), c.advanceQueue(ctx, run.StackID))
}

// announceQueue has the readers of a stack's unfinished runs look again at what they wait for.
func (c *change) announceQueue(ctx context.Context, stackID string) ([]model.Run, error) {
	queue, err := c.Queue(ctx, stackID)
	for _, waiting := range queue {
		c.Announce(eventsOf(waiting.ID))
	}
	return queue, err
}

// advanceQueue follows the end of a run or a repair. The next run gets its job.
func (c *change) advanceQueue(ctx context.Context, stackID string) error {
	queue, err := c.announceQueue(ctx, stackID)
	if err != nil || len(queue) == 0 || queue[0].Status != model.RunQueued {
		return err
	}
	return c.EnqueueRun(ctx, queue[0])
}

// Run returns one run.
func (f *Fleet) Run(ctx context.Context, actor model.Actor, id string) (model.Run, error) {
	return runFor(ctx, f.store.Reads, actor, id)
}

// Runs lists a stack's runs, newest first.
func (f *Fleet) Runs(ctx context.Context, actor model.Actor, env, name, after string, limit int) (Page[model.Run], error) {
	stack, err := stackFor(ctx, f.store.Reads, actor, env, name)
	if err != nil {
		return Page[model.Run]{}, err
	}
	before := int64(math.MaxInt64)
	if after != "" {
		if before, err = strconv.ParseInt(after, 10, 64); err != nil {
			return Page[model.Run]{}, model.Errorf(model.Invalid, "after must be the next of an earlier page.")
		}
	}
	runs, err := f.store.Runs(ctx, stack.ID, before, limit+1)
	return pageOf(runs, limit, func(run model.Run) string { return strconv.FormatInt(run.Seq, 10) }), err
}

// Cancel ends a queued run, and asks a running one to stop: after its current step, or at once with force.
func (f *Fleet) Cancel(ctx context.Context, actor model.Actor, id string, force bool) (run model.Run, err error) {
	err = f.change(ctx, func(c *change) (err error) {
		if run, err = runFor(ctx, c.Reads, actor, id); err != nil {
			return err
		}
		before := run
		if err := run.Cancel(force, c.now); err != nil || run == before {
			return err
		}
		note := actor.Name + " cancelled the run."
		switch run.Cancellation {
		case model.NotCancelled: // It was still queued.
		case model.CancelAfterStep:
			note += " The step in progress will finish first."
		case model.CancelNow:
			note = actor.Name + " stopped the run at once."
		}
		if err := c.log(ctx, id, model.Event{Time: c.now, Event: model.Note(event.SeverityInfo, note)}); err != nil {
			return err
		}
		if !run.Status.Ended() {
			c.Announce(stateOf(id))
			return c.UpdateRun(ctx, run)
		}
		if err := c.saveStatus(ctx, run); err != nil {
			return err
		}
		return c.advanceQueue(ctx, run.StackID)
	})
	return run, err
}
