package cloudrun

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// monitoredType is how Logging and Monitoring name the workloads of a kind.
type monitoredType struct {
	kind            spec.Kind
	name, nameLabel string
}

// monitoredTypes has two for a pool, since Google's docs give both for its logs. Metrics have the first of each kind.
var monitoredTypes = []monitoredType{
	{spec.KindService, "cloud_run_revision", "service_name"},
	{spec.KindJob, "cloud_run_job", "job_name"},
	{spec.KindWorkerPool, "cloud_run_worker_pool", "worker_pool_name"},
	{spec.KindWorkerPool, "cloud_run_workerpool", "workerpool_name"},
}

// keyOfMonitored is empty for a resource that is not one of Cloud Run's.
func keyOfMonitored(resourceType string, labels map[string]string) model.ResourceKey {
	for _, t := range monitoredTypes {
		if t.name == resourceType {
			return model.KeyOf(labels["project_id"], spec.Spec{Kind: t.kind, Region: labels["location"], Name: labels[t.nameLabel]})
		}
	}
	return ""
}

// unreadable explains a failed read of an API, for which Stoker's account needs a role. It returns nil for nil, and
// leaves a cancellation as it is, since that says nothing of Google.
func unreadable(err error, project, title, api, role string) error {
	status := StatusOf(err)
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case IsDisabled(err):
		return &model.ReadFailure{Code: "apiDisabled", Message: fmt.Sprintf(
			"The %s API is off in %s. An admin can run `gcloud services enable %s --project %s`.", title, project, api, project)}
	case status == http.StatusForbidden:
		return &model.ReadFailure{Code: "roleMissing", Message: fmt.Sprintf(
			"Stoker's account may not read %s in %s. An admin can give it `%s`.", title, project, role)}
	case status == 0: // The error itself would have the whole address, with its filter.
		return &model.ReadFailure{Code: string(model.Upstream), Message: title + " did not answer."}
	default:
		return &model.ReadFailure{Code: string(model.Upstream), Message: fmt.Sprintf("%s answered %d, %s.", title, status, http.StatusText(status))}
	}
}
