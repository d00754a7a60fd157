package emulator

import (
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// workload is what Google's Service and WorkerPool have in common.
type workload interface {
	proto.Message
	GetName() string
	GetUid() string
	GetGeneration() int64
	GetEtag() string
	GetLabels() map[string]string
	GetAnnotations() map[string]string
	GetDescription() string
	GetLatestCreatedRevision() string
	GetLatestReadyRevision() string
}

// template is what their revision templates have in common.
type template interface {
	proto.Message
	GetRevision() string
	GetLabels() map[string]string
	GetAnnotations() map[string]string
	GetContainers() []*runpb.Container
	GetNodeSelector() *runpb.NodeSelector
}

// kind is what differs between the collections.
type kind struct {
	// title is the name in Google's messages, and idParameter the query parameter of a create.
	title, idParameter string
	empty              func() workload
	template           func(workload) template
	// admit refuses a request that Google would refuse, and fills in its defaults.
	admit func(w workload, gpuQuota int) error
	// instances is how many run at the least.
	instances func(workload) int
	// targets are the revisions that the split names.
	targets func(workload) []string
	// serve fills in the status of a workload that has become ready.
	serve func(workload)
	page  func(items []workload, next string) proto.Message
}

var kinds = map[string]*kind{"services": &serviceKind, "workerPools": &workerPoolKind}

// set assigns a field that the kinds share by name, though not by type.
func set[V any](message proto.Message, name protoreflect.Name, value V) {
	reflected, field := message.ProtoReflect(), fieldOf(message, name)
	switch value := any(value).(type) {
	case proto.Message:
		reflected.Set(field, protoreflect.ValueOfMessage(value.ProtoReflect()))
	case protoreflect.Enum:
		reflected.Set(field, protoreflect.ValueOfEnum(value.Number()))
	default:
		reflected.Set(field, protoreflect.ValueOf(value))
	}
}

func fieldOf(message proto.Message, name protoreflect.Name) protoreflect.FieldDescriptor {
	return message.ProtoReflect().Descriptor().Fields().ByName(name)
}

func narrow[W workload](items []workload) []W {
	narrowed := make([]W, len(items))
	for i, item := range items {
		narrowed[i] = item.(W)
	}
	return narrowed
}
