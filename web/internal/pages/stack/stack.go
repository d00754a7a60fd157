// Package stack serves a stack's pages, one for each tab of package stackpage. They show its desired and observed state,
// its revisions, its drift, its history and its spec, and poll to stay up to date. The package also compares and exports
// versions, and destroys, forgets, transfers or releases the stack.
//
// The parts that have forms of their own are the packages below this one: controls, shortcuts, executions and secrets.
package stack

import (
	"cmp"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/internal/fleet/backlogs"
	"github.com/stoker/stoker/internal/fleet/identities"
	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/web/internal/pages/stack/executions"
	"github.com/stoker/stoker/web/internal/portal"
	"github.com/stoker/stoker/web/internal/stackpage"
	"github.com/stoker/stoker/web/internal/ui"
)

// runsInOverview is how many runs the first tab lists.
const runsInOverview = 5

// stackView is a stack with what Google says of its workload now.
type stackView struct {
	stackpage.Frame
	live inventory.Overview
	now  time.Time
	// executions are the newest of a job.
	executions executions.List
	access     identities.StackAccess
	// backlog is nil unless the pool follows one. since is how far back it goes.
	backlog *backlogs.PoolBacklog
	since   string
}

func loadWithWorkload(r *portal.Request) (view stackView, err error) {
	view.now = r.Fleet.Now()
	overview := r.Fleet.Stacks.KnownOverview
	if r.IsUpdate() {
		overview = r.Fleet.Stacks.Overview
	}
	view.live, err = overview(r.Context(), r.Actor, r.Param("env"), r.Param("name"))
	if err != nil {
		return view, err
	}
	view.Frame, err = stackpage.Load(r)
	view.AwaitsGoogle = !r.IsUpdate()
	if err != nil || view.AwaitsGoogle || view.live.Readiness != model.Gone || !view.Observed.Exists {
		return view, err
	}
	// The workload has just vanished. That is recorded now, so that the page does not call it deployed until the next scan.
	view.Stack, err = r.Fleet.Stacks.GetFresh(r.Context(), r.Actor, view.Env, view.Name)
	return view, err
}

// Show serves a stack's first tab.
func Show(r *portal.Request) error {
	view, err := loadWithWorkload(r)
	if err != nil {
		return err
	}
	if view.Shown.Job != nil && view.HasResources {
		view.executions, err = executions.Load(r, view.Stack, runsInOverview)
		if err != nil {
			return err
		}
	}
	view.access, err = r.Fleet.Identities.Get(r.Context(), r.Actor, view.Env, view.Name)
	if err != nil {
		return err
	}
	if view.Autoscaling != nil && view.Shown.FollowsBacklog() {
		view.since = cmp.Or(r.URL.Query().Get("since"), "1h")
		backlog, err := r.Fleet.Backlogs.Get(r.Context(), r.Actor, view.Env, view.Name, view.since)
		if err != nil && !model.Is(err, model.Conflict) { // It may have only just been destroyed.
			return err
		}
		if err == nil {
			view.backlog = &backlog
		}
	}
	return view.RenderLive(r, stackpage.Overview, overviewTab(view))
}

// countSource says what decides the instance count. It is empty unless the observed count is the desired one.
func (v stackView) countSource() string {
	if count := v.Summary.Fact(words.FactInstances); count.Differs() || count.Observed == words.Unknown {
		return ""
	}
	if v.Shown.Job != nil {
		return english.Plural(v.Observed.Executions, "execution", "") + " running"
	}
	return sourceNames[v.Capacity.Source]
}

// lastChange returns the newest of the recent runs that could have changed the cloud, or nil.
func (v stackView) lastChange() *model.Run {
	for i, run := range v.Recent {
		if run.MayHaveWritten && runtype.Of(run).UsesEngine {
			return &v.Recent[i]
		}
	}
	return nil
}

// nextChange is when the schedule next changes the count.
func (v stackView) nextChange() time.Time { return capacity.Next(v.Shown, v.Stack.Stack, v.now) }

// ShowDrift serves the tab of the stack's drift.
func ShowDrift(r *portal.Request) error {
	frame, err := stackpage.Load(r)
	if err != nil {
		return err
	}
	form := ui.NewDriftForm(frame.Reported(), frame.Path()+stackpage.Drift.Suffix, r.Fleet.Now())
	return frame.RenderLive(r, stackpage.Drift, driftTab(frame, form))
}

// ShowHistory serves a page of the stack's runs.
func ShowHistory(r *portal.Request) error {
	frame, err := stackpage.Load(r)
	if err != nil {
		return err
	}
	after := r.URL.Query().Get("after")
	runs, err := r.Fleet.RunLog.List(r.Context(), r.Actor, frame.Env, frame.Name, after, 50)
	if err != nil {
		return err
	}
	return frame.RenderLive(r, stackpage.History, historyTab(frame, runs, after != ""))
}

// ShowSpec serves the latest spec, with the downloads.
func ShowSpec(r *portal.Request) error {
	frame, err := stackpage.Load(r)
	if err != nil {
		return err
	}
	text, textErr := frame.Spec.YAML()
	version, versionErr := r.Fleet.Specs.Version(r.Context(), r.Actor, frame.Env, frame.Name, frame.Version)
	if err := cmp.Or(textErr, versionErr); err != nil {
		return err
	}
	return frame.RenderLive(r, stackpage.Spec, specTab(frame, text, version.Authorship))
}
