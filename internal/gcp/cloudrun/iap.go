package cloudrun

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/api/cloudresourcemanager/v3"
	serviceusage "google.golang.org/api/serviceusage/v1beta1"

	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/programs/spec"
)

// iapAccess is who may enter a service through Identity-Aware Proxy.
type iapAccess struct {
	policy *iampb.Policy
	// refusal is Google's reason, if Stoker may not read the policy.
	refusal string
}

// withIAP adds who may enter, if the proxy is on. Anyone can switch it on by hand, so a refusal must not hide the
// rest of the service. It shows as drift.
func (c *Client) withIAP(ctx context.Context, live Live) (Live, error) {
	if service, _ := live.message.(*runpb.Service); !service.GetIapEnabled() {
		return live, nil
	}
	request := policyRequest(cloudnames.IAPResource(live.FullName()))
	policy, err := confirmRefusal(ctx, func() (*iampb.Policy, error) { return c.iap.GetIamPolicy(ctx, request, withRetries...) })
	switch {
	case StatusOf(err) == http.StatusForbidden:
		live.iap.refusal = asAPIError(err).Error()
	case err != nil:
		return Live{}, asAPIError(err)
	}
	live.iap.policy = policy
	live.Fingerprint += fmt.Sprintf("/%x", policy.GetEtag())
	return live, nil
}

// members lists those who may enter. Stoker's program writes only the binding that has no condition.
func (a iapAccess) members(withCondition bool) []string {
	var members []string
	for _, binding := range a.policy.GetBindings() {
		if binding.GetRole() == cloudnames.IAPRole && (binding.GetCondition() != nil) == withCondition {
			members = append(members, binding.GetMembers()...)
		}
	}
	return members
}

// addTo gives a service's spec its proxy. The proxy's own right to call goes with that, so it is no invoker.
func (a iapAccess) addTo(service *spec.Service) {
	service.IAP = true
	service.IAPMembers = a.members(false)
	service.Invokers = slices.DeleteFunc(service.Invokers, cloudnames.IsIAPAgent)
}

// extras returns what no spec can say of the proxy, by path.
func (a iapAccess) extras() map[string]string {
	extras := map[string]string{}
	if a.refusal != "" {
		extras[ExtraPrefix+"iap.policy"] = "unreadable: " + a.refusal
	}
	if members := a.members(true); members != nil {
		extras[ExtraPrefix+"iap.conditionalMembers"] = strings.Join(members, " ")
	}
	return extras
}

// IAPAgent returns the address of the proxy's service agent in a project. The account may not exist yet.
func (c *Client) IAPAgent(ctx context.Context, project string) (string, error) {
	number, err := c.projectNumber(ctx, project)
	return cloudnames.IAPAgent(number), err
}

func (c *Client) projectNumber(ctx context.Context, project string) (string, error) {
	manager, err := cloudresourcemanager.NewService(ctx, c.options...)
	if err != nil {
		return "", err
	}
	found, err := retrying(ctx, func(ctx context.Context) (*cloudresourcemanager.Project, error) {
		return manager.Projects.Get("projects/" + project).Context(ctx).Do()
	})
	if err != nil {
		return "", err
	}
	return path.Base(found.Name), nil
}

// CreateIAPAgent has Google make that account, unless it exists. It belongs to no stack, and is never deleted.
func (c *Client) CreateIAPAgent(ctx context.Context, project string) error {
	usage, err := serviceusage.NewService(ctx, c.options...)
	if err != nil {
		return err
	}
	_, err = retrying(ctx, func(ctx context.Context) (*serviceusage.Operation, error) {
		return usage.Services.GenerateServiceIdentity("projects/" + project + "/services/" + IAPAPI).Context(ctx).Do()
	})
	return err
}
