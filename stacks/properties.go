package stacks

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"

	"github.com/stoker/stoker/stacks/event"
)

const (
	masked  = "[secret]"
	unknown = "(known after the deployment)"
)

// compare lists the inputs that differ. The engine's own list is of no use: its detailed diff is
// empty, and its top-level one names fields that did not change.
func (r *reporter) compare(from, to *apitype.StepEventStateMetadata) (changes []event.PropertyChange) {
	before, after := map[string]string{}, map[string]string{}
	if from != nil {
		flatten(from.Inputs, "", before)
	}
	if to != nil {
		flatten(to.Inputs, "", after)
	}
	paths := maps.Clone(before)
	maps.Copy(paths, after)
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		old, hadOld := before[path]
		now, hasNew := after[path]
		if hadOld && hasNew && old == now {
			continue
		}
		// A provider fills in zeros for what a program leaves out.
		if hadOld != hasNew && slices.Contains([]string{"", "0", "false"}, paths[path]) {
			continue
		}
		change := event.PropertyChange{Path: r.clean(path)}
		if hadOld {
			change.Old = new(r.clean(old))
		}
		if hasNew {
			change.New = new(r.clean(now))
		}
		changes = append(changes, change)
	}
	return changes
}

// flatten writes each leaf of a property under its path.
func flatten(value any, path string, into map[string]string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		if isSecret(value) {
			into[path] = masked
			return
		}
		for key, child := range value {
			if key != "__defaults" && key != "__meta" {
				flatten(child, strings.TrimPrefix(path+"."+key, "."), into)
			}
		}
	case []any:
		flattenList(value, path, into)
	default:
		into[path] = textOf(value)
	}
}

func flattenList(list []any, path string, into map[string]string) {
	for i, item := range list {
		object, isObject := item.(map[string]any)
		if !isObject {
			into[path] = textOf(list)
			return
		}
		// Variables go by name, or adding one would seem to change all that sort after it.
		if name, named := object["name"].(string); named && strings.HasSuffix(path, ".envs") {
			object = maps.Clone(object)
			delete(object, "name")
			flatten(object, fmt.Sprintf("%s[%s]", path, name), into)
			continue
		}
		flatten(object, fmt.Sprintf("%s[%d]", path, i), into)
	}
}

func isSecret(object map[string]any) bool { return object[resource.SigKey] == resource.SecretSig }

// textOf writes a value for a person to read.
func textOf(value any) string {
	switch value := value.(type) {
	case string:
		if value == plugin.UnknownStringValue {
			return unknown
		}
		return value
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = textOf(item)
			if _, isString := item.(string); isString {
				items[i] = `"` + items[i] + `"` // Not escaped, or a secret in it would no longer be recognised.
			}
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		if isSecret(value) {
			return masked
		}
		var fields []string
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fields = append(fields, key+": "+textOf(value[key]))
		}
		return "{" + strings.Join(fields, ", ") + "}"
	default:
		text, _ := json.Marshal(value) // It was decoded from JSON.
		return string(text)
	}
}
