package spec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
)

const (
	maxContainers = 10
	maxEnv        = 1000
	maxArgs       = 1000
	maxEnvBytes   = 32768
)

var (
	containerNamePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$`)
	cpusWithoutGPU       = []float64{1, 2, 4, 6, 8}
	reservedServiceEnv   = []string{"K_SERVICE", "K_REVISION", "K_CONFIGURATION"}
)

func (c *checker) checkContainers() {
	containers := c.spec.Containers
	if len(containers) == 0 {
		c.refuse("containers", "needs at least one container, as in [{image: IMAGE}]")
		return
	}
	if len(containers) > maxContainers {
		c.refuse("containers", "there are %d; Cloud Run allows %d", len(containers), maxContainers)
		return
	}
	var env, args int
	for i, container := range containers {
		path := itemPath("containers", i)
		c.checkContainerName(i, path+".name")
		c.checkImage(container.Image, path+".image")
		c.checkSize(i, path)
		if env += len(container.Env); env > maxEnv {
			c.refuse(path+".env", "Cloud Run allows %d variables over all containers", maxEnv)
		} else {
			c.checkEnv(container, path+".env")
		}
		if args += len(container.Args); args > maxArgs {
			c.refuse(path+".args", "Cloud Run allows %d arguments over all containers", maxArgs)
		}
	}
}

func (c *checker) checkContainerName(index int, path string) {
	containers := c.spec.Containers
	switch name := containers[index].Name; {
	case name == "" && len(containers) > 1:
		c.refuse(path, "is required when there are several containers")
	case name == "":
	case !containerNamePattern.MatchString(name):
		c.refuse(path, "may hold up to 63 lower-case letters, digits, dots and hyphens, with a letter or digit at each end")
	case slices.ContainsFunc(containers[:index], func(earlier Container) bool { return earlier.Name == name }):
		c.refuse(path, "another container is named %s", name)
	}
}

func (c *checker) checkImage(image, path string) {
	const longestReference = 1024
	if image == "" {
		c.refuse(path, "is required")
	} else if len(image) > longestReference || !reference.ReferenceRegexp.MatchString(image) {
		c.refuse(path, "%s is not an image; write it like us-docker.pkg.dev/PROJECT/REPOSITORY/IMAGE:TAG", quote(image))
	}
}

func (c *checker) checkSize(index int, path string) {
	container, cpuPath, memoryPath := c.spec.Containers[index], path+".cpu", path+".memory"
	cpu, memory := container.CPU.Value(), container.Memory.Value()

	if offer := c.gpuOffer(index); offer != nil {
		if !slices.Contains(offer.CPUs, cpu) {
			c.refuse(cpuPath, "%s needs %s vCPUs; you have %s", offer.Type, alternatives(offer.CPUs), container.CPU)
		}
		if memory < offer.MinMemory.Value() {
			c.refuse(memoryPath, "%s needs at least %s; you have %s", offer.Type, offer.MinMemory, container.Memory)
		}
	} else if index == c.spec.GPUContainer() {
		return // The GPU's type is the fault, and the sizes depend on it.
	} else if fraction := cpu >= 0.08 && cpu < 1; !fraction && !slices.Contains(cpusWithoutGPU, cpu) {
		c.refuse(cpuPath, "must be %s, or a fraction from 0.08 up; you have %s", alternatives(cpusWithoutGPU), container.CPU)
	}

	switch least, most := memoryRange(cpu); {
	case c.refused(cpuPath):
	case memory < least:
		c.refuse(memoryPath, "%s vCPU needs at least %s; you have %s", container.CPU, memoryText(least), container.Memory)
	case memory > most:
		c.refuse(memoryPath, "%s vCPU allows at most %s; you have %s, so raise cpu", container.CPU, memoryText(most), container.Memory)
	}
}

// memoryRange is the bytes of memory that Cloud Run allows a container with so many vCPUs.
func memoryRange(cpu float64) (least, most float64) {
	switch {
	case cpu < 0.5:
		return 128 * mebibyte, 512 * mebibyte
	case cpu < 1:
		return 128 * mebibyte, gibibyte
	case cpu < 4:
		return 128 * mebibyte, cpu * 4 * gibibyte
	case cpu < 6:
		return 2 * gibibyte, cpu * 4 * gibibyte
	default:
		return 4 * gibibyte, cpu * 4 * gibibyte
	}
}

func alternatives(numbers []float64) string {
	words := strings.Fields(strings.Trim(fmt.Sprint(numbers), "[]"))
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return strings.Join(words, "")
}

func (c *checker) checkEnv(container Container, path string) {
	service := c.spec.Kind == KindService
	for _, name := range slices.Sorted(maps.Keys(container.Env)) {
		switch path := fieldPath(path, name); {
		case name == "" || strings.ContainsAny(name, "=\x00\r\n") || name != strings.TrimSpace(name):
			c.refuse(path, "a variable's name must not be empty, hold = or a line break, or have spaces at its ends")
		case len(container.Env[name]) > maxEnvBytes:
			c.refuse(path, "has %d bytes; Cloud Run allows %d", len(container.Env[name]), maxEnvBytes)
		case service && name == "PORT" && container.Port != nil:
			c.refuse(path, "Cloud Run sets PORT from the container's port; set that instead")
		case service && slices.Contains(reservedServiceEnv, name):
			c.refuse(path, "Cloud Run sets %s itself; choose another name", name)
		case strings.HasPrefix(name, "X_GOOGLE_") || strings.HasPrefix(name, "CLOUD_RUN_"):
			c.warn(path, "Google keeps names like this for its own use, and may refuse it")
		}
	}
}
