package fleet_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/policy"
)

func TestAStackWithATimeToLiveRemovesItself(t *testing.T) {
	onBoth(t, func(b bench) {
		b.accepted(b.deployProposal(admin, "", 2*model.Day))
		b.after(0, "request up 1")
		b.after(model.Day, "")
		b.accepted(b.deployProposal(admin, "description: pushed again", 2*model.Day))
		b.after(0, "request up 1")
		b.after(47*time.Hour, "")
		b.after(time.Hour, "expiry destroy")
		b.tick(59 * time.Minute)
		b.want(b.exists(), "its last run cannot be read")
		b.tick(time.Minute)
		b.want(!b.exists() && strings.HasPrefix(b.lastEntry(), "stoker forget succeeded"), "the last entry is %s", b.lastEntry())
	})
}

func TestATimeToLiveHoldsFromBeforeTheFirstWriteAndFromTheApproval(t *testing.T) {
	onBoth(t, func(b bench) {
		b = b.under(policy.Policy{MaxLifetime: 3 * time.Hour})
		id := b.waiting(b.deployProposal(proposer, "", model.Day))
		b.tick(5 * time.Hour)
		b.check(b.approve(approver, id))
		b.check(errorOf(b.start(id)))
		b.check(b.lease(id).BeginChange(b.t.Context()))
		b.die()
		b.tick(0)
		expiry := b.stack().Expiry
		b.want(expiry != nil && expiry.Action == model.ExpiryDestroys && expiry.At.Equal(b.Now().Add(3*time.Hour)), "the expiry is %+v", expiry)
	})
}

func TestATimeToLiveEndsNoStackThatIsMeantToStay(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.says(errorOf(b.deployProposal(admin, "protect: true", time.Hour)), model.Conflict, "its spec has protect")
		guarded := b.under(policy.Policy{Approval: policy.Approval{Destructive: true}})
		b.says(errorOf(guarded.deployProposal(admin, "", time.Hour)), model.Conflict, "a destroy needs approval")

		b.accepted(b.deployProposal(admin, "", time.Hour))
		b.after(0, "request up 1")
		b.says(errorOf(b.deployProposal(admin, "description: merged", 0)), model.Conflict, "is temporary, and will be destroyed")
		b.check(errorOf(b.Automation.ClearExpiry(ctx, admin, "dev", "pool")))
		b.after(2*time.Hour, "")
		b.says(errorOf(b.deployProposal(admin, "", time.Hour)), model.Conflict, "it has been deployed without one")
		b.succeed(b.begin(model.OpDestroy), "")
		b.after(model.Day, "")
		b.want(b.exists(), "a stack whose expiry was removed is forgotten")
	})
}
