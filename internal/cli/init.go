package cli

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/workload/templates"
	"github.com/stoker/stoker/programs/spec"
)

// workflows has the files for each CI system, in a folder named after it.
//
//go:embed workflows
var workflows embed.FS

// workflowFolders says where in a repository each system's files go.
var workflowFolders = map[string]string{"github": ".github/workflows", "gitlab": ".gitlab"}

type templatesCommand struct {
	Name   string      `arg:"" optional:"" help:"Print this one."`
	Remote remoteFlags `embed:""`
}

func (templatesCommand) Help() string { return "Without a server, these are the built-in templates." }

func (c templatesCommand) Run(ctx context.Context, shell *Shell) error {
	out := newScreen(shell, c.Remote.JSON)
	found, err := c.Remote.templates(ctx, shell, c.Name)
	switch {
	case err != nil:
		return err
	case c.Name == "":
		printList(out, found, []string{"TEMPLATE", "TITLE", "SUMMARY"}, func(t *client.Template) (client.Raw, []string) {
			return t.Raw, []string{t.Name, t.Title, t.Summary}
		})
	case out.json:
		out.printJSON(found[0].JSON)
	default:
		return out.printFile(found[0].Text)
	}
	return nil
}

// templates returns the one of a name, or all if name is empty.
func (r remoteFlags) templates(ctx context.Context, shell *Shell, name string) ([]*client.Template, error) {
	api, err := r.client(shell)
	switch {
	case errors.Is(err, errNoServer):
		return builtInTemplates(name)
	case err != nil:
		return nil, err
	case name == "":
		return api.Templates(ctx)
	}
	found, err := api.Template(ctx, name)
	return []*client.Template{found}, err
}

func builtInTemplates(name string) (found []*client.Template, err error) {
	all, err := templates.Load(nil, spec.DefaultCatalog())
	for _, t := range all {
		if name == "" || t.Name == name {
			template := &client.Template{Name: t.Name, Title: t.Title, Summary: t.Summary, Text: t.Text}
			template.JSON, _ = json.Marshal(template) // Text always encodes.
			found = append(found, template)
		}
	}
	if err == nil && found == nil {
		err = errors.New("there is no such template; stoker templates lists them")
	}
	return found, err
}

type initCommand struct {
	Template string      `arg:"" optional:"" help:"As stoker templates lists it."`
	Name     string      `env:"-" help:"The stack's name. The default is the template's."`
	CI       string      `name:"workflows" env:"-" enum:",github,gitlab" default:"" placeholder:"github|gitlab" help:"Write the workflows that preview, deploy and check for drift."`
	Dir      string      `env:"-" default:"." help:"The folder to write in. For the workflows, the repository's root."`
	Remote   remoteFlags `embed:""`
}

func (c initCommand) Run(ctx context.Context, shell *Shell) error {
	out := newScreen(shell, false)
	switch {
	case (c.Template == "") == (c.CI == ""):
		return errors.New("name a template, as in stoker init vllm, or give --workflows. stoker templates lists the templates")
	case c.CI != "":
		return c.writeWorkflows(out)
	case !plainRef.MatchString("env/" + cmp.Or(c.Name, "unset")):
		return errors.New("--name takes lower-case letters, digits and hyphens")
	}
	found, err := c.Remote.templates(ctx, shell, c.Template)
	if err != nil {
		return err
	}
	text, err := withName(found[0], c.Name)
	if err != nil {
		return err
	}
	decoded, _ := spec.Decode(spec.Source{Text: []byte(text)}, spec.DefaultCatalog()) // The server has checked it.
	path := filepath.Join(c.Dir, filepath.Base(cmp.Or(decoded.Name, c.Template))+".yaml")
	if err := writeNew(out, path, []byte(text)); err != nil {
		return err
	}
	out.printf("Edit it, check it with stoker validate %s, and deploy it with stoker up -f %[1]s.", path)
	return nil
}

// withName keeps the template's comments.
func withName(template *client.Template, name string) (string, error) {
	if name == "" {
		return template.Text, nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(template.Text), &document); err != nil {
		return "", err
	}
	if len(document.Content) == 0 {
		return "name: " + name + "\n", nil
	}
	root := document.Content[0]
	value := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: name}
	at := 0
	for at < len(root.Content) && root.Content[at].Value != "name" {
		at += 2
	}
	if at == len(root.Content) {
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "name"}, nil)
	}
	root.Content[at+1] = value
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return text.String(), err
}

func (c initCommand) writeWorkflows(out *screen) error {
	names, err := fs.Glob(workflows, "workflows/"+c.CI+"/*")
	for _, name := range names {
		text, readErr := workflows.ReadFile(name)
		err = errors.Join(err, readErr, writeNew(out, filepath.Join(c.Dir, workflowFolders[c.CI], filepath.Base(name)), text))
	}
	if err == nil {
		out.printf("The comment at the top of each file says what to set.")
	}
	return err
}

// writeNew never overwrites a file.
func writeNew(out *screen, path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) //nolint:gosec // It is meant for a repository.
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is", path)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	out.printf("Wrote %s.", path)
	return nil
}
