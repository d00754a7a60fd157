package programs_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	v9 "github.com/pulumi/pulumi-gcp/sdk/v9/go/gcp/cloudrunv2"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/stoker/stoker/programs"
	"github.com/stoker/stoker/programs/spec"
)

// registrations records what a program declares. What the provider makes of it is tested in cmd/stoker.
type registrations struct {
	mu  sync.Mutex
	all []pulumi.MockResourceArgs
}

func (r *registrations) NewResource(args pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = append(r.all, args)
	return args.Name, args.Inputs, nil
}

func (*registrations) Call(args pulumi.MockCallArgs) (resource.PropertyMap, error) {
	return nil, fmt.Errorf("unexpected call of %s", args.Token)
}

const (
	sharedFields = `
name: stack
resourceName: cloud
region: us-central1
labels: {a: b}
gpu: {type: nvidia-l4}
serviceAccount: worker@acme.iam.gserviceaccount.com
containers: [{name: c, image: i, command: [a], args: [b], workingDir: /c, env: {D: e}}]
`
	fullPool    = "kind: workerPool" + sharedFields
	fullService = "kind: service" + sharedFields + "service: {invokers: ['domain:acme.com'], ingress: internal}"
)

func declare(t *testing.T, text string) ([]pulumi.MockResourceArgs, programs.Workload) {
	t.Helper()
	parsed, report := spec.Parse(spec.Source{Text: []byte(text)}, spec.DefaultCatalog())
	if report.Errors != nil {
		t.Fatal(report.Errors)
	}
	build := programs.WorkerPool
	if parsed.Kind == spec.KindService {
		build = programs.Service
	}
	program, workload := build(programs.Deployment{Spec: parsed, Project: "acme", StackID: "id", Rollout: 1})
	var declared registrations
	if err := pulumi.RunErr(program, pulumi.WithMocks("project", "stack", &declared)); err != nil {
		t.Fatal(err)
	}
	return declared.all, workload
}

// A change to any name here replaces every deployed resource.
func TestLogicalNamesAreFixed(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][]string{
		fullPool: {"pulumi:providers:gcp gcp", "gcp:cloudrunv2/workerPool:WorkerPool workload"},
		fullService: {
			"pulumi:providers:gcp gcp", "gcp:cloudrunv2/service:Service workload", "gcp:cloudrunv2/serviceIamBinding:ServiceIamBinding invokers",
		},
	} {
		declared, workload := declare(t, text)
		var got []string
		for _, r := range declared {
			got = append(got, r.TypeToken+" "+r.Name)
		}
		if diff := cmp.Diff(want, got); diff != "" || workload.Type+" "+workload.Name != want[1] {
			t.Errorf("the workload is %+v\n%s", workload, diff)
		}
	}
}

func TestEveryResourceHasTheOneProviderAndGPUsNeverDouble(t *testing.T) {
	t.Setenv("GOOGLE_REGION", "from-stokers-environment")
	for _, text := range []string{fullPool, fullService} {
		declared, _ := declare(t, text)
		provider, workload := declared[0], declared[1]
		if version := provider.RegisterRPC.GetVersion(); version != "9.35.1" {
			t.Errorf("the provider's version is %q", version)
		}
		if diff := cmp.Diff(map[string]any{"project": "acme", "pollInterval": "2s"}, provider.Inputs.Mappable()); diff != "" {
			t.Errorf("the provider's inputs, which are stored:\n%s", diff)
		}
		for _, r := range declared[1:] {
			if !strings.Contains(r.Provider, "::pulumi:providers:gcp::gcp::") {
				t.Errorf("%s has the provider %q", r.Name, r.Provider)
			}
		}
		if !workload.RegisterRPC.GetDeleteBeforeReplace() || workload.Inputs["name"].StringValue() != "cloud" {
			t.Errorf("%s could exist twice", workload.TypeToken)
		}
	}
}

func TestEachV8InputHasTheSameShapeInV9(t *testing.T) {
	t.Parallel()
	declared, _ := declare(t, fullService)
	for i, args := range []pulumi.Input{v9.ServiceArgs{}, v9.ServiceIamBindingArgs{}} {
		r := declared[i+1]
		for _, path := range misfits(r.Inputs.Mappable(), args.ElementType(), r.Name) {
			t.Errorf("v9 has no place for %s", path)
		}
	}
	wrong := map[string]any{"template": map[string]any{"containers": []any{map[string]any{"image": 1.0, "unheardOf": ""}}}}
	if found := misfits(wrong, v9.ServiceArgs{}.ElementType(), ""); len(found) != 2 {
		t.Errorf("of two wrong inputs, the check found %v", found)
	}
}

// misfits lists the paths at which a value does not fit an SDK type.
func misfits(value any, shape reflect.Type, path string) (found []string) {
	if shape.Kind() == reflect.Pointer {
		shape = shape.Elem()
	}
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	_, isNumber := value.(float64)
	switch kind := shape.Kind(); {
	case isObject && kind == reflect.Struct:
		fields := slices.Collect(shape.Fields())
		for name, child := range object {
			if at := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Tag.Get("pulumi") == name }); at < 0 {
				found = append(found, path+"."+name)
			} else {
				found = append(found, misfits(child, fields[at].Type, path+"."+name)...)
			}
		}
	case isObject && kind == reflect.Map:
		for name, child := range object {
			found = append(found, misfits(child, shape.Elem(), path+"."+name)...)
		}
	case isList && kind == reflect.Slice:
		for _, item := range list {
			found = append(found, misfits(item, shape.Elem(), path+"[]")...)
		}
	case isNumber && kind == reflect.Int, reflect.TypeOf(value) == shape:
	default:
		found = append(found, path)
	}
	return found
}
