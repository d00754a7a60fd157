// Package runs takes people's requests for the five basic operations: a preview, a deployment, a refresh,
// a destroy and a deep check. It also cancels runs of any type. Packages scaling, shortcuts, findings and ownership take
// the requests for the other types.
//
// A preview may carry a proposal: a spec that is not saved. Nothing of the stack changes until a deployment names that
// preview, so a pull request can be previewed without the next deployment shipping it. The proposals for a stack that
// does not exist yet belong to a placeholder, which the deployment turns into the stack, since the plan has its id.
package runs

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/stoker/stoker/internal/fleet/admission"
	"github.com/stoker/stoker/internal/fleet/queue"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// Service starts and cancels runs.
type Service struct {
	db        *txn.DB
	expecting rate.Sometimes
}

// New returns the service.
func New(db *txn.DB) *Service {
	return &Service{db: db, expecting: rate.Sometimes{Interval: time.Minute}}
}

// Expect tells every replica that someone is editing a spec, so that an engine is ready when they ask for a run.
func (s *Service) Expect(ctx context.Context) {
	s.expecting.Do(func() {
		_ = s.db.Store.Signal(ctx, store.RunExpected) // Without it, the run only starts more slowly.
	})
}

// Request asks for an operation on a stack.
type Request struct {
	Env, Name string
	Operation model.Operation
	// PreviewID makes a deployment apply that preview, or nothing.
	PreviewID string
	// IdempotencyKey makes a repeated request return the first one's run.
	IdempotencyKey string
	// TTL makes the stack temporary: it is destroyed this long after the deployment, and then forgotten.
	TTL time.Duration
}

// fields has all that tells one request of a type from another. A request without a TTL keeps the form that earlier
// releases have stored.
func (r Request) fields() string {
	if r.TTL == 0 {
		return r.PreviewID
	}
	return r.PreviewID + " " + r.TTL.String()
}

func (r Request) run(t *runtype.Type) model.Run {
	run := runtype.WithTTL(t.New(), r.TTL)
	run.PreviewID = r.PreviewID
	return run
}

// Start puts a run at the end of its stack's queue. A deployment that names the preview of a proposal also saves the
// proposal. A deployment from chat that would delete something becomes a preview.
func (s *Service) Start(ctx context.Context, actor model.Actor, request Request) (model.Run, error) {
	t, err := runtype.Requested(request.Operation)
	if err != nil {
		return model.Run{}, err
	}
	if request.PreviewID != "" && !t.Deploys {
		return model.Run{}, model.Errorf(model.Invalid, "Only an up can name a preview.").At("preview")
	}
	if request.TTL != 0 && !t.RunsProgram() {
		return model.Run{}, model.Errorf(model.Invalid, "Only a preview or an up takes a ttl.").At("ttl")
	}
	target := model.RunTarget{Env: request.Env, Name: request.Name, IdempotencyKey: request.IdempotencyKey}
	preview, err := s.previewOfProposal(ctx, actor, target, request.PreviewID)
	if err != nil {
		return model.Run{}, err
	}
	if preview != nil {
		return s.deployProposal(ctx, actor, request)
	}
	return queue.Submit(ctx, s.db, actor, queue.Request{
		RunTarget: target,
		Type:      t,
		Fields:    request.fields(),
		Build: func(tx *txn.Tx, stack model.Stack) (model.Run, error) {
			return previewIfHarmful(ctx, tx, actor, stack, request.run(t))
		},
	})
}

// previewIfHarmful returns a preview in place of a deployment that would delete something which the actor has not seen.
func previewIfHarmful(ctx context.Context, tx *txn.Tx, actor model.Actor, stack model.Stack, run model.Run) (model.Run, error) {
	asked := queue.NewRun(tx, actor, stack, run)
	if !runtype.IsUnseen(asked) {
		return run, nil
	}
	c, err := admission.Load(ctx, tx.View(), stack, asked)
	if err == nil && c.RemovesUnseen() {
		return runtype.Preview.New(), nil
	}
	return run, err
}

// Cancel ends a run that waits, and asks a running one to stop: after its current step, or with force, at once.
func (s *Service) Cancel(ctx context.Context, actor model.Actor, id string, force bool) (run model.Run, err error) {
	entry := actor.NewRunEntry(model.ActCancel, id)
	err = s.db.Act(ctx, entry, func(tx *txn.Tx) (err error) {
		run, err = tx.View().RunAs(ctx, actor, actor.RoleToAsk(), entry)
		if err != nil {
			return err
		}
		if actor.IsProposer() && (!actor.Asked(run) || run.Approval.Granted()) {
			return model.Errorf(model.Forbidden, "A proposer may cancel only its own runs, and only until they are approved.")
		}
		note := actor.Name + " cancelled the run."
		if run.Status == model.RunRunning && force {
			note = actor.Name + " stopped the run at once."
		} else if run.Status == model.RunRunning {
			note += " The step in progress will finish first."
		}
		changed, err := queue.Cancel(ctx, tx, &run, force, note)
		if !changed {
			tx.SkipEntry()
		}
		return err
	})
	return run.Masked(), err
}
