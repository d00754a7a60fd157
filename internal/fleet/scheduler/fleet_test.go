package scheduler_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"golang.org/x/time/rate"

	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/scheduler"
	"github.com/stoker/stoker/internal/fleet/settings"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/worker"
	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/install/keys"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/internal/test/testbed"
	"github.com/stoker/stoker/programs/spec"
)

// crowd is many stacks, whose workloads Google's client made in place of an engine.
type crowd struct {
	*scheduler.Scheduler
	Fleet *fleet.Fleet
	t     testing.TB
	cloud *testbed.Cloud
}

func newCrowd(t testing.TB, kind spec.Kind, size int) crowd {
	t.Helper()
	ctx, cloud := t.Context(), testbed.NewCloud(t)
	env := model.Environment{Name: "sandbox", Project: testbed.Project, EmulatorURL: cloud.URL}
	db, err := store.Open(ctx, migrated.SQLite(t))
	testbed.Check(t, err)
	t.Cleanup(func() { testbed.Check(t, db.Close()) })
	key, err := keys.OpenMaster(ctx, db, "", filepath.Join(t.TempDir(), "key"))
	testbed.Check(t, err)
	client, err := cloudrun.New(ctx, env)
	testbed.Check(t, err)
	data := &txn.DB{Store: db, Clock: time.Now}
	data.Use(&settings.Settings{
		Catalog: spec.DefaultCatalog(), Key: key, Environments: []model.Environment{env}, Clouds: map[string]*cloudrun.Client{env.Name: client},
	})
	f, err := fleet.Open(ctx, data, nil)
	testbed.Check(t, err)
	testbed.Check(t, worker.Join(ctx, data, "only", time.Hour))
	c := crowd{&scheduler.Scheduler{DB: data, Log: slog.New(slog.DiscardHandler)}, f, t, cloud}
	for i := range size {
		c.add(kind, fmt.Sprint("app-", i))
	}
	return c
}

func (c crowd) add(kind spec.Kind, name string) {
	ctx, admin := c.t.Context(), model.Actor{Name: "admin", Admin: true}
	text := fmt.Sprintf("{kind: %s, region: us-central1, billingLabels: false, containers: [{image: i}]}", kind)
	stack, _, err := c.Fleet.Specs.Save(ctx, admin, specs.SaveRequest{Env: "sandbox", Source: spec.Source{Text: []byte(text), Name: name}})
	testbed.Check(c.t, err)
	labels, containers := map[string]string{"stoker-stack": stack.ID}, []*runpb.Container{{Image: "i"}}
	if kind == spec.KindService {
		_, err = c.cloud.Services.CreateService(ctx, &runpb.CreateServiceRequest{Parent: testbed.Parent, ServiceId: name, Service: &runpb.Service{
			Labels: labels, Template: &runpb.RevisionTemplate{Containers: containers, Scaling: &runpb.RevisionScaling{MaxInstanceCount: 10}},
		}})
	} else {
		_, err = c.cloud.Pools.CreateWorkerPool(ctx, &runpb.CreateWorkerPoolRequest{Parent: testbed.Parent, WorkerPoolId: name, WorkerPool: &runpb.WorkerPool{
			Labels: labels, Template: &runpb.WorkerPoolRevisionTemplate{Containers: containers},
		}})
	}
	testbed.Check(c.t, err)
	run, err := c.Fleet.Runs.Start(ctx, admin, runs.Request{Env: "sandbox", Name: name, Operation: model.OpUp})
	testbed.Check(c.t, err)
	lease := worker.NewLease(c.DB, model.Lease{ID: run.ID, ReplicaID: "only", RunID: run.ID})
	_, err = lease.StartRun(ctx)
	testbed.Check(c.t, err)
	testbed.Check(c.t, lease.BeginChange(ctx))
	testbed.Check(c.t, lease.FinishRun(ctx, runtype.Outcome{Status: model.RunSucceeded, Resource: &model.LiveResource{UID: name, Key: stack.ResourceKey}}))
}

func (c crowd) scan() model.Report {
	scan, err := c.Fleet.Scans.Request(c.t.Context(), model.System, "", "")
	testbed.Check(c.t, err)
	testbed.Check(c.t, c.RunScans(c.t.Context(), "only"))
	scan, err = c.Fleet.Scans.Await(c.t.Context(), model.System, scan.ID, nil)
	testbed.Check(c.t, err)
	return scan.Report
}

func TestEveryReadIsPacedToStayUnderTheQuota(t *testing.T) {
	t.Parallel()
	if reads := scheduler.ReadsInAMinute(); reads < 2500 || reads > 3000 {
		t.Errorf("%d reads in a minute", reads)
	}
	const services, allowance = 105, 1000
	c, limiter := newCrowd(t, spec.KindService, services), rate.NewLimiter(rate.Every(time.Hour), allowance)
	c.Pace(testbed.Project, "us-central1", limiter)
	var reads atomic.Int32
	c.cloud.Intercept(func(r *http.Request) int {
		if strings.Contains(r.URL.Path, "/us-central1/") {
			reads.Add(1)
		}
		if strings.HasSuffix(r.URL.Path, "/app-7:getIamPolicy") {
			return http.StatusForbidden
		}
		return 0
	})
	report := c.scan()
	const lists = 4 // Two pages of services, one of pools and one of jobs.
	same(t, "the reads, and those that were paced", []int{int(reads.Load()), allowance - int(limiter.Tokens())}, []int{services + lists, services + lists})
	same(t, "the report", []any{report.Checked["sandbox/default"], len(report.Stacks), report.Stacks[0].Name, report.Stacks[0].Drift.Status()}, []any{services, 1, "app-7", model.DriftUnknown})
}

// changeImage edits a service behind Stoker's back.
func (c crowd) changeImage(name, image string) {
	service, err := c.cloud.Services.GetService(c.t.Context(), &runpb.GetServiceRequest{Name: testbed.Parent + "/services/" + name})
	testbed.Check(c.t, err)
	service.Template.Containers[0].Image = image
	operation, err := c.cloud.Services.UpdateService(c.t.Context(), &runpb.UpdateServiceRequest{Service: service})
	testbed.Check(c.t, err)
	_, err = operation.Wait(c.t.Context())
	testbed.Check(c.t, err)
}

// driftOf lists the values that a stack's drifted fields have at Google.
func (c crowd) driftOf(name string) string {
	stack, err := c.DB.Store.Stack(c.t.Context(), "sandbox", name)
	testbed.Check(c.t, err)
	fields, err := json.Marshal(stack.Drift.Fields)
	testbed.Check(c.t, err)
	return string(fields)
}

func TestAFindingDoesNotWaitForTheCallersOfUnchangedServices(t *testing.T) {
	t.Parallel()
	c := newCrowd(t, spec.KindService, 3)
	c.scan()
	c.changeImage("app-2", "edited")
	_, err := c.cloud.Services.SetIamPolicy(t.Context(), &iampb.SetIamPolicyRequest{
		Resource: testbed.Parent + "/services/app-0",
		Policy:   &iampb.Policy{Bindings: []*iampb.Binding{{Role: "roles/run.invoker", Members: []string{"allUsers"}}}},
	})
	testbed.Check(t, err)
	var knownMeanwhile atomic.Value
	c.cloud.Intercept(func(r *http.Request) int {
		if strings.HasSuffix(r.URL.Path, "/app-0:getIamPolicy") {
			knownMeanwhile.Store(c.driftOf("app-2"))
		}
		return 0
	})

	report := c.scan()
	if known, _ := knownMeanwhile.Load().(string); !strings.Contains(known, "edited") {
		t.Errorf("when the callers of an unchanged service were read, the drift of the changed one was %q", known)
	}
	same(t, "the report", []any{report.Checked["sandbox/default"], len(report.Stacks), report.Stacks[0].Name, report.Stacks[1].Name}, []any{3, 2, "app-0", "app-2"})
}

func BenchmarkScan(b *testing.B) {
	const size = 1000
	b.Run("pools", func(b *testing.B) {
		c := newCrowd(b, spec.KindWorkerPool, size)
		for b.Loop() {
			if report := c.scan(); report.Checked["sandbox/default"] != size || report.Stacks != nil {
				b.Fatalf("%+v", report)
			}
		}
	})
	// One service in ten is changed before each scan. The figure is the time until the last of them has its finding.
	b.Run("services", func(b *testing.B) {
		c := newCrowd(b, spec.KindService, size)
		c.scan()
		var untilFound []time.Duration
		for b.Loop() {
			b.StopTimer()
			image := fmt.Sprint("edited-", len(untilFound))
			for i := 9; i < size; i += 10 {
				c.changeImage(fmt.Sprint("app-", i), image)
			}
			time.Sleep(10 * time.Second) // The pacer refills, as it does between scans.
			b.StartTimer()

			began := time.Now()
			var watcher sync.WaitGroup
			watcher.Go(func() {
				testbed.Eventually(b, "the last change is found", func() bool { return strings.Contains(c.driftOf("app-999"), image) })
				untilFound = append(untilFound, time.Since(began))
			})
			if report := c.scan(); report.Checked["sandbox/default"] != size || len(report.Stacks) != size/10 {
				b.Fatalf("%+v", report)
			}
			watcher.Wait()
		}
		b.ReportMetric(slices.Max(untilFound).Seconds(), "s-until-found")
	})
}
