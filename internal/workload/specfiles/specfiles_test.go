package specfiles_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stoker/stoker/internal/workload/specfiles"
	"github.com/stoker/stoker/programs/spec"
)

const chat = `kind: service
name: chat
region: us-central1
gpu: {type: nvidia-l4}
scaling: {min: 1, max: 2}
containers:
  - name: app
    image: acme/chat:1
    args: [--small]
    env:
      MODEL: small
      DEBUG: "1"
  - name: proxy
    image: nginx:1
volumes:
  - {name: models, gcs: {bucket: dev-models}}
`

func read(t *testing.T, text string) []*specfiles.Spec {
	t.Helper()
	specs, err := specfiles.Read(specfiles.File{Path: "base.yaml", Text: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	return specs
}

// change applies an overlay, or a flag that is written with its name.
func change(specs []*specfiles.Spec, how string) error {
	switch flag, typed, _ := strings.Cut(how, " "); flag {
	case "--set":
		return specfiles.Set(specs, typed)
	case "--image":
		return specfiles.SetImage(specs, typed)
	default:
		return specfiles.Overlay(specs, specfiles.File{Path: "prod.yaml", Text: []byte(how)})
	}
}

func differences(before, after spec.Spec) string {
	var lines []string
	for _, c := range spec.Diff(&before, &after) {
		if c.New == nil {
			lines = append(lines, "-"+c.Path)
		} else {
			lines = append(lines, c.Path+"="+*c.New)
		}
	}
	return strings.Join(lines, " ")
}

func TestWhatEachChangeMakesOfASpec(t *testing.T) {
	t.Parallel()
	for how, want := range map[string]string{ //nolint:gosec // They name a secret, and hold none.
		"scaling: {min: 0}":       "scaling.min=0",
		"name: chat\ngpu: null":   "-gpu.type",
		"labels: {a: b, c: ~}":    "labels.a=b",
		"volumes: []":             "-volumes[0].name -volumes[0].gcs.bucket",
		`{"scaling": {"max": 8}}`: "scaling.max=8",
		"scaling: {max: 3}\r\n---\r\nscaling: {max: 4}\r\n": "scaling.max=4",
		"containers: [{name: proxy, image: nginx:2}, {name: app, args: [--big], env: {MODEL: 1.10, DEBUG: null}}]": `containers[0].args=["--big"] ` +
			"-containers[0].env.DEBUG containers[0].env.MODEL=1.10 containers[1].image=nginx:2",
		"containers: [{name: proxy, $patch: delete}]": "-containers[1].name -containers[1].image",
		"containers: [{name: agent, image: otel}]":    "containers[2].name=agent containers[2].image=otel",
		"volumes: [{gcs: {bucket: prod-models}}]":     "volumes[0].gcs.bucket=prod-models",

		"--set scaling.max=4":                        "scaling.max=4",
		"--set chat:scaling.min=null":                "-scaling.min",
		"--set containers[proxy].memory=1Gi":         "containers[1].memory=1Gi",
		"--set containers.0.env.PROMPT=a: [b] # c=d": "containers[0].env.PROMPT=a: [b] # c=d",
		"--set containers[app].env.DEBUG=null":       "containers[0].env.DEBUG=null",
		"--set annotations.example.com/owner=ml":     "annotations.example.com/owner=ml",
		"--set containers[0].args=[--a, b]":          `containers[0].args=["--a","b"]`,
		"--set containers[0].args[0]=--big":          `containers[0].args=["--big"]`,
		"--set containers[0].secretEnv.K.stored=k":   "containers[0].secretEnv.K.stored=k",
		"--image docker.io/library/nginx:2":          "containers[1].image=docker.io/library/nginx:2",
		"--image app=other:1":                        "containers[0].image=other:1",
	} {
		specs := read(t, chat)
		before := specs[0].Decoded()
		err := change(specs, how)
		if got := differences(before, specs[0].Decoded()); got != want || err != nil {
			t.Errorf("%s\n got %s (%v)\nwant %s", how, got, err, want)
		}
	}
}

func TestAChangeThatCouldBeMisreadIsRefusedAtItsPlace(t *testing.T) {
	t.Parallel()
	for how, want := range map[string]string{
		"\nname: chta":                            "prod.yaml:2: no spec is named chta",
		"scaling:\n  max:\n":                      "prod.yaml:2: max has no value",
		"containers:\n  - image: x":               "prod.yaml:2: give it a name, since the spec at base.yaml:6 has several containers",
		"containers: [{name: x, $patch: delete}]": "prod.yaml:1: $patch takes delete",
		"containers: [app]":                       "each of containers is a set of fields",
		"scaling: {}\nscaling: {}":                "prod.yaml:2: scaling is given twice",
		"- scaling: {}":                           "a spec is a set of fields",
		"a: &a [*a]":                              "too large",
		"# nothing":                               "the file is empty",
		"--set scaling.max":                       "it takes PATH=VALUE",
		"--set scaling.max=":                      "--set scaling.max: the value is empty",
		"--set containers[2].image=x":             "has no item 2",
		"--set region.zone=a":                     "region is not a set of fields",
		"--set other:scaling.max=1":               "no spec is named other",
		"--set name=x":                            "use --name",
		"--image acme/other:1":                    "no container has an image of the repository",
		"--image sidecar=x":                       "no container is named sidecar",
		"--image app=":                            "the image is empty",
	} {
		if err := change(read(t, chat), how); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", how, err, want)
		}
	}
	err := change(read(t, "containers: [{image: a}]"), "containers: [{name: app, image: b}]")
	if err == nil || !strings.Contains(err.Error(), "has no name") {
		t.Errorf("a name for a container that has none: %v", err)
	}
}

func TestAFaultIsLocatedWhereItsValueWasWritten(t *testing.T) {
	t.Parallel()
	specs := read(t, "name: first\n---\n"+chat)
	for _, how := range []string{"name: chat\ncontainers:\n  - name: proxy\n    memory: 1\n    env: {A: b, A.B: c}", "--set chat:scaling.max=x"} {
		if err := change(specs, how); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"": "base.yaml:3", "region": "base.yaml:5", "containers[0].env.DEBUG": "base.yaml:14", "containers[0].cpu": "base.yaml:9",
		"containers[1].image": "base.yaml:16", "containers[1].memory": "prod.yaml:4", "containers[1].env.A.B": "prod.yaml:5",
		"scaling.min": "base.yaml:7", "scaling.max": "--set scaling.max",
	} {
		if got := specs[1].Locate(path).String(); got != want {
			t.Errorf("%s is at %s, want %s", path, got, want)
		}
	}
}

func TestSpecsComeAfterThoseThatTheyName(t *testing.T) {
	t.Parallel()
	ordered, err := specfiles.InOrder(read(t, strings.Join([]string{
		"{name: page, containers: [{stackEnv: {URL: {stack: api}}}]}", "{name: api, access: [{stack: model}, {stack: elsewhere}]}", "{name: lone}",
		"{name: model}", "{name: ping, access: [{stack: pong}]}", "{name: pong, access: [{stack: ping}]}",
	}, "\n---\n")))
	var names []string
	for _, s := range ordered {
		names = append(names, s.Name())
	}
	if got := strings.Join(names, " "); got != "model api page lone pong ping" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	_, err = specfiles.InOrder(read(t, chat+"---\n"+chat))
	if err == nil || !strings.HasPrefix(err.Error(), "base.yaml:19: chat is also the name at base.yaml:2") {
		t.Errorf("two of one name: %v", err)
	}
}

func TestACopyNamesNothingOfItsOriginal(t *testing.T) {
	t.Parallel()
	copied := read(t, chat+"resourceName: chat-prod\nsplit: [{revision: chat-00001, percent: 100}]")[0]
	copied.Rename("chat-pr-12")
	if got := copied.Decoded(); got.CloudName() != "chat-pr-12" || got.Split != nil {
		t.Errorf("got %+v", got)
	}
}

// FuzzFiles holds that a file means the same whether or not it goes through a tree, and that no change panics.
func FuzzFiles(f *testing.F) {
	f.Add(chat, "containers: [{name: app, env: {A: null}}]")
	f.Add("<<: [&a {kind: job}, {name: x}]\nlabels: {<<: *a, '<<': ~, e: }\ndescription: |+\n\n  a\n\n", "--set containers[0].args=[a]")
	f.Add("\ufeff{\"name\": \"a\\u2028\",\t\"labels\": {\"n\": null, \"v\": 1.10}}", "--image a=b")
	f.Fuzz(func(t *testing.T, text, how string) {
		specs, err := specfiles.Read(specfiles.File{Path: "base.yaml", Text: []byte(text)})
		direct, report := spec.Decode(spec.Source{Text: []byte(text)}, spec.DefaultCatalog())
		if len(report.Errors) == 0 && err == nil {
			if diff := cmp.Diff(direct, specs[0].Decoded()); diff != "" {
				t.Error(diff)
			}
		}
		if err == nil && change(specs, how) == nil {
			if _, err := specs[0].Text(); err != nil {
				t.Error(err)
			}
		}
	})
}
