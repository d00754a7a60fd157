package runner

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/stoker/stoker/internal/cloudrun"
	"github.com/stoker/stoker/internal/drivers"
	"github.com/stoker/stoker/internal/kinds"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks"
)

// target is a stack whose lease is held, with the way to its cloud.
type target struct {
	*holder
	stack model.Stack
	cloud Cloud
	// pinned, if set, takes the place of the latest spec, which may be a draft that moves the workload.
	pinned *spec.Spec
}

func (h *holder) target(stack model.Stack, pinned *spec.Spec) *target {
	t := &target{holder: h, cloud: h.Clouds[stack.Env], pinned: pinned}
	t.take(stack)
	return t
}

func (t *target) take(stack model.Stack) {
	if t.stack = stack; t.pinned != nil {
		t.stack.Spec, t.stack.ResourceKey = *t.pinned, stack.ResourceKey.MovedTo(*t.pinned)
	}
}

// edit stores a change to the stack under its lease.
func (t *target) edit(ctx context.Context, change func(context.Context, model.Actor, string) (model.Stack, error)) error {
	return t.persist(ctx, func(ctx context.Context) error {
		stack, err := change(ctx, model.System, t.lease.ID)
		if err == nil {
			t.take(stack)
		}
		return err
	})
}

func (t *target) engineStack() stacks.Stack {
	return stacks.Stack{Name: t.stack.ID, Env: t.engineEnv(t.cloud), Deadline: t.term.engineDeadline}
}

func (t *target) deployment(s spec.Spec) programs.Deployment {
	return programs.Deployment{Spec: s, Project: t.cloud.Project, StackID: t.stack.ID, Env: t.stack.Env, Team: t.stack.Team, Rollout: t.stack.Rollout}
}

// programAt names the stack's resources as they are with the workload at a key. The kind is the same for
// every version that can be live, since fleet refuses to change it until then.
func (t *target) programAt(key model.ResourceKey) programs.Program {
	s := t.stack.Spec
	s.Region, s.ResourceName = key.Place()
	return drivers.Of(s.Kind).Program(t.deployment(s))
}

// readsBack tells whether the live workload can be read as a spec. If not, only the engine can compare the two.
func (t *target) readsBack() bool { return kinds.Has(t.stack.Spec, kinds.Reading) }

// sight is what is live at one place. It may be someone else's, or nothing.
type sight struct {
	drivers.Found
	key  model.ResourceKey
	ours bool
}

func (s sight) foreign() bool { return s.Exists() && !s.ours }

func (s sight) sighting() model.Sighting {
	if !s.ours {
		return model.Sighting{}
	}
	return model.Sighting{UID: s.UID, Key: s.key, Failed: s.Failure != ""}
}

// look finds the stack's workload where it was last seen, or else tells what is where the spec puts it.
func (t *target) look(ctx context.Context) (sight, error) {
	if t.stack.IsReplacedBy(t.stack.Spec) {
		if held, err := t.lookAt(ctx, t.stack.HeldKey); err != nil || held.ours {
			return held, err
		}
	}
	return t.lookAt(ctx, t.stack.ResourceKey)
}

func (t *target) lookAt(ctx context.Context, key model.ResourceKey) (sight, error) {
	kind := t.stack.Spec.Kind
	live, err := drivers.Of(kind).Read(ctx, t.cloud.Google, kind, t.programAt(key).Workload.ID)
	if err != nil {
		return sight{}, t.unreadable(ctx, err)
	}
	return sight{live, key, live.BelongsTo(t.stack)}, nil
}

// settled is look, once Google has finished with the workload.
func (t *target) settled(ctx context.Context) (sight, error) {
	return t.until(ctx, func(sight) bool { return false })
}

var errMadeWay = errors.New("the repair has made way for a rollback")

// until is settled that also ends once it has seen enough.
func (t *target) until(ctx context.Context, enough func(sight) bool) (sight, error) {
	live, err := t.look(ctx)
	for pause := 250 * time.Millisecond; err == nil && live.ours && live.Reconciling && !enough(live); pause = min(2*pause, 3*time.Second) {
		if t.lease.RunID == "" {
			if waits, err := t.Fleet.RollbackWaits(ctx, model.System, t.stack.ID); err != nil || waits {
				return live, cmp.Or(err, errMadeWay)
			}
		}
		if err = sleep(ctx, pause); err == nil {
			live, err = t.look(ctx)
		}
	}
	return live, err
}

// isOccupied tells whether Google would refuse to make the workload where the spec puts it.
func (t *target) isOccupied(ctx context.Context) (bool, error) {
	for _, name := range drivers.Kinds() {
		s, rival := t.stack.Spec, drivers.Of(name)
		if s.Kind = name; t.stack.ResourceKey.MovedTo(s) != t.stack.ResourceKey { // That kind has names of its own.
			continue
		}
		if live, err := rival.Read(ctx, t.cloud.Google, name, rival.Program(t.deployment(s)).Workload.ID); err != nil || live.Exists() {
			return live.Exists(), t.unreadable(ctx, err)
		}
	}
	return false, nil
}

func (t *target) unreadable(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	if answer, answered := errors.AsType[*cloudrun.Answer](err); answered && answer.Status == http.StatusForbidden {
		return t.googleSays(answer.Message)
	}
	return &model.RunError{Code: model.ErrorUnreachable, Message: "Stoker could not read the resource from Google: " + err.Error()}
}

func (t *target) googleSays(message string) *model.RunError {
	cause, mend := diagnose(message, t.cloud.Project, t.stack.Spec.Region)
	return &model.RunError{Code: model.ErrorGoogle, Message: message, Cause: cause, Mend: mend}
}
