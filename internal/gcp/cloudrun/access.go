package cloudrun

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/edgecontainer/apiv1/edgecontainerpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/api/cloudresourcemanager/v3"
	logging "google.golang.org/api/logging/v2"

	"github.com/stoker/stoker/internal/gcp/cloudnames"
)

// The APIs that Stoker uses.
const (
	RunAPI             = "run.googleapis.com"
	SecretsAPI         = "secretmanager.googleapis.com"
	SchedulerAPI       = "cloudscheduler.googleapis.com"
	IAPAPI             = "iap.googleapis.com"
	QuotasAPI          = "cloudquotas.googleapis.com"
	LoggingAPI         = "logging.googleapis.com"
	MonitoringAPI      = "monitoring.googleapis.com"
	IAMAPI             = "iam.googleapis.com"
	CredentialsAPI     = "iamcredentials.googleapis.com"
	ResourceManagerAPI = "cloudresourcemanager.googleapis.com"
	EdgeAPI            = "edgecontainer.googleapis.com"
)

// IsEnabled tells whether an API is enabled in a project. It asks the API for something that does not exist, and so
// needs no permission to list the project's services.
func (c *Client) IsEnabled(ctx context.Context, project, api string) (enabled bool, err error) {
	job := "projects/" + project + "/locations/us-central1/jobs/stoker-doctor"
	switch api {
	case SecretsAPI:
		_, err = c.secrets.GetSecret(ctx, &secretmanagerpb.GetSecretRequest{Name: "projects/" + project + "/secrets/stoker-doctor"}, withRetries...)
	case SchedulerAPI:
		_, err = c.scheduler.GetJob(ctx, &schedulerpb.GetJobRequest{Name: job}, withRetries...)
	case IAPAPI:
		service := "projects/" + project + "/locations/us-central1/services/stoker-doctor"
		_, err = c.iap.GetIamPolicy(ctx, policyRequest(cloudnames.IAPResource(service)), withRetries...)
	case QuotasAPI:
		_, err = c.quotaInfos(ctx, project)
	case LoggingAPI:
		filter := `resource.type="cloud_run_job" AND resource.labels.job_name="stoker-doctor" AND timestamp>="` + time.Now().Format(time.RFC3339) + `"`
		_, err = c.logging.Entries.List(&logging.ListLogEntriesRequest{ResourceNames: []string{"projects/" + project}, Filter: filter}).Context(ctx).Do()
	case MonitoringAPI:
		_, err = c.monitoring.Projects.TimeSeries.List("projects/" + project).Filter(`metric.type="run.googleapis.com/request_count"`).
			IntervalEndTime(time.Now().Format(time.RFC3339)).PageSize(1).Context(ctx).Do()
	case IAMAPI:
		_, err = c.readAccount(ctx, cloudnames.OwnAccountName(project, "doctor"))
	case CredentialsAPI:
		_, err = c.tokenOf(ctx, cloudnames.OwnAccount(project, "doctor"))
	case EdgeAPI:
		cluster := "projects/" + project + "/locations/us-central1/clusters/stoker-doctor"
		_, err = c.edge.GetCluster(ctx, &edgecontainerpb.GetClusterRequest{Name: cluster}, withRetries...)
	default:
		_, err = c.jobs.GetJob(ctx, &runpb.GetJobRequest{Name: job}, withRetries...)
	}
	if IsDisabled(err) {
		return false, nil
	}
	return true, ignoreStatuses(err, http.StatusNotFound, http.StatusForbidden)
}

// IsDisabled tells whether an error says that the API is not enabled in the project.
func IsDisabled(err error) bool {
	answer, answered := errors.AsType[*APIError](asAPIError(err))
	return answered && strings.Contains(answer.Message, "or it is disabled")
}

// MissingPermissions returns the permissions from a list that the caller does not have on the whole project.
func (c *Client) MissingPermissions(ctx context.Context, project string, permissions []string) ([]string, error) {
	manager, err := cloudresourcemanager.NewService(ctx, c.options...)
	if err != nil {
		return nil, err
	}
	request := &cloudresourcemanager.TestIamPermissionsRequest{Permissions: permissions}
	granted, err := manager.Projects.TestIamPermissions("projects/"+project, request).Context(ctx).Do()
	if err != nil {
		return nil, asAPIError(err)
	}
	return slices.DeleteFunc(slices.Clone(permissions), func(permission string) bool { return slices.Contains(granted.Permissions, permission) }), nil
}
