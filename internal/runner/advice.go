package runner

import "regexp"

// advice explains those of Google's errors that are known to mislead. The first that matches is given.
var advice = []struct {
	pattern *regexp.Regexp
	text    string
}{
	{
		regexp.MustCompile(`(?i)max instances must be set to 0 or fewer`),
		"The project's quota in this region does not cover one instance. Besides its GPUs, look at its vCPU and memory quotas.",
	},
	{
		regexp.MustCompile(`(^|[^.])scaling\.max_instance_count`),
		"This is the maximum of the whole service, which is set apart from the spec's scaling.max. " +
			"Lower it with `gcloud run services update NAME --max N`, and deploy again.",
	},
}

func adviceOn(message string) string {
	for _, known := range advice {
		if known.pattern.MatchString(message) {
			return "\n\nStoker adds: " + known.text
		}
	}
	return ""
}
