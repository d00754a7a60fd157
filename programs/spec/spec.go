// Package spec is the document that users write: one workload, with its parser, defaults and rules.
// It does no I/O and knows nothing of Pulumi.
package spec

import (
	"cmp"
	"time"
)

// Kind is the sort of workload that a spec describes.
type Kind string

// The kinds of workload.
const (
	KindWorkerPool Kind = "workerPool"
	KindService    Kind = "service"
)

// Spec describes one workload. Parse returns it with every default written out, so a stored spec
// keeps its meaning when a later release changes a default.
type Spec struct {
	Kind           Kind              `json:"kind" enum:"workerPool,service" doc:"The sort of workload."`
	Name           string            `json:"name" doc:"The stack's name, and the resource's unless resourceName is set."`
	ResourceName   string            `json:"resourceName,omitempty" doc:"The name in Cloud Run."`
	Region         string            `json:"region" example:"us-central1"`
	Labels         map[string]string `json:"labels,omitempty"`
	GPU            *GPU              `json:"gpu,omitempty" doc:"One GPU for each instance. Leave it out for a CPU workload."`
	Scaling        Scaling           `json:"scaling,omitzero" required:"false"`
	Containers     []Container       `json:"containers" nullable:"false"`
	ServiceAccount string            `json:"serviceAccount,omitempty" doc:"The account that the containers run as."`
	Service        *Service          `json:"service,omitempty" doc:"Settings that only a service has."`
}

// GPU attaches one GPU to each instance.
type GPU struct {
	Type            string `json:"type" example:"nvidia-l4"`
	ZonalRedundancy bool   `json:"zonalRedundancy" required:"false" doc:"Reserves capacity in a second zone. It costs more and has a quota of its own."`
	Container       string `json:"container,omitempty" doc:"The container that gets the GPU. The first, by default."`
}

// Scaling is a worker pool's fixed count, or a service's range.
type Scaling struct {
	Instances *int `json:"instances,omitempty" doc:"Worker pool: how many instances run."`
	Min       *int `json:"min,omitempty" doc:"Service: instances kept running when idle."`
	Max       *int `json:"max,omitempty" doc:"Service: the most instances."`
}

// Container is one container of an instance.
type Container struct {
	Name       string            `json:"name,omitempty"`
	Image      string            `json:"image" example:"us-docker.pkg.dev/acme/ml/whisper:1.4"`
	CPU        Quantity          `json:"cpu,omitempty" doc:"vCPUs. With a GPU, the default is that GPU's minimum; else 1."`
	Memory     Quantity          `json:"memory,omitempty" doc:"Such as 16Gi. The default is the least that the GPU and vCPUs allow."`
	Command    []string          `json:"command,omitempty"`
	Args       []string          `json:"args,omitempty"`
	WorkingDir string            `json:"workingDir,omitempty"`
	Port       *int              `json:"port,omitempty" doc:"Service: the port that takes requests."`
	Env        map[string]string `json:"env,omitempty"`
}

// Ingress says which networks can reach a service.
type Ingress string

// The ingress settings.
const (
	IngressAll          Ingress = "all"
	IngressInternal     Ingress = "internal"
	IngressLoadBalancer Ingress = "loadBalancer"
)

// Billing says whether a service pays for whole instances or only while it handles requests.
type Billing string

// The billing modes.
const (
	BillingInstance Billing = "instance"
	BillingRequest  Billing = "request"
)

// Service holds the settings that only a service has.
type Service struct {
	Ingress     Ingress  `json:"ingress,omitempty" enum:"all,internal,loadBalancer"`
	Public      bool     `json:"public" required:"false" doc:"Lets anyone call the service without credentials."`
	Invokers    []string `json:"invokers,omitempty" doc:"Who may call a private service, such as serviceAccount:EMAIL."`
	Concurrency *int     `json:"concurrency,omitempty" doc:"Requests that one instance takes at once."`
	Timeout     Duration `json:"timeout,omitempty" doc:"The time limit of a request, such as 90s."`
	Billing     Billing  `json:"billing,omitempty" enum:"instance,request"`
}

// Duration is a length of time as typed, such as 90s or 1h.
type Duration string

// Value is the length of time, or zero if the text is not one.
func (d Duration) Value() time.Duration {
	value, err := time.ParseDuration(string(d))
	if err != nil {
		return 0
	}
	return value
}

// CloudName is the resource's name in Cloud Run.
func (s Spec) CloudName() string { return cmp.Or(s.ResourceName, s.Name) }

// GPUContainer is the index of the container that has the GPU, or -1.
func (s Spec) GPUContainer() int {
	if s.GPU == nil {
		return -1
	}
	for i, container := range s.Containers {
		if s.GPU.Container == "" || container.Name == s.GPU.Container {
			return i
		}
	}
	return -1
}

// InstanceRange is the least and the most instances that a parsed spec runs.
func (s Spec) InstanceRange() (least, most int) {
	if s.Kind == KindService {
		return *s.Scaling.Min, *s.Scaling.Max
	}
	return *s.Scaling.Instances, *s.Scaling.Instances
}
