package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/runner/companions"
)

// requirement is the API, the permissions and the role that one feature needs in a project.
type requirement struct {
	part, api string
	// role is a predefined one, or the name of one of customRoles.
	role string
	// without is the verdict if any of them is missing.
	without     Verdict
	permissions []string
	// note follows the role in a finding.
	note string
}

func requirements() []requirement {
	all := []requirement{{"workloads", cloudrun.RunAPI, "roles/run.admin", Failed, expand(
		"run.workerpools create get list update delete",
		"run.services create get list update delete getIamPolicy setIamPolicy",
		"run.jobs create get list update delete getIamPolicy setIamPolicy run runWithOverrides",
		"run.executions get list cancel", "run.revisions get list", "run.operations get"), ""}}
	add := func(part, api, role, note string, permissions ...string) {
		all = append(all, requirement{part, api, role, Warning, expand(permissions...), note})
	}
	for _, c := range companions.All() {
		if c.Feature != "" {
			add(c.Feature, c.API, c.Role, "", c.Permissions...)
		}
	}
	add("waiting for new grants", cloudrun.CredentialsAPI, companions.AccountsRole, ", or each new grant is given 2 minutes",
		"iam.serviceAccounts getAccessToken")
	add("grants on buckets", "", grantsRole, ", unless it has that on each bucket", "storage.buckets getIamPolicy setIamPolicy")
	add("grants for Cloud SQL", "", grantsRole, "", "resourcemanager.projects getIamPolicy setIamPolicy")
	add("grants on topics and subscriptions", "", pubSubGrantsRole, ", unless it has that on each of them",
		"pubsub.topics getIamPolicy setIamPolicy", "pubsub.subscriptions getIamPolicy setIamPolicy")
	add("images", "", "roles/artifactregistry.reader", ", unless it has that on each repository", "artifactregistry.repositories downloadArtifacts")
	add("quotas", cloudrun.QuotasAPI, "roles/cloudquotas.viewer", "", "cloudquotas.quotas get")
	add("logs", cloudrun.LoggingAPI, "roles/logging.viewer", "", "logging.logEntries list")
	add("metrics and measured cost", cloudrun.MonitoringAPI, "roles/monitoring.viewer", "", "monitoring.timeSeries list")
	add("edge clusters", cloudrun.EdgeAPI, "roles/edgecontainer.admin", "",
		"edgecontainer.clusters create get update upgrade delete",
		"edgecontainer.nodePools create get list update delete", "edgecontainer.operations get list")
	add("service accounts", "", "roles/iam.serviceAccountUser", ", unless it has that on each account that workloads run as",
		"iam.serviceAccounts actAs")
	return all
}

// expand reads each line as a collection and its verbs.
func expand(lines ...string) (permissions []string) {
	for _, line := range lines {
		words := strings.Fields(line)
		for _, verb := range words[1:] {
			permissions = append(permissions, words[0]+"."+verb)
		}
	}
	return permissions
}

func (c checker) checkEnvironment(ctx context.Context, env model.Environment) {
	if c.Sandbox && !env.Emulated() {
		c.report(Finding{Verdict: OK, Subject: env.Name, Text: "has an embedded emulator, which needs no credentials"})
		return
	}
	client, err := cloudrun.New(ctx, env)
	if err == nil {
		defer client.Close()
		_, err = client.IsEnabled(ctx, env.Project, cloudrun.RunAPI)
	}
	if !c.reportResult(env.Name+": credentials", "accepted", err) {
		if env.Impersonate != "" {
			c.report(Finding{Verdict: Warning, Subject: env.Name + ": impersonate", Text: "Stoker's own account must be allowed to act as " + env.Impersonate,
				Commands: allowImpersonation(ctx, env)})
		}
		return
	}
	fix := fixer{project: env.Project, member: memberOf(ctx, env), requirements: requirements()}
	for _, need := range fix.requirements {
		c.report(checkRequirement(ctx, client, env, need, fix))
	}
}

// checkRequirement looks at the permissions even while the API is off, so that one round of commands is enough.
func checkRequirement(ctx context.Context, client *cloudrun.Client, env model.Environment, need requirement, fix fixer) Finding {
	finding := Finding{Verdict: need.without, Subject: env.Name + ": " + need.part}
	var problems []string
	enabled := true
	var apiErr error
	if need.api != "" {
		enabled, apiErr = client.IsEnabled(ctx, env.Project, need.api)
	}
	if !enabled && need.api == cloudrun.EdgeAPI { // Few projects have the hardware.
		return Finding{Verdict: OK, Subject: finding.Subject, Text: "not in use; to make one, enable " + need.api}
	}
	if !enabled {
		problems = append(problems, "the API is off")
		finding.Commands = append(finding.Commands, fix.enable(need.api))
	}
	lacking, err := client.MissingPermissions(ctx, env.Project, need.permissions)
	switch {
	case cloudrun.IsDisabled(err): // It is that API which says what an account may do.
		problems = append(problems, "its permissions cannot be checked while "+cloudrun.ResourceManagerAPI+" is off")
		finding.Commands = append(finding.Commands, fix.enable(cloudrun.ResourceManagerAPI))
	case cmp.Or(apiErr, err) != nil:
		problems = append(problems, "could not be checked: "+cmp.Or(apiErr, err).Error())
	case len(lacking) > 0:
		problems = append(problems, fmt.Sprintf("Stoker's account lacks %s in %s; give it %s%s", strings.Join(lacking, ", "), env.Project, need.role, need.note))
		finding.Commands = append(finding.Commands, fix.grant(need.role)...)
	}
	if len(problems) == 0 {
		return Finding{Verdict: OK, Subject: finding.Subject, Text: "permitted in " + env.Project}
	}
	finding.Text = strings.Join(problems, ", and ")
	return finding
}
