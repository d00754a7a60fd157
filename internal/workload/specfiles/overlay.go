package specfiles

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// mergedByName are the lists whose items an overlay changes one by one. It replaces any other list.
var mergedByName = []string{"containers", "volumes"}

// Overlay merges each document of a file into the spec that it names, or into every spec if it names none.
// A name that no spec has is refused: with a typo there, prod would get the settings of dev.
func Overlay(specs []*Spec, file File) error {
	overlays, err := Read(file)
	if err != nil {
		return err
	}
	for _, overlay := range overlays {
		chosen, err := named(specs, overlay.Name(), overlay.Locate("name"))
		if err != nil {
			return err
		}
		overlay.root.remove("name")
		for _, s := range chosen {
			if err := merge(s.root, overlay.root.clone(), true); err != nil {
				return err
			}
		}
	}
	return nil
}

// named returns every spec for an empty name.
func named(specs []*Spec, name string, at Place) ([]*Spec, error) {
	var chosen []*Spec
	var names []string
	for _, s := range specs {
		names = append(names, cmp.Or(s.Name(), "one with no name"))
		if name == "" || s.Name() == name {
			chosen = append(chosen, s)
		}
	}
	if chosen == nil {
		return nil, at.errorf("no spec is named %.80s; there is %.500s. To give a spec another name, use --name", name, strings.Join(names, ", "))
	}
	return chosen, nil
}

// merge lays one mapping over another. A null removes its key.
func merge(base, over *value, isRoot bool) error {
	isGiven := map[string]*value{}
	for _, child := range base.children {
		isGiven[child.key] = child
	}
	for _, child := range over.children {
		mergesItems := isRoot && child.kind == yaml.SequenceNode && slices.Contains(mergedByName, child.key) && len(child.children) > 0
		into := isGiven[child.key]
		if (mergesItems || child.kind == yaml.MappingNode) && (into == nil || into.kind != child.kind) {
			into = &value{kind: child.kind, place: child.place}
			base.put(child.key, into)
		}
		var err error
		switch {
		case child.isNull && child.text == "": // A template whose variable was not set leaves just this.
			err = child.place.errorf(`%.80s has no value. Write null to remove it, or "" for an empty text`, child.key)
		case child.isNull:
			base.remove(child.key)
		case mergesItems:
			err = mergeItems(into, child)
		case child.kind == yaml.MappingNode:
			err = merge(into, child, false)
		default:
			base.put(child.key, child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// mergeItems merges each item into the one of its name. It adds an item whose name is new, and removes one that has
// $patch: delete, as in Kubernetes.
func mergeItems(base, over *value) error {
	for _, item := range over.children {
		if item.kind != yaml.MappingNode {
			return item.place.errorf("each of %s is a set of fields", over.key)
		}
		at, err := matchItem(base, item)
		if err != nil {
			return err
		}
		if patch := item.get("$patch"); patch != nil {
			if patch.text != "delete" || at < 0 {
				return patch.place.errorf("$patch takes delete, for one of the spec's %s", over.key)
			}
			base.children = slices.Delete(base.children, at, at+1)
			continue
		}
		if at < 0 {
			at = len(base.children)
			base.children = append(base.children, &value{kind: yaml.MappingNode, place: item.place})
		}
		if err := merge(base.children[at], item, false); err != nil {
			return err
		}
	}
	return nil
}

// matchItem returns the index of the item that an overlay's is for, or -1 if that is new.
func matchItem(list, item *value) (int, error) {
	name := item.name()
	isNameless := func(other *value) bool { return other.name() == "" }
	at := slices.IndexFunc(list.children, func(other *value) bool { return other.name() == name })
	switch {
	case slices.ContainsFunc(list.children, func(other *value) bool { return other.kind != yaml.MappingNode }):
		return 0, list.place.errorf("each of %s is a set of fields", list.key)
	case name == "" && len(list.children) == 1:
		return 0, nil
	case name == "" && len(list.children) > 1:
		return 0, item.place.errorf("give it a name, since the spec at %s has several %s", list.place, list.key)
	case at < 0 && list.key == "containers" && slices.ContainsFunc(list.children, isNameless):
		return 0, item.place.errorf("the container at %s has no name, so %.80s may or may not mean it. Name it there, or leave the name out here",
			list.place, name)
	default:
		return at, nil
	}
}
