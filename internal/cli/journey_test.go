package cli_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/stoker/stoker/internal/test/testbed"
)

const chat = "name: chat\n" + testbed.PoolSpec

func TestAPoolFromAFileToItsEnd(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	api, cloud := d.serve("environments: [{name: sandbox, policy: {approval: {aboveHourlyIncrease: 2}}}]")
	instances := func() int32 { return cloud.Pool("chat").GetScaling().GetManualInstanceCount() }

	d.piping(chat+"regoin: x\nprotect: maybe").run("up -f -", 1, "-:7: regoin: ", "did you mean region?", "-:8: protect: ")
	d.piping(testbed.PoolSpec).run("up -f -", 1, "needs a name")
	d.run("up chat.yaml", 1, "use -f chat.yaml")
	d.piping(chat).run("preview -f -", 0, "Proposal preview of sandbox/chat", "would create worker pool", "$0 → $1.81 an hour")
	d.run("get sandbox/chat", 1, "There is no stack")
	d.piping(chat).run("up -f -", 0, "would create worker pool", "scaling.instances: 2", "create worker pool: done", "Succeeded. 1 create. $0 → $1.81 an hour")
	again := decode[testbed.Run](t, d.piping(d.run("get chat --spec", 0)).run("up -f - --json", 0))
	want(t, again.Operation == "preview" && again.Version == 1 && instances() == 2, "the same spec again: %+v", again)
	edited := strings.Replace(chat, "worker:1", "worker:unreviewed", 1)
	d.piping(edited).run("preview -f -", 0, "containers[0].image: worker:1 → worker:unreviewed")
	want(t, api.Stack("chat").Version == 1, "a preview saved its file")
	d.run("list", 0, "sandbox/chat  workerPool  default  deployed  nvidia-l4  $1.81    clean")
	want(t, decode[testbed.List[testbed.Stack]](t, d.run("list --json", 0)).Items[0].AppliedVersion == 1, "the list as JSON")
	d.run("get chta", 1, "Did you mean sandbox/chat?")

	d.run("drift", 0, "Checked 1 stack: 0 findings.")
	cloud.EditPool("chat", func(pool *runpb.WorkerPool) { pool.Template.Containers[0].Image = "a\x1b[2J\nb" })
	d.run("drift chat", 2, "sandbox/chat: drifted", "containers[0].image: want worker:1, live a\ufffd[2J\\nb")
	want(t, decode[testbed.Scan](t, d.run("drift --json", 2)).Findings[0].Status == "drifted", "the scan as JSON")
	cloud.Control(`{"deniedPermissions": ["run.workerpools.list"]}`)
	d.run("drift", 1, "could not be checked")
	cloud.Control(`{"deniedPermissions": []}`)
	d.run("drift --url 127.0.0.1:1", 1, "no token for http://127.0.0.1:1")

	bot, lead := d.as(api.As("developer", "default")), d.as(api.Visitor().As("approver").Bot("approver", "default"))
	bot.run("scale chat 6 --for ''", 1, "with its unit")
	bot.run("scale chat 6 --for 2h", 3, "Awaiting approval.", "$1.81 → $5.43 an hour", "stoker approve ")
	bot.run("cancel chat", 0, "is cancelled")
	bot.run("cancel chat", 1, "has no unfinished run")
	id := decode[testbed.Run](t, bot.run("scale chat 6 --json", 3)).ID
	lead.run("approvals", 0, id, "$1.81 → $5.43")
	bot.run("approve "+id, 1, "takes the role approver")
	lead.startOnTerminal("approve "+id).answer("Approve it?", "").ends(1, "Scale to 6 of sandbox/chat, by bot", "nothing was changed")
	lead.run("reject "+id+" --reason 'Too dear.'", 0, "is rejected")
	bot.run("logs chat", 0, "awaiting approval", "cancelled: ", "Too dear.")
	waiting := bot.start("scale chat 5 --for 2h --await-approval").shows("awaiting approval")
	bot.run("logs chat", 0, "awaiting approval")
	lead.run("approve "+api.URL+"/runs/"+api.Runs("chat")[0].ID, 0, "Succeeded. 1 update. $4.53 an hour.")
	waiting.ends(0, "Succeeded.")
	d.run("get chat", 0, "5 (override)", "$4.53 an hour")
	want(t, instances() == 5, "%d instances", instances())

	write := cloud.Hold()
	parking := d.startOnTerminal("park chat").shows("\r\x1b[2K")
	write.Wait()
	parking.interrupt()
	parking.ends(130, "may still be going on")
	following := d.start("logs -f chat").shows("running")
	write.Release()
	following.ends(0, "succeeded")
	d.run("list chat", 0, "parked")
	cloud.Control(`{"failNextOperation": true}`)
	park := api.Runs("chat")[0].ID
	d.run("resume chat", 1, "The run ended as failed: ")
	api.AwaitCause("chat", "restore", park, "succeeded") // Its region cannot change while that is unfinished.
	want(t, instances() == 0, "%d instances after a resume that failed", instances())

	d.piping(strings.Replace(chat, "us-central1", "europe-west1", 1)).run("up -f -", 1, "region: us-central1 → europe-west1", "would replace the workload; to go ahead, give --yes")
	want(t, api.Stack("chat").Version == 1, "an up that nobody agreed to saved its file")
	d.run("destroy chat", 1, "give --yes")
	d.startOnTerminal("destroy chat").answer("Type its name", "yes").ends(1, "nothing was changed")
	want(t, cloud.Pool("chat") != nil, "it is gone before anyone agreed")
	screen := d.startOnTerminal("destroy chat").answer("Type its name", "chat").ends(0, "delete worker pool: done", "Succeeded. 1 delete.")
	want(t, cloud.Pool("chat") == nil && !strings.Contains(screen, "  running\r\n"), "after the destroy: %q", screen)
	d.run("drift chat", 1, "was not checked")

	withSecret := strings.Replace(testbed.PoolSpec, `"worker:1"`, `"worker:1", secretEnv: {TOKEN: {stored: token}}`, 1)
	d.piping(withSecret).run("up bot -f -", 1, "sandbox/bot is saved, and not deployed", "stored secrets (token)")
	api.SetSecret("bot", "token", "a value")
}

// flaky loses the answer to each first try of a POST, cuts each stream after an event, and is down for every third request.
func flaky(t *testing.T, address string) string {
	t.Helper()
	target, err := url.Parse(address)
	testbed.Check(t, err)
	var requests atomic.Int32
	var lastKey atomic.Value
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch key := r.Header.Get("Idempotency-Key"); {
		case requests.Add(1)%3 == 0:
			http.Error(w, "no upstream", http.StatusBadGateway)
		case key != "" && lastKey.Swap(key) != key:
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusGatewayTimeout)
		default:
			proxy.ServeHTTP(cutShort{w}, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

type cutShort struct{ http.ResponseWriter }

func (c cutShort) Write(data []byte) (int, error) {
	parts := strings.SplitAfterN(string(data), "\n\n", 5)
	if c.Header().Get("Content-Type") != "text/event-stream" || len(parts) < 5 || len(parts[4]) < 40 {
		return c.ResponseWriter.Write(data)
	}
	_, _ = c.ResponseWriter.Write(data[:len(data)-len(parts[4])+40]) // In the middle of an event's data.
	_ = http.NewResponseController(c.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}

func (c cutShort) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func TestABadNetworkLosesNoEventAndRepeatsNoRequest(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	api, cloud := d.serve("environments: [{name: prod, project: acme-prod}]")
	d = d.as(api).piping("name: train\n" + testbed.JobSpec)
	via := func() string { return " --url " + flaky(t, api.URL) } // A command gives up if its very first request fails.
	d.run("up -f -", 1, "name the environment", "sandbox, prod")
	d.run("up -f - --env sandbox"+via(), 0, "Reconnecting: ", "create job: done")
	d.run("destroy train --yes", 1, "name the environment")
	runs := api.Runs("train")
	want(t, len(runs) == 2, "the runs are %+v", runs)

	var got, all []int
	for line := range strings.Lines(d.start("logs -f --json "+runs[0].ID+via()).ends(0, "Reconnecting: ")) {
		got = append(got, decode[testbed.Event](t, line).ID)
	}
	for e := range api.Events(runs[0].ID, 0) {
		all = append(all, e.ID)
	}
	want(t, slices.Equal(got, all) && len(all) > 10, "got the events %v of %v", got, all)

	execution := decode[testbed.Execution](t, d.run("execute train --wait --json --set 'RATE=a;b=c'"+via()+" -- --epochs 1,2", 0))
	container := cloud.Execution("train", execution.ID).GetTemplate().GetContainers()[0]
	want(t, execution.Status == "succeeded" && slices.Equal(container.GetArgs(), []string{"--epochs", "1,2"}) && container.GetEnv()[0].GetValue() == "a;b=c", "%v", container)
	want(t, cloud.Job("train").GetExecutionCount() == 1, "the job ran %d times", cloud.Job("train").GetExecutionCount())
	cloud.Control(`{"failNextOperation": true}`)
	d.run("execute train -w", 1, "The execution ended as failed.")
}

func TestATokenGoesOnlyToItsOwnServer(t *testing.T) {
	t.Parallel()
	api, _ := newDesk(t).serve("")
	api.Save("chat", chat)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer typed" {
			t.Errorf("another server got %q", r.Header.Get("Authorization"))
		}
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	defer other.Close()

	d := newDesk(t)
	// A sandbox was killed, and another program has its port.
	for name, text := range map[string]string{"address": other.URL, "admin-token": "old"} {
		testbed.Check(t, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600))
	}
	d.run("list", 1, "run stoker login, or set STOKER_URL and STOKER_TOKEN")
	d.piping("wrong").run("login "+api.URL, 1, "not a valid token")
	d.piping("typed").run("login "+other.URL, 1, "redirects to /elsewhere")
	d.piping(api.Token+"\r\n").run("login "+strings.TrimPrefix(api.URL, "http://")+"/tokens", 0, "as admin")
	kept, err := os.Stat(filepath.Join(d.dir, "config", "login.json"))
	want(t, err == nil && kept.Mode().Perm() == 0o600, "the file is %v: %v", kept, err)
	d.run("list", 0, "sandbox/chat")
	d.run("list --url "+other.URL, 1, "there is no token for")
	want(t, decode[testbed.Problem](t, d.run("get nothing --json", 1)).Status == http.StatusNotFound, "a refusal as JSON")
	d.piping(chat).run("validate - --online --env sandbox", 0, "chat is a valid workerPool")

	d.serve("")
	want(t, !strings.Contains(d.run("list", 0, "Using the sandbox at"), "chat"), "a sandbox that runs comes first")
	d.run("list --url "+api.URL, 0, "sandbox/chat")
	d.run("logout", 0)
	d.run("list --url "+api.URL, 1, "there is no token for")
}

func TestValidateNeedsNoServerAndAnswersAsOneWould(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.run("validate -f ../../examples/edge-cluster.yaml", 0, "is a valid edgeCluster. It has no price.")
	d.run("validate -f ../../examples/gpu-job.yaml missing.yaml ../../examples/gpu-worker-pool.yaml", 1, "is a valid job", "missing.yaml: open", "is a valid workerPool. $")
	d.piping(strings.Repeat("#", 2<<20)).run("validate -", 1, "1 MiB")
	for text, code := range map[string]int{chat: 0, chat + "regoin: x": 1, "{": 1} {
		status, kind, said := http.StatusOK, "application/json", d.piping(text).run("validate - --json", code)
		if code > 0 {
			status, kind = decode[testbed.Problem](t, said).Status, "application/problem+json"
		}
		testbed.Check(t, testbed.CheckReply(http.MethodPost, "/api/v1/validate", status, kind, said))
	}
}
