package cli_test

import (
	"strings"
	"testing"

	"github.com/stoker/stoker/internal/test/testbed"
)

func TestABacklogIsReportedAndShown(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	api, _ := d.serve("")
	api.Save("pool", strings.Replace(testbed.PoolSpec, "instances: 2", "max: 8, backlog: {reported: true, perInstance: 20}", 1))
	d.run("backlog pool", 1, "follows no backlog")
	api.Await(api.Start("pool", "up"), "succeeded")
	d.run("report pool 45", 1, "with its environment")
	d.run("report sandbox/pool 45 --oldest 3m", 0, "will scale to 3 instances")
	testbed.Eventually(t, "it has risen", func() bool { return api.Stack("pool").Capacity.Instances == 3 })
	d.run("backlog pool", 0, "45 waiting, the oldest for 3 min; 3 instances, of 0 to 8", "45 waiting, 20 each: 0 to 3")
	d.run("export pool --format cloudrun", 0, "scaling.backlog: nothing follows its queue")
}
