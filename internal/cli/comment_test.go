package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/specfiles"
	"github.com/stoker/stoker/stacks/event"
)

func previewed(name string, diff ...event.PropertyChange) *batchItem {
	outline := &client.Outline{
		Run: client.Run{ID: "abcdefghijklmnop", Status: client.Succeeded}, BaseVersion: 1, Diff: diff,
		CostBefore: &client.Cost{HourlyMin: 1, HourlyMax: 1}, CostAfter: &client.Cost{HourlyMin: 2, HourlyMax: 2},
	}
	return &batchItem{target: target{ref: "prod/" + name}, outline: outline, result: resultChecked}
}

func rendered(t *testing.T, comment string) string {
	t.Helper()
	var page strings.Builder
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(comment), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestUsersTextStaysTextInAComment(t *testing.T) {
	t.Parallel()
	const hostile = "\n```\r```\r\n````\n/approve MARK @everyone <img src=x> [a](https://evil.invalid) | `` <!-- "
	item := previewed("chat", event.PropertyChange{Path: "labels." + hostile, Old: new(hostile), New: new(hostile)})
	item.outline.Warnings = []string{hostile}
	item.outline.Access = []string{hostile}
	item.outline.WouldNeedApproval = []string{hostile}
	item.outline.Disruption = "replace"
	broken := &batchItem{target: target{ref: "prod/" + hostile}, result: resultFailed, problems: []string{hostile}}

	page := rendered(t, commentOn([]*batchItem{item, broken}, "https://stoker.invalid"))
	outside := regexp.MustCompile(`(?s)<pre>.*?</pre>`).ReplaceAllString(page, "")
	if strings.Contains(outside, "MARK") || strings.Contains(page, "<img") || strings.Count(page, "<a ") != 1 || strings.Count(page, "<pre>") != 2 {
		t.Errorf("the text got out:\n%s", page)
	}
	for _, text := range []string{"<td>$1.00 → $2.00</td>", "<strong>would replace the workload</strong>", "<strong>needs approval</strong>", "<strong>has faults</strong>"} {
		if !strings.Contains(outside, text) {
			t.Errorf("the comment lacks %s:\n%s", text, page)
		}
	}
	if strings.Contains(page, "At list price") {
		t.Error("a total is given although one price is unknown")
	}
}

func TestSecretsStayOutOfAComment(t *testing.T) {
	t.Parallel()
	specs, err := specfiles.Read(specfiles.File{Path: "chat.yaml", Text: []byte("containers: [{env: {MODEL: large}, args: [a, b]}]")})
	for _, assignment := range []string{"containers[0].env.FROM_CI=x", "containers[0].args[1]=x", "scaling.max=7"} {
		err = cmp.Or(err, specfiles.Set(specs, assignment))
	}
	if err != nil {
		t.Fatal(err)
	}
	var diff []event.PropertyChange
	for path, value := range map[string]string{ //nolint:gosec // They are made up.
		"containers[0].env.FROM_CI": "hunter2", "containers[0].args": `["a","hunter2"]`, "containers[0].env.DB_PASSWORD": "hunter2",
		"containers[0].command": `["serve","--api-key=hunter2"]`, "containers[0].env.DB": "postgres://app:hunter2@db/app",
		"containers[0].env.MODEL": "large", "scaling.max": "7",
	} {
		diff = append(diff, event.PropertyChange{Path: path, Old: &value, New: &value})
	}
	item := previewed("chat", diff...)
	item.file = specs[0]
	comment := commentOn([]*batchItem{item}, "https://stoker.invalid")
	if strings.Contains(comment, "hunter2") || !strings.Contains(comment, "MODEL: large") || !strings.Contains(comment, "scaling.max: 7") {
		t.Error(comment)
	}
}

func TestACommentFitsGitHubsLimitAndKeepsWhatMatters(t *testing.T) {
	t.Parallel()
	long := event.PropertyChange{Path: "containers[0].image", Old: new(strings.Repeat("é", 4000)), New: new(strings.Repeat("語", 4000))}
	for _, stacks := range []int{1, 7, 60, specfiles.MaxSpecs} {
		var items []*batchItem
		for i := range stacks {
			items = append(items, previewed(fmt.Sprintf("%063d", i), slices.Repeat([]event.PropertyChange{long}, 100)...))
		}
		items[stacks-1].outline.WouldBeRefused = "The last is over its budget."
		comment := commentOn(items, "https://stoker.invalid")
		isWhole := utf8.ValidString(comment) && strings.Count(comment, "```")%2 == 0
		if len(comment) > 65_536 || !isWhole || !strings.Contains(comment, "There is no room for") || !strings.Contains(comment, "over its budget") {
			t.Errorf("%d stacks make %d bytes:\n%.3000s", stacks, len(comment), comment)
		}
	}
}

func TestACommentHidesWhatAnotherJobMayHaveSet(t *testing.T) {
	t.Parallel()
	item := previewed("chat",
		event.PropertyChange{Path: "containers[0].env.LICENSE", Old: new("hunter2")},
		event.PropertyChange{Path: "containers[0].args", Old: new(`["hunter2"]`), New: new(`["serve"]`)},
		event.PropertyChange{Path: "scaling.max", Old: new("3"), New: new("4")})
	comment := commentOn([]*batchItem{item}, "https://stoker.invalid")
	if strings.Contains(comment, "hunter2") || !strings.Contains(comment, `["serve"]`) || !strings.Contains(comment, "- scaling.max: 3") {
		t.Error(comment)
	}
}

func TestACommentPricesAParkedStackAsParkedAndSaysARefusalOnce(t *testing.T) {
	t.Parallel()
	item := previewed("chat")
	item.existing = &client.Stack{Capacity: &client.Capacity{Source: string(model.Parked)}}
	item.outline.WouldBeRefused = "The quota is full."
	item.outline.Warnings = []string{model.ExcessWarning + "The quota is full."}
	comment := commentOn([]*batchItem{item}, "https://stoker.invalid")
	if strings.Contains(comment, "→") || !strings.Contains(comment, "Once resumed, it would cost $2.00") || strings.Count(comment, "The quota is full.") != 1 {
		t.Error(comment)
	}
	if !(&batch{items: []*batchItem{item}}).hasRefusal() {
		t.Error("the command would exit 0")
	}
}
