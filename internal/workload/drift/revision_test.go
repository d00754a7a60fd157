package drift_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/stoker/stoker/internal/test/specgen"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/programs/spec"
)

// WithTemplateOf and InRevision each list the settings of a revision, so a new field could reach only one of them.
func TestARollbackRestoresExactlyTheFieldsOfARevision(t *testing.T) {
	t.Parallel()
	withRevisions := specgen.CloudRun("drawn").Filter(func(s spec.Spec) bool { return s.Kind != spec.KindJob })
	rapid.Check(t, func(t *rapid.T) {
		present := withRevisions.Draw(t, "present")
		earlier := withRevisions.Filter(func(s spec.Spec) bool { return s.Kind == present.Kind }).Draw(t, "earlier")
		restored := drift.WithTemplateOf(present, earlier)
		for _, change := range spec.Diff(&present, &restored) {
			if !drift.InRevision(change.Path) {
				t.Errorf("WithTemplateOf restores %s, which InRevision does not list", change.Path)
			}
		}
		for _, change := range spec.Diff(&restored, &earlier) {
			// The maximum may stay higher than the revision's, to keep above the present minimum.
			if drift.InRevision(change.Path) && change.Path != "scaling.max" {
				t.Errorf("InRevision lists %s, which WithTemplateOf does not restore", change.Path)
			}
		}
	})
}
