package model

import (
	"slices"
	"time"
)

// NoticeType is the kind of event that a notification reports. The values are both stored and sent.
type NoticeType string

// The types.
const (
	NoticeRunFinished     NoticeType = "run.finished"
	NoticeApprovalWanted  NoticeType = "approval.wanted"
	NoticeDriftFound      NoticeType = "drift.found"
	NoticeDriftResolved   NoticeType = "drift.resolved"
	NoticeNotReady        NoticeType = "workload.notReady"
	NoticeExecutionFailed NoticeType = "execution.failed"
	NoticeExpiryNear      NoticeType = "expiry.near"
	// NoticeLoweringOverdue reports that a park or a lower count has failed, or is taking too long.
	NoticeLoweringOverdue NoticeType = "lowering.overdue"
	// NoticeWoken reports that someone has woken a parked stack outside Stoker.
	NoticeWoken NoticeType = "workload.woken"
	NoticeIdle  NoticeType = "gpu.idle"
	// NoticeBacklog reports a problem of a pool that follows a backlog.
	NoticeBacklog NoticeType = "backlog.trouble"
	// NoticeBudgetReached reports 50, 80 or 100 percent of a team's budget. NoticeBudgetForecast reports a forecast above it.
	NoticeBudgetReached  NoticeType = "budget.reached"
	NoticeBudgetForecast NoticeType = "budget.forecast"
	// NoticeSuspensionNear reports that a personal token will be suspended unless its maker signs in.
	NoticeSuspensionNear NoticeType = "token.suspensionNear"
	// NoticeRunFailed is only for a route, which then gets run.finished for the runs that failed or were interrupted.
	NoticeRunFailed NoticeType = "run.failed"
	// NoticeRunUpdated brings a run's message in Slack up to date. No route asks for it.
	NoticeRunUpdated NoticeType = "run.updated"
)

// NoticeTypes lists those that a route can ask for.
var NoticeTypes = []NoticeType{
	NoticeRunFinished, NoticeRunFailed, NoticeApprovalWanted, NoticeDriftFound, NoticeDriftResolved,
	NoticeNotReady, NoticeExecutionFailed, NoticeExpiryNear, NoticeLoweringOverdue, NoticeWoken,
	NoticeIdle, NoticeBacklog, NoticeBudgetReached, NoticeBudgetForecast, NoticeSuspensionNear,
}

// Route sends some notifications to one target.
type Route struct {
	Name string
	// An empty list matches every team, environment or type.
	Teams, Envs []string
	Types       []NoticeType
	// Slack is a channel. It is empty for a webhook.
	Slack string
}

// Covers tells whether the route is for a team's stacks in an environment.
func (r Route) Covers(team, env string) bool { return allows(r.Teams, team) && allows(r.Envs, env) }

// Wants tells whether the route is for a type.
func (r Route) Wants(kind NoticeType) bool { return allows(r.Types, kind) }

func allows[T comparable](list []T, item T) bool {
	return len(list) == 0 || slices.Contains(list, item)
}

// Notified records which notifications were sent about a stack, so that none is sent twice. Its JSON is stored.
type Notified struct {
	// Paths are the fields that were reported as drifted, and Cost is the highest hourly cost that was reported for
	// them.
	Paths     []string  `json:"paths,omitempty"`
	Cost      float64   `json:"cost,omitempty"`
	NotReady  bool      `json:"notReady,omitempty"`
	Execution string    `json:"execution,omitempty"`
	Expiry    time.Time `json:"expiry,omitzero"`
	Overdue   bool      `json:"overdue,omitempty"`
	// Woken means that the parked stack is awake. WokenAt is when that was last reported.
	Woken   bool      `json:"woken,omitempty"`
	WokenAt time.Time `json:"wokenAt,omitzero"`
	// Idle is when the idle GPUs that were last reported had been found.
	Idle time.Time `json:"idle,omitzero"`
	// Backlog is the last problem of the autoscaler's that was reported. BacklogSince is when it had begun.
	Backlog      BacklogProblem `json:"backlog,omitempty"`
	BacklogSince time.Time      `json:"backlogSince,omitzero"`
}

// CatchUp returns the notifications that are due about a stack, and records them as sent.
func (n *Notified) CatchUp(s Stack, now time.Time) (news []NoticeType) {
	if e := s.Expiry; e != nil && e.Near && !e.Due(now) && !e.At.Equal(n.Expiry) &&
		s.HasResources && (e.Action != ExpiryParks || s.Intent != IntentParked) {
		news = append(news, NoticeExpiryNear)
		n.Expiry = e.At
	}
	if s.Idle != nil && !s.Idle.FoundAt.Equal(n.Idle) {
		news = append(news, NoticeIdle)
		n.Idle = s.Idle.FoundAt
	}
	// A shortage comes and goes with each burst.
	if t := s.BacklogTrouble(); t != nil && (t.Problem != n.Backlog || t.Since.Sub(n.BacklogSince) >= time.Hour) {
		news = append(news, NoticeBacklog)
		n.Backlog = t.Problem
		n.BacklogSince = t.Since
	}
	news = append(news, n.catchUpOnLowering(s, now)...)
	d := s.Drift
	if !s.ShouldExist() {
		d = Drift{}
	} else if status := d.Status(); status == DriftUnknown || status == DriftUnchecked {
		return news
	}
	// Drift is reported again only for a new field or a higher cost. Otherwise a count that an autoscaler moves would
	// be reported on every scan.
	paths := Paths(d.Open())
	wasReported := Among(n.Paths)
	cost := d.CostChange.Largest()
	switch {
	case len(paths) == 0 && len(n.Paths) > 0:
		news = append(news, NoticeDriftResolved)
		n.Cost = 0
	case len(paths) > 0 && (cost > n.Cost || slices.ContainsFunc(paths, func(path string) bool { return !wasReported(path) })):
		news = append(news, NoticeDriftFound)
		n.Cost = max(n.Cost, cost)
	}
	n.Paths = paths

	notReady := d.Trouble != nil && d.Trouble.Problem == NotReady
	if notReady && !n.NotReady {
		news = append(news, NoticeNotReady)
	} else if d.Trouble != nil && !notReady && d.Trouble.Execution != n.Execution {
		news = append(news, NoticeExecutionFailed)
		n.Execution = d.Trouble.Execution
	}
	n.NotReady = notReady
	return news
}

func (n *Notified) catchUpOnLowering(s Stack, now time.Time) (news []NoticeType) {
	// An outside autoscaler wakes a pool again and again.
	const betweenWakings = time.Hour
	if s.Lowering.IsOverdue() && !n.Overdue {
		news = append(news, NoticeLoweringOverdue)
	}
	n.Overdue = s.Lowering.IsOverdue()
	if s.Woken() && !n.Woken && now.Sub(n.WokenAt) >= betweenWakings {
		news = append(news, NoticeWoken)
		n.WokenAt = now
	}
	n.Woken = s.Woken()
	return news
}
