package scheduler_test

import (
	"fmt"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/stoker/stoker/internal/test/testbed"
)

func TestAStackStaysWatchedThroughFailuresAndStrayAnswers(t *testing.T) {
	t.Parallel()
	clock := testbed.NewClock(t, "2027-01-04T12:00:00+01:00")
	s := deployedSite(t, testbed.PoolSpec+nights, clock.Drive)
	same(t, "what is observed", *s.Stack("app").Observed, testbed.Observed{
		Exists: true, Instances: 2, Images: []string{"worker:1"}, Revisions: []string{s.Stack("app").Outputs["readyRevision"]}, At: "2027-01-04T11:00:00Z",
	})

	s.proxy.SpoilNext(testbed.Always, http.MethodGet, "/workerPools/app", http.StatusNotFound)
	s.Await(s.Start("app", "refresh"), "succeeded")
	s.proxy.Heal()
	preview := s.Await(s.Start("app", "preview"), "succeeded")
	same(t, "after the engine took it for deleted", []any{s.Stack("app").Status, preview.Changes.Create}, []any{"deployed", 0})

	// A deployment fails. The old revision serves on, at the applied version's count, and so does the schedule.
	s.cloud.Control(`{"failNextOperation": true}`)
	s.Save("app", strings.NewReplacer("worker:1", "broken:1", "instances: 2", "instances: 5").Replace(testbed.PoolSpec)+nights)
	s.Await(s.Start("app", "up"), "failed")
	failed := s.untilCount(2)
	same(t, "after a failed deployment", []any{failed.Status, failed.Observed.Images}, []any{"failed", []string{"worker:1"}})
	clock.Set("2027-01-04T19:00:00+01:00")
	s.untilCount(0)
	clock.Set("2027-01-05T07:00:00+01:00")
	s.untilCount(2)

	// A destroy fails before it deletes anything.
	s.Ask("app", "rollback", "")
	s.Ask("app", "scale", `{"instances": 4, "for": "1h"}`)
	s.proxy.SpoilNext(testbed.Always, http.MethodDelete, "/app", http.StatusForbidden)
	s.Await(s.Start("app", "destroy"), "failed")
	kept := s.Stack("app")
	same(t, "after a failed destroy", []any{kept.Intent, kept.Observed.Instances, kept.NeedsAttention}, []any{"running", 4, true})
	clock.Advance(time.Hour)
	s.untilCount(2)
	testbed.Eventually(t, "scans take it", func() bool { return s.Scan("").Checked == 1 })

	// The engine's refresh takes the pool for deleted, and so has nothing to destroy.
	s.spoilEngineRead("/workerPools/app")
	s.Await(s.Start("app", "destroy"), "succeeded")
	gone := s.Stack("app")
	same(t, "after a destroy", []any{s.cloud.Pool("app") == nil, gone.Status, gone.Intent, gone.Observed.Exists, gone.LiveCost}, []any{true, "destroyed", "absent", false, testbed.Cost{}})
}

// spoilEngineRead answers the provider's next read of each path with a 404.
func (s site) spoilEngineRead(pathEnds ...string) {
	left := map[string]chan bool{}
	for _, end := range pathEnds {
		left[end] = make(chan bool, 1)
		left[end] <- true
	}
	s.proxy.Spoil(func(r *http.Request) testbed.Fault {
		for end, first := range left {
			if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, end) && testbed.FromProvider(r) {
				select {
				case <-first:
					return http.StatusNotFound
				default:
				}
			}
		}
		return testbed.NoFault
	})
	s.t.Cleanup(func() {
		for end, first := range left {
			same(s.t, "reads of "+end+" that were not spoilt", len(first), 0)
		}
	})
}

func TestAScanCorrectsAStaleReadOfAJob(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, cronJob)
	s.cloud.Control(`{"executionSeconds": 3600}`)
	stack := s.Stack("app")
	cron := s.cloud.Cron(stack).GetName()

	// A deep check reads the cron while it is paused. Only scans follow.
	_, err := s.cloud.Scheduler.PauseJob(t.Context(), &schedulerpb.PauseJobRequest{Name: cron})
	testbed.Check(t, err)
	s.Await(s.Start("app", "drift"), "succeeded")
	_, err = s.cloud.Scheduler.ResumeJob(t.Context(), &schedulerpb.ResumeJobRequest{Name: cron})
	testbed.Check(t, err)
	s.proxy.SpoilNext(testbed.Always, http.MethodGet, "/stoker-"+stack.ID, testbed.StaleRead)
	s.Scan("")
	s.proxy.Heal()
	s.Scan("")
	same(t, "whether a job whose cron fires is off", s.Stack("app").Observed.Off, false)

	// An execution that ends gives the proxy a list in which nothing runs.
	first := testbed.Decode[testbed.Execution](post(s.Client, "executions", "").Want(http.StatusAccepted))
	post(s.Client, "executions/"+first.ID+"/cancel", "").Want(http.StatusAccepted)
	testbed.Eventually(t, "the first execution is seen to have ended", func() bool {
		s.Scan("")
		return s.Stack("app").Observed.Executions == 0
	})
	_, err = s.cloud.Scheduler.RunJob(t.Context(), &schedulerpb.RunJobRequest{Name: cron})
	testbed.Check(t, err)
	s.proxy.SpoilNext(testbed.Always, http.MethodGet, "/executions", testbed.StaleRead)
	s.Scan("")
	same(t, "the executions in a stale list", s.Stack("app").Observed.Executions, 0)
	s.proxy.Heal()
	s.Scan("")
	same(t, "the executions after the next scan", s.Stack("app").Observed.Executions, 1)
}

func TestAStray404LeavesNoCronAndNoSecondWorkload(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, cronJob)
	stack := s.Stack("app")
	cron := "/stoker-" + stack.ID

	// Someone pauses the cron, and that is accepted. An image does not make it fire again.
	_, err := s.cloud.Scheduler.PauseJob(t.Context(), &schedulerpb.PauseJobRequest{Name: s.cloud.Cron(stack).GetName()})
	testbed.Check(t, err)
	s.Await(s.Start("app", "drift"), "succeeded")
	post(s.Client, "drift/accept", `{"for": "1d"}`).Want(http.StatusOK, "cloudScheduler.paused")
	s.Ask("app", "deploy", `{"image": "trainer:2"}`)
	same(t, "the cron", s.cloud.Cron(stack).GetState(), schedulerpb.Job_PAUSED)
	s.WantDrift("app", "")

	s.Save("app", testbed.JobSpec+"resourceName: moved\n")
	s.spoilEngineRead(cron, "/jobs/app")
	s.Await(s.Start("app", "up"), "succeeded")
	same(t, "the cron, the old job and the new one", []bool{s.cloud.Cron(stack) != nil, s.cloud.Job("app") != nil, s.cloud.Job("moved") != nil}, []bool{false, false, true})

	s.Save("app", cronJob+"resourceName: moved\n")
	s.Await(s.Start("app", "up"), "succeeded")
	s.spoilEngineRead(cron)
	s.Await(s.Start("app", "destroy"), "succeeded")
	same(t, "whether the cron is left", s.cloud.Cron(stack) != nil, false)
}

func TestADeploymentThatGoogleFinishesIsTheAppliedOne(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, testbed.ServiceSpec)
	for i, force := range []bool{true, false} {
		before, image := s.Stack("app"), fmt.Sprintf("server:%d", i+2)
		hold := s.cloud.Hold()
		run := s.begin("deploy", `{"image": "`+image+`"}`)
		hold.Wait()
		s.API(http.MethodPost, "/runs/"+run+"/cancel", fmt.Sprintf(`{"force": %t}`, force)).Want(http.StatusAccepted)
		if force {
			s.Await(run, "cancelled")
		}
		hold.Release()
		after := s.until("it settles", func(stack testbed.Stack) bool {
			return stack.Status == "deployed" && stack.AppliedVersion > before.AppliedVersion
		})
		revision := path.Base(s.cloud.Service("app").GetLatestReadyRevision())
		same(t, "the stack", []any{after.Observed.Images, after.Outputs["url"], after.Outputs["readyRevision"], after.NeedsAttention},
			[]any{[]string{image}, before.Outputs["url"], revision, false})
		s.WantDrift("app", "")
	}
	s.Ask("app", "rollback", "")
	same(t, "one step back", s.Stack("app").Observed.Images, []string{"server:2"})
}

func TestARollbackGoesOneStepWhateverGoogleAnswers(t *testing.T) {
	t.Parallel()
	clock := testbed.NewClock(t, "2027-01-04T12:00:00Z")
	s := deployedSite(t, testbed.PoolSpec+"drift: {action: revert}\n", clock.Drive)
	revisions := []string{s.Stack("app").Outputs["readyRevision"]}
	for _, image := range []string{"worker:2", "worker:3", "worker:4"} {
		revisions = append(revisions, s.Ask("app", "deploy", `{"image": "`+image+`"}`).Revision)
	}
	serves := func(number int) {
		t.Helper()
		same(t, "the split", s.cloud.Split("app"), map[string]int32{revisions[number-1]: 100})
		same(t, "the images", s.Stack("app").Observed.Images, []string{fmt.Sprint("worker:", number)})
	}

	s.proxy.SpoilNext(testbed.Always, http.MethodPatch, "/app", testbed.Cut)
	s.Await(s.begin("rollback", ""), "failed")
	serves(4)
	s.proxy.SpoilNext(testbed.Always, http.MethodPatch, "/app", testbed.AppliedThen503)
	s.Ask("app", "rollback", "")
	s.WantDrift("app", "")
	serves(3)

	// Google applies the next one, and then answers nothing. Its run fails, and a later read finds the split.
	written := make(chan bool, 1)
	s.proxy.Spoil(func(r *http.Request) testbed.Fault {
		if len(written) > 0 {
			return http.StatusForbidden
		}
		if r.Method != http.MethodPatch {
			return testbed.NoFault
		}
		written <- true
		return testbed.AppliedThenCut
	})
	s.Await(s.begin("rollback", ""), "failed")
	s.proxy.Heal()
	s.until("the split is found", func(stack testbed.Stack) bool { return slices.Equal(stack.Observed.Images, []string{"worker:2"}) })
	s.WantDrift("app", "")
	serves(2)
	s.Ask("app", "rollback", "")
	serves(2)

	// Someone deploys by hand, and no scan has seen it.
	s.cloud.EditPool("app", func(pool *runpb.WorkerPool) {
		image("by-hand:1")(pool)
		pool.InstanceSplits = nil
	})
	send(s.Client, http.MethodPut, "hold", "").Want(http.StatusOK)
	s.Ask("app", "rollback", "")
	serves(2)
	found := s.WantDrift("app", "containers[0].image: worker:2 -> by-hand:1")
	same(t, "whether an image with none of the work can be adopted", found.Fields[0].Adoptable, false)
	post(s.Client, "drift/adopt", "").Want(http.StatusConflict, "none of the work")
}

func TestWhatServesIsPromotedExportedAndShown(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, testbed.ServiceSpec)
	first := s.Stack("app").Outputs["readyRevision"]
	s.Save("other", strings.Replace(testbed.ServiceSpec, "server:1", "server:0", 1))
	s.Await(s.Start("other", "up"), "succeeded")

	s.Ask("app", "deploy", `{"image": "server:2", "canary": 10}`)
	send(s.Client, http.MethodGet, "export?format=cloudrun", "").Want(http.StatusOK, "revisionName: "+first, "percent: 90", "percent: 10\n")
	send(s.Client, http.MethodGet, "export?format=spec", "").Want(http.StatusOK, first, "percent: 90")
	s.Ask("app", "canary/finish", "")

	s.cloud.EditService("app", func(service *runpb.Service) {
		service.Traffic = []*runpb.TrafficTarget{{Type: runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION, Revision: first, Percent: 100}}
	})
	promoted := s.Ask("other", "promote", `{"from": "sandbox/app"}`)
	same(t, "the promoted image", s.Stack("other").Observed.Images, []string{"server:1"})
	same(t, "whether it says so", strings.Contains(fmt.Sprint(promoted.Warnings), "serves other images"), true)

	_, err := s.cloud.Services.SetIamPolicy(t.Context(), &iampb.SetIamPolicyRequest{
		Resource: testbed.Parent + "/services/app", Policy: &iampb.Policy{Bindings: []*iampb.Binding{{Role: "roles/run.invoker", Members: []string{"allUsers"}}}},
	})
	testbed.Check(t, err)
	_, err = s.cloud.Services.DeleteService(t.Context(), &runpb.DeleteServiceRequest{Name: testbed.Parent + "/services/other"})
	testbed.Check(t, err)
	s.Scan("")
	app, other := s.Stack("app"), s.Stack("other")
	same(t, "what is shown", []any{app.Observed.Public, app.Observed.Images, other.Status, other.Observed.Exists}, []any{true, []string{"server:1"}, "missing", false})
}

func TestPricesAndAuthorsFollowWhatIsObserved(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, strings.Replace(testbed.PoolSpec, "instances: 2", "instances: 1", 1))
	one := s.Stack("app").LiveCost
	instances := func(of, one float64) float64 { return math.Round(of/one*10) / 10 }
	s.Ask("app", "scale", `{"instances": 4, "for": "30d"}`)
	same(t, "a month under an override", instances(s.Stack("app").LiveCost.MonthlyMax, one.MonthlyMax), 4.0)

	// Stoker's own scale comes between someone's change and the scan that would report it.
	s.cloud.EditPool("app", image("worker:0"))
	changedAt := s.cloud.Pool("app").GetUpdateTime().AsTime()
	s.Ask("app", "resume", "")
	reported, err := time.Parse(time.RFC3339, s.WantDrift("app", "containers[0].image: worker:1 -> worker:0").ChangedAt)
	testbed.Check(t, err)
	same(t, "when it was changed", reported, changedAt)

	s.Save("app", strings.Replace(testbed.PoolSpec, "instances: 2", "external: true, max: 8", 1))
	s.Await(s.Start("app", "up"), "succeeded")
	for _, live := range []int32{0, 3} {
		s.cloud.EditPool("app", count(live))
		s.WantDrift("app", "")
		price := s.Stack("app").LiveCost
		same(t, "an outside autoscaler's pool", []float64{instances(price.HourlyMin, one.HourlyMin), instances(price.MonthlyMax, one.MonthlyMax)}, []float64{float64(live), float64(live)})
	}

	s.Ask("app", "park", "")
	send(s.Client, http.MethodPut, "hold", `{"for": "60d"}`).Want(http.StatusOK)
	s.cloud.EditPool("app", count(2))
	s.Scan("")
	same(t, "a month of drift on a parked stack", instances(s.Stack("app").LiveCost.MonthlyMax, one.MonthlyMax), 2.0)
}

func TestAParkedStackThatIsWokenOnHoldIsPricedUntilTheHoldEnds(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, testbed.PoolSpec)
	s.Ask("app", "park", "")
	send(s.Client, http.MethodPut, "hold", `{"for": "10h"}`).Want(http.StatusOK)
	s.cloud.EditPool("app", count(2))
	s.Scan("")
	price := s.Stack("app").LiveCost
	same(t, "the hours in its month", math.Round(price.MonthlyMax/price.HourlyMax), 10.0)
}

func TestAScaleHoldsOverAnEarlierDeploymentThatSettlesLate(t *testing.T) {
	t.Parallel()
	const text = `{kind: workerPool, region: us-central1, scaling: {instances: 2}, containers: [{image: "worker:1", secretEnv: {T: {stored: token}}}]}`
	s := newSite(t, text, "")
	s.SetSecret("app", "token", "a value")
	s.Await(s.Start("app", "up"), "succeeded")
	s.Save("app", strings.Replace(text, "worker:1", "worker:2", 1))
	hold := s.cloud.HoldAt("/workerPools/")
	up := s.Start("app", "up")
	hold.Wait()

	// The repair cannot read the secret, so the deployment is not settled until both scales have ended.
	s.proxy.SpoilNext(testbed.Always, http.MethodGet, "token", http.StatusInternalServerError)
	s.API(http.MethodPost, "/runs/"+up+"/cancel", `{"force": true}`).Want(http.StatusAccepted)
	s.Await(up, "cancelled")
	hold.Release()
	s.Ask("app", "scale", `{"instances": 0}`)
	s.Ask("app", "scale", `{"instances": 3}`)
	same(t, "the status", s.Stack("app").Status, "incomplete")
	s.proxy.Heal()
	s.until("it settles", func(stack testbed.Stack) bool { return stack.Status == "deployed" })
	s.untilCount(3)
	wantPool(t, s.cloud, 3, "worker:2")
}
