package fleet_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet/audit"
	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/shortcuts"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

var proposer = model.Actor{Name: "agent", Via: model.ViaAPI, Roles: map[string]model.Role{"default": model.Proposer}}

// propose plays the worker of a proposal's preview, and returns its id.
func (b bench) propose(actor model.Actor, fields string, ttl time.Duration) (string, error) {
	b.t.Helper()
	text := "{<<: {kind: workerPool, region: us-central1, gpu: {type: l4}, containers: [{image: i}]}, " + fields + "}"
	run, err := b.Runs.PreviewProposal(b.t.Context(), actor, runs.Proposal{RunTarget: ask, Source: spec.Source{Text: []byte(text)}, TTL: ttl})
	if err != nil {
		return "", err
	}
	b.check(errorOf(b.start(run.ID)))
	return run.ID, b.lease(run.ID).FinishRun(b.t.Context(), runtype.Outcome{Status: model.RunSucceeded, SavedPlan: []byte("{}")})
}

func (b bench) deployProposal(actor model.Actor, fields string, ttl time.Duration) (model.Run, error) {
	b.t.Helper()
	preview, err := b.propose(actor, fields, ttl)
	if err != nil {
		return model.Run{}, err
	}
	return b.Runs.Start(b.t.Context(), actor, runs.Request{Env: "dev", Name: "pool", Operation: model.OpUp, PreviewID: preview})
}

func (b bench) exists() bool {
	b.t.Helper()
	return !model.Is(errorOf(b.Stacks.Get(b.t.Context(), admin, "dev", "pool")), model.NotFound)
}

func TestEachChangeOfAProposerAwaitsAPerson(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b = b.under(policy.Policy{})
		b.deployAs("pool-1", "scaling: {instances: 2}")
		b.deployAs("pool-2", "scaling: {instances: 2}, containers: [{image: second}]")
		b.tick(0)
		before := b.stack().Stack
		teamsBot := approver
		teamsBot.Owner = model.OwnedByTeam

		for name, request := range map[string]func() (model.Run, error){
			"raise":    func() (model.Run, error) { return b.Scaling.Scale(ctx, proposer, ask, 3, time.Hour) },
			"lower":    func() (model.Run, error) { return b.Scaling.Scale(ctx, proposer, ask, 1, 0) },
			"park":     func() (model.Run, error) { return b.Scaling.Park(ctx, proposer, ask) },
			"resume":   func() (model.Run, error) { return b.Scaling.Resume(ctx, proposer, ask) },
			"up":       func() (model.Run, error) { return b.ask(proposer, "pool", model.OpUp) },
			"destroy":  func() (model.Run, error) { return b.ask(proposer, "pool", model.OpDestroy) },
			"image":    func() (model.Run, error) { return b.ship(proposer, "", "third") },
			"redeploy": func() (model.Run, error) { return b.Shortcuts.Redeploy(ctx, proposer, ask, nil) },
			"rollback": func() (model.Run, error) {
				return b.Shortcuts.RollBack(ctx, proposer, shortcuts.Rollback{RunTarget: ask})
			},
			"proposal": func() (model.Run, error) {
				return b.deployProposal(proposer, "scaling: {instances: 1}, containers: [{image: second}]", 0)
			},
		} {
			id := b.waiting(request())
			b.want(strings.Contains(b.run(id).Approval.Reasons[0], "A proposer has asked"), "%s: %+v", name, b.run(id).Approval)
			b.says(b.approve(teamsBot, id), model.Forbidden, "a person must decide")
			b.check(errorOf(b.Runs.Cancel(ctx, proposer, id, false)))
			b.after(0, "")
			now := b.stack().Stack
			b.want(now.Version == before.Version && now.Intent == before.Intent && reflect.DeepEqual(now.Automation, before.Automation), "%s left %+v", name, now)
		}
		for _, operation := range []model.Operation{model.OpRefresh, model.OpDrift} {
			b.refused(errorOf(b.ask(proposer, "pool", operation)), model.Forbidden)
		}
		b.says(b.save(proposer, "pool", "", ""), model.Forbidden, "cannot save")
	})
}

func TestAProposersParkGoesFirstOnceItIsApproved(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy("scaling: {instances: 2}")
		b.request(model.OpPreview)
		raise := b.accepted(b.Scaling.Scale(ctx, admin, ask, 5, 0))
		park := b.waiting(b.Scaling.Park(ctx, proposer, ask))
		b.want(b.run(raise).Status == model.RunQueued, "the request alone left the raise %s", b.run(raise).Status)

		b.check(b.approve(approver, park))
		b.refused(errorOf(b.Runs.Cancel(ctx, proposer, park, false)), model.Forbidden)
		b.want(b.run(park).Lowers() && b.run(park).Ahead == 0 && b.run(raise).Status == model.RunCancelled, "%+v", b.run(park))
		b.work(model.RunSucceeded)
		b.want(b.stack().Intent == model.IntentParked, "the stack is %s", b.stack().Intent)
	})
}

func TestAProposersSpecIsSavedOnlyWhenItIsApproved(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b = b.under(policy.Policy{})
		rejected := b.waiting(b.deployProposal(proposer, "scaling: {instances: 9}", 0))
		b.check(errorOf(b.Approvals.Reject(ctx, approver, rejected, "Too many.")))
		b.want(!b.exists(), "a rejected proposal made its stack")

		first := b.waiting(b.deployProposal(proposer, "scaling: {instances: 2}", 0))
		rival := b.waiting(b.deployProposal(proposer, "scaling: {instances: 8}", 0))
		b.check(b.approve(approver, first))
		b.says(b.approve(approver, rival), model.Conflict, "Another version has been saved")
		b.want(b.work(model.RunSucceeded) == "request up 2", "it did not deploy")
		version, err := b.Specs.Version(ctx, admin, "dev", "pool", b.stack().AppliedVersion)
		b.want(err == nil && version.Number == 1 && version.Author == proposer.Name, "%+v, %v", version, err)

		move := b.waiting(b.deployProposal(proposer, "scaling: {instances: 2}, region: us-east4", 0))
		b.want(b.stack().Spec.Region == "us-central1", "the request moved the stack")
		b.check(b.approve(approver, move))
		b.want(b.work(model.RunSucceeded) == "request up 2" && b.stack().Spec.Region == "us-east4", "the move is %+v", b.run(move))
	})
}

func TestThePersonThatABotActsForCannotApprove(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy("scaling: {instances: 2}")
		b = b.under(always)
		actingFor := func(bot, whom model.Actor) model.Actor {
			bot.ActsFor = whom.Name
			return bot
		}
		keeper, other := person("keeper", model.Approver, "default"), person("other", model.Approver, "default")
		b.check(b.save(actingFor(developer, lead), "pool", "", "scaling: {instances: 3}, containers: [{image: i, secretEnv: {A: {stored: key}}}]"))
		b.check(b.Secrets.Set(ctx, actingFor(developer, keeper), "dev", "pool", "key", "value"))
		id := b.waiting(b.ask(actingFor(developer, approver), "pool", model.OpUp))

		b.says(b.approve(approver, id), model.Forbidden, "You asked for this")
		b.says(b.approve(actingFor(other, approver), id), model.Forbidden, "You asked for this")
		b.says(b.approve(lead, id), model.Forbidden, "You made a part")
		b.says(b.approve(keeper, id), model.Forbidden, "You made a part")
		b.says(b.approve(actingFor(developer, other), id), model.Forbidden, "takes the role approver")
		b.check(b.approve(other, id))
		b.want(slices.Contains(b.log(audit.Query{Actor: approver.Name}), "developer deploy awaitingApproval"), "%v", b.log(audit.Query{Actor: approver.Name}))
	})
}

func TestTokensFromBeforeTheUpgradeGetThirtyDaysAndOneWarning(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		old := model.Token{
			ID: model.NewID(), Name: "old", Hash: "h", Role: model.Developer, Team: "default", Owner: model.OwnedByPerson,
			Maker: "leaver@example.com", ExpiresAt: b.Now().Add(model.Year),
		}
		b.check(b.db.Store.InTx(ctx, func(tx *store.Tx) error { return tx.InsertToken(ctx, old) }))
		b = b.routed(model.Route{Name: "hook", Teams: []string{"default"}, Envs: []string{"prod"}}, model.Route{Name: "theirs", Teams: []string{"vision"}})
		status := func() model.TokenStatus {
			token, err := b.db.Store.Token(ctx, old.ID)
			b.check(err)
			return token.Status(b.Now())
		}
		b.tick(22 * model.Day)
		b.hears()
		b = b.under(policy.Policy{}) // A later start gives no more time.
		b.tick(2 * model.Day)
		b.tick(time.Hour)
		b.hears(model.SuspensionText(old.ActorName(), old.Maker, time.Date(2027, 2, 3, 12, 0, 0, 0, time.UTC)))
		sent, err := b.Deliveries.List(ctx, admin, false, "", 10)
		b.want(err == nil && len(sent.Items) == 1, "another team was told too: %+v, %v", sent, err)
		b.want(status() == model.TokenActive, "after 24 days it is %s", status())
		b.tick(6 * model.Day)
		b.want(status() == model.TokenSuspended, "after 30 days it is %s", status())
		b.check(errorOf(b.Accounts.TransferToken(ctx, approver, old.ID)))
		b.want(status() == model.TokenActive, "as the team's it is %s", status())
	})
}

func TestAProposerKeepsNeitherGPUsNorPlacesFromTheTeam(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b = b.under(quotaOf(3))
		b.deploy("scaling: {instances: 1}")
		raise := b.waiting(b.Scaling.Scale(ctx, proposer, ask, 3, 0))
		b.check(b.save(admin, "other", "", "scaling: {instances: 2}"))
		b.accepted(b.ask(admin, "other", model.OpUp))
		if err := b.approve(approver, raise); err == nil {
			c, err := b.start(raise)
			b.want(err == nil && c.Refusal != nil && c.Refusal.Code == model.ErrorQuota, "the raise may start although the quota is taken: %v", err)
		} else {
			b.says(err, model.Conflict, "The quota")
		}

		var err error
		for err == nil {
			_, err = b.Scaling.Park(ctx, proposer, ask)
		}
		b.refused(err, model.Busy)
		guarded := b.under(policy.Policy{Approval: policy.Approval{Destructive: true}})
		guarded.accepted(guarded.ask(developer, "pool", model.OpDestroy))
	})
}

func TestACIJobCancelsItsOwnRunWithItsNextToken(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy("scaling: {instances: 1}")
		job := func(name string) model.Actor {
			actor := proposer
			actor.Name = model.Token{ID: model.NewID(), Name: name}.ActorName()
			actor.Owner = model.OwnedByCI
			return actor
		}
		park := b.waiting(b.Scaling.Park(ctx, job("acme/chat run 12"), ask))
		b.refused(errorOf(b.Runs.Cancel(ctx, job("acme/chat run 1"), park, false)), model.Forbidden)
		b.check(errorOf(b.Runs.Cancel(ctx, job("acme/chat run 12"), park, false)))
	})
}
