// Package identities shows people what a stack runs as, what that account may do, and which stacks call it. It goes by
// Stoker's own records, and never waits for Google. A deep check compares those records with Google's policies.
package identities

import (
	"cmp"
	"context"
	"slices"

	"github.com/stoker/stoker/internal/fleet/calls"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/internal/workload/grants"
	"github.com/stoker/stoker/programs/spec"
)

// Service is what people can see of stacks' access.
type Service struct{ db *txn.DB }

// New returns the service.
func New(db *txn.DB) *Service { return &Service{db} }

// StackAccess describes a stack's applied version, or its latest while none is applied. Its JSON is sent.
type StackAccess struct {
	Account     string        `json:"account,omitempty" doc:"The address that it runs as. Left out for Compute's default account."`
	IsOwn       bool          `json:"own" doc:"The account is the stack's own. Stoker lists no grants of any other."`
	Grants      []StackGrant  `json:"grants" nullable:"false" doc:"Those of the stack's own account."`
	Callers     []StackCaller `json:"callers" nullable:"false" doc:"The stacks that call it, or have its URL."`
	CallerTeams []string      `json:"callerTeams" nullable:"false" doc:"The other teams whose stacks may."`
	// AccountObstacle is that of the stack's environment.
	AccountObstacle string `json:"-"`
}

// StackGrant is one grant of a stack's own account.
type StackGrant struct {
	Can      string      `json:"can" example:"write to bucket acme-models"`
	Role     string      `json:"role" example:"roles/storage.objectUser"`
	Resource string      `json:"resource" doc:"Its name at Google. Empty for a stack that cannot be called now."`
	Status   GrantStatus `json:"status" enum:"granted,pending,unconfirmed,kept,lost" doc:"Pending: it comes with the next deployment. Unconfirmed: a run that has failed or is still going may have made it. Kept: it has left the spec, and a revision or an execution may need it. Lost: a deep check has found it removed, or the stack that it is for is out of reach."`
}

// GrantStatus tells a grant that works from one that is yet to come, uncertain, yet to go, or gone.
type GrantStatus string

// The statuses of a grant.
const (
	Granted     GrantStatus = "granted"
	Pending     GrantStatus = "pending"
	Unconfirmed GrantStatus = "unconfirmed"
	Kept        GrantStatus = "kept"
	Lost        GrantStatus = "lost"
)

// StackCaller is a stack that names another. That one's team has let it in, and so may know of it.
type StackCaller struct {
	Env       string `json:"env"`
	Name      string `json:"name"`
	Team      string `json:"team"`
	CanCall   bool   `json:"canCall" doc:"It has a grant. Otherwise it has only the URL, or has been shut out."`
	OutOfDate string `json:"outOfDate,omitempty" doc:"Why it can no longer reach this stack."`
}

// Ref is the caller as people name it.
func (c StackCaller) Ref() string { return c.Env + "/" + c.Name }

// CallerRefs lists the callers as people name them.
func (a StackAccess) CallerRefs() []string {
	var refs []string
	for _, caller := range a.Callers {
		refs = append(refs, caller.Ref())
	}
	return refs
}

// Get describes a stack's access.
func (s *Service) Get(ctx context.Context, actor model.Actor, env, name string) (StackAccess, error) {
	db := s.db.Store.Reads
	stack, err := s.db.ReadStack(ctx, actor, env, name)
	if err != nil {
		return StackAccess{}, err
	}
	applied, appliedErr := versions.AppliedSpec(ctx, db, stack)
	shown := cmp.Or(applied, &stack.Spec)
	callees, calleesErr := calls.Resolve(ctx, db, stack, shown)
	callers, callersErr := db.Callers(ctx, stack)
	scan, scanErr := db.EnvironmentScan(ctx, env)
	if err := cmp.Or(appliedErr, calleesErr, callersErr, scanErr); err != nil {
		return StackAccess{}, err
	}
	access := StackAccess{
		Account:         cloudnames.AccountOf(stack.ResourceKey.Project(), stack.ID, *shown),
		IsOwn:           shown.HasOwnIdentity(),
		Grants:          grantsOf(stack, *shown, callees.Scope(stack)),
		Callers:         []StackCaller{},
		CallerTeams:     append([]string{}, shown.CallerTeams...),
		AccountObstacle: scan.AccountObstacle,
	}
	for _, caller := range callers {
		canCall := applied != nil && stack.AdmitsTeam(caller.Team, *applied) && caller.HasGrantToCall(name, stack.WorkloadName())
		access.Callers = append(access.Callers, StackCaller{env, caller.Name, caller.Team, canCall, caller.Identity.OutOfDate[name]})
	}
	return access, nil
}

func grantsOf(stack model.Stack, shown spec.Spec, scope grants.Scope) []StackGrant {
	all := []StackGrant{}
	ofSpec := grants.Shown(shown, scope)
	recordable := grants.Of(shown, scope)
	for _, grant := range ofSpec {
		isStoredSecret := grant.Use == grants.ReadSecret && !slices.Contains(recordable, grant)
		status := Pending
		switch {
		case isLost(stack, grant):
			status = Lost
		case stack.Identity.IsMade(grant) || (isStoredSecret && stack.AppliedVersion > 0):
			status = Granted
		case slices.Contains(stack.Identity.Held(), grant):
			status = Unconfirmed
		}
		all = append(all, StackGrant{grant.Phrase(), grant.Role(), grant.Resource, status})
	}
	for _, recorded := range stack.Identity.Grants {
		if slices.Contains(ofSpec, recorded.Grant) || isLost(stack, recorded.Grant) {
			continue
		}
		status := Unconfirmed
		if recorded.IsMade {
			status = Kept
		}
		all = append(all, StackGrant{recorded.Phrase(), recorded.Role(), recorded.Resource, status})
	}
	return all
}

func isLost(stack model.Stack, grant grants.Grant) bool {
	isRemoved := slices.Contains(model.Paths(stack.Drift.Deep), drift.Grant(grant, "").Path)
	return isRemoved || (grant.Use == grants.Call && stack.Identity.OutOfDate[grant.Name] != "")
}

// AccountObstacles says, for each of an actor's environments in which stacks cannot have accounts of their own, why not.
func (s *Service) AccountObstacles(ctx context.Context, actor model.Actor) (map[string]string, error) {
	if err := actor.RequireSignedIn(); err != nil {
		return nil, err
	}
	obstacles := map[string]string{}
	for _, env := range s.db.Settings().EnvironmentsOf(actor) {
		scan, err := s.db.Store.EnvironmentScan(ctx, env.Name)
		if err != nil {
			return nil, err
		}
		obstacles[env.Name] = scan.AccountObstacle
	}
	return obstacles, nil
}
