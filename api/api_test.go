package api_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stoker/stoker/internal/test/pgtest"
	"github.com/stoker/stoker/internal/test/testbed"
)

func TestMain(m *testing.M) {
	defer pgtest.Stop()
	m.Run()
}

func serve(t *testing.T) testbed.Client {
	t.Helper()
	t.Parallel()
	return testbed.Serve(t, testbed.NewCloud(t))
}

const (
	poolPath = "/stacks/sandbox/pool"
	asJSON   = "Content-Type: application/json"
)

func TestEveryRouteNeedsTheToken(t *testing.T) {
	stranger := serve(t)
	stranger.Token = ""
	for _, open := range []string{"/health", "/ready", "/api/docs"} {
		stranger.Send(http.MethodGet, open, "").Want(http.StatusOK)
		stranger.Send(http.MethodHead, open, "").Want(http.StatusOK)
	}
	document := testbed.Decode[struct {
		OpenAPI string
		Paths   map[string]map[string]struct{}
	}](stranger.Send(http.MethodGet, "/api/openapi.json", "").Want(http.StatusOK))
	if !strings.HasPrefix(document.OpenAPI, "3.1") || len(document.Paths) < 8 {
		t.Fatalf("the document is %+v", document)
	}

	for path, methods := range document.Paths {
		path = regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "1")
		for method := range methods {
			for _, credentials := range []string{"", "Bearer", "Bearer wrong", "Bearer " + testbed.Token + "x", "Basic " + testbed.Token} {
				body := ""
				if path == "/api/v1/tokens/exchange" { // Its credential is a CI job's token, in the body.
					body = `{"idToken": "wrong"}`
				}
				reply := stranger.Send(strings.ToUpper(method), path, body, "Authorization: "+credentials, "Content-Type: application/json").Want(http.StatusUnauthorized)
				if reply.Header.Get("Content-Type") != "application/problem+json" || reply.Header.Get("WWW-Authenticate") != "Bearer" {
					t.Errorf("%s %s: %v", method, path, reply.Header)
				}
			}
		}
	}
	if reply := stranger.Send(http.MethodGet, "/api/docs/../v1/stacks", ""); strings.Contains(reply.Body, `"items"`) {
		t.Errorf("the open page leads to the list: %s", reply.Body)
	}
	stranger.API(http.MethodGet, "/stacks", "", "Authorization: bearer "+testbed.Token).Want(http.StatusOK, `"items":[]`)
}

func TestBadInputNamesThePlaceAndTheCauseAndStoresNothing(t *testing.T) {
	c := serve(t)
	for name, bad := range map[string]struct {
		body, contentType string
		status            int
		location, cause   string
	}{
		"no body":        {"", "", 400, "", "body is required"},
		"malformed JSON": {`{"kind": "service",}`, "application/json", 400, "body", "line 1, column 20"},
		"malformed YAML": {"kind: service\n  name: a\n", "application/yaml", 400, "body", "line 2"},
		"curl -d":        {strings.ReplaceAll(testbed.PoolSpec, "\n", ""), "application/x-www-form-urlencoded", 400, "body", "--data-binary"},
		"a wrong type":   {strings.Replace(testbed.PoolSpec, "2}", "[2]}", 1), "", 422, "body.scaling.instances", "whole number"},
		"unknown field":  {testbed.PoolSpec + "lables: {}", "text/plain", 422, "body.lables", "did you mean labels?"},
		"a broken rule":  {strings.Replace(testbed.PoolSpec, `1"}`, `1", memory: 1Gi}`, 1), "", 422, "body.containers[0].memory", "at least 16Gi"},
		"too large":      {testbed.PoolSpec + strings.Repeat("#", 1<<20), "", 413, "body", "1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, header := c.In(t), "Content-Type: "+bad.contentType
			for _, reply := range []testbed.Reply{
				c.API(http.MethodPut, poolPath, bad.body, header), c.API(http.MethodPost, "/validate", bad.body, header),
			} {
				problem := testbed.Decode[testbed.Problem](reply.Want(bad.status, bad.cause))
				if problem.Status != bad.status || reply.Header.Get("Content-Type") != "application/problem+json" {
					t.Errorf("not a problem document: %v %s", reply.Header, reply.Body)
				}
				if bad.location != "" {
					reply.Want(bad.status, `"location":"`+bad.location+`"`)
				}
			}
			c.API(http.MethodGet, poolPath, "").Want(http.StatusNotFound)
		})
	}
}

func TestValidatePricesASpecOfUpToOneMebibyte(t *testing.T) {
	c := serve(t)
	spec := "name: pool\n" + strings.Replace(testbed.PoolSpec, "instances: 2", "instances: 4", 1) + "network: {connector: c}\n"
	reply := c.API(http.MethodPost, "/validate", spec+strings.Repeat("#", 1<<20-len(spec)))
	reply.Want(http.StatusOK, `"memory":"16Gi"`, `"warnings":[{"location":"body.network.connector"`)
	// 4 instances × (4 × 0.000011244 + 16 × 0.000001235 + 0.0001867) dollars a second.
	want := testbed.Cost{HourlyMin: 3.620678, HourlyMax: 3.620678, MonthlyMin: 2643.09, MonthlyMax: 2643.09}
	if got := testbed.Decode[struct{ Cost testbed.Cost }](reply).Cost; got != want {
		t.Errorf("the cost is %+v, want %+v", got, want)
	}
	c.API(http.MethodGet, "/stacks", "").Want(http.StatusOK, `"items":[]`)
}

func TestEachSaveIsAVersionAndHonoursItsCondition(t *testing.T) {
	c := serve(t)
	put := func(image string, headers ...string) testbed.Reply {
		return c.API(http.MethodPut, poolPath+"?team=speech", strings.Replace(testbed.PoolSpec, "worker:1", image, 1), headers...)
	}
	put("lost", "If-Match: *").Want(http.StatusPreconditionFailed)
	first := put("first", "If-None-Match: *").Want(http.StatusCreated, `"team":"speech"`, `"appliedVersion":0`, `"status":"notDeployed"`)
	put("lost", "If-None-Match: *").Want(http.StatusPreconditionFailed)
	put("second", "If-Match: "+first.Header.Get("ETag")).Want(http.StatusOK, `"version":2`)
	put("lost", "If-Match: "+first.Header.Get("ETag")).Want(http.StatusPreconditionFailed, "now at version 2")
	put("third", "If-Match: 2").Want(http.StatusOK, `"version":3`)

	c.API(http.MethodGet, poolPath+"/versions/2", "").Want(http.StatusOK, `"parent":1`, `"image":"second"`)
	c.API(http.MethodGet, poolPath+"/versions/4", "").Want(http.StatusNotFound)
	c.API(http.MethodGet, poolPath+"/runs", "").Want(http.StatusOK, `"items":[]`)
	c.API(http.MethodPut, "/stacks/prod/pool", testbed.PoolSpec).Want(http.StatusNotFound, "use one of sandbox")
	c.API(http.MethodPut, "/stacks/sandbox/Pool", testbed.PoolSpec).Want(http.StatusUnprocessableEntity, "lower-case")
}

func TestListsPageAndSearchForText(t *testing.T) {
	c := serve(t)
	for _, name := range []string{"c", "a-1", "b", "a-2", "d"} {
		c.Save(name, testbed.PoolSpec)
	}
	for query, want := range map[string][]string{
		"limit=2": {"a-1", "a-2", "b", "c", "d"}, "limit=1&search=/A-": {"a-1", "a-2"}, "search=%25": nil, "search=a_1": nil, "search='": nil,
	} {
		var got []string
		for after, more := "", true; more; more = after != "" {
			page := testbed.Decode[testbed.List[testbed.Stack]](c.API(http.MethodGet, "/stacks?"+query+"&after="+after, "").Want(http.StatusOK))
			for _, stack := range page.Items {
				got = append(got, stack.Name)
			}
			after = page.Next
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", query, diff)
		}
	}
}

func TestABadRunRequestStartsNothing(t *testing.T) {
	c := serve(t)
	c.Save("pool", testbed.PoolSpec)
	for _, bad := range []struct {
		body   string
		status int
		text   string
	}{
		{`{"operation": "up"`, 400, "not valid JSON at byte 18"},
		{`{}`, 422, "operation"},
		{`{"operation": "apply"}`, 422, `"body.operation"`},
		{`{"operation": 1}`, 422, `"body.operation"`},
		{`{"operation": "up", "dryRun": true}`, 422, `"body.dryRun"`},
		{`{"operation": "up", "preview": "absent"}`, 422, `"body.preview"`},
		{`{"operation": "destroy", "preview": "absent"}`, 422, `"body.preview"`},
		// What a script sends when its preview failed, and it took the id from the error.
		{`{"operation": "up", "preview": ""}`, 422, `"body.preview"`},
		{`{"operation": "up"}` + strings.Repeat(" ", 1<<20), 413, "1 MiB"},
	} {
		c.API(http.MethodPost, poolPath+"/runs", bad.body, asJSON).Want(bad.status, bad.text)
	}
	c.API(http.MethodGet, poolPath+"/runs", "").Want(http.StatusOK, `"items":[]`)
	c.API(http.MethodPost, "/stacks/sandbox/other/runs", `{"operation": "up"}`).Want(http.StatusNotFound, "no such stack")
	c.API(http.MethodGet, "/runs/absent/events", "").Want(http.StatusNotFound, "no such run")
	c.API(http.MethodGet, "/runs/absent?wait=soon", "").Want(http.StatusUnprocessableEntity, "as in 30s")
	c.API(http.MethodPost, poolPath, "").Want(http.StatusMethodNotAllowed)
}

func TestARetriedRequestLeadsToTheSameRun(t *testing.T) {
	c := serve(t)
	c.Save("pool", testbed.PoolSpec)
	var locations [2]string
	for i := range locations {
		reply := c.API(http.MethodPost, poolPath+"/runs", `{"operation": "preview"}`,
			"Idempotency-Key: once", "Content-Type: application/x-www-form-urlencoded")
		locations[i] = reply.Want(http.StatusAccepted).Header.Get("Location")
	}
	if locations[0] != locations[1] {
		t.Errorf("two runs: %v", locations)
	}
	c.Send(http.MethodGet, locations[0]+"?wait=170", "").
		Want(http.StatusOK, `"status":"succeeded"`, `"changes":{"create":1,"update":0,"replace":0,"delete":0}`)
}

func TestStacksShareTheWorkersAndAFullQueueSaysWhenToRetry(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	c := testbed.Serve(t, cloud)
	for _, name := range []string{"first", "second"} {
		c.Save(name, testbed.PoolSpec)
		create := cloud.Hold()
		c.Start(name, "up")
		create.Wait()
	}
	c.Save("pool", testbed.PoolSpec)
	head := c.Start("pool", "preview")
	for ahead := 1; ahead < 50; ahead++ {
		if run := c.Run(c.Start("pool", "preview")); run.Ahead != ahead || run.WaitingFor != "earlierRuns" {
			t.Fatalf("with %d before it, a run is %+v", ahead, run)
		}
	}
	if run := c.Run(head); run.WaitingFor != "worker" {
		t.Errorf("with both workers busy, a third stack's run is %+v", run)
	}
	if reply := c.API(http.MethodPost, poolPath+"/runs", `{"operation": "preview"}`).Want(http.StatusTooManyRequests); reply.Header.Get("Retry-After") != "30" {
		t.Errorf("the headers are %v", reply.Header)
	}
	c.API(http.MethodPost, "/runs/"+head+"/cancel", "").Want(http.StatusAccepted, `"status":"cancelled"`)
	c.Start("pool", "preview")
}
