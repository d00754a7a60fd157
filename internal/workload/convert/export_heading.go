package convert

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/workload/grants"
	"github.com/stoker/stoker/programs/spec"
)

var gcloudGroups = map[spec.Kind]string{spec.KindService: "services", spec.KindJob: "jobs", spec.KindWorkerPool: "worker-pools"}

// exportHeading begins the first comment of each export.
const exportHeading = "Deploy with: gcloud run "

// byNumber is the one form of a secret's full name that gcloud reads.
var byNumber = regexp.MustCompile(`^projects/\d+/`)

// headerComment returns the comment that says how to use the file, and which settings the file cannot hold.
func (e *export) headerComment() string {
	lines := []string{fmt.Sprintf(exportHeading+"%s replace FILE --project %s",
		gcloudGroups[e.Kind], cmp.Or(e.project, "PROJECT"))}
	if lacks := e.omissions(); len(lacks) > 0 {
		lines = append(lines, "Cloud Run's YAML cannot hold:")
		for _, lack := range lacks {
			lines = append(lines, "- "+lack)
		}
	}
	if stored := e.StoredSecrets(); len(stored) > 0 {
		lines = append(lines,
			fmt.Sprintf("The secrets named %s are the stack's, and are deleted if it is destroyed.", cloudnames.Secret(e.stackID, "*")),
			"Stoker destroys a version of them once no rollback of the stack can need it.")
	}
	if e.HasOwnIdentity() {
		lines = append(lines, "The service account is the stack's own. It and its grants are deleted if the stack is destroyed.")
	}
	for _, full := range slices.Sorted(maps.Keys(e.aliases)) {
		if !byNumber.MatchString(full) {
			lines = append(lines, fmt.Sprintf("In %s, write the project's number in place of its id.", full))
		}
	}
	var comment strings.Builder
	for _, line := range lines {
		// YAML has more line breaks than \n, and any of them would end the comment.
		line = strings.Map(func(r rune) rune {
			if unicode.IsPrint(r) {
				return r
			}
			return ' '
		}, line)
		comment.WriteString("# " + line + "\n")
	}
	return comment.String()
}

// omissions describes each setting of the spec that Cloud Run's YAML cannot hold.
func (e *export) omissions() (lacks []string) {
	add := func(holds bool, format string, args ...any) {
		if holds {
			lacks = append(lacks, fmt.Sprintf(format, args...))
		}
	}
	for _, grant := range grants.Shown(e.Spec, grants.Scope{Project: e.project, StackID: e.stackID}) {
		add(true, "the account's grant of %s, with which it can %s.", grant.Role(), grant.Phrase())
	}
	add(len(e.CallerTeams) > 0, "callerTeams: grant roles/run.invoker to the accounts of the stacks that call it.")
	if service := e.Service; service != nil {
		add(service.IAP, "service.iap: grant roles/run.invoker to IAP's service agent.")
		add(len(service.IAPMembers) > 0, "service.iapMembers: grant %s to %s.", cloudnames.IAPRole, strings.Join(service.IAPMembers, ", "))
		add(len(service.Invokers) > 0, "service.invokers: grant roles/run.invoker to %s.", strings.Join(service.Invokers, ", "))
	}
	if job := e.Job; job != nil {
		add(job.Cron != "", "job.cron: have Cloud Scheduler start the job at %q, %s.", job.Cron, job.TimeZone)
		add(len(job.Triggers) > 0, "job.triggers: %s go on starting the job.", strings.Join(job.Triggers, ", "))
	}
	add(e.Schedule != nil, "schedule: the count below is the one outside its windows.")
	add(e.Scaling.External, "scaling.external: the count below is 0 until the autoscaler sets it, to %s at most.",
		count(e.Scaling.Max))
	add(e.FollowsBacklog(), "scaling.backlog: nothing follows its queue. The count below is scaling.min, and Stoker would raise it to %s at most.",
		count(e.Scaling.Max))
	add(e.Idle.Action == spec.IdlePark, "idle.action: nothing parks it when its GPUs are idle.")
	add(e.Protect, "protect: nothing refuses to delete it.")
	add(e.Drift.Action == spec.DriftRevert, "drift.action: nothing reverts a change.")
	add(len(e.Containers) > 1 && slices.ContainsFunc(e.Volumes, func(v spec.Volume) bool { return v.CloudSQL != nil }),
		"which containers mount Cloud SQL: Google chooses.")
	add(e.Kind == spec.KindWorkerPool && e.Network != nil && e.Network.Connector != "",
		"network.connector, for certain: Google may refuse one in a worker pool's file.")
	return lacks
}
