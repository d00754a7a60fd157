package specfiles

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/yamltree"
	"github.com/stoker/stoker/programs/spec"
)

// Rename makes a spec that of a copy. As with a clone, the copy gets neither the original's resource nor its revisions.
func (s *Spec) Rename(name string) {
	if s.Name() == name {
		return
	}
	s.root.put("name", scalar(name, Place{File: "--name"}))
	for _, key := range []string{"resourceName", "split"} {
		if own := s.root.get(key); own != nil && own.place.Line > 0 { // One from --set is meant for the copy.
			s.root.remove(key)
		}
	}
}

// NameIfNone gives a name to a spec that has none.
func (s *Spec) NameIfNone(name string) {
	if s.Name() == "" {
		s.root.put("name", scalar(name, s.Place()))
	}
}

// SetImage applies [CONTAINER=]REF. Without a container, it is for each one that has an image of the same repository,
// or else for the only container that there is.
func SetImage(specs []*Spec, typed string) error {
	at := Place{File: "--image"}
	name, image, isNamed := strings.Cut(typed, "=")
	if !isNamed {
		name, image = "", typed
	}
	var all, chosen []*value
	for _, s := range specs {
		all = append(all, cmp.Or(s.root.get("containers"), &value{}).children...)
	}
	all = slices.DeleteFunc(all, func(container *value) bool { return container.kind != yaml.MappingNode })
	for _, container := range all {
		isOfRepository := model.RepositoryOf(container.textOf("image")) == model.RepositoryOf(strings.TrimSpace(image))
		if (isNamed && container.name() == name) || (!isNamed && (isOfRepository || len(all) == 1)) {
			chosen = append(chosen, container)
		}
	}
	switch {
	case strings.TrimSpace(image) == "":
		return at.errorf("the image is empty")
	case len(chosen) == 0 && !isNamed:
		return at.errorf("no container has an image of the repository %.200s. Name one, as in CONTAINER=IMAGE", model.RepositoryOf(image))
	case len(chosen) == 0:
		return at.errorf("no container is named %.80s", name)
	case len(chosen) > 1 && isNamed:
		return at.errorf("several specs have a container named %.80s. Use --set STACK:containers[%[1]s].image=IMAGE", name)
	}
	for _, container := range chosen {
		container.put("image", scalar(image, at))
	}
	return nil
}

var assignmentPattern = regexp.MustCompile(`(?s)^\s*(?:([a-z0-9-]+):)?([^=]+?)\s*=(.*)$`)

// Set applies [STACK:]PATH=VALUE, to the spec of that stack or to all.
func Set(specs []*Spec, typed string) error {
	parts := assignmentPattern.FindStringSubmatch(typed)
	if parts == nil {
		return Place{File: "--set"}.errorf("it takes PATH=VALUE, as in scaling.max=4")
	}
	a := assignment{place: Place{File: "--set " + parts[2]}, text: parts[3]} // The value may be a secret.
	chosen, err := named(specs, parts[1], a.place)
	if err != nil {
		return err
	}
	if parts[2] == "name" {
		return a.place.errorf("use --name")
	}
	for _, s := range chosen {
		if err := a.set(s.root, reflect.TypeFor[spec.Spec](), parts[2]); err != nil {
			return err
		}
	}
	return nil
}

// assignment follows a path through a tree and through the type Spec together. The type says where the dots of a path
// end and those of a key begin, and whether the value is text or YAML.
type assignment struct {
	place Place
	text  string
}

func (a assignment) set(at *value, as reflect.Type, path string) error {
	if as.Kind() == reflect.Slice {
		return a.setInList(at, as.Elem(), path)
	}
	key, rest := splitPath(path)
	var inner reflect.Type
	switch {
	case at.kind != yaml.MappingNode || (as.Kind() != reflect.Struct && as.Kind() != reflect.Map):
		return a.place.errorf("%.80s is not a set of fields", at.key)
	case as.Kind() == reflect.Map && as.Elem().Kind() == reflect.String:
		at.put(strings.TrimPrefix(path, "."), scalar(a.text, a.place))
		return nil
	case as.Kind() == reflect.Map:
		inner = as.Elem()
	default:
		inner = fieldType(as, key)
	}
	if inner == nil || rest == "" { // Package spec has the better message for an unknown field.
		return a.setField(at, key, inner)
	}
	if child := at.get(key); child == nil || child.isNull {
		kind := yaml.MappingNode
		if inner.Kind() == reflect.Slice {
			kind = yaml.SequenceNode
		}
		at.put(key, &value{kind: kind, place: a.place})
	}
	return a.set(at.get(key), inner, rest)
}

func (a assignment) setInList(list *value, item reflect.Type, path string) error {
	key, rest := splitPath(path)
	index, err := strconv.Atoi(key)
	if err != nil {
		index = slices.IndexFunc(list.children, func(other *value) bool { return other.name() == key })
	}
	if list.kind != yaml.SequenceNode || index < 0 || index >= len(list.children) {
		return a.place.errorf("%s at %s has no item %.80s. Give a name or a number from 0, as in containers[0]", list.key, list.place, key)
	}
	if rest != "" {
		return a.set(list.children[index], item, rest)
	}
	parsed, err := a.parse(item)
	if err == nil {
		list.children[index] = parsed
	}
	return err
}

func (a assignment) setField(at *value, key string, as reflect.Type) error {
	switch text := strings.TrimSpace(a.text); {
	case text == "": // A shell variable that is not set must not bring a default back.
		return a.place.errorf("the value is empty. To remove the field, give null")
	case text == "null" && as != nil:
		at.remove(key)
		return nil
	}
	parsed, err := a.parse(as)
	if err == nil {
		at.put(key, parsed)
	}
	return err
}

// parse reads YAML only for a list or a set of fields. Any other value is the text as it was typed.
func (a assignment) parse(as reflect.Type) (*value, error) {
	if as == nil || !slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice}, as.Kind()) {
		return scalar(a.text, a.place), nil
	}
	documents, err := yamltree.Read([]byte(a.text), false)
	if err != nil || len(documents) != 1 {
		return nil, a.place.errorf("it takes YAML, as in [a, b] or {name: value}")
	}
	parsed, err := expand(documents[0].Content[0], a.place.File)
	if err == nil {
		parsed.moveTo(a.place)
	}
	return parsed, err
}

func (v *value) moveTo(place Place) {
	v.place = place
	for _, child := range v.children {
		child.moveTo(place)
	}
}

// splitPath takes the first part off a path: a word, or what is in brackets.
func splitPath(path string) (first, rest string) {
	path = strings.TrimPrefix(path, ".")
	if inside, isInBrackets := strings.CutPrefix(path, "["); isInBrackets {
		first, rest, _ = strings.Cut(inside, "]")
		return first, rest
	}
	if end := strings.IndexAny(path, ".["); end >= 0 {
		return path[:end], path[end:]
	}
	return path, ""
}

// fieldType returns nil if a struct has no field of a name in JSON. It looks through a pointer.
func fieldType(of reflect.Type, name string) reflect.Type {
	for field := range of.Fields() {
		if tagged, _, _ := strings.Cut(field.Tag.Get("json"), ","); tagged != name {
			continue
		}
		if field.Type.Kind() == reflect.Pointer {
			return field.Type.Elem()
		}
		return field.Type
	}
	return nil
}
