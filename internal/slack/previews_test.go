package slack_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stoker/stoker/internal/testbed"
)

func TestADeployFromChatDeletesNoNodePoolWithoutAPreview(t *testing.T) {
	o := newOffice(t, "")
	const cluster = `{kind: edgeCluster, region: us-central1, edgeCluster: {fleetProject: "123", adminUser: ops@example.com, nodePools: [POOLS]}}`
	withPool := strings.Replace(cluster, "POOLS", "{name: gpu, nodeLocation: us-central1-edge-a}", 1)
	o.deploy("edge", withPool)
	dev := o.member("dev")

	o.Save("edge", strings.Replace(withPool, "ops@", "other@", 1))
	dev.Type("deploy edge", "Preview version 2", "so this is a preview")
	o.message(inGPUs, "*Preview version 2*", "succeeded", "will replace the workload")

	o.Save("edge", strings.Replace(cluster, "POOLS", "", 1))
	dev.Type("deploy edge", "Preview version 3", "so this is a preview")
	preview := o.message(inGPUs, "*Preview version 3*", "succeeded", "will delete a part of the workload", "[Deploy this preview]")
	same(t, "the applied version", o.Stack("edge").AppliedVersion, 1)
	dev.Click(preview, "Deploy this preview")
	o.message(inGPUs, "*Deploy version 3*", "succeeded", "1 delete")

	// Version 5 deletes nothing when it is asked for. By its turn, version 4 has made the pool again.
	o.Save("edge", withPool)
	write := o.cloud.HoldAt("/nodePools")
	o.Start("edge", "up")
	write.Wait()
	o.Save("edge", strings.Replace(cluster, "POOLS", "", 1))
	dev.Type("deploy edge", "version 5")
	write.Release()
	testbed.Eventually(t, "the runs end", func() bool { status := o.Runs("edge")[0].Status; return status != "queued" && status != "running" })
	o.API(http.MethodGet, "/stacks/sandbox/edge", "").Want(http.StatusOK, `"appliedVersion":4`)
}
