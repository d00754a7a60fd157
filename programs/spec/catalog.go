package spec

import (
	_ "embed"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

//go:embed catalog.yaml
var catalogFile []byte

// Catalog is what Cloud Run offers at one date.
type Catalog struct {
	AsOf string     `yaml:"asOf"`
	GPUs []GPUOffer `yaml:"gpus"`
	// Regions gives each region's price tier.
	Regions map[string]int `yaml:"regions"`
}

// GPUOffer is one type of GPU, with the sizes and regions in which it comes.
type GPUOffer struct {
	Type  string `yaml:"type"`
	Title string `yaml:"title"`
	// CPUs lists the vCPU counts that its container may have, smallest first.
	CPUs      []float64 `yaml:"cpus"`
	MinMemory Quantity  `yaml:"minMemory"`
	Regions   []string  `yaml:"regions"`
	// ByInvitation lists those of its regions that Google opens only on request.
	ByInvitation []string `yaml:"byInvitation"`
}

// DefaultCatalog returns the catalog that this release was built with.
func DefaultCatalog() *Catalog {
	var catalog Catalog
	if err := yaml.Unmarshal(catalogFile, &catalog); err != nil {
		panic("spec: the embedded catalog is malformed: " + err.Error())
	}
	return &catalog
}

// GPU returns the offer for a type of GPU, or nil.
func (c *Catalog) GPU(gpuType string) *GPUOffer {
	for i := range c.GPUs {
		if c.GPUs[i].Type == gpuType {
			return &c.GPUs[i]
		}
	}
	return nil
}

// RegionNames lists every region in alphabetical order.
func (c *Catalog) RegionNames() []string { return slices.Sorted(maps.Keys(c.Regions)) }

func (c *Catalog) gpuTypes() []string {
	types := make([]string, len(c.GPUs))
	for i, offer := range c.GPUs {
		types[i] = offer.Type
	}
	return types
}
