package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/server"
	"github.com/stoker/stoker/internal/test/testbed"
)

func (b *browser) become(role string) {
	b.t.Helper()
	b.follow("Sign out")
	b.follow(role)
}

func TestADeveloperAsksAnApproverAgreesAndTheLogHasItAll(t *testing.T) {
	t.Parallel()
	config, err := os.ReadFile("../docs/try-approvals.yaml")
	testbed.Check(t, err)
	cloud := testbed.NewCloud(t)
	api := testbed.Serve(t, cloud, cloud.Configure(t, string(config)))
	const markup = "<img src=x onerror=alert(1)>"
	b := openBrowser(t, api.URL)
	b.visit("/")
	b.inspect("sign-in-roles")
	b.follow("Developer")
	b.follow("New workload")
	b.fill("name", "transcriber")
	b.fill("containers[0].image", "worker:1")
	b.choose("env", "prod")
	b.choose("team", "speech")
	b.choose("region", "europe-west4")
	b.see("#spec", "prod does not allow europe-west4")
	b.do("choosing another region", chromedp.SetValue(chromedp.CSS(`[name="region"]`), "us-central1"))
	b.fill("scaling.instances", "4")
	b.see("#spec", "this needs 4.", "At most 3 instances would fit", "There is room in europe-west1 (8 free)", "Deploying it needs approval")
	b.inspect("form-policy")
	b.fill("scaling.instances", "2")
	b.follow("Save and preview")
	b.see("#run", "Succeeded")
	b.follow("Deploy")
	b.see("#run", "Awaiting approval", "$0 → $1.81", "Will be created", "worker:1", "An approver of team speech must decide")
	b.inspect("awaiting")
	id := testbed.Decode[testbed.List[testbed.Run]](api.API(http.MethodGet, "/approvals", "")).Items[0].ID
	api.Visitor().As("developer").Post("/runs/"+id+"/approve", "").Want(http.StatusForbidden)
	api.API(http.MethodGet, "/stacks/prod/transcriber", "").Want(http.StatusOK, `"holdsResources":false`)

	b.visit("/")
	b.miss("#inbox", "1")

	b.follow("Settings")
	b.fill("name", "ci")
	b.do("choosing its rights", chromedp.SetValue(chromedp.CSS(`[name="team"]`), "speech"), chromedp.SetValue(chromedp.CSS(`[name="role"]`), "developer"))
	b.click(`[name="env"][value="prod"]`)
	b.follow("Make a token")
	b.see("#tokens", "Developer of speech in prod")
	bot := api
	bot.Token = b.text("#secret")
	b.inspect("tokens")
	b.do("reloading", chromedp.Reload())
	b.miss("main", "Copy this token")
	if tokens := testbed.Decode[testbed.List[struct{}]](api.API(http.MethodGet, "/tokens", "")).Items; len(tokens) != 1 {
		t.Errorf("there are %d tokens", len(tokens))
	}

	b.become("Approver")
	b.use(phone)
	b.follow("Approvals 1")
	b.see("main", "For you to decide", "prod/transcriber", "developer@sandbox")
	b.inspect("inbox-up")
	b.follow("Approve")
	b.see("#run", "Approved by approver@sandbox", "Succeeded", "2 create")
	api.API(http.MethodGet, "/stacks/prod/transcriber", "").Want(http.StatusOK, `"status":"deployed"`)

	bot.API(http.MethodPost, "/stacks/prod/transcriber/scale", `{"instances": 3, "for": "2h"}`).Want(http.StatusAccepted, "awaitingApproval")
	b.visit("/approvals")
	b.click(".request summary")
	b.fill("reason", markup)
	b.inspect("reject")
	b.follow("Reject")
	b.see("h1", "Rejected")
	b.see("#rejected", "Rejected by approver@sandbox", markup)
	b.inspect("rejected")
	b.follow("Audit")
	b.inspect("audit-of-a-team")
	b.use(desk)
	b.follow("Settings")
	b.follow("Revoke")
	bot.API(http.MethodGet, "/stacks", "").Want(http.StatusUnauthorized)

	b.become("Viewer")
	b.visit("/stacks/prod/transcriber")
	if page := b.text("main"); strings.Contains(page, "Edit") || strings.Contains(page, "Destroy") {
		t.Errorf("a viewer is offered changes: %s", page)
	}
	b.see("#history", "Rejected approver@sandbox: "+markup)
	b.openTab("history")
	b.follow("Who did what")
	b.see("#audit", "· developer@sandbox Scale", markup)
	b.inspect("audit")
	b.do("choosing a result", chromedp.SetValue(chromedp.CSS(`[name="result"]`), "refused"))
	b.follow("Filter")
	b.see("#audit tbody", "developer@sandbox via portal Approve prod/transcriber team speech Refused")

	var log []string
	for line := range strings.Lines(api.Visitor().As("viewer").Get("/audit/export?stack=prod/transcriber").Want(http.StatusOK).Body) {
		var e model.Entry
		testbed.Check(t, json.Unmarshal([]byte(line), &e))
		log = append(log, strings.Join([]string{strings.TrimSuffix(e.Person, "@sandbox"), string(e.Via), string(e.Action), string(e.Result)}, " "))
	}
	if diff := cmp.Diff([]string{
		"developer portal save succeeded", "developer portal preview accepted", "developer portal preview succeeded",
		"developer portal deploy accepted", "developer portal deploy awaitingApproval", "developer portal approve refused",
		"approver portal approve succeeded", "developer portal deploy succeeded",
		"developer api scale awaitingApproval", "approver portal reject succeeded", "developer api scale cancelled",
	}, log); diff != "" {
		t.Error(diff)
	}
	api.API(http.MethodGet, "/audit/export?after=1&action=revokeToken", "").Want(http.StatusOK, `"actor":"approver@sandbox"`)

	b.become("Enter the sandbox")
	b.follow("Settings")
	b.openTab("users")
	b.click("#users tbody tr:nth-child(2) button")
	b.see("main", "Disable developer@sandbox?")
	b.inspect("disable-user")
	b.follow("Disable")
	b.see("#users", "developer@sandbox Disabled", "Viewer of default and speech")
	b.inspect("users")
	b.follow("Enable")
	b.see("#users", "Developer of default and speech, from the next sign-in")
	b.follow("developer@sandbox")
	b.see("#audit", "Enable user", "Disable user")
}

func TestAnAccountSignsInAndApprovesAnAdoptionOfDrift(t *testing.T) {
	t.Parallel()
	provider, err := mockoidc.Run()
	testbed.Check(t, err)
	defer func() { testbed.Check(t, provider.Shutdown()) }()
	cloud := testbed.NewCloud(t)
	api := testbed.Serve(t, cloud, cloud.Configure(t, fmt.Sprintf(`
signIn: {issuer: %q, clientId: %q}
teams: {default: {approvers: [lead@example.com]}}
environments: [{name: sandbox, policy: {approval: {aboveHourlyIncrease: 2}}}]`, provider.Issuer(), provider.ClientID)),
		func(c *server.Config) { c.Sandbox, c.Access.OIDC.ClientSecret = false, provider.ClientSecret })
	api.Save("pool", testbed.PoolSpec)
	api.Do("pool", "up", testbed.Changes{Create: 1})

	b := openBrowser(t, api.URL)
	b.visit("/approvals")
	provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: "guest@example.com", EmailVerified: true})
	b.follow("Continue with 127.0.0.1")
	b.see("#refusal", "guest@example.com is in no team")
	b.inspect("sign-in-refused")
	provider.QueueUser(&mockoidc.MockUser{Subject: "2", Email: "lead@example.com", EmailVerified: true})
	b.follow("Continue with 127.0.0.1")
	b.see("body", "lead@example.com", "Nothing awaits approval")
	b.inspect("inbox-empty")

	cloud.EditPool("pool", func(pool *runpb.WorkerPool) { pool.Scaling.ManualInstanceCount = new(int32(5)) })
	api.WantDrift("pool", "scaling.instances: 2 -> 5")
	api.API(http.MethodPost, "/stacks/sandbox/pool/drift/adopt", "").Want(http.StatusAccepted, `"appliedVersion":1`, `"status":"awaitingApproval"`)
	b.visit("/approvals")
	b.see(".request", "Adopt drift of sandbox/pool", "$1.81 → $4.53", "scaling.instances 2 5")
	b.inspect("inbox")
	b.follow("Approve")
	b.see("#run", "Succeeded", "Approved by lead@example.com")
	b.inspect("drift-adopted")
	api.WantDrift("pool", "")

	b.follow("Switch account")
	b.see("main", "Continue with")
	asked := api.Visitor().Get("/sign-in/provider?next=%2F&switch").Header.Get("Location")
	if link := b.attribute("a.primary", "href"); !strings.HasSuffix(link, "?next=%2F&switch") || !strings.Contains(asked, "prompt=login") {
		t.Errorf("the button leads to %s, and that to %s", link, asked)
	}
}
