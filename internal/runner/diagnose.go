package runner

import (
	"regexp"
	"strings"

	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/model"
)

const askForQuota = "ask for more at {quotaPage}"

// serviceMaxError matches a refusal of the whole service's maximum, and not of a revision's.
var serviceMaxError = regexp.MustCompile(`(?:^|[^.]|service\.)scaling\.max_instance_count`)

var actAsError = regexp.MustCompile(`(?i)iam\.serviceaccounts\.actAs`)

func isAboutServiceMax(failure *model.RunError) bool {
	return serviceMaxError.MatchString(failure.Message)
}

// diagnoses explain Google's errors. The first that matches is given; $1 is its pattern's group.
var diagnoses = []struct {
	pattern     *regexp.Regexp
	cause, mend string
}{
	{
		regexp.MustCompile(`(?s)has not been used in project .* or it is disabled.*?/([a-z]+\.googleapis\.com)`),
		"The API $1 is not enabled.",
		"Run `gcloud services enable $1 --project {project}`, wait a minute, and try again.",
	},
	{
		regexp.MustCompile(`Maximum number of service accounts`),
		"The project {project} has as many service accounts as its quota allows, which is 100 unless it was raised.",
		"Destroy a stack that has identity: own, delete an unused account, or ask for more at " +
			"https://console.cloud.google.com/iam-admin/quotas?project={project}&service=iam.googleapis.com",
	},
	{
		actAsError,
		"Stoker may not act as the workload's service account.",
		"Give Stoker's account roles/iam.serviceAccountUser on that service account, or name another in serviceAccount.",
	},
	{
		regexp.MustCompile(`do not belong to a permitted customer`),
		"The organisation's policy iam.allowedPolicyMemberDomains allows grants only within its own domains.",
		"Name only members of those domains in service.invokers. If run.managed.requireInvokerIam is enforced too, no service " +
			"can be public: have one of the two policies lifted for {project}.",
	},
	{
		regexp.MustCompile(`gcp\.resourceLocations`),
		"The organisation's policy gcp.resourceLocations does not allow resources in {region}.",
		"Choose a region that it allows.",
	},
	{
		regexp.MustCompile(`Permission denied on secret`),
		"The workload's service account may not read one of its secrets.",
		"Give that account roles/secretmanager.secretAccessor on the secret.",
	},
	{
		regexp.MustCompile(`must have permission to read the image`),
		"Cloud Run may not read the image.",
		"Check the image's name. If it is in another project, give the Cloud Run service agent of {project} roles/artifactregistry.reader there.",
	},
	{
		regexp.MustCompile(`[Pp]ermission ['"](\w+\.\w+\.\w+)['"]`),
		"Stoker's account lacks the permission $1.",
		"Give it a role in {project} that has that permission. `stoker doctor` lists what else it lacks.",
	},
	{
		regexp.MustCompile(`Image '([^']+)' not found`),
		"The image $1 does not exist.",
		"Correct its name or tag, or push it, and deploy again.",
	},
	{
		regexp.MustCompile(`failed to start and listen on the port`),
		"The container did not listen on its port in time.",
		"Have it listen on 0.0.0.0 at the spec's port. If it loads a model first, give it a startupProbe with a higher failureThreshold.",
	},
	{
		regexp.MustCompile(`(?i)failed the configured startup probe`),
		"The container failed its startup probe.",
		"Check the probe's port and path. If a model takes long to load, raise failureThreshold or periodSeconds.",
	},
	{
		serviceMaxError,
		"The maximum that the whole service needs is above the quota in {region}. Google divides that maximum by the " +
			"shares of the traffic, so a share of 10% needs a maximum of 10 to get one instance.",
		"Lower scaling.max, give the smallest share more (34% if the quota is 3), or " + askForQuota,
	},
	{
		model.StockoutPattern,
		"Google has no such GPU free in {region} now. That is no matter of quota.",
		"Try again later, or choose another region.",
	},
	{
		regexp.MustCompile(`(?i)do not have quota for using GPUs with zonal redundancy`),
		"The project has no quota in {region} for GPUs with zonal redundancy.",
		"Set gpu.zonalRedundancy to false, or " + askForQuota,
	},
	{
		regexp.MustCompile(`(?i)GpuAlloc|quota (exceeded )?for .*\bGPUs?\b|set GPU requirements`),
		"The project's GPU quota in {region} is too low.",
		"Ask for fewer instances, destroy a workload that holds GPUs there, choose another region, or " + askForQuota,
	},
	{
		regexp.MustCompile(`(?i)CpuAlloc|quota exceeded for .*\bv?CPUs?\b|requested total CPU|for cpu\..*maxScale`),
		"The project's vCPU quota in {region} is too low. A GPU instance counts against it too.",
		"Ask for fewer instances or less cpu, choose another region, or " + askForQuota,
	},
	{
		regexp.MustCompile(`(?i)MemAlloc|quota exceeded for .*\bmemory\b|requested total memory|for memory\..*maxScale`),
		"The project's memory quota in {region} is too low. A GPU instance counts against it too.",
		"Ask for fewer instances or less memory, choose another region, or " + askForQuota,
	},
}

func diagnose(message, project, region string) (cause, mend string) {
	for _, known := range diagnoses {
		if match := known.pattern.FindStringSubmatch(message); match != nil {
			fill := strings.NewReplacer("{project}", project, "{region}", region, "{quotaPage}", cloudnames.QuotaPage(project), "$1", match[len(match)-1])
			return fill.Replace(known.cause), fill.Replace(known.mend)
		}
	}
	return "", ""
}
