package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stoker/stoker/internal/testbed"
)

// object is a JSON object of any shape, which is what these tests compare.
type object = map[string]any

func parse(t *testing.T, text []byte) (parsed object) {
	t.Helper()
	testbed.Check(t, json.Unmarshal(text, &parsed))
	return parsed
}

// growth finds what a program written against an earlier OpenAPI document would miss in a later one.
type growth struct {
	earlier, later object
	followed       map[string]bool
	breaks         []string
}

func breaksBetween(earlier, later object) []string {
	g := &growth{earlier: earlier, later: later, followed: map[string]bool{}}
	for _, part := range []string{"paths", "webhooks"} {
		g.compare(part, earlier[part], later[part], false)
	}
	slices.Sort(g.breaks)
	return g.breaks
}

var (
	prose  = []string{"description", "summary", "title", "example", "examples", "tags"}
	limits = []string{"maximum", "maxLength", "maxItems", "minimum", "minLength", "minItems"}
)

// compare is told whether the values describe what a caller sends, where a new rule is a break too.
func (g *growth) compare(at string, earlier, later any, sent bool) {
	switch was := earlier.(type) {
	case object:
		if is, ok := later.(object); ok {
			g.compareObjects(at, was, is, sent)
			return
		}
	case []any:
		is, _ := later.([]any)
		for i, item := range was {
			if _, whole := item.(object); whole && i < len(is) {
				g.compare(fmt.Sprint(at, "/", i), item, is[i], sent)
			} else if whole || !slices.Contains(is, item) {
				g.breaks = append(g.breaks, fmt.Sprintf("%s has lost %v", at, item))
			}
		}
		return
	}
	if !reflect.DeepEqual(earlier, later) {
		g.breaks = append(g.breaks, fmt.Sprintf("%s was %.60v, and is %.60v", at, fmt.Sprint(earlier), fmt.Sprint(later)))
	}
}

func (g *growth) compareObjects(at string, was, is object, sent bool) {
	if ref, _ := was["$ref"].(string); ref != "" && !g.followed[fmt.Sprint(ref, sent)] {
		g.followed[fmt.Sprint(ref, sent)] = true
		g.compare(ref, lookUp(g.earlier, ref), lookUp(g.later, ref), sent)
	}
	keywords := !strings.HasSuffix(at, "/properties") // A field may have a keyword's name.
	both := maps.Clone(was)
	maps.Copy(both, is)
	for key := range both {
		here, before, after := at+"/"+key, was[key], is[key]
		switch {
		case keywords && slices.Contains(prose, key):
		case keywords && key == "parameters":
			g.compareParameters(here, before, after)
		case keywords && sent && key == "required":
			if after != nil && after != false { // Whatever is asked for now must have been before.
				g.compare(here+", read backwards,", after, before, sent)
			}
		case keywords && slices.Contains(limits, key):
			old, wasSet := before.(float64)
			if now, isSet := after.(float64); sent && isSet && (!wasSet || (now != old && now < old == strings.HasPrefix(key, "max"))) {
				g.breaks = append(g.breaks, here+" is stricter")
			}
		case before != nil:
			g.compare(here, before, after, sent || (keywords && key == "requestBody" && !strings.HasPrefix(at, "webhooks")))
		case keywords && sent && (key == "enum" || key == "pattern"):
			g.breaks = append(g.breaks, here+" is a new rule")
		}
	}
}

func (g *growth) compareParameters(at string, earlier, later any) {
	byName := func(list any) object {
		named := object{}
		items, _ := list.([]any)
		for _, item := range items {
			named[fmt.Sprint(item.(object)["in"], ":", item.(object)["name"])] = item
		}
		return named
	}
	was, is := byName(earlier), byName(later)
	for name, parameter := range is {
		if was[name] == nil && parameter.(object)["required"] == true {
			g.breaks = append(g.breaks, at+"/"+name+" is new, and required")
		}
	}
	g.compare(at, was, is, true)
}

func lookUp(document any, ref string) any {
	for step := range strings.SplitSeq(strings.TrimPrefix(ref, "#/"), "/") {
		inside, _ := document.(object)
		document = inside[step]
	}
	return document
}

func TestTheOpenAPIDocumentOnlyGrows(t *testing.T) {
	for _, release := range releases(t) {
		for _, fault := range breaksBetween(parse(t, readFile(t, filepath.Join(release, openAPIFile))), parse(t, testbed.OpenAPI())) {
			t.Errorf("since %s: %s", release, fault)
		}
	}
}

func TestABreakIsToldFromGrowth(t *testing.T) {
	const document = `{"paths": {"/runs": {"post": {"summary": "Start",
		"parameters": [{"in": "query", "name": "wait", "schema": {"type": "integer", "maximum": 10}}],
		"requestBody": {"schema": {"$ref": "#/Ask"}}, "responses": {"202": {"schema": {"$ref": "#/Run"}}}}}},
		"Ask": {"required": ["operation"], "properties": {"operation": {"enum": ["up", "destroy"]}, "description": {"type": "string"}}},
		"Run": {"required": ["id"], "properties": {"id": {"type": "string", "format": "id"}}}}`
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{`"Start"`, `"Begin"`, false},
		{`"maximum": 10`, `"maximum": 20`, false},
		{`"up", `, `"up", "refresh", `, false},
		{`["operation"]`, `[]`, false},
		{`["id"]`, `["id", "status"]`, false},
		{`"parameters": [`, `"parameters": [{"in": "query", "name": "new"}, `, false},
		{`"parameters": [`, `"parameters": [{"in": "query", "name": "new", "required": true}, `, true},
		{`"name": "wait"`, `"name": "wait", "required": true`, true},
		{`"name": "wait"`, `"name": "until"`, true},
		{`"maximum": 10`, `"maximum": 5`, true},
		{`"maximum": 10`, `"maximum": 10, "minimum": 1`, true},
		{`"/runs"`, `"/jobs"`, true},
		{`"202"`, `"200"`, true},
		{`"up", `, ``, true},
		{`["operation"]`, `["operation", "description"]`, true},
		{`"description": {"type": "string"}`, `"note": {"type": "string"}`, true},
		{`"description": {`, `"description": {"pattern": "^a", `, true},
		{`["id"]`, `[]`, true},
		{`"string", "format"`, `"integer", "format"`, true},
	} {
		if found := breaksBetween(parse(t, []byte(document)), parse(t, []byte(strings.Replace(document, c.from, c.to, 1)))); (found != nil) != c.breaks {
			t.Errorf("from %s to %s: %q", c.from, c.to, found)
		}
	}
}
