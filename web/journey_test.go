package web_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/stoker/stoker/internal/server"
	"github.com/stoker/stoker/internal/test/testbed"
)

func (b *browser) destroy(name string) {
	b.t.Helper()
	b.pick("Destroy…")
	b.fill("name", name)
	b.follow("Destroy")
	b.see("#run", "Succeeded", "Deleted")
	b.follow("Go to the stack")
	b.see("h1", "Destroyed")
}

func TestAWorkerPoolFromTheFormToItsEnd(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	b := openBrowser(t, testbed.Serve(t, cloud).URL)
	b.visit("/")
	b.inspect("sign-in")
	b.follow("Enter the sandbox")
	b.see("body", "No workloads yet", "it starts no containers")
	b.inspect("fleet-empty")

	b.follow("New workload")
	b.see("#price", "$0.91 an hour")
	b.fill("name", "transcriber")
	b.fill("containers[0].image", "us-docker.pkg.dev/acme/ml/whisper:1.4")
	b.fill("scaling.instances", "2")
	b.see("#price", "$1.81 an hour")
	b.inspect("form")
	b.follow("Save and preview")
	b.see("#run", "Succeeded", "Will be created", "2 create", "$0 → $1.81")
	b.inspect("preview-create")
	if cloud.Pool("transcriber") != nil {
		t.Fatal("the preview created the pool")
	}

	create := cloud.Hold()
	b.follow("Deploy")
	b.see("#run", "Running", "Worker pool Creating")
	b.inspect("deploying")
	create.Release()
	b.see("#run", "Succeeded", "Worker pool Created")
	b.click("#raw summary")
	b.see("#log", "gcp:cloudrunv2:WorkerPool workload created")
	b.inspect("deployed")
	followed := b.text("#log")
	b.do("reloading", chromedp.Reload())
	b.click("#raw summary")
	if stored := b.text("#log"); stored != followed {
		t.Errorf("the log that was followed live is\n%s\nand the stored one is\n%s", followed, stored)
	}

	b.follow("Go to the stack")
	b.follow("Edit")
	b.do("choosing a larger GPU", chromedp.SendKeys(chromedp.CSS(`[name="gpu.type"]`), kb.ArrowDown))
	b.see("form.spec", "nvidia-rtx-pro-6000 needs at least 80Gi")
	b.do("thinking better of it", chromedp.SendKeys(chromedp.CSS(`[name="gpu.type"]`), kb.ArrowUp))
	b.fill("scaling.instances", "3")
	b.fill("containers[0].image", "us-docker.pkg.dev/acme/ml/whisper:1.5")
	b.follow("Save and preview")
	b.see("#run", "Succeeded", "Will be updated in place", "$1.81 → $2.72", "scaling.instances 2 3")
	b.inspect("preview")
	b.follow("Deploy")
	b.see("#run", "Succeeded", "Worker pool Updated")
	if count := cloud.Pool("transcriber").GetScaling().GetManualInstanceCount(); count != 3 {
		t.Errorf("the pool has %d instances, want 3", count)
	}
	b.follow("Go to the stack")
	b.see("#history", "Deploy version 2", "Preview version 1")
	b.inspect("stack")
	b.follow("Fleet")
	b.see("#fleet", "GPUs in use 3", "$2.72")

	b.follow("sandbox/transcriber")
	b.pick("Destroy…")
	b.fill("name", "transcribe")
	b.follow("Destroy")
	b.see("main", "That is not the stack's name")
	b.inspect("destroy")
	b.follow("Keep it")
	if cloud.Pool("transcriber") == nil {
		t.Fatal("a wrong name destroyed the pool")
	}
	b.destroy("transcriber")
	if cloud.Pool("transcriber") != nil {
		t.Error("the destroy left the pool")
	}
}

func TestAServiceFromTheFormToItsEnd(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	b := openBrowser(t, testbed.Serve(t, cloud).URL)
	b.enter()
	b.follow("New workload")
	b.click("#kind-service")
	b.fill("name", "chat")
	b.fill("containers[0].image", "us-docker.pkg.dev/acme/ml/vllm:0.11")
	b.fill("scaling.max", "2")
	b.see("#price", "$0–$2.09 an hour")

	b.click("#f-containers-0-size > summary")
	b.click("#f-containers-0-variables > summary")
	b.fill("containers[0].env.name", "GREETING")
	b.fill("containers[0].env.value", "<img src=x onerror=fail()>")
	b.fill("containers[0].memory", "8Gi")
	b.see("form.spec", "nvidia-l4 needs at least 16Gi")
	b.follow("Save and preview")
	b.see("form.spec", "nvidia-l4 needs at least 16Gi")
	b.see(`[name="containers[0].env.value"]`, "<img src=x onerror=fail()>")
	b.inspect("form-fault")
	b.fill("containers[0].memory", "16Gi")
	b.follow("Save and preview")
	b.see("#run", "Succeeded", "3 create", "<img src=x onerror=fail()>")

	cloud.Control(`{"failNextOperation": true}`)
	b.follow("Deploy")
	b.see("#error", "The container failed its startup probe. Check the probe's port", "Google says Revision 'chat-00001")
	b.inspect("failed")
	b.follow("Preview again")
	b.see("#run", "Succeeded")
	b.follow("Deploy")
	b.see("#run", "Succeeded")
	b.see("#url", cloud.Service("chat").GetUri())
	b.inspect("service-deployed")
	b.follow("Go to the stack")
	b.see("#url", cloud.Service("chat").GetUri())

	b.destroy("chat")
	if cloud.Service("chat") != nil {
		t.Error("the destroy left the service")
	}
}

func TestAMixedFleetFitsEveryView(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	api := testbed.Serve(t, cloud)
	longName := "embeddings-for-the-multilingual-search-index-v2"
	api.Save("chat", testbed.ServiceSpec)
	api.Save("transcriber", testbed.PoolSpec)
	api.Save(longName, testbed.PoolSpec)
	api.Save("train", strings.Replace(testbed.JobSpec, "env:", "secretEnv: {HF_TOKEN: {stored: hf-token}}, env:", 1))
	api.SetSecret("train", "hf-token", "a value")
	api.Do("train", "up", testbed.Changes{Create: 4})
	api.API(http.MethodPost, "/stacks/sandbox/train/executions", "").Want(http.StatusAccepted)
	api.Do("transcriber", "up", testbed.Changes{Create: 1})
	api.Save("transcriber", strings.Replace(testbed.PoolSpec, "worker:1", "worker:2", 1))
	cloud.Control(`{"failNextOperation": true}`)
	failed := api.Await(api.Start(longName, "up"), "failed")

	b := openBrowser(t, api.URL)
	b.enter()
	b.see("#fleet", "Live workloads 3 of 4", "Need attention 1", "draft")
	b.inspect("fleet")
	for name, path := range map[string]string{
		"form-edit": "/stacks/sandbox/chat/edit", "stack-failed": "/stacks/sandbox/" + longName, "stack-draft": "/stacks/sandbox/transcriber",
		"run-failed": "/runs/" + failed.ID, "missing": "/nowhere", "form-template": "/new?template=vllm", "stack-executing": "/stacks/sandbox/train",
		"forget": "/stacks/sandbox/chat/forget", "resume-team": "/teams/default/resume",
		"stack-spec": "/stacks/sandbox/transcriber/spec", "stack-history": "/stacks/sandbox/train/history",
	} {
		b.visit(path)
		b.inspect(name)
	}

	b.visit("/stacks/sandbox/" + longName)
	b.see("#trouble", "deploy again, or destroy it")
	b.miss("#trouble", "roll back")
	for stack, primary := range map[string]string{longName: "Preview and deploy", "transcriber": "Preview and deploy", "train": "Run now"} {
		b.visit("/stacks/sandbox/" + stack)
		b.see("#stack-actions .primary", primary)
		b.miss("#stack-actions", "Destroy")
	}
	b.click("#more > summary")
	b.inspect("stack-menu")
	b.visit("/stacks/sandbox/train/executions")
	b.see("#executions", "train-")
	b.visit("/?search=chat")
	b.see("#stacks", "default Service us-central1 L4")
}

func TestARunCanBeCancelledFromItsPage(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	api := testbed.Serve(t, cloud)
	api.Save("pool", testbed.PoolSpec)
	cloud.Control(`{"operationSeconds": 3600}`)
	create := cloud.Hold()
	up, waiting := api.Start("pool", "up"), api.Start("pool", "preview")
	create.Wait()

	b := openBrowser(t, api.URL)
	b.visit("/runs/" + waiting)
	b.follow("Enter the sandbox")
	b.see("#run", "Queued", "Waiting for 1 earlier run", "Pulumi has yet to confirm", "What will run", "worker:1")
	b.see("#cost", "$1.81")
	b.inspect("queued")
	b.visit("/runs/" + up)
	b.follow("Cancel the run")
	b.see("#run", "The step in progress will finish first")
	b.follow("Stop now")
	b.see("#run", "Cancelled", "Did not finish")
	b.inspect("cancelled")

	// A run that gets the stack before the repair does would do the repair itself.
	testbed.Eventually(t, "a run waits for the repair", func() bool {
		api.API(http.MethodPost, "/runs/"+waiting+"/cancel", "").Want(http.StatusAccepted)
		api.Await(waiting, "cancelled")
		waiting = api.Start("pool", "preview")
		return api.Run(waiting).WaitingFor == "repair"
	})
	b.visit("/runs/" + waiting)
	b.see("#run", "Queued", "Waiting while Stoker repairs this stack")
	b.inspect("behind-repair")
}

func TestAReplacementIsAnnouncedAndAStalePreviewIsRenewedInOneClick(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	api := testbed.Serve(t, cloud)
	api.Save("pool", testbed.PoolSpec)
	api.Do("pool", "up", testbed.Changes{Create: 1})
	api.Save("pool", testbed.PoolSpec+"resourceName: renamed")
	b := openBrowser(t, api.URL)
	b.enter()
	b.visit("/stacks/sandbox/pool/destroy")
	b.see("main", "This deletes pool from us-central1")
	b.visit("/runs/" + api.Start("pool", "preview"))
	b.see("#run", "Succeeded", "This deployment replaces the workload", "Will be replaced")
	b.inspect("preview-replace")

	cloud.EditPool("pool", func(pool *runpb.WorkerPool) { pool.Scaling.ManualInstanceCount = new(int32(0)) })
	b.follow("Deploy")
	b.see("#error", "has changed since that preview")
	b.inspect("stale")
	b.follow("Preview again")
	b.see("#run", "Succeeded", "Found changed")
	b.follow("Deploy")
	b.see("#run", "Succeeded", "Old one deleted", "Replaced")
	b.miss("#run", "deleteReplaced")
	if cloud.Pool("pool") != nil || cloud.Pool("renamed") == nil {
		t.Error("the pool was not replaced")
	}

	cloud.Control(`{"disabledApis": ["run.googleapis.com"]}`)
	b.visit("/runs/" + api.Start("pool", "preview"))
	b.see("#mend code", "gcloud services enable run.googleapis.com")
	b.inspect("mend")
}

func TestARunWhoseLogHasExpiredSaysSo(t *testing.T) {
	t.Parallel()
	cloud, dir, preview := testbed.NewCloud(t), t.TempDir(), ""
	forgetful := func(settings *server.Config) { settings.Places.Dir, settings.Retention.Events = dir, time.Nanosecond }
	t.Run("before a restart", func(t *testing.T) {
		api := testbed.Serve(t, cloud, forgetful)
		api.Save("pool", testbed.PoolSpec)
		preview = api.Do("pool", "preview", testbed.Changes{Create: 1}).ID
	})
	api := testbed.Serve(t, cloud, forgetful)
	testbed.Eventually(t, "the log expires", func() bool { return api.Run(preview).LogExpired })
	b := openBrowser(t, api.URL)
	b.enter()
	b.visit("/runs/" + preview)
	b.see("#run", "1 create", "steps and log are no longer kept")
	b.inspect("expired")
}

func TestLivePagesChangeWithoutTakingTheFocus(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	api := testbed.Serve(t, cloud)
	api.Save("chat", testbed.ServiceSpec)
	create := cloud.Hold()
	up := api.Start("chat", "up")
	b := openBrowser(t, api.URL)
	b.enter()

	b.visit("/runs/" + up)
	b.see("#run", "Service Creating")
	b.do("tabbing to Cancel", chromedp.Focus(chromedp.CSS("#cancel")))
	create.Wait()
	binding := cloud.Hold()
	create.Release()
	b.see("#run", "Service Created", "Who may call it Creating")
	b.see("#cancel:focus", "Cancel")

	b.visit("/stacks/sandbox/chat")
	b.see("h1", "Deploying")
	b.click("#more > summary")
	b.do("tabbing to Destroy", chromedp.Focus(chromedp.CSS(`a[href$="/destroy"]`)))
	binding.Release()
	b.see("#stack", "Deployed version 1")
	b.see("a:focus", "Destroy")
}

func TestTheAPIsPageNeedsNoOtherHost(t *testing.T) {
	t.Parallel()
	api := testbed.Serve(t, testbed.NewCloud(t))
	api.Send(http.MethodGet, "/api/docs", "").Want(http.StatusOK)
	b := openBrowser(t, api.URL)
	b.visit("/api/docs")
	b.see("body", "Check and price a spec", "Follow a run's events")
	b.inspect("api")
}

func TestTheFormSavesAnUntouchedSpecUnchanged(t *testing.T) {
	t.Parallel()
	api := testbed.Serve(t, testbed.NewCloud(t))
	api.Save("chat", `
kind: service
resourceName: chat-blue
region: europe-west4
labels: {empty: "", owner: speech}
gpu: {type: nvidia-l4, container: model, zonalRedundancy: true}
scaling: {min: 1, max: 3}
serviceAccount: chat@acme.iam.gserviceaccount.com
containers:
  - {name: proxy, image: envoy, port: 9901, cpu: 500m, memory: 1Gi}
  - name: model
    image: model
    workingDir: /app
    command: [sh, -c, "echo \"$HOME\" 'a b'\nexit"]
    args: ["", " ", "#x", "~", 'back\slash', "\tü"]
    env: {EMPTY: "", LINES: "\none\n\n", WINDOWS: "one\r\ntwo", PAGE: "</textarea><script>fail()</script>&amp;", SPACED: " a "}
service: {ingress: internal, public: true, invokers: ["domain:acme.com", "group:ml@acme.com"], concurrency: 4, timeout: 5m}
`)
	b := openBrowser(t, api.URL)
	b.enter()
	b.visit("/stacks/sandbox/chat/edit")
	b.click("#sidecars > summary")
	b.add("containers", "containers[2].name")
	b.inspect("form-sidecars")
	b.click(`[name=remove][value="containers[2]"]`)
	b.do("removing it", chromedp.WaitNotPresent(chromedp.CSS(`[name="containers[2].image"]`)))
	b.follow("Save only")

	var specs [2]string
	for i, version := range []string{"1", "2"} {
		reply := api.API(http.MethodGet, "/stacks/sandbox/chat/versions/"+version, "").Want(http.StatusOK)
		specs[i] = string(testbed.Decode[struct{ Spec json.RawMessage }](reply).Spec)
	}
	if specs[0] != specs[1] {
		t.Errorf("the form turned\n%s\ninto\n%s", specs[0], specs[1])
	}
}
