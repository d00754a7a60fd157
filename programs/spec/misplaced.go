package spec

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const howScalingWorks = "Cloud Run does not scale a worker pool by itself, so give it scaling.instances, or scaling.external if you run an autoscaler; a service scales between scaling.min and scaling.max"

func asksForAutoscaling(path string, node *yaml.Node) bool {
	return (path == "scaling" || path == "scaling.instances") && strings.HasPrefix(fold(node.Value), "auto")
}

// elsewhere explains the fields that people bring from Google's own formats, by their folded names.
var elsewhere = map[string]string{
	"launchstage":        "Stoker works out the launch stage; remove it",
	"readinessprobe":     "Stoker has no readiness probes; use startupProbe or livenessProbe",
	"deletionprotection": "it is called protect",
	"cpuidle":            "set service.billing to request or instance",
	"resources":          "give cpu and memory directly in the container, and the GPU under gpu",
	"volumemounts":       "it is called mounts",
	"mountpath":          "it is called path",
	"traffic":            "it is called split",
	"apiversion":         "this looks like one of Google's own files, and a spec has another shape",
}

func explainUnknown(parent, name string, known []string) string {
	word := fold(shorten(name))
	if parent == "scaling" && (strings.HasPrefix(word, "auto") || strings.HasSuffix(word, "mode")) {
		return howScalingWorks
	}
	return cmp.Or(elsewhere[word], suggest(name, known))
}

var kindNames = map[Kind]string{KindWorkerPool: "a worker pool", KindService: "a service", KindJob: "a job"}

// instead says what to do about a field that the kind does not have, by the field's name.
var instead = map[string]string{
	"min": howScalingWorks, "external": "a service scales by itself", "instances": "give a service scaling.min and scaling.max",
	"scaling": "a job has job.tasks and job.parallelism", "port": "only a service takes requests", "service": "only a service takes requests",
	"livenessProbe": "Cloud Run refuses one on a job", "split": "a job has no revisions", "schedule": "a job has job.cron",
}

func (c *checker) refuseOtherKinds(fields []limitedField) {
	if kindNames[c.spec.Kind] == "" {
		return
	}
	// Outermost first, so that the fields inside a refused one say nothing more.
	slices.SortStableFunc(fields, func(a, b limitedField) int { return strings.Count(a.path, ".") - strings.Count(b.path, ".") })
	for _, field := range fields {
		owners := strings.Split(field.kinds, ",")
		if slices.Contains(owners, string(c.spec.Kind)) {
			continue
		}
		for i, owner := range owners {
			owners[i] = kindNames[Kind(owner)]
		}
		name := field.path[strings.LastIndex(field.path, ".")+1:]
		c.refuse(field.path, "belongs to %s; %s", strings.Join(owners, " or "), cmp.Or(instead[name], "remove it"))
	}
}
