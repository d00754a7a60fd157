//go:build keep

package compat

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/stoker/stoker/internal/test/testbed"
)

var release = flag.String("release", "", "the name of a new folder in testdata")

const config = `environments:
  - name: prod
    project: acme-prod
    policy: {approval: {always: true}}
`

// callerSpec has an account of its own with each kind of grant, and follows a backlog.
const callerSpec = `kind: workerPool
region: us-central1
identity: own
gpu: {type: nvidia-l4}
scaling: {max: 2, backlog: {subscription: jobs}}
access: [{bucket: results, can: write}, {topic: transcripts}, {stack: service}]
volumes: [{cloudSql: {instances: ["sandbox-project:us-central1:orders"]}}]
containers: [{image: "worker:1", secretEnv: {DB: {secret: db-url}}, stackEnv: {URL: {stack: service, output: url}}}]
`

// temporaryPreview proposes a stack as a pull request's job would.
const temporaryPreview = `{"operation": "preview", "ttl": "2d", "spec": "{kind: service, region: us-central1, containers: [{image: server}]}",
	"git": {"host": "github", "repository": "https://github.com/acme/chat", "commit": "0123abc", "pullRequest": 12}}`

// TestKeep writes a release's folder with today's Stoker.
func TestKeep(t *testing.T) {
	folder, dir := filepath.Join("testdata", *release), t.TempDir()
	testbed.Check(t, os.MkdirAll("testdata", 0o755))
	testbed.Check(t, os.Mkdir(folder, 0o755))
	files := map[string][]byte{configFile: []byte(config)}
	if !t.Run("serving", func(t *testing.T) {
		api, cloud := serve(t, dir, config)
		files[tokenFile] = []byte(api.As("developer", "default").Token)
		fill(t, api, cloud)
		files[repliesFile] = indented(t, replies(t, api))
	}) {
		return
	}
	files[openAPIFile] = indented(t, parse(t, testbed.OpenAPI()))
	for name, content := range files {
		testbed.Check(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	for _, pattern := range []string{"address", "lock", "work", "state/.pulumi/backups", "state/.pulumi/stacks/*/*.bak", "state/.pulumi/history/*/*/*.checkpoint.json"} {
		needless, err := filepath.Glob(filepath.Join(dir, pattern))
		testbed.Check(t, err)
		for _, path := range needless {
			testbed.Check(t, os.RemoveAll(path))
		}
	}
	testbed.Check(t, os.CopyFS(filepath.Join(folder, dataFolder), os.DirFS(dir)))
}

func indented(t *testing.T, value object) []byte {
	t.Helper()
	text, err := json.MarshalIndent(value, "", " ")
	testbed.Check(t, err)
	return append(text, '\n')
}

// fill deploys each kind with each of its logical names, and leaves a finding, a draft, an override, an
// expiry, a hold, a pin, a team's token, a temporary stack from git and a request for approval.
func fill(t *testing.T, api testbed.Client, cloud *testbed.Cloud) {
	t.Helper()
	cloud.Control(`{"backlog": {"jobs": 0}}`)
	for _, stack := range [][2]string{
		{"pool", strings.Replace(testbed.PoolSpec, `"worker:1"`, `"worker:1", secretEnv: {TOKEN: {stored: token}}`, 1) +
			"schedule: {timeZone: Europe/Berlin, windows: [{days: [sat, sun], instances: 0}]}"},
		{"service", testbed.ServiceSpec + `service: {invokers: ["serviceAccount:bot@acme.iam.gserviceaccount.com"]}`},
		{"job", testbed.JobSpec + `job: {cron: "0 2 1 1 *"}`},
		{"cluster", `{kind: edgeCluster, region: us-central1, edgeCluster: {fleetProject: "123", adminUser: ops@example.com, nodePools: [{name: gpu, nodeLocation: us-central1-edge-a}]}}`},
		{"drifted", testbed.PoolSpec},
		{"guarded", testbed.ServiceSpec + `service: {iap: true, iapMembers: ["group:ml@example.com"]}`},
		{"caller", callerSpec},
	} {
		api.Save(stack[0], stack[1])
		if stack[0] == "pool" {
			api.SetSecret("pool", "token", "a stored value")
		}
		api.Await(api.Start(stack[0], "up"), "succeeded")
	}
	preview := testbed.Decode[testbed.Run](api.API(http.MethodPost, "/stacks/sandbox/temporary/runs", temporaryPreview))
	api.Await(api.Apply("temporary", api.Await(preview.ID, "succeeded").ID), "succeeded")
	api.API(http.MethodPost, "/tokens", `{"name": "bot", "role": "proposer", "team": "default", "owner": "team"}`).Want(http.StatusCreated)
	api.Ask("drifted", "deploy", `{"image": "worker:2"}`)
	api.Ask("drifted", "rollback", `{}`)
	api.Save("drifted", testbed.PoolSpec+"description: a draft")
	api.Ask("pool", "scale", `{"instances": 3, "for": "2h"}`)
	api.Ask("job", "park", "")
	api.API(http.MethodPut, "/stacks/sandbox/service/expiry", `{"action": "park", "in": "8h"}`).Want(http.StatusOK)
	api.API(http.MethodPut, "/stacks/sandbox/drifted/hold", `{"reason": "an incident"}`).Want(http.StatusOK)
	cloud.EditPool("drifted", func(pool *runpb.WorkerPool) { pool.Scaling.ManualInstanceCount = new(int32(5)) })
	api.Scan("")
	api.API(http.MethodPut, "/stacks/prod/waiting", testbed.PoolSpec).Want(http.StatusCreated)
	api.Await(testbed.Decode[testbed.Run](api.API(http.MethodPost, "/stacks/prod/waiting/runs", `{"operation": "up"}`)).ID, "awaitingApproval")
}

func replies(t *testing.T, api testbed.Client) object {
	t.Helper()
	paths := []string{"/stacks", "/drift", "/approvals", "/tokens", "/audit", "/stacks/sandbox/pool/secrets", "/runs/" + api.Runs("service")[0].ID + "/events"}
	for _, name := range []string{"pool", "drifted", "temporary"} {
		paths = append(paths, "/stacks/sandbox/"+name+"/versions", "/stacks/sandbox/"+name+"/runs")
	}
	all := object{}
	for _, path := range paths {
		all[path] = reply(t, api, path)
	}
	return all
}
