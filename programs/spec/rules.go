package spec

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	maxNameLength = 49
	maxInstances  = 1000
	// Google allows 64. The rest are kept for Stoker's own labels and the provider's.
	maxLabels           = 58
	reservedLabelPrefix = "stoker-"
)

var (
	namePattern       = regexp.MustCompile(`^[a-z]([a-z0-9-]*[a-z0-9])?$`)
	labelKeyPattern   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$`)
	labelValuePattern = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]{0,63}$`)
	accountPattern    = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,99}(@[a-z0-9.-]{1,150})?$`)
)

func (c *checker) check() {
	s := c.spec
	if s.Kind == "" {
		c.refuse("kind", "is required: workerPool or service")
	}
	c.checkName("name", s.Name)
	if s.ResourceName != "" {
		c.checkName("resourceName", s.ResourceName)
	}
	c.checkRegion()
	c.checkLabels()
	c.checkGPU()
	c.checkContainers()
	if s.ServiceAccount != "" && !accountPattern.MatchString(s.ServiceAccount) {
		c.refuse("serviceAccount", "must be the account's address in lower case, as in worker@PROJECT.iam.gserviceaccount.com")
	}
	switch s.Kind {
	case KindWorkerPool:
		c.checkWorkerPool()
	case KindService:
		c.checkService()
	}
}

func (c *checker) checkName(path, name string) {
	switch {
	case name == "":
		c.refuse(path, "is required")
	case len(name) > maxNameLength:
		c.refuse(path, "has %d characters; Cloud Run allows %d", len(name), maxNameLength)
	case !namePattern.MatchString(name):
		c.refuse(path, "may hold lower-case letters, digits and hyphens; it must begin with a letter and not end with a hyphen")
	}
}

func (c *checker) checkRegion() {
	region := c.spec.Region
	if region == "" {
		c.refuse("region", "is required, as in us-central1")
	} else if _, known := c.catalog.Regions[region]; !known {
		c.refuse("region", "%s is not a Cloud Run region; %s", quote(region), suggest(region, c.catalog.RegionNames()))
	}
}

func (c *checker) checkLabels() {
	labels := c.spec.Labels
	if len(labels) > maxLabels {
		c.refuse("labels", "there are %d; a workload may have %d", len(labels), maxLabels)
		return
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		switch path := fieldPath("labels", key); {
		case strings.HasPrefix(key, reservedLabelPrefix):
			c.refuse(path, "labels that begin with %s are Stoker's own; choose another name", reservedLabelPrefix)
		case !labelKeyPattern.MatchString(key):
			c.refuse(path, "a label's name begins with a lower-case letter, and holds up to 63 lower-case letters, digits, _ and -")
		case !labelValuePattern.MatchString(labels[key]):
			c.refuse(path, "a label's value holds up to 63 lower-case letters, digits, _ and -")
		}
	}
}

func (c *checker) checkGPU() {
	gpu, region := c.spec.GPU, c.spec.Region
	if gpu == nil {
		return
	}
	if gpu.Container != "" && c.spec.GPUContainer() < 0 {
		c.refuse("gpu.container", "no container is named %s", quote(gpu.Container))
	}
	switch offer := c.catalog.GPU(gpu.Type); {
	case gpu.Type == "":
		c.refuse("gpu.type", "is required: %s", strings.Join(c.catalog.gpuTypes(), " or "))
	case offer == nil:
		c.refuse("gpu.type", "%s is not a GPU that Cloud Run offers; use one of %s", quote(gpu.Type), strings.Join(c.catalog.gpuTypes(), ", "))
	case !slices.Contains(offer.Regions, region):
		c.refuse("region", "%s is not offered in %s; use one of %s", gpu.Type, region, strings.Join(offer.Regions, ", "))
	case slices.Contains(offer.ByInvitation, region):
		c.warn("region", "Google offers %s in %s by invitation only", gpu.Type, region)
	}
	if gpu.ZonalRedundancy {
		c.warn("gpu.zonalRedundancy", "a project has no quota for zonally redundant GPUs until it asks Google for some")
	}
}

func (c *checker) checkRange(path string, value *int, least, most int) {
	if value != nil && (*value < least || *value > most) {
		c.refuse(path, "must be from %d to %d; you have %d", least, most, *value)
	}
}

// checkGPUCount warns of a count that a new project's quota does not cover.
func (c *checker) checkGPUCount(path string, count int) {
	const firstQuota = 3
	if c.spec.GPU != nil && count > firstQuota {
		c.warn(path, "needs a quota of %d GPUs in %s; Google first grants a project %d", count, c.spec.Region, firstQuota)
	}
}
