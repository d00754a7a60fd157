package spec

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// normalize gives the other spellings of a value its one spelling. Text that reaches the container
// (command, args, env) is left exactly as typed.
func (c *checker) normalize() {
	s := &c.spec
	trim(&s.Name, &s.ResourceName, &s.Region, &s.ServiceAccount)
	s.Region = strings.ToLower(s.Region)
	choose(c, "kind", &s.Kind, KindWorkerPool, KindService)
	if s.GPU != nil {
		trim(&s.GPU.Type, &s.GPU.Container)
		for _, known := range c.catalog.gpuTypes() {
			if strings.TrimPrefix(fold(known), "nvidia") == strings.TrimPrefix(fold(s.GPU.Type), "nvidia") {
				s.GPU.Type = known
			}
		}
	}
	for i := range s.Containers {
		container, path := &s.Containers[i], itemPath("containers", i)
		trim(&container.Name, &container.Image, &container.WorkingDir)
		c.respell(path+".cpu", &container.CPU, canonicalCPU)
		c.respell(path+".memory", &container.Memory, canonicalMemory)
	}
	if service := s.Service; service != nil {
		choose(c, "service.ingress", &service.Ingress, IngressAll, IngressInternal, IngressLoadBalancer)
		choose(c, "service.billing", &service.Billing, BillingInstance, BillingRequest)
		for i := range service.Invokers {
			trim(&service.Invokers[i])
		}
		service.Timeout = Duration(strings.ToLower(strings.Join(strings.Fields(string(service.Timeout)), "")))
		if _, err := strconv.Atoi(string(service.Timeout)); err == nil {
			service.Timeout += "s" // As gcloud reads a bare number.
		}
	}
}

func trim(fields ...*string) {
	for _, field := range fields {
		*field = strings.TrimSpace(*field)
	}
}

// choose matches a value to one of its choices, whatever its letter case and separators.
func choose[T ~string](c *checker, path string, value *T, choices ...T) {
	if *value == "" {
		return
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		if names[i] = string(choice); fold(names[i]) == fold(string(*value)) {
			*value = choice
			return
		}
	}
	c.refuse(path, "%s is not known; %s", quote(*value), suggest(string(*value), names))
}

func (c *checker) respell(path string, amount *Quantity, canonical func(Quantity) (Quantity, error)) {
	if *amount == "" {
		return
	}
	spelling, err := canonical(*amount)
	if err != nil {
		c.refuse(path, "%v", err)
		return
	}
	*amount = spelling
}

func (c *checker) fillDefaults() {
	s := &c.spec
	for i := range s.Containers {
		container := &s.Containers[i]
		if offer := c.gpuOffer(i); offer != nil {
			container.CPU = cmp.Or(container.CPU, Quantity(fmt.Sprint(offer.CPUs[0])))
			container.Memory = cmp.Or(container.Memory, offer.MinMemory)
		}
		container.CPU = cmp.Or(container.CPU, "1")
		least, _ := memoryRange(container.CPU.Value())
		container.Memory = cmp.Or(container.Memory, memoryText(max(least, 512*mebibyte)))
	}
	switch s.Kind {
	case KindWorkerPool:
		s.Scaling.Instances = cmp.Or(s.Scaling.Instances, new(1))
	case KindService:
		c.fillServiceDefaults()
	}
}

func (c *checker) fillServiceDefaults() {
	s := &c.spec
	s.Service = cmp.Or(s.Service, &Service{})
	most, billing, concurrency := 10, BillingRequest, 80
	if s.GPU != nil {
		most, billing = 1, BillingInstance
	}
	if s.totalCPU() < 1 {
		concurrency = 1
	}
	s.Scaling.Min = cmp.Or(s.Scaling.Min, new(0))
	s.Scaling.Max = cmp.Or(s.Scaling.Max, new(max(most, min(*s.Scaling.Min, maxInstances))))
	s.Service.Ingress = cmp.Or(s.Service.Ingress, IngressAll)
	s.Service.Billing = cmp.Or(s.Service.Billing, billing)
	s.Service.Concurrency = cmp.Or(s.Service.Concurrency, &concurrency)
	s.Service.Timeout = cmp.Or(s.Service.Timeout, "300s")
	if len(s.Containers) == 1 {
		s.Containers[0].Port = cmp.Or(s.Containers[0].Port, new(8080))
	}
}

func (s Spec) totalCPU() (total float64) {
	for _, container := range s.Containers {
		total += container.CPU.Value()
	}
	return total
}
