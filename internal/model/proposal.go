package model

import "github.com/stoker/stoker/programs/spec"

// Proposal is a spec that is previewed without being saved. A deployment that names the preview saves it. Its JSON is
// stored.
type Proposal struct {
	Spec spec.Spec `json:"spec"`
	// Authorship passes to the spec's version, whoever deploys it.
	Authorship
	Warnings []string `json:"warnings,omitempty"`
}

// IsPlaceholder tells whether the stack has never been saved, and exists only to hold previews of proposals.
// A placeholder is in no list or total, and reserves neither its name nor its resource's.
func (s Stack) IsPlaceholder() bool { return s.Version == 0 }
