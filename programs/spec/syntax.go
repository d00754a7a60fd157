package spec

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/stoker/stoker/internal/workload/yamltree"
)

// readDocument returns the tree of a text that has one spec.
func readDocument(source Source) (*yaml.Node, error) {
	if len(source.Text) > MaxBytes {
		return nil, errors.New("the spec is larger than 1 MiB")
	}
	documents, err := yamltree.Read(source.Text, source.JSON)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, errors.New("the spec is empty; send JSON or YAML with kind, name, region and containers")
	case len(documents) > 1:
		return nil, fmt.Errorf("line %d: a second YAML document begins; send one spec at a time", documents[1].Line)
	default:
		return documents[0].Content[0], nil
	}
}
