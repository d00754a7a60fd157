package web

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stoker/stoker/internal/capacity"
	"github.com/stoker/stoker/internal/cost"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

func stackPath(env, name string) string {
	return "/stacks/" + url.PathEscape(env) + "/" + url.PathEscape(name)
}

func runPath(id string) string { return "/runs/" + url.PathEscape(id) }

func dollars(amount float64) string {
	switch {
	case amount == 0:
		return "$0"
	case amount < 0.1:
		return fmt.Sprintf("$%.3f", amount)
	case amount < 100:
		return fmt.Sprintf("$%.2f", amount)
	default:
		return "$" + humanize.FormatFloat("#,###.", amount)
	}
}

func span[T any](least, most T, format func(T) string) string {
	if format(least) == format(most) {
		return format(least)
	}
	return format(least) + "–" + format(most)
}

func hourly(e cost.Estimate) string  { return span(e.HourlyMin, e.HourlyMax, dollars) }
func monthly(e cost.Estimate) string { return span(e.MonthlyMin, e.MonthlyMax, dollars) }

func perExecution(e cost.Estimate) string { return span(e.ExecutionMin, e.ExecutionMax, dollars) }

func instances(s spec.Spec) string {
	least, most := s.InstanceRange()
	return span(least, most, strconv.Itoa)
}

func gpuName(s spec.Spec) string {
	if s.GPU == nil {
		return "None"
	}
	return gpuTitle(s.GPU.Type)
}

func gpuTitle(gpuType string) string {
	return strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(gpuType, "nvidia-"), "-", " "))
}

// running is the instances that Stoker has set, or with no workload, those of a spec.
func running(s spec.Spec, c model.Capacity) string {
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

func costChange(c model.CostChange) string {
	text := "+" + dollars(c.Largest())
	if c.Largest() < 0 {
		text = "−" + dollars(-c.Largest())
	}
	if c.HourlyMin != c.HourlyMax {
		return "up to " + text
	}
	return text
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

func changeCounts(run model.Run) string {
	c := run.Changes
	if drifted := c.Update + c.Delete; run.Operation == model.OpDrift && drifted > 0 {
		return fmt.Sprintf("%d drifted", drifted)
	} else if run.Operation == model.OpDrift {
		return "No drift"
	}
	var parts []string
	for _, count := range []struct {
		n    int
		verb string
	}{{c.Replace, "replace"}, {c.Delete, "delete"}, {c.Create, "create"}, {c.Update, "update"}} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count.n, count.verb))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "No changes")
}

var kindNames = map[spec.Kind]string{spec.KindWorkerPool: "Worker pool", spec.KindService: "Service", spec.KindJob: "Job"}

var operationNames = map[model.Operation]string{
	model.OpPreview: "Preview", model.OpUp: "Deploy", model.OpRefresh: "Refresh", model.OpDestroy: "Destroy",
	model.OpDrift: "Deep check", model.OpScale: "Scale",
}

// causeNames follow the word "for". A run that someone asked for needs none.
var causeNames = map[model.Cause]string{
	model.CauseSchedule: "the schedule", model.CauseOverrideEnded: "the end of an override", model.CauseExpiry: "the expiry",
	model.CauseRestore: "the count in force", model.CausePark: "a park that had failed", model.CauseRevert: "drift.action", model.CauseDailyCheck: "the daily check",
}

func whose(run model.Run) string {
	if run.Automatic() {
		return "for " + causeNames[run.Cause]
	}
	return "via " + string(run.Via)
}

var roleNames = map[model.Role]string{model.Viewer: "Viewer", model.Developer: "Developer", model.Approver: "Approver", model.Admin: "Admin"}

var sourceNames = map[model.Source]string{
	model.FromSchedule: "by the schedule", model.FromOverride: "by an override", model.Parked: "parked", model.External: "by an outside autoscaler",
}

// resourceNames are kept by the end of a type's token.
var resourceNames = map[string]string{
	"workerPool:WorkerPool": "Worker pool", "service:Service": "Service", "cloudrunv2/job:Job": "Job",
	"ServiceIamBinding": "Who may call it", "cloudscheduler/job:Job": "Schedule", "JobIamMember": "Who may start it",
	"secret:Secret": "Secret", "SecretVersion": "Secret's value", "SecretIamMember": "Who may read the secret",
}

func resourceName(typeToken string) string {
	for ending, name := range resourceNames {
		if strings.HasSuffix(typeToken, ending) {
			return name
		}
	}
	return typeToken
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
