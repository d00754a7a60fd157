package web

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/capacity"
	"github.com/stoker/stoker/internal/cost"
	"github.com/stoker/stoker/internal/kinds"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/words"
	"github.com/stoker/stoker/programs/spec"
)

func perExecution(e cost.Estimate) string {
	return words.Range(e.ExecutionMin, e.ExecutionMax, words.Dollars)
}

func instances(s spec.Spec) string {
	least, most := s.InstanceRange()
	return words.Range(least, most, strconv.Itoa)
}

func gpuName(s spec.Spec) string {
	if !kinds.Has(s, kinds.Containers) {
		return "—"
	} else if s.GPU == nil {
		return "None"
	}
	return gpuTitle(s.GPU.Type)
}

func gpuTitle(gpuType string) string {
	return strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(gpuType, "nvidia-"), "-", " "))
}

// running is the instances that Stoker has set, or with no workload, those of a spec.
func running(s spec.Spec, c model.Capacity) string {
	if !kinds.Has(s, kinds.Capacity) {
		return "—"
	}
	switch c.Source {
	case model.External:
		return c.String()
	case model.Parked:
		return "0"
	case "":
		return instances(s)
	default:
		return instances(capacity.Fixed(s, c))
	}
}

// driftedCount is the instances that someone else has given a pool, which its price follows.
func driftedCount(d model.Drift) string {
	for _, field := range d.Fields {
		if field.Path == "scaling.instances" && field.Live != nil {
			return *field.Live
		}
	}
	return ""
}

func took(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return ""
	}
	if elapsed := to.Sub(from); elapsed >= 10*time.Second {
		return elapsed.Round(time.Second).String()
	}
	return fmt.Sprintf("%.1fs", to.Sub(from).Seconds())
}

var roleNames = map[model.Role]string{model.Viewer: "Viewer", model.Developer: "Developer", model.Approver: "Approver", model.Admin: "Admin"}

var sourceNames = map[model.Source]string{
	model.FromSchedule: "by the schedule", model.FromOverride: "by an override", model.Parked: "parked", model.External: "by an outside autoscaler",
}

// A tone is a badge's colour and its mark, so that colour never carries the meaning alone.
type tone string

const (
	toneGood tone = "good"
	toneBad  tone = "bad"
	toneWarn tone = "warn"
	toneBusy tone = "busy"
	toneIdle tone = "idle"
	tonePlan tone = "plan"
)

type label struct {
	text string
	tone tone
}

var stackLabels = map[model.StackStatus]label{
	model.StackNotDeployed: {"Not deployed", toneIdle},
	model.StackDeploying:   {"Deploying", toneBusy},
	model.StackDeployed:    {"Deployed", toneGood},
	model.StackFailed:      {"Failed", toneBad},
	model.StackIncomplete:  {"Incomplete", toneWarn},
	model.StackMissing:     {"Missing", toneWarn},
	model.StackDestroying:  {"Destroying", toneBusy},
	model.StackDestroyed:   {"Destroyed", toneIdle},
}

// stackLabel says that a stack is parked, unless its status matters more.
func stackLabel(s model.Stack) label {
	if s.Status == model.StackDeployed && s.Capacity.Source == model.Parked {
		return label{"Parked", toneIdle}
	}
	return stackLabels[s.Status]
}

var driftLabels = map[model.DriftStatus]label{
	model.Drifted: {"Drifted", toneWarn}, model.DriftMissing: {"Deleted outside Stoker", toneBad}, model.DriftUnknown: {"Drift unknown", toneWarn},
}

var troubleLabels = map[model.Problem]label{model.NotReady: {"Not ready", toneBad}, model.ExecutionFailed: {"Execution failed", toneBad}}

var runLabels = map[model.RunStatus]label{
	model.RunQueued:           {"Queued", toneIdle},
	model.RunAwaitingApproval: {"Awaiting approval", toneWarn},
	model.RunRunning:          {"Running", toneBusy},
	model.RunSucceeded:        {"Succeeded", toneGood},
	model.RunFailed:           {"Failed", toneBad},
	model.RunCancelled:        {"Cancelled", toneIdle},
	model.RunInterrupted:      {"Interrupted", toneWarn},
}

var readinessLabels = map[model.Readiness]label{
	model.Ready: {"Ready", toneGood}, model.Starting: {"Starting", toneBusy}, model.Unready: {"Not ready", toneBad},
	model.Gone: {"Not there", toneWarn}, model.ReadinessUnknown: {"Unknown", toneIdle},
}

// shortImage keeps as much of a digest as tells two apart.
func shortImage(image string) string {
	if name, digest, has := strings.Cut(image, "@sha256:"); has && len(digest) > 8 {
		return name + "@sha256:" + digest[:8] + "…"
	}
	return image
}
