package cli_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/internal/test/citest"
	"github.com/stoker/stoker/internal/test/testbed"
)

const (
	modelSpec = "name: model\nkind: service\nregion: us-central1\ngpu: {type: nvidia-l4}\nscaling: {min: 1, max: 1}\ncontainers:\n  - image: model:1\n"
	pageSpec  = "name: a-page\nkind: service\nregion: us-central1\ncontainers:\n  - image: page:1\n    stackEnv: {MODEL: {stack: model}}\n"

	// ciConfig has a team that may use any account, since its specs name none.
	ciConfig = `
environments: [{name: sandbox, policy: {approval: {aboveHourlyIncrease: 5}, teams: {default: {serviceAccounts: [default]}}}}]
ci:
  - {name: deploy, host: github, issuer: %[1]q, match: {repositoryId: 4201, branch: main}, team: default, role: developer}
  - {name: review, host: github, issuer: %[1]q, match: {repositoryId: 4201, event: pull_request}, team: default, role: proposer}
  - {name: lab, host: gitlab, issuer: %[2]q, match: {repositoryId: 4201}, team: default, role: developer}`
)

// write puts a file in the desk's repository, and returns its path.
func (d desk) write(name, text string) string {
	d.t.Helper()
	path := filepath.Join(d.dir, name)
	testbed.Check(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Check(d.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// gitHubJob is a machine with a checkout and no token.
func gitHubJob(t *testing.T, issuer *citest.Issuer, change citest.Claims) desk {
	t.Helper()
	job := newDesk(t)
	job.variables = issuer.GitHubVariables(citest.GitHubPush(), change)
	ref, _ := change["ref"].(string)
	maps.Copy(job.variables, map[string]string{
		"GITHUB_REPOSITORY": "acme/chat", "GITHUB_SHA": strings.Repeat("1f", 20), "GITHUB_REF": ref, "GITHUB_WORKSPACE": job.dir,
		"GITHUB_EVENT_PATH": job.write("event.json", `{"head_commit": {"message": "Add a page (#12)\n\nIt follows #3."}}`),
	})
	job.write("deploy/a-page.yaml", pageSpec)
	job.write("deploy/model.YML", modelSpec)
	job.write("deploy/README.md", "Not a spec.")
	return job
}

func TestARepositoryFromItsPullRequestToItsMerge(t *testing.T) {
	t.Parallel()
	github := citest.New(t, time.Now)
	api, cloud := newDesk(t).serve(fmt.Sprintf(ciConfig, github.URL, "https://gitlab.invalid"))
	review := gitHubJob(t, github, citest.Claims{"event_name": "pull_request", "ref": "refs/pull/12/merge"})
	merge := gitHubJob(t, github, nil)
	args := func(job desk) string { return " --url " + api.URL + " -f " + filepath.Join(job.dir, "deploy") }

	comment := review.run("preview --format markdown --set model:scaling.max=9"+args(review), 0)
	for _, text := range []string{"### Stoker preview", "| [`sandbox/model`](" + api.URL + "/runs/", "**needs approval**", "+ scaling.max: 9", "| `sandbox/a-page` | create |"} {
		want(t, strings.Contains(comment, text), "the comment lacks %q:\n%s", text, comment)
	}
	api.API(http.MethodGet, "/stacks", "").Want(http.StatusOK, `"items":[]`)

	overlay := merge.write("deploy/prod.yaml", "name: a-page\ncontainers:\n  - memory: lots\n")
	merge.run("up --overlay "+overlay+args(merge), 1, overlay+":3: containers[0].memory: ", "Nothing is deployed", "skipped")
	api.API(http.MethodGet, "/stacks", "").Want(http.StatusOK, `"items":[]`)

	merge.write("deploy/prod.yaml", "name: a-page\ncontainers:\n  - memory: 1Gi\n")
	merge.run("up --image page:2 --overlay "+overlay+args(merge), 0, "These specs together: $0 → ")
	page := cloud.Service("a-page").GetTemplate().GetContainers()[0]
	want(t, page.GetImage() == "page:2" && page.GetResources().GetLimits()["memory"] == "1Gi" && page.GetEnv()[0].GetValue() == api.Stack("model").Outputs["url"], "%v", page)
	api.API(http.MethodGet, "/stacks/sandbox/model/versions/1", "").Want(http.StatusOK,
		`"repository":"https://github.com/acme/chat"`, `"commit":"1f1f`, `"pullRequest":12`, `"path":"deploy/model.YML"`, `"author":"acme/chat run 9001 (token `)
	merge.run("versions model --url "+api.URL, 0, "1 (applied)", "github.com/acme/chat 1f1f1f1 #12")

	// The model awaits approval, so the page that names it must wait too.
	type line struct{ Stack, Result string }
	summary := decode[testbed.List[line]](t, merge.run("up --json --set model:scaling.max=9 --image page:3 --overlay "+overlay+args(merge), 3))
	want(t, slices.Equal(summary.Items, []line{{"sandbox/model", "awaitingApproval"}, {"sandbox/a-page", "skipped"}}), "%+v", summary)
}

func TestAProposersCopyWithATimeToLive(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	github := citest.New(t, time.Now)
	api, cloud := d.serve(fmt.Sprintf(ciConfig, github.URL, "https://gitlab.invalid"))
	review := gitHubJob(t, github, citest.Claims{"event_name": "pull_request", "ref": "refs/pull/12/merge"})
	up := "up --url " + api.URL + " -f " + filepath.Join(review.dir, "deploy/model.YML")

	review.run(up+" --name '' --ttl 2d", 1, "--name is empty")
	review.run(up+" --name model-pr-12 --ttl ''", 1, "with its unit")
	id := decode[testbed.Run](t, review.run(up+" --name model-pr-12 --ttl 2d --acting-for dev@example.com --json", 3)).ID
	d.run("get sandbox/model-pr-12", 1, "There is no stack")
	d.run("approvals "+id, 0, "for dev@example.com", "A proposer has asked for it", "name: not set → model-pr-12")
	d.run("approve "+id, 0, "The stack is temporary: it is destroyed 2d after", "Succeeded")
	d.run("get model-pr-12", 0, "destroy at ", "Temporary", "github.com/acme/chat 1f1f1f1 #12")
	want(t, cloud.Service("model-pr-12") != nil, "the copy is not at Google")
}

func TestACIJobNeedsNoSecret(t *testing.T) {
	t.Parallel()
	clock := testbed.NewClock(t, "2027-01-04T12:00:00Z")
	github, gitlab, cloud := citest.New(t, clock.Now), citest.New(t, clock.Now), testbed.NewCloud(t)
	api := testbed.Serve(t, cloud, cloud.Configure(t, fmt.Sprintf(ciConfig, github.URL, gitlab.URL)), clock.Drive)
	whoami := "whoami --url " + api.URL

	job := newDesk(t)
	job.variables = map[string]string{"GITLAB_CI": "true", "TMPDIR": job.dir}
	job.run(whoami, 1, "id_tokens: {STOKER_ID_TOKEN: {aud: "+api.URL+"}}")
	job.variables["STOKER_ID_TOKEN"] = gitlab.Sign(api.URL, citest.GitLabPush())
	for _, command := range []*process{job.start(whoami), job.start(whoami), job.start(whoami)} { // They share the job's one ID token.
		command.ends(0, "acme/chat job 9001 (token ", "developer of default")
	}
	for _, name := range testbed.Entries(t, job.dir) {
		kept, err := os.ReadFile(filepath.Join(job.dir, name))
		want(t, err == nil && !strings.Contains(string(kept), "stk_"), "%s has the token in the clear (%v)", name, err)
	}

	fork := newDesk(t)
	fork.variables = map[string]string{"GITHUB_ACTIONS": "true"}
	fork.run(whoami, 1, "id-token: write", "from a fork")
	gitHubJob(t, github, citest.Claims{"event_name": "pull_request_target"}).run(whoami, 1, "No rule under ci")
	gitHubJob(t, github, nil).run(whoami+" --ci-rule review", 1, `No rule named "review"`)

	// A wait that outlasts the job's token goes on with a new one.
	api.Save("pool", testbed.PoolSpec)
	id := testbed.Decode[testbed.Run](api.As("proposer", "default").API(http.MethodPost, "/stacks/sandbox/pool/runs", `{"operation": "destroy"}`)).ID
	waiting := gitHubJob(t, github, nil).start("logs -f " + id + " --url " + api.URL).shows("awaiting approval")
	clock.Advance(2 * time.Hour)
	waiting.shows("Reconnecting")
	api.API(http.MethodPost, "/runs/"+id+"/cancel", "").Want(http.StatusAccepted)
	waiting.ends(0, "cancelled")
}

func TestValidateTakesFilesFoldersAndDocuments(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	both := d.write("specs/both.yaml", modelSpec+"---\n"+pageSpec)
	pool := d.write("pool.yaml", chat)
	d.run("validate -f "+pool+" -f "+filepath.Dir(both)+" "+both, 0, "chat is a valid", "model is a valid", "a-page is a valid", "All 3 are valid. Together: $")
	d.run("validate "+both+" --set a-page:scaling.max=many --set model:gpu.type=h900", 1, "--set scaling.max: scaling.max: must be a whole number", "Valid: 0 of 2.")
	d.run("validate "+d.write("typo.yaml", modelSpec+"---\n"+pageSpec+"regoin: x")+" "+d.write("broken.yaml", "a: [\n"), 1,
		"typo.yaml:15: regoin: unknown field", "broken.yaml: not valid YAML: line", "Valid: 1 of 3.")
	d.run("validate "+both+" --name copy", 1, "--name is for one spec")
	d.run("validate "+t.TempDir(), 1, "the folder has no spec")
}

func TestInitWritesFilesThatAreValidAndOverwritesNone(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.run("templates", 0, "cpu-service", "vllm")
	d.run("init cpu-service --name 007 --dir "+d.dir, 0)
	d.run("init cpu-service --name hello-2 --dir "+d.dir, 0, "stoker up -f")
	d.run("init vllm --name hello-2 --dir "+d.dir, 1, "exists, and is left as it is")
	d.run("init vllm --name ../up --dir "+d.dir, 1, "lower-case letters")
	path := filepath.Join(d.dir, "hello-2.yaml")
	d.run("validate "+path, 0, "hello-2 is a valid service")
	text, err := os.ReadFile(path)
	want(t, err == nil && strings.Contains(string(text), "# Up to 10 minutes to start"), "the comments are lost: %s", text)

	// Each command of a workflow must be one that the command line takes.
	d.run("init --workflows github --dir "+d.dir, 0, ".github/workflows/stoker-preview.yml")
	d.run("init --workflows gitlab --dir "+d.dir, 0, ".gitlab/stoker.yml")
	github, _ := filepath.Glob(filepath.Join(d.dir, ".github/workflows/*"))
	commands := 0
	for _, file := range append(github, filepath.Join(d.dir, ".gitlab/stoker.yml")) {
		text, err := os.ReadFile(file)
		testbed.Check(t, cmp.Or(err, yaml.Unmarshal(text, new(yaml.Node))))
		for _, line := range regexp.MustCompile(`(?m)(?:run:|-) stoker ([^>\n]*)`).FindAllStringSubmatch(string(text), -1) {
			d.run(line[1], 1, "no sandbox runs")
			commands++
		}
	}
	want(t, commands == 6, "the workflows have %d commands", commands)
}
