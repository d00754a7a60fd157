package cloudrun

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"google.golang.org/api/cloudresourcemanager/v3"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/api/pubsub/v1"
	runv2 "google.golang.org/api/run/v2"
	secretsv1 "google.golang.org/api/secretmanager/v1"
	"google.golang.org/api/sqladmin/v1"
	"google.golang.org/api/storage/v1"

	"github.com/stoker/stoker/internal/workload/grants"
)

// policy is an IAM policy of any API. Each API has a Go type of its own for it, and all have the same JSON.
type policy = cloudresourcemanager.Policy

// withConditions is the version of a policy that shows its conditions. To write back any other would remove them.
const withConditions = 3

// policyHolder is the resource that a grant is on.
type policyHolder struct {
	get func() (*policy, error)
	set func(*policy) error
	// allows tells whether the caller has a permission on the resource.
	allows func(permission string) (bool, error)
}

// holderOf prepares the calls about a grant's resource, with some credentials.
func (c *Client) holderOf(ctx context.Context, grant grants.Grant, options []option.ClientOption) (policyHolder, error) {
	switch grant.Use {
	case grants.ReadBucket, grants.WriteBucket, grants.InspectBucket:
		if c.emulatorURL != "" { // Of these APIs, only this one has its version in its endpoint.
			options = append(slices.Clone(options), option.WithEndpoint(c.emulatorURL+"/storage/v1/"))
		}
		return bucketHolder(ctx, grant.Resource, options)
	case grants.ReadSecret:
		return secretHolder(ctx, grant.Resource, options)
	case grants.Consume:
		return subscriptionHolder(ctx, grant.Resource, options)
	case grants.Publish:
		return topicHolder(ctx, grant.Resource, options)
	case grants.Connect:
		return sqlHolder(ctx, grant, options)
	case grants.Call:
		if grant.IsOnJob() {
			return jobHolder(ctx, grant.Resource, options)
		}
		return serviceHolder(ctx, grant.Resource, options)
	default:
		return policyHolder{}, fmt.Errorf("no policy holds a grant to %s", grant.Phrase())
	}
}

// recode copies a value into another API's type for it.
func recode[To, From any](from *From) (*To, error) {
	text, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	to := new(To)
	return to, json.Unmarshal(text, to)
}

// doer is a call of one of Google's clients that is ready to be sent.
type doer[Reply any] interface {
	Do(...googleapi.CallOption) (*Reply, error)
}

func send[To, Reply any](call doer[Reply]) (*To, error) {
	reply, err := call.Do()
	if err != nil {
		return nil, err
	}
	return recode[To](reply)
}

// newHolder puts one API's three calls into the common form.
func newHolder[Policy, Verdict any](
	get func() doer[Policy], set func(*Policy) doer[Policy], test func(permissions []string) doer[Verdict],
) policyHolder {
	return policyHolder{
		get: func() (*policy, error) { return send[policy](get()) },
		set: func(wanted *policy) error {
			converted, err := recode[Policy](wanted)
			if err == nil {
				_, err = set(converted).Do()
			}
			return err
		},
		allows: func(permission string) (bool, error) {
			held, err := send[cloudresourcemanager.TestIamPermissionsResponse](test([]string{permission}))
			return err == nil && slices.Contains(held.Permissions, permission), err
		},
	}
}

func bucketHolder(ctx context.Context, bucket string, options []option.ClientOption) (policyHolder, error) {
	api, err := storage.NewService(ctx, options...)
	return newHolder(
		func() doer[storage.Policy] {
			return api.Buckets.GetIamPolicy(bucket).OptionsRequestedPolicyVersion(withConditions).Context(ctx)
		},
		func(p *storage.Policy) doer[storage.Policy] { return api.Buckets.SetIamPolicy(bucket, p).Context(ctx) },
		func(permissions []string) doer[storage.TestIamPermissionsResponse] {
			return api.Buckets.TestIamPermissions(bucket, permissions).Context(ctx)
		}), err
}

func secretHolder(ctx context.Context, name string, options []option.ClientOption) (policyHolder, error) {
	api, err := secretsv1.NewService(ctx, options...)
	return newHolder(
		func() doer[secretsv1.Policy] {
			return api.Projects.Secrets.GetIamPolicy(name).OptionsRequestedPolicyVersion(withConditions).Context(ctx)
		},
		func(p *secretsv1.Policy) doer[secretsv1.Policy] {
			return api.Projects.Secrets.SetIamPolicy(name, &secretsv1.SetIamPolicyRequest{Policy: p}).Context(ctx)
		},
		func(permissions []string) doer[secretsv1.TestIamPermissionsResponse] {
			return api.Projects.Secrets.TestIamPermissions(name, &secretsv1.TestIamPermissionsRequest{Permissions: permissions}).Context(ctx)
		}), err
}

func subscriptionHolder(ctx context.Context, name string, options []option.ClientOption) (policyHolder, error) {
	api, err := pubsub.NewService(ctx, options...)
	return newHolder(
		func() doer[pubsub.Policy] { return api.Projects.Subscriptions.GetIamPolicy(name).Context(ctx) },
		func(p *pubsub.Policy) doer[pubsub.Policy] {
			return api.Projects.Subscriptions.SetIamPolicy(name, &pubsub.SetIamPolicyRequest{Policy: p}).Context(ctx)
		},
		func(permissions []string) doer[pubsub.TestIamPermissionsResponse] {
			return api.Projects.Subscriptions.TestIamPermissions(name, &pubsub.TestIamPermissionsRequest{Permissions: permissions}).Context(ctx)
		}), err
}

func topicHolder(ctx context.Context, name string, options []option.ClientOption) (policyHolder, error) {
	api, err := pubsub.NewService(ctx, options...)
	return newHolder(
		func() doer[pubsub.Policy] { return api.Projects.Topics.GetIamPolicy(name).Context(ctx) },
		func(p *pubsub.Policy) doer[pubsub.Policy] {
			return api.Projects.Topics.SetIamPolicy(name, &pubsub.SetIamPolicyRequest{Policy: p}).Context(ctx)
		},
		func(permissions []string) doer[pubsub.TestIamPermissionsResponse] {
			return api.Projects.Topics.TestIamPermissions(name, &pubsub.TestIamPermissionsRequest{Permissions: permissions}).Context(ctx)
		}), err
}

type (
	runPolicy      = runv2.GoogleIamV1Policy
	runSetRequest  = runv2.GoogleIamV1SetIamPolicyRequest
	runTestRequest = runv2.GoogleIamV1TestIamPermissionsRequest
	runVerdict     = runv2.GoogleIamV1TestIamPermissionsResponse
)

func serviceHolder(ctx context.Context, name string, options []option.ClientOption) (policyHolder, error) {
	api, err := runv2.NewService(ctx, options...)
	return newHolder(
		func() doer[runPolicy] {
			return api.Projects.Locations.Services.GetIamPolicy(name).OptionsRequestedPolicyVersion(withConditions).Context(ctx)
		},
		func(p *runPolicy) doer[runPolicy] {
			return api.Projects.Locations.Services.SetIamPolicy(name, &runSetRequest{Policy: p}).Context(ctx)
		},
		func(permissions []string) doer[runVerdict] {
			return api.Projects.Locations.Services.TestIamPermissions(name, &runTestRequest{Permissions: permissions}).Context(ctx)
		}), err
}

func jobHolder(ctx context.Context, name string, options []option.ClientOption) (policyHolder, error) {
	api, err := runv2.NewService(ctx, options...)
	return newHolder(
		func() doer[runPolicy] {
			return api.Projects.Locations.Jobs.GetIamPolicy(name).OptionsRequestedPolicyVersion(withConditions).Context(ctx)
		},
		func(p *runPolicy) doer[runPolicy] {
			return api.Projects.Locations.Jobs.SetIamPolicy(name, &runSetRequest{Policy: p}).Context(ctx)
		},
		func(permissions []string) doer[runVerdict] {
			return api.Projects.Locations.Jobs.TestIamPermissions(name, &runTestRequest{Permissions: permissions}).Context(ctx)
		}), err
}

// sqlHolder has the policy of the instance's project. An instance cannot be asked for permissions, so allows reads what
// a client reads first when it connects.
func sqlHolder(ctx context.Context, grant grants.Grant, options []option.ClientOption) (policyHolder, error) {
	project, instance := grant.SQLInstance()
	manager, managerErr := cloudresourcemanager.NewService(ctx, options...)
	sql, sqlErr := sqladmin.NewService(ctx, options...)
	return policyHolder{
		get: func() (*policy, error) {
			request := &cloudresourcemanager.GetIamPolicyRequest{Options: &cloudresourcemanager.GetPolicyOptions{RequestedPolicyVersion: withConditions}}
			return manager.Projects.GetIamPolicy("projects/"+project, request).Context(ctx).Do()
		},
		set: func(wanted *policy) error {
			_, err := manager.Projects.SetIamPolicy("projects/"+project, &cloudresourcemanager.SetIamPolicyRequest{Policy: wanted}).Context(ctx).Do()
			return err
		},
		allows: func(string) (bool, error) {
			_, err := sql.Connect.Get(project, instance).Context(ctx).Do()
			if IsDisabled(err) {
				return false, err
			}
			return err == nil, ignoreStatuses(err, http.StatusForbidden)
		},
	}, cmp.Or(managerErr, sqlErr)
}
