package runner_test

import (
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/stoker/stoker/internal/test/testbed"
)

const behindIAP = `
kind: service
region: us-central1
templateAnnotations: {example.com/build: "7"}
containers:
  - image: server:1
    baseImage: python313
    readinessProbe: {http: {path: /ready}, periodSeconds: 5}
service:
  disableDefaultUrl: true
  invokers: [group:ci@example.com]
  iap: true
  iapMembers: [group:ml@example.com]
`

const plainService = "kind: service\nregion: us-central1\ncontainers: [{image: 'server:1'}]\n"

func TestAServiceBehindIAPIsDeployedWatchedAndOpenedAgain(t *testing.T) {
	t.Parallel()
	s, _ := deployed(t, behindIAP)
	live := s.cloud.Service("app")
	container := live.GetTemplate().GetContainers()[0]
	same(t, "the service",
		[]any{live.GetIapEnabled(), live.GetUri(), container.GetBaseImageUri(), container.GetReadinessProbe().GetHttpGet().GetPath(), live.GetTemplate().GetAnnotations()["example.com/build"]},
		[]any{true, "", "python313", "/ready", "7"})
	same(t, "who may enter", s.cloud.IAPMembers("app"), []string{"group:ml@example.com"})
	invokers := strings.Join(s.cloud.Invokers("app"), " ")
	same(t, invokers, regexp.MustCompile(`^group:ci@example.com serviceAccount:service-\d+@gcp-sa-iap\S+$`).MatchString(invokers), true)
	s.Do("app", "preview", testbed.Changes{})
	s.WantDrift("app", "")

	s.cloud.SetIAPMembers("app", "group:ml@example.com", "user:stranger@example.org")
	if found := s.Scan("app").Findings[0].String(); !strings.Contains(found, "service.iapMembers") || !strings.Contains(found, "stranger") {
		t.Fatalf("the drift is %s", found)
	}
	s.Await(s.begin("drift/revert", ""), "succeeded")
	same(t, "who may enter after the revert", s.cloud.IAPMembers("app"), []string{"group:ml@example.com"})

	s.cloud.Control(`{"deniedPermissions": ["iap.webServices.getIamPolicy"]}`)
	if found := s.Scan("app").Findings[0].String(); !strings.Contains(found, "cloudRun.iap.policy") {
		t.Fatalf("with a policy that cannot be read, the drift is %s", found)
	}
	s.cloud.Control(`{"deniedPermissions": []}`)

	s.deploy(plainService)
	live = s.cloud.Service("app")
	container = live.GetTemplate().GetContainers()[0]
	same(t, "the plain service",
		[]any{live.GetIapEnabled(), live.GetUri() != "", container.GetBaseImageUri(), container.GetReadinessProbe() == nil, len(s.cloud.Invokers("app")), len(s.cloud.IAPMembers("app"))},
		[]any{false, true, "", true, 0, 0})
	s.WantDrift("app", "")
}

func TestIAPsCallsMayBeRefusedHangOrGoUnanswered(t *testing.T) {
	t.Parallel()
	s, proxy := siteBehindProxy(t)
	s.Save("app", behindIAP)
	s.cloud.Control(`{"disabledApis": ["serviceusage.googleapis.com"]}`)
	if failure := s.Await(s.Start("app", "up"), "failed").Error; !strings.Contains(failure.Message, "Service Usage API") || s.cloud.Service("app") != nil {
		t.Fatalf("without the API: %+v", failure)
	}
	s.cloud.Control(`{"disabledApis": []}`)
	proxy.SpoilNext(1, http.MethodPost, ":generateServiceIdentity", testbed.Hang)
	s.Await(s.Start("app", "up"), "failed")
	same(t, "nothing was made after a call that hung", s.cloud.Service("app") == nil, true)
	proxy.SpoilNext(1, http.MethodPost, ":generateServiceIdentity", testbed.AppliedThenCut)
	s.Await(s.Start("app", "up"), "succeeded")
	same(t, "who may enter", s.cloud.IAPMembers("app"), []string{"group:ml@example.com"})

	var policyReads atomic.Int64
	proxy.Spoil(func(r *http.Request) testbed.Fault {
		isPolicyRead := strings.Contains(r.URL.Path, "/iap_web/") && strings.HasSuffix(r.URL.Path, ":getIamPolicy")
		if isPolicyRead && policyReads.Add(1)%2 == 1 {
			return http.StatusForbidden
		}
		return testbed.NoFault
	})
	s.WantDrift("app", "")
	proxy.Heal()
	same(t, "the refused read was repeated", policyReads.Load() >= 2, true)

	s.Await(s.Start("app", "destroy"), "succeeded")
	same(t, "the service is gone", s.cloud.Service("app") == nil, true)
}

func TestAFixedCountIsScaledParkedAndWatched(t *testing.T) {
	t.Parallel()
	const fixed = plainService + "gpu: {type: nvidia-l4}\nscaling: {fixed: 2}\n"
	s, revision := deployed(t, fixed)
	runs := func(count int32) {
		t.Helper()
		scaling := s.cloud.Service("app").GetScaling()
		same(t, "the scaling", []any{scaling.GetScalingMode(), scaling.GetManualInstanceCount()}, []any{runpb.ServiceScaling_MANUAL, count})
		s.WantDrift("app", "")
	}
	runs(2)
	price := s.Stack("app").LiveCost
	same(t, "the price has no range, and is that of the spec", []float64{price.HourlyMin, price.HourlyMax}, []float64{s.Stack("app").Cost.HourlyMax, price.HourlyMin})
	s.Do("app", "preview", testbed.Changes{})

	s.Await(s.begin("scale", `{"instances": 3}`), "succeeded")
	runs(3)
	s.get("", `"scaling":{"fixed":3}`)
	same(t, "what it is seen to cost", s.Stack("app").LiveCost, s.Stack("app").Cost)
	s.post("scale", `{"instances": 0}`).Want(http.StatusConflict, "park it")
	s.Await(s.begin("park", ""), "succeeded")
	runs(0)
	s.Await(s.begin("resume", ""), "succeeded")
	runs(3)
	same(t, "the revision", s.Stack("app").Observed.Revisions, []string{revision})

	s.cloud.EditService("app", func(service *runpb.Service) { service.Scaling.ManualInstanceCount = new(int32(9)) })
	s.WantDrift("app", "scaling.fixed: 3 -> 9")
	s.Await(s.begin("drift/revert", ""), "succeeded")
	runs(3)

	s.deploy(testbed.ServiceSpec)
	scaling := s.cloud.Service("app").GetScaling()
	same(t, "back to autoscaling", []any{scaling.GetScalingMode(), scaling.GetMaxInstanceCount()}, []any{runpb.ServiceScaling_AUTOMATIC, int32(2)})
	s.WantDrift("app", "")
	s.deploy(fixed)
	runs(2)
}

func TestWhatTheOfflineProviderLacksIsSaidBeforeTheRun(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const probed = "kind: workerPool\nregion: us-central1\ncontainers: [{image: w, startupProbe: {http: {port: 80, headers: {X-A: b}}}}]"
	for name, c := range map[string]struct{ text, path string }{
		"meshed": {plainService + "network: {network: n}\nservice: {mesh: m}", "service.mesh"},
		"probed": {probed, "containers[0].startupProbe.http.headers"},
	} {
		s.Save(name, c.text)
		reply := s.API(http.MethodPost, "/stacks/sandbox/"+name+"/runs", `{"operation": "up"}`)
		if testbed.Tools(t).Offline {
			reply.Want(http.StatusConflict, c.path, "offline provider cannot deploy it")
			continue
		}
		s.Await(testbed.Decode[testbed.Run](reply.Want(http.StatusAccepted)).ID, "succeeded")
		s.WantDrift(name, "")
	}
}
