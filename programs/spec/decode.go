package spec

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxValues        = 20_000
	maxMergeDepth    = 16
	tooLargeExpanded = "the spec is too large: with its aliases expanded it may hold 1 MiB of text and 20,000 values"
)

// decoder fills a Spec from a document. The libraries' own decoders stop at the first fault and
// turn 1.10 into 1.1; this one goes on, and keeps each scalar as typed.
type decoder struct {
	report        *Report
	values, bytes int
}

func (d *decoder) exhausted() bool { return d.values > maxValues || d.bytes > MaxBytes }

// visit follows an alias and counts the node toward the limits.
func (d *decoder) visit(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	d.values++
	d.bytes += len(node.Value)
	return node
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, path string) {
	if node = d.visit(node); d.exhausted() {
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch into.Kind() {
	case reflect.Struct:
		d.decodeStruct(node, into, path)
	case reflect.Map:
		d.decodeMap(node, into, path)
	case reflect.Slice:
		d.decodeList(node, into, path)
	default:
		d.decodeScalar(node, into, path)
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, path string) {
	names := make([]string, into.NumField())
	for i := range names {
		names[i], _, _ = strings.Cut(into.Type().Field(i).Tag.Get("json"), ",")
	}
	for _, entry := range d.entries(node, path, 0) {
		index := slices.Index(names, entry.key)
		switch {
		case index < 0 && len(d.report.Errors) < maxFaults:
			d.report.refuse(fieldPath(path, entry.key), "unknown field; %s", suggest(entry.key, names))
		case index >= 0 && !isNull(entry.value):
			d.decode(entry.value, into.Field(index), fieldPath(path, entry.key))
		}
	}
}

func (d *decoder) decodeMap(node *yaml.Node, into reflect.Value, path string) {
	for _, entry := range d.entries(node, path, 0) {
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(entry.value, value, fieldPath(path, entry.key))
		into.SetMapIndex(reflect.ValueOf(entry.key), value)
	}
}

func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, path string) {
	if node.Kind != yaml.SequenceNode {
		d.report.refuse(path, "must be a list, as in [a, b], not %s", describe(node))
		return
	}
	for i, item := range node.Content {
		if d.exhausted() {
			return
		}
		into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
		d.decode(item, into.Index(i), itemPath(path, i))
	}
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func (d *decoder) decodeScalar(node *yaml.Node, into reflect.Value, path string) {
	word := strings.ToLower(strings.TrimSpace(node.Value))
	switch into.Kind() {
	case reflect.Bool:
		value, known := booleans[word]
		if !known {
			d.report.refuse(path, "must be true or false, not %s", describe(node))
		}
		into.SetBool(value)
	case reflect.Int:
		value, err := strconv.ParseInt(strings.TrimSuffix(word, ".0"), 10, 32)
		if err != nil {
			d.report.refuse(path, "must be a whole number, not %s", describe(node))
		}
		into.SetInt(value)
	default:
		if node.Kind != yaml.ScalarNode {
			d.report.refuse(path, "must be a single value, not %s; put it in quotes if it is text", describe(node))
		} else if strings.ContainsRune(node.Value, 0) {
			d.report.refuse(path, "holds a NUL character, which a container cannot be given")
		}
		into.SetString(node.Value)
	}
}

type entry struct {
	key   string
	value *yaml.Node
}

// entries lists a mapping's own keys, then those that it merges in with << and does not override.
func (d *decoder) entries(node *yaml.Node, path string, depth int) []entry {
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
	for i := 0; i+1 < len(node.Content) && !d.exhausted(); i += 2 {
		key, value := d.visit(node.Content[i]), node.Content[i+1]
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
	if node = d.visit(node); node.Kind != yaml.SequenceNode {
		return d.entries(node, path, depth)
	}
	var all []entry
	for i := 0; i < len(node.Content) && !d.exhausted(); i++ {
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
	case isNull(node):
		return "an empty value"
	default:
		return quote(node.Value)
	}
}
