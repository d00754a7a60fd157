package fleet_test

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/fleet/accounts"
	"github.com/stoker/stoker/internal/fleet/audit"
	"github.com/stoker/stoker/internal/fleet/containerlogs"
	"github.com/stoker/stoker/internal/fleet/costs"
	"github.com/stoker/stoker/internal/fleet/executions"
	"github.com/stoker/stoker/internal/fleet/findings"
	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/fleet/ownership"
	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/shortcuts"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

func person(name string, role model.Role, team string) model.Actor {
	return model.Actor{Name: name + "@example.com", Via: model.ViaPortal, Roles: map[string]model.Role{team: role}}
}

var (
	developer = person("developer", model.Developer, "default")
	approver  = person("approver", model.Approver, "default")
	lead      = person("lead", model.Approver, "default")
)

// under is the bench as after a restart with a policy for dev. No project is real, so any account will do.
func (b bench) under(rules policy.Policy) bench {
	b.t.Helper()
	if rules.Teams == nil {
		rules.Teams = map[string]policy.Allowance{policy.OtherTeams: {ServiceAccounts: []string{policy.DefaultAccount}}}
	}
	var err error
	// The bench that this one is made from keeps its own policy.
	b.db = b.over(b.db.Store)
	b.db.Settings().Policies = map[string]policy.Policy{"dev": rules}
	b.Fleet, err = openFleet(b.t.Context(), b.db)
	b.check(err)
	return b
}

// log lists the entries that match, oldest first.
func (b bench) log(query audit.Query) (lines []string) {
	b.t.Helper()
	entries, err := b.Audit.Export(b.t.Context(), admin, query, 0)
	b.check(err)
	for e, err := range entries {
		b.check(err)
		lines = append(lines, fmt.Sprint(strings.TrimSuffix(e.Actor, "@example.com"), " ", e.Action, " ", e.Result))
	}
	return lines
}

// action is a method of the fleet, tried on the default team's things in dev.
type action struct {
	least  model.Role
	writes bool
	try    func(model.Actor) error
}

// listed turns a list that leaves the team's things out into a refusal.
func listed[T any](items []T, err error) error {
	if err == nil && len(items) == 0 {
		return model.Errorf(model.NotFound, "There is no such item.")
	}
	return err
}

func (b bench) actions(ctx context.Context, runID, scanID, tokenID, deliveryID string) map[string]action {
	read := func(try func(model.Actor) error) action { return action{model.Viewer, false, try} }
	write := func(try func(model.Actor) error) action { return action{model.Developer, true, try} }
	draft := specs.SaveRequest{Env: "dev", Source: spec.Source{Name: "pool", Text: []byte("{kind: workerPool, region: us-central1, containers: [{image: i}]}")}}
	drift, hour := findings.Selection{RunTarget: ask}, model.Deadline{In: time.Hour}
	lines := containerlogs.Query{Env: "dev", Name: "pool"}
	live := ownership.Location{Env: "dev", Kind: "service", Region: "us-central1", ResourceName: "found"}
	return map[string]action{
		"Stacks.Get":    read(func(a model.Actor) error { return errorOf(b.Stacks.Get(ctx, a, "dev", "pool")) }),
		"Specs.Version": read(func(a model.Actor) error { return errorOf(b.Specs.Version(ctx, a, "dev", "pool", 1)) }),
		"Secrets.List":  read(func(a model.Actor) error { return errorOf(b.Secrets.List(ctx, a, "dev", "pool")) }),
		"RunLog.List":   read(func(a model.Actor) error { return errorOf(b.RunLog.List(ctx, a, "dev", "pool", "", 1)) }),
		"RunLog.Get":    read(func(a model.Actor) error { return errorOf(b.RunLog.Get(ctx, a, runID)) }),
		"Approvals.Get": read(func(a model.Actor) error { return errorOf(b.Approvals.Get(ctx, a, runID)) }),
		"RunLog.Await": read(func(a model.Actor) error {
			return errorOf(b.RunLog.Await(ctx, a, runID, time.After(0), runtype.Writes))
		}),
		"Scans.Await":     read(func(a model.Actor) error { return errorOf(b.Scans.Await(ctx, a, scanID, time.After(0))) }),
		"Executions.List": read(func(a model.Actor) error { return errorOf(b.Executions.List(ctx, a, "dev", "pool", "", 1)) }),
		"Executions.Get":  read(func(a model.Actor) error { return errorOf(b.Executions.Get(ctx, a, "dev", "pool", "x")) }),
		"Approvals.Inbox": read(func(a model.Actor) error { return listed(b.Approvals.Inbox(ctx, a)) }),
		"Stacks.GetFresh": read(func(a model.Actor) error { return errorOf(b.Stacks.GetFresh(ctx, a, "dev", "pool")) }),
		"Stacks.Expiring": read(func(a model.Actor) error { return listed(b.Stacks.Expiring(ctx, a, 10)) }),
		"RunLog.Events": read(func(a model.Actor) error {
			_, events, err := b.RunLog.Events(ctx, a, runID)
			return listed(events, err)
		}),
		"Stacks.Spend": read(func(a model.Actor) error { _, days, err := b.Stacks.Spend(ctx, a, 1); return listed(days, err) }),
		"Approvals.InboxSize": read(func(a model.Actor) error {
			n, err := b.Approvals.InboxSize(ctx, a)
			return listed(make([]bool, n), err)
		}),
		"Stacks.Totals": read(func(a model.Actor) error {
			t, err := b.Stacks.Totals(ctx, a)
			return listed(make([]bool, t.Stacks), err)
		}),
		"Findings.List":   read(func(a model.Actor) error { f, err := b.Findings.List(ctx, a); return listed(f.Stacks, err) }),
		"Stacks.Find":     read(func(a model.Actor) error { return errorOf(b.Stacks.Find(ctx, a, "pool")) }),
		"RunLog.Outline":  read(func(a model.Actor) error { return errorOf(b.RunLog.Outline(ctx, a, runID)) }),
		"Stacks.Overview": read(func(a model.Actor) error { return errorOf(b.Stacks.Overview(ctx, a, "dev", "pool")) }),
		"Specs.Versions":  read(func(a model.Actor) error { return errorOf(b.Specs.Versions(ctx, a, "dev", "pool", "", 1)) }),
		"Specs.Compare":   read(func(a model.Actor) error { return errorOf(b.Specs.Compare(ctx, a, "dev", "pool", 0, 0)) }),
		"Shortcuts.PlanRollback": read(func(a model.Actor) error {
			return errorOf(b.Shortcuts.PlanRollback(ctx, a, shortcuts.Rollback{RunTarget: ask}))
		}),
		"Specs.Export":      read(func(a model.Actor) error { return errorOf(b.Specs.Export(ctx, a, "dev", "pool", specs.AsSpec, 0)) }),
		"Deliveries.Routes": read(func(a model.Actor) error { return listed(b.Deliveries.Routes(a), nil) }),
		"Deliveries.List": read(func(a model.Actor) error {
			page, err := b.Deliveries.List(ctx, a, false, "", 1)
			return listed(page.Items, err)
		}),
		"Stacks.List": read(func(a model.Actor) error {
			page, err := b.Stacks.List(ctx, a, inventory.Query{Team: "default", Limit: 1})
			return listed(page.Items, err)
		}),
		"Audit.List": read(func(a model.Actor) error {
			page, err := b.Audit.List(ctx, a, audit.Query{Stack: "dev/pool"}, "", 1)
			return listed(page.Items, err)
		}),
		"Audit.Export": read(func(a model.Actor) error {
			entries, err := b.Audit.Export(ctx, a, audit.Query{Stack: "dev/pool"}, 0)
			return listed(slices.Collect(maps.Keys(maps.Collect(entries))), err)
		}),
		"RunLog.Follow": read(func(a model.Actor) error {
			return b.RunLog.Follow(ctx, a, runID, 0, func(model.Run, []model.Event) error { return model.Errorf(model.Conflict, "enough") })
		}),
		"Scans.Request": {model.Viewer, true, func(a model.Actor) error { return errorOf(b.Scans.Request(ctx, a, "dev", "pool")) }},
		"Accounts.CreateToken": {model.Viewer, true, func(a model.Actor) error {
			_, _, err := b.Accounts.CreateToken(ctx, a, accounts.TokenRequest{Name: "bot", Role: "viewer", Team: "default", Envs: []string{"dev"}})
			return err
		}},

		"Specs.Check": {model.Developer, false, func(a model.Actor) error { return errorOf(b.Specs.Check(ctx, a, draft)) }},
		"Specs.Clone": {model.Developer, false, func(a model.Actor) error {
			_, _, err := b.Specs.Clone(ctx, a, "dev", "pool", specs.CloneTarget{Name: "copy"})
			return err
		}},
		"Specs.Save":     write(func(a model.Actor) error { _, _, err := b.Specs.Save(ctx, a, draft); return err }),
		"Stacks.Forget":  write(func(a model.Actor) error { return b.Stacks.Forget(ctx, a, "dev", "pool") }),
		"Secrets.Set":    write(func(a model.Actor) error { return b.Secrets.Set(ctx, a, "dev", "pool", "key", "value") }),
		"Secrets.Delete": write(func(a model.Actor) error { return b.Secrets.Delete(ctx, a, "dev", "pool", "spare") }),
		"Runs.Start":     write(func(a model.Actor) error { return errorOf(b.ask(a, "pool", model.OpPreview)) }),
		"Runs.PreviewProposal": write(func(a model.Actor) error {
			return errorOf(b.Runs.PreviewProposal(ctx, a, runs.Proposal{RunTarget: ask, Source: draft.Source}))
		}),
		"Runs.RepeatPreview":     write(func(a model.Actor) error { return errorOf(b.Runs.RepeatPreview(ctx, a, ask, runID)) }),
		"Scaling.Scale":          write(func(a model.Actor) error { return errorOf(b.Scaling.Scale(ctx, a, ask, 1, 0)) }),
		"Shortcuts.DeployImages": write(func(a model.Actor) error { return errorOf(b.ship(a, "", "i:2")) }),
		"Shortcuts.Redeploy":     write(func(a model.Actor) error { return errorOf(b.Shortcuts.Redeploy(ctx, a, ask, nil)) }),
		"Shortcuts.Promote":      write(func(a model.Actor) error { return errorOf(b.Shortcuts.Promote(ctx, a, ask, "dev/pool", nil)) }),
		"Shortcuts.MoveCanary": write(func(a model.Actor) error {
			return errorOf(b.Shortcuts.MoveCanary(ctx, a, shortcuts.CanaryMove{RunTarget: ask, Percent: 5}))
		}),
		"Shortcuts.RollBack": write(func(a model.Actor) error {
			return errorOf(b.Shortcuts.RollBack(ctx, a, shortcuts.Rollback{RunTarget: ask}))
		}),
		"Scaling.Park":         write(func(a model.Actor) error { return errorOf(b.Scaling.Park(ctx, a, ask)) }),
		"Scaling.Resume":       write(func(a model.Actor) error { return errorOf(b.Scaling.Resume(ctx, a, ask)) }),
		"Scaling.ParkTeam":     write(func(a model.Actor) error { return errorOf(b.Scaling.ParkTeam(ctx, a, "default", "dev", true)) }),
		"Stacks.KnownOverview": read(func(a model.Actor) error { return errorOf(b.Stacks.KnownOverview(ctx, a, "dev", "pool")) }),
		"ContainerLogs.Latest": read(func(a model.Actor) error { return errorOf(b.ContainerLogs.Latest(ctx, a, lines)) }),
		"ContainerLogs.Newer":  read(func(a model.Actor) error { return errorOf(b.ContainerLogs.Newer(ctx, a, lines, 0)) }),
		"ContainerLogs.Follow": read(func(a model.Actor) error {
			return b.ContainerLogs.Follow(ctx, a, lines, 0, func(containerlogs.Batch) error { return model.Errorf(model.Conflict, "That is enough.") })
		}),
		"ContainerLogs.LastLines": read(func(a model.Actor) error { return errorOf(b.ContainerLogs.LastLines(ctx, a, "dev", "pool", "pool-1")) }),
		"Charts.Get":              read(func(a model.Actor) error { return errorOf(b.Charts.Get(ctx, a, "dev", "pool", "")) }),
		"Charts.Canary":           read(func(a model.Actor) error { return errorOf(b.Charts.Canary(ctx, a, "dev", "pool")) }),
		"Charts.Suggestions":      read(func(a model.Actor) error { return errorOf(b.Charts.Suggestions(ctx, a, "dev", "pool")) }),
		"Charts.SaveSuggestion":   write(func(a model.Actor) error { return errorOf(b.Charts.SaveSuggestion(ctx, a, "dev", "pool", "count")) }),
		"Backlogs.Get":            read(func(a model.Actor) error { return errorOf(b.Backlogs.Get(ctx, a, "dev", "pool", "")) }),
		"Backlogs.Report":         write(func(a model.Actor) error { return b.report(a, 1) }),
		"Backlogs.SendSimulated":  write(func(a model.Actor) error { return b.Backlogs.SendSimulated(ctx, a, "dev", "pool") }),
		"Identities.Get":          read(func(a model.Actor) error { return errorOf(b.Identities.Get(ctx, a, "dev", "pool")) }),
		"Costs.Get": read(func(a model.Actor) error {
			report, err := b.Costs.Get(ctx, a, costs.Query{})
			return listed(report.Items, err)
		}),
		"Automation.Keep":    write(func(a model.Actor) error { return errorOf(b.Automation.Keep(ctx, a, "dev", "pool", 0)) }),
		"Automation.Hold":    write(func(a model.Actor) error { return errorOf(b.Automation.Hold(ctx, a, "dev", "pool", "", 0)) }),
		"Automation.EndHold": write(func(a model.Actor) error { return errorOf(b.Automation.EndHold(ctx, a, "dev", "pool")) }),
		"Automation.SetExpiry": write(func(a model.Actor) error {
			return errorOf(b.Automation.SetExpiry(ctx, a, "dev", "pool", model.ExpiryParks, hour))
		}),
		"Automation.Extend": write(func(a model.Actor) error {
			return errorOf(b.Automation.Extend(ctx, a, "dev", "pool", time.Hour, time.Time{}))
		}),
		"Automation.ClearExpiry": write(func(a model.Actor) error { return errorOf(b.Automation.ClearExpiry(ctx, a, "dev", "pool")) }),
		"Findings.Revert":        write(func(a model.Actor) error { return errorOf(b.Findings.Revert(ctx, a, drift)) }),
		"Findings.Adopt":         write(func(a model.Actor) error { return errorOf(b.Findings.Adopt(ctx, a, drift)) }),
		"Findings.Accept":        write(func(a model.Actor) error { return errorOf(b.Findings.Accept(ctx, a, drift, hour)) }),
		"Executions.Start": write(func(a model.Actor) error {
			return errorOf(b.Executions.Start(ctx, a, executions.Request{Env: "dev", Name: "pool"}))
		}),
		"Executions.CancelAll": write(func(a model.Actor) error { return errorOf(b.Executions.CancelAll(ctx, a, "dev", "pool")) }),
		"Executions.Cancel":    write(func(a model.Actor) error { return errorOf(b.Executions.Cancel(ctx, a, "dev", "pool", "x")) }),
		"Runs.Cancel":          write(func(a model.Actor) error { return errorOf(b.Runs.Cancel(ctx, a, runID, false)) }),
		"Deliveries.Retry":     write(func(a model.Actor) error { return errorOf(b.Deliveries.Retry(ctx, a, deliveryID)) }),

		"Accounts.Tokens":        {model.Approver, false, func(a model.Actor) error { return othersTokens(b.Accounts.Tokens(ctx, a)) }},
		"Accounts.RevokeToken":   {model.Approver, true, func(a model.Actor) error { return b.Accounts.RevokeToken(ctx, a, tokenID) }},
		"Accounts.TransferToken": {model.Approver, true, func(a model.Actor) error { return errorOf(b.Accounts.TransferToken(ctx, a, tokenID)) }},
		"Approvals.Approve":      {model.Approver, true, func(a model.Actor) error { return errorOf(b.Approvals.Approve(ctx, a, runID, "")) }},
		"Approvals.Reject":       {model.Approver, true, func(a model.Actor) error { return errorOf(b.Approvals.Reject(ctx, a, runID, "No.")) }},
		"Ownership.Inspect":      {model.Admin, false, func(a model.Actor) error { return errorOf(b.Ownership.Inspect(ctx, a, live)) }},
		"Ownership.Import": {model.Admin, true, func(a model.Actor) error {
			return errorOf(b.Ownership.Import(ctx, a, ownership.ImportRequest{Location: live, Name: "found"}))
		}},
		"Ownership.Plan": {model.Admin, false, func(a model.Actor) error {
			return errorOf(b.Ownership.Plan(ctx, a, []ownership.ImportRequest{{Location: live, Name: "found"}}))
		}},
		"Ownership.ImportAll": {model.Admin, true, func(a model.Actor) error {
			return errorOf(b.Ownership.ImportAll(ctx, a, []ownership.ImportRequest{{Location: live, Name: "found"}}, ""))
		}},
		"Ownership.Transfer": write(func(a model.Actor) error { return errorOf(b.Ownership.Transfer(ctx, a, "dev", "pool", "default")) }),
		"Stacks.Previous":    read(func(a model.Actor) error { return errorOf(b.Stacks.Previous(ctx, a, "dev", "pool")) }),
		"Stacks.Teams":       read(func(a model.Actor) error { return listed(b.Stacks.Teams(ctx, a)) }),
		"Stacks.CursorBefore": read(func(a model.Actor) error {
			cursor, err := b.Stacks.CursorBefore(ctx, a, inventory.Query{After: "dev/pool"})
			return listed([]byte(cursor), err)
		}),
		"Shortcuts.PlanPromotion": read(func(a model.Actor) error { return errorOf(b.Shortcuts.PlanPromotion(ctx, a, ask, "dev/pool")) }),
		"Shortcuts.PromoteAsPlanned": write(func(a model.Actor) error {
			return errorOf(b.Shortcuts.PromoteAsPlanned(ctx, a, ask, "dev/pool", nil, "seen"))
		}),
		"Quotas.Get": read(func(a model.Actor) error {
			report, err := b.Quotas.Get(ctx, a, "dev")
			return listed(report.Teams, err)
		}),
		"Approvals.Decidable": {model.Approver, false, func(a model.Actor) error {
			n, err := b.Approvals.Decidable(ctx, a)
			return listed(make([]bool, n), err)
		}},
		"Config.Status": {model.Admin, false, func(a model.Actor) error { return errorOf(b.Config.Status(ctx, a)) }},
		"Config.Check":  {model.Admin, false, func(a model.Actor) error { return errorOf(b.Config.Check(ctx, a, "", map[string]string{})) }},
		"Config.Reload": {model.Admin, true, func(a model.Actor) error { return errorOf(b.Config.Reload(ctx, a)) }},

		"Ownership.Release":    {model.Admin, true, func(a model.Actor) error { return errorOf(b.Ownership.Release(ctx, a, "dev", "pool")) }},
		"Accounts.Users":       {model.Admin, false, func(a model.Actor) error { return errorOf(b.Accounts.Users(ctx, a, "", 1)) }},
		"Accounts.DisableUser": {model.Admin, true, func(a model.Actor) error { return errorOf(b.Accounts.DisableUser(ctx, a, "leaver@example.com")) }},
		"Accounts.EnableUser":  {model.Admin, true, func(a model.Actor) error { return errorOf(b.Accounts.EnableUser(ctx, a, "leaver@example.com")) }},

		"Accounts.SuspendedCredentials": {model.Admin, false, func(a model.Actor) error { return errorOf(b.Accounts.SuspendedCredentials(ctx, a)) }},
		"Accounts.CountSuspended":       {model.Admin, false, func(a model.Actor) error { return errorOf(b.Accounts.CountSuspended(ctx, a)) }},
		"Accounts.ConfirmCredentials":   {model.Admin, true, func(a model.Actor) error { return b.Accounts.ConfirmCredentials(ctx, a, []string{"newUsers"}) }},
		"Accounts.RevokeCredentials":    {model.Admin, true, func(a model.Actor) error { return b.Accounts.RevokeCredentials(ctx, a, []string{"token:" + tokenID}) }},
	}
}

func othersTokens(tokens []model.Token, err error) error {
	return listed(slices.DeleteFunc(tokens, func(t model.Token) bool { return t.Maker != lead.Name }), err)
}

// openToProposers lists what a proposer may do beyond a viewer. Each only looks, or starts a run that awaits approval.
var openToProposers = []string{
	"Specs.Check", "Runs.Start", "Runs.PreviewProposal", "Runs.RepeatPreview", "Scaling.Scale", "Scaling.Park", "Scaling.Resume", "Findings.Revert",
	"Shortcuts.DeployImages", "Shortcuts.Redeploy", "Shortcuts.Promote", "Shortcuts.PromoteAsPlanned", "Shortcuts.MoveCanary", "Shortcuts.RollBack",
}

// teamless lists the methods that tell nothing of any team.
var teamless = []string{"Catalog", "Now", "Runs.Expect", "Specs.Choices", "Specs.Convert", "Specs.Validate", "Secrets.Unwrap", "Secrets.Wrap", "Identities.AccountObstacles"}

// reachableMethods lists all that a front end can call: the fleet's own methods, and those of each of its services.
func reachableMethods() (names []string) {
	for method := range reflect.TypeFor[*fleet.Fleet]().Methods() {
		names = append(names, method.Name)
	}
	for service := range reflect.TypeFor[fleet.Fleet]().Fields() {
		for method := range service.Type.Methods() {
			if service.IsExported() {
				names = append(names, service.Name+"."+method.Name)
			}
		}
	}
	return names
}

func TestEachRoleAgainstEachAction(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy("scaling: {instances: 2}")
		b.scan(9)
		b.db.Settings().Routes = []model.Route{{Name: "hook", Teams: []string{"default"}, Envs: []string{"dev"}}}
		b = b.under(policy.Policy{Approval: policy.Approval{Destructive: true}})
		b.check(errorOf(b.Automation.SetExpiry(ctx, admin, "dev", "pool", model.ExpiryParks, model.Deadline{In: 2 * time.Hour})))
		b.tick(time.Minute)
		run, runErr := b.ask(lead, "pool", model.OpDestroy)
		scan, scanErr := b.Scans.Request(ctx, lead, "dev", "pool")
		token, _, err := b.Accounts.CreateToken(ctx, lead, accounts.TokenRequest{Name: "ci", Role: "developer"})
		b.want(runErr == nil && scanErr == nil && err == nil, "%v, %v, %v", runErr, scanErr, err)
		actions := b.actions(ctx, run.ID, scan.ID, token.ID, b.nextDelivery().ID)

		// So nothing that is meant for Stoker's own workers is within a front end's reach, either.
		for _, name := range reachableMethods() {
			if _, covered := actions[name]; !covered && !slices.Contains(teamless, name) {
				b.t.Errorf("%s is not in the table", name)
			}
		}

		elsewhere := person("elsewhere", model.Approver, "default")
		elsewhere.Envs = []string{"prod"}
		type who struct {
			model.Actor
			role model.Role
		}
		everyone := []who{
			{model.Actor{}, ""}, {person("outsider", model.Approver, "vision"), ""}, {elsewhere, ""},
			{person("finance", model.Viewer, model.AllTeams), model.Viewer},
			{person("viewer", model.Viewer, "default"), model.Viewer}, {proposer, model.Proposer},
			{developer, model.Developer}, {approver, model.Approver}, {admin, model.Admin},
		}
		b.refused(errorOf(b.Stacks.Get(ctx, everyone[1].Actor, "dev", "pool")), model.NotFound)
		b.refused(errorOf(b.Stacks.Get(ctx, developer, "dev", "typo")), model.NotFound)
		b.want(slices.Equal(b.log(audit.Query{Action: "read"}), []string{"outsider read refused"}), "%v", b.log(audit.Query{}))
		for _, writes := range []bool{false, true} { // Reads first, while all is still there to be read.
			for _, name := range slices.Sorted(maps.Keys(actions)) {
				for _, w := range everyone {
					a := actions[name]
					if a.writes != writes {
						continue
					}
					if name == "Secrets.Delete" {
						b.check(b.Secrets.Set(ctx, admin, "dev", "pool", "spare", "value"))
					}
					err := a.try(w.Actor)
					denied := model.Is(err, model.Forbidden) || model.Is(err, model.NotFound) || model.Is(err, model.Unauthenticated)
					wantAllowed := w.role.Includes(a.least) || (w.role == model.Proposer && slices.Contains(openToProposers, name))
					if model.Is(err, model.Internal) || denied == wantAllowed {
						b.t.Errorf("%s by the %s %q gave the error %v, and its row and openToProposers say allowed=%t", name, w.role, w.Name, err, wantAllowed)
					} else if denied && writes && w.Name != "" {
						last, err := b.Audit.List(ctx, admin, audit.Query{}, "", 1)
						b.want(err == nil && last.Items[0].Actor == w.Name && last.Items[0].Result == model.Refused, "%s by %s left %+v", name, w.Name, last)
					}
				}
			}
		}
	})
}

func TestATokenHasNoMoreThanItsMaker(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b = b.under(policy.Policy{Approval: policy.Approval{Always: true}})
		create := func(actor model.Actor, r accounts.TokenRequest) (model.Token, error) {
			r.Name = " CI Deploy"
			token, secret, err := b.Accounts.CreateToken(ctx, actor, r)
			b.want(err != nil || (token.Name == "ci-deploy" && !strings.Contains(fmt.Sprint(token), secret[4:])), "%+v", token)
			return token, err
		}
		b.refused(errorOf(create(developer, accounts.TokenRequest{Role: "approver"})), model.Forbidden)
		b.refused(errorOf(create(approver, accounts.TokenRequest{Role: "admin"})), model.Forbidden)
		b.refused(errorOf(create(developer, accounts.TokenRequest{})), model.Invalid)
		b.refused(errorOf(create(developer, accounts.TokenRequest{Role: "viewer", Expires: model.Deadline{In: 400 * 24 * time.Hour}})), model.Invalid)
		parent, err := create(developer, accounts.TokenRequest{Role: "Developer", Envs: []string{"dev"}, Expires: model.Deadline{In: time.Hour}})
		b.check(err)
		bot := parent.Actor(developer)
		b.refused(errorOf(create(bot, accounts.TokenRequest{Role: "viewer", Envs: []string{"prod"}})), model.Forbidden)
		child, err := create(bot, accounts.TokenRequest{Role: "developer"})
		b.want(err == nil && child.ExpiresAt.Equal(parent.ExpiresAt) && slices.Equal(child.Envs, parent.Envs) && child.Maker == developer.Name, "%+v, %v", child, err)
		demoted := child.Actor(person("developer", model.Viewer, "default"))
		b.want(demoted.RoleIn("default") == model.Viewer && !child.Actor(person("developer", model.Approver, "vision")).HasRole(), "%+v", demoted)

		b.check(b.save(child.Actor(developer), "pool", "", ""))
		run, err := b.ask(child.Actor(developer), "pool", model.OpUp)
		b.check(err)
		b.check(b.Accounts.RevokeToken(ctx, developer, parent.ID))
		b.want(b.run(run.ID).Status == model.RunCancelled, "the run is %s", b.run(run.ID).Status)
		b.refused(errorOf(b.ask(child.Actor(developer), "pool", model.OpUp)), model.Unauthenticated)
	})
}

func TestTheAuditLogOutlivesAStackAndTakesAnyText(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b = b.under(policy.Policy{})
		b.check(b.save(developer, "pool", "", ""))
		b.check(b.Secrets.Set(ctx, developer, "dev", "pool", "key", "hunter2"))
		b.refused(b.save(developer, "pool", "", "regoin: x"), model.Invalid)
		b.clock.Add(int64(24 * time.Hour))
		b.check(b.Stacks.Forget(ctx, developer, "dev", "pool"))
		b.refused(b.Stacks.Forget(ctx, developer, "dev", "\x00\xff"+strings.Repeat("é", 1<<16)), model.NotFound)
		for query, want := range map[audit.Query]string{
			{Stack: "DEV/pool "}:                  "developer save succeeded, developer setSecret succeeded, developer save refused, developer forget succeeded",
			{Since: "2027-01-05"}:                 "developer forget succeeded, developer forget refused",
			{Until: "2027-01-04", Action: "SAVE"}: "developer save succeeded, developer save refused",
			{Result: "refused", Team: "default"}:  "developer save refused",
			{Actor: "someone@example.com"}:        "",
		} {
			got := strings.Join(b.log(query), ", ")
			b.want(got == want, "%+v: %s", query, got)
		}
		all, err := b.Audit.List(ctx, admin, audit.Query{}, "", 100)
		b.want(err == nil && len(fmt.Sprint(all)) < 2000 && !strings.Contains(fmt.Sprint(all), "hunter2"), "%v, %v", all, err)
		b.refused(errorOf(b.Audit.List(ctx, admin, audit.Query{Action: "deploi"}, "", 1)), model.Invalid)
	})
}
