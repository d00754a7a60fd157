package slack

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/wire"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/kinds"
)

const (
	stacksListed = 40
	spendDays    = 30
	longestScan  = 5 * time.Minute
)

func (a *App) stackLink(env, name string) markup {
	return a.page(words.StackPath(env, name), env+"/"+name)
}

func gpus(f model.Footprint) string { return words.Range(f.GPUsMin, f.GPUsMax, strconv.Itoa) }

func (a *App) stackLine(s inventory.Stack) markup {
	state := s.Summary.State
	status := words.Status(state)
	line := format("*%s* · %s · GPUs: %s · %s an hour", a.stackLink(s.Env, s.Name), status, gpus(s.Footprint), words.Hourly(s.LiveCost))
	if state == words.StateUnknown {
		line = format("*%s* · %s · Stoker has no answer from Google yet", a.stackLink(s.Env, s.Name), status)
	}
	if s.LiveCost.Unpriced {
		line = format("*%s* · %s · %s · %s", a.stackLink(s.Env, s.Name), status, kinds.Of(s.Spec.Kind).Title, words.NoPrice)
	}
	if s.NeedsAttention() {
		line += " · :warning: needs attention"
	}
	return line
}

func (a *App) addStacks(ctx context.Context, reply *message, actor model.Actor, query inventory.Query, none markup) (*message, error) {
	query.Limit = stacksListed
	page, err := a.fleet.Stacks.List(ctx, actor, query)
	var lines []markup
	for _, stack := range page.Items {
		lines = append(lines, a.stackLine(stack)+differences(stack))
	}
	if lines == nil {
		lines = []markup{none}
	} else if page.Next != "" {
		reply.footer = format("There are more. Use `/stoker list SEARCH`, or %s.", a.page("/", "the portal"))
	}
	return reply.add(lines...), err
}

func (a *App) list(ctx context.Context, c call) (*message, error) {
	return a.addStacks(ctx, say(), c.actor, inventory.Query{Search: bare(strings.Join(c.args, " "))}, "None of your teams has such a stack.")
}

func (a *App) totals(ctx context.Context, actor model.Actor) (*message, error) {
	totals, err := a.fleet.Stacks.Totals(ctx, actor)
	price := totals.Footprint.Estimate()
	return say(format("*%s of %s deployed* · GPUs: %s · %s an hour · %s a month%s",
		totals.Live, english.Plural(totals.Stacks, "stack", ""), gpus(totals.Footprint),
		words.Hourly(price), words.Monthly(price), words.UnpricedNote(totals.Unpriced))), err
}

func (a *App) status(ctx context.Context, c call) (*message, error) {
	if c.stack != nil {
		reply := a.statusOf(*c.stack)
		return reply, a.addBacklog(ctx, reply, c.actor, *c.stack)
	}
	reply, err := a.totals(ctx, c.actor)
	if err != nil {
		return nil, err
	}
	if awaiting, err := a.fleet.Approvals.InboxSize(ctx, c.actor); err != nil {
		return nil, err
	} else if awaiting > 0 {
		reply.add(format("%s: %s", a.page("/approvals", "Awaiting approval"), awaiting))
	}
	return a.addStacks(ctx, reply, c.actor, inventory.Query{NeedAttention: true}, "No stack needs attention.")
}

func (a *App) statusOf(s inventory.Stack) *message {
	lines := []markup{a.stackLine(s), format("Team %s · %s · latest version %s", s.Team, s.Spec.Region, s.Version)}
	if s.AppliedVersion > 0 && s.AppliedVersion != s.Version {
		lines[1] += format(", applied version %s", s.AppliedVersion)
	}
	lines = append(lines, factLines(s)...)
	if address := s.Outputs["url"]; address != "" && !s.Observed.Gone() {
		lines = append(lines, link(address, address))
	}
	if s.Pin.IsCanary() {
		lines = append(lines, format("A canary has %s%%, and %s the rest", s.Pin.Percent, code(s.Pin.Revision)))
	} else if s.Pin != nil {
		lines = append(lines, format("Rolled back to %s by %s", code(s.Pin.Revision), s.Pin.By))
	}
	if s.Override != nil {
		lines = append(lines, format("Scaled to %s by %s until %s", s.Override.Instances, s.Override.By, moment(s.Override.Until)))
	}
	if s.Hold.IsBySystem() {
		lines = append(lines, format("On hold by %s. %s %s", s.Hold.By, s.Hold.Reason, words.HoldEffect(false)))
	} else if s.Hold != nil {
		lines = append(lines, format("On hold by %s until %s. %s", s.Hold.By, moment(s.Hold.Until), s.Hold.Reason))
	}
	reply := say(lines...)
	a.addWarnings(reply, s)
	for _, reason := range s.Identity.OutOfDateReasons() {
		reply.add(format(":warning: %s", reason))
	}
	if s.Expiry != nil {
		a.addExpiry(reply, s.Ref(), *s.Expiry)
	}
	a.addFinding(reply, s.Ref(), wire.FindingOf(s.Drift))
	return reply
}

func (a *App) cost(ctx context.Context, c call) (*message, error) {
	if s := c.stack; s != nil && s.Cost.Unpriced {
		return say(a.stackLine(*s)), nil
	} else if s != nil {
		return say(a.stackLine(*s), format("A month, as it runs now: %s", s.Summary.State.Price(s.LiveCost, words.Monthly)),
			format("Its latest version, %s: %s an hour, %s a month", s.Version, words.Hourly(s.Cost), words.Monthly(s.Cost))).priced(), nil
	}
	reply, err := a.totals(ctx, c.actor)
	if err != nil {
		return nil, err
	}
	_, days, err := a.fleet.Stacks.Spend(ctx, c.actor, spendDays)
	teams := model.SpendByTeam(days)
	var lines []markup
	for _, team := range slices.Sorted(maps.Keys(teams)) {
		lines = append(lines, format("Team %s: %s in the last %s days", team, words.Range(teams[team].Least, teams[team].Most, words.Dollars), spendDays))
	}
	return reply.add(lines...).priced(), err
}

func (m *message) priced() *message {
	m.footer = "Estimates, at Google's list prices."
	return m
}

func (a *App) drift(ctx context.Context, c call) (*message, error) {
	var target model.RunTarget
	if c.stack != nil {
		target = c.target()
	}
	scan, err := a.fleet.Scans.Request(ctx, c.actor, target.Env, target.Name)
	if err == nil {
		scan, err = a.fleet.Scans.Await(ctx, c.actor, scan.ID, time.After(longestScan))
	}
	if err != nil {
		return nil, err
	}
	if !scan.Status.Ended() {
		return say(format("The scan has not ended yet. Its findings will be %s.", a.page("/drift", "in the portal"))), nil
	}
	report, reply := scan.Report, say()
	reply.footer = format("%s checked, %s skipped while Stoker changed them · %s",
		english.Plural(report.Total(), "stack", ""), len(report.Skipped), a.page("/drift", "Open in Stoker"))
	for _, s := range report.Stacks {
		a.addFinding(reply, s.Ref(), wire.FindingOf(s.Drift))
	}
	for _, u := range report.Unreadable {
		reply.add(format(":grey_question: %s in %s could not be read: %s", u.Env, u.Region, u.Message))
	}
	for _, u := range report.Unmanaged {
		reply.add(format(":warning: %s in %s, %s, belongs to no stack, and costs %s an hour.",
			code(u.ResourceName), u.Env, u.Region, words.Hourly(u.Footprint.Estimate())))
	}
	if len(reply.sections) == 0 && report.Total() > 0 {
		reply.add(":white_check_mark: No drift.")
	} else if len(reply.sections)+len(report.DeepOnly) == 0 {
		reply.add("There was nothing to check.")
	}
	var unread []markup
	for _, s := range report.DeepOnly {
		unread = append(unread, format("Only a deep check reads %s, and this is as of the last. Start one on its page.", a.stackLink(s.Env, s.Name)))
	}
	if unread != nil {
		reply.add(unread...)
	}
	return reply, nil
}
