package runner

import (
	"strings"
	"testing"
)

func TestMisleadingErrorsGetTheirAdvice(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]string{
		"Max instances must be set to 0 or fewer to set the requested total memory.": "vCPU and memory quotas",
		"Violation in scaling.max_instance_count: requested 10, allowed 3":           "the whole service",
	} {
		if got := adviceOn(message); !strings.Contains(got, want) {
			t.Errorf("%q gets %q, want %q", message, got, want)
		}
	}
	if got := adviceOn("template.scaling.max_instance_count: must be 3 or fewer"); got != "" {
		t.Errorf("the spec's own maximum gets %q", got)
	}
}
