package stacks

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stoker/stoker/stacks/event"
)

func stateOf(t *testing.T, inputs, outputs string) *apitype.StepEventStateMetadata {
	t.Helper()
	var state apitype.StepEventStateMetadata
	if err := json.Unmarshal([]byte(`{"inputs": `+inputs+`, "outputs": `+outputs+`}`), &state); err != nil {
		t.Fatal(err)
	}
	return &state
}

func linesOf(changes []event.PropertyChange) (lines []string) {
	text := func(value *string) string {
		if value == nil {
			return "none"
		}
		return *value
	}
	for _, change := range changes {
		lines = append(lines, change.Path+": "+text(change.Old)+" -> "+text(change.New))
	}
	return lines
}

// Only one provider can run in a test, so these are the shapes that either may give: sets in the program's order or
// in their own, zeros filled in or left out, and refreshed inputs that are whole or have lost entries.
func TestTheChangeListIsTheSameWhateverShapeAProviderGives(t *testing.T) {
	const (
		reference = `{"name": "HF_TOKEN", "valueSource": {"secretKeyRef": {"secret": "hf"}}}`
		declared  = `{"t": {"envs": [{"name": "EMPTY", "value": ""}, {"name": "MODEL", "value": "m"}, ` + reference + `]},
			"members": ["a", "b"], "scaling": {"min": 0}, "probe": {"delay": 0, "period": 9}}`
		wanted = `{"t": {"envs": [{"name": "DEBUG", "value": "false"}, ` + reference + `]},
			"members": ["a", "b"], "scaling": {"min": 2}, "probe": {"delay": 0, "period": 9}}`
	)
	for shape, c := range map[string]struct{ refreshed, outputs string }{
		"whole": {declared, strings.Replace(declared, "{", `{"uid": "u", `, 1)},
		"reordered, with zeros filled in": {
			`{"t": {"envs": [{"name": "EMPTY", "value": ""}, {"name": "HF_TOKEN", "value": ""}, {"name": "MODEL"}]},
				"members": ["b", "a"], "probe": {"delay": 0, "period": 9}}`,
			`{"uid": "u", "t": {"envs": [{"name": "EMPTY", "value": ""}, {"name": "HF_TOKEN", "value": "", "valueSource": {"secretKeyRef": {"secret": "hf"}}},
				{"name": "MODEL", "value": "m", "valueSource": null}]}, "members": ["b", "a"], "probe": {"delay": 0, "period": 9, "timeout": 0}}`,
		},
		"with zeros left out": {
			`{"t": {"envs": [{"name": "EMPTY"}, {"name": "MODEL", "value": "m"}, ` + reference + `]}, "members": ["a", "b"], "probe": {"period": 9}}`,
			`{"uid": "u", "t": {"envs": [{"name": "EMPTY"}, {"name": "MODEL", "value": "m"}, ` + reference + `]}, "members": ["a", "b"], "probe": {"period": 9}}`,
		},
	} {
		r, live := newReporter(Request{}, nil), stateOf(t, c.refreshed, c.outputs)
		if found := r.changesOfRefresh(apitype.StepEventMetadata{URN: "urn", Old: stateOf(t, declared, c.outputs), New: live}); found != nil {
			t.Errorf("%s: the refresh finds %v", shape, linesOf(found))
		}
		want := []string{"scaling.min: 0 -> 2", "t.envs[DEBUG].value: none -> false", "t.envs[EMPTY].value:  -> none", "t.envs[MODEL].value: m -> none"}
		if diff := cmp.Diff(want, linesOf(r.changesOfWrite(live, stateOf(t, wanted, "null"), "urn"))); diff != "" {
			t.Errorf("%s: %s", shape, diff)
		}

		// An entry that a repair wrote has no inputs to compare with.
		r, live = newReporter(Request{}, nil), stateOf(t, `{"t": {}}`, c.outputs)
		if found := r.changesOfRefresh(apitype.StepEventMetadata{URN: "urn", Old: stateOf(t, `{"t": {}}`, `{"t": {}, "id": "i"}`), New: live}); found != nil {
			t.Errorf("%s: the refresh after a repair finds %v", shape, linesOf(found))
		}
		want[0] = "scaling.min: none -> 2"
		if diff := cmp.Diff(want, linesOf(r.changesOfWrite(live, stateOf(t, wanted, "null"), "urn"))); diff != "" {
			t.Errorf("%s, after a repair: %s", shape, diff)
		}
	}
}

func TestVariablesThatTheOutputsMaskComeFromTheInputs(t *testing.T) {
	const inputs = `{"t": {"envs": [{"name": "A", "value": "a"}]}}`
	live := stateOf(t, inputs, `{"t": {"envs": {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}}}`)
	if changes := newReporter(Request{}, nil).changesOfWrite(live, stateOf(t, inputs, "null"), "urn"); changes != nil {
		t.Error(linesOf(changes))
	}
}
