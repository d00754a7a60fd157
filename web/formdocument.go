package web

import (
	"encoding/json"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/stoker/stoker/programs/spec"
)

// object is a JSON object being written. Unlike a map it keeps a name that was typed twice, for the
// spec's parser to refuse.
type object []string

func jsonText[T string | []string](value T) string {
	text, _ := json.Marshal(value) // Strings always encode.
	return string(text)
}

func (o *object) add(name, valueJSON string) { *o = append(*o, jsonText(name)+":"+valueJSON) }

func (o *object) String() string { return "{" + strings.Join(*o, ",") + "}" }

// fields is an object of the named inputs under a path, without the blank ones.
func (d formData) fields(path string, names ...string) *object {
	var o object
	for _, name := range names {
		if value := d.Get(path + name); strings.TrimSpace(value) != "" {
			o.add(name, jsonText(value))
		}
	}
	return &o
}

func (d formData) pairObject(path string) string {
	var o object
	for _, row := range d.pairs(path) {
		o.add(row.name, jsonText(row.value))
	}
	return o.String()
}

// document writes the form as the JSON that a bot would send. It leaves out the inputs that the form
// hides for the kind. The faults are those of typing that no document can hold.
func (d formData) document() (source spec.Source, faults []spec.Fault) {
	service := d.Get("kind") == string(spec.KindService)
	root := d.fields("", "kind", "name", "resourceName", "region", "serviceAccount")
	root.add("labels", d.pairObject("labels"))
	if d.Get("gpu.type") != "" {
		root.add("gpu", d.fields("gpu.", "type", "zonalRedundancy", "container").String())
	}
	if service {
		root.add("scaling", d.fields("scaling.", "min", "max").String())
		settings := d.fields("service.", "ingress", "public", "concurrency", "timeout", "billing")
		settings.add("invokers", jsonText(strings.Fields(d.Get("service.invokers"))))
		root.add("service", settings.String())
	} else {
		root.add("scaling", d.fields("scaling.", "instances").String())
	}

	var containers []string
	for i := range d.containers() {
		path := containerPath(i) + "."
		container := d.fields(path, "name", "image", "cpu", "memory", "workingDir")
		if service {
			*container = append(*container, *d.fields(path, "port")...)
		}
		for _, name := range []string{"command", "args"} {
			words, err := shellquote.Split(d.Get(path + name))
			if err != nil {
				faults = append(faults, spec.Fault{Path: path + name, Message: "has a quote that is never closed, or ends in a backslash"})
			}
			container.add(name, jsonText(words))
		}
		container.add("env", d.pairObject(path+"env"))
		containers = append(containers, container.String())
	}
	root.add("containers", "["+strings.Join(containers, ",")+"]")
	return spec.Source{Text: []byte(root.String()), JSON: true}, faults
}
