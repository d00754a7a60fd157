package config

import "reflect"

// Key is one key of the config file, for its reference page.
type Key struct {
	// Path is as in environments[].policy.teams.NAME.gpus.
	Path, Type, Doc string
}

// Keys lists every key, each before those under it. The texts are the doc tags of the structs that mirror the file.
// A key whose tag is - exists only to be refused with a good message.
func Keys() []Key { return keysOf(reflect.TypeFor[file](), "") }

func keysOf(mirror reflect.Type, prefix string) (keys []Key) {
	for field := range mirror.Fields() {
		doc := field.Tag.Get("doc")
		if doc == "-" {
			continue
		}
		key := Key{Path: prefix + field.Tag.Get("yaml"), Doc: doc}
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		key.Type = typeNames[inner.Kind()]
		keys = append(keys, key)
		if step, isCollection := collectionSteps[inner.Kind()]; isCollection {
			key.Path += step
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && inner.PkgPath() == mirror.PkgPath() {
			keys = append(keys, keysOf(inner, key.Path+".")...)
		}
	}
	return keys
}

var (
	typeNames = map[reflect.Kind]string{
		reflect.String: "text", reflect.Bool: "true or false", reflect.Int: "number", reflect.Float64: "number",
		reflect.Slice: "list", reflect.Map: "map", reflect.Struct: "keys",
	}
	collectionSteps = map[reflect.Kind]string{reflect.Slice: "[]", reflect.Map: ".NAME"}
)
