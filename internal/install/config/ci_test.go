package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stoker/stoker/internal/install/config"
	"github.com/stoker/stoker/internal/model"
)

const trusted = `teams: {speech: {}}
ci:
  - name: deploy
    host: github
    match:
      repositoryId: 4201
      branch: main
    team: speech
    role: developer
    environments: [prod]
`

func parseCI(edits ...string) (config.Config, error) {
	files := model.ConfigFiles{Text: strings.NewReplacer(edits...).Replace(trusted)}
	return config.Parse(files, []model.Environment{{Name: "prod", Project: "acme-prod"}}, "")
}

func TestACIRuleMayBeSpelledAsPeopleDo(t *testing.T) {
	t.Parallel()
	want := []model.CIRule{{
		Name: "deploy", Host: model.GitHub, Issuer: "https://token.actions.githubusercontent.com", RepositoryIDs: []string{"4201"},
		Refs: []string{"refs/heads/main"}, Events: []string{"push", "schedule", "workflow_dispatch"}, Team: "speech", Role: model.Developer, Envs: []string{"prod"},
	}}
	for _, edits := range [][]string{nil, {
		"\n", "\r\n", "host: github", "host: GitHub\n    issuer: https://token.actions.githubusercontent.com/", "4201", `["4201"]`,
		"main", "[refs/heads/main]", "developer", "Developer", "[prod]", "prod",
	}} {
		got, err := parseCI(edits...)
		if diff := cmp.Diff(want, got.Access.CIRules); diff != "" || err != nil {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestACIRuleThatWouldLetInTooMuchIsRefused(t *testing.T) {
	t.Parallel()
	const id = "repositoryId: 4201"
	for _, c := range [][3]string{
		{id, "event: push", "line 5: ci[0].match needs repositoryId or ownerId"},
		{id, "repositoryId:", "line 6: ci[0].match.repositoryId has no value"},
		{id, "repositoryId: []", "is empty"},
		{id, `ownerId: ""`, "takes a number"},
		{id, `ownerId: "*"`, "takes a number"},
		{id, "repositoryId: acme/chat", "since a name can pass to someone else"},
		{id, "repository: acme/chat", "field repository not found"},
		{"branch: main", "branch:", "line 7: ci[0].match.branch has no value"},
		{"branch: main", `branch: "[main"`, "takes a branch"},
		{"branch: main", `environment: ""`, "takes the name of a job's environment"},
		{"branch: main", "event: merge_request_event", "takes one of push"},
		{"branch: main", "branch: main\n      event: pull_request", "never matches the event pull_request"},
		{"[prod]", "[]", "is empty"},
		{"[prod]", "[dev]", "one of Stoker's environments"},
		{"role: developer", "role: approver", "must be viewer, proposer or developer"},
		{"team: speech", `team: "*"`, "only for a viewer"},
		{"team: speech", "team: vision", "must be a team of this file"},
		{"host: github", "host: bitbucket", "must be github or gitlab"},
		{"host: github", "host: gitlab\n    issuer: http://gitlab.invalid", "takes an https address"},
		{"name: deploy", `name: ""`, "is required"},
	} {
		if _, err := parseCI(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}
