package cloudrun

import (
	"context"
	"net/http"
	"strings"

	"google.golang.org/api/iam/v1"
	"google.golang.org/api/iamcredentials/v1"
)

// AccountPermissions are what Stoker needs in a project to give stacks service accounts of their own.
var AccountPermissions = []string{
	"iam.serviceAccounts.create", "iam.serviceAccounts.get", "iam.serviceAccounts.delete", "iam.serviceAccounts.actAs",
}

// AccountObstacle says why Stoker cannot make service accounts in a project. It is empty if Stoker can.
func (c *Client) AccountObstacle(ctx context.Context, project string) (string, error) {
	isEnabled, err := c.IsEnabled(ctx, project, IAMAPI)
	if err != nil {
		return "", err
	}
	if !isEnabled {
		return IAMAPI + " is not enabled in " + project, nil
	}
	missing, err := c.MissingPermissions(ctx, project, AccountPermissions)
	if err != nil || len(missing) == 0 {
		return "", err
	}
	return "Stoker's own account lacks " + strings.Join(missing, ", ") + " in " + project, nil
}

func (c *Client) readAccount(ctx context.Context, name string) (*iam.ServiceAccount, error) {
	service, err := iam.NewService(ctx, c.options...)
	if err != nil {
		return nil, err
	}
	return retrying(ctx, func(ctx context.Context) (*iam.ServiceAccount, error) {
		return service.Projects.ServiceAccounts.Get(name).Context(ctx).Do()
	})
}

// Account is what Google says of a service account.
type Account struct{ Exists, IsDisabled bool }

// Account reads the service account with a full name. If it finds none, it asks again to be sure.
func (c *Client) Account(ctx context.Context, name string) (Account, error) {
	found, err := Confirm(ctx, func() (*iam.ServiceAccount, error) {
		found, err := confirmRefusal(ctx, func() (*iam.ServiceAccount, error) { return c.readAccount(ctx, name) })
		return found, ignoreStatuses(err, http.StatusNotFound)
	}, isNil)
	return Account{Exists: found != nil, IsDisabled: found != nil && found.Disabled}, err
}

// HasAccount tells whether a service account exists, in the way of [Client.HasSecret].
func (c *Client) HasAccount(ctx context.Context, name string) (bool, error) {
	account, err := c.Account(ctx, name)
	return account.Exists, ignoreStatuses(err, http.StatusForbidden)
}

// AccountIsGone tells whether a service account that was created has been deleted. Only a 404 counts as that.
func (c *Client) AccountIsGone(ctx context.Context, name string) (bool, error) {
	account, err := c.Account(ctx, name)
	return err == nil && !account.Exists, ignoreStatuses(err, http.StatusForbidden)
}

// DeleteAccount deletes a service account, if there is one.
func (writer Writer) DeleteAccount(ctx context.Context, name string) error {
	service, err := iam.NewService(ctx, writer.client.options...)
	if err == nil {
		_, err = service.Projects.ServiceAccounts.Delete(name).Context(ctx).Do()
	}
	return ignoreStatuses(err, http.StatusNotFound)
}

// tokenOf returns a short-lived access token of a service account.
func (c *Client) tokenOf(ctx context.Context, address string) (string, error) {
	service, err := iamcredentials.NewService(ctx, c.options...)
	if err != nil {
		return "", err
	}
	request := &iamcredentials.GenerateAccessTokenRequest{Scope: []string{iamcredentials.CloudPlatformScope}, Lifetime: "300s"}
	token, err := service.Projects.ServiceAccounts.GenerateAccessToken("projects/-/serviceAccounts/"+address, request).Context(ctx).Do()
	if err != nil {
		return "", asAPIError(err)
	}
	return token.AccessToken, nil
}
