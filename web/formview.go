package web

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stoker/stoker/internal/cost"
	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/programs/spec"
)

// formView is the form with Stoker's verdict on it.
type formView struct {
	formData
	offer fleet.Offer
	// stack is nil for a new one.
	stack *fleet.Stack
	// price is nil while the spec has faults.
	price *cost.Estimate
	// remarks are kept by the path of the input beside which they show, or under "" for the top.
	remarks map[string][]remark
	// sidecarsOpen is set after a container was added or removed.
	sidecarsOpen bool
}

type remark struct {
	text    string
	warning bool
}

type choice struct{ value, text string }

// slots lists the inputs that can show a remark.
func (v *formView) slots() []string {
	slots := []string{
		"", "kind", "name", "resourceName", "region", "serviceAccount", "labels", "gpu.type", "gpu.zonalRedundancy", "gpu.container",
		"scaling.instances", "scaling.min", "scaling.max",
		"service.ingress", "service.public", "service.invokers", "service.concurrency", "service.timeout", "service.billing",
	}
	for i := range v.containers() {
		for _, input := range []string{"name", "image", "cpu", "memory", "port", "command", "args", "workingDir", "env"} {
			slots = append(slots, containerPath(i)+"."+input)
		}
	}
	return slots
}

// place puts each fault beside its input, or beside the one that holds it.
func (v *formView) place(faults []spec.Fault, warning bool) {
	if v.remarks == nil {
		v.remarks = map[string][]remark{}
	}
	slots := v.slots()
	for _, fault := range faults {
		slot, subject := "", fault.Path
		for _, candidate := range slots[1:] {
			if rest, found := strings.CutPrefix(fault.Path, candidate); found && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				slot, subject = candidate, strings.TrimPrefix(rest, ".")
			}
		}
		text := fault.Message
		if subject != "" && subject[0] != '[' {
			text = subject + ": " + text
		}
		v.remarks[slot] = append(v.remarks[slot], remark{text, warning})
	}
}

func (v *formView) faulty(slot string) bool {
	return slices.ContainsFunc(v.remarks[slot], func(r remark) bool { return !r.warning })
}

// faultyWithin tells whether a fold must be open. It takes the beginnings of the paths in the fold.
func (v *formView) faultyWithin(paths ...string) bool {
	for slot := range v.remarks {
		if v.faulty(slot) && slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(slot, path) }) {
			return true
		}
	}
	return false
}

var punctuation = regexp.MustCompile(`\W+`)

// inputID is a path without the characters that mean something in a selector.
func inputID(path string) string { return "f-" + punctuation.ReplaceAllString(path, "-") }

func (v *formView) action() string {
	if v.stack == nil {
		return "/new"
	}
	return v.back() + "/edit"
}

func (v *formView) back() string {
	if v.stack == nil {
		return "/"
	}
	return stackPath(v.stack.Env, v.stack.Name)
}

func (v *formView) environments() (choices []choice) {
	for _, env := range v.offer.Environments {
		choices = append(choices, choice{env.Name, env.Name + " (" + env.Project + ")"})
	}
	return choices
}

func (v *formView) gpus() (choices []choice) {
	for _, offer := range v.offer.Catalog.GPUs {
		choices = append(choices, choice{offer.Type, offer.Title})
	}
	return append(choices, choice{"", "None"})
}

// regions lists those with GPUs first, and says which they have.
func (v *formView) regions() []choice {
	var with, without []choice
	for _, region := range v.offer.Catalog.RegionNames() {
		var gpus []string
		for _, offer := range v.offer.Catalog.GPUs {
			if slices.Contains(offer.Regions, region) {
				gpus = append(gpus, gpuName(spec.Spec{GPU: &spec.GPU{Type: offer.Type}}))
			}
		}
		if gpus == nil {
			without = append(without, choice{region, region})
		} else {
			with = append(with, choice{region, region + " · " + strings.Join(gpus, ", ")})
		}
	}
	return append(with, without...)
}

var (
	ingressChoices = []choice{
		{string(spec.IngressAll), "The internet"},
		{string(spec.IngressInternal), "Internal traffic only"},
		{string(spec.IngressLoadBalancer), "Internal traffic and load balancers"},
	}
	billingChoices = []choice{
		{"", "By instance with a GPU, else by request"},
		{string(spec.BillingInstance), "By instance"},
		{string(spec.BillingRequest), "By request"},
	}
)
