// Package admission decides whether a run may go ahead: whether the stack's state allows it, whether its spec meets the
// policy, whether it fits the quotas and budgets, and whether a second person must approve it.
//
// A run is admitted twice, when it is accepted and again when it starts. Each time [Load] gathers its context, and
// [Admit] checks its type's plan against the policy. An admitted run has a reservation of GPUs and budget, which other
// stacks must count until the run ends. A stack's own reservation is never stored. It is worked out from its specs, and
// again after each change to the stack (others.go). The rules themselves are pure functions in package policy.
package admission

import (
	"cmp"
	"context"
	"slices"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

// Verdict is the policy's answer to a run.
type Verdict struct {
	// Faults are the rules that the run's spec breaks.
	Faults []spec.Fault
	// Excess is the quota or budget that the run would pass. It is nil if the run fits.
	Excess *model.Excess
	// Approval is nil if none is needed.
	Approval    *model.Approval
	reservation model.Reservation
	peak        model.Peak
	project     project
}

// Headroom is [policy.Headroom] for the spec of a deployment that has been judged.
func (v Verdict) Headroom(s spec.Spec) (headroom, warning string, err error) {
	return policy.Headroom(s, v.project.quotas, v.project.others)
}

// Refusal is nil if the run breaks no rule and fits.
func (v Verdict) Refusal() *model.Error {
	switch {
	case len(v.Faults) > 0:
		message := model.SpecError(spec.Report{Errors: v.Faults}).Message + "."
		return &model.Error{Code: model.Forbidden, Reason: model.ErrorPolicy, Message: message, Faults: v.Faults}
	case v.Excess != nil:
		return v.Excess.Refusal()
	default:
		return nil
	}
}

// Admit gives a run its reservation, and either the approval that it needs or a refusal.
func Admit(ctx context.Context, db txn.View, c *runtype.RunContext) error {
	if c.Refusal == nil && c.Type().RunsProgram() {
		checkProgram(db, c)
	}
	if c.Refusal != nil {
		c.Run.Reservation = model.Reservation{}
		return nil //nolint:nilerr // The refusal is the run's result, and stays in its context.
	}
	verdict, err := Judge(ctx, db, c)
	if err != nil {
		return err
	}
	c.Run.Reservation = verdict.reservation
	switch refusal := verdict.Refusal(); {
	case refusal != nil:
		c.Refusal = &model.RunError{Code: refusal.Reason, Message: refusal.Message}
		c.RequestError = refusal
	case !c.Run.Approval.Granted():
		c.Run.Approval = verdict.Approval
	default:
		if why := policy.Outgrown(*c.Run.Approval, c.Stack.AppliedVersion, verdict.peak); why != "" {
			c.Refusal = model.StaleApproval(why)
		}
	}
	return nil
}

// checkProgram refuses a run whose program cannot be made. Unlike the policy, that holds for previews and for Stoker's own
// runs too, so that no revert gives back a grant which another team has taken away.
func checkProgram(db txn.View, c *runtype.RunContext) {
	refused, pending := c.Callees.Faults(c.Spec)
	if refusal := (Verdict{Faults: refused}).Refusal(); refusal != nil {
		c.Refusal = &model.RunError{Code: refusal.Reason, Message: refusal.Message}
		c.RequestError = refusal
	} else if faults := slices.Concat(pending, db.Settings.ProviderFaults(c.Spec)); len(faults) > 0 {
		c.Refusal = &model.RunError{Code: model.ErrorInapplicable, Message: model.SpecError(spec.Report{Errors: faults}).Message + "."}
	}
}

// JudgeDeployment is Judge for a deployment of a spec that need not be saved. It also returns the deployment's context.
func JudgeDeployment(ctx context.Context, db txn.View, actor model.Actor, stack model.Stack, s spec.Spec) (Verdict, *runtype.RunContext, error) {
	env, envErr := db.Settings.Environment(stack.Env)
	applied, appliedErr := versions.AppliedSpec(ctx, db.Reads, stack)
	if err := cmp.Or(envErr, appliedErr); err != nil {
		return Verdict{}, nil, err
	}
	stack.ResourceKey = model.KeyOf(env.Project, s)
	c := &runtype.RunContext{Run: runtype.Deploy.New(), Stack: stack, Spec: s, Applied: applied}
	c.Run.ByAdmin = actor.Admin
	if err := loadCalls(ctx, db, c); err != nil {
		return Verdict{}, nil, err
	}
	verdict, err := Judge(ctx, db, c)
	refused, _ := c.Callees.Faults(s)
	verdict.Faults = append(verdict.Faults, refused...)
	return verdict, c, err
}

// proposerReason is why each change that a proposer asks for needs approval.
const proposerReason = "A proposer has asked for it, so a person must agree."

// Judge checks a run against its environment's policy, and changes nothing.
func Judge(ctx context.Context, db txn.View, c *runtype.RunContext) (verdict Verdict, err error) {
	if c.IsExempt() && c.Run.ByProposer && c.Type().Writes { // It parks, or destroys what is empty.
		usage, err := usageOf(ctx, db, c.Stack, c.Applied)
		verdict.Approval = approvalOf(c, policy.Change{Before: peakOf(usage.running)}, nil)
		return verdict, err
	}
	if c.IsExempt() {
		return verdict, nil
	}
	verdict.project, err = projectOf(ctx, db, c.Stack)
	if err != nil {
		return verdict, err
	}
	change, err := measure(ctx, db, c)
	verdict.reservation = change.wants
	verdict.peak = change.After
	if err != nil {
		return verdict, err
	}
	if change.onlyLowers {
		verdict.Approval = approvalOf(c, change.Change, nil)
		return verdict, nil
	}
	verdict.Faults = change.faults
	if len(verdict.Faults) == 0 {
		change.adviser.Request = policy.Request{Has: change.has, Wants: change.wants}
		verdict.Excess, err = verdict.project.excess(change.adviser)
	}
	var reasons []string
	if !change.onlyUndoes {
		reasons = db.Settings.Policies[c.Stack.Env].Approval.Reasons(change.Change)
	}
	verdict.Approval = approvalOf(c, change.Change, reasons)
	return verdict, err
}

// approvalOf returns nil if the policy has given no reason, and the run is not a proposer's.
func approvalOf(c *runtype.RunContext, change policy.Change, reasons []string) *model.Approval {
	if c.Run.ByProposer {
		reasons = append([]string{proposerReason}, reasons...)
	}
	if len(reasons) == 0 {
		return nil
	}
	return &model.Approval{
		Reasons:     reasons,
		BaseVersion: c.Stack.AppliedVersion,
		Before:      change.Before,
		After:       change.After,
		Fields:      c.Fields(),
		Access:      c.AccessChanges(),
		Unpriced:    !kinds.Has(c.Spec, kinds.Price),
	}
}
