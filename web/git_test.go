package web_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/test/testbed"
)

func TestAStackFromGitLinksToItsCommitAndWarnsOfEdits(t *testing.T) {
	t.Parallel()
	cloud := testbed.NewCloud(t)
	api := testbed.Serve(t, cloud, cloud.Configure(t, "environments: [{name: sandbox, policy: {teams: {default: {serviceAccounts: [default]}}}}]"))
	job := api.Visitor().As("developer").Bot("proposer", "default")
	const commit = "1f2e3d4c5b6a79881f2e3d4c5b6a79881f2e3d4c"
	propose := func(repository string) testbed.Reply {
		return job.API(http.MethodPost, "/stacks/sandbox/chat/runs", fmt.Sprintf(`{"operation": "preview", "spec": %q, "git":
			{"host": "gitlab", "repository": %q, "commit": %q, "pullRequest": 12, "path": "deploy/a #1.yaml"}}`, testbed.PoolSpec, repository, commit))
	}
	for _, address := range []string{"javascript:alert(1)", "https://gitlab.com@evil.invalid/a", "https://gitlab.invalid/a?b"} {
		propose(address).Want(http.StatusUnprocessableEntity, "body.git.repository")
	}
	preview := job.Await(testbed.Decode[testbed.Run](propose("https://gitlab.invalid/acme/chat").Want(http.StatusAccepted)).ID, "succeeded")
	up := job.Await(job.Apply("chat", preview.ID), "awaitingApproval")

	b := openBrowser(t, api.URL)
	b.enter()
	b.visit("/approvals")
	b.see("main", "chat", "A proposer has asked for it")
	b.inspect("approvals-proposer")
	b.visit("/runs/" + up.ID)
	b.see("main", "gitlab.invalid/acme/chat", "1f2e3d4", "!12", "only if it is approved")
	b.inspect("run-proposer")
	b.follow("Approve")
	api.Await(up.ID, "succeeded")

	b.visit("/stacks/sandbox/chat/spec")
	for i, link := range []string{"", "/-/blob/" + commit + "/deploy/a%20%231.yaml", "/-/commit/" + commit, "/-/merge_requests/12"} {
		if got := b.attribute(fmt.Sprintf("#authorship .git a:nth-of-type(%d)", i+1), "href"); got != "https://gitlab.invalid/acme/chat"+link {
			t.Errorf("link %d goes to %s", i, got)
		}
	}
	b.inspect("spec-from-git")
	b.visit("/stacks/sandbox/chat/edit")
	b.see("#from-git", "will overwrite what you change here")
	b.inspect("edit-from-git")
	api.Save("chat", testbed.PoolSpec+"description: by hand")
	for page, element := range map[string]string{"/edit": "#from-git", "/deploy": "#from-git", "/capacity": "#from-git", "/spec": "#edited-beside-git"} {
		b.visit("/stacks/sandbox/chat" + page)
		b.see(element, "will overwrite", "gitlab.invalid/acme/chat")
	}
}

func TestAnAdminGivesATokenThatNearsSuspensionToItsTeam(t *testing.T) {
	t.Parallel()
	clock := testbed.NewClock(t, "2027-01-04T12:00:00Z")
	api := testbed.Serve(t, testbed.NewCloud(t), clock.Drive)
	api.Visitor().As("developer").Post("/tokens", "name=chatops&life=90d&role=developer&team=default").Want(http.StatusCreated)
	clock.Advance(25 * model.Day)

	b := openBrowser(t, api.URL)
	b.enter()
	b.visit("/tokens")
	b.see("#tokens", "to be suspended on 2027-02-03")
	b.inspect("tokens-suspension")
	b.follow("Give to the team")
	b.see("#tokens", "the team's, made by developer@sandbox", "until 2027-04-04")
}
