package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/stoker/stoker/internal/test/testbed"
	"github.com/stoker/stoker/programs/spec"
)

func TestACredentialInAPlainVariableReachesOnlyEditorsAndGoogle(t *testing.T) {
	const mark = "S3cr3tS3cr3tS3cr3tS3cr3t" // It is in every credential, and nowhere else.
	var mu sync.Mutex
	var delivered string
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A body that breaks off fails the wait below.
		mu.Lock()
		defer mu.Unlock()
		delivered += string(body)
	}))
	t.Cleanup(hook.Close)
	admin, cloud := serve(t, `
environments: [{name: sandbox, policy: {approval: {aboveHourlyIncrease: 2}}}]
notifications: [{webhook: "`+hook.URL+`", secretVariable: HOOK_SECRET}]`)
	dev, viewer := admin.Visitor().As("developer").Bot("developer", "default"), admin.Visitor().As("viewer").Bot("viewer", "default")
	const stack = "/stacks/sandbox/app"
	specWith := func(token string) string {
		return fmt.Sprintf("{kind: workerPool, region: us-central1, gpu: {type: l4}, containers: [{image: app, env: {HUB: %s, PASSWORD: %s, DB: %q, TLS: %q}}]}",
			token, mark, "postgres://app:"+mark+"@db/app", "-----BEGIN "+"PRIVATE KEY-----\n"+mark+mark+"\n-----END PRIVATE KEY-----\n")
	}

	dev.API(http.MethodPut, stack, specWith("hf_first"+mark)).Want(http.StatusCreated, "holds a credential", "{stored: hub}")
	dev.Await(dev.Start("app", "preview"), "succeeded")
	dev.API(http.MethodPut, stack, `{kind: hf_`+mark+`}`).Want(http.StatusUnprocessableEntity)
	dev.Await(dev.Start("app", "up"), "succeeded")
	same(t, "the credentials that Google has", strings.Count(fmt.Sprint(cloud.Pool("app").GetTemplate()), mark), 5)

	// An editor's copy can be saved as it is, and a viewer's cannot.
	exported := dev.API(http.MethodGet, stack+"/export", "").Want(http.StatusOK, "hf_first"+mark).Body
	dev.API(http.MethodPut, stack+"?ifChanged=true", exported).Want(http.StatusOK, `"version":1`, "hf_first"+mark)
	masked := viewer.API(http.MethodGet, stack+"/export", "").Want(http.StatusOK, "postgres://app:"+spec.Mask+"@db/app").Body
	dev.API(http.MethodPut, stack, masked).Want(http.StatusUnprocessableEntity, "body.containers[0].env.DB", "give the real value")
	dev.API(http.MethodPut, stack+"/secrets/db", `{"value": "`+spec.Mask+`"}`).Want(http.StatusUnprocessableEntity, "Give the real one")
	dev.Save("app", specWith("hf_second"+mark))
	dev.API(http.MethodGet, stack+"/diff", "").Want(http.StatusOK, `"path":"containers[0].env.HUB"`, "hf_second"+mark)

	byHand := func(token string) testbed.Finding {
		cloud.EditPool("app", func(pool *runpb.WorkerPool) {
			pool.Scaling.ManualInstanceCount = new(int32(9))
			for _, variable := range pool.GetTemplate().GetContainers()[0].GetEnv() {
				if variable.GetName() == "HUB" {
					variable.Values = &runpb.EnvVar_Value{Value: token}
				}
			}
		})
		return viewer.WantDrift("app", "scaling.instances: 1 -> 9; containers[0].env.HUB: "+spec.Mask+" -> "+spec.Mask)
	}
	stale, fresh := byHand("hf_third"+mark), byHand("hf_fourth"+mark)
	dev.Do("app", "drift", testbed.Changes{Update: 1})
	dev.API(http.MethodPost, stack+"/drift/adopt", `{"fingerprint": "`+stale.Fingerprint+`"}`).Want(http.StatusConflict, "has changed")
	dev.API(http.MethodPost, stack+"/drift/adopt", `{"fingerprint": "`+fresh.Fingerprint+`"}`).Want(http.StatusAccepted, "awaitingApproval")
	request := dev.Runs("app")[0].ID

	paths := []string{
		"/stacks", "/find?stack=app", "/drift", "/drift/scans/" + viewer.Scan("").ID, "/approvals", "/audit", "/notifications",
		stack, stack + "/versions", stack + "/versions/1", stack + "/diff", stack + "/runs", stack + "/export?format=cloudrun", stack + "/export?format=state",
	}
	pages := []string{"/", "/drift", "/approvals", "/audit", stack, stack + "/edit", "/new?clone=sandbox/app"}
	for _, run := range dev.Runs("app") {
		paths, pages = append(paths, "/runs/"+run.ID, "/runs/"+run.ID+"/outline"), append(pages, "/runs/"+run.ID)
		if run.ID != request { // Even an admin's log has none, since none is stored.
			same(t, "the log of the "+run.Operation+" has a credential", strings.Contains(admin.API(http.MethodGet, "/runs/"+run.ID+"/events", "").Body, mark), false)
		}
	}
	for _, path := range paths {
		if body := viewer.API(http.MethodGet, path, "").Want(http.StatusOK).Body; strings.Contains(body, mark) {
			t.Errorf("%s shows a credential: %s", path, body)
		}
	}
	visitor := admin.Visitor().As("viewer")
	for _, page := range pages {
		if reply := visitor.Get(page); strings.Contains(reply.Body, mark) || (reply.Status != http.StatusOK && reply.Status != http.StatusForbidden) {
			t.Errorf("the page %s has status %d, or shows a credential: %s", page, reply.Status, reply.Body)
		}
	}
	same(t, "the masked state is JSON", json.Valid([]byte(viewer.API(http.MethodGet, stack+"/export?format=state", "").Want(http.StatusOK, spec.Mask).Body)), true)
	testbed.Eventually(t, "the webhook hears of the drift and the request", func() bool {
		mu.Lock()
		defer mu.Unlock()
		same(t, "a webhook has a credential", strings.Contains(delivered, mark), false)
		return strings.Contains(delivered, "drift.found") && strings.Contains(delivered, "approval.wanted")
	})

	admin.API(http.MethodPost, "/runs/"+request+"/approve", "").Want(http.StatusOK)
	dev.API(http.MethodGet, stack+"/export", "").Want(http.StatusOK, "hf_fourth"+mark)
}
