package specfields_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/stoker/stoker/internal/test/specgen"
	"github.com/stoker/stoker/internal/workload/specfields"
	"github.com/stoker/stoker/programs/spec"
)

func TestMain(m *testing.M) {
	specgen.Seed()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// validator reads YAML as an editor does.
func validator(t *testing.T) func(text []byte) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("spec.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(must(specfields.Schema(spec.DefaultCatalog())))))); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("spec.json"))
	return func(text []byte) error {
		var document any
		if json.Unmarshal(text, &document) != nil {
			if err := yaml.Unmarshal(text, &document); err != nil {
				t.Fatal(err)
			}
		}
		return schema.Validate(document)
	}
}

func TestTheSchemaTakesWhatStokerTakes(t *testing.T) {
	t.Parallel()
	validate := validator(t)
	files := append(must(filepath.Glob("../../../examples/*.yaml")), must(filepath.Glob("../templates/builtin/*.yaml"))...)
	if len(files) < 18 {
		t.Fatalf("found only %v", files)
	}
	for _, file := range files {
		if err := validate(must(os.ReadFile(file))); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		if err := validate(must(json.Marshal(specgen.Spec("drawn").Draw(t, "spec")))); err != nil {
			t.Fatal(err)
		}
	})
}

func TestTheSchemaMarksMistakes(t *testing.T) {
	t.Parallel()
	validate := validator(t)
	for _, fields := range []string{
		"lables: {}", "region: mars", "gpu: {type: a100}", "gpu: {}", "scaling: {instances: 1}", "service: {}", "job: {tasks: many}", "volumes: [{name: v}]",
		"containers: [{image: i, port: 80}]", "containers: [{image: i, startupProbe: {tcp: {}, grpc: {}}}]", "containers: [{cpu: 1}]",
	} {
		if validate([]byte("{<<: {kind: job, region: us-central1, containers: [{image: i}]}, "+fields+"}")) == nil {
			t.Errorf("it takes %s", fields)
		}
	}
	const cluster = "edgeCluster: {fleetProject: 1, adminUser: a@b.c}"
	for _, fields := range []string{"kind: job", "kind: edgeCluster", "kind: edgeCluster, containers: [{image: i}], " + cluster, "kind: job, containers: [{image: i}], " + cluster} {
		if validate([]byte("{region: us-central1, "+fields+"}")) == nil {
			t.Errorf("it takes %s", fields)
		}
	}
	if err := validate([]byte("{<<: {kind: job, region: us-central1, containers: [{image: i}]}, job: {tasks: 2}}")); err != nil {
		t.Error(err)
	}
}

var refusedByCloudRun = regexp.MustCompile(`^\.containers\.(livenessProbe\.tcp|readinessProbe\.(tcp|http\.headers|initialDelaySeconds))$`)

// The round trips prove nothing of a field that is never drawn.
func TestEveryFieldIsDescribedAndDrawn(t *testing.T) {
	t.Parallel()
	drawn, rowName := map[*specfields.Field]bool{}, regexp.MustCompile(`Env\.(OTHER|OWN\.A|MODEL_URL)`)
	for seed := range 300 {
		for _, field := range spec.Diff(nil, new(specgen.Spec("drawn").Example(seed))) {
			path := rowName.ReplaceAllString(field.Path, "Env")
			for end := range len(path) + 1 {
				drawn[specfields.At(path[:end])] = true
			}
		}
	}
	var visit func(path string, f *specfields.Field)
	visit = func(path string, f *specfields.Field) {
		if refusedByCloudRun.MatchString(path) {
			return
		}
		if f.Title == "" || f.Doc == "" {
			t.Errorf("%s lacks a title or a doc tag", path)
		}
		if !drawn[f] && f != specfields.Root {
			t.Errorf("internal/test/specgen never generates %s", path)
		}
		for _, child := range f.Fields {
			visit(path+"."+child.Name, child)
		}
	}
	visit("", specfields.Root)
}
