package spec

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/internal/workload/yamltree"
)

const (
	maxValues        = 20_000
	maxMergeDepth    = 16
	tooLargeExpanded = "the spec is too large: with its aliases expanded it may hold 1 MiB of text and 20,000 values"
)

// decoder fills a Spec from a document. The libraries' decoders stop at the first error and turn 1.10 into 1.1. This
// decoder collects every error, and keeps each scalar as typed.
type decoder struct {
	report        *Report
	values, bytes int
	// kindSpecific lists the fields in the document that only some kinds have. They are checked after decoding, because
	// the kind may come later in the document.
	kindSpecific []kindSpecificField
	// texts has each value, and each key of a map. container is the index of the container that was last begun.
	texts     []typedText
	container int
}

type kindSpecificField struct{ path, kinds string }

func (d *decoder) overLimit() bool { return d.values > maxValues || d.bytes > MaxBytes }

// visit follows an alias and counts the node toward the limits.
func (d *decoder) visit(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	d.values++
	d.bytes += len(node.Value)
	return node
}

// decode fills into from node. tag belongs to the struct field that holds the value, directly or in a list or a map.
func (d *decoder) decode(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) {
	node = d.visit(node)
	if d.overLimit() {
		return
	}
	if asksForAutoscaling(path, node) {
		d.report.refuse(path, howScalingWorks)
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch into.Kind() {
	case reflect.Struct:
		d.decodeStruct(node, into, path)
	case reflect.Map:
		d.decodeMap(node, into, path, tag)
	case reflect.Slice:
		d.decodeList(node, into, path, tag)
	default:
		d.decodeScalar(node, into, path, tag)
	}
}

func fieldName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, path string) {
	names := make([]string, into.NumField())
	for i := range names {
		names[i] = fieldName(into.Type().Field(i))
	}
	for _, entry := range d.entries(node, path, 0) {
		switch index, at := slices.Index(names, entry.key), fieldPath(path, entry.key); {
		case at == "$schema": // It tells an editor where the schema is.
		case index < 0 && len(d.report.Errors) < maxFaults:
			d.report.refuse(at, "unknown field; %s", explainUnknown(path, entry.key, names))
		case index >= 0 && !yamltree.IsNull(entry.value):
			tag := into.Type().Field(index).Tag
			d.decode(entry.value, into.Field(index), at, tag)
			if kinds := tag.Get("kinds"); kinds != "" && !into.Field(index).IsZero() {
				d.kindSpecific = append(d.kindSpecific, kindSpecificField{at, kinds})
			}
		}
	}
}

func (d *decoder) decodeMap(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) {
	for _, entry := range d.entries(node, path, 0) {
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		d.noteText(fieldPath(path, entry.key), entry.key, true)
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(entry.value, value, fieldPath(path, entry.key), tag)
		into.SetMapIndex(reflect.ValueOf(entry.key), value)
	}
}

func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) {
	if node.Kind != yaml.SequenceNode {
		d.report.refuse(path, "must be a list, as in [a, b], not %s", describe(node))
		return
	}
	// An empty list would be read as left out, which means every day.
	if len(node.Content) == 0 && strings.HasSuffix(path, ".days") {
		d.report.refuse(path, noDay)
	}
	for i, item := range node.Content {
		if d.overLimit() {
			return
		}
		if path == "containers" {
			d.container = i
		}
		into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
		d.decode(item, into.Index(i), itemPath(path, i), tag)
		if value := into.Index(i); value.Kind() == reflect.String && value.IsZero() && tag.Get("verbatim") == "" {
			d.report.refuse(itemPath(path, i), "is empty; remove it")
		}
	}
}

type entry struct {
	key   string
	value *yaml.Node
}

// entries lists a mapping's own keys, then those that it merges in with << and does not override.
func (d *decoder) entries(node *yaml.Node, path string, depth int) []entry {
	// The node may be a secret's value, so the message must not quote it.
	if node.Kind != yaml.MappingNode && strings.Contains(path, ".secretEnv") {
		d.report.refuse(path, "must name a secret, as in HF_TOKEN: {stored: hf-token}; the value is given apart from the spec")
		return nil
	}
	if node.Kind != yaml.MappingNode {
		d.report.refuse(path, "must be a set of fields, as in {name: value}, not %s", describe(node))
		return nil
	}
	if depth > maxMergeDepth {
		d.report.refuse(path, "has YAML merges nested more than %d deep", maxMergeDepth)
		return nil
	}
	var own, merged []entry
	seen := map[string]bool{}
	for i := 0; i+1 < len(node.Content) && !d.overLimit(); i += 2 {
		key := d.visit(node.Content[i])
		value := node.Content[i+1]
		switch {
		case key.Tag == "!!merge":
			merged = append(merged, d.mergedEntries(value, path, depth+1)...)
		case key.Kind != yaml.ScalarNode:
			d.report.refuse(path, "has %s where a name belongs; a placeholder such as {{x}} must be filled in", describe(key))
		case seen[key.Value]:
			d.report.refuse(fieldPath(path, key.Value), "is given twice; keep one")
		default:
			seen[key.Value] = true
			own = append(own, entry{key.Value, value})
		}
	}
	for _, inherited := range merged {
		if !seen[inherited.key] {
			seen[inherited.key] = true
			own = append(own, inherited)
		}
	}
	return own
}

func (d *decoder) mergedEntries(node *yaml.Node, path string, depth int) []entry {
	node = d.visit(node)
	if node.Kind != yaml.SequenceNode {
		return d.entries(node, path, depth)
	}
	var all []entry
	for i := 0; i < len(node.Content) && !d.overLimit(); i++ {
		all = append(all, d.entries(d.visit(node.Content[i]), path, depth)...)
	}
	return all
}

func describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "a set of fields"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case yamltree.IsNull(node):
		return "an empty value"
	default:
		return quote(node.Value)
	}
}
