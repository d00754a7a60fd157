package specfiles

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/internal/workload/yamltree"
	"github.com/stoker/stoker/programs/spec"
)

// maxValues is above what package spec takes, so that its limit is the one that users meet.
const maxValues = 25_000

// value is a mapping, a list or a scalar, with no aliases or merges left in it.
type value struct {
	kind yaml.Kind
	// place is that of the key, for a value in a mapping.
	place Place
	// key is set for a value in a mapping. text and isNull are set for a scalar.
	key, text string
	isNull    bool
	children  []*value
}

func scalar(text string, place Place) *value {
	return &value{kind: yaml.ScalarNode, text: text, place: place}
}

// get returns nil if a mapping lacks the key.
func (v *value) get(key string) *value {
	if at := v.indexOf(key); at >= 0 {
		return v.children[at]
	}
	return nil
}

func (v *value) indexOf(key string) int {
	if v.kind != yaml.MappingNode {
		return -1
	}
	return slices.IndexFunc(v.children, func(child *value) bool { return child.key == key })
}

func (v *value) put(key string, child *value) {
	child.key = key
	if at := v.indexOf(key); at >= 0 {
		v.children[at] = child
	} else {
		v.children = append(v.children, child)
	}
}

func (v *value) remove(key string) {
	v.children = slices.DeleteFunc(v.children, func(child *value) bool { return child.key == key })
}

// textOf is empty if a mapping lacks the key.
func (v *value) textOf(key string) string {
	if child := v.get(key); child != nil && !child.isNull {
		return strings.TrimSpace(child.text)
	}
	return ""
}

func (v *value) name() string { return v.textOf("name") }

func (v *value) clone() *value {
	clone := *v
	clone.children = make([]*value, len(v.children))
	for i, child := range v.children {
		clone.children[i] = child.clone()
	}
	return &clone
}

// step follows the first part of a fault's path. A key may itself have dots, so the longest that fits is taken.
func (v *value) step(path string) (next *value, rest string) {
	path = strings.TrimPrefix(path, ".")
	for i, child := range v.children {
		part := child.key
		if v.kind == yaml.SequenceNode {
			part = "[" + strconv.Itoa(i) + "]"
		}
		after, fits := strings.CutPrefix(path, part)
		if fits && part != "" && (after == "" || after[0] == '.' || after[0] == '[') && (next == nil || len(after) <= len(rest)) {
			next, rest = child, after
		}
	}
	return next, rest
}

// node quotes every scalar but a null. Package spec reads a scalar by its text alone, so that changes nothing.
func (v *value) node() *yaml.Node {
	quoted := func(text string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	switch {
	case v.isNull:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v.text}
	case v.kind == yaml.ScalarNode:
		return quoted(v.text)
	}
	node := &yaml.Node{Kind: v.kind}
	for _, child := range v.children {
		if v.kind == yaml.MappingNode {
			node.Content = append(node.Content, quoted(child.key))
		}
		node.Content = append(node.Content, child.node())
	}
	return node
}

// expander copies a document, with each alias and each merge replaced by what it stands for.
type expander struct {
	file          string
	values, bytes int
}

func expand(root *yaml.Node, file string) (*value, error) {
	return (&expander{file: file}).expand(root, 0)
}

func (e *expander) placeOf(node *yaml.Node) Place { return Place{e.file, node.Line} }

func (e *expander) expand(node *yaml.Node, depth int) (*value, error) {
	const maxDepth = 32
	place := e.placeOf(node)
	node = cmp.Or(node.Alias, node)
	e.values++
	e.bytes += len(node.Value)
	if e.values > maxValues || e.bytes > spec.MaxBytes || depth > maxDepth {
		return nil, place.errorf("the spec is too large: with its aliases expanded it may hold 1 MiB of text and 20,000 values, %d deep", maxDepth)
	}
	v := &value{kind: node.Kind, place: place, text: node.Value, isNull: yamltree.IsNull(node)}
	if node.Kind == yaml.MappingNode {
		return v, e.expandMapping(v, node, depth)
	}
	for _, item := range node.Content {
		child, err := e.expand(item, depth+1)
		if err != nil {
			return nil, err
		}
		v.children = append(v.children, child)
	}
	return v, nil
}

// expandMapping gives a mapping its own keys, and then those that it merges in with << and does not override.
func (e *expander) expandMapping(v *value, node *yaml.Node, depth int) error {
	var merged []*value
	isGiven := map[string]bool{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := cmp.Or(node.Content[i].Alias, node.Content[i])
		e.bytes += len(key.Value)
		child, err := e.expand(node.Content[i+1], depth+1)
		if err != nil {
			return err
		}
		child.key = key.Value
		child.place = e.placeOf(node.Content[i])
		switch {
		case key.Tag == "!!merge" && child.kind == yaml.SequenceNode:
			merged = append(merged, child.children...)
		case key.Tag == "!!merge":
			merged = append(merged, child)
		case key.Kind != yaml.ScalarNode:
			return child.place.errorf("a name belongs here; a placeholder such as {{x}} must be filled in")
		case isGiven[key.Value]:
			return child.place.errorf("%.80s is given twice; keep one", key.Value)
		default:
			isGiven[key.Value] = true
			v.children = append(v.children, child)
		}
	}
	for _, parent := range merged {
		if parent.kind != yaml.MappingNode {
			return parent.place.errorf("<< takes a set of fields, or a list of them")
		}
		for _, inherited := range parent.children {
			if !isGiven[inherited.key] {
				isGiven[inherited.key] = true
				v.children = append(v.children, inherited)
			}
		}
	}
	return nil
}
