package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/test/await"
	"github.com/stoker/stoker/internal/test/pgtest"
	"github.com/stoker/stoker/internal/test/testbed"
)

func TestLogsAndMetricsFollowARun(t *testing.T) {
	t.Parallel()
	s, _ := sandbox(t)
	s.Save("pool", testbed.PoolSpec)
	reply := s.API(http.MethodPost, "/stacks/sandbox/pool/runs", `{"operation": "up"}`, "X-Request-Id: from-the-bot").Want(http.StatusAccepted)
	same(t, "the request's id", reply.Header.Get("X-Request-Id"), "from-the-bot")
	up := s.Await(testbed.Decode[testbed.Run](reply).ID, "succeeded")
	if id := s.Send(http.MethodGet, "/health", "", `X-Request-Id: a "b"`).Header.Get("X-Request-Id"); id == "" || strings.Contains(id, " ") {
		t.Errorf("an odd id became %q", id)
	}

	s.Send(http.MethodGet, "/metrics", "", "Authorization: ").Want(http.StatusUnauthorized)
	s.Send(http.MethodGet, "/metrics", "").Want(http.StatusOK,
		`stoker_runs_total{env="sandbox",operation="up",status="succeeded"} 1`, `stoker_run_wait_seconds_count{operation="up"} 1`,
		`stoker_stacks{env="sandbox",status="deployed"} 1`, `stoker_gpus{bound="max",env="sandbox"} 2`, `stoker_hourly_cost_dollars{bound="min",env="sandbox"} 1.81`,
		`stoker_runs_unfinished{status="queued"} 0`, "stoker_replicas 1",
		`stoker_http_request_duration_seconds_count{code="202",route="/api/v1/stacks/{env}/{name}/runs"} 1`)

	s.stop()
	var story []string
	for text := range strings.Lines(s.log.String()) {
		var line struct{ Severity, Message, RequestID, RunID, Stack string }
		if err := json.Unmarshal([]byte(text), &line); err != nil || line.Severity == "" || strings.Contains(text, testbed.Token) {
			t.Errorf("the line %q (%v)", text, err)
		}
		if line.RunID == up.ID && line.Message != "request" {
			story = append(story, strings.TrimSpace(line.Message+" "+line.Stack+" "+line.RequestID))
		}
	}
	slices.Sort(story)
	same(t, "the run's lines", story, []string{"run queued sandbox/pool from-the-bot", "run running sandbox/pool", "run succeeded sandbox/pool"})
}

func TestOldLogsAndHistoryFilesAreRemoved(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	s := install(t).serve("--emulator-url", cloud.URL, "--keep-history", "1")
	s.Save("pool", testbed.PoolSpec)
	up := s.Do("pool", "up", changes{Create: 1})
	first := s.stateFiles("history/*/*/*")
	s.Do("pool", "destroy", changes{Delete: 1})
	if kept := s.stateFiles("history/*/*/*"); len(first) != 2 || len(kept) != 2 || kept[0] == first[0] || len(s.stateFiles("backups/*/*/*")) > 1 {
		t.Errorf("the history was %v, and is %v with %v", first, kept, s.stateFiles("backups/*/*/*"))
	}

	s.stop()
	s.serve("--emulator-url", cloud.URL, "--keep-events", "1ms")
	testbed.Eventually(t, "the log expires", func() bool { return s.Run(up.ID).LogExpired })
	if left := slices.Collect(s.Events(up.ID, 0)); len(left) != 1 || left[0].Type != "done" {
		t.Errorf("the log is %+v", left)
	}
	s.API(http.MethodDelete, "/stacks/sandbox/pool", "").Want(http.StatusNoContent)
	testbed.Eventually(t, "a forgotten stack's state is removed", func() bool { return s.stateFiles("*/stoker-*") == nil })
}

func TestTheDoctorAndARunNameWhatGoogleWithholds(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	s := replica(t, cloud, pgtest.Database(t), pgtest.Database(t))
	wantText(t, s.run("doctor", "--sandbox"), "ok       toolchain: Pulumi", "database: empty", "ok       sandbox: workloads")
	s.serve().Save("pool", testbed.PoolSpec)

	cloud.Control(`{"disabledApis": ["run.googleapis.com"]}`)
	const enable = "gcloud services enable run.googleapis.com --project sandbox-project"
	wantText(t, s.Await(s.Start("pool", "preview"), "failed").Error.Mend, enable)
	wantRefusal(t, s.environment(), "doctor --sandbox", enable)

	cloud.Control(`{"disabledApis": [], "deniedPermissions": ["run.workerpools.create"]}`)
	wantText(t, s.Await(s.Start("pool", "up"), "failed").Error.Cause, "lacks the permission run.workerpools.create")
	wantRefusal(t, s.environment(), "doctor --sandbox", "lacks run.workerpools.create in sandbox-project; give it roles/run.admin")

	cloud.Control(`{"disabledApis": ["cloudscheduler.googleapis.com"], "deniedPermissions": []}`)
	said := s.run("doctor", "--sandbox")
	wantText(t, said, "warning  sandbox: job.cron: the API is off", "ok       master key", "ok       state: postgres://postgres@")
	if strings.Contains(said, "word") {
		t.Errorf("the password shows in:\n%s", said)
	}
	wantExactCommands(t, s, cloud)
	for variable, message := range map[string]string{
		"STOKER_TOOLS_DIR=" + t.TempDir():                     "failed   toolchain: not installed",
		"STOKER_MASTER_KEY=" + strings.Repeat("x", 40):        "failed   master key",
		"STOKER_STATE_URL=" + pgtest.Database(t):              "failed   state",
		"STOKER_DATABASE_URL=" + pgtest.Database(t) + "_typo": "failed   database",
	} {
		wantRefusal(t, append(s.environment(), variable), "doctor --sandbox", message)
	}
}

// wantExactCommands has a shell run the doctor's script, with a gcloud that prints each of its arguments.
func wantExactCommands(t *testing.T, s *site, cloud *testbed.Cloud) {
	t.Helper()
	cloud.Control(`{"disabledApis": ["logging.googleapis.com"],
		"deniedPermissions": ["logging.logEntries.list", "storage.buckets.setIamPolicy", "resourcemanager.projects.setIamPolicy"]}`)
	script, err := stoker(t, s.environment(), "doctor", "--sandbox", "--script").Output()
	testbed.Check(t, err)
	called, err := exec.CommandContext(await.Context(t), "sh", "-ec", `gcloud() { printf '<%s>' "$@"; echo; }`+"\n"+string(script)).CombinedOutput()
	const (
		bind   = "<projects><add-iam-policy-binding><sandbox-project><--role>"
		member = "<--format=none><--member><serviceAccount:stoker@sandbox-project.iam.gserviceaccount.com>"
	)
	want := "<iam><roles><create><stokerGrants><--project><sandbox-project><--permissions><storage.buckets.getIamPolicy,storage.buckets.setIamPolicy," +
		"resourcemanager.projects.getIamPolicy,resourcemanager.projects.setIamPolicy><--quiet>\n" +
		bind + "<projects/sandbox-project/roles/stokerGrants>" + member +
		`<--condition=^#^title=stoker-grants#expression=api.getAttribute("iam.googleapis.com/modifiedGrantsByRole", []).hasOnly(` +
		`["roles/storage.objectViewer", "roles/storage.objectUser", "roles/storage.bucketViewer", "roles/cloudsql.client"])>` + "\n" +
		"<services><enable><logging.googleapis.com><--project><sandbox-project>\n" +
		bind + "<roles/logging.viewer>" + member + "<--condition=None>\n"
	if err != nil || string(called) != want {
		t.Errorf("%v; the script called:\n%s\nwant:\n%s", err, called, want)
	}
	cloud.Control(`{"disabledApis": [], "deniedPermissions": []}`)
}

func TestTheStockCLIOpensAStackAndItsLockIsRespected(t *testing.T) {
	t.Parallel()
	s, cloud := sandbox(t)
	stack := s.Save("pool", testbed.PoolSpec)
	s.Do("pool", "up", changes{Create: 1})
	tools := testbed.Tools(t)
	preview := s.Do("pool", "preview", changes{})
	shell := exec.CommandContext(await.Context(t), "sh", "-ec", s.run("pulumi-env", "sandbox/pool")+`"$0" stack import; "$0" state unprotect --all --yes; "$0" stack export --show-secrets`, tools.CLI)
	shell.Dir, shell.Env = t.TempDir(), []string{"HOME=" + t.TempDir(), "USER=operator", "PULUMI_SKIP_UPDATE_CHECK=true"}
	shell.Stdin = strings.NewReader(s.API(http.MethodGet, "/stacks/sandbox/pool/export?format=state", "").Want(http.StatusOK).Body)
	exported, _ := shell.CombinedOutput() // A failure has no state in it.
	wantText(t, string(exported), cloud.Pool("pool").GetUid())
	wantError(t, s.Await(s.Apply("pool", preview.ID), "failed"), "stalePreview", "the state")

	lock := filepath.Join(s.dataDir, "state", ".pulumi", "locks", "organization", "stoker-"+stack.ID, stack.ID, "theirs.json")
	lockAt := func(at time.Time) {
		writeFile(t, lock, fmt.Appendf(nil, `{"pid": 1, "username": "operator", "hostname": "laptop", "timestamp": %q}`, at.Format(time.RFC3339)))
	}
	lockAt(time.Now())
	wantError(t, s.Await(s.Start("pool", "destroy"), "failed"), "locked", "^operator on laptop is running Pulumi")
	s.awaitRepairs()
	_, err := os.Stat(lock)
	testbed.Check(t, err)
	lockAt(time.Now().Add(-2 * time.Hour))
	s.Do("pool", "destroy", changes{Delete: 1})
}
