package main

import (
	"encoding/json"
	"flag"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/google/go-cmp/cmp"

	"github.com/stoker/stoker/internal/install/config"
	"github.com/stoker/stoker/internal/test/testbed"
)

var updateReference = flag.Bool("update", false, "write the generated reference pages")

const generatedNote = "<!-- make reference writes this page from the code. -->\n\n"

func TestTheReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{"cli": commandReference(), "config": configReference(t), "api": routeReference(t)} {
		path := "../../docs/" + name + "-reference.md"
		if *updateReference {
			writeFile(t, path, []byte(generatedNote+text))
		} else if diff := cmp.Diff(readFile(t, path), generatedNote+text); diff != "" {
			t.Errorf("%s is out of date; run make reference.\n%s", path, diff)
		}
	}
}

var markdown = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`)

func tableRow(name string, texts ...string) string {
	row := "| `" + strings.ReplaceAll(name, "|", `\|`) + "` |"
	for _, text := range texts {
		row += " " + markdown.Replace(text) + " |"
	}
	return row + "\n"
}

func commandReference() string {
	root := newParser().Model.Node
	commands := root.Leaves(true)
	// whoami has the flags of every command that uses a server, and no others.
	shared := commands[slices.IndexFunc(commands, func(c *kong.Node) bool { return c.Name == "whoami" })].Flags
	isShared := func(f *kong.Flag) bool {
		return slices.ContainsFunc(shared, func(s *kong.Flag) bool { return s.Name == f.Name && s.Help == f.Help })
	}
	page := "# Command reference\n\n[The command line](command-line.md) explains how a command finds its server, and lists the exit codes.\n\n" +
		"## Flags of every command that uses a server\n\n" + argumentTable(nil, shared)
	group := ""
	for _, command := range commands {
		if title := command.ClosestGroup().Title; title != group {
			group = title
			page += "\n## " + group + "\n"
		}
		usage := "stoker " + command.Path()
		for _, argument := range command.Positional {
			if !argument.Tag.Hidden {
				usage += " " + argument.Summary()
			}
		}
		page += "\n### `" + usage + "`\n\n" + markdown.Replace(strings.TrimSpace(command.Help+" "+command.Detail)) + "\n"
		if own := slices.DeleteFunc(slices.Clone(command.Flags), isShared); len(own)+len(command.Positional) > 0 {
			page += "\n" + argumentTable(command.Positional, own)
		}
	}
	return page
}

func argumentTable(arguments []*kong.Positional, flags []*kong.Flag) string {
	table := "| Argument | Meaning | Variable |\n|---|---|---|\n"
	for _, argument := range arguments {
		if !argument.Tag.Hidden {
			table += tableRow(argument.Name, argument.Help, "")
		}
	}
	for _, f := range flags {
		variables := slices.DeleteFunc(slices.Clone(f.Envs), func(name string) bool { return name == "-" })
		table += tableRow(f.String(), f.Help, strings.Join(variables, ", "))
	}
	return table
}

func configReference(t *testing.T) string {
	t.Helper()
	page := "# Config file reference\n\nEvery key at the top is optional. [Operations](operations.md#the-config-file) explains how the file is read and changed.\n\n" +
		"| Key | Type | Meaning |\n|---|---|---|\n"
	for _, key := range config.Keys() {
		if key.Doc == "" {
			t.Errorf("the config key %s has no doc tag", key.Path)
		}
		page += tableRow(key.Path, key.Type, key.Doc)
	}
	return page
}

// apiSchema and apiOperation are what the page shows of the OpenAPI document.
type apiSchema struct {
	Ref        string `json:"$ref"`
	Required   []string
	Properties map[string]struct{}
}

type apiOperation struct {
	Tags                 []string
	Summary, Description string
	Parameters           []struct{ Name, In string }
	RequestBody          struct {
		Content map[string]struct{ Schema apiSchema }
	}
}

func routeReference(t *testing.T) string {
	t.Helper()
	var document struct {
		Paths      map[string]map[string]apiOperation
		Components struct{ Schemas map[string]apiSchema }
	}
	testbed.Check(t, json.Unmarshal(testbed.OpenAPI(), &document))
	sections := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(document.Paths)) {
		for _, method := range slices.Sorted(maps.Keys(document.Paths[path])) {
			operation := document.Paths[path][method]
			route := strings.ToUpper(method) + " " + strings.NewReplacer("/api/v1", "", "/stacks/{env}/{name}", "STACK").Replace(path)
			sections[operation.Tags[0]] += tableRow(route, strings.TrimSpace(operation.Summary+". "+operation.Description), operation.inputs(document.Components.Schemas))
		}
	}
	page := "# Route reference\n\nRoutes are under `/api/v1`, and STACK stands for `/stacks/{env}/{name}`. A `?` marks an optional field of the body. " +
		"A running Stoker describes every field and reply at `/api/docs`. [The HTTP API](api.md) explains runs, events and errors.\n"
	for _, tag := range slices.Sorted(maps.Keys(sections)) {
		page += "\n## " + tag + "\n\n| Route | Meaning | Takes |\n|---|---|---|\n" + sections[tag]
	}
	return page
}

func (o apiOperation) inputs(schemas map[string]apiSchema) string {
	byPlace := map[string][]string{}
	for _, parameter := range o.Parameters {
		byPlace[parameter.In] = append(byPlace[parameter.In], parameter.Name)
	}
	name := path.Base(o.RequestBody.Content["application/json"].Schema.Ref)
	for _, field := range slices.Sorted(maps.Keys(schemas[name].Properties)) {
		if !slices.Contains(schemas[name].Required, field) {
			field += "?"
		}
		byPlace["body"] = append(byPlace["body"], field)
	}
	if _, isText := o.RequestBody.Content["text/plain"]; isText {
		byPlace["body"] = []string{"text"}
	} else if name == "Spec" {
		byPlace["body"] = []string{"a spec, as YAML or JSON"}
	}
	var sentences []string
	for _, place := range []string{"Body", "Query", "Header"} {
		if names := byPlace[strings.ToLower(place)]; names != nil {
			sentences = append(sentences, place+": "+strings.Join(names, ", ")+".")
		}
	}
	return strings.Join(sentences, " ")
}
