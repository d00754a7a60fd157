package model

import (
	"maps"
	"slices"
	"time"

	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/workload/grants"
)

// Identity is what Stoker knows of a stack's own service account, and of the other stacks that it calls. Its JSON is stored.
//
// A grant is on someone else's resource, so nothing at Google lists a stack's grants, and Pulumi's state may lose one in a
// crash. A run therefore records each grant here before it may be made, and it leaves only once a read shows it gone.
type Identity struct {
	// HasAccount means that the account has been seen. It stays until the stack is destroyed, since a new account of the
	// same name would be of no use to the revisions that a rollback returns to.
	HasAccount bool            `json:"hasAccount,omitempty"`
	Grants     []RecordedGrant `json:"grants,omitempty"`
	// RevokeAt, if set, is when to look for grants that nothing needs, in case no run has revoked them by then.
	RevokeAt time.Time `json:"revokeAt,omitzero"`
	// Executions are those of a job that were running when a grant left its spec. The grant stays until they have ended.
	Executions []string `json:"executions,omitempty"`
	// Passed has the latest deployments that gave the workload other stacks' URLs, oldest first.
	Passed []PassedURLs `json:"passed,omitempty"`
	// OutOfDate says why the deployed workload can no longer reach the stacks that it names, by their names.
	OutOfDate map[string]string `json:"outOfDate,omitempty"`
}

// RecordedGrant is a grant that the account has, or may have.
type RecordedGrant struct {
	grants.Grant
	// IsMade means that a run has made the grant and waited for it to work. If it is false the grant may exist all the
	// same, since a run can fail before it records that.
	IsMade bool `json:"made,omitempty"`
}

// PassedURLs are the values of one deployment's stackEnv.
type PassedURLs struct {
	RunID string            `json:"run"`
	URLs  map[string]string `json:"urls"`
	// Succeeded and Revision are set when the deployment ends well. A job has no revision.
	Succeeded bool   `json:"succeeded,omitempty"`
	Revision  string `json:"revision,omitempty"`
}

// RevokeRetry is how long Stoker waits before it looks again for grants that nothing needs.
const RevokeRetry = 5 * time.Minute

// OutOfDateReasons lists the sentences of OutOfDate, in the order of the stacks that they are about.
func (i Identity) OutOfDateReasons() []string {
	var reasons []string
	for _, callee := range slices.Sorted(maps.Keys(i.OutOfDate)) {
		reasons = append(reasons, i.OutOfDate[callee])
	}
	return reasons
}

// Held lists the recorded grants.
func (i Identity) Held() []grants.Grant {
	var held []grants.Grant
	for _, recorded := range i.Grants {
		held = append(held, recorded.Grant)
	}
	return held
}

// IsMade tells whether Google has taken a grant.
func (i Identity) IsMade(grant grants.Grant) bool {
	return slices.Contains(i.Grants, RecordedGrant{grant, true})
}

// Record adds the grants that are not there yet.
func (i *Identity) Record(wanted []grants.Grant) {
	for _, grant := range wanted {
		if !slices.Contains(i.Held(), grant) {
			i.Grants = append(i.Grants, RecordedGrant{Grant: grant})
		}
	}
}

// MarkMade records that Google has taken some grants.
func (i *Identity) MarkMade(made []grants.Grant) {
	for at, recorded := range i.Grants {
		i.Grants[at].IsMade = recorded.IsMade || slices.Contains(made, recorded.Grant)
	}
}

// Forget takes out grants that are gone.
func (i *Identity) Forget(gone []grants.Grant) {
	i.Grants = slices.DeleteFunc(i.Grants, func(recorded RecordedGrant) bool { return slices.Contains(gone, recorded.Grant) })
}

// Pass records the URLs that a run is about to deploy.
func (i *Identity) Pass(runID string, urls map[string]string) {
	const kept = 2 * rollbackPointsKept
	if len(urls) == 0 {
		return
	}
	i.Passed = slices.DeleteFunc(i.Passed, func(passed PassedURLs) bool { return passed.RunID == runID })
	if len(i.Passed) >= kept { // Failures go first, so that many of them do not push out what serves.
		oldest := max(0, slices.IndexFunc(i.Passed[:kept-1], func(passed PassedURLs) bool { return !passed.Succeeded }))
		i.Passed = slices.Delete(i.Passed, oldest, oldest+1)
	}
	i.Passed = append(i.Passed, PassedURLs{RunID: runID, URLs: urls})
}

// ConfirmPassed records that a deployment has succeeded.
func (i *Identity) ConfirmPassed(run Run) {
	for at, passed := range i.Passed {
		if passed.RunID == run.ID {
			i.Passed[at].Succeeded = true
			i.Passed[at].Revision = run.Revision
		}
	}
}

// URLsOf returns the URLs that a revision has, or a job if the name is empty. For a revision that no deployment has
// reported, it goes by the last deployment.
func (i Identity) URLsOf(revision string) map[string]string {
	var last map[string]string
	for _, passed := range slices.Backward(i.Passed) {
		if passed.Succeeded && passed.Revision == revision {
			return passed.URLs
		}
		if last == nil {
			last = passed.URLs
		}
	}
	return last
}

// OwnAccount is the address of the stack's own service account, whether or not that exists.
func (s Stack) OwnAccount() string { return cloudnames.OwnAccount(s.ResourceKey.Project(), s.ID) }
