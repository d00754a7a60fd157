package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stoker/stoker/internal/test/testbed"
)

func TestThePlatformTeamChecksAFileReadsTheQuotasAndMovesAStack(t *testing.T) {
	t.Parallel()
	const config = `teams: {speech: {}, vision: {}}
environments: [{name: sandbox, policy: {quota: {us-central1: {l4: 4}}, teams: {speech: {gpus: 3}}}}]
`
	d := newDesk(t)
	api, _ := d.serve(config)
	api.Save("asr?team=speech", testbed.PoolSpec)
	api.Await(api.Start("asr", "up"), "succeeded")
	check := func(text string, code int, says ...string) {
		t.Helper()
		path := filepath.Join(t.TempDir(), "next.yaml")
		testbed.Check(t, os.WriteFile(path, []byte(text), 0o600))
		d.run("config check "+path, code, says...)
	}
	check("\ufeff"+strings.ReplaceAll(config, "\n", "\r\n"), 0, "It would change nothing.")
	check(strings.Replace(config, "l4: 4", "l4: 8", 1), 0, "environments.sandbox.policy.quota.us-central1.l4 changed from 4 to 8")
	check(strings.Replace(config, "gpus: 3", "gpus: many", 1), 1, "line 2: a plain number belongs here")
	check(`teams: {vision: {}}
environments: [{name: sandbox, policy: {regions: [europe-west1], quota: {us-central1: {l4: 1}}, teams: {"*": {monthlyBudget: 100}}}}]`, 2,
		"sandbox/asr: region: sandbox does not allow us-central1",
		"sandbox/asr: Its team, speech, is not in the file",
		"sandbox/asr: The quota of nvidia-l4 in us-central1 is 1 in sandbox, and 2 are held.",
		"sandbox/asr: Team speech's budget in sandbox is $100 a month, and its stacks can cost $1,322")
	check("", 2, "Its team, speech, is not in the file")
	check(config+"\ntemplates: nope", 1, "nope: no such file", "templates names a new folder")
	d.run("config status", 0, "DIGEST")
	d.run("config reload", 0, "The file was already applied.")

	quotas := strings.Join(strings.Fields(d.run("quotas", 0)), " ")
	for _, row := range []string{"sandbox us-central1 nvidia-l4 4 policy 2 2 sandbox/asr (2)", "sandbox speech 2 of 3 $1,322 held, no limit"} {
		want(t, strings.Contains(quotas, row), "no row is %q: %s", row, quotas)
	}

	vision := d.as(api.As("viewer", "vision"))
	vision.run("drift", 1, "No stack was checked", "sees only team vision")
	d.as(api.As("viewer", "*")).run("drift", 0, "Checked 1 stack")
	d.run("transfer asr vision", 0, "sandbox/asr belongs to team vision.")
	vision.run("drift", 0, "Checked 1 stack")
}
