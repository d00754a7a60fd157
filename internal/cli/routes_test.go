package cli_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/stoker/stoker/internal/test/citest"
	"github.com/stoker/stoker/internal/test/testbed"
)

// withoutCommand says why a route has no command.
var withoutCommand = map[string]string{
	"POST /api/v1/convert":            "stoker convert runs the same code with no server.",
	"GET /api/v1/stacks/{env}/{name}": "stoker get has the same reply from /find, which also takes a name alone.",
}

// recorder stands between the commands and the server, and notes each route that they call.
type recorder struct {
	mu     sync.Mutex
	routes map[string]bool
}

func (r *recorder) before(t *testing.T, address string) string {
	t.Helper()
	target, err := url.Parse(address)
	testbed.Check(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(t.Output(), "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		route, err := testbed.RouteOf(request.Method, request.URL.Path)
		if err != nil {
			t.Error(err)
		}
		r.mu.Lock()
		r.routes[route] = true
		r.mu.Unlock()
		forward.ServeHTTP(w, request)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// TestEachRouteHasACommand runs the commands, and so cannot be satisfied by a name in a list. Those that other tests
// follow to their end are here only asked for something that the server refuses.
func TestEachRouteHasACommand(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	gitlab := citest.New(t, time.Now)
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	api, cloud := d.serve(fmt.Sprintf(ciConfig+"\nnotifications: [{webhook: %[3]q, secretVariable: S}]", "https://github.invalid", gitlab.URL, receiver.URL))
	seen := recorder{routes: map[string]bool{}}
	address := seen.before(t, api.URL)
	at := " --url " + address
	d = d.as(api)
	run := func(line string, code int, texts ...string) string {
		t.Helper()
		return d.run(line+at, code, texts...)
	}

	run("whoami", 0, "admin")
	run("templates", 0, "vllm")
	run("templates vllm", 0, "kind: service")
	pool := d.write("chat.yaml", strings.Replace(chat, `"worker:1"`, `"worker:1", secretEnv: {KEY: {stored: key}}`, 1))
	run("validate --online "+pool, 0)
	run("save -f "+pool, 0, "The latest version of sandbox/chat is 1")
	run("secrets chat", 0, "key     has no value")
	run("secrets set chat key hunter2", 1, "through a pipe or at the prompt")
	d.piping("piped\r\n").run("secrets set chat key"+at, 0)
	run("up chat", 0)
	want(t, cloud.SecretValue(api.Stack("chat"), "key") == "piped", "the secret is %q", cloud.SecretValue(api.Stack("chat"), "key"))
	d.startOnTerminal("secrets set chat spare"+at).answer("The value of spare", "typed").ends(0, "is set")
	run("secrets list chat", 0, "spare   not in use")
	run("secrets delete chat spare", 0, "is deleted")
	run("secrets delete chat key", 1)

	run("hold chat --for 2h --reason incident", 0, "is on hold until")
	run("hold chat --end", 0, "is not on hold")
	run("expiry set chat --in 3d --action destroy", 0, "Stoker will destroy sandbox/chat at")
	run("expiry extend chat --by 1d", 0, "Stoker will destroy")
	run("expiry clear chat", 0, "has no expiry")
	run("keep chat", 0)

	drift := func(count int32) {
		cloud.EditPool("chat", func(pool *runpb.WorkerPool) { pool.Scaling.ManualInstanceCount = &count })
		run("drift chat", 2, "scaling.instances")
	}
	drift(3)
	run("drift findings", 0, "want 2, live 3", "1 finding")
	run("drift revert chat --fingerprint stale", 1)
	run("drift revert chat scaling.instances", 0, "Succeeded")
	drift(1)
	run("drift adopt chat", 0, "Adopted. The applied version of sandbox/chat is 2")
	drift(2)
	run("drift accept chat --for 7d", 0, "Accepted")
	run("versions chat", 0, "2 (applied)")
	run("versions chat v1", 0, "instances: 2")
	run("diff chat", 0, "2 → 1")

	run("park --all-of default", 0, "sandbox/chat  succeeded")
	want(t, cloud.Pool("chat").GetScaling().GetManualInstanceCount() == 0, "the team's pool still runs")
	run("resume --all-of default", 0, "sandbox/chat  succeeded")
	run("park chat", 0)
	run("scale chat 1", 1, "is parked")
	run("resume chat", 0)
	run("runs chat", 0, "scale", "succeeded")
	run("clone chat copy", 0, "sandbox/copy is saved")
	for _, line := range []string{
		"deploy copy --image a", "redeploy copy", "promote chat copy", "canary copy", "canary copy 50%", "canary copy finish", "canary copy abort",
		"rollback copy", "backlog copy", "report sandbox/copy 1", "suggestions copy --save count", "transfer copy 'no team'",
		"execute copy", "executions copy", "executions copy x", "cancel-executions copy", "cancel-executions copy x",
		"approve aaaaaaaaaaaaaaaa", "reject aaaaaaaaaaaaaaaa --reason no", "approvals aaaaaaaaaaaaaaaa", "cancel " + api.Runs("chat")[0].ID,
		"adopt sandbox/none --kind job --region us-central1", "adopt sandbox/none --kind job --region us-central1 --dry-run",
		"adopt sandbox/a sandbox/b --kind job --region us-central1", "credentials confirm x", "credentials revoke x", "tail chat -f --since never",
	} {
		run(line, 1)
	}
	run("forget copy", 1, "give --yes")
	run("forget copy --yes", 0, "is forgotten")

	for _, line := range []string{
		"list", "get chat", "access chat", "revisions chat", "tail chat", "export chat", "quotas", "costs", "approvals", "credentials", "suggestions chat",
		"config status", "config reload", "config check " + d.write("config.yaml", "{}"),
	} {
		run(line, 0)
	}
	run("tail chat --explain --revision "+api.Stack("chat").Outputs["readyRevision"], 0, "no failure that Stoker knows")
	run("metrics chat", 0, "gpuUtilization")
	run("spend", 0, "ESTIMATE")

	secret := run("tokens create bot --role proposer --env sandbox --expires-in 7d", 0, "not shown again")
	want(t, regexp.MustCompile(`^stk_\w+\n$`).MatchString(secret), "the output is more than the secret: %q", secret)
	run("tokens transfer bot", 0, "belongs to team default")
	run("tokens", 0, "proposer  default  team")
	run("tokens revoke "+strings.TrimSpace(secret), 1, "that is a token's secret")
	run("tokens revoke bot", 0, "is revoked")
	run("users disable leaver@example.com", 0, "is disabled")
	run("users", 0, "leaver@example.com  disabled")
	run("users enable leaver@example.com", 0, "is enabled")
	run("audit --action transferToken", 0, "is now the team's")
	want(t, strings.Count(run("audit sandbox/copy --export --action forget", 0), "\n") == 1, "the export is not one line for each entry")
	testbed.Eventually(t, "a notification has failed", func() bool { return strings.Contains(run("notifications --failing", 0), "run.finished") })
	failed := decode[testbed.List[struct{ ID string }]](t, run("notifications --failing --json", 0)).Items[0].ID
	run("notifications retry "+failed, 0, "again")
	run("release chat --yes", 0)
	d.variables = map[string]string{"STOKER_ID_TOKEN": gitlab.Sign(api.URL, citest.GitLabPush()), "TMPDIR": t.TempDir()}
	run("whoami", 0, "acme/chat job")

	seen.mu.Lock()
	defer seen.mu.Unlock()
	for path, methods := range decode[struct {
		Paths map[string]map[string]struct{}
	}](t, string(testbed.OpenAPI())).Paths {
		for method := range methods {
			route := strings.ToUpper(method) + " " + path
			if seen.routes[route] == (withoutCommand[route] != "") {
				t.Errorf("%s needs either a command that this test runs, or a reason to have none", route)
			}
		}
	}
}
