package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/internal/model"
)

// facts flattens a file that has no faults. It goes by the document and not by Config, so that a change is told in the
// operator's own words, and a new key needs no code here.
func (r *reader) facts() (model.ConfigFacts, error) {
	facts := model.ConfigFacts{}
	for file, text := range r.Files.Templates {
		facts["template "+strings.TrimSuffix(file, path.Ext(file))] = model.ConfigFact{Form: model.ConfigOpaque, Values: []string{text}}
	}
	if r.document.IsZero() {
		return facts, nil
	}
	return facts, r.addFacts(facts, nil, &r.document)
}

// namedParts are the keys whose entries mean something even while they are empty.
var namedParts = []string{"environments", "notifications", "teams", "ci"}

func (r *reader) addFacts(facts model.ConfigFacts, at []string, node *yaml.Node) error {
	name := strings.Join(at, ".")
	children, err := r.childrenOf(name, node)
	if err != nil {
		return err
	}
	if len(at) > 1 && slices.Contains(namedParts, at[len(at)-2]) {
		facts[name] = model.ConfigFact{Form: model.ConfigOpaque}
	}
	for key, child := range children {
		if err := r.addFacts(facts, append(slices.Clone(at), key), &child); err != nil {
			return err
		}
	}
	var one string
	var several []string
	switch {
	case children != nil || node.ShortTag() == "!!null" || (len(at) == 3 && at[2] == "name"): // The name is in the path.
	case node.Decode(&several) == nil:
		facts[name] = model.ConfigFact{Form: model.ConfigList, Values: several}
	case node.Decode(&one) != nil:
		return fmt.Errorf("line %d: %s cannot be compared with its earlier value", node.Line, name)
	case at[len(at)-1] == "webhook": // Its address may hold a secret.
		facts[name] = model.ConfigFact{Form: model.ConfigOpaque, Values: []string{one}}
	default:
		facts[name] = model.ConfigFact{Form: model.ConfigScalar, Values: []string{one}}
	}
	return nil
}

// childrenOf returns a mapping's values by their keys, and the environments, the routes and the CI rules by their names.
// It returns nil for any other node.
func (r *reader) childrenOf(name string, node *yaml.Node) (map[string]yaml.Node, error) {
	var children map[string]yaml.Node
	if name != "environments" && name != "notifications" && name != "ci" {
		_ = node.Decode(&children) // It fails for a list or a plain value, which have no children.
		return children, nil
	}
	var items []yaml.Node
	if err := node.Decode(&items); err != nil {
		return nil, err
	}
	children = map[string]yaml.Node{}
	for i, item := range items {
		if name == "notifications" {
			children[r.Routes[i].Name] = item
			continue
		}
		var named struct{ Name string }
		if err := item.Decode(&named); err != nil {
			return nil, err
		}
		children[named.Name] = item
	}
	return children, nil
}
