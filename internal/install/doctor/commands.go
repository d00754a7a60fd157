package doctor

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/compute/metadata"
	"github.com/kballard/go-shellquote"

	"github.com/stoker/stoker/internal/model"
)

// The custom roles beside companions.AccountsRole. Each has the permissions of the requirements that name it.
const (
	grantsRole       = "stokerGrants"
	pubSubGrantsRole = "stokerPubSubGrants"
)

// grantsCondition keeps Stoker from granting any other role, to itself included. Its first three characters tell gcloud
// that # parts the keys, since the expression has commas.
const grantsCondition = `^#^title=stoker-grants#expression=api.getAttribute("iam.googleapis.com/modifiedGrantsByRole", []).hasOnly(` +
	`["roles/storage.objectViewer", "roles/storage.objectUser", "roles/storage.bucketViewer", "roles/cloudsql.client"])`

// fixer writes the gcloud commands for one project. Each is one line for a POSIX shell, and is safe to run again.
type fixer struct {
	project string
	// member is Stoker's account, as a word for the shell.
	member       string
	requirements []requirement
}

func gcloud(words ...string) string { return "gcloud " + shellquote.Join(words...) }

func (f fixer) enable(api string) string {
	return gcloud("services", "enable", api, "--project", f.project)
}

func (f fixer) grant(role string) (commands []string) {
	condition := "--condition=None"
	if role == grantsRole {
		condition = "--condition='" + grantsCondition + "'"
	}
	if !strings.HasPrefix(role, "roles/") {
		commands = append(commands, f.define(role))
		role = "projects/" + f.project + "/roles/" + role
	}
	bind := gcloud("projects", "add-iam-policy-binding", f.project, "--role", role, "--format=none")
	return append(commands, bind+" --member "+f.member+" "+condition)
}

// define makes a custom role, or adds to one that an earlier release needed less of.
func (f fixer) define(role string) string {
	var permissions []string
	for _, need := range f.requirements {
		if need.role == role {
			permissions = append(permissions, need.permissions...)
		}
	}
	list := strings.Join(permissions, ",")
	return gcloud("iam", "roles", "create", role, "--project", f.project, "--permissions", list, "--quiet") + " || " +
		gcloud("iam", "roles", "update", role, "--project", f.project, "--add-permissions", list, "--quiet")
}

func allowImpersonation(ctx context.Context, env model.Environment) []string {
	bind := gcloud("iam", "service-accounts", "add-iam-policy-binding", env.Impersonate, "--role", "roles/iam.serviceAccountTokenCreator", "--format=none")
	return []string{bind + " --member " + ownMember(ctx) + " --condition=None"}
}

// memberOf names the account as which Stoker acts in an environment, as a word for the shell.
func memberOf(ctx context.Context, env model.Environment) string {
	switch {
	case env.Impersonate != "":
		return shellquote.Join("serviceAccount:" + env.Impersonate)
	case env.Emulated():
		return "serviceAccount:stoker@" + env.Project + ".iam.gserviceaccount.com"
	default:
		return ownMember(ctx)
	}
}

// unknownMember stops the shell with a message, and so grants nothing to the wrong account.
const unknownMember = `"${STOKER_MEMBER:?set it to the account that Stoker runs as, as in serviceAccount:EMAIL}"`

var impersonatedAccount = regexp.MustCompile(`/serviceAccounts/([^/:]+):`)

// ownMember names the account of the Application Default Credentials.
func ownMember(ctx context.Context) string {
	found, err := credentials.DetectDefault(&credentials.DetectOptions{Scopes: []string{"https://www.googleapis.com/auth/cloud-platform"}})
	if err != nil {
		return unknownMember
	}
	var file struct {
		Type, Account string
		Email         string `json:"client_email"`
		Impersonates  string `json:"service_account_impersonation_url"`
	}
	if len(found.JSON()) == 0 { // The credentials are the machine's own.
		file.Email, err = metadata.EmailWithContext(ctx, "default")
	} else {
		err = json.Unmarshal(found.JSON(), &file)
	}
	if parts := impersonatedAccount.FindStringSubmatch(file.Impersonates); parts != nil {
		file.Email = parts[1]
	}
	switch {
	case err != nil:
		return unknownMember
	case file.Email != "":
		return shellquote.Join("serviceAccount:" + file.Email)
	case file.Type == "authorized_user" && file.Account != "":
		return shellquote.Join("user:" + file.Account)
	default:
		return unknownMember
	}
}
