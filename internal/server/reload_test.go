package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/server"
	"github.com/stoker/stoker/internal/test/pgtest"
	"github.com/stoker/stoker/internal/test/testbed"
)

// mount is a config file as Kubernetes mounts it: a link into a folder that is swapped as a whole.
type mount struct {
	t   *testing.T
	dir string
}

func newMount(t *testing.T, text string) mount {
	t.Helper()
	m := mount{t, t.TempDir()}
	m.swap(map[string]string{"config.yaml": text})
	testbed.Check(t, os.Symlink("..data/config.yaml", m.path()))
	testbed.Check(t, os.Symlink("..data/templates", filepath.Join(m.dir, "templates")))
	return m
}

func (m mount) path() string { return filepath.Join(m.dir, "config.yaml") }

func (m mount) swap(files map[string]string) {
	m.t.Helper()
	next := filepath.Join(m.dir, ".."+model.NewID())
	testbed.Check(m.t, os.MkdirAll(filepath.Join(next, "templates"), 0o700))
	for name, text := range files {
		testbed.Check(m.t, os.WriteFile(filepath.Join(next, name), []byte(text), 0o600))
	}
	testbed.Check(m.t, os.Symlink(next, filepath.Join(m.dir, "..next")))
	testbed.Check(m.t, os.Rename(filepath.Join(m.dir, "..next"), filepath.Join(m.dir, "..data")))
}

func (m mount) write(text string) { m.swap(map[string]string{"config.yaml": text}) }

func awaitText(t *testing.T, api testbed.Client, path, text string) {
	t.Helper()
	testbed.Eventually(t, path+" has "+text, func() bool { return strings.Contains(api.API(http.MethodGet, path, "").Body, text) })
}

func TestAChangedFileBringsTeamsEnvironmentsTemplatesAndRoutesWithNoRestart(t *testing.T) {
	t.Parallel()
	var heard atomic.Value
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A short body fails the test below.
		heard.Store(string(body))
	}))
	defer receiver.Close()
	cloud := testbed.NewCloud(t)
	file := newMount(t, "teams: {speech: {}}")
	api := testbed.Serve(t, cloud, cloud.ConfigureFrom(t, file.path()))
	developer := api.Visitor().As("developer")
	speechBot := developer.Bot("developer", "speech")

	second := fmt.Sprintf(`
teams: {vision: {}}
templates: templates
environments: [{name: prod, project: acme-prod, policy: {teams: {vision: {gpus: 2}}}}]
notifications: [{name: hook, webhook: %q, secretVariable: SECRET, events: [run.finished]}]`, receiver.URL+"/the-secret-part")
	file.swap(map[string]string{"config.yaml": second, "templates/ocr.yaml": "# Our OCR\nkind: job"})
	awaitText(t, api, "/me", `"environments":["sandbox","prod"]`)
	api.API(http.MethodGet, "/templates", "").Want(http.StatusOK, "Our OCR")
	speechBot.API(http.MethodGet, "/stacks", "").Want(http.StatusUnauthorized, "no longer has a role")

	vision := developer.Bot("developer", "vision")
	vision.API(http.MethodPut, "/stacks/prod/ocr", testbed.PoolSpec).Want(http.StatusCreated)
	up := testbed.Decode[testbed.Run](vision.API(http.MethodPost, "/stacks/prod/ocr/runs", `{"operation": "up"}`).Want(http.StatusAccepted))
	vision.Await(up.ID, "succeeded")
	testbed.Eventually(t, "the new webhook hears of it", func() bool { return strings.Contains(fmt.Sprint(heard.Load()), "prod/ocr") })
	log := api.API(http.MethodGet, "/audit?action=reloadConfig", "").Want(http.StatusOK,
		`"actor":"stoker"`, "The file changed", "environments.prod added", "teams.speech removed", "template ocr added")
	same(t, "the log has the webhook's address", strings.Contains(log.Body, "the-secret-part"), false)

	for text, fault := range map[string]string{
		second + "\nadmins: [nobody]": "line 6: admins[0] takes an email address",
		"teams: {vision: {}}":         `the database has stacks in environment \"prod\"`,
	} {
		file.write(text)
		api.API(http.MethodPost, "/config/reload", "").Want(http.StatusUnprocessableEntity, `"code":"badConfig"`, fault)
		api.API(http.MethodGet, "/config", "").Want(http.StatusOK, fault)
		api.API(http.MethodGet, "/audit?action=reloadConfig&result=refused", "").Want(http.StatusOK, fault)
		vision.API(http.MethodPost, "/stacks/prod/ocr/scale", `{"instances": 3}`).Want(http.StatusConflict, "may have 2 GPUs")
	}
	api.Visitor().SignIn().Get("/").Want(http.StatusOK, "The config file has errors")
	same(t, "a developer is told of the faults", strings.Contains(developer.Get("/").Body, "config file"), false)
	api.Send(http.MethodGet, "/metrics", "").Want(http.StatusOK, `refused="true"} 1`)

	file.write(strings.Replace(second, "gpus: 2", "gpus: 1", 1))
	awaitText(t, api, "/quotas?env=prod", `"gpus":{"held":2,"limit":1}`)
	api.API(http.MethodPost, "/config/reload", "").Want(http.StatusOK, `"changes":[]`)
	for limit, breaches := range map[string]string{"gpus: 0": `"breaches":[{`, "gpus: 1, monthlyBudget: 9000": `"breaches":[]`} {
		api.API(http.MethodPost, "/config/check", fmt.Sprintf(`{"text": %q}`, strings.Replace(second, "gpus: 2", limit, 1))).Want(http.StatusOK, breaches)
	}
	same(t, "faults are still shown", strings.Contains(api.API(http.MethodGet, "/config", "").Body, "faults"), false)
	api.API(http.MethodGet, "/stacks/prod/ocr", "").Want(http.StatusOK, `"status":"deployed"`)
}

func TestAFileThatLostItsEndKeepsItsLimitsUntilSomeoneAsks(t *testing.T) {
	t.Parallel()
	const beginning = "teams: {speech: {}}\n"
	cloud := testbed.NewCloud(t)
	file := newMount(t, beginning+"environments: [{name: sandbox, policy: {teams: {speech: {gpus: 2}}}}]\n")
	api := testbed.Serve(t, cloud, cloud.ConfigureFrom(t, file.path()))
	file.write(beginning)
	awaitText(t, api, "/config", "a truncated copy")
	api.API(http.MethodGet, "/quotas", "").Want(http.StatusOK, `"limit":2`)
	api.API(http.MethodPost, "/config/reload", "").Want(http.StatusOK, "gpus removed")
}

func TestALongListOfChangesIsAuditedWhole(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	file := newMount(t, "")
	api := testbed.Serve(t, cloud, cloud.ConfigureFrom(t, file.path()))
	text := "teams:\n"
	for i := range 200 {
		text += fmt.Sprintf("  team-%03d: {}\n", i)
	}
	file.write(text)
	api.API(http.MethodPost, "/config/reload", "").Want(http.StatusOK)
	var details string
	for _, entry := range testbed.Decode[testbed.List[model.Entry]](api.API(http.MethodGet, "/audit?action=reloadConfig", "")).Items {
		_, part, _ := strings.Cut(entry.Detail, "\n")
		details = part + details
	}
	same(t, "the teams in the log", strings.Count(details, " added"), 200)
}

func TestReplicasThatDisagreeAreSeenAndARunWaitsForOneThatKnowsItsEnvironment(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	database, state := pgtest.Database(t), t.TempDir()
	shared := func(c *server.Config) {
		c.Places.DatabaseURL = database
		c.Places.StateURL = "file://" + state
		c.Places.MasterKey = strings.Repeat("k", 32)
	}
	const withProd = "environments: [{name: prod, project: acme-prod}]"
	quick, slow := newMount(t, ""), newMount(t, "")
	ahead := testbed.Serve(t, cloud, cloud.ConfigureFrom(t, quick.path()), shared)
	behind := testbed.Serve(t, cloud, cloud.ConfigureFrom(t, slow.path()), shared)
	behind.API(http.MethodGet, "/config", "").Want(http.StatusOK, `"agree":true`)

	quick.write(withProd)
	ahead.API(http.MethodPost, "/config/reload", "").Want(http.StatusOK)
	behind.API(http.MethodGet, "/config", "").Want(http.StatusOK, `"agree":false`)
	behind.Visitor().SignIn().Get("/").Want(http.StatusOK, "The replicas use different config files.")

	// Either replica may be given each of these.
	ahead.API(http.MethodPut, "/stacks/prod/pool", testbed.PoolSpec).Want(http.StatusCreated)
	for range 4 {
		run := testbed.Decode[testbed.Run](ahead.API(http.MethodPost, "/stacks/prod/pool/runs", `{"operation": "preview"}`))
		ahead.Await(run.ID, "succeeded")
	}

	slow.write(withProd)
	awaitText(t, ahead, "/config", `"agree":true`)
}
