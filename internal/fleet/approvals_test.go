package fleet_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet/accounts"
	"github.com/stoker/stoker/internal/fleet/audit"
	"github.com/stoker/stoker/internal/fleet/findings"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/scans"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/policy"
)

var always = policy.Policy{Approval: policy.Approval{Always: true}}

// waiting returns the id of a run once it awaits approval. It plays the worker that previews an up.
func (b bench) waiting(run model.Run, err error) string {
	b.t.Helper()
	b.check(err)
	if run.Status == model.RunQueued {
		b.check(errorOf(b.start(run.ID)))
		b.refused(b.lease(run.ID).BeginChange(b.t.Context()), model.Forbidden)
		b.check(b.lease(run.ID).FinishRun(b.t.Context(), runtype.Outcome{Status: model.RunAwaitingApproval}))
	}
	b.want(b.run(run.ID).Status == model.RunAwaitingApproval, "the run is %s", b.run(run.ID).Status)
	return run.ID
}

func (b bench) approve(actor model.Actor, id string) error {
	return errorOf(b.Approvals.Approve(b.t.Context(), actor, id, ""))
}

func (b bench) ended(id string, status model.RunStatus, code string) {
	b.t.Helper()
	run := b.run(id)
	b.want(run.Status == status && run.Error != nil && run.Error.Code == code, "the run is %s with %v", run.Status, run.Error)
}

func (b bench) tokenOf(maker model.Actor) model.Actor {
	b.t.Helper()
	token, _, err := b.Accounts.CreateToken(b.t.Context(), maker, accounts.TokenRequest{Name: "bot", Role: "approver"})
	b.check(err)
	return token.Actor(maker)
}

func TestNobodyApprovesTheirOwnChange(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		earlier, first, keeper := person("earlier", model.Approver, "default"), person("first", model.Approver, "default"), person("keeper", model.Approver, "default")
		b = b.under(policy.Policy{})
		b.check(b.save(earlier, "pool", "", "scaling: {instances: 3}"))
		b.succeed(b.begin(model.OpUp), "uid")
		b = b.under(always)
		b.check(b.save(b.tokenOf(first), "pool", "", "scaling: {instances: 3}, containers: [{image: new, secretEnv: {A: {stored: key}}}]"))
		b.check(b.Secrets.Set(ctx, keeper, "dev", "pool", "key", "value"))
		b.check(b.save(developer, "pool", "", "scaling: {instances: 3}, containers: [{image: new, secretEnv: {A: {stored: key}}}], description: mine"))
		b.check(errorOf(b.Scaling.Scale(ctx, lead, ask, 2, 0))) // It saves the draft again, on top of a new applied version.
		b.work(model.RunSucceeded)

		id := b.waiting(b.ask(b.tokenOf(approver), "pool", model.OpUp))
		b.says(b.approve(developer, id), model.Forbidden, "takes the role approver")
		for _, actor := range []model.Actor{approver, b.tokenOf(b.tokenOf(approver))} {
			b.says(b.approve(actor, id), model.Forbidden, "You asked for this")
		}
		for _, actor := range []model.Actor{first, b.tokenOf(first), keeper} {
			b.says(b.approve(actor, id), model.Forbidden, "You made a part of this change")
		}
		request, err := b.Approvals.Get(ctx, lead, id)
		b.want(err == nil && request.Obstacle == "" && len(request.Diff) == 4, "%+v, %v", request, err)
		b.check(b.approve(earlier, id))
		b.check(b.approve(earlier, id))
		b.says(b.approve(lead, id), model.Conflict, "already approved")
		b.want(b.work(model.RunSucceeded) == "request up 2", "it did not deploy")
	})
}

func TestNobodyApprovesDriftThatGoogleNamesByOneOfTheirAddresses(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy("scaling: {instances: 2}")
		b = b.under(always)
		b.scan(2) // The first read after a deployment is put down to Stoker.
		task := b.startScan()
		live := &model.LiveWorkload{
			Spec: task.Stacks[0].Spec, Capacity: model.Capacity{Instances: 3, Source: model.FromSpec},
			Generation: 2, ChangedBy: "Ops@example.com",
		}
		live.Spec.Labels = map[string]string{"stoker-stack": task.Stacks[0].ID}
		found := scans.Result{Observations: map[string]model.Observation{task.Stacks[0].ID: {Workload: live}}}
		b.check(errorOf(b.recordScan(task, found)))
		b.want(b.stack().Drift.ChangedBy == live.ChangedBy, "the drift is %+v", b.stack().Drift)
		adopted, err := b.Findings.Adopt(ctx, developer, findings.Selection{RunTarget: ask})
		b.check(err)
		id := b.waiting(*adopted.Run, nil)

		for name, account := range map[string]model.EntraAccount{
			"ops-00000001": {GivenEmail: "ops@example.com"},
			"ops-00000002": {GivenUsername: "ops@example.com"},
			"ops-00000003": {TiedEmail: "ops@example.com", GivenEmail: "renamed@example.com"},
		} {
			b.check(b.db.Store.InTx(ctx, func(tx *store.Tx) error { return tx.PutUser(ctx, model.User{Name: name, Entra: account}) }))
			author := approver
			author.Name = name
			b.says(b.approve(author, id), model.Forbidden, "You made a part of this change")
		}
		b.check(b.approve(approver, id))
	})
}

func TestWhatNeedsApproval(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy(nightly)
		up := func(fields string) func() (model.Run, error) {
			return func() (model.Run, error) {
				b.check(b.save(developer, "pool", "", fields))
				return b.ask(developer, "pool", model.OpUp)
			}
		}
		scale := func(count int, while time.Duration) func() (model.Run, error) {
			return func() (model.Run, error) { return b.Scaling.Scale(ctx, developer, ask, count, while) }
		}
		// Each has a letter for the policies under which it needs one.
		requests := []struct {
			name, under string
			ask         func() (model.Run, error)
		}{
			{"a new image", "A", up(nightly + ", containers: [{image: new}]")},
			{"no more nights off", "AM", up("scaling: {instances: 2}")},
			{"more instances", "AHM", up(strings.Replace(nightly, "2", "4", 1))},
			{"fewer instances", "", up(strings.Replace(nightly, "2", "1", 1))},
			{"another region", "AD", up(nightly + ", region: europe-west1")},
			{"a destroy", "AD", func() (model.Run, error) { return b.ask(developer, "pool", model.OpDestroy) }},
			{"a preview", "", func() (model.Run, error) { return b.ask(developer, "pool", model.OpPreview) }},
			{"a short override", "AH", scale(4, 2*time.Hour)},
			{"a lower override through the night", "A", scale(1, 12*time.Hour)},
			{"a lower count", "", scale(1, 0)},
			{"a park", "", func() (model.Run, error) { return b.Scaling.Park(ctx, developer, ask) }},
		}
		for letter, rules := range map[string]policy.Approval{"A": {Always: true}, "D": {Destructive: true}, "H": {AboveHourly: new(1.0)}, "M": {AboveMonthly: new(100.0)}} {
			b = b.under(policy.Policy{Approval: rules})
			for _, r := range requests {
				run, err := r.ask()
				b.want(err == nil && run.Approval.Wanted() == strings.Contains(r.under, letter), "%s under %s: %+v, %v", r.name, letter, run.Approval, err)
				b.check(errorOf(b.Runs.Cancel(ctx, developer, run.ID, false)))
			}
		}

		b = b.under(always)
		b.refused(errorOf(b.Automation.SetExpiry(ctx, admin, "dev", "pool", model.ExpiryDestroys, model.Deadline{In: time.Second})), model.Forbidden)
		b.refused(errorOf(b.Automation.Hold(ctx, developer, "dev", "pool", "", 0)), model.Forbidden)
		b.after(7*time.Hour, "schedule scale 0")
		b.after(12*time.Hour, "schedule scale 2")
		b.check(errorOf(b.Scaling.Park(ctx, developer, ask)))
		b.work(model.RunSucceeded)
		b.waiting(b.Scaling.Resume(ctx, developer, ask))
	})
}

func TestAWaitingRunBlocksNothingAndOutlastsAnEdge(t *testing.T) {
	onBoth(t, func(b bench) {
		b.deploy(nightly)
		b = b.under(always)
		b.check(b.save(developer, "pool", "", nightly+", containers: [{image: new}]"))
		id := b.waiting(b.ask(developer, "pool", model.OpUp))
		b.check(b.save(developer, "pool", "", "scaling: {instances: 9}"))
		b.die()
		b.after(8*time.Hour, "schedule scale 0")
		preview := b.request(model.OpPreview)
		b.check(errorOf(b.start(preview)))
		b.check(b.approve(approver, id))
		b.want(b.run(id).Ahead == 1, "it has %d ahead", b.run(id).Ahead)
		b.check(b.lease(preview).FinishRun(b.t.Context(), runtype.Outcome{Status: model.RunSucceeded}))
		b.want(b.work(model.RunSucceeded) == "request up 0" && b.stack().AppliedVersion == 2, "%+v", b.stack())
		got := strings.Join(append(b.log(audit.Query{Actor: developer.Name, Action: "deploy"}), b.log(audit.Query{Actor: approver.Name})...), ", ")
		b.want(got == "developer deploy accepted, developer deploy awaitingApproval, developer deploy succeeded, approver approve succeeded", "%s", got)
	})
}

func TestAnApprovalCoversOnlyWhatWasShown(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy("scaling: {instances: 3}")
		b = b.under(always)
		b.check(b.save(developer, "pool", "", "scaling: {instances: 3}, containers: [{image: new}]"))
		up := func() string { return b.waiting(b.ask(developer, "pool", model.OpUp)) }
		stale := func(id, text string) {
			b.t.Helper()
			a, err := b.start(id)
			b.want(err == nil && a.Refusal != nil && a.Refusal.Code == model.ErrorStaleApproval && strings.Contains(a.Refusal.Message, text), "%v, %v", a.Refusal, err)
			b.check(b.lease(id).FinishRun(ctx, runtype.Outcome{Status: model.RunFailed, Error: a.Refusal}))
		}

		early, late := up(), up()
		lower, err := b.Scaling.Scale(ctx, developer, ask, 2, 0)
		b.check(err)
		b.check(b.approve(approver, early))
		a, err := b.start(lower.ID)
		b.check(err)
		b.check(b.lease(lower.ID).FinishRun(ctx, runtype.Outcome{Status: model.RunSucceeded, Capacity: a.Run.Capacity}))
		stale(early, "What is deployed has changed")
		b.refused(b.approve(approver, late), model.Conflict)
		b.tick(0)
		b.ended(late, model.RunFailed, model.ErrorStaleApproval)

		id := up()
		b.check(b.approve(approver, b.waiting(b.Scaling.Scale(ctx, developer, ask, 6, time.Hour))))
		b.work(model.RunSucceeded)
		b.check(b.approve(approver, id))
		stale(id, "It could now cost")

		id = up()
		b.refused(errorOf(b.Approvals.Reject(ctx, approver, id, " ")), model.Invalid)
		b.check(errorOf(b.Approvals.Reject(ctx, approver, id, "Not on a Friday.")))
		b.ended(id, model.RunCancelled, model.ErrorRejected)

		id = up()
		b.clock.Add(int64(24 * time.Hour))
		b.says(b.approve(approver, id), model.Conflict, "lapsed")
		b.after(0, "overrideEnded scale 2")
		b.ended(id, model.RunCancelled, model.ErrorLapsed)

		id = up()
		b.check(b.save(developer, "pool", "", "region: europe-west1"))
		b.ended(id, model.RunFailed, model.ErrorStaleApproval)

		id = up()
		b.check(b.approve(approver, b.waiting(b.ask(developer, "pool", model.OpDestroy))))
		b.work(model.RunSucceeded)
		b.ended(id, model.RunFailed, model.ErrorStaleApproval)
	})
}

func TestDisablingAUserEndsTheirRequests(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy("")
		b = b.under(always)
		ids := []string{b.waiting(b.Scaling.Scale(ctx, lead, ask, 2, 0)), b.waiting(b.Scaling.Scale(ctx, b.tokenOf(lead), ask, 3, 0)), b.waiting(b.Scaling.Scale(ctx, developer, ask, 4, 0))}
		others := b.waiting(b.Scaling.Scale(ctx, developer, ask, 5, 0))
		previewing, err := b.ask(lead, "pool", model.OpUp)
		b.check(err)
		b.check(errorOf(b.start(previewing.ID)))
		b.check(b.approve(lead, ids[2]))
		b.check(errorOf(b.Accounts.DisableUser(ctx, admin, " Lead@example.com")))
		b.check(b.lease(previewing.ID).FinishRun(ctx, runtype.Outcome{Status: model.RunAwaitingApproval}))
		for _, id := range append(ids, previewing.ID) {
			b.want(b.run(id).Status == model.RunCancelled, "%+v", b.run(id))
		}
		b.refused(b.approve(lead, others), model.Unauthenticated)
		b.check(b.approve(approver, others))
	})
}

func TestResolvingDriftGoesThroughThePolicy(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx, all := b.t.Context(), findings.Selection{RunTarget: ask}
		b.deploy("scaling: {instances: 2}")
		rules := quotaOf(4)
		rules.Approval.AboveHourly = new(0.5)
		b = b.under(rules)
		waiting := func(r findings.Resolved, err error) string {
			b.t.Helper()
			b.want(err == nil && r.Run != nil && b.stack().Drift.Status() == model.Drifted, "%+v, %v", r.Run, err)
			return b.waiting(*r.Run, nil)
		}
		b.scan(9)
		b.says(errorOf(b.Findings.Adopt(ctx, developer, all)), model.Conflict, "this needs 9")
		b.says(errorOf(b.Findings.Accept(ctx, developer, all, model.Deadline{In: time.Hour})), model.Conflict, "this needs 9")
		revert, err := b.Findings.Revert(ctx, developer, all)
		b.want(err == nil && revert.Approval == nil, "%+v, %v", revert, err)
		b.check(errorOf(b.Runs.Cancel(ctx, developer, revert.ID, false)))

		b.scan(3)
		id := waiting(b.Findings.Adopt(ctx, developer, all))
		b.scan(4)
		b.says(b.approve(approver, id), model.Conflict, "The drift has changed")
		b.check(b.approve(approver, waiting(b.Findings.Adopt(ctx, developer, all))))
		b.want(b.stack().Spec.Count() == 4 && b.stack().AppliedVersion == 2 && b.stack().Drift.Status() == model.DriftClean, "%+v", b.stack())

		b.scan(0)
		b.waiting(b.Findings.Revert(ctx, developer, all))
		accepted, err := b.Findings.Accept(ctx, developer, all, model.Deadline{In: time.Hour})
		b.want(err == nil && accepted.Run == nil && accepted.Drift.Status() == model.DriftClean, "%+v, %v", accepted, err)
	})
}
