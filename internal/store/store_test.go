package store

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/test/await"
	"github.com/stoker/stoker/internal/test/pgtest"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

func TestMain(m *testing.M) {
	defer pgtest.Stop()
	m.Run()
}

var (
	moment    = time.UnixMilli(1_800_000_000_123).UTC()
	everyTeam = StackFilter{Actor: model.Actor{Name: "admin", Admin: true}}
)

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// found makes a query's two results one, which fails the comparison if there was an error.
func found[T any](value T, err error) any {
	if err != nil {
		return err.Error()
	}
	return value
}

func same(t testing.TB, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s:\n%s", what, diff)
	}
}

func open(t testing.TB, address string) *Store {
	t.Helper()
	s, err := Open(t.Context(), address)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// atFormat makes the database as an earlier release would.
func atFormat(t pgtest.Trial, format int) *Store {
	t.Helper()
	check(t, makeFile(t.Address))
	s, err := Connect(t.Context(), t.Address)
	check(t, err)
	check(t, s.migrateTo(t.Context(), format))
	return s
}

func write(t testing.TB, s *Store, work func(context.Context, *Tx) error) {
	t.Helper()
	check(t, s.InTx(t.Context(), func(tx *Tx) error { return work(t.Context(), tx) }))
}

func addStack(t testing.TB, s *Store, name string) model.Stack {
	t.Helper()
	stack := model.Stack{
		ID: "id-" + name, Env: "dev", Name: name, Team: "speech", ResourceKey: model.ResourceKey("key-" + name), LiveKey: model.ResourceKey("held-" + name),
		Intent: model.IntentRunning, Status: model.StackFailed, Version: 1, AppliedVersion: 1, Outputs: map[string]string{"url": "ü\x00"},
		Spec: spec.Spec{Kind: spec.KindJob, Name: name}, HasResources: true, ResourceUID: "uid", StateCreated: true, StateSerial: 1 << 40, Rollout: 2,
		Footprint: model.Footprint{GPUsMin: 1, GPUsMax: 2, HourlyMin: 0.5, HourlyMax: 1.25, MonthlyMin: 365, MonthlyMax: 912.5}, CreatedAt: moment, UpdatedAt: moment,
	}
	write(t, s, func(ctx context.Context, tx *Tx) error {
		return errors.Join(tx.PutEnvironment(ctx, model.Environment{Name: "dev", Project: "acme"}), tx.InsertStack(ctx, stack),
			tx.InsertVersion(ctx, stack.ID, model.Version{Number: 1, Spec: stack.Spec, Authorship: model.WrittenBy("admin"), CreatedAt: moment}))
	})
	return stack
}

func addRun(t testing.TB, s *Store, stack model.Stack, id string, status model.RunStatus) model.Run {
	t.Helper()
	run := model.Run{
		ID: id, StackID: stack.ID, Env: stack.Env, StackName: stack.Name, Team: stack.Team, Operation: model.OpUp, Status: status, Version: 1,
		Actor: "admin", Via: model.ViaAPI, IdempotencyKey: "key-" + id, CreatedAt: moment,
	}
	if status.Ended() {
		run.MayHaveWritten, run.Cancellation, run.Disruption, run.Changes = true, model.CancelNow, model.Replaces, event.Changes{Replace: 1}
		run.Error, run.StartedAt, run.FinishedAt = &model.RunError{Code: "code", Fix: "mend"}, moment, moment
	}
	write(t, s, func(ctx context.Context, tx *Tx) error {
		err := errors.Join(tx.InsertRun(ctx, run), tx.AppendEvents(ctx, id, model.Event{Status: model.RunQueued}, model.Event{Status: status}))
		stored, readErr := tx.Run(ctx, id)
		run.Seq = stored.Seq
		return errors.Join(err, readErr, tx.InsertPlan(ctx, run, []byte{0, 0xff}))
	})
	return run
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	pgtest.OnBoth(t, func(t pgtest.Trial) {
		s, ctx := open(t, t.Address), t.Context()
		stack := addStack(t, s, "pool")
		run := addRun(t, s, stack, "run", model.RunFailed)
		secret := model.Secret{Name: "token", Sealed: "sealed", Edition: "2", Author: "admin", UpdatedAt: moment}
		session := model.Session{Hash: "hash", Credential: "credential", User: "user", ExpiresAt: moment.Add(time.Hour)}
		request := model.ExecutionRequest{StackID: stack.ID, Actor: "admin", Key: "key", Digest: "digest", Execution: "second"}
		write(t, s, func(ctx context.Context, tx *Tx) error {
			return errors.Join(tx.PutSecret(ctx, stack.ID, model.Secret{Name: "token"}), tx.PutSecret(ctx, stack.ID, secret),
				tx.MarkSecretsDeployed(ctx, stack.ID, []model.Secret{{Name: "token", Edition: "1", Sealed: "earlier"}}), tx.InsertSession(ctx, session, moment),
				tx.PutExecutionRequest(ctx, model.ExecutionRequest{StackID: stack.ID, Actor: "admin", Key: "key", Digest: "digest"}, moment),
				tx.PutExecutionRequest(ctx, request, moment))
		})
		secret.DeployedEdition, secret.DeployedSealed = "1", "earlier"
		same(t, "the stack", found(s.Stack(ctx, "dev", "pool")), stack)
		same(t, "by what it holds", found(s.StackOfResource(ctx, "held-pool")), stack)
		same(t, "the run", found(s.RunByKey(ctx, stack.ID, "admin", "key-run")), run)
		same(t, "the last attempt", found(s.LastAttempt(ctx, stack.ID)), run)
		same(t, "the plan", found(s.Plan(ctx, "run")), []byte{0, 0xff})
		same(t, "events", found(s.Events(ctx, "run", 1, 10)), []model.Event{{ID: 2, Status: model.RunFailed}})
		same(t, "secrets", found(s.Secrets(ctx, stack.ID)), []model.Secret{secret})
		same(t, "the request", found(s.ExecutionRequest(ctx, stack.ID, "admin", "key")), request)
		same(t, "a session", found(s.Session(ctx, "hash", moment)), session)
		same(t, "after its end", found(s.Session(ctx, "hash", moment.Add(time.Hour))), "There is no such session.")
		same(t, "totals", found(s.Totals(ctx, everyTeam.Actor)), model.Totals{Stacks: 1, Live: 1, NeedAttention: 1, Footprint: stack.Footprint})

		write(t, s, func(ctx context.Context, tx *Tx) error { return tx.DeleteStack(ctx, stack.ID) })
		same(t, "what a forgotten stack leaves", found(all(ctx, s.db, self[int],
			`SELECT 1 FROM runs UNION SELECT 2 FROM events UNION SELECT 3 FROM plans UNION SELECT 4 FROM secrets UNION SELECT 5 FROM versions`)), []int(nil))
	})
}

func TestTextSortsByBytesAndOddTextFindsNothing(t *testing.T) {
	pgtest.OnBoth(t, func(t pgtest.Trial) {
		s, ctx := open(t, t.Address), t.Context()
		for _, name := range []string{"ab", "a-c", "a0", "b"} {
			addStack(t, s, name)
		}
		for search, want := range map[string]string{"": "a0 ab b", "DEV/A": "a0 ab", "%": "", "a_": "", `\`: "", "\x00": "", "\xff": ""} {
			stacks, err := s.Stacks(ctx, StackFilter{Actor: model.Actor{Roles: map[string]model.Role{"speech": model.Developer}}, Search: search}, "dev", "a-c", 10)
			var names []string
			for _, stack := range stacks {
				names = append(names, stack.Name)
			}
			same(t, "a search for "+strconv.Quote(search), found(strings.Join(names, " "), err), want)
		}
		same(t, "an id with a NUL", found(s.Run(ctx, "a\x00")), "There is no such run.")
		if err := s.InTx(ctx, func(tx *Tx) error { return tx.PutSetting(ctx, "name", "\xff") }); !model.Is(err, model.Malformed) {
			t.Errorf("writing bytes that are no text: %v", err)
		}
	})
}

func TestAJobCommitsWithItsChangeOrNotAtAll(t *testing.T) {
	pgtest.OnBoth(t, func(t pgtest.Trial) {
		s := open(t, t.Address)
		for name, outcome := range map[string]error{"kept": nil, "dropped": errors.New("refused")} {
			err := s.InTx(t.Context(), func(tx *Tx) error {
				return errors.Join(tx.PutSetting(t.Context(), name, ""), tx.Enqueue(t.Context(), RunJob{RunID: name}), outcome)
			})
			if !errors.Is(err, outcome) {
				t.Fatal(err)
			}
		}
		same(t, "stored", found(all(t.Context(), open(t, t.Address).db, self[string], `SELECT name FROM settings UNION ALL SELECT args ->> 'runId' FROM river_job`)),
			[]string{"kept", "kept"})
	})
}

func TestTransactionsOfTwoProcessesTakeTurns(t *testing.T) {
	pgtest.OnBoth(t, func(t pgtest.Trial) {
		stores, ctx := []*Store{open(t, t.Address), open(t, t.Address)}, t.Context()
		var writers sync.WaitGroup
		for i := range 20 {
			writers.Go(func() {
				if err := stores[i%2].InTx(ctx, func(tx *Tx) error {
					marks, err := tx.Setting(ctx, "marks")
					return errors.Join(err, tx.PutSetting(ctx, "marks", marks+"x"))
				}); err != nil {
					t.Error(err)
				}
			})
		}
		await.Return(t, "the writers end", writers.Wait)
		same(t, "marks", found(stores[0].Setting(ctx, "marks")), strings.Repeat("x", 20))
	})
}

func TestReplicasThatStartAtOnceHearEachOther(t *testing.T) {
	t.Parallel()
	address, stores, errs := pgtest.Database(t), make([]*Store, 3), make([]error, 3)
	var starting sync.WaitGroup
	for i := range stores {
		starting.Go(func() { stores[i], errs[i] = Open(t.Context(), address) })
	}
	await.Return(t, "both have started", starting.Wait)
	check(t, errs...)
	wake, stop := stores[0].Listen("topic")
	defer stop()
	for range 3 { // One of them may be the signal with which listening begins.
		write(t, stores[1], func(_ context.Context, tx *Tx) error { tx.Announce("topic"); return nil })
		select {
		case <-wake:
		case <-time.After(time.Minute):
			t.Fatal("no signal came")
		}
	}
	expected, stopExpecting := stores[0].Listen(RunExpected)
	defer stopExpecting()
	check(t, stores[1].Signal(t.Context(), RunExpected))
	await.Return(t, "a signal without a transaction has come", func() { <-expected })
	check(t, stores[0].Close(), stores[1].Close(), stores[2].Close())
}

func TestALeaseNeedsALiveReplicaAndEndsWithIt(t *testing.T) {
	pgtest.OnBoth(t, func(t pgtest.Trial) {
		s, ctx := open(t, t.Address), t.Context()
		stack := addStack(t, s, "pool")
		run := addRun(t, s, stack, "run", model.RunRunning)
		write(t, s, func(ctx context.Context, tx *Tx) error {
			check(t, tx.InsertReplica(ctx, model.Replica{ID: "alive"}, time.Hour), tx.InsertReplica(ctx, model.Replica{ID: "silent"}, 0))
			for i, claim := range []struct {
				replica string
				granted bool
			}{{"silent", false}, {"unknown", false}, {"alive", true}, {"alive", false}} {
				same(t, "claim "+strconv.Itoa(i), found(tx.InsertLease(ctx, model.Lease{ID: strconv.Itoa(i), ReplicaID: claim.replica, StackID: stack.ID, RunID: "run"})), claim.granted)
			}
			return nil
		})
		check(t, s.RenewReplica(ctx, "alive", time.Hour))
		if err := s.RenewReplica(ctx, "silent", time.Hour); !model.Is(err, model.NotFound) {
			t.Errorf("renewing too late: %v", err)
		}
		same(t, "replicas", found(s.Replicas(ctx)), []model.Replica{{ID: "alive"}, {ID: "silent", Expired: true}})
		same(t, "unattended under a lease", found(s.UnattendedRuns(ctx)), []model.Run(nil))
		write(t, s, func(ctx context.Context, tx *Tx) error { return tx.DeleteReplica(ctx, "alive") })
		same(t, "unattended without", found(s.UnattendedRuns(ctx)), []model.Run{run})
	})
}

func TestWorkIsUnattendedOnlyWhileNoJobWaitsForIt(t *testing.T) {
	pgtest.OnBoth(t, func(t pgtest.Trial) {
		s, ctx := open(t, t.Address), t.Context()
		stack := addStack(t, s, "pool")
		first := addRun(t, s, stack, "first", model.RunQueued)
		addRun(t, s, stack, "second", model.RunQueued)
		write(t, s, func(ctx context.Context, tx *Tx) error {
			return errors.Join(tx.MarkAllForRepair(ctx), tx.Enqueue(ctx, RunJob{RunID: "first"}), tx.EnqueueRepair(ctx, stack.ID), tx.EnqueueRepair(ctx, stack.ID))
		})
		same(t, "jobs", found(all(ctx, s.db, self[string], `SELECT kind FROM river_job ORDER BY kind`)), []string{"repair", "run"})
		same(t, "runs", found(s.UnattendedRuns(ctx)), []model.Run(nil))
		same(t, "repairs", found(s.UnattendedRepairs(ctx)), []string(nil))

		write(t, s, func(ctx context.Context, tx *Tx) error { return tx.exec(ctx, `UPDATE river_job SET state = 'running'`) })
		same(t, "runs whose job a dead process took", found(s.UnattendedRuns(ctx)), []model.Run{first})
		same(t, "repairs", found(s.UnattendedRepairs(ctx)), []string{stack.ID})
		same(t, "counts", found(s.UnfinishedCounts(ctx)), []model.RunCount{{Status: model.RunQueued, Runs: 2, Oldest: moment}})
	})
}

func TestASnapshotLoadsIntoEitherDatabase(t *testing.T) {
	pgtest.OnBoth(t, func(t pgtest.Trial) {
		source, ctx := open(t, t.Address), t.Context()
		stack := addStack(t, source, "pool")
		var runs []model.Run
		for i := range 60 { // More than are copied at once.
			runs = append(runs, addRun(t, source, stack, strconv.Itoa(i), model.RunFailed))
		}
		slices.Reverse(runs)
		audit := func(ctx context.Context, tx *Tx) error { return tx.Audit(ctx, model.Entry{Actor: "admin"}, moment) }
		write(t, source, audit)
		file := t.TempDir() + "/snapshot.db"
		check(t, source.Snapshot(ctx, file, func(tx *Tx) error { return tx.PutSetting(ctx, "amended", "yes") }))
		same(t, "the source's setting", found(source.Setting(ctx, "amended")), "")
		snapshot := open(t, file)

		for _, target := range []*Store{open(t, t.TempDir()+"/stoker.db"), open(t, pgtest.Database(t))} {
			check(t, target.Load(ctx, snapshot))
			same(t, "the stack", found(target.StackByID(ctx, stack.ID)), stack)
			same(t, "runs", found(target.Runs(ctx, stack.ID, 1<<62, 100)), runs)
			same(t, "a plan", found(target.Plan(ctx, "59")), []byte{0, 0xff})
			same(t, "the copy's setting", found(target.Setting(ctx, "amended")), "yes")
			same(t, "the next run's place", addRun(t, target, stack, "next", model.RunQueued).Seq, runs[0].Seq+1)
			write(t, target, audit)
			same(t, "the audit log", found(target.Entries(ctx, model.System, model.AuditFilter{}, false, 0, 9)),
				[]model.Entry{{Seq: 1, Time: moment, Actor: "admin"}, {Seq: 2, Time: moment, Actor: "admin"}})
			if err := target.Load(ctx, snapshot); !errors.Is(err, ErrNotEmpty) {
				t.Errorf("loading twice: %v", err)
			}
		}
	})
}

func TestANewerDatabaseIsRefusedUntouched(t *testing.T) {
	pgtest.OnBoth(t, func(t pgtest.Trial) {
		ctx := t.Context()
		// It lacks the later migrations and River's, so any attempt at them would show.
		newer := atFormat(t, 1)
		_, err := newer.writer.ExecContext(ctx, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
		check(t, err, newer.Close())
		before, _ := os.ReadFile(t.Address) // PostgreSQL has no file.

		if _, err := Open(ctx, t.Address); err == nil || !strings.Contains(err.Error(), "a newer Stoker wrote this database") || strings.Contains(err.Error(), "word") {
			t.Errorf("got %v", err)
		}
		if after, _ := os.ReadFile(t.Address); !slices.Equal(before, after) {
			t.Error("the file has changed")
		}
		newer, err = Connect(ctx, t.Address)
		check(t, err)
		defer newer.Close()
		for _, table := range []string{"river_job", "audit"} {
			same(t, table, found(all(ctx, newer.db, self[int], newer.dialect.hasTable, table)), []int(nil))
		}
	})
}

func TestAFirstFormatDatabaseKeepsItsPricesAndItsResource(t *testing.T) {
	pgtest.OnBoth(t, func(t pgtest.Trial) {
		ctx := t.Context()
		old := atFormat(t, 1)
		_, err := old.writer.ExecContext(ctx, `INSERT INTO environments VALUES ('dev', 'acme', false);
			INSERT INTO stacks VALUES ('id', 'dev', 'pool', 'a', 'k', 'running', 'deployed', 1, 1, '{}', true, 1, 2, 0.90517, 1.810339, 'u', true, 1, false, 0, 1, 1);
			INSERT INTO versions VALUES ('id', 1, 0, '{}', 'admin', 1)`)
		check(t, err, old.Close())
		stack, err := open(t, t.Address).StackByID(ctx, "id")
		if got := stack.Footprint; got.MonthlyMin != 660.77 || got.MonthlyMax != 1321.55 || stack.LiveKey != "k" || err != nil {
			t.Errorf("the stack is %+v (%v)", stack, err)
		}
	})
}

func TestAThirdFormatDatabaseKeepsItsDeployedSecretsAndIsAttendedTo(t *testing.T) {
	pgtest.OnBoth(t, func(t pgtest.Trial) {
		ctx := t.Context()
		old := atFormat(t, 3)
		_, err := old.writer.ExecContext(ctx, `INSERT INTO environments VALUES ('dev', 'acme', false);
			INSERT INTO stacks VALUES ('id', 'dev', 'pool', 'a', 'k', 'running', 'failed', 1, 1, '{}', true, 1, 2, 1, 2, 'u', true, 1, false, 0, 1, 1, 0, 0, 'k');
			INSERT INTO secrets VALUES ('id', 'changed', 'newer', '2', '1', 'admin', 1), ('id', 'deployed', 'sealed', '1', '1', 'admin', 1)`)
		check(t, err, old.Close())

		if _, err := OpenEmpty(ctx, t.Address); !errors.Is(err, ErrNotEmpty) {
			t.Errorf("as an empty one: %v", err)
		}
		old, err = Connect(ctx, t.Address)
		check(t, err)
		same(t, "the format after that", found(old.Format(ctx)), 3)
		check(t, old.Close())

		s := open(t, t.Address)
		secrets, err := s.Secrets(ctx, "id")
		check(t, err)
		totals, err := s.Totals(ctx, everyTeam.Actor)
		check(t, err)
		same(t, "deployed values, and stacks that need attention", []any{secrets[0].DeployedSealed, secrets[1].DeployedSealed, totals.NeedAttention}, []any{"", "sealed", 1})
		same(t, "those that are due", found(s.DueStacks(ctx, moment)), []string{"id"})
	})
}
