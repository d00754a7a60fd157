package spec

import (
	"regexp"
	"time"
)

func (c *checker) checkWorkerPool() {
	s := c.spec
	const manualOnly = "belongs to a service; Cloud Run does not scale a worker pool by itself, so set scaling.instances"
	if s.Scaling.Min != nil {
		c.refuse("scaling.min", manualOnly)
	}
	if s.Scaling.Max != nil {
		c.refuse("scaling.max", manualOnly)
	}
	if s.Service != nil {
		c.refuse("service", "belongs to a service; a worker pool takes no requests")
	}
	c.checkRange("scaling.instances", s.Scaling.Instances, 0, maxInstances)
	c.checkGPUCount("scaling.instances", *s.Scaling.Instances)

	var memory float64
	for i, container := range s.Containers {
		memory += container.Memory.Value()
		if container.Port != nil {
			c.refuse(itemPath("containers", i)+".port", "belongs to a service; a worker pool takes no requests")
		}
	}
	if len(s.Containers) == 1 && s.totalCPU() < 1 {
		c.refuse("containers[0].cpu", "a worker pool needs at least 1 vCPU")
	}
	if len(s.Containers) == 1 && memory < 512*mebibyte {
		c.refuse("containers[0].memory", "a worker pool needs at least 512Mi")
	}
}

var invokerPattern = regexp.MustCompile(
	`^((user|group|serviceAccount):[^\s@:]+@[^\s@]+|domain:[^\s@:]+|principal(Set)?://\S+)$`)

const maxInvokers = 1500

func (c *checker) checkService() {
	s, service := c.spec, c.spec.Service
	if s.Scaling.Instances != nil {
		c.refuse("scaling.instances", "belongs to a worker pool; give a service scaling.min and scaling.max")
	}
	c.checkRange("scaling.min", s.Scaling.Min, 0, maxInstances)
	c.checkRange("scaling.max", s.Scaling.Max, 1, maxInstances)
	if least, most := s.InstanceRange(); least > most && !c.refused("scaling.max") {
		c.refuse("scaling.min", "is %d, above scaling.max of %d", least, most)
	}
	c.checkGPUCount("scaling.max", *s.Scaling.Max)
	c.checkPorts()
	c.checkInvokers()

	c.checkRange("service.concurrency", service.Concurrency, 1, 1000)
	if timeout := service.Timeout.Value(); timeout < time.Second || timeout > time.Hour || timeout%time.Second != 0 {
		c.refuse("service.timeout", "must be whole seconds from 1s to 1h, written like 90s or 5m; you have %s", quote(service.Timeout))
	}
	if s.GPU != nil && service.Billing == BillingRequest {
		c.refuse("service.billing", "a GPU needs instance billing; the service still scales to zero")
	}
	if cpu := s.totalCPU(); cpu > 0 && cpu < 1 {
		if *service.Concurrency != 1 {
			c.refuse("service.concurrency", "must be 1 with less than 1 vCPU")
		}
		if service.Billing == BillingInstance && s.GPU == nil {
			c.refuse("service.billing", "must be request with less than 1 vCPU")
		}
	}
}

func (c *checker) checkPorts() {
	ports := 0
	for i, container := range c.spec.Containers {
		if container.Port == nil {
			continue
		}
		path := itemPath("containers", i) + ".port"
		c.checkRange(path, container.Port, 1, 65535)
		if ports++; ports > 1 {
			c.refuse(path, "only one container can take requests; remove this port or the other")
		}
	}
	if ports == 0 && len(c.spec.Containers) > 0 {
		c.refuse("containers[0].port", "one of the containers needs a port, to say which takes the requests")
	}
}

func (c *checker) checkInvokers() {
	service := c.spec.Service
	if service.Public {
		c.warn("service.public", "anyone who can reach the service may call it, at this project's cost")
	}
	if len(service.Invokers) > maxInvokers {
		c.refuse("service.invokers", "there are %d; Google allows %d", len(service.Invokers), maxInvokers)
		return
	}
	for i, invoker := range service.Invokers {
		if path := itemPath("service.invokers", i); invoker == "allUsers" || invoker == "allAuthenticatedUsers" {
			c.refuse(path, "%s opens the service to strangers; to mean that, set service.public", invoker)
		} else if !invokerPattern.MatchString(invoker) {
			c.refuse(path, "%s must be user:EMAIL, group:EMAIL, serviceAccount:EMAIL or domain:DOMAIN", quote(invoker))
		}
	}
}
