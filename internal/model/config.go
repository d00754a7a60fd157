package model

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// ConfigFiles is the config file with its folder of templates, as they were read at one moment.
type ConfigFiles struct {
	Text string
	// Templates maps each file's name to its text. TemplatesFault says why the folder could not be read.
	Templates      map[string]string
	TemplatesFault string
}

// Digest is the same wherever the files are the same.
func (f ConfigFiles) Digest() string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", f.Text, f.Templates, f.TemplatesFault)))
}

// ConfigFacts is a config as a flat list of its values, each under a path such as teams.ml.developers.
type ConfigFacts map[string]ConfigFact

// ConfigFact is one value of a config.
type ConfigFact struct {
	Form ConfigForm
	// Values has a list's items, or the one value of any other form.
	Values []string
}

// ConfigForm says how a change of a value is told.
type ConfigForm int

// The forms of a value.
const (
	ConfigScalar ConfigForm = iota
	ConfigList
	// ConfigOpaque is only said to be added, changed or removed. It may be long, or hold a secret, or be a whole team.
	ConfigOpaque
)

// ChangesFrom describes each difference from an earlier config in a line, in the order of their paths.
func (f ConfigFacts) ChangesFrom(before ConfigFacts) (changes []string) {
	paths := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(f)))
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		was, existed := before[path]
		is, exists := f[path]
		var change string
		switch {
		case !existed:
			change = "added" + is.suffix(": ")
		case !exists:
			change = "removed" + was.suffix("; it was ")
		default:
			change = is.changeFrom(was)
		}
		if change != "" {
			changes = append(changes, path+" "+change)
		}
	}
	return changes
}

func (f ConfigFact) suffix(separator string) string {
	switch f.Form {
	case ConfigOpaque:
		return ""
	case ConfigList:
		return separator + "[" + strings.Join(f.Values, ", ") + "]"
	default:
		return separator + f.Values[0]
	}
}

// changeFrom is empty if the value is the same.
func (f ConfigFact) changeFrom(was ConfigFact) string {
	switch {
	case slices.Equal(f.Values, was.Values):
		return ""
	case f.Form == ConfigOpaque:
		return "changed"
	case f.Form != ConfigList || was.Form != ConfigList:
		return "changed" + was.suffix(" from ") + f.suffix(" to ")
	}
	var parts []string
	if gained := slices.DeleteFunc(slices.Clone(f.Values), Among(was.Values)); len(gained) > 0 {
		parts = append(parts, "gains "+strings.Join(gained, ", "))
	}
	if lost := slices.DeleteFunc(slices.Clone(was.Values), Among(f.Values)); len(lost) > 0 {
		parts = append(parts, "loses "+strings.Join(lost, ", "))
	}
	return strings.Join(parts, ", and ")
}

// ReplicaConfig says which config a replica goes by. Its JSON is both stored and sent.
type ReplicaConfig struct {
	ReplicaID string    `json:"id"`
	Host      string    `json:"host"`
	Digest    string    `json:"digest" doc:"Of the file and the templates that are applied."`
	LoadedAt  time.Time `json:"loadedAt"`
	Faults    []string  `json:"faults,omitempty" doc:"Why the file, as it is now, is not applied."`
	RefusedAt time.Time `json:"refusedAt,omitzero" required:"false"`
}

// Breach is something that runs, and that a config would no longer allow. Its JSON is sent.
type Breach struct {
	Stacks  []string `json:"stacks" nullable:"false" doc:"As env/name. A limit's breach has all that hold a share of it."`
	Message string   `json:"message"`
}
