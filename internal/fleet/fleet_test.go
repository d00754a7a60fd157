package fleet_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/fleet/configuration"
	"github.com/stoker/stoker/internal/fleet/executions"
	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/settings"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/worker"
	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/install/keys"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/test/await"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/internal/test/pgtest"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		pgtest.Stop()
		os.Exit(code)
	}))
}

var admin = model.Actor{Name: "admin", Admin: true}

// bench is a fleet with no workers: the test plays their part.
type bench struct {
	*fleet.Fleet
	t       testing.TB
	replica *string
	db      *txn.DB
	address string
	// clock is the time since a Monday at noon.
	clock *atomic.Int64
}

func onBoth(t *testing.T, test func(bench)) {
	t.Helper()
	migrated.OnBoth(t, func(t pgtest.Trial) { test(newBench(t.T, t.Address)) })
}

func newBench(t testing.TB, address string) bench {
	t.Helper()
	b := bench{t: t, address: address, replica: new("first"), clock: new(atomic.Int64)}
	db, err := store.Open(t.Context(), address)
	b.check(err)
	t.Cleanup(func() { b.check(db.Close()) })
	key, err := keys.OpenMaster(t.Context(), db, "", filepath.Join(t.TempDir(), "master.key"))
	b.check(err)
	b.db = &txn.DB{
		Store: db,
		Clock: func() time.Time {
			return time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC).Add(time.Duration(b.clock.Load()))
		},
	}
	b.db.Use(&settings.Settings{
		Catalog: spec.DefaultCatalog(), Key: key, Clouds: map[string]*cloudrun.Client{},
		Environments: []model.Environment{{Name: "dev", Project: "acme"}, {Name: "prod", Project: "acme-prod"}},
	})
	b.Fleet, err = openFleet(t.Context(), b.db)
	b.check(err)
	b.check(worker.Join(t.Context(), b.db, *b.replica, time.Hour))
	return b
}

// openFleet opens a fleet that has no config file.
func openFleet(ctx context.Context, db *txn.DB) (*fleet.Fleet, error) {
	refuse := func(model.ConfigFiles) (configuration.Candidate, error) {
		return nil, errors.New("this fleet takes no file")
	}
	return fleet.Open(ctx, db, configuration.NewReloader(db, configuration.Source{Parse: refuse}, "host"))
}

// over returns a handle on a database that has a copy of the bench's settings.
func (b bench) over(db *store.Store) *txn.DB {
	other := &txn.DB{Store: db, Clock: b.db.Clock}
	other.Use(new(*b.db.Settings()))
	return other
}

// die lets the replica's lease run out, and has another take over.
func (b bench) die() {
	b.t.Helper()
	b.check(worker.Renew(b.t.Context(), b.db, *b.replica, 0))
	*b.replica = model.NewID()
	b.check(worker.Join(b.t.Context(), b.db, *b.replica, time.Hour))
	b.check(worker.Recover(b.t.Context(), b.db))
}

// lease is the one that start has taken for a run. It has the run's own id.
func (b bench) lease(id string) worker.Lease {
	return worker.NewLease(b.db, model.Lease{ID: id, ReplicaID: *b.replica, RunID: id})
}

func (b bench) start(id string) (*runtype.RunContext, error) {
	return b.lease(id).StartRun(b.t.Context())
}

func (b bench) run(id string) model.Run {
	b.t.Helper()
	run, err := b.RunLog.Get(b.t.Context(), admin, id)
	b.check(err)
	return run
}

func (b bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b bench) refused(err error, code model.Code) {
	b.t.Helper()
	if !model.Is(err, code) {
		b.t.Errorf("got %v, want a refusal as %s", err, code)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func (b bench) save(actor model.Actor, name, team, fields string) error {
	text := "{<<: {kind: workerPool, region: us-central1, gpu: {type: l4}, containers: [{image: i}]}, " + fields + "}"
	_, _, err := b.Specs.Save(b.t.Context(), actor, specs.SaveRequest{Env: "dev", Team: team, Source: spec.Source{Text: []byte(text), Name: name}})
	return err
}

func (b bench) stack() inventory.Stack {
	b.t.Helper()
	stack, err := b.Stacks.Get(b.t.Context(), admin, "dev", "pool")
	b.check(err)
	return stack
}

func (b bench) request(operation model.Operation) string {
	b.t.Helper()
	run, err := b.Runs.Start(b.t.Context(), admin, runs.Request{Env: "dev", Name: "pool", Operation: operation})
	b.check(err)
	return run.ID
}

// begin takes a new run to where its engine would write.
func (b bench) begin(operation model.Operation) string {
	b.t.Helper()
	id := b.request(operation)
	b.check(errorOf(b.start(id)))
	b.check(b.lease(id).BeginChange(b.t.Context()))
	return id
}

func (b bench) succeed(id, liveUID string) {
	b.t.Helper()
	seen := model.LiveResource{UID: liveUID}
	if liveUID != "" {
		seen.Key = b.stack().ResourceKey
	}
	b.check(b.lease(id).FinishRun(b.t.Context(), runtype.Outcome{Status: model.RunSucceeded, Resource: &seen}))
}

func TestAnotherTeamsStackIsAsIfAbsent(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b = b.under(policy.Policy{})
		member := model.Actor{Name: "member", Roles: map[string]model.Role{"speech": model.Developer}}
		b.check(b.save(member, "pool", "speech", ""))
		b.check(b.Secrets.Set(ctx, member, "dev", "pool", "token", "value"))
		id := b.request(model.OpPreview)
		b.check(errorOf(b.RunLog.Get(ctx, member, id)))

		for _, outsider := range []model.Actor{{}, {Name: "outsider", Roles: map[string]model.Role{"vision": model.Developer}}} {
			_, _, eventsErr := b.RunLog.Events(ctx, outsider, id)
			_, _, cloneErr := b.Specs.Clone(ctx, outsider, "dev", "pool", specs.CloneTarget{Name: "copy", Team: "vision"})
			for _, err := range []error{
				errorOf(b.Stacks.Get(ctx, outsider, "dev", "pool")),
				errorOf(b.Specs.Version(ctx, outsider, "dev", "pool", 1)),
				errorOf(b.RunLog.List(ctx, outsider, "dev", "pool", "", 10)),
				errorOf(b.Runs.Start(ctx, outsider, runs.Request{Env: "dev", Name: "pool", Operation: model.OpDestroy})),
				errorOf(b.Runs.Cancel(ctx, outsider, id, true)),
				errorOf(b.RunLog.Await(ctx, outsider, id, nil, func(model.Run) bool { return true })),
				b.RunLog.Follow(ctx, outsider, id, 0, func(model.Run, []model.Event) error { return model.Errorf(model.Internal, "delivered") }),
				b.Stacks.Forget(ctx, outsider, "dev", "pool"),
				errorOf(b.Secrets.List(ctx, outsider, "dev", "pool")),
				b.Secrets.Set(ctx, outsider, "dev", "pool", "token", "value"),
				b.Secrets.Delete(ctx, outsider, "dev", "pool", "token"),
				errorOf(b.Executions.Start(ctx, outsider, executions.Request{Env: "dev", Name: "pool"})),
				errorOf(b.Executions.List(ctx, outsider, "dev", "pool", "", 10)),
				errorOf(b.Executions.Cancel(ctx, outsider, "dev", "pool", "a")),
				cloneErr,
				eventsErr,
			} {
				b.refused(err, model.NotFound)
			}
			if b.save(outsider, "pool", "", "") == nil || b.save(outsider, "new", "speech", "") == nil {
				b.t.Errorf("%q saved for another team", outsider.Name)
			}
			page, err := b.Stacks.List(ctx, outsider, inventory.Query{Limit: 10})
			b.check(err)
			totals, err := b.Stacks.Totals(ctx, outsider)
			if len(page.Items) > 0 || totals.Stacks > 0 || err != nil {
				b.t.Errorf("%q sees %v and %v (%v)", outsider.Name, page, totals, err)
			}
		}
	})
}

func TestNoTwoStacksNameOneResource(t *testing.T) {
	onBoth(t, func(b bench) {
		b.check(b.save(admin, "pool", "", ""))
		b.refused(b.save(admin, "twin", "", "resourceName: pool"), model.Conflict)
		b.refused(b.save(admin, "twin", "", "resourceName: pool, kind: service"), model.Conflict)
		b.check(b.save(admin, "twin", "", "resourceName: pool, region: us-east4"))
		b.refused(b.save(admin, "twin", "", "resourceName: pool"), model.Conflict)
	})
}

func TestAStackCannotLoseSightOfItsResource(t *testing.T) {
	onBoth(t, func(b bench) {
		b.check(b.save(admin, "pool", "", ""))
		wantHeld := func() {
			b.t.Helper()
			for _, move := range []string{"region: us-east4", "kind: service", "resourceName: other"} {
				b.refused(b.save(admin, "pool", "", move), model.Conflict)
			}
			b.refused(b.Stacks.Forget(b.t.Context(), admin, "dev", "pool"), model.Conflict)
		}
		queued := b.request(model.OpUp)
		wantHeld()
		b.check(errorOf(b.Runs.Cancel(b.t.Context(), admin, queued, false)))
		b.begin(model.OpUp)
		b.die()
		wantHeld()
		b.succeed(b.begin(model.OpUp), "uid")
		b.refused(b.save(admin, "pool", "", "kind: service"), model.Conflict)
		b.refused(b.Stacks.Forget(b.t.Context(), admin, "dev", "pool"), model.Conflict)

		destroy := b.begin(model.OpDestroy)
		if intent := b.stack().Intent; intent != model.IntentAbsent {
			b.t.Errorf("during a destroy the intent is %s", intent)
		}
		b.succeed(destroy, "")
		b.check(b.save(admin, "pool", "", "region: us-east4"))
		b.check(b.Stacks.Forget(b.t.Context(), admin, "dev", "pool"))
		b.refused(errorOf(b.RunLog.Get(b.t.Context(), admin, destroy)), model.NotFound)
	})
}

func TestAnUnfinishedUpCountsAtItsDearest(t *testing.T) {
	onBoth(t, func(b bench) {
		b.check(b.save(admin, "pool", "", "scaling: {instances: 3}"))
		b.succeed(b.begin(model.OpUp), "uid")
		b.check(b.save(admin, "pool", "", "scaling: {instances: 1}"))
		cutOff := b.begin(model.OpUp)
		b.die()

		run := b.run(cutOff)
		if s := b.stack(); run.Status != model.RunInterrupted || s.Status != model.StackIncomplete || s.AppliedVersion != 1 || s.Footprint.GPUsMax != 3 || !s.NeedsRepair.Has(model.RepairState) {
			b.t.Errorf("the run is %s, and the stack %+v", run.Status, s.Stack)
		}
		b.succeed(b.begin(model.OpUp), "uid")
		if s := b.stack(); s.AppliedVersion != 2 || s.Footprint.GPUsMax != 1 {
			b.t.Errorf("the stack is %+v", s.Stack)
		}
	})
}

func TestRunsGoOneAtATimeWithTheVersionTheyWereGiven(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.check(b.save(admin, "pool", "", "scaling: {instances: 1}"))
		first, second := b.request(model.OpPreview), b.request(model.OpUp)
		b.check(b.save(admin, "pool", "", "scaling: {instances: 9}"))

		b.refused(errorOf(b.start(second)), model.Conflict)
		b.check(errorOf(b.start(first)))
		for _, id := range []string{first, second} {
			b.refused(errorOf(worker.NewLease(b.db, model.Lease{ID: "another", ReplicaID: *b.replica, RunID: id}).StartRun(ctx)), model.Conflict)
		}
		b.succeed(first, "")
		b.refused(errorOf(b.Runs.Cancel(ctx, admin, first, false)), model.Conflict)
		assignment, err := b.start(second)
		b.check(err)
		if count := *assignment.Spec.Scaling.Instances; count != 1 {
			b.t.Errorf("the run got a later draft, with %d instances", count)
		}

		for range 49 {
			b.request(model.OpPreview)
		}
		b.refused(errorOf(b.Runs.Start(ctx, admin, runs.Request{Env: "dev", Name: "pool", Operation: model.OpPreview})), model.Busy)
	})
}

func TestRepeatsOfARequestMakeOneRun(t *testing.T) {
	onBoth(t, func(b bench) {
		b.check(b.save(admin, "pool", "", ""))
		request := runs.Request{Env: "dev", Name: "pool", Operation: model.OpUp, IdempotencyKey: "key"}
		var repeats sync.WaitGroup
		for range 8 {
			repeats.Go(func() {
				if _, err := b.Runs.Start(b.t.Context(), admin, request); err != nil {
					b.t.Error(err)
				}
			})
		}
		await.Return(b.t, "the requests are answered", repeats.Wait)
		request.Operation = model.OpDestroy
		b.refused(errorOf(b.Runs.Start(b.t.Context(), admin, request)), model.Invalid)
		if runs, err := b.RunLog.List(b.t.Context(), admin, "dev", "pool", "", 10); len(runs.Items) != 1 {
			b.t.Errorf("got %v, %v", runs, err)
		}
	})
}

func TestEveryFollowerGetsEveryEventOnce(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.check(b.save(admin, "pool", "", ""))
		id := b.begin(model.OpUp)

		var followers sync.WaitGroup
		var want []string
		followed := make([][]string, 12)
		for i := range followed {
			followers.Go(func() {
				err := b.RunLog.Follow(ctx, admin, id, 2, func(_ model.Run, events []model.Event) error {
					for _, e := range events {
						followed[i] = append(followed[i], strconv.Itoa(e.ID)+" "+e.Line)
					}
					return nil
				})
				if err != nil {
					b.t.Error(err)
				}
			})
			batch := make([]model.Event, i*i)
			for j := range batch {
				batch[j].Line = "line " + strconv.Itoa(len(want))
				want = append(want, strconv.Itoa(len(want)+3)+" "+batch[j].Line)
			}
			b.check(b.lease(id).Record(ctx, batch))
		}
		b.succeed(id, "uid")
		await.Return(b.t, "the followers end", followers.Wait)
		want = append(want, strconv.Itoa(len(want)+3)+" ")
		for _, got := range followed {
			if diff := cmp.Diff(want, got); diff != "" {
				b.t.Fatal(diff)
			}
		}
		b.refused(b.lease(id).Record(ctx, make([]model.Event, 1)), model.Conflict)
	})
}

func TestATypedSecretOpensOnlyForWhoTypedIt(t *testing.T) {
	t.Parallel()
	b := newBench(t, migrated.SQLite(t))
	wrapped := b.Secrets.Wrap(admin, "value")
	got := []string{b.Secrets.Unwrap(admin, wrapped), b.Secrets.Unwrap(model.Actor{Name: "other"}, wrapped), b.Secrets.Unwrap(admin, wrapped[1:]), newBench(t, migrated.SQLite(t)).Secrets.Unwrap(admin, wrapped)}
	if diff := cmp.Diff([]string{"value", "", "", ""}, got); diff != "" {
		t.Error(diff)
	}
}

func TestASpecIsSavedWithItsSecretsOrNotAtAll(t *testing.T) {
	onBoth(t, func(b bench) {
		_, _, err := b.Specs.Save(b.t.Context(), admin, specs.SaveRequest{
			Env: "dev", Secrets: map[string]string{"token": ""},
			Source: spec.Source{Text: []byte("{kind: job, name: pool, region: us-central1, containers: [{image: i, secretEnv: {T: {stored: token}}}]}")},
		})
		b.refused(err, model.Invalid)
		b.refused(errorOf(b.Stacks.Get(b.t.Context(), admin, "dev", "pool")), model.NotFound)
	})
}
