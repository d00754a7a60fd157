package companions

import (
	"strings"

	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/programs"
	"github.com/stoker/stoker/stacks/event"
)

// AccountsRole is the custom role with which Stoker makes the accounts of stacks.
const AccountsRole = "stokerAccounts"

// The account's grants are not in this table. They are on other people's resources, so the stack keeps a record of them,
// and the runner's grants.go works from that.
func init() {
	add(Companion{
		Feature:     "identity: own",
		API:         cloudrun.IAMAPI,
		Role:        AccountsRole,
		Permissions: []string{"iam.serviceAccounts create get update enable delete actAs"},
		Endpoints: map[string]string{
			"GOOGLE_IAM_CUSTOM_ENDPOINT":              "/v1/",
			"GOOGLE_IAM_BETA_CUSTOM_ENDPOINT":         "/v1/",
			"GOOGLE_STORAGE_CUSTOM_ENDPOINT":          "/storage/v1/",
			"GOOGLE_PUBSUB_CUSTOM_ENDPOINT":           "/v1/",
			"GOOGLE_RESOURCE_MANAGER_CUSTOM_ENDPOINT": "/v1/",
		},

		resourceType:      programs.AccountType,
		exists:            (*cloudrun.Client).HasAccount,
		isGone:            (*cloudrun.Client).AccountIsGone,
		delete:            cloudrun.Writer.DeleteAccount,
		isKeptWhenDropped: true, // A rollback may need it.

		resourceOf: func(path string) (event.Step, bool) {
			return event.Step{Type: programs.AccountType, Name: cloudnames.LogicalAccount}, strings.HasPrefix(path, drift.AccountPath)
		},
	})
}
