package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/stoker/stoker/internal/testbed"
)

func TestAfterARestoreWhatIsObservedWins(t *testing.T) {
	t.Parallel()
	old, cloud := sandbox(t)
	for _, name := range []string{"parked", "lowered", "resumed", "extended"} {
		old.Save(name, testbed.PoolSpec)
		old.Await(old.Start(name, "up"), "succeeded")
	}
	old.Ask("resumed", "park", "")
	// Its expiry and its hold both run out between the backup and the restore.
	old.API(http.MethodPut, "/stacks/sandbox/extended/expiry", `{"action": "destroy", "in": "10s"}`).Want(http.StatusOK)
	old.API(http.MethodPut, "/stacks/sandbox/extended/hold", `{"for": "10s"}`).Want(http.StatusOK)
	due := time.Now().Add(10 * time.Second)
	old.kill()
	file := filepath.Join(t.TempDir(), "backup.tar.gz")
	old.run("backup", file)

	// This is what the lost Stoker did after the backup.
	for name, instances := range map[string]int32{"parked": 0, "lowered": 1, "resumed": 2} {
		cloud.EditPool(name, func(pool *runpb.WorkerPool) { pool.Scaling.ManualInstanceCount = &instances })
	}
	time.Sleep(time.Until(due))
	restored := install(t)
	restored.run("restore", file)
	restored.serve("--emulator-url", cloud.URL)
	instances := func(name string) int32 { return cloud.Pool(name).GetScaling().GetManualInstanceCount() }
	for _, name := range []string{"parked", "lowered"} {
		restored.Save(name, strings.Replace(testbed.PoolSpec, "worker:1", "worker:2", 1))
		restored.Await(restored.Start(name, "up"), "succeeded")
	}
	same(t, "the expiry's operation", restored.AwaitCause("extended", "expiry", "", "succeeded").Operation, "scale")
	restored.awaitRepairs()
	restored.Scan("")
	same(t, "the counts", []int32{instances("parked"), instances("lowered"), instances("resumed")}, []int32{0, 1, 2})
	same(t, "the intents", []string{restored.Stack("parked").Intent, restored.Stack("resumed").Intent, restored.Stack("extended").Intent}, []string{"parked", "running", "parked"})
	same(t, "whether the expired stack is still there", cloud.Pool("extended") != nil, true)

	restored.API(http.MethodPut, "/stacks/sandbox/lowered/hold", `{"for": "1s"}`).Want(http.StatusConflict, "release that hold first")
	restored.API(http.MethodDelete, "/stacks/sandbox/lowered/hold", "").Want(http.StatusOK)
	testbed.Eventually(t, "a person's release lets the count rise", func() bool { return instances("lowered") == 2 })
}

func TestADeploymentThatOutlastsAShutdownIsSettledAtTheNextStart(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	s := install(t).serve("--emulator-url", cloud.URL, "--shutdown-grace", "100ms")
	s.Save("pool", testbed.PoolSpec)
	s.Await(s.Start("pool", "up"), "succeeded")
	s.Save("pool", strings.NewReplacer("worker:1", "worker:2", "instances: 2", "instances: 3").Replace(testbed.PoolSpec))
	update := cloud.Hold()
	up := s.Start("pool", "up")
	update.Wait()
	s.stop()
	update.Release()

	s.restart().Await(up, "interrupted")
	s.awaitRepairs()
	stack := s.Stack("pool")
	same(t, "the stack", []any{stack.Status, stack.AppliedVersion, stack.Observed.Images, stack.Observed.Instances, stack.Capacity.Instances, stack.NeedsAttention},
		[]any{"deployed", 2, []string{"worker:2"}, 3, 3, false})
	s.API(http.MethodGet, "/audit?stack=pool", "").Want(http.StatusOK, "Google carried it out")
}
