package spec

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAML writes the spec as a file that Parse reads back unchanged.
func (s Spec) YAML() (string, error) {
	document, err := json.Marshal(s)
	if err != nil {
		return "", err
	}
	root, err := readJSON(document)
	if err != nil {
		return "", err
	}
	quoteFragileText(root)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return "", err
	}
	err = encoder.Close()
	return text.String(), err
}

// quoteFragileText keeps the library from choosing a block for text with line breaks, which loses
// leading ones, and from leaving bare a key that would then mean a merge.
func quoteFragileText(node *yaml.Node) {
	if node.Value == "<<" || strings.ContainsAny(node.Value, "\n\r\u0085\u2028\u2029") {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteFragileText(child)
	}
}
