package runner

import (
	"context"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks"
)

func (r *Runner) repairInBackground(ctx context.Context, stackID string) error {
	t, err := r.lockTarget(ctx, stackID)
	if model.Is(err, model.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer t.unlock()
	if !t.stack.NeedsRepair { // A run came first, and did it.
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, kinds[t.stack.Spec.Kind].timeLimit)
	defer cancel()
	if err = r.repair(limited, t); err != nil && ctx.Err() == nil {
		r.Log.Warn("a stack could not be repaired; Stoker will try again", "stack", stackID, "error", err)
	}
	return err
}

// repair makes the state hold the stack's own live resource, and never anyone else's. Without it, a
// create that failed or was killed leaves a resource that no destroy would find.
func (r *Runner) repair(ctx context.Context, t *target) error {
	live, err := t.look(ctx)
	// Google's operation outlives the engine, and only its end tells what is left.
	for pause := 250 * time.Millisecond; err == nil && live.Reconciling && t.owns(live); pause = min(2*pause, 5*time.Second) {
		if err = sleep(ctx, pause); err == nil {
			live, err = t.look(ctx)
		}
	}
	if err != nil {
		return err
	}
	attempted, protected, err := r.Fleet.LastAttempt(ctx, model.System, t.stack.ID)
	if err != nil {
		return err
	}
	// A workload that never deployed well must stay easy to destroy.
	truth := stacks.Truth{Workload: stacks.Resource(t.workload()), Ours: t.owns(live), Settings: map[string]any{"deletionProtection": protected}}
	if attempted != nil {
		if truth.Companions, err = t.liveCompanions(ctx, *attempted); err != nil {
			return err
		}
	}
	seen := t.sighting(live)
	if seen.Companions, err = r.Engine.Repair(ctx, t.engineStack(), truth); err != nil {
		return err
	}
	t.stack, err = r.Fleet.Repaired(ctx, model.System, t.stack.ID, seen)
	return err
}

func (t *target) liveCompanions(ctx context.Context, s spec.Spec) (live []stacks.Resource, err error) {
	for _, companion := range kinds[s.Kind].program(t.deployment(s)).Companions {
		exists, err := companions[companion.Type](t.cloud.Reader, ctx, companion.ID)
		if err != nil {
			return nil, unreachable(ctx, err)
		}
		if exists {
			live = append(live, stacks.Resource(companion))
		}
	}
	return live, nil
}
