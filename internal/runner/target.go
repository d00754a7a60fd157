package runner

import (
	"context"

	"github.com/stoker/stoker/internal/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks"
)

// target is a stack whose lock is held, with the way to its cloud.
type target struct {
	stack   model.Stack
	project string
	cloud   Cloud
	unlock  func()
}

// lockTarget loads the stack only once it has the lock, since the last holder may have changed it.
func (r *Runner) lockTarget(ctx context.Context, stackID string) (*target, error) {
	unlock, err := r.locks.lock(ctx, stackID)
	if err != nil {
		return nil, err
	}
	stack, env, err := r.Fleet.StackToWorkOn(ctx, model.System, stackID)
	if err != nil {
		unlock()
		return nil, err
	}
	return &target{stack, env.Project, r.Clouds[env.Name], unlock}, nil
}

func (t *target) engineStack() stacks.Stack {
	return stacks.Stack{Name: t.stack.ID, Env: t.cloud.EngineEnv}
}

func (t *target) deployment(s spec.Spec) programs.Deployment {
	return programs.Deployment{Spec: s, Project: t.project, StackID: t.stack.ID, Env: t.stack.Env, Team: t.stack.Team, Rollout: t.stack.Rollout}
}

// workload is the same for every version that can be live, since fleet refuses to change it until then.
func (t *target) workload() programs.Resource {
	return kinds[t.stack.Spec.Kind].program(t.deployment(t.stack.Spec)).Workload
}

// look reads whatever is live under the stack's resource name, which may be someone else's.
func (t *target) look(ctx context.Context) (cloudrun.Live, error) {
	live, err := kinds[t.stack.Spec.Kind].read(t.cloud.Reader, ctx, t.workload().ID)
	return live, unreachable(ctx, err)
}

func unreachable(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return &model.RunError{Code: model.ErrorUnreachable, Message: "Stoker could not read the resource from Google: " + err.Error()}
}

func (t *target) owns(live cloudrun.Live) bool {
	return live.Exists() && (live.Labels[programs.OwnerLabel] == t.stack.ID || live.UID == t.stack.ResourceUID)
}

func (t *target) sighting(live cloudrun.Live) model.Sighting {
	if !t.owns(live) {
		return model.Sighting{}
	}
	return model.Sighting{UID: live.UID, Failed: live.Failure != ""}
}
