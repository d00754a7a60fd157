package yamltree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read turns a file of JSON or YAML into trees whose scalars are still the text that was typed. It returns a document
// node for each document that is not empty. With isJSON, broken JSON is not tried as YAML.
func Read(file []byte, isJSON bool) ([]*yaml.Node, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), file)
	if err != nil {
		return nil, fmt.Errorf("%s: the text is not UTF-8; save the file as UTF-8", position(text, len(text)))
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	// The YAML reader would take most JSON, but not all: it refuses tabs and some of JSON's escapes.
	if isJSON || json.Valid(text) {
		root, err := readJSON(text)
		if err != nil {
			return nil, withPasteHint(err, text)
		}
		return []*yaml.Node{{Kind: yaml.DocumentNode, Line: 1, Content: []*yaml.Node{root}}}, nil
	}
	documents, err := readYAML(text)
	if err != nil {
		return nil, withPasteHint(err, text)
	}
	if line, space := MisreadSpace(&yaml.Node{Content: documents}, string(text)); line > 0 {
		return nil, fmt.Errorf("line %d has %s, or put the value in quotes if it belongs there", line, space)
	}
	return documents, nil
}

// pasteArtifacts are what copying from a web page or a chat adds to a text. A parser's error does not name them.
var pasteArtifacts = []struct {
	pattern *regexp.Regexp
	what    string
}{
	{regexp.MustCompile("(?m)^```"), "a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^[ \t]*//`), "a // comment; remove it"},
	{regexp.MustCompile("[\u201c\u201d]"), "a curly quote; type a straight one"},
}

func withPasteHint(err error, text []byte) error {
	for _, suspect := range pasteArtifacts {
		if at := suspect.pattern.FindIndex(text); at != nil {
			return fmt.Errorf("%w; at %s there is %s", err, position(text, at[0]), suspect.what)
		}
	}
	if at, space := FindOddSpace(string(text)); at >= 0 {
		return fmt.Errorf("%w; at %s there is %s", err, position(text, at), space)
	}
	return err
}

func readYAML(text []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		document := new(yaml.Node)
		err := decoder.Decode(document)
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, yamlError(err)
		case !IsNull(document.Content[0]):
			documents = append(documents, document)
		}
	}
}

func yamlError(err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if !strings.HasPrefix(cause, "line ") && !strings.Contains(cause, "anchor") && !strings.Contains(cause, "control") {
		cause = "line 1: " + cause // The library leaves out the line when it is the first.
	}
	if strings.Contains(cause, "cannot start any token") {
		cause += " (indent with spaces, not tabs, and quote a value that begins with @, % or `)"
	}
	return errors.New("not valid YAML: " + cause)
}

func readJSON(text []byte) (*yaml.Node, error) {
	// This pass gives a syntax error its position. It also bounds the nesting, which FromJSON relies on.
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		offset := len(text)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = max(int(syntax.Offset)-1, 0)
		}
		return nil, fmt.Errorf("not valid JSON: %s: %w", position(text, offset), err)
	}
	return FromJSON(string(text))
}

// IsNull tells whether a node is null, or has no value at all.
func IsNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func position(text []byte, offset int) string {
	before := text[:min(offset, len(text))]
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, utf8.RuneCount(before[lineStart:])+1)
}
