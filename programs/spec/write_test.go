package spec_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/stoker/stoker/programs/spec"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // The command line may still give another.
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func TestAWrittenSpecReadsBackUnchanged(t *testing.T) {
	t.Parallel()
	text := rapid.OneOf(
		rapid.String().Filter(func(s string) bool { return !strings.Contains(s, "\x00") }),
		rapid.SampledFrom([]string{"", "~", "null", "no", "1.10", "<<", "\n a\n", "a: b", "- a", "#", "'", "\t", "\u2028", "\ufeff"}))
	original := mustParse(t, service)
	rapid.Check(t, func(t *rapid.T) {
		want := original
		want.Containers = []spec.Container{original.Containers[0]}
		want.Containers[0].Args = rapid.SliceOfN(text, 1, 5).Draw(t, "args")
		want.Containers[0].Env = rapid.MapOfN(rapid.StringMatching(`[a-z<#:~]{1,4}`), text, 1, 5).Draw(t, "env")

		asYAML, yamlErr := want.YAML()
		asJSON, jsonErr := json.Marshal(want)
		if yamlErr != nil || jsonErr != nil {
			t.Fatal(yamlErr, jsonErr)
		}
		for _, written := range []string{asYAML, string(asJSON)} {
			if got, report := parse(written); report.Errors != nil || !cmp.Equal(want, got) {
				t.Fatalf("%v\n%s\n%s", report.Errors, written, cmp.Diff(want, got))
			}
		}
	})
}

func TestDiffSpeaksTheSpecsWords(t *testing.T) {
	t.Parallel()
	from := mustParse(t, pool+"    env: {GONE: a, KEPT: b}")
	to := mustParse(t, strings.NewReplacer("instances: 2", "instances: 0", "cpu: 4", "cpu: 4000m").Replace(pool)+"    args: [a b]\n    env: {KEPT: b, NEW: ''}")
	want := []spec.Change{
		{Path: "scaling.instances", Old: new("2"), New: new("0")},
		{Path: "containers[0].args", New: new(`["a b"]`)},
		{Path: "containers[0].env.GONE", Old: new("a")},
		{Path: "containers[0].env.NEW", New: new("")},
	}
	if diff := cmp.Diff(want, spec.Diff(&from, &to)); diff != "" {
		t.Error(diff)
	}
}
