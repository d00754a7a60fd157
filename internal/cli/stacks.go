package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/programs/spec"
)

type listCommand struct {
	Search string      `arg:"" optional:"" help:"A part of env/name."`
	Team   string      `help:"Only this team's."`
	Remote remoteFlags `embed:""`
}

func (c listCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.connect(shell, func(s *session) error {
		stacks, err := s.Stacks(ctx, c.Search, c.Team)
		if err != nil {
			return err
		}
		stacks = slices.DeleteFunc(stacks, func(stack *client.Stack) bool { return s.env != "" && stack.Env != s.env })
		printJSONList(s.screen, stacks, func(stack *client.Stack) json.RawMessage { return stack.JSON })
		rows := [][]string{{"STACK", "KIND", "TEAM", "STATUS", "GPU", "AN HOUR", "DRIFT", "INSTANCES", "AS OF", "GPU USE"}}
		for _, stack := range stacks {
			rows = append(rows, []string{
				stack.Ref(), string(stack.Spec.Kind), stack.Team, words.Status(stack.Summary.State), factText(stack, words.FactGPU),
				priceNow(stack, words.Hourly), driftOf(stack), factText(stack, words.FactInstances), observedAt(stack), gpuUseOf(stack),
			})
		}
		s.table(rows)
		return nil
	})
}

// factText is empty if the stack's summary does not have the fact.
func factText(stack *client.Stack, name string) string {
	for _, fact := range stack.Summary.Facts {
		if fact.Name == name {
			return words.Fact(fact).String()
		}
	}
	return ""
}

func priceNow(stack *client.Stack, format func(cost.Estimate) string) string {
	return words.State(stack.Summary.State).Price(cost.Estimate(stack.LiveCost), format)
}

func gpuUseOf(stack *client.Stack) string {
	if stack.GPUUtilization == nil {
		return ""
	}
	if stack.Idle != nil {
		return words.Percent(*stack.GPUUtilization) + ", idle"
	}
	return words.Percent(*stack.GPUUtilization)
}

// driftOf returns the stack's drift status. While the stack's state is unknown, as after a restore, an old finding
// would mislead.
func driftOf(stack *client.Stack) string {
	if words.State(stack.Summary.State) == words.StateUnknown {
		return words.Unknown
	}
	return stack.Drift.Status
}

// observedAt is empty while nothing is known.
func observedAt(stack *client.Stack) string {
	switch o := stack.Observed; {
	case o == nil:
		return ""
	case o.Changing:
		return timeText(o.At) + ", changing"
	default:
		return timeText(o.At)
	}
}

func (s *screen) printWarnings(stack *client.Stack) {
	for _, warning := range stack.Summary.Warnings {
		s.warnf("warning: %s", oneLine(warning))
	}
	if o := stack.Observed; o != nil && o.Executions > 0 && len(stack.Summary.Warnings) > 0 {
		s.warnf("To stop them, run stoker cancel-executions %s.", stack.Ref())
	}
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return "unknown"
	}
	return t.Local().Format("2006-01-02 15:04 MST")
}

func timeIfAny(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return timeText(t)
}

func dateIfAny(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateOnly)
}

type getCommand struct {
	Stack  string      `arg:"" predictor:"stack" help:"As in prod/chat, or chat if only one environment has it."`
	Spec   bool        `help:"Print only its latest spec, as up -f takes it."`
	Remote remoteFlags `embed:""`
}

func (c getCommand) Run(ctx context.Context, shell *Shell) error {
	return c.Remote.withStack(ctx, shell, c.Stack, func(s *session, stack *client.Stack) error {
		if c.Spec {
			return s.printSpec(stack.Spec)
		}
		s.printJSON(stack.JSON)
		s.table(factsOf(stack))
		s.printWarnings(stack)
		s.printOutOfDate(stack)
		s.printBacklogTrouble(stack)
		s.printFinding(stack.Ref(), stack.Drift)
		return nil
	})
}

func (s *screen) printSpec(written spec.Spec) error {
	if s.json {
		return json.NewEncoder(s.shell.Out).Encode(written)
	}
	text, err := written.YAML()
	if err != nil {
		return err
	}
	return s.printFile(text)
}

func (s *screen) printFile(text string) error {
	if s.terminal != nil { // A file must get it unchanged.
		text = printable(text)
	}
	_, err := fmt.Fprint(s.shell.Out, text)
	return err
}

func factsOf(stack *client.Stack) [][]string {
	facts := [][]string{
		{"Stack", stack.Ref()}, {"Team", stack.Team}, {"Status", words.Status(stack.Summary.State)},
		{"Kind", string(stack.Spec.Kind)}, {"Region", stack.Spec.Region},
		{"Latest version", strconv.Itoa(stack.Version)}, {"Applied version", strconv.Itoa(stack.AppliedVersion)},
		{"Cost now", priceNow(stack, words.Prices)}, {"Drift", driftOf(stack)},
	}
	add := func(name, format string, args ...any) {
		facts = append(facts, []string{name, fmt.Sprintf(format, args...)})
	}
	if stack.Observed != nil {
		add("Read from Google", "%s", observedAt(stack))
	}
	for _, sent := range stack.Summary.Facts {
		fact := words.Fact(sent)
		isAsSet := fact.Name == words.FactInstances && !fact.Differs() && fact.Observed != words.Unknown
		if isAsSet && stack.Capacity != nil && stack.Spec.Kind != spec.KindJob {
			add(fact.Title(), "%s (%s)", fact, stack.Capacity.Source)
		} else {
			add(fact.Title(), "%s", fact)
		}
	}
	if o := stack.Observed; o != nil && o.Executions > 0 {
		add("Executions", "%d running", o.Executions)
	}
	if cluster := stack.Spec.EdgeCluster; cluster != nil {
		for _, pool := range cluster.NodePools {
			add("Desired node pool", "%s: %d in %s", pool.Name, *pool.NodeCount, pool.NodeLocation)
		}
	}
	if stack.GPUUtilization != nil {
		add("GPU use", "%s", gpuUseOf(stack))
	}
	if idle := stack.Idle; idle != nil {
		add("Idle", "since %s, which has cost %s", timeText(idle.Since), words.Dollars(idle.Dollars))
		if !idle.SwitchOffAt.IsZero() {
			add("Switched off at", "%s", timeText(idle.SwitchOffAt))
		}
	}
	if o := stack.Override; o != nil {
		add("Override", "%d until %s", o.Instances, timeText(o.Until))
	}
	if p := stack.Pin; p != nil && p.Canary > 0 {
		add("Canary", "%d%%; %s has the rest", p.Canary, p.Revision)
	} else if p != nil {
		add("Rolled back", "to %s", p.Revision)
	}
	if h := stack.Hold; h != nil && h.Until.IsZero() {
		add("Hold", "by %s. %s %s", h.By, h.Reason, words.HoldEffect(false))
	} else if h != nil {
		add("Hold", "by %s until %s. %s", h.By, timeText(h.Until), h.Reason)
	}
	if e := stack.Expiry; e != nil {
		add("Expiry", "%s at %s", e.Action, timeText(e.At))
	}
	if stack.Temporary {
		add("Temporary", "it is forgotten an hour after it is destroyed")
	}
	if stack.Git != nil {
		add("From git", "%s", gitText(stack.Git))
	}
	if h := stack.Drift.Health; h != nil {
		add("Health", "%s: %s", h.Problem, h.Message)
	}
	if address := stack.Outputs["url"]; address != "" && stack.Status != "missing" {
		add("URL", "%s", address)
	}
	return facts
}
