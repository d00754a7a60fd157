// Package specfiles makes specs of the files in a repository: it splits files into their documents, lays overlays over
// them, applies the command line's changes, and puts the specs in the order that their references need.
//
// It works on trees, and not on spec.Spec, for two reasons. An overlay must tell a field that is left out from one that
// is 0 or removed. And each value keeps the [Place] that it came from, so that a fault which the server finds in the
// merged spec can be shown at its file and line. The package checks no rule of a spec; package spec does that.
package specfiles

import (
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/internal/workload/yamltree"
	"github.com/stoker/stoker/programs/spec"
)

// MaxSpecs is the most that one command takes.
const MaxSpecs = 200

// File is a file's name and its bytes.
type File struct {
	Path string
	Text []byte
}

// Place is where a value was written. For a value from a flag, File is that flag, and Line is 0.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Error is a fault at a place.
type Error struct {
	Place   Place
	Message string
}

func (e *Error) Error() string { return e.Place.String() + ": " + e.Message }

func (p Place) errorf(format string, args ...any) error {
	return &Error{p, fmt.Sprintf(format, args...)}
}

// Spec is one document, with the changes that have been made to it.
type Spec struct{ root *value }

// Read returns the specs of a file, of which there is at least one.
func Read(file File) ([]*Spec, error) {
	whole := Place{File: file.Path}
	if len(file.Text) > spec.MaxBytes {
		return nil, whole.errorf("the file is larger than 1 MiB")
	}
	documents, err := yamltree.Read(file.Text, false)
	switch {
	case err != nil:
		return nil, whole.errorf("%v", err)
	case len(documents) == 0:
		return nil, whole.errorf("the file is empty; a spec has kind, name, region and containers")
	case len(documents) > MaxSpecs:
		return nil, whole.errorf("the file has over %d documents", MaxSpecs)
	}
	var specs []*Spec
	for _, document := range documents {
		root, err := expand(document.Content[0], file.Path)
		if err != nil {
			return nil, err
		}
		if root.kind != yaml.MappingNode {
			return nil, root.place.errorf("a spec is a set of fields, as in kind: service. For several, put --- between them")
		}
		specs = append(specs, &Spec{root})
	}
	return specs, nil
}

// Place is where the document begins.
func (s *Spec) Place() Place { return s.root.place }

// Name is empty if the document has none.
func (s *Spec) Name() string { return s.root.name() }

// Text is the spec as YAML.
func (s *Spec) Text() ([]byte, error) { return yaml.Marshal(s.root.node()) }

// Decoded is what can be read of the spec without checking it.
func (s *Spec) Decoded() spec.Spec {
	text, _ := s.Text() // No text gives an empty spec.
	decoded, _ := spec.Decode(spec.Source{Text: text}, spec.DefaultCatalog())
	return decoded
}

// Locate finds the field at a fault's path, such as containers[0].memory. For a field that is not there, it finds the
// nearest one around it.
func (s *Spec) Locate(path string) Place {
	nearest, _ := s.find(path)
	return nearest.place
}

// HasFlagIn tells whether a flag has set the field at a path, or any part of it.
func (s *Spec) HasFlagIn(path string) bool {
	var isFromFlag func(*value) bool
	isFromFlag = func(v *value) bool { return v.place.Line == 0 || slices.ContainsFunc(v.children, isFromFlag) }
	found, isWhole := s.find(path)
	return isWhole && isFromFlag(found)
}

func (s *Spec) find(path string) (nearest *value, isWhole bool) {
	nearest = s.root
	for path != "" {
		next, rest := nearest.step(path)
		if next == nil {
			return nearest, false
		}
		nearest, path = next, rest
	}
	return nearest, true
}

// Callees names the stacks that the spec calls, or takes a value from.
func (s *Spec) Callees() (names []string) {
	for _, use := range s.Decoded().StackUses() {
		names = append(names, use.Stack)
	}
	return names
}

// InOrder puts each spec after those that it names, and otherwise keeps their order. Stacks may name each other once
// both are deployed, so a circle is no fault. It refuses two specs of one name.
func InOrder(specs []*Spec) ([]*Spec, error) {
	byName := map[string]*Spec{}
	for _, s := range specs {
		if s.Name() == "" {
			return nil, s.Place().errorf("the spec needs a name, as in name: chat")
		}
		if first := byName[s.Name()]; first != nil {
			return nil, s.Locate("name").errorf("%.80s is also the name at %s. To change a spec with another file, give that as --overlay",
				s.Name(), first.Locate("name"))
		}
		byName[s.Name()] = s
	}
	var ordered []*Spec
	isSeen := map[*Spec]bool{}
	var add func(*Spec)
	add = func(s *Spec) {
		if s == nil || isSeen[s] {
			return
		}
		isSeen[s] = true
		for _, callee := range s.Callees() {
			add(byName[callee])
		}
		ordered = append(ordered, s)
	}
	for _, s := range specs {
		add(s)
	}
	return ordered, nil
}
