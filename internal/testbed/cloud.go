package testbed

import (
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	run "cloud.google.com/go/run/apiv2"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/api/googleapi"

	"github.com/stoker/stoker/internal/cloudrun"
	"github.com/stoker/stoker/internal/emulator"
)

// Project is the sandbox's, and Parent is where the tests' workloads go.
const (
	Project = "sandbox-project"
	Parent  = "projects/" + Project + "/locations/us-central1"
)

// Cloud is an emulator, seen through Google's Go clients.
type Cloud struct {
	URL      string
	Services *run.ServicesClient
	Pools    *run.WorkerPoolsClient

	t    testing.TB
	next atomic.Pointer[Hold]
}

// NewCloud starts an empty emulator.
func NewCloud(t testing.TB) *Cloud {
	t.Helper()
	api, err := emulator.Open(t.TempDir(), 0)
	Check(t, err)
	listener := httptest.NewUnstartedServer(nil)
	t.Cleanup(listener.Close)
	cloud := CloudAt(t, "http://"+listener.Listener.Addr().String())
	listener.Config.Handler = cloud.slowNetwork(api)
	listener.Start()
	return cloud
}

// CloudAt connects to an emulator that is already running. Hold does not work on it.
func CloudAt(t testing.TB, url string) *Cloud {
	t.Helper()
	services, err := run.NewServicesRESTClient(t.Context(), cloudrun.Options(url)...)
	Check(t, err)
	pools, err := run.NewWorkerPoolsRESTClient(t.Context(), cloudrun.Options(url)...)
	Check(t, err)
	return &Cloud{URL: url, Services: services, Pools: pools, t: t}
}

// Control sends settings to PUT /control.
func (c *Cloud) Control(settings string) {
	c.t.Helper()
	Client{t: c.t, URL: c.URL}.Send(http.MethodPut, "/control", settings).Want(http.StatusOK)
}

// Pool returns a live worker pool, or nil.
func (c *Cloud) Pool(name string) *runpb.WorkerPool {
	c.t.Helper()
	pool, err := c.Pools.GetWorkerPool(c.t.Context(), &runpb.GetWorkerPoolRequest{Name: Parent + "/workerPools/" + name})
	c.checkUnlessAbsent(err)
	return pool
}

// Service returns a live service, or nil.
func (c *Cloud) Service(name string) *runpb.Service {
	c.t.Helper()
	service, err := c.Services.GetService(c.t.Context(), &runpb.GetServiceRequest{Name: Parent + "/services/" + name})
	c.checkUnlessAbsent(err)
	return service
}

func (c *Cloud) checkUnlessAbsent(err error) {
	c.t.Helper()
	if answer, ok := errors.AsType[*googleapi.Error](err); !ok || answer.Code != http.StatusNotFound {
		Check(c.t, err)
	}
}

// Invokers lists who may call a service.
func (c *Cloud) Invokers(name string) (members []string) {
	c.t.Helper()
	policy, err := c.Services.GetIamPolicy(c.t.Context(), &iampb.GetIamPolicyRequest{Resource: Parent + "/services/" + name})
	Check(c.t, err)
	for _, binding := range policy.GetBindings() {
		if binding.GetRole() == "roles/run.invoker" {
			members = append(members, binding.GetMembers()...)
		}
	}
	return members
}

// EditPool changes a pool behind Stoker's back.
func (c *Cloud) EditPool(name string, edit func(*runpb.WorkerPool)) {
	c.t.Helper()
	pool := c.Pool(name)
	edit(pool)
	_, err := c.Pools.UpdateWorkerPool(c.t.Context(), &runpb.UpdateWorkerPoolRequest{WorkerPool: pool})
	Check(c.t, err)
}

// DeletePool deletes a pool behind Stoker's back.
func (c *Cloud) DeletePool(name string) {
	c.t.Helper()
	_, err := c.Pools.DeleteWorkerPool(c.t.Context(), &runpb.DeleteWorkerPoolRequest{Name: Parent + "/workerPools/" + name})
	Check(c.t, err)
}

// CreatePool makes a small pool that is no stack's.
func (c *Cloud) CreatePool(name string) {
	c.t.Helper()
	_, err := c.Pools.CreateWorkerPool(c.t.Context(), &runpb.CreateWorkerPoolRequest{
		Parent: Parent, WorkerPoolId: name,
		WorkerPool: &runpb.WorkerPool{Template: &runpb.WorkerPoolRevisionTemplate{Containers: []*runpb.Container{{Image: "stranger"}}}},
	})
	Check(c.t, err)
}

// Hold is a write that the emulator has carried out, and whose answer is still on its way. It keeps an
// engine in the middle of a step for exactly as long as a test needs.
type Hold struct {
	// Release delivers the answer.
	Release func()

	t                 testing.TB
	reached, released chan struct{}
}

// Hold delays the answer to the next write.
func (c *Cloud) Hold() *Hold {
	hold := &Hold{t: c.t, reached: make(chan struct{}), released: make(chan struct{})}
	hold.Release = sync.OnceFunc(func() { close(hold.released) })
	c.t.Cleanup(hold.Release)
	c.next.Store(hold)
	return hold
}

// Wait returns once the write has been made.
func (h *Hold) Wait() {
	h.t.Helper()
	select {
	case <-h.reached:
	case <-time.After(Patience):
		h.t.Fatal("no write reached the emulator")
	}
}

func (c *Cloud) slowNetwork(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		api.ServeHTTP(answer, r)
		if r.Method != http.MethodGet && strings.HasPrefix(r.URL.Path, "/v2/") {
			if hold := c.next.Swap(nil); hold != nil {
				close(hold.reached)
				<-hold.released
			}
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The caller may have been killed meanwhile.
	})
}
