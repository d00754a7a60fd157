package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stoker/stoker/programs/spec"
)

func paths(faults []spec.Fault) (paths []string) {
	for _, fault := range faults {
		paths = append(paths, fault.Path)
	}
	return paths
}

func TestOneMistakeGivesOneFault(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, path, message string }{
		{"- a list", "", "must be a set of fields"},
		{edit(pool, "kind: workerPool\n", ""), "kind", "is required"},
		{edit(pool, "workerPool", "workerpol"), "kind", "did you mean workerPool?"},
		{edit(pool, "name: pool", "name: My_Pool"), "name", "lower-case letters"},
		{edit(pool, "name: pool", "name: "+strings.Repeat("a", 50)), "name", "allows 49"},
		{edit(pool, "name: pool", "name: {{name}}"), "name", "must be a single value"},
		{pool + "name: again", "name", "is given twice"},
		{pool + "resourceName: pool-", "resourceName", "not end with a hyphen"},
		{pool + "lables: {}", "lables", "did you mean labels?"},
		{pool + "service_account: a", "service_account", "did you mean serviceAccount?"},
		{pool + "serviceAccount: not an account", "serviceAccount", "the account's address"},
		{pool + "labels: {Team: a}", "labels.Team", "lower-case"},
		{pool + "labels: {team: A}", "labels.team", "value holds"},
		{pool + "labels: {stoker-stack: other}", "labels.stoker-stack", "Stoker's own"},
		{edit(pool, "us-central1", "us-central-1"), "region", "did you mean us-central1?"},
		{edit(pool, "us-central1", "us-west1"), "region", "not offered in us-west1"},
		{edit(pool, "nvidia-l4", "nvidia-a100"), "gpu.type", "use one of nvidia-l4"},
		{edit(pool, "{type: nvidia-l4}", "nvidia-l4"), "gpu", "must be a set of fields"},
		{edit(pool, "l4}", "l4, container: other}"), "gpu.container", "no container is named"},
		{edit(pool, "l4}", "l4, zonalRedundancy: maybe}"), "gpu.zonalRedundancy", "true or false"},
		{edit(pool, "instances: 2", "instances: two"), "scaling.instances", "whole number"},
		{edit(pool, "instances: 2", "instances: 1.5"), "scaling.instances", "whole number"},
		{edit(pool, "instances: 2", "instances: -1"), "scaling.instances", "from 0 to 1000"},
		{edit(pool, "instances: 2", "instances: 4294967298"), "scaling.instances", "whole number"},
		{edit(pool, "instances: 2", "max: 2"), "scaling.max", "belongs to a service"},
		{pool + "service: {public: true}", "service", "belongs to a service"},
		{pool + "    port: 80", "containers[0].port", "belongs to a service"},
		{edit(pool, "image: worker", "image: https://host/worker"), "containers[0].image", "is not an image"},
		{edit(pool, "cpu: 4", "cpu: 2"), "containers[0].cpu", "needs 4, 6 or 8 vCPUs"},
		{edit(pool, "cpu: 4", "cpu: 1e999999999"), "containers[0].cpu", "not a number of vCPUs"},
		{edit(pool, "16Gi", "8Gi"), "containers[0].memory", "at least 16Gi"},
		{edit(pool, "16Gi", "32Gi"), "containers[0].memory", "at most 16Gi"},
		{edit(pool, "16Gi", "16GB"), "containers[0].memory", "write 16Gi"},
		{edit(pool, "16Gi", "16"), "containers[0].memory", "needs the unit"},
		{pool + "    args: --fast", "containers[0].args", "must be a list"},
		{pool + `    args: ["a\0b"]`, "containers[0].args[0]", "NUL"},
		{pool + "    env: [A=b]", "containers[0].env", "must be a set of fields"},
		{pool + "    env: {A=b: c}", "containers[0].env.A=b", "must not"},
		{pool + "    env: {A: " + strings.Repeat("x", 32769) + "}", "containers[0].env.A", "allows 32768"},
		{pool + "  - {name: proxy, image: envoy}", "containers[0].name", "several containers"},
		{pool + "    name: a\n  - {name: a, image: envoy}", "containers[1].name", "another container"},
		{edit(service, "\n  - image: server", " []"), "containers", "at least one"},
		{service + "    env: {PORT: 80}", "containers[0].env.PORT", "container's port"},
		{service + "    port: 70000", "containers[0].port", "from 1 to 65535"},
		{service + "    name: a\n  - {name: b, image: envoy}", "containers[0].port", "needs a port"},
		{service + "scaling: {instances: 1}", "scaling.instances", "belongs to a worker pool"},
		{service + "scaling: {min: 3, max: 2}", "scaling.min", "above scaling.max"},
		{service + "scaling: {max: 0}", "scaling.max", "from 1"},
		{service + "service: {timeout: 2h}", "service.timeout", "1s to 1h"},
		{service + "service: {invokers: [allUsers]}", "service.invokers[0]", "set service.public"},
		{service + "service: {invokers: [bot@acme.com]}", "service.invokers[0]", "user:EMAIL"},
		{service + "gpu: {type: l4}\nservice: {billing: request}", "service.billing", "needs instance billing"},
		{service + "    cpu: 0.5\nservice: {concurrency: 2}", "service.concurrency", "must be 1"},
	} {
		_, report := parse(c.text)
		if len(report.Errors) != 1 || report.Errors[0].Path != c.path || !strings.Contains(report.Errors[0].Message, c.message) || report.Malformed {
			t.Errorf("want %s: %s\n got %v", c.path, c.message, report.Errors)
		}
	}
}

func TestEveryFaultComesAtOnceUpToALimit(t *testing.T) {
	t.Parallel()
	_, report := parse(strings.NewReplacer("16Gi", "1Gi", "instances: 2", "instances: many", "name: pool", "nmae: pool").Replace(pool))
	if diff := cmp.Diff([]string{"nmae", "scaling.instances", "name", "containers[0].memory"}, paths(report.Errors)); diff != "" {
		t.Error(diff)
	}
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "field%d: x\n", i)
	}
	if _, report = parse(text.String()); len(report.Errors) != 100 {
		t.Errorf("%d faults, want 100", len(report.Errors))
	}
}

func TestWarningsDoNotRefuse(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][]string{
		pool: nil,
		edit(pool, "instances: 2", "instances: 4"):      {"scaling.instances"},
		edit(pool, "us-central1", "asia-south1"):        {"region"},
		edit(pool, "l4}", "l4, zonalRedundancy: true}"): {"gpu.zonalRedundancy"},
		service + "service: {public: yes}":              {"service.public"},
	} {
		if _, report := parse(text); report.Errors != nil || !cmp.Equal(want, paths(report.Warnings)) {
			t.Errorf("got %+v, want warnings at %v", report, want)
		}
	}
}
