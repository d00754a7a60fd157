package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"

	"github.com/stoker/stoker/internal/cost"
	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/stacks/event"
)

// runView is a run as its events so far describe it.
type runView struct {
	model.Run
	steps       []stepView
	diagnostics []event.Diagnostic
	lastEvent   int

	// specChanges, costBefore and costAfter compare the run's version with the one that it started from.
	specChanges           []changeRow
	costBefore, costAfter cost.Estimate
	// url is the service's, while this run's version is the deployed one.
	url string
	// request is set while the run awaits approval.
	request fleet.Request
}

type stepView struct {
	event.Step
	started, finished time.Time
}

// apply takes the next events, and returns their log lines from after an id.
func (v *runView) apply(events []model.Event, logAfter int) (log []string) {
	for _, e := range events {
		v.lastEvent = e.ID
		switch e.Type {
		case event.TypeStepStarted:
			v.steps = append(v.steps, stepView{Step: *e.Step, started: e.Time})
		case event.TypeStepFinished:
			if at := slices.IndexFunc(v.steps, func(s stepView) bool { return s.Number == e.Step.Number }); at >= 0 {
				v.steps[at].Step, v.steps[at].finished = *e.Step, e.Time
			}
		case event.TypeDiagnostic:
			// The run's own error has the gist of the engine's; they are in the log in full.
			if e.Diagnostic.Severity != event.SeverityError && !slices.Contains(v.diagnostics, *e.Diagnostic) {
				v.diagnostics = append(v.diagnostics, *e.Diagnostic)
			}
		case event.TypeLog:
			if e.ID > logAfter {
				log = append(log, e.Line+"\n")
			}
		default:
		}
	}
	return log
}

func runTitle(run model.Run) string {
	switch {
	case run.Cause == model.CauseRevert:
		return "Revert drift"
	case run.Cause == model.CauseAdopt:
		return "Adopt drift"
	case run.Cause == model.CauseAccept:
		return "Accept drift until " + run.Order.Until.Format("Jan 2, 15:04 UTC")
	case run.Parks():
		return "Park"
	case run.Cause == model.CauseResume:
		return "Resume"
	case run.Cause == model.CauseOverride:
		return fmt.Sprintf("Scale to %d for %s", run.Order.Instances, str2duration.String(run.Order.For))
	case run.Cause == model.CauseScale:
		return fmt.Sprintf("Scale to %d", run.Order.Instances)
	case run.Operation == model.OpScale && run.Capacity.Source == model.Parked:
		return "Park"
	case run.Operation == model.OpScale && run.Capacity.Source != "":
		return fmt.Sprintf("Scale to %s", run.Capacity)
	case run.Operation == model.OpPreview || run.Operation == model.OpUp:
		return fmt.Sprintf("%s version %d", operationNames[run.Operation], run.Version)
	default:
		return operationNames[run.Operation]
	}
}

// priced tells whether the run goes from one version's price to another's.
func (v *runView) priced() bool { return v.Operation != model.OpRefresh && !v.FromApplied() }

func (v *runView) reads() bool {
	return v.Operation == model.OpRefresh || v.Operation == model.OpDrift
}

// shownSteps leaves out the refresh that begins a run, once it has found nothing.
func (v *runView) shownSteps() []stepView {
	return slices.DeleteFunc(slices.Clone(v.steps), func(s stepView) bool {
		uneventful := !s.finished.IsZero() && !s.Failed && !s.Gone && len(s.Changes) == 0
		return s.Op == event.OpRefresh && !v.reads() && uneventful
	})
}

var stepWords = map[event.Op]struct{ planned, doing, done string }{
	event.OpCreate:         {"Will be created", "Creating", "Created"},
	event.OpUpdate:         {"Will be updated in place", "Updating", "Updated"},
	event.OpDelete:         {"Will be deleted", "Deleting", "Deleted"},
	event.OpReplace:        {"Will be replaced", "Replacing", "Replaced"},
	event.OpDeleteReplaced: {"The old one will be deleted", "Deleting the old one", "Old one deleted"},
	event.OpRefresh:        {"No change", "Reading", "No change"},
	event.OpSame:           {"No change", "Checking", "No change"},
}

func (v *runView) stepLabel(s stepView) label {
	words := stepWords[s.Op]
	switch {
	case s.Failed:
		return label{"Failed", toneBad}
	case s.finished.IsZero() && v.Status.Ended():
		return label{"Did not finish", toneWarn}
	case s.finished.IsZero() && v.Operation == model.OpPreview:
		return label{"Checking", toneBusy}
	case s.finished.IsZero():
		return label{words.doing, toneBusy}
	case s.Gone:
		return label{"Found deleted", toneWarn}
	case s.Op == event.OpRefresh && len(s.Changes) > 0:
		return label{"Found changed", toneWarn}
	case s.Op == event.OpRefresh || s.Op == event.OpSame:
		return label{words.done, toneIdle}
	case v.Operation == model.OpPreview:
		return label{words.planned, tonePlan}
	default:
		return label{words.done, toneGood}
	}
}

// secretOfStep names the stored secret that a step is for, if it is for one.
func secretOfStep(step string) string {
	_, name, _ := strings.Cut(step, ":")
	return name
}

func (s stepView) rows() []changeRow {
	rows := make([]changeRow, len(s.Changes))
	for i, change := range s.Changes {
		rows[i] = changeRow(change)
	}
	return rows
}

// deployable tells whether the run is a preview worth applying. One with no changes still is if it
// would make a new version the deployed one.
func (v *runView) deployable() bool {
	return v.Operation == model.OpPreview && v.Status == model.RunSucceeded && !v.LogExpired && (v.Changes != event.Changes{} || v.Version != v.BaseVersion)
}

func (v *runView) costChange() string {
	switch change := v.costAfter.MonthlyMax - v.costBefore.MonthlyMax; {
	case change > 0:
		return "up to " + dollars(change) + " more a month"
	case change < 0:
		return "up to " + dollars(-change) + " less a month"
	default:
		return monthly(v.costAfter) + " a month"
	}
}
