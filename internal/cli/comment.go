package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/programs/spec"
)

// This file writes a preview as a pull request's comment. Users' text is only ever put in a fenced block, after a prefix
// and with its line breaks escaped. It cannot end the block, so it makes no link, mention or command.

const (
	// maxCommentBytes leaves room for a heading below GitHub's limit of 65,536 characters. GitLab's is higher.
	maxCommentBytes = 60_000
	maxCommentLine  = 500
	// minDetailBytes is the least that is worth giving to a stack's details.
	minDetailBytes = 1000
	hiddenValue    = "[hidden]"
)

// printComment prints a comment even if the preview cannot begin, so that the pull request does not keep an earlier one.
func (c previewCommand) printComment(ctx context.Context, shell *Shell) error {
	if c.Remote.JSON {
		return errors.New("give --json or --format markdown, and not both")
	}
	progress := *shell
	progress.Out = shell.Err
	var checked *batch
	err := c.Remote.connect(&progress, func(s *session) error {
		targets, _, err := c.Source.targets(ctx, s, c.Life.TTL)
		if err != nil {
			return err
		}
		checked = newBatch(s, targets)
		return checked.check(ctx)
	})
	if err != nil {
		lines := prefixed("! ", strings.Split(err.Error(), "\n"))
		fmt.Fprint(shell.Out, "### Stoker could not preview this\n\n"+fenced(lines, maxCommentBytes))
		return err
	}
	fmt.Fprint(shell.Out, commentOn(checked.items, checked.URL))
	for _, item := range checked.items {
		checked.printProblems(item)
	}
	if checked.hasResult(resultFailed) || checked.hasRefusal() {
		return exitFailed
	}
	return nil
}

// commentOn gives the table up to half of the room, and shares the rest among the stacks that have something to show.
func commentOn(items []*batchItem, address string) string {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b *batchItem) int { return cmp.Compare(a.urgency(), b.urgency()) })
	var comment strings.Builder
	comment.WriteString("### Stoker preview\n\n")
	if before, after := totalPrices(items); after != nil {
		fmt.Fprintf(&comment, "At list price: **%s** an hour, **%s** a month.\n\n",
			markdownPrice(before, after, words.Hourly), markdownPrice(before, after, words.Monthly))
	}
	comment.WriteString("| Stack | Change | An hour | A month | Policy |\n|---|---|---|---|---|\n")
	for i, item := range items {
		if comment.Len() > maxCommentBytes/2 {
			fmt.Fprintf(&comment, "| and %d more | | | | |\n", len(items)-i)
			break
		}
		comment.WriteString(item.commentRow(address))
	}
	items = slices.DeleteFunc(items, func(item *batchItem) bool { return item.result == resultUnchanged })
	for i, item := range items {
		left := maxCommentBytes - comment.Len()
		if left < 2*minDetailBytes {
			fmt.Fprintf(&comment, "\nThere is no room for the details of %s.\n", english.Plural(len(items)-i, "more stack", ""))
			break
		}
		fmt.Fprintf(&comment, "\n#### %s\n\n", item.commentName())
		comment.WriteString(fenced(item.commentLines(), max(minDetailBytes, (left-minDetailBytes)/(len(items)-i))))
	}
	return comment.String()
}

// urgency puts first what a reviewer must not miss.
func (item *batchItem) urgency() int {
	switch {
	case item.result == resultFailed || item.outline.WouldBeRefused != "":
		return 0
	case harmOf(item.outline) != "":
		return 1
	case item.result == resultUnchanged:
		return 3
	default:
		return 2
	}
}

var plainRef = regexp.MustCompile(`^[a-z0-9-]{1,31}/[a-z0-9-]{1,63}$`)

func (item *batchItem) commentName() string {
	if !plainRef.MatchString(item.ref) {
		return "A spec whose name is not valid"
	}
	return "`" + item.ref + "`"
}

// markdownPrice escapes the dollar signs, between which both hosts would set mathematics.
func markdownPrice(before, after *client.Cost, of func(cost.Estimate) string) string {
	return strings.ReplaceAll(priceChange(before, after, of), "$", `\$`)
}

func (item *batchItem) commentRow(address string) string {
	o := cmp.Or(item.outline, &client.Outline{})
	name := item.commentName()
	if o.ID != "" {
		name = "[" + name + "](" + address + words.RunPath(o.ID) + ")"
	}
	change := item.change()
	if harmOf(o) != "" {
		change = "**would " + harmOf(o) + "**"
	}
	policy := "allowed"
	switch {
	case item.result == resultFailed:
		policy = "**has faults**"
	case o.WouldBeRefused != "":
		policy = "**refused**"
	case len(o.WouldNeedApproval) > 0:
		policy = "**needs approval**"
	}
	before, after := item.prices()
	cells := []string{name, change, markdownPrice(before, after, words.Hourly), markdownPrice(before, after, words.Monthly), policy}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// commentLines has what matters most first, since the end may be cut.
func (item *batchItem) commentLines() []string {
	lines := prefixed("! ", item.problems)
	o := item.outline
	if o == nil {
		return lines
	}
	lines = slices.Concat(lines, prefixed("! ", item.verdict()), prefixed("! ", item.warnings()), prefixed("# ", o.Access))
	for _, change := range o.Diff {
		if change.Old != nil && o.BaseVersion > 0 {
			lines = append(lines, "- "+change.Path+": "+shownBefore(change.Path, *change.Old))
		}
		if change.New != nil {
			lines = append(lines, "+ "+change.Path+": "+item.shown(change.Path, *change.New))
		}
	}
	if o.Status == client.Succeeded {
		lines = append(lines, "# At Google: "+words.Changes(runtype.Preview, o.Changes)+".")
	}
	return lines
}

// freeText matches the paths of the fields that can hold anything. Its group is a variable's name.
var freeText = regexp.MustCompile(`^(?:containers\[\d+\]\.(?:args|command|env\.(.*))|description|(?:labels|annotations|templateAnnotations)\..*)$`)

// shownBefore hides every earlier value that could hold anything, since the job that deployed it may have added a secret
// with --set, which this job cannot know.
func shownBefore(path, value string) string {
	if freeText.MatchString(path) {
		return hiddenValue
	}
	return value
}

// shown hides more than the server masks, since a comment may be public, and a CI system masks its secrets only in logs.
func (item *batchItem) shown(path, value string) string {
	parts := freeText.FindStringSubmatch(path)
	if parts == nil {
		return value
	}
	isFromFlag := item.file != nil && item.file.HasFlagIn(path)
	if isFromFlag || spec.LooksSecret(parts[1], value) || hasSecretArgument(value) {
		return hiddenValue
	}
	return value
}

// hasSecretArgument finds --api-key VALUE or --api-key=VALUE in a list of arguments.
func hasSecretArgument(list string) bool {
	var arguments []string
	_ = json.Unmarshal([]byte(list), &arguments) // Any other value has none.
	arguments = strings.Fields(strings.ReplaceAll(strings.Join(arguments, " "), "=", " "))
	for i := 1; i < len(arguments); i++ {
		if spec.LooksSecret(arguments[i-1], arguments[i]) {
			return true
		}
	}
	return false
}

func prefixed(prefix string, lines []string) (all []string) {
	for _, line := range lines {
		all = append(all, prefix+line)
	}
	return all
}

// fenced puts lines in a block of at most about room bytes, and says how many it has left out.
func fenced(lines []string, room int) string {
	var block strings.Builder
	block.WriteString("```diff\n")
	for i, line := range lines {
		line = printable(oneLine(spec.MaskCredentials(line)))
		if len(line) > maxCommentLine {
			line = strings.ToValidUTF8(line[:maxCommentLine], "") + "…"
		}
		if block.Len()+len(line) > room {
			fmt.Fprintf(&block, "# There is no room for %s.\n", english.Plural(len(lines)-i, "more line", ""))
			break
		}
		block.WriteString(line + "\n")
	}
	return block.String() + "```\n"
}
