package runner_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/test/await"
	"github.com/stoker/stoker/internal/test/testbed"
)

const (
	ownPool = "kind: workerPool\nregion: us-central1\nidentity: own\ncontainers: [{image: 'worker:1'}]\n"
	// withEverything uses each sort of resource.
	withEverything = `
kind: workerPool
region: us-central1
identity: own
containers:
  - image: worker:1
    secretEnv: {KEY: {stored: key}, DB: {secret: db-url}}
    mounts: [{volume: models, path: /models}]
volumes:
  - {name: models, gcs: {bucket: models, readOnly: true}}
  - {cloudSql: {instances: ["sandbox-project:us-central1:orders"]}}
access:
  - {bucket: results, can: write}
  - {subscription: jobs}
  - {topic: transcripts}
`
	modelsPolicy = "/storage/v1/b/models/iam"
	strangers    = `{"bindings": [{"role": "roles/storage.objectViewer", "members": ["user:stranger@example.com"]}]}`
)

func (s site) holds(grants ...string) {
	s.t.Helper()
	same(s.t, "the account's grants", s.cloud.Grants(s.Stack("app")), grants)
}

// isGone checks that nothing is left of the stack's identity, at Google or in Stoker.
func (s site) isGone() {
	s.t.Helper()
	s.holds()
	stack := s.Stack("app")
	same(s.t, "the account, and what Stoker holds", []bool{s.cloud.HasAccount(stack), stack.HasResources}, []bool{false, false})
}

func (s site) deepDrift() string {
	s.t.Helper()
	s.Await(s.Start("app", "drift"), "succeeded")
	return s.Stack("app").Drift.String()
}

func TestAWorkloadGetsExactlyTheGrantsOfItsSpec(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.cloud.Call(http.MethodPut, modelsPolicy, strangers).Want(http.StatusOK)
	stack := s.Save("app", withEverything)
	s.SetSecret("app", "key", "the first value")
	preview := s.Do("app", "preview", testbed.Changes{Create: 11})
	s.API(http.MethodGet, "/runs/"+preview.ID+"/outline", "").Want(http.StatusOK, "It can now write to bucket results.", "It can now read secret key.")
	same(t, "what a preview makes", s.cloud.HasAccount(stack), false)

	s.cloud.Control(`{"grantDelaySeconds": 12}`)
	up := s.Apply("app", preview.ID)
	s.logged(up, "Stoker waits until Google lets it")
	same(t, "the pool is there before its grants work", s.cloud.Pool("app") != nil, false)
	s.Await(up, "succeeded")
	s.cloud.Control(`{"grantDelaySeconds": 0}`)
	same(t, "the pool's account", s.cloud.Pool("app").GetTemplate().GetServiceAccount(), testbed.Account(stack))
	all := []string{
		"cloudsql.client resource.name == 'projects/sandbox-project/instances/orders' && resource.service == 'sqladmin.googleapis.com'",
		"pubsub.publisher transcripts", "pubsub.subscriber jobs", "secretmanager.secretAccessor db-url", "secretmanager.secretAccessor key",
		"storage.objectUser results", "storage.objectViewer models",
	}
	s.holds(all...)
	s.Do("app", "preview", testbed.Changes{})
	s.WantDrift("app", "")
	s.get("access", `"can":"consume subscription jobs","role":"roles/pubsub.subscriber"`, `"status":"granted"`)
	s.get("export?format=cloudrun", "serviceAccountName: "+testbed.Account(stack), "roles/pubsub.publisher, with which it can publish to topic transcripts")

	s.cloud.Call(http.MethodPut, modelsPolicy, strangers).Want(http.StatusOK)
	same(t, "the drift", s.deepDrift(), "ownAccount.read-bucket.models: can read bucket models -> removed")
	s.Await(s.begin("drift/revert", ""), "succeeded")
	s.holds(all...)

	s.Await(s.Start("app", "destroy"), "succeeded")
	s.isGone()
	s.cloud.Call(http.MethodGet, modelsPolicy, "").Want(http.StatusOK, "user:stranger@example.com")
}

func TestAGrantStaysWhileARevisionNeedsItAndARollbackBringsItBack(t *testing.T) {
	t.Parallel()
	const reads, writes = "storage.objectViewer models", "pubsub.publisher results"
	s, first := deployed(t, ownPool+"access: [{bucket: models}]")
	second := ownPool + "annotations: {a: b}\ntemplateAnnotations: {a: b}\naccess: [{topic: results}]\n"
	s.deploy(second + "split: [{revision: " + first + ", percent: 50}, {percent: 50}]")
	s.holds(writes, reads)
	s.get("access", `"can":"read bucket models"`, `"status":"kept"`)
	s.deploy(second)
	s.holds(writes)

	s.cloud.Control(`{"grantDelaySeconds": 2}`)
	rollback := s.begin("rollback", `{"revision": "`+first+`"}`)
	s.logged(rollback, "Stoker waits until Google lets it read bucket models")
	same(t, "the first revision's share before its grant works", s.cloud.Split("app")[first], 0)
	s.Await(rollback, "succeeded")
	s.holds(reads)
	s.serves(map[string]int32{first: 100})
	same(t, "the drift", s.deepDrift(), "")

	s.deploy(strings.Replace(ownPool, "identity: own", "serviceAccount: shared", 1))
	s.holds()
	same(t, "the account stays for a rollback", s.cloud.HasAccount(s.Stack("app")), true)
	s.Await(s.begin("rollback", ""), "succeeded")
	s.holds(reads)
	s.Await(s.Start("app", "destroy"), "succeeded")
	s.isGone()
}

func TestAJobKeepsAGrantUntilItsExecutionEnds(t *testing.T) {
	t.Parallel()
	const job = "kind: job\nregion: us-central1\nidentity: own\ncontainers: [{image: 'trainer:1'}]\njob: {cron: 0 3 1 1 *}\n"
	clock := testbed.NewClock(t, time.Now().Format(time.RFC3339))
	s := site{t: t, cloud: testbed.NewCloud(t)}
	s.Client = testbed.Serve(t, s.cloud, clock.Drive)
	s.cloud.Control(`{"executionSeconds": 600, "accountDelaySeconds": 15}`) // The provider waits 10 seconds, so its first grant fails.
	s.Save("app", job+"access: [{bucket: data, can: write}]")
	up := s.Start("app", "up")
	s.logged(up, "has not taken effect at Google yet")
	s.Await(up, "succeeded")
	s.post("executions", "").Want(http.StatusAccepted)

	s.Save("app", job)
	s.logged(s.Await(s.Start("app", "up"), "succeeded").ID, "It can still write to bucket data, until the executions")
	s.holds("run.invoker app", "storage.objectUser data")
	s.post("executions/cancel", "")
	testbed.Eventually(t, "the grant is revoked", func() bool {
		clock.Advance(time.Minute)
		return len(s.cloud.Grants(s.Stack("app"))) == 1
	})

	s.cloud.Call(http.MethodDelete, testbed.AccountPath(s.Stack("app")), "").Want(http.StatusOK)
	if found := s.deepDrift(); !strings.Contains(found, "ownAccount: present -> deleted") {
		t.Fatalf("the drift is %s", found)
	}
	s.Await(s.Start("app", "destroy"), "succeeded")
	s.isGone()
}

func TestWhatStopsAnAccountOrAGrantIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	fails := func(operation, cause string) {
		t.Helper()
		if failure := s.Await(s.Start("app", operation), "failed").Error; !strings.Contains(failure.Cause, cause) || failure.Mend == "" {
			t.Fatalf("want the cause %q: %+v", cause, failure)
		}
		same(t, "the pool is there", s.cloud.Pool("app") != nil, false)
	}
	s.Save("app", ownPool+"access: [{bucket: modles}]")
	s.cloud.Control(`{"deniedPermissions": ["iam.serviceAccounts.create", "iam.serviceAccounts.get"]}`)
	fails("preview", "lacks iam.serviceAccounts.create, iam.serviceAccounts.get in sandbox-project")
	fails("up", "lacks iam.serviceAccounts.create")
	s.isGone()

	s.cloud.Control(`{"deniedPermissions": []}`)
	s.cloud.Call(http.MethodDelete, "/storage/v1/b/modles", "").Want(http.StatusOK)
	fails("preview", "modles does not exist")
	s.Save("app", ownPool+"access: [{bucket: someone-elses}]")
	s.cloud.Control(`{"deniedPermissions": ["storage.buckets.getIamPolicy"]}`)
	fails("up", "may not read the policy of someone-elses")
	s.isGone()

	s.cloud.Control(`{"deniedPermissions": ["storage.buckets.setIamPolicy"]}`)
	fails("up", "storage.buckets.setIamPolicy")
	s.cloud.Control(`{"deniedPermissions": ["storage.buckets.getIamPolicy"]}`)
	s.Await(s.Start("app", "destroy"), "succeeded")
	s.isGone()
}

func TestAProjectThatIsOutOfAccountsSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.cloud.Control(`{"accountQuota": 0}`)
	s.Save("app", ownPool+"access: [{bucket: models}]")
	if failure := s.Await(s.Start("app", "up"), "failed").Error; !strings.Contains(failure.Cause, "as many service accounts as its quota allows") {
		t.Fatalf("%+v", failure)
	}
	testbed.Eventually(t, "the stack holds nothing", func() bool { return !s.Stack("app").HasResources })
}

func TestIAMsCallsMayBeRefusedHangOrGoUnanswered(t *testing.T) {
	t.Parallel()
	s, proxy := siteBehindProxy(t)
	const withThree = ownPool + "access: [{bucket: refused}, {bucket: unanswered}, {topic: hanging}]"
	s.Save("app", withThree)
	proxy.SpoilNext(1, http.MethodPost, ":generateAccessToken", testbed.Hang)
	s.Await(s.Start("app", "up"), "succeeded")

	var hasHung atomic.Bool
	proxy.Spoil(func(r *http.Request) testbed.Fault {
		switch call := r.Method + " " + r.URL.Path; {
		case call == "PUT /storage/v1/b/refused/iam":
			return http.StatusForbidden
		case call == "PUT /storage/v1/b/unanswered/iam":
			return testbed.AppliedThenCut
		case strings.HasSuffix(call, "hanging:setIamPolicy") && !hasHung.Swap(true):
			return testbed.Hang
		default:
			return testbed.NoFault
		}
	})
	s.Save("app", ownPool)
	s.logged(s.Await(s.Start("app", "up"), "succeeded").ID, "It can still read bucket refused. Stoker goes on trying")
	s.holds("storage.objectViewer refused")

	// A bucket that has changed hands does not keep the workload from being destroyed.
	proxy.Heal()
	s.deploy(ownPool + "access: [{bucket: refused}]")
	proxy.Spoil(func(r *http.Request) testbed.Fault {
		switch {
		case strings.Contains(r.URL.Path, "/b/refused/"):
			return http.StatusForbidden
		case r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/serviceAccounts/"):
			return testbed.AppliedThenCut
		default:
			return testbed.NoFault
		}
	})
	s.logged(s.Await(s.Start("app", "destroy"), "succeeded").ID, "did not let Stoker revoke the grant to read bucket refused")
	s.holds("storage.objectViewer refused, of a deleted account")

	proxy.Heal()
	s.Await(s.Start("app", "up"), "succeeded")
	proxy.SpoilNext(testbed.Always, http.MethodDelete, ".gserviceaccount.com", http.StatusForbidden)
	s.Await(s.Start("app", "destroy"), "failed")
	same(t, "the stack holds its account", s.Stack("app").HasResources, true)
	proxy.Heal()
	s.Await(s.Start("app", "destroy"), "succeeded")
	s.isGone()
}

func TestAStrayRefusalLeavesNoGrantOrAccountBehind(t *testing.T) {
	t.Parallel()
	s, proxy := siteBehindProxy(t)

	// The grant on one bucket fails the deployment, after the engine has made that on the other.
	s.Save("app", ownPool+"access: [{bucket: made}, {bucket: refused}]")
	untilMade, markMade := context.WithCancel(await.Context(t))
	defer markMade()
	proxy.Spoil(func(r *http.Request) testbed.Fault {
		switch r.Method + " " + r.URL.Path {
		case "PUT /storage/v1/b/made/iam":
			markMade()
		case "PUT /storage/v1/b/refused/iam":
			<-untilMade.Done()
			return http.StatusForbidden
		}
		return testbed.NoFault
	})
	s.Await(s.Start("app", "up"), "failed")
	s.holds("storage.objectViewer made")
	const mayBeMade = `"can":"read bucket made","role":"roles/storage.objectViewer","resource":"made","status":"unconfirmed"`
	s.get("access", mayBeMade)
	proxy.SpoilNext(testbed.Always, http.MethodPut, "/b/made/iam", http.StatusForbidden)
	s.Save("app", ownPool)
	s.logged(s.Await(s.Start("app", "up"), "succeeded").ID, "It can still read bucket made. Stoker goes on trying")
	s.get("access", mayBeMade)

	// From here, each of Stoker's own calls about the bucket or the account is refused every other time.
	var wasRefused sync.Map
	proxy.Spoil(func(r *http.Request) testbed.Fault {
		isOfBucket := strings.Contains(r.URL.Path, "/b/made/")
		isReadOfAccount := r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ".gserviceaccount.com")
		if strings.Contains(r.UserAgent(), "erraform") || (!isOfBucket && !isReadOfAccount) {
			return testbed.NoFault
		}
		call := r.Method + " " + r.URL.Path
		if _, isRepeat := wasRefused.LoadAndDelete(call); isRepeat {
			return testbed.NoFault
		}
		wasRefused.Store(call, true)
		return http.StatusForbidden
	})
	same(t, "the drift", s.deepDrift(), "")
	s.Await(s.Start("app", "destroy"), "succeeded")
	s.isGone()
}
