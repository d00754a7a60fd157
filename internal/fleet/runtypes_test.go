package fleet_test

import (
	"cmp"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/stoker/stoker/internal/fleet/audit"
	"github.com/stoker/stoker/internal/fleet/findings"
	"github.com/stoker/stoker/internal/fleet/ownership"
	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/shortcuts"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/sandbox/emulator"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/programs/spec"
)

var updateGolden = flag.Bool("update", false, "Write testdata/runtypes.golden from what the code does now.")

// runTypeCase brings about one type of run on dev/pool.
type runTypeCase struct {
	// prepare runs before any policy applies.
	prepare func(bench)
	// request asks for the run as an actor. It is nil for a run that only Stoker starts.
	request func(bench, model.Actor) error
	// after is how much time must pass before Stoker starts the run by itself.
	after time.Duration
}

// withDraft deploys versions 1 and 2 of a pool with 2 instances, and saves version 3 as a draft.
func withDraft(b bench) {
	b.deployAs("rev-1", "scaling: {instances: 2}, containers: [{image: 'i:1'}]")
	b.deployAs("rev-2", "scaling: {instances: 2}, containers: [{image: 'i:2'}]")
	b.check(b.save(admin, "pool", "", "scaling: {instances: 3}, containers: [{image: 'i:3'}]"))
}

// withDraftAnd is withDraft, followed by a run that succeeds.
func withDraftAnd(request func(bench) (model.Run, error)) func(bench) {
	return func(b bench) {
		withDraft(b)
		b.carryOut(b.accepted(request(b)), "rev-3")
	}
}

// withDrift has a scan find the deployed pool with a count and an image.
func withDrift(instances int, image string) func(bench) {
	return func(b bench) {
		withDraft(b)
		live := b.stack().Spec
		live.Containers[0].Image = image
		live.Labels = map[string]string{"stoker-stack": b.stack().ID}
		capacity := model.Capacity{Instances: instances, Source: model.FromSpec}
		b.see(model.Observation{Workload: &model.LiveWorkload{Spec: live, Capacity: capacity, Revision: "rev-2"}})
	}
}

// withIdleGPUs has the metrics confirm that a stack is still idle when its warning has run out.
func withIdleGPUs(fields string) func(bench) {
	return func(b bench) {
		b.deployAs("rev-1", fields)
		stack := b.stack().Stack
		stack.Idle = &model.Idleness{SwitchOffAt: b.Now(), ConfirmedAt: b.Now(), Through: b.Now()}
		b.check(b.db.Write(b.t.Context(), func(tx *txn.Tx) error { return tx.SaveStack(b.t.Context(), stack) }))
	}
}

func withExpiry(action model.ExpiryAction) func(bench) {
	return func(b bench) {
		withDraft(b)
		b.check(errorOf(b.Automation.SetExpiry(b.t.Context(), admin, "dev", "pool", action, model.Deadline{In: time.Hour})))
	}
}

var withCanary = withDraftAnd(func(b bench) (model.Run, error) {
	return b.Shortcuts.DeployImages(b.t.Context(), admin, ask, map[string]string{"": "i:4"}, new(10))
})

// withLivePool makes a pool named pool in an emulator, and connects an environment to it.
func withLivePool(b bench, env model.Environment, labels string) {
	api, err := emulator.Open(b.t.TempDir(), 0)
	b.check(err)
	google := httptest.NewServer(api)
	b.t.Cleanup(google.Close)
	env.EmulatorURL = google.URL
	client, err := cloudrun.New(b.t.Context(), env)
	b.check(err)
	b.t.Cleanup(func() { b.check(client.Close()) })
	b.db.Settings().Clouds[env.Name] = client

	pool := `{"labels": {` + labels + `}, "scaling": {"manualInstanceCount": 1}, "template": {"containers": [{"image": "i:9"}]}}`
	address := google.URL + "/v2/projects/" + env.Project + "/locations/us-central1/workerPools?workerPoolId=pool"
	request, err := http.NewRequestWithContext(b.t.Context(), http.MethodPost, address, strings.NewReader(pool))
	b.check(err)
	request.Header.Set("Authorization", "Bearer "+cloudrun.EmulatorToken)
	reply, err := google.Client().Do(request)
	b.check(err)
	b.check(reply.Body.Close())
	b.want(reply.StatusCode == http.StatusOK, "the emulator answered %s", reply.Status)
}

// withSourceInProd deploys prod/pool, from which dev/pool can be promoted.
func withSourceInProd(b bench) {
	ctx := b.t.Context()
	withDraft(b)
	source := spec.Source{Name: "pool", Text: []byte("{kind: workerPool, region: us-central1, containers: [{image: 'i:9'}]}")}
	stack, _, err := b.Specs.Save(ctx, admin, specs.SaveRequest{Env: "prod", Source: source})
	b.check(err)
	withLivePool(b, b.db.Settings().Environments[1], `"stoker-stack": "`+stack.ID+`"`)
	b.carryOut(b.accepted(b.Runs.Start(ctx, admin, runs.Request{Env: "prod", Name: "pool", Operation: model.OpUp})), "rev-9")
}

func requestOperation(operation model.Operation) func(bench, model.Actor) error {
	return func(b bench, actor model.Actor) error { return errorOf(b.ask(actor, "pool", operation)) }
}

func requestScale(instances int, while time.Duration) func(bench, model.Actor) error {
	return func(b bench, actor model.Actor) error {
		return errorOf(b.Scaling.Scale(b.t.Context(), actor, ask, instances, while))
	}
}

func requestRevert(b bench, actor model.Actor) error {
	return errorOf(b.Findings.Revert(b.t.Context(), actor, findings.Selection{RunTarget: ask}))
}

func requestRollback(b bench, actor model.Actor) error {
	return errorOf(b.Shortcuts.RollBack(b.t.Context(), actor, shortcuts.Rollback{RunTarget: ask}))
}

// runTypeCases has at least one case for each legal pair of operation and cause.
var runTypeCases = map[string]runTypeCase{
	"preview":    {prepare: withDraft, request: requestOperation("preview")},
	"deploy":     {prepare: withDraft, request: requestOperation("up")},
	"refresh":    {prepare: withDraft, request: requestOperation("refresh")},
	"destroy":    {prepare: withDraft, request: requestOperation("destroy")},
	"deep check": {prepare: withDraft, request: requestOperation("drift")},
	"daily check": {
		prepare: func(b bench) {
			withDraft(b)
			b.tick(0)
		},
		after: 48 * time.Hour,
	},
	"expiry that destroys": {prepare: withExpiry(model.ExpiryDestroys), after: time.Hour},
	"expiry that parks":    {prepare: withExpiry(model.ExpiryParks), after: time.Hour},
	"idle pool":            {prepare: withIdleGPUs("scaling: {instances: 2}"), after: time.Second},
	"idle service":         {prepare: withIdleGPUs("kind: service, scaling: {min: 1, max: 2}"), after: time.Second},
	"scale up":             {prepare: withDraft, request: requestScale(4, 0)},
	"scale down":           {prepare: withDraft, request: requestScale(1, 0)},
	"override up":          {prepare: withDraft, request: requestScale(4, time.Hour)},
	"override down":        {prepare: withDraft, request: requestScale(1, time.Hour)},
	"end of an override": {
		prepare: withDraftAnd(func(b bench) (model.Run, error) { return b.Scaling.Scale(b.t.Context(), admin, ask, 4, time.Hour) }),
		after:   time.Hour,
	},
	"edge of a schedule": {
		prepare: func(b bench) {
			b.deployAs("rev-1", "scaling: {instances: 1}, schedule: {timeZone: UTC, windows: [{days: [mon], from: '13:00', to: '18:00', instances: 3}]}")
		},
		after: time.Hour,
	},
	"autoscale": {
		prepare: func(b bench) {
			b.deployAs("rev-1", "scaling: {max: 8, backlog: {reported: true}}, schedule: {timeZone: UTC, windows: [{from: '13:00', min: 2}]}")
			b.tick(0)
		},
		after: time.Hour,
	},
	"count restored after a failed raise": {
		prepare: func(b bench) {
			withDraft(b)
			b.accepted(b.Scaling.Scale(b.t.Context(), admin, ask, 4, 0))
			b.work(model.RunFailed)
		},
		after: time.Second,
	},
	"park": {
		prepare: withDraft,
		request: func(b bench, actor model.Actor) error { return errorOf(b.Scaling.Park(b.t.Context(), actor, ask)) },
	},
	"resume": {
		prepare: withDraftAnd(func(b bench) (model.Run, error) { return b.Scaling.Park(b.t.Context(), admin, ask) }),
		request: func(b bench, actor model.Actor) error { return errorOf(b.Scaling.Resume(b.t.Context(), actor, ask)) },
	},
	"revert of a higher count": {prepare: withDrift(5, "i:2"), request: requestRevert},
	"revert of a lower count":  {prepare: withDrift(1, "i:2"), request: requestRevert},
	"revert of an image":       {prepare: withDrift(2, "i:7"), request: requestRevert},
	"adopt drift": {
		prepare: withDrift(5, "i:2"),
		request: func(b bench, actor model.Actor) error {
			return errorOf(b.Findings.Adopt(b.t.Context(), actor, findings.Selection{RunTarget: ask}))
		},
	},
	"accept drift": {
		prepare: withDrift(5, "i:2"),
		request: func(b bench, actor model.Actor) error {
			return errorOf(b.Findings.Accept(b.t.Context(), actor, findings.Selection{RunTarget: ask}, model.Deadline{In: time.Hour}))
		},
	},
	"import": {
		prepare: func(b bench) { withLivePool(b, b.db.Settings().Environments[0], "") },
		request: func(b bench, actor model.Actor) error {
			live := ownership.Location{Env: "dev", Kind: "workerPool", Region: "us-central1"}
			return errorOf(b.Ownership.Import(b.t.Context(), actor, ownership.ImportRequest{Location: live, Name: "pool"}))
		},
	},
	"image": {
		prepare: withDraft,
		request: func(b bench, actor model.Actor) error { return errorOf(b.ship(actor, "", "i:4")) },
	},
	"image as a canary": {
		prepare: withDraft,
		request: func(b bench, actor model.Actor) error {
			return errorOf(b.Shortcuts.DeployImages(b.t.Context(), actor, ask, map[string]string{"": "i:4"}, new(10)))
		},
	},
	"redeploy": {
		prepare: withDraft,
		request: func(b bench, actor model.Actor) error {
			return errorOf(b.Shortcuts.Redeploy(b.t.Context(), actor, ask, nil))
		},
	},
	"promote": {
		prepare: withSourceInProd,
		request: func(b bench, actor model.Actor) error {
			return errorOf(b.Shortcuts.Promote(b.t.Context(), actor, ask, "prod/pool", nil))
		},
	},
	"rollback": {prepare: withDraft, request: requestRollback},
	"rollback of two steps": {
		prepare: withDraftAnd(func(b bench) (model.Run, error) { return b.ship(admin, "", "i:4") }),
		request: func(b bench, actor model.Actor) error {
			return errorOf(b.Shortcuts.RollBack(b.t.Context(), actor, shortcuts.Rollback{RunTarget: ask, Revision: "rev-1"}))
		},
	},
	"rollback of a job": {
		prepare: func(b bench) {
			b.deployAs("", "kind: job, containers: [{image: 'i:1'}]")
			b.deployAs("", "kind: job, containers: [{image: 'i:2'}]")
		},
		request: requestRollback,
	},
	"canary share": {
		prepare: withCanary,
		request: func(b bench, actor model.Actor) error {
			return errorOf(b.Shortcuts.MoveCanary(b.t.Context(), actor, shortcuts.CanaryMove{RunTarget: ask, Percent: 50}))
		},
	},
	"canary finish": {
		prepare: withCanary,
		request: func(b bench, actor model.Actor) error {
			return errorOf(b.Shortcuts.MoveCanary(b.t.Context(), actor, shortcuts.CanaryMove{RunTarget: ask, Type: runtype.CanaryFinish}))
		},
	},
	"canary abort": {
		prepare: withCanary,
		request: func(b bench, actor model.Actor) error {
			return errorOf(b.Shortcuts.MoveCanary(b.t.Context(), actor, shortcuts.CanaryMove{RunTarget: ask, Type: runtype.CanaryAbort}))
		},
	},
}

// TestEachTypeOfRun pins who may ask for each type of run, how it is queued, and what it does to its stack.
// After a change that is meant, run it with -update and read the diff.
func TestEachTypeOfRun(t *testing.T) {
	t.Parallel()
	const path = "testdata/runtypes.golden"
	var sections []string
	for name, c := range runTypeCases {
		sections = append(sections, c.describe(t, name))
	}
	slices.Sort(sections)
	got := strings.Join(sections, "\n")
	for _, each := range runtype.All() {
		if name := fmt.Sprintf("%s/%s:", each.Operation, each.Cause); !strings.Contains(got, name) {
			t.Errorf("runTypeCases has no case for %s", name)
		}
	}
	if *updateGolden {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := gocmp.Diff(string(want), got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func (c runTypeCase) describe(t *testing.T, name string) string {
	t.Helper()
	// With an approval the run is stored for every type. Without one, drift is adopted and accepted at once.
	guarded := c.newBench(t).under(always)
	role := c.start(guarded)
	run := guarded.lastRun()
	approval := "none"
	switch {
	case run.Status == model.RunAwaitingApproval:
		approval = "at once"
	case run.Approval != nil:
		approval = "after a preview"
	}
	plain := c.newBench(t)
	outcomes := slices.Concat(c.describeOutcome(plain, model.RunSucceeded), c.describeOutcome(c.newBench(t), model.RunFailed))
	if c.request == nil { // Where a destroy needs approval, an expiry only parks.
		run = plain.lastRun()
	}
	lines := append([]string{
		fmt.Sprintf("%s/%s: %s", run.Operation, run.Cause, name),
		"role:       " + role,
		"approval:   " + approval,
	}, outcomes...)
	return strings.Join(lines, "\n  ") + "\n"
}

func (c runTypeCase) newBench(t *testing.T) bench {
	t.Helper()
	b := newBench(t, migrated.SQLite(t))
	c.prepare(b)
	return b
}

// start brings the run about, and returns the least role that may ask for it.
func (c runTypeCase) start(b bench) string {
	if c.request == nil {
		b.tick(c.after)
		return "Stoker itself"
	}
	for _, actor := range []model.Actor{person("viewer", model.Viewer, "default"), developer, approver, admin} {
		if err := c.request(b, actor); !model.Is(err, model.Forbidden) {
			b.check(err)
			return string(actor.RoleIn("default"))
		}
	}
	return "nobody"
}

// describeOutcome plays the worker of a run that ends with a status.
func (c runTypeCase) describeOutcome(b bench, status model.RunStatus) (lines []string) {
	ctx := b.t.Context()
	b = b.under(b.db.Settings().Policies["dev"])
	before := b.facts()
	c.start(b)
	run := b.lastRun()
	if run.Status != model.RunQueued {
		if status != model.RunSucceeded {
			return nil
		}
		return []string{"with no run: " + changedFacts(before, b.facts()), "audit:      " + b.lastEntry()}
	}
	a, err := b.start(run.ID)
	b.check(err)
	outcome := runtype.Outcome{Status: status, Capacity: a.Run.Capacity}
	if runtype.Writes(a.Run) {
		b.check(b.lease(run.ID).BeginChange(ctx))
	}
	during := b.facts()
	if status == model.RunSucceeded {
		outcome.Pin = a.Pin(a.Stack.Back(0).Revision)
		outcome.Resource = &model.LiveResource{UID: "uid", Key: a.Stack.ResourceKey}
		if a.Spec.Kind != spec.KindJob {
			outcome.Outputs = map[string]string{"readyRevision": "rev-new"}
		}
		if a.Type().Destroys {
			outcome.Resource = &model.LiveResource{}
		}
	}
	b.check(b.lease(run.ID).FinishRun(ctx, outcome))
	if status != model.RunSucceeded {
		return []string{"on failure: " + changedFacts(before, b.facts())}
	}
	run = b.run(run.ID)
	return []string{
		"title:      " + runtype.Title(run) + ", " + words.RunOrigin(run),
		"lane:       " + cmp.Or(string(run.Lane), "main"),
		fmt.Sprintf("version:    %d (when it started, the applied one was %d)", run.Version, run.BaseVersion),
		"audit:      " + b.lastEntry(),
		"meanwhile:  " + changedFacts(before, during),
		"on success: " + changedFacts(before, b.facts()),
	}
}

func (b bench) lastRun() model.Run {
	b.t.Helper()
	all, err := b.db.Store.RunsAfter(b.t.Context(), model.Run{StackID: b.stack().ID})
	b.check(err)
	return all[len(all)-1]
}

func (b bench) lastEntry() string {
	page, err := b.Audit.List(b.t.Context(), admin, audit.Query{}, "", 1)
	b.check(err)
	entry := page.Items[0]
	return strings.TrimSpace(fmt.Sprint(entry.Actor, " ", entry.Action, " ", entry.Result, ". ", entry.Detail))
}

// facts lists what a run may change of dev/pool, each as NAME=VALUE. A stack that does not exist has zero values.
func (b bench) facts() []string {
	s, err := b.db.Store.Stack(b.t.Context(), "dev", "pool")
	if !model.Is(err, model.NotFound) {
		b.check(err)
	}
	var repair, rollbackPoints []string
	for name, part := range map[string]model.Repair{"state": model.RepairState, "count": model.RepairCount, "split": model.RepairSplit} {
		if s.NeedsRepair.Has(part) {
			repair = append(repair, name)
		}
	}
	slices.Sort(repair)
	for _, point := range s.RollbackPoints {
		rollbackPoints = append(rollbackPoints, fmt.Sprint(point.Revision, "@", point.Version))
	}
	pin := "none"
	if s.Pin != nil {
		pin = fmt.Sprintf("%s+%d%%", s.Pin.Revision, s.Pin.Percent)
	}
	return []string{
		fmt.Sprint("status=", s.Status), fmt.Sprint("intent=", s.Intent),
		fmt.Sprint("applied=", s.AppliedVersion), fmt.Sprint("latest=", s.Version),
		fmt.Sprint("count=", s.Capacity), fmt.Sprint("gpus=", s.Footprint.GPUsMax),
		fmt.Sprint("override=", s.Override != nil), fmt.Sprint("expiry=", s.Expiry != nil), fmt.Sprint("lowering=", s.Lowering != nil),
		fmt.Sprint("needsRepair=", repair), "pin=" + pin, fmt.Sprint("rollbackPoints=", rollbackPoints),
		fmt.Sprint("drift=", model.Paths(s.Drift.Open())), fmt.Sprint("deepChecked=", !s.Drift.DeepCheckedAt.IsZero()),
		fmt.Sprint("failures=", s.Failures),
	}
}

func changedFacts(before, after []string) string {
	changed := slices.DeleteFunc(after, func(fact string) bool { return slices.Contains(before, fact) })
	return cmp.Or(strings.Join(changed, " "), "no change")
}
