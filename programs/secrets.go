package programs

import (
	"cmp"
	"strings"

	"github.com/pulumi/pulumi-gcp/sdk/v8/go/gcp/secretmanager"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/stoker/stoker/internal/cloudnames"
	"github.com/stoker/stoker/programs/spec"
)

// SecretType is Pulumi's type of a stored secret.
const SecretType = "gcp:secretmanager/secret:Secret"

// Secret is the value of a stored secret.
type Secret struct {
	Value string
	// Edition changes with the value, and tells nothing of it.
	Edition string
}

// secretID is the name in Secret Manager of an existing secret, or of a stored one.
func (d Deployment) secretID(stored, existing string) string {
	if stored == "" {
		return existing
	}
	return cloudnames.Secret(d.StackID, stored)
}

func (d Deployment) secretRef(ref spec.SecretRef) (secret, version pulumi.String) {
	return pulumi.String(d.secretID(ref.Stored, ref.Secret)), pulumi.String(cmp.Or(ref.Version, spec.Latest))
}

func (d Deployment) secretResources() (resources []Resource) {
	for _, name := range d.Spec.StoredSecrets() {
		id := d.secretID(name, "")
		resources = append(resources, Resource{
			Type: SecretType, Name: cloudnames.SecretPrefix + name, ID: "projects/" + d.Project + "/secrets/" + id,
			Properties: map[string]any{"project": d.Project, "secretId": id, "deletionProtection": false},
		})
	}
	return resources
}

func (d declaration) declareSecrets() (needed []pulumi.Resource, err error) {
	for _, name := range d.Spec.StoredSecrets() {
		secret, err := secretmanager.NewSecret(d.ctx, cloudnames.SecretPrefix+name, &secretmanager.SecretArgs{
			Project:            pulumi.String(d.Project),
			SecretId:           pulumi.String(d.secretID(name, "")),
			Labels:             pulumi.StringMap{cloudnames.OwnerLabel: pulumi.String(d.StackID)},
			Replication:        secretmanager.SecretReplicationArgs{Auto: secretmanager.SecretReplicationAutoArgs{}},
			DeletionProtection: pulumi.Bool(false),
		}, d.provider, pulumi.DeleteBeforeReplace(true))
		if err != nil {
			return nil, err
		}
		// A new value or reader is added before the workload changes, and the old one is removed after.
		value, err := secretmanager.NewSecretVersion(d.ctx, cloudnames.SecretValuePrefix+name, &secretmanager.SecretVersionArgs{
			Secret:     secret.ID(),
			SecretData: pulumi.ToSecret(pulumi.String(d.Secrets[name].Value)).(pulumi.StringOutput),
		}, d.provider, pulumi.DeletedWith(secret))
		if err != nil {
			return nil, err
		}
		reader, err := secretmanager.NewSecretIamMember(d.ctx, cloudnames.SecretReaderPrefix+name, &secretmanager.SecretIamMemberArgs{
			Project:  pulumi.String(d.Project),
			SecretId: secret.ID(),
			Role:     pulumi.String("roles/secretmanager.secretAccessor"),
			Member:   d.secretReader(secret),
		}, d.provider, pulumi.DeletedWith(secret))
		if err != nil {
			return nil, err
		}
		needed = append(needed, value, reader)
	}
	return needed, nil
}

// secretReader is the workload's account. Google's default is named after the project's number, which a
// secret's full name has.
func (d Deployment) secretReader(secret *secretmanager.Secret) pulumi.StringInput {
	if account := d.account(); account != "" {
		return pulumi.String("serviceAccount:" + account)
	}
	return secret.Name.ApplyT(func(name string) string {
		number, _, _ := strings.Cut(strings.TrimPrefix(name, "projects/"), "/")
		return "serviceAccount:" + number + "-compute@developer.gserviceaccount.com"
	}).(pulumi.StringOutput)
}
