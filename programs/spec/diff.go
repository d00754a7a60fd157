package spec

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Change is one field that differs between two specs. Old or New is nil where the field is absent.
type Change struct {
	Path     string
	Old, New *string
}

// Diff lists the fields that differ, in the document's order. A nil spec has no fields. Credentials in the
// values are masked, so a change may have the same text on both sides.
func Diff(from, to *Spec) []Change {
	var changes []Change
	compare(reflect.ValueOf(from), reflect.ValueOf(to), "", &changes)
	for _, change := range changes {
		for _, text := range []*string{change.Old, change.New} {
			if text != nil {
				*text = MaskField(change.Path, *text)
			}
		}
	}
	return changes
}

// compare appends the differences under path to changes. An invalid reflect.Value stands for an absent field.
func compare(from, to reflect.Value, path string, changes *[]Change) {
	from = reflect.Indirect(from)
	to = reflect.Indirect(to)
	present := from
	if !present.IsValid() {
		present = to
	}
	descend := func(path string, child func(reflect.Value) reflect.Value) {
		var sides [2]reflect.Value
		for i, parent := range []reflect.Value{from, to} {
			if parent.IsValid() {
				sides[i] = child(parent)
			}
		}
		compare(sides[0], sides[1], path, changes)
	}

	switch kind := present.Kind(); {
	case kind == reflect.Invalid:
	case kind == reflect.Struct && from.IsValid() != to.IsValid() && present.IsZero(): // As in tcp: {}.
		*changes = append(*changes, Change{Path: path, Old: textOf(from), New: textOf(to)})
	case kind == reflect.Struct:
		for field := range present.Type().Fields() {
			descend(fieldPath(path, fieldName(field)), func(v reflect.Value) reflect.Value {
				return unlessZero(v.FieldByIndex(field.Index))
			})
		}
	case kind == reflect.Map:
		for _, key := range keysOf(from, to) {
			descend(fieldPath(path, key), func(v reflect.Value) reflect.Value { return v.MapIndex(reflect.ValueOf(key)) })
		}
	case kind == reflect.Slice && present.Type().Elem().Kind() == reflect.Struct:
		for i := range max(lengthOf(from), lengthOf(to)) {
			descend(itemPath(path, i), func(v reflect.Value) reflect.Value {
				if i >= v.Len() {
					return reflect.Value{}
				}
				return v.Index(i)
			})
		}
	default:
		if before, after := textOf(from), textOf(to); !reflect.DeepEqual(before, after) {
			*changes = append(*changes, Change{Path: path, Old: before, New: after})
		}
	}
}

func unlessZero(value reflect.Value) reflect.Value {
	if value.IsZero() {
		return reflect.Value{}
	}
	return value
}

func lengthOf(list reflect.Value) int {
	if !list.IsValid() {
		return 0
	}
	return list.Len()
}

func keysOf(sides ...reflect.Value) []string {
	keys := map[string]bool{}
	for _, side := range sides {
		if side.IsValid() {
			for _, key := range side.MapKeys() {
				keys[key.String()] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

func textOf(value reflect.Value) *string {
	if !value.IsValid() {
		return nil
	}
	if value.Kind() == reflect.Struct {
		return new("{}")
	}
	if words, isList := reflect.TypeAssert[[]string](value); isList {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(words) // Strings always encode.
		return new(strings.TrimSpace(text.String()))
	}
	return new(fmt.Sprint(value.Interface()))
}
