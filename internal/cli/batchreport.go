package cli

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/stacks/event"
)

// printChanges shows each item's diff or its problems.
func (b *batch) printChanges() {
	for _, item := range b.items {
		if o := item.outline; o != nil && item.result != resultUnchanged {
			b.printf("%s, from %s", oneLine(item.ref), item.file.Place())
			b.printDiff(o.Diff, o.BaseVersion == 0)
			for _, sentence := range slices.Concat(o.Access, item.verdict()) {
				b.printf("  %s", oneLine(sentence))
			}
			for _, warning := range item.warnings() {
				b.warnf("%s: warning: %s", oneLine(item.ref), oneLine(warning))
			}
		}
		b.printProblems(item)
	}
}

func (b *batch) printProblems(item *batchItem) {
	for _, problem := range item.problems {
		b.warnf("%s", problem)
	}
}

// verdict says in sentences what stands in the way of the item's deployment, and what that would take down.
func (item *batchItem) verdict() []string {
	sentences := verdictOf(item.outline)
	if harm := harmOf(item.outline); harm != "" {
		sentences = append(sentences, "Deploying this will "+harm+".")
	}
	if item.isParked() && item.outline.CostAfter != nil {
		sentences = append(sentences, "It is parked, and stays so. Once resumed, it would cost "+priceText(item.outline.CostAfter, words.Hourly)+" an hour.")
	}
	if item.isDeferred {
		sentences = append(sentences, "It names a stack that is not deployed yet. Its spec has been checked, and it is previewed once that stack is there.")
	}
	return sentences
}

// warnings leaves out the one that the verdict repeats.
func (item *batchItem) warnings() []string {
	return slices.DeleteFunc(slices.Clone(item.outline.Warnings), func(warning string) bool {
		return item.outline.WouldBeRefused != "" && strings.Contains(warning, model.ExcessWarning)
	})
}

func (item *batchItem) isParked() bool {
	return item.existing != nil && item.existing.Capacity != nil && item.existing.Capacity.Source == string(model.Parked)
}

// change sums up in a few of Stoker's own words what an item's deployment does.
func (item *batchItem) change() string {
	switch o := item.outline; {
	case item.result == resultUnchanged:
		return "no change"
	case o == nil || (o.Status != client.Succeeded && !item.isDeferred):
		return "unknown"
	case o.Disruption != "":
		return o.Disruption
	case o.BaseVersion == 0:
		return "create"
	case len(o.Diff) == 0 && o.Changes == (event.Changes{}):
		return "no change at Google"
	default:
		return "update"
	}
}

// prices returns nil if they are not known.
func (item *batchItem) prices() (before, after *client.Cost) {
	if item.outline == nil || item.outline.CostAfter == nil {
		return nil, nil
	}
	if item.isParked() {
		return &item.existing.LiveCost, &item.existing.LiveCost
	}
	return cmp.Or(item.outline.CostBefore, item.outline.CostAfter), item.outline.CostAfter
}

func priceChange(before, after *client.Cost, of func(cost.Estimate) string) string {
	if after == nil {
		return words.Unknown
	}
	return words.FromTo(priceText(before, of), priceText(after, of))
}

// totalPrices returns nil if any item's are not known, since a part would pass for the whole.
func totalPrices(items []*batchItem) (before, after *client.Cost) {
	var befores, afters []client.Cost
	for _, item := range items {
		before, after := item.prices()
		if after == nil {
			return nil, nil
		}
		befores = append(befores, *before)
		afters = append(afters, *after)
	}
	return sumOf(befores), sumOf(afters)
}

// batchLine is an item in the output of --json.
type batchLine struct {
	Stack      string          `json:"stack"`
	File       string          `json:"file"`
	Result     batchResult     `json:"result"`
	Problems   []string        `json:"problems,omitempty"`
	Preview    json.RawMessage `json:"preview,omitempty"`
	Deployment json.RawMessage `json:"deployment,omitempty"`
}

func (b *batch) printSummary() {
	printJSONList(b.screen, b.items, func(item *batchItem) json.RawMessage {
		line, _ := json.Marshal(batchLine{ // It has only text, and JSON that the server has sent.
			Stack: item.ref, File: item.file.Place().String(), Result: item.result, Problems: item.problems,
			Preview: cmp.Or(item.outline, &client.Outline{}).JSON, Deployment: cmp.Or(item.deployment, &client.Outline{}).JSON,
		})
		return line
	})
	rows := [][]string{{"STACK", "CHANGE", "AN HOUR", "RESULT"}}
	for _, item := range b.items {
		before, after := item.prices()
		rows = append(rows, []string{item.ref, item.change(), priceChange(before, after, words.Hourly), words.Status(item.result)})
	}
	b.printf("")
	b.table(rows)
	if before, after := totalPrices(b.items); after != nil {
		b.printf("These specs together: %s an hour, %s a month.", priceChange(before, after, words.Hourly), priceChange(before, after, words.Monthly))
	}
}
