package runs

import (
	"slices"
	"time"

	"github.com/stoker/stoker/internal/fleet/runlog"

	"github.com/stoker/stoker/internal/fleet/approvals"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
	"github.com/stoker/stoker/web/internal/ui"
)

// runView is a run as its events so far describe it.
type runView struct {
	model.Run
	steps       []stepView
	diagnostics []event.Diagnostic
	lastEvent   int

	// outline compares the run's version with the one that it started from, or until it starts with the one that is
	// applied. It is zero for a run that changes no version, and for one that ended before it started.
	outline runlog.Outline
	// git is known even for a run that never started.
	git *model.GitOrigin
	// costBefore and costAfter are the outline's.
	costBefore, costAfter cost.Estimate
	// isRepeat means that the user has just asked for this run again, after it had ended.
	isRepeat bool
	// request is set while the run awaits approval.
	request approvals.Request
}

// Type is the run's.
func (v *runView) Type() *runtype.Type { return runtype.Of(v.Run) }

type stepView struct {
	event.Step
	started, finished time.Time
}

// apply adds the next events to the view. It returns the log lines of those whose id is greater than logAfter.
func (v *runView) apply(events []model.Event, logAfter int) (log []string) {
	for _, e := range events {
		v.lastEvent = e.ID
		switch e.Type {
		case event.TypeStepStarted:
			v.steps = append(v.steps, stepView{Step: *e.Step, started: e.Time})
		case event.TypeStepFinished:
			if at := slices.IndexFunc(v.steps, func(s stepView) bool { return s.Number == e.Step.Number }); at >= 0 {
				v.steps[at].Step = *e.Step
				v.steps[at].finished = e.Time
			}
		case event.TypeDiagnostic:
			// The engine's errors are left out, because the run's own error sums them up and the log has them in full.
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

// canDeploy tells whether a click on Deploy could work, as far as Stoker knows.
func (v *runView) canDeploy() bool {
	return runtype.IsDeployable(v.Run) && v.outline.Spent == "" && v.outline.Obstacle == nil && !v.outline.NeedsRebuild
}

// remedies has no links for a proposal, which is not in the stack's form.
func (v *runView) remedies() ui.Remedies {
	if v.Proposal != nil {
		return ui.Remedies{}
	}
	return ui.EditRemedies(v.Env, v.StackName)
}

// repeatedPreview is the id that a new preview takes its proposal from, if there is one.
func (v *runView) repeatedPreview() string {
	if v.Proposal != nil {
		return v.ID
	}
	return ""
}

func (v *runView) isReadOnly() bool {
	return v.Type().Refreshes || v.Type().ChecksDrift
}

// shownSteps leaves out the refresh steps that found no change, unless reading is all that the run does.
func (v *runView) shownSteps() []stepView {
	return slices.DeleteFunc(slices.Clone(v.steps), func(s stepView) bool {
		uneventful := !s.finished.IsZero() && !s.Failed && !s.Gone && len(s.Changes) == 0
		return s.Op == event.OpRefresh && !v.isReadOnly() && uneventful
	})
}

func (v *runView) stepLabel(s stepView) ui.Label {
	verbs := ui.StepVerbs[s.Op]
	switch {
	case s.Failed:
		return ui.Label{Text: "Failed", Tone: ui.Bad}
	case s.finished.IsZero() && v.Status.Ended():
		return ui.Label{Text: "Did not finish", Tone: ui.Warn}
	case s.finished.IsZero() && v.Type().Previews:
		return ui.Label{Text: "Checking", Tone: ui.Busy}
	case s.finished.IsZero():
		return ui.Label{Text: verbs.Doing, Tone: ui.Busy}
	case s.Gone:
		return ui.Label{Text: "Found deleted", Tone: ui.Warn}
	case s.Op == event.OpRefresh && len(s.Changes) > 0:
		return ui.Label{Text: "Found changed", Tone: ui.Warn}
	case s.Op == event.OpRefresh || s.Op == event.OpSame:
		return ui.Label{Text: verbs.Done, Tone: ui.Idle}
	case v.Type().Previews:
		return ui.Label{Text: verbs.Planned, Tone: ui.Planned}
	default:
		return ui.Label{Text: verbs.Done, Tone: ui.Good}
	}
}

func (s stepView) rows() []spec.Change {
	rows := make([]spec.Change, len(s.Changes))
	for i, change := range s.Changes {
		rows[i] = spec.Change(change)
	}
	return rows
}

func (v *runView) costChange() string {
	change := v.costAfter.MonthlyMax - v.costBefore.MonthlyMax
	switch {
	case v.costAfter.Unpriced:
		return ""
	case change > 0:
		return "up to " + words.Dollars(change) + " more a month"
	case change < 0:
		return "up to " + words.Dollars(-change) + " less a month"
	default:
		return words.Monthly(v.costAfter) + " a month"
	}
}
