package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/stoker/stoker/programs/spec"
)

// formData is a spec as typed. Each input is named by its field's path in the spec, so that a fault
// finds its input. A map is two lists, PATH.name and PATH.value.
type formData struct{ url.Values }

// One more than Cloud Run allows, so that the spec's rule is what refuses it.
const maxFormContainers = 11

var containerInputs = []string{"name", "image", "cpu", "memory", "port", "command", "args", "workingDir", "env.name", "env.value"}

func containerPath(index int) string { return fmt.Sprintf("containers[%d]", index) }

func newFormData() formData {
	return formData{url.Values{
		"kind": {string(spec.KindWorkerPool)}, "region": {"us-central1"}, "gpu.type": {"nvidia-l4"},
		"scaling.instances": {"1"}, "scaling.min": {"0"}, "scaling.max": {"1"}, "containers[0].image": {""},
	}}
}

func formDataOf(s spec.Spec) formData {
	d := formData{url.Values{}}
	d.Set("kind", string(s.Kind))
	d.Set("name", s.Name)
	d.Set("resourceName", s.ResourceName)
	d.Set("region", s.Region)
	d.Set("serviceAccount", s.ServiceAccount)
	d.setPairs("labels", s.Labels)
	d.setNumber("scaling.instances", s.Scaling.Instances)
	d.setNumber("scaling.min", s.Scaling.Min)
	d.setNumber("scaling.max", s.Scaling.Max)
	if gpu := s.GPU; gpu != nil {
		d.Set("gpu.type", gpu.Type)
		d.Set("gpu.container", gpu.Container)
		d.Set("gpu.zonalRedundancy", strconv.FormatBool(gpu.ZonalRedundancy))
	}
	for i, c := range s.Containers {
		path := containerPath(i)
		d.Set(path+".name", c.Name)
		d.Set(path+".image", c.Image)
		d.Set(path+".cpu", string(c.CPU))
		d.Set(path+".memory", string(c.Memory))
		d.Set(path+".command", shellquote.Join(c.Command...))
		d.Set(path+".args", shellquote.Join(c.Args...))
		d.Set(path+".workingDir", c.WorkingDir)
		d.setNumber(path+".port", c.Port)
		d.setPairs(path+".env", c.Env)
	}
	if service := s.Service; service != nil {
		d.Set("service.ingress", string(service.Ingress))
		d.Set("service.public", strconv.FormatBool(service.Public))
		d.Set("service.invokers", strings.Join(service.Invokers, "\n"))
		d.Set("service.timeout", string(service.Timeout))
		d.Set("service.billing", string(service.Billing))
		d.setNumber("service.concurrency", service.Concurrency)
	}
	return d
}

var toLineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// postedFormData undoes what a browser does to line breaks. It sends each as CRLF, so a carriage return
// that the stored spec really has is put back wherever the text was not edited.
func postedFormData(posted url.Values, stored formData) formData {
	original := map[string]string{}
	for _, values := range stored.Values {
		for _, value := range values {
			if strings.Contains(value, "\r") {
				original[toLineFeeds.Replace(value)] = value
			}
		}
	}
	d := formData{url.Values{}}
	for name, values := range posted {
		for _, value := range values {
			value = toLineFeeds.Replace(value)
			d.Add(name, cmp.Or(original[value], value))
		}
	}
	return d
}

func (d formData) setNumber(path string, number *int) {
	if number != nil {
		d.Set(path, strconv.Itoa(*number))
	}
}

func (d formData) setPairs(path string, pairs map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		d.Add(path+".name", name)
		d.Add(path+".value", pairs[name])
	}
}

type pair struct{ name, value string }

// pairs lists a map's rows that are not blank.
func (d formData) pairs(path string) (pairs []pair) {
	names, values := d.Values[path+".name"], d.Values[path+".value"]
	for i := range min(len(names), len(values)) {
		if name := strings.TrimSpace(names[i]); name != "" || values[i] != "" {
			pairs = append(pairs, pair{name, values[i]})
		}
	}
	return pairs
}

func (d formData) containers() int {
	count := 1
	for count < maxFormContainers && d.Has(containerPath(count)+".image") {
		count++
	}
	return count
}

func (d formData) addContainer() { d.Set(containerPath(d.containers())+".image", "") }

func (d formData) removeContainer(index int) {
	for i, count := max(index, 1), d.containers(); i < count; i++ {
		for _, input := range containerInputs {
			name := containerPath(i) + "." + input
			if d.Values[name] = d.Values[containerPath(i+1)+"."+input]; i == count-1 {
				d.Del(name)
			}
		}
	}
}
