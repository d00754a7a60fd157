package words

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/stacks/event"
)

// RunOrigin returns the phrase that follows the name of a run's actor: why Stoker started the run, or how a person asked
// for it.
func RunOrigin(run model.Run) string {
	if run.Automatic() {
		return "for " + runtype.Of(run).Trigger
	}
	if run.ActsFor != "" {
		return "for " + run.ActsFor + ", via " + string(run.Via)
	}
	return "via " + string(run.Via)
}

// Changes counts the resources that a run of some type has changed, or has found drifted.
func Changes(t *runtype.Type, c event.Changes) string {
	if drifted := c.Update + c.Delete; t.ChecksDrift && drifted > 0 {
		return fmt.Sprintf("%d drifted", drifted)
	}
	if t.ChecksDrift {
		return "No drift"
	}
	var parts []string
	for _, count := range []struct {
		n    int
		verb string
	}{{c.Replace, "replace"}, {c.Delete, "delete"}, {c.Create, "create"}, {c.Update, "update"}} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count.n, count.verb))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "No changes")
}

// resourceNames maps the end of a Pulumi type's token to a name for people.
var resourceNames = map[string]string{
	"workerPool:WorkerPool": "Worker pool", "service:Service": "Service", "cloudrunv2/job:Job": "Job",
	":ServiceIamBinding": "Who may call it", "cloudscheduler/job:Job": "Schedule", "JobIamMember": "Who may start the job",
	"WebCloudRunServiceIamBinding": "Who may enter through IAP",
	"account:Account":              "Service account", "BucketIAMMember": "Access to a bucket", "SubscriptionIAMMember": "Access to a subscription",
	"TopicIAMMember": "Access to a topic", ":IAMMember": "Access to a Cloud SQL instance", "ServiceIamMember": "Access to a service",
	"cluster:Cluster": "Edge cluster", "nodePool:NodePool": "Node pool",
	"secret:Secret": "Secret", "SecretVersion": "Secret's value", "SecretIamMember": "Who may read the secret",
}

// Resource returns the name that people are shown for one of Pulumi's types.
func Resource(typeToken string) string {
	for ending, name := range resourceNames {
		if strings.HasSuffix(typeToken, ending) {
			return name
		}
	}
	return typeToken
}

var statusNames = map[string]string{
	string(model.RunAwaitingApproval): "awaiting approval", string(model.StackNotDeployed): "not deployed", string(model.Unready): "not ready",
	string(StateNotParked): "not parked", string(StateStillRunning): "still running",
}

// Status spells out the status of a run, a stack or a workload, for the middle of a sentence.
func Status[T ~string](status T) string { return cmp.Or(statusNames[string(status)], string(status)) }

// RunStatus is Status for a run.
func RunStatus(run model.Run) string {
	return Ending(string(run.Status), cmp.Or(run.Error, &model.RunError{}).Code)
}

// Ending spells out a run's status. It tells the two ways in which a request for approval ends from a plain cancellation.
func Ending(status, errorCode string) string {
	switch errorCode {
	case model.ErrorRejected:
		return "rejected"
	case model.ErrorLapsed:
		return "lapsed"
	default:
		return Status(status)
	}
}
