package spec

import (
	"reflect"
	"strings"
)

// MaxBytes is the size limit of a spec, both as sent and with its YAML aliases expanded.
const MaxBytes = 1 << 20

// Source is a spec as it arrived.
type Source struct {
	// Text is JSON or YAML.
	Text []byte
	// JSON is set when the sender called the text JSON. Broken JSON is then not tried as YAML.
	JSON bool
	// Name is the name of the stack that the spec is for, if known. The text may then leave it out.
	Name string
}

// Parse reads a spec, fills in its defaults and checks it against Cloud Run's rules. It reports every
// fault at once. The spec is usable only if the report has no errors.
func Parse(source Source, catalog *Catalog) (Spec, Report) {
	root, err := readDocument(source)
	if err != nil {
		return Spec{}, Report{Malformed: true, Errors: []Fault{{Message: err.Error()}}}
	}
	c := checker{catalog: catalog}
	d := decoder{report: &c.Report}
	d.decode(root, reflect.ValueOf(&c.spec).Elem(), "")
	if d.exhausted() {
		return Spec{}, Report{Errors: []Fault{{Message: tooLargeExpanded}}}
	}

	if name := strings.TrimSpace(c.spec.Name); name == "" {
		c.spec.Name = source.Name
	} else if source.Name != "" && name != source.Name {
		c.refuse("name", "is %s, but this stack is %s; a stack cannot be renamed", quote(name), quote(source.Name))
	}
	c.normalize()
	c.fillDefaults()
	c.check()
	return c.spec, c.Report
}

// checker carries one spec through normalizing, defaults and rules.
type checker struct {
	Report
	spec    Spec
	catalog *Catalog
}

// gpuOffer returns the offer behind a container's GPU, or nil if it has none that is known.
func (c *checker) gpuOffer(container int) *GPUOffer {
	if container != c.spec.GPUContainer() {
		return nil
	}
	return c.catalog.GPU(c.spec.GPU.Type)
}
