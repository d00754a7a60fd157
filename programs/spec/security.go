package spec

// Egress says which traffic goes through the VPC.
type Egress string

// The egress settings.
const (
	EgressPrivate Egress = "private"
	EgressAll     Egress = "all"
)

// Network connects instances to a VPC: directly, or through a connector.
type Network struct {
	Network    string   `json:"network,omitempty" title:"Network" unset:"The subnetwork's" doc:"For Direct VPC."`
	Subnetwork string   `json:"subnetwork,omitempty" title:"Subnetwork" unset:"Named as the network" doc:"For Direct VPC."`
	Tags       []string `json:"tags,omitempty" title:"Network tags" doc:"For Direct VPC: what firewall rules match."`
	Connector  string   `json:"connector,omitempty" title:"Or a connector" doc:"In place of Direct VPC: a connector in this project and region, or projects/PROJECT/locations/REGION/connectors/NAME."`
	Egress     Egress   `json:"egress,omitempty" title:"Through the VPC goes" enum:"private,all" unset:"private" doc:"Whether traffic to private addresses goes through the VPC, or all of it."`
}

// RevocationAction is what happens to running instances when their key is revoked.
type RevocationAction string

// The revocation actions.
const (
	RevocationPreventNew RevocationAction = "preventNew"
	RevocationShutdown   RevocationAction = "shutdown"
)

// Encryption is a customer-managed key.
type Encryption struct {
	Key              string           `json:"key" title:"Customer-managed key" needed:"true" example:"projects/P/locations/L/keyRings/R/cryptoKeys/K" doc:"The full name of a Cloud KMS key."`
	RevocationAction RevocationAction `json:"revocationAction,omitempty" title:"If the key is revoked" kinds:"workerPool" enum:"preventNew,shutdown" unset:"Google's default" doc:"Whether a revoked key only stops new instances, or also shuts down the running ones."`
	ShutdownDuration Duration         `json:"shutdownDuration,omitempty" title:"Shut down after" kinds:"workerPool" example:"1h" doc:"With shutdown: how long they may go on, in whole hours."`
}

// DefaultPolicy stands for the project's own Binary Authorization policy.
const DefaultPolicy = "default"

// BinaryAuthorization names the policy that images must pass.
type BinaryAuthorization struct {
	Policy     string `json:"policy,omitempty" title:"Binary Authorization policy" unset:"default" doc:"The word default for the project's policy, or projects/PROJECT/platforms/cloudRun/POLICY."`
	Breakglass string `json:"breakglass,omitempty" title:"Reason to bypass the policy" doc:"Deploys in spite of the policy. Google logs this reason."`
}
