package server_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/server"
	"github.com/stoker/stoker/internal/test/citest"
	"github.com/stoker/stoker/internal/test/testbed"
)

const ciRules = `
teams: {speech: {}}
environments: [{name: prod, project: acme-prod}]
ci:
  - {name: deploy, host: github, issuer: %[1]q, match: {repositoryId: 4201, branch: [main, "refs/tags/v*"]}, team: speech, role: developer, environments: prod}
  - {name: review, host: github, issuer: %[1]q, match: {ownerId: 77, event: [pull_request, push]}, team: speech, role: proposer}
  - {name: lab, host: gitlab, issuer: %[2]q, match: {repositoryId: 4201, event: [push, merge_request_event], environment: Prod}, team: speech, role: developer}
`

// pipelines is a Stoker that trusts two CI systems.
type pipelines struct {
	testbed.Client
	github, gitlab *citest.Issuer
	clock          *testbed.Clock
	file           mount
}

func newPipelines(t *testing.T) pipelines {
	t.Helper()
	t.Parallel()
	clock := testbed.NewClock(t, "2027-01-04T12:00:00Z")
	p := pipelines{github: citest.New(t, clock.Now), gitlab: citest.New(t, clock.Now), clock: clock}
	p.file = newMount(t, fmt.Sprintf(ciRules, p.github.URL, p.gitlab.URL))
	cloud := testbed.NewCloud(t)
	p.Client = testbed.Serve(t, cloud, cloud.ConfigureFrom(t, p.file.path()), func(c *server.Config) { c.Clock = clock.Now })
	return p
}

func (p pipelines) exchange(idToken, rule string) testbed.Reply {
	p.Token = ""
	return p.API(http.MethodPost, "/tokens/exchange", fmt.Sprintf(`{"idToken": %q, "rule": %q}`, idToken, rule))
}

func (p pipelines) job(idToken string) testbed.Client {
	p.Token = testbed.Decode[struct{ Token string }](p.exchange(idToken, "").Want(http.StatusOK)).Token
	return p.Client
}

func TestWhichCIJobsGetWhichRole(t *testing.T) {
	p := newPipelines(t)
	hub := func(change citest.Claims) string { return p.github.Sign(p.URL, citest.GitHubPush(), change) }
	lab := func(change citest.Claims) string {
		return p.gitlab.Sign(p.URL, citest.GitLabPush(), citest.Claims{"environment": "prod"}, change)
	}
	used := hub(nil)
	p.exchange(used, "").Want(http.StatusOK, `"rule":"deploy"`, `"expiresAt":"2027-01-04T13:00:00Z"`)
	unsigned := strings.Split(hub(nil), ".")
	unsigned[0], unsigned[2] = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)), ""
	now := p.clock.Now()

	for name, c := range map[string]struct {
		idToken string
		status  int
		text    string
	}{
		"a release's tag":            {hub(citest.Claims{"ref": "refs/tags/v1.2"}), 200, `"role":"developer"`},
		"a pull request":             {hub(citest.Claims{"ref": "refs/pull/12/merge", "event_name": "pull_request"}), 200, `"role":"proposer"`},
		"another branch":             {hub(citest.Claims{"ref": "refs/heads/main-2"}), 200, `"role":"proposer"`},
		"a tag named main":           {hub(citest.Claims{"ref": "refs/tags/main"}), 200, `"role":"proposer"`},
		"the owner's other one":      {hub(citest.Claims{"repository_id": "4202"}), 200, `"role":"proposer"`},
		"GitLab":                     {lab(citest.Claims{"exp": now.Add(3 * time.Hour).Unix()}), 200, `"expiresAt":"2027-01-04T15:00:00Z"`},
		"a job that may run a month": {lab(citest.Claims{"exp": now.AddDate(0, 1, 0).Unix()}), 200, `"expiresAt":"2027-01-05T00:00:00Z"`},

		"a replay":              {used, 401, "exchanged before"},
		"GitHub's own audience": {hub(citest.Claims{"aud": "https://github.com/acme"}), 401, "audience must be " + p.URL},
		"a second audience":     {hub(citest.Claims{"aud": []string{p.URL, "https://vault.invalid"}}), 401, "and nothing else"},
		"an expired one":        {hub(citest.Claims{"exp": now.Add(-time.Second).Unix()}), 401, "has expired"},
		"one with no expiry":    {hub(citest.Claims{"exp": nil}), 401, "has expired"},
		"one from the future":   {hub(citest.Claims{"nbf": now.Add(time.Hour).Unix()}), 401, "not valid yet"},
		"one with no id":        {hub(citest.Claims{"jti": nil}), 401, "lacks its own id"},
		"a forgery":             {p.github.Forge(p.URL, citest.GitHubPush()), 401, "not signed by its issuer"},
		"an unsigned one":       {strings.Join(unsigned, "."), 401, "not signed by its issuer"},
		"an unknown issuer":     {hub(citest.Claims{"iss": p.github.URL + "/other"}), 401, "trusts the issuer"},
		"no token":              {"stk_abc", 401, "not an OpenID Connect ID token"},
		"the other host's":      {p.gitlab.Sign(p.URL, citest.GitHubPush()), 401, "Check the rule's host"},

		"a stranger who took the name":      {hub(citest.Claims{"repository_id": "666", "repository_owner_id": "66"}), 403, "repositoryId 666, ownerId 66"},
		"a fork's pull request, as main":    {hub(citest.Claims{"event_name": "pull_request_target"}), 403, "the event pull_request_target"},
		"a workflow that a fork set off":    {hub(citest.Claims{"event_name": "workflow_run"}), 403, "No rule"},
		"a fork's merge request":            {lab(citest.Claims{"pipeline_source": "merge_request_event", "project_id": "666", "namespace_id": "66"}), 403, "from a fork"},
		"our merge request, run in another": {lab(citest.Claims{"pipeline_source": "merge_request_event", "job_project_id": "666"}), 403, "from a fork"},
		"a job with no environment":         {lab(citest.Claims{"environment": nil}), 403, "No rule"},
	} {
		if reply := p.exchange(c.idToken, ""); reply.Status != c.status || !strings.Contains(reply.Body, c.text) {
			t.Errorf("%s: %d %s", name, reply.Status, reply.Body)
		}
	}
	p.exchange(hub(nil), "review").Want(http.StatusOK, `"role":"proposer"`)
	p.exchange(hub(citest.Claims{"ref": "refs/heads/topic"}), "deploy").Want(http.StatusForbidden, `No rule named \"deploy\"`)
	p.API(http.MethodGet, "/audit?action=exchangeToken&result=refused", "").Want(http.StatusOK, `"actor":"acme/chat run 9001"`, "exchanged before", "from a fork")
}

func TestACIJobHasItsRulesRightsAndIsNamedInTheAuditLog(t *testing.T) {
	p := newPipelines(t)
	job := p.job(p.github.Sign(p.URL, citest.GitHubPush()))
	job.API(http.MethodGet, "/me", "").Want(http.StatusOK, `"roles":{"speech":"developer"}`, `"environments":["prod"]`)
	job.API(http.MethodPut, "/stacks/sandbox/chat", testbed.PoolSpec).Want(http.StatusForbidden, "only for prod")
	job.API(http.MethodPost, "/tokens", `{"name": "kept", "role": "viewer"}`).Want(http.StatusForbidden, "cannot make tokens")
	p.API(http.MethodGet, "/audit?action=createToken", "").Want(http.StatusOK, `"actor":"acme/chat run 9001 (token `, `"person":"ci:acme/chat"`)
	p.API(http.MethodGet, "/audit?action=exchangeToken", "").Want(http.StatusOK, "by the rule deploy", "refs/heads/main", "merger started it", "stoker-deploy.yml")
	p.API(http.MethodGet, "/tokens", "").Want(http.StatusOK, `"owner":"ci"`)

	rules := fmt.Sprintf(ciRules, p.github.URL, p.gitlab.URL)
	p.file.write(strings.Replace(rules, "role: developer", "role: viewer", 1))
	p.API(http.MethodPost, "/config/reload", "").Want(http.StatusOK)
	job.API(http.MethodGet, "/me", "").Want(http.StatusOK, `"roles":{"speech":"viewer"}`)
	p.file.write(strings.Replace(rules, "branch: [main,", "branch: [release,", 1))
	p.API(http.MethodPost, "/config/reload", "").Want(http.StatusOK)
	job.API(http.MethodGet, "/me", "").Want(http.StatusUnauthorized, "no longer lets this job in")

	later := p.job(p.github.Sign(p.URL, citest.GitHubPush()))
	p.clock.Advance(time.Hour)
	later.API(http.MethodGet, "/me", "").Want(http.StatusUnauthorized, "expired")
	p.API(http.MethodGet, "/tokens", "").Want(http.StatusOK, `"items":[]`)
}

func TestAnIssuerThatFailsLetsNobodyInAndUsesUpNoToken(t *testing.T) {
	p := newPipelines(t)
	idToken := p.github.Sign(p.URL, citest.GitHubPush())
	for _, path := range []string{"/.well-known/openid-configuration", "/.well-known/jwks"} {
		for _, answer := range []func(http.ResponseWriter){
			func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) },
			func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		} {
			p.github.Fault.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == path {
					answer(w)
				}
				return r.URL.Path == path
			}))
			p.exchange(idToken, "").Want(http.StatusBadGateway, "of that CI system")
		}
	}
	p.github.Fault.Store(nil)
	p.exchange(idToken, "").Want(http.StatusOK)

	p.gitlab.Fault.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	}))
	p.exchange(p.gitlab.Sign(p.URL, citest.GitLabPush()), "").Want(http.StatusBadGateway, "could not be reached")
}
